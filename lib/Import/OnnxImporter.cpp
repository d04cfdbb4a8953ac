//===- OnnxImporter.cpp - Imports ONNX models into the pd dialect ---------===//

#include "fuse/Import/Onnx.h"

#include "OnnxNode.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using llvm::createStringError;

static constexpr int64_t oldestOpset = 11;

static bool isStandard(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

namespace {
struct Input {
  StringRef name;
  Type elementType;
  Shape shape;
};

class Importer {
public:
  Importer(const OnnxFile &file, MLIRContext &context, Weights &weights);

  llvm::Expected<OwningOpRef<ModuleOp>> run(InputShapes inputShapes);

private:
  llvm::Error checkOps();
  llvm::Error readInput(const onnx::ValueInfoProto &info,
                        InputShapes inputShapes);
  llvm::Error buildBody(func::FuncOp function, GraphBuilder &builder);
  void convertNode(const onnx::NodeProto &proto, GraphBuilder &builder);
  Value lookup(StringRef name, GraphBuilder &builder);

  const OnnxFile &file;
  const onnx::GraphProto &graph;
  MLIRContext &context;
  Weights &weights;
  OnnxConverters converters;
  int64_t opset = 0;
  llvm::StringMap<const onnx::TensorProto *> initializers;
  std::vector<Input> inputs;
  llvm::StringMap<int64_t> actualSizes;
  llvm::StringMap<Value> values;
};
} // namespace

Importer::Importer(const OnnxFile &file, MLIRContext &context, Weights &weights)
    : file(file), graph(file.getModel().graph()), context(context),
      weights(weights) {
  addOnnxMathOps(converters);
  addOnnxShapeOps(converters);
  for (const onnx::OperatorSetIdProto &set : file.getModel().opset_import())
    if (isStandard(set.domain()))
      opset = set.version();
  for (const onnx::TensorProto &tensor : graph.initializer())
    initializers[tensor.name()] = &tensor;
}

/// Names every op that is missing at once.
llvm::Error Importer::checkOps() {
  llvm::StringSet<> seen;
  SmallVector<std::string> missing;
  for (const onnx::NodeProto &node : graph.node()) {
    std::string name = isStandard(node.domain())
                           ? node.op_type()
                           : node.domain() + "::" + node.op_type();
    if (!converters.contains(name) && seen.insert(name).second)
      missing.push_back("'" + name + "'");
  }
  if (!missing.empty())
    return createStringError(
        Twine(missing.size() > 1 ? "unsupported ops " : "unsupported op ") +
        llvm::join(missing, ", "));
  if (opset < oldestOpset)
    return createStringError("opset " + Twine(opset) + " is too old; export " +
                             "with opset " + Twine(oldestOpset) + " or newer");
  return llvm::Error::success();
}

llvm::Error Importer::readInput(const onnx::ValueInfoProto &info,
                                InputShapes inputShapes) {
  auto refuse = [&](const Twine &why) {
    return createStringError("input '" + info.name() + "' " + why);
  };
  const onnx::TypeProto::Tensor &type = info.type().tensor_type();
  if (!type.has_shape())
    return refuse("is not a tensor of known rank");
  llvm::Expected<Type> elementType = file.getElementType(type.elem_type());
  if (!elementType)
    return refuse(toString(elementType.takeError()));

  Shape shape;
  for (const onnx::TensorShapeProto::Dimension &dim : type.shape().dim()) {
    // Some exporters spell an unnamed size as -1 or "?".
    if (dim.has_dim_value() && dim.dim_value() >= 0)
      shape.push_back(dim.dim_value());
    else if (!dim.dim_param().empty() && dim.dim_param() != "?")
      shape.push_back(Dim::symbol(dim.dim_param()));
    else
      shape.push_back(
          Dim::symbol(info.name() + "_dim" + std::to_string(shape.size())));
  }

  if (inputShapes) {
    llvm::Expected<std::vector<int64_t>> sizes = inputShapes(info.name());
    if (!sizes)
      return sizes.takeError();
    Shape actual(sizes->begin(), sizes->end()), expected = shape;
    for (auto [dim, size] : llvm::zip(expected, *sizes))
      if (std::optional<StringRef> symbol = dim.getSymbol())
        dim = actualSizes.try_emplace(*symbol, size).first->second;
    if (actual != expected)
      return refuse("has shape " + toString(actual) + ", expected " +
                    toString(shape));
    shape = actual;
  }
  inputs.push_back({info.name(), *elementType, shape});
  return llvm::Error::success();
}

Value Importer::lookup(StringRef name, GraphBuilder &builder) {
  if (Value value = values.lookup(name))
    return value;
  const onnx::TensorProto *tensor = initializers.lookup(name);
  if (!tensor)
    return builder.fail("'" + name + "' is not defined before its use");
  llvm::Expected<Weight> weight = file.getWeight(*tensor);
  if (!weight)
    return builder.fail("weight '" + name + "' " +
                        toString(weight.takeError()));
  return values[name] = builder.tensor(name, *weight);
}

void Importer::convertNode(const onnx::NodeProto &proto,
                           GraphBuilder &builder) {
  const OnnxConverter &converter = converters.at(proto.op_type());
  SmallVector<Value> operands;
  for (StringRef name : proto.input())
    operands.push_back(name.empty() ? Value() : lookup(name, builder));
  int count = operands.size();
  int required = converter.maxInputs == OnnxConverter::anyNumber
                     ? count
                     : converter.minInputs;
  if (count < converter.minInputs || count > converter.maxInputs ||
      llvm::is_contained(ArrayRef(operands).take_front(required), Value()) ||
      proto.output().empty())
    builder.fail("has the wrong number of inputs or outputs");
  if (builder.getError())
    return;

  OnnxNode node(proto, file, opset, operands, builder);
  SmallVector<Value> results = {converter.convert(node, builder)};
  results.append(node.moreResults);
  node.refuseUnreadAttributes();
  for (auto [index, name] : llvm::enumerate(proto.output())) {
    if (name.empty())
      continue;
    if (index >= results.size())
      builder.fail("output " + Twine(index) + " is not supported");
    else if (!values.try_emplace(name, results[index]).second)
      builder.fail("defines '" + name + "' a second time");
  }
}

llvm::Error Importer::buildBody(func::FuncOp function, GraphBuilder &builder) {
  values.clear();
  for (auto [index, input] : llvm::enumerate(inputs)) {
    values[input.name] = function.getArgument(index);
    function.setArgAttr(index, nameAttrName,
                        StringAttr::get(&context, input.name));
  }

  for (const onnx::NodeProto &node : graph.node()) {
    StringRef name = node.name().empty() && !node.output().empty()
                         ? node.output(0)
                         : node.name();
    builder.setLocation(NameLoc::get(StringAttr::get(&context, name)));
    convertNode(node, builder);
    if (builder.getError())
      return createStringError(node.op_type() + " node '" + name +
                               "': " + *builder.getError());
  }

  SmallVector<Value> results;
  for (const onnx::ValueInfoProto &output : graph.output())
    results.push_back(lookup(output.name(), builder));
  if (builder.getError())
    return createStringError("in the outputs: " + *builder.getError());
  Block &body = function.front();
  auto end = OpBuilder::atBlockEnd(&body);
  func::ReturnOp::create(end, function.getLoc(), results);
  function.setFunctionType(end.getFunctionType(function.getArgumentTypes(),
                                               ValueRange(results).getTypes()));
  for (auto [index, output] : llvm::enumerate(graph.output()))
    function.setResultAttr(index, nameAttrName,
                           end.getStringAttr(output.name()));
  if (!builder.getAssumptions().empty())
    function->setAttr(assumptionsAttrName,
                      DimsAttr::get(&context, builder.getAssumptions()));

  // Folding leaves the shape arithmetic behind.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
  return llvm::Error::success();
}

llvm::Expected<OwningOpRef<ModuleOp>> Importer::run(InputShapes inputShapes) {
  if (llvm::Error error = checkOps())
    return error;
  for (const onnx::ValueInfoProto &info : graph.input())
    if (!initializers.contains(info.name()))
      if (llvm::Error error = readInput(info, inputShapes))
        return error;

  // Each further attempt has one symbol less.
  while (true) {
    OpBuilder b(&context);
    OwningOpRef<ModuleOp> module = ModuleOp::create(b.getUnknownLoc());
    b.setInsertionPointToEnd(module->getBody());
    auto types = llvm::map_to_vector(inputs, [](const Input &input) -> Type {
      return getTensorType(input.shape, input.elementType);
    });
    auto function = func::FuncOp::create(b, b.getUnknownLoc(), "main",
                                         b.getFunctionType(types, {}));
    GraphBuilder builder(function.addEntryBlock(), b.getUnknownLoc(), weights);
    llvm::Error error = buildBody(function, builder);
    if (!error)
      return module;
    const auto &substitution = builder.getSubstitution();
    if (!substitution)
      return error;
    consumeError(std::move(error));
    weights.forgetNames();
    for (Input &input : inputs)
      for (Dim &dim : input.shape)
        dim = dim.substitute(substitution->symbol, substitution->value);
  }
}

llvm::Expected<OwningOpRef<ModuleOp>>
fuse::importOnnx(StringRef path, MLIRContext &context, Weights &weights,
                 InputShapes inputShapes) {
  context.loadDialect<PdDialect, func::FuncDialect>();
  OnnxFile file(path, context, weights);
  if (llvm::Error error = file.read())
    return error;
  auto module = Importer(file, context, weights).run(inputShapes);
  if (!module)
    return createStringError(path + ": " + toString(module.takeError()));
  return module;
}

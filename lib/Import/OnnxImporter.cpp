//===- OnnxImporter.cpp - Imports ONNX models into the pd dialect ---------===//

#include "fuse/Import/Onnx.h"

#include "OnnxNode.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using llvm::createStringError;

static constexpr int64_t oldestOpset = 11;

static bool isStandard(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

static DictionaryAttr getNameAttributes(Builder &b, StringRef name) {
  return b.getDictionaryAttr(
      b.getNamedAttr(nameAttrName, b.getStringAttr(name)));
}

namespace {
struct Input {
  StringRef name;
  Type elementType;
  Shape shape;
};

/// The inputs whose shapes hold a symbol, and the first node to read one.
struct SymbolUses {
  llvm::SetVector<Input *> inputs;
  int firstNode = INT_MAX;
};

class Importer {
public:
  Importer(const OnnxFile &file, MLIRContext &context, Weights &weights);

  llvm::Expected<OwningOpRef<ModuleOp>> run(ActualInputs actual);

private:
  llvm::Error checkOps();
  llvm::Error readInput(const onnx::ValueInfoProto &info, ActualInputs actual);
  void addUses(ArrayRef<Dim> sizes, Input *input, int node);
  void addArguments(func::FuncOp function);
  llvm::Error convertNodes(GraphBuilder &builder);
  int substitute(ArrayRef<GraphBuilder::Substitution> choices);
  llvm::Error addResults(func::FuncOp function, GraphBuilder &builder);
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
  llvm::StringMap<SymbolUses> symbolUses;
  llvm::StringMap<int64_t> actualSizes;
  llvm::MapVector<StringRef, Value> values;
};
} // namespace

Importer::Importer(const OnnxFile &file, MLIRContext &context, Weights &weights)
    : file(file), graph(file.getModel().graph()), context(context),
      weights(weights) {
  addOnnxEinsum(converters);
  addOnnxWindowOps(converters);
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
                                ActualInputs actual) {
  auto refuse = [&](const Twine &why) {
    return createStringError("input '" + info.name() + "' " + why);
  };
  const onnx::TypeProto::Tensor &type = info.type().tensor_type();
  if (!info.type().has_tensor_type() || (!type.has_shape() && !actual.getShape))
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

  if (actual.getShape) {
    llvm::Expected<std::vector<int64_t>> sizes = actual.getShape(info.name());
    if (!sizes)
      return sizes.takeError();
    Shape given(sizes->begin(), sizes->end()), expected = shape;
    for (auto [dim, size] : llvm::zip(expected, *sizes))
      if (std::optional<StringRef> symbol = dim.getSymbol())
        dim = actualSizes.try_emplace(*symbol, size).first->second;
    if (type.has_shape() && given != expected)
      return refuse("has shape " + toString(given) + ", expected " +
                    toString(shape));
    shape = given;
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

void Importer::addUses(ArrayRef<Dim> sizes, Input *input, int node) {
  for (const Dim &size : sizes) {
    for (const Dim::Term &term : size.getTerms()) {
      for (const auto &atom : term.factors) {
        if (atom->kind != DimAtom::Kind::Symbol) {
          addUses({atom->lhs, atom->rhs}, input, node);
          continue;
        }
        SymbolUses &uses = symbolUses[atom->name];
        uses.inputs.insert(input);
        uses.firstNode = std::min(uses.firstNode, node);
      }
    }
  }
}

void Importer::addArguments(func::FuncOp function) {
  llvm::StringMap<int> firstUses;
  for (auto [index, node] : llvm::enumerate(graph.node()))
    for (StringRef name : node.input())
      firstUses.try_emplace(name, index);

  Builder b(&context);
  SmallVector<DictionaryAttr> attributes;
  for (Input &input : inputs) {
    addUses(input.shape, &input,
            firstUses.try_emplace(input.name, INT_MAX).first->second);
    values[input.name] = function.front().addArgument(
        getTensorType(input.shape, input.elementType), function.getLoc());
    attributes.push_back(getNameAttributes(b, input.name));
  }
  function.setFunctionType(
      b.getFunctionType(function.front().getArgumentTypes(), {}));
  function.setAllArgAttrs(attributes);
}

/// Takes the choice that changes the fewest nodes, and returns the first one.
/// Where each layer has inputs with names of their own, only it is redone.
int Importer::substitute(ArrayRef<GraphBuilder::Substitution> choices) {
  const auto &best =
      *std::ranges::max_element(choices, {}, [&](const auto &choice) {
        return symbolUses.at(choice.symbol).firstNode;
      });
  SymbolUses uses = symbolUses.at(best.symbol);
  for (Input *input : uses.inputs) {
    for (Dim &dim : input->shape)
      dim = dim.substitute(best.symbol, best.value);
    addUses(best.value, input, uses.firstNode);
    values[input->name].setType(
        getTensorType(input->shape, input->elementType));
  }
  return uses.firstNode;
}

llvm::Error Importer::convertNodes(GraphBuilder &builder) {
  // For each node so far: the builder's state and the number of values.
  std::vector<std::pair<GraphBuilder::Checkpoint, size_t>> before;
  while (std::ssize(before) < graph.node_size()) {
    const onnx::NodeProto &node = graph.node(before.size());
    before.emplace_back(builder.getCheckpoint(), values.size());
    StringRef name = node.name().empty() && !node.output().empty()
                         ? node.output(0)
                         : node.name();
    builder.setLocation(NameLoc::get(StringAttr::get(&context, name)));
    convertNode(node, builder);
    if (!builder.getError())
      continue;
    if (builder.getSubstitutions().empty())
      return createStringError(node.op_type() + " node '" + name +
                               "': " + *builder.getError());

    // Each further attempt has one symbol less.
    int first = substitute(builder.getSubstitutions());
    builder.rollBack(before[first].first);
    while (values.size() > before[first].second)
      values.pop_back();
    before.resize(first);
  }
  return llvm::Error::success();
}

llvm::Error Importer::addResults(func::FuncOp function, GraphBuilder &builder) {
  Block &body = function.front();
  Builder b(&context);
  SmallVector<Value> results;
  SmallVector<DictionaryAttr> attributes;
  llvm::StringSet<> seen;
  for (const onnx::ValueInfoProto &output : graph.output()) {
    if (!seen.insert(output.name()).second)
      continue;
    results.push_back(lookup(output.name(), builder));
    attributes.push_back(getNameAttributes(b, output.name()));
  }
  if (builder.getError())
    return createStringError("in the outputs: " + *builder.getError());
  auto end = OpBuilder::atBlockEnd(&body);
  func::ReturnOp::create(end, function.getLoc(), results);
  function.setFunctionType(b.getFunctionType(body.getArgumentTypes(),
                                             ValueRange(results).getTypes()));
  function.setAllResultAttrs(attributes);
  if (!builder.getAssumptions().empty())
    function->setAttr(assumptionsAttrName,
                      DimsAttr::get(&context, builder.getAssumptions()));

  // Folding leaves the shape arithmetic behind.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
  return llvm::Error::success();
}

llvm::Expected<OwningOpRef<ModuleOp>> Importer::run(ActualInputs actual) {
  if (llvm::Error error = checkOps())
    return error;
  llvm::StringSet<> seen;
  for (const onnx::ValueInfoProto &info : graph.input()) {
    if (!seen.insert(info.name()).second)
      return createStringError("two inputs are named '" + info.name() + "'");
    if (!initializers.contains(info.name()) ||
        (actual.isGiven && actual.isGiven(info.name())))
      if (llvm::Error error = readInput(info, actual))
        return error;
  }

  OpBuilder b(&context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(b.getUnknownLoc());
  b.setInsertionPointToEnd(module->getBody());
  auto function = func::FuncOp::create(b, b.getUnknownLoc(), "main",
                                       b.getFunctionType({}, {}));
  GraphBuilder builder(function.addEntryBlock(), b.getUnknownLoc(), weights);
  addArguments(function);
  if (llvm::Error error = convertNodes(builder))
    return error;
  if (llvm::Error error = addResults(function, builder))
    return error;
  return module;
}

llvm::Expected<OwningOpRef<ModuleOp>> fuse::importOnnx(StringRef path,
                                                       MLIRContext &context,
                                                       Weights &weights,
                                                       ActualInputs actual) {
  context.loadDialect<PdDialect, func::FuncDialect>();
  OnnxFile file(path, context, weights);
  if (llvm::Error error = file.read())
    return error;
  auto module = Importer(file, context, weights).run(actual);
  if (!module)
    return createStringError(path + ": " + toString(module.takeError()));
  return module;
}

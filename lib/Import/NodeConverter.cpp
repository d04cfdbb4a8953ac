//===- NodeConverter.cpp - Converts a graph's nodes, one at a time --------===//

#include "NodeConverter.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

static constexpr int64_t oldestOpset = 11;
/// Of calls and branches, which use the stack.
static constexpr int maxDepth = 100;

static bool isStandard(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

std::string fuse::getQualifiedName(StringRef domain, StringRef name) {
  return isStandard(domain) ? name.str() : (domain + "::" + name).str();
}

Shape fuse::getDeclaredShape(const onnx::TypeProto::Tensor &type,
                             StringRef name) {
  Shape shape;
  for (const onnx::TensorShapeProto::Dimension &dim : type.shape().dim()) {
    // Some exporters spell an unnamed size as -1 or "?".
    if (dim.has_dim_value() && dim.dim_value() >= 0)
      shape.push_back(dim.dim_value());
    else if (!dim.dim_param().empty() && dim.dim_param() != "?")
      shape.push_back(Dim::symbol(dim.dim_param()));
    else
      shape.push_back(
          Dim::symbol(name.str() + "_dim" + std::to_string(shape.size())));
  }
  return shape;
}

void fuse::forEachRead(const onnx::NodeProto &node,
                       function_ref<void(StringRef)> visit) {
  llvm::for_each(node.input(), visit);
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    if (!attribute.has_g())
      continue;
    for (const onnx::NodeProto &inner : attribute.g().node())
      forEachRead(inner, visit);
    for (const onnx::ValueInfoProto &output : attribute.g().output())
      visit(output.name());
  }
}

int64_t fuse::getOpset(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
    int64_t fallback) {
  for (const onnx::OperatorSetIdProto &set : imports)
    if (isStandard(set.domain()))
      return set.version();
  return fallback;
}

void NodeConverter::Scope::declare(const onnx::GraphProto &graph) {
  for (const onnx::TensorProto &tensor : graph.initializer())
    initializers[tensor.name()] = &tensor;
  for (const auto *infos : {&graph.value_info(), &graph.output()})
    for (const onnx::ValueInfoProto &info : *infos)
      declaredTypes.try_emplace(info.name(), &info.type());
}

NodeConverter::NodeConverter(const OnnxFile &file, GraphBuilder &builder,
                             SymbolFn getSymbol)
    : file(file), builder(builder), getSymbol(std::move(getSymbol)) {
  for (auto add : {addOnnxAttentionOps, addOnnxElementwiseOps, addOnnxIndexOps,
                   addOnnxMathOps, addOnnxNormOps, addOnnxResize,
                   addOnnxSequenceOps, addOnnxShapeOps, addOnnxWindowOps})
    add(converters);
  addFunctions();
  root.opset = getOpset(file.getModel().opset_import(), 0);
  root.declare(file.getModel().graph());
}

NodeConverter::Checkpoint NodeConverter::getCheckpoint() const {
  return {builder.getCheckpoint(), values.size(), hasOpaqueOps};
}

void NodeConverter::rollBack(const Checkpoint &checkpoint) {
  builder.rollBack(checkpoint.builder);
  while (values.size() > checkpoint.numValues)
    values.pop_back();
  hasOpaqueOps = checkpoint.hasOpaqueOps;
}

void NodeConverter::define(const Scope &scope, StringRef name, Value value) {
  if (!values.insert({{scope.id, name}, value}).second)
    builder.fail("defines '" + name + "' a second time");
}

Value NodeConverter::lookup(const Scope &scope, StringRef name) {
  if (auto *found = values.find({scope.id, name}); found != values.end())
    return found->second;
  const onnx::TensorProto *tensor = scope.initializers.lookup(name);
  if (!tensor)
    return scope.parent
               ? lookup(*scope.parent, name)
               : builder.fail("'" + name + "' is not defined before its use");
  llvm::Expected<Weight> weight = file.getWeight(*tensor);
  if (!weight)
    return builder.fail("weight '" + name + "' " +
                        toString(weight.takeError()));
  Value value = builder.tensor(name, *weight);
  define(scope, tensor->name(), value);
  return value;
}

Value NodeConverter::lookupTensor(const Scope &scope, StringRef name) {
  Value value = lookup(scope, name);
  if (value && !isa<TensorType>(value.getType()))
    return builder.fail("'" + name + "' is a sequence, not a tensor");
  return value;
}

NodeConverter::Values NodeConverter::getOperands(const Scope &scope,
                                                 const onnx::NodeProto &node) {
  Values operands;
  for (StringRef name : node.input())
    operands.push_back(name.empty() ? Value() : lookup(scope, name));
  return operands;
}

NodeConverter::Values
NodeConverter::convertBuiltIn(const Scope &scope, const onnx::NodeProto &proto,
                              const OnnxConverter &converter) {
  Values operands = getOperands(scope, proto);
  int count = operands.size();
  int required = converter.maxInputs == OnnxConverter::anyNumber
                     ? count
                     : converter.minInputs;
  if (count < converter.minInputs || count > converter.maxInputs ||
      llvm::is_contained(ArrayRef(operands).take_front(required), Value()) ||
      proto.output().empty())
    builder.fail("has the wrong number of inputs or outputs");
  for (auto [index, operand] : llvm::enumerate(operands)) {
    bool wantsSequence = converter.takesSequence && index == 0;
    if (operand && isa<TensorType>(operand.getType()) == wantsSequence)
      builder.fail("input '" + proto.input(index) + "' must be a " +
                   (wantsSequence ? "sequence" : "tensor"));
  }
  if (builder.getError())
    return {};

  // In a function, an attribute may stand for one of the call's.
  std::optional<onnx::NodeProto> bound;
  if (scope.attributes && llvm::any_of(proto.attribute(), [](auto &attribute) {
        return !attribute.ref_attr_name().empty();
      })) {
    bound.emplace(proto).clear_attribute();
    for (const onnx::AttributeProto &attribute : proto.attribute())
      if (const onnx::AttributeProto *value = scope.resolve(attribute))
        (*bound->add_attribute() = *value).set_name(attribute.name());
  }
  OnnxNode node(bound ? *bound : proto, file, scope.opset, operands, builder);
  Values results = {converter.convert(node, builder)};
  results.append(node.moreResults);
  node.refuseUnreadAttributes();
  return results;
}

const onnx::AttributeProto *
NodeConverter::Scope::resolve(const onnx::AttributeProto &attribute) const {
  if (!attributes || attribute.ref_attr_name().empty())
    return &attribute;
  return attributes->lookup(attribute.ref_attr_name());
}

NodeConverter::Values NodeConverter::convertOp(const Scope &scope,
                                               const onnx::NodeProto &node) {
  if (Function *function = findFunction(node))
    return convertCall(scope, node, *function);
  if (isStandard(node.domain()) && scope.opset < oldestOpset) {
    builder.fail("opset " + Twine(scope.opset) + " is too old; export with " +
                 "opset " + Twine(oldestOpset) + " or newer");
    return {};
  }
  std::string name = getQualifiedName(node.domain(), node.op_type());
  auto found = converters.find(name);
  if (found == converters.end() && name != "If")
    return convertOpaque(scope, node, /*isSupported=*/false);

  Checkpoint before = getCheckpoint();
  Values results = name == "If" ? convertIf(scope, node)
                                : convertBuiltIn(scope, node, found->second);
  // The types of an unknown op's results may be wrong, and its values are never
  // known. The model cannot run anyway, so go on to what can still be fused.
  if (!before.hasOpaqueOps || !builder.getError() ||
      !builder.getSubstitutions().empty())
    return results;
  rollBack(before);
  return convertOpaque(scope, node, /*isSupported=*/true);
}

void NodeConverter::convert(const Scope &scope, const onnx::NodeProto &node) {
  if (builder.getError())
    return;
  StringRef name = node.name().empty() && !node.output().empty()
                       ? node.output(0)
                       : node.name();
  builder.setLocation(
      NameLoc::get(StringAttr::get(builder.getContext(), name)));
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Values results;
  if (depth > maxDepth)
    builder.fail("is nested too deeply");
  else
    results = convertOp(scope, node);
  for (auto [index, output] : llvm::enumerate(node.output())) {
    if (output.empty())
      continue;
    if (index >= results.size() || !results[index])
      builder.fail("output " + Twine(index) + " is not supported");
    else
      define(scope, output, results[index]);
  }
  builder.locateError(node.op_type() + " node '" + name + "'");
}

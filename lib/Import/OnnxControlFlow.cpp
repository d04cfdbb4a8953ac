//===- OnnxControlFlow.cpp - Local functions and If -----------------------===//

#include "NodeConverter.h"

#include "Fold.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

// Field numbers in onnx.proto.
static constexpr int functionDefaultsField = 11;
static constexpr int functionOverloadField = 13;
static constexpr int nodeOverloadField = 8;

static std::string getOverload(const google::protobuf::MessageLite &message,
                               int field) {
  std::vector<std::string> values = getNewerField(message, field);
  return values.empty() ? "" : values.back();
}

void NodeConverter::addFunctions() {
  for (const onnx::FunctionProto &proto : file.getModel().functions()) {
    Function function = {&proto, getOverload(proto, functionOverloadField), {}};
    for (const std::string &bytes : getNewerField(proto, functionDefaultsField))
      if (!function.defaults.emplace_back().ParseFromString(bytes))
        builder.fail("function '" + proto.name() + "' has a damaged attribute");
    functions[getQualifiedName(proto.domain(), proto.name())].push_back(
        std::move(function));
  }
}

NodeConverter::Function *
NodeConverter::findFunction(const onnx::NodeProto &node) {
  if (functions.empty())
    return nullptr;
  auto found = functions.find(getQualifiedName(node.domain(), node.op_type()));
  if (found == functions.end())
    return nullptr;
  std::string overload = getOverload(node, nodeOverloadField);
  for (Function &function : found->second)
    if (function.overload == overload)
      return &function;
  return nullptr;
}

NodeConverter::Values NodeConverter::convertCall(const Scope &caller,
                                                 const onnx::NodeProto &node,
                                                 Function &function) {
  const onnx::FunctionProto &proto = *function.proto;
  if (function.isActive)
    builder.fail("calls itself");
  if (node.input_size() > proto.input_size())
    builder.fail("has too many inputs");
  llvm::SaveAndRestore active(function.isActive, true);

  Attributes attributes;
  for (const onnx::AttributeProto &attribute : function.defaults)
    attributes[attribute.name()] = &attribute;
  for (const onnx::AttributeProto &attribute : node.attribute())
    if (const onnx::AttributeProto *value = caller.resolve(attribute))
      attributes[attribute.name()] = value;
  Scope scope;
  scope.id = numScopes++;
  scope.opset = getOpset(proto.opset_import(), root.opset);
  scope.attributes = &attributes;
  Values operands = getOperands(caller, node);
  operands.resize(proto.input_size());
  for (auto [name, operand] : llvm::zip(proto.input(), operands))
    define(scope, name, operand);

  for (const onnx::NodeProto &inner : proto.node())
    convert(scope, inner);
  Values results;
  for (StringRef name : proto.output())
    results.push_back(lookup(scope, name));
  return results;
}

NodeConverter::Values NodeConverter::convertBranch(const Scope &outer,
                                                   const onnx::NodeProto &node,
                                                   bool taken) {
  StringRef name = taken ? "then_branch" : "else_branch";
  const onnx::AttributeProto *branch = nullptr;
  for (const onnx::AttributeProto &attribute : node.attribute())
    if (attribute.name() == name)
      branch = outer.resolve(attribute);
  if (!branch || branch->g().output_size() != node.output_size()) {
    builder.fail("needs a " + name + " with one output for each of its own");
    return {};
  }
  Scope scope;
  scope.id = numScopes++;
  scope.opset = outer.opset;
  scope.parent = &outer;
  scope.attributes = outer.attributes;
  scope.declare(branch->g());
  for (const onnx::NodeProto &inner : branch->g().node())
    convert(scope, inner);
  Values results;
  for (const onnx::ValueInfoProto &output : branch->g().output())
    if (!results.emplace_back(lookupTensor(scope, output.name())))
      builder.fail("has no value for '" + output.name() + "'");
  return results;
}

/// Whether some inputs make the op fail the run.
static bool canFail(Operation *op) {
  if (isa<DivideOp, RemainderOp>(op) &&
      !isa<FloatType>(getElementType(op->getResult(0)))) {
    std::optional<Shape> divisors = getKnownElements(op->getOperand(1));
    return !divisors || !llvm::all_of(*divisors, [](const Dim &divisor) {
      return divisor.isAtLeast(1) || Dim(-1).isAtLeast(divisor);
    });
  }
  if (auto gather = dyn_cast<GatherOp>(op)) {
    Dim size = getShape(gather.getX())[gather.getAxis()];
    std::optional<Shape> indices = getKnownElements(gather.getIndex());
    return !indices || !llvm::all_of(*indices, [&](const Dim &index) {
      return size.isAtLeast(index + 1) && index.isAtLeast(0 - size);
    });
  }
  return isa<GatherNdOp, TakeAlongAxisOp, PutAlongAxisOp>(op);
}

/// Runs both branches, and picks each result.
NodeConverter::Values NodeConverter::selectBranches(const Scope &scope,
                                                    const onnx::NodeProto &node,
                                                    Value condition) {
  Operation *before = builder.getCheckpoint().lastOp;
  Values ifTrue = convertBranch(scope, node, true);
  Values ifFalse = convertBranch(scope, node, false);
  if (builder.getError())
    return {};
  for (Operation *op = builder.getCheckpoint().lastOp; op != before;
       op = op->getPrevNode())
    if (canFail(op))
      builder.fail("data decides the branch, so both would run, but '" +
                   op->getName().getStringRef() + "' in one of them can fail");
  Values results;
  for (auto [x, y] : llvm::zip(ifTrue, ifFalse)) {
    if (getShape(x) != getShape(y))
      builder.fail("data decides between the shapes " + toString(getShape(x)) +
                   " and " + toString(getShape(y)));
    results.push_back(builder.infer<WhereOp>(condition, x, y));
  }
  return results;
}

/// The size for inputs that are neither degenerate nor long.
static std::optional<int64_t> getTypicalValue(const Dim &size) {
  constexpr int64_t typicalSize = 16;
  Dim value = size;
  forEachSymbol(size, [&](StringRef symbol) {
    value = value.substitute(symbol, typicalSize);
  });
  return value.getConstant();
}

/// If only shapes decide a condition, assumes what it is for typical shapes.
static std::optional<bool> assumeTypical(GraphBuilder &b, Value condition,
                                         int depth = 0) {
  constexpr int deepest = 8;
  if (std::optional<Shape> known = getKnownElements(condition))
    return known->front() != 0;
  Operation *op = condition.getDefiningOp();
  if (!op || depth == deepest)
    return std::nullopt;
  auto assumeOperand = [&](unsigned index) {
    return assumeTypical(b, op->getOperand(index), depth + 1);
  };
  if (isa<ReshapeOp, LogicalNotOp>(op)) {
    std::optional<bool> x = assumeOperand(0);
    return x && isa<LogicalNotOp>(op) ? !*x : x;
  }
  if (isa<LogicalAndOp, LogicalOrOp>(op)) {
    std::optional<bool> x = assumeOperand(0);
    return x == isa<LogicalAndOp>(op) ? assumeOperand(1) : x;
  }
  if (!isa<EqualOp, LessThanOp, LessEqualOp, CastOp>(op))
    return std::nullopt;
  std::optional<Shape> x = getKnownElements(op->getOperand(0));
  std::optional<Shape> y =
      isa<CastOp>(op) ? Shape{0} : getKnownElements(op->getOperand(1));
  if (!x || !y)
    return std::nullopt;
  Dim gap = x->front() - y->front();
  std::optional<int64_t> typical = getTypicalValue(gap);
  if (!typical)
    return std::nullopt;
  auto holdsAt = [&](int64_t difference) {
    return isa<LessThanOp>(op)    ? difference < 0
           : isa<LessEqualOp>(op) ? difference <= 0
                                  : (difference == 0) == isa<EqualOp>(op);
  };
  // Keep the gap among the signs that give the same answer.
  bool holds = holdsAt(*typical), includesZero = holdsAt(0) == holds;
  if (*typical > 0 || (includesZero && holdsAt(-1) != holds))
    b.assumeAtLeast(gap, includesZero ? 0 : 1);
  if (*typical < 0 || (includesZero && holdsAt(1) != holds))
    b.assumeAtLeast(includesZero ? 0 : -1, gap);
  return holds;
}

NodeConverter::Values NodeConverter::convertIf(const Scope &scope,
                                               const onnx::NodeProto &node) {
  Value condition =
      node.input_size() == 1 ? lookupTensor(scope, node.input(0)) : Value();
  if (!condition || !getElementType(condition).isInteger(1) ||
      getNumElements(getShape(condition)) != 1)
    builder.fail("needs one bool as its condition");
  condition = builder.reshape(condition, {});
  if (!condition)
    return {};
  if (std::optional<Shape> known = getKnownElements(condition))
    return convertBranch(scope, node, known->front() != 0);

  Checkpoint before = getCheckpoint();
  bool isOnShapes = assumeTypical(builder, condition).has_value();
  rollBack(before);
  Values results = selectBranches(scope, node, condition);
  // A select serves every shape, unless it hides sizes from later nodes or has
  // to assume what only one branch needs.
  auto hidesSizes = [](Value result) {
    auto select = result.getDefiningOp<WhereOp>();
    return select && getKnownElements(select.getX());
  };
  if (!isOnShapes ||
      (!builder.getError() && llvm::none_of(results, hidesSizes) &&
       builder.getAssumptions().size() == before.builder.numAssumptions))
    return results;
  rollBack(before);
  return convertBranch(scope, node, assumeTypical(builder, condition) == true);
}

//===- AttentionCall.cpp - pd.flash_attn as a call of the kernel ----------===//
//
// In the call, the views of step 0 are the fields "value0", "addend0" and
// "condition0", and its other members are item 0 of the option "steps".
//
//===----------------------------------------------------------------------===//

#include "Attention.h"

#include "Generic.h"
#include "KernelCalls.h"
#include "fuse/Dialect/FuseOps.h"
#include "fuse/kernels.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

/// The kernel takes one or two dimensions before the last three.
static Shape fitBatch(ArrayRef<Dim> shape) {
  if (shape.size() == 4 || shape.size() == 5)
    return Shape(shape);
  Shape fitted = {getNumElements(shape.drop_back(3))};
  llvm::append_range(fitted, shape.take_back(3));
  return fitted;
}

namespace {

/// Turns mask steps into those of the C ABI.
class StepBuilder {
public:
  StepBuilder(LocBuilder &b, FlashAttnOp op)
      : b(b), inputType(getElementType(op.getQ())), scoreType(inputType),
        shape(getScoreShape(op.getQ(), op.getK())),
        kernelShape(fitBatch(shape)) {}

  /// Returns false if the kernel has no such step.
  bool add(MaskStepOp step);

  SmallVector<Field> fields;
  SmallVector<Attribute> options;

private:
  Value buildView(Value operand);
  void addField(StringRef name, Value operand);

  LocBuilder &b;
  Type inputType;
  /// Those of the scores, as the steps so far have left them.
  Type scoreType;
  Shape shape;
  const Shape kernelShape;
};

} // namespace

Value StepBuilder::buildView(Value operand) {
  Type element = getElementType(operand);
  if (isa<FloatType>(element) && element != inputType && !element.isF32())
    operand = buildMap(b, getTensorType(getShape(operand), b.getF32Type()),
                       operand, [](ValueRange items) { return items.front(); });
  operand = conform(b, operand, [](const Layout &) { return true; });

  // Regrouping may take a copy, so the rows and columns broadcast after it.
  Shape from = shape, to = kernelShape;
  if (from.end()[-2] == to.end()[-2]) {
    Shape own = getShape(operand);
    for (int64_t axis : {-2, -1})
      if (std::ssize(own) < -axis || own.end()[axis] == 1)
        from.end()[axis] = to.end()[axis] = 1;
  }
  return expandView(b, reshapeView(b, expandView(b, operand, from), to),
                    kernelShape);
}

void StepBuilder::addField(StringRef name, Value operand) {
  if (operand)
    fields.emplace_back(b.getStringAttr(name + Twine(options.size())),
                        buildView(operand));
}

bool StepBuilder::add(MaskStepOp step) {
  if (step.getShapeAttr()) {
    shape = step.getShapeAttr().getValues();
    return true;
  }
  Value value = step.getValue();
  scoreType =
      value ? getElementType(value) : step.getDtype().value_or(scoreType);
  bool isBanded = step.getFirstAttr() || step.getLastAttr();
  if (scoreType.isF64() ||
      (isBanded && shape.end()[-2] != kernelShape.end()[-2]))
    return false;
  if (step.getKind() == "cast" && scoreType.isF32())
    return true;

  NamedAttrList members;
  auto op = StringSwitch<FuseMaskOp>(step.getKind())
                .Case("add", FUSE_MASK_ADD)
                .Case("subtract", FUSE_MASK_SUBTRACT)
                .Case("multiply", FUSE_MASK_MULTIPLY)
                .Case("divide", FUSE_MASK_DIVIDE)
                .Case("maximum", FUSE_MASK_MAXIMUM)
                .Case("minimum", FUSE_MASK_MINIMUM)
                .Case("fill", FUSE_MASK_FILL)
                .Case("tanh", FUSE_MASK_TANH)
                .Default(FUSE_MASK_ROUND);
  members.set("op", b.getI32IntegerAttr(op));
  members.set("roundTo", TypeAttr::get(scoreType));
  if (step.getNegated())
    members.set("negated", b.getUnitAttr());
  if (step.getFirstAttr())
    members.set("first", step.getFirstAttr());
  if (step.getLastAttr())
    members.set("last", step.getLastAttr());
  if (auto full = value && !step.getAddend()
                      ? Layout::of(value).base.getDefiningOp<FullOp>()
                      : FullOp())
    members.set("constant", full.getElement());
  else
    addField("value", value);
  addField("addend", step.getAddend());
  addField("condition", step.getCondition());
  options.push_back(members.getDictionary(b.getContext()));
  return options.size() <= FUSE_MAX_MASK_STEPS;
}

Values fuse::lowerAttention(LocBuilder &b, FlashAttnOp op) {
  Dim limit = FUSE_MAX_HEAD_SIZE;
  if (!limit.isAtLeast(getShape(op.getQ()).back()) ||
      !limit.isAtLeast(getShape(op.getV()).back()))
    return {};
  StepBuilder steps(b, op);
  for (MaskStepOp step : getSteps(op.getAttnMask()))
    if (!steps.add(step))
      return {};

  auto prepare = [&](Value x) {
    return asRows(b, reshapeView(b, x, fitBatch(getShape(x))));
  };
  SmallVector<Field> inputs = {{"q", prepare(op.getQ())},
                               {"k", prepare(op.getK())},
                               {"v", prepare(op.getV())}};
  inputs.append(steps.fields);
  Value empty = EmptyOp::create(
      b, getTensorType(fitBatch(getShape(op)), getElementType(op)));
  Value out =
      buildCall(b, "attention", inputs, Field("out", empty),
                {b.getNamedAttr("scale", op.getScaleAttr()),
                 b.getNamedAttr("nanGuard", b.getBoolAttr(op.getNanGuard())),
                 b.getNamedAttr("steps", b.getArrayAttr(steps.options))})[0];
  return {reshapeView(b, out, getShape(op))};
}

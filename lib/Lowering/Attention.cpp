//===- Attention.cpp - The meaning of fused attention and its masks -------===//

#include "Attention.h"

#include "Generic.h"
#include "PdBuilders.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

/// Where the step applies, or null if that is everywhere.
static Value buildLimits(LocBuilder &b, MaskStepOp step, ArrayRef<Dim> scores) {
  Value limits = step.getCondition();
  if (step.getNegated())
    limits = LogicalNotOp::create(b, limits.getType(), limits);
  if (!step.getFirstAttr() && !step.getLastAttr())
    return limits;

  auto arange = [&](const Dim &size) -> Value {
    return ArangeOp::create(b, getTensorType(size, b.getI64Type()));
  };
  const Dim &queries = scores.end()[-2];
  Value diagonal = SubtractOp::create(
      b, arange(scores.back()), reshape(b, arange(queries), {queries, 1}));
  auto bound = [&](DimAttr size) -> Value {
    return SizesOp::create(b, RankedTensorType::get({}, b.getI64Type()),
                           DimsAttr::get(b.getContext(), ArrayRef(size)));
  };
  auto require = [&](Value low, Value high) {
    Value holds = LessEqualOp::create(b, low, high);
    limits = limits ? LogicalAndOp::create(b, limits, holds) : holds;
  };
  if (step.getFirstAttr())
    require(bound(step.getFirstAttr()), diagonal);
  if (step.getLastAttr())
    require(diagonal, bound(step.getLastAttr()));
  return limits;
}

static Value buildStep(LocBuilder &b, MaskStepOp step, Value scores) {
  StringRef kind = step.getKind();
  if (kind == "cast")
    return castTo(b, scores, *step.getDtype());
  if (kind == "reshape")
    return reshape(b, scores, step.getShapeAttr().getValues());
  if (kind == "tanh")
    return TanhOp::create(b, scores.getType(), scores);

  Value operand = step.getValue();
  if (step.getAddend())
    operand = AddOp::create(b, operand, step.getAddend());
  scores = castTo(b, scores, getElementType(operand));
  // The other kinds have the names of their ops.
  Value changed =
      kind == "fill"
          ? Value(ExpandOp::create(b, scores.getType(), operand))
          : b.create(OperationState(b.getLoc(), ("pd." + kind).str(),
                                    {scores, operand}, scores.getType()))
                ->getResult(0);
  Value limits = buildLimits(b, step, getShape(scores));
  return limits ? WhereOp::create(b, limits, changed, scores) : changed;
}

/// Gives scores of the same shape or, with steps, of the same rows.
static Value buildMask(LocBuilder &b, Value scores, Value mask) {
  if (mask && !isa<MaskType>(mask.getType()))
    return AddOp::create(b, castTo(b, scores, getElementType(mask)), mask);
  for (MaskStepOp step : getSteps(mask))
    scores = buildStep(b, step, scores);
  return scores;
}

Values fuse::decomposeApplyMask(LocBuilder &b, ApplyMaskOp op) {
  Value masked = buildMask(b, op.getScores(), op.getMask());
  return {reshape(b, castTo(b, masked, getElementType(op)), getShape(op))};
}

/// Swaps the sequence and the heads.
static Value swapHeads(LocBuilder &b, Value x) {
  auto perm = llvm::to_vector(llvm::seq(getRank(x)));
  std::swap(perm.end()[-3], perm.end()[-2]);
  return TransposeOp::create(b, x, perm);
}

/// From [..., keys, groups, D] to [..., keys, heads, D].
static Value repeatGroups(LocBuilder &b, Value x, const Dim &heads) {
  Shape shape = getShape(x), split = shape;
  if (shape.end()[-2] == heads)
    return x;
  split.insert(split.end() - 1, 1);
  x = reshape(b, x, split);
  split.end()[-2] = *heads.divideExactly(shape.end()[-2]);
  shape.end()[-2] = heads;
  return reshape(
      b, ExpandOp::create(b, getTensorType(split, getElementType(x)), x),
      shape);
}

/// Like the kernels, this computes in f32 at least. Only the mask rounds.
Values fuse::decomposeAttention(LocBuilder &b, FlashAttnOp op) {
  Type wide = getComputeType(getElementType(op));
  auto prepare = [&](Value x) {
    return swapHeads(
        b, repeatGroups(b, castTo(b, x, wide), getShape(op).end()[-2]));
  };
  Value q = prepare(op.getQ()), k = prepare(op.getK()), v = prepare(op.getV());
  Value scores = matmul(b, q, k, false, true, op.getScale().convertToDouble());
  Value masked = castTo(b, buildMask(b, scores, op.getAttnMask()), wide);
  Value weights =
      SoftmaxOp::create(b, reshape(b, masked, getShape(scores)), /*axis=*/-1);
  if (op.getNanGuard()) {
    Value isNan = IsnanOp::create(b, weights);
    weights = WhereOp::create(b, isNan, scalarLike(b, weights, 0), weights);
  }
  Value mixed = swapHeads(b, matmul(b, weights, v, false, false));
  return {castTo(b, mixed, getElementType(op))};
}

SmallVector<MaskStepOp> fuse::getSteps(Value mask) {
  SmallVector<MaskStepOp> steps;
  for (; mask; mask = steps.back().getNext())
    steps.push_back(mask.getDefiningOp<MaskStepOp>());
  return steps;
}

//===- PdAttentionOps.cpp - Verifiers of fused attention and its masks ----===//

#include "fuse/Dialect/Scores.h"

#include "Inference.h"

using namespace mlir;
using namespace fuse::pd;

static LogicalResult checkRegrouping(ArrayRef<Dim> from, ArrayRef<Dim> to,
                                     EmitError emitError) {
  if (to.size() < 2 || !isCompatible(from.back(), to.back()) ||
      !isCompatible(getNumElements(from), getNumElements(to)))
    return fail(emitError, "cannot reshape the rows of scores ", toString(from),
                " to ", toString(to));
  return success();
}

static LogicalResult checkBroadcast(Value operand, ArrayRef<Dim> scores,
                                    EmitError emitError) {
  if (operand && !broadcastsTo(getShape(operand), scores))
    return fail(emitError, "mask is ", toString(getShape(operand)),
                ", which does not broadcast to the scores, ", toString(scores));
  return success();
}

LogicalResult fuse::pd::checkMask(Value mask, ArrayRef<Dim> scores,
                                  EmitError emitError) {
  if (mask && isa<RankedTensorType>(mask.getType()))
    return checkBroadcast(mask, scores, emitError);
  Shape shape(scores);
  llvm::SmallPtrSet<Operation *, 16> seen;
  while (mask) {
    auto step = mask.getDefiningOp<MaskStepOp>();
    if (!step)
      return fail(emitError, "needs a mask that 'pd.mask_step' defines");
    if (!seen.insert(step).second)
      return fail(emitError, "has a mask whose steps form a cycle");
    for (Value operand : ValueRange(step->getOperands()))
      if (isa<RankedTensorType>(operand.getType()) &&
          failed(checkBroadcast(operand, shape, emitError)))
        return failure();
    if (DimsAttr target = step.getShapeAttr()) {
      if (failed(checkRegrouping(shape, target.getValues(), emitError)))
        return failure();
      shape = target.getValues();
    }
    mask = step.getNext();
  }
  return success();
}

Shape fuse::pd::getScoreShape(Value q, Value k) {
  Shape shape = getShape(q);
  std::swap(shape.end()[-3], shape.end()[-2]);
  shape.back() = getShape(k).end()[-3];
  return shape;
}

LogicalResult MaskStepOp::verify() {
  StringRef kind = getKind();
  bool isBinary = llvm::is_contained(
      {"add", "subtract", "multiply", "divide", "maximum", "minimum", "fill"},
      kind);
  if (!isBinary && !llvm::is_contained({"tanh", "cast", "reshape"}, kind))
    return emitOpError() << "has unknown kind '" << kind << "'";
  struct {
    StringRef name;
    bool isPresent, isNeeded, isAllowed;
  } parts[] = {
      {"a value", !!getValue(), isBinary, isBinary},
      {"an addend", !!getAddend(), false, isBinary},
      {"a condition", !!getCondition(), getNegated(), isBinary},
      {"a band", getFirstAttr() || getLastAttr(), false, isBinary},
      {"a dtype", !!getDtypeAttr(), kind == "cast", kind == "cast"},
      {"a shape", !!getShapeAttr(), kind == "reshape", kind == "reshape"}};
  for (auto [name, isPresent, isNeeded, isAllowed] : parts)
    if (isPresent ? !isAllowed : isNeeded)
      return emitOpError() << "of kind '" << kind << "' "
                           << (isPresent ? "cannot have " : "needs ") << name;
  if (!getAddend())
    return success();
  return checkElementTypes({getValue(), getAddend()},
                           [&] { return emitOpError(); });
}

LogicalResult ApplyMaskOp::verify() {
  auto emitError = [&] { return emitOpError(); };
  Shape scores = fuse::pd::getShape(getScores());
  if (scores.size() < 2)
    return emitOpError("needs scores of rank 2 or more");
  return failure(
      failed(checkMask(getMask(), scores, emitError)) ||
      failed(checkRegrouping(scores, getShape(getType()), emitError)));
}

LogicalResult FlashAttnOp::inferTypes(Adaptor op, EmitError emitError,
                                      SmallVectorImpl<Type> &types) {
  Value mask = op.getAttnMask();
  bool hasSteps = mask && isa<MaskType>(mask.getType());
  if (failed(
          checkElementTypes(op.getOperands().drop_back(hasSteps), emitError)))
    return failure();
  Shape q = getShape(op.getQ()), k = getShape(op.getK()),
        v = getShape(op.getV());
  if (q.size() < 3 || k.size() != q.size() || v.size() != q.size())
    return fail(emitError, "needs q, k and v of one rank: ",
                "[..., sequence, heads, head size]");
  auto withBatch = [&](std::initializer_list<Dim> last) {
    Shape shape(q.begin(), q.end() - 3);
    shape.append(last);
    return shape;
  };
  Dim queries = q.end()[-3], heads = q.end()[-2];
  Dim keys = k.end()[-3], groups = k.end()[-2];
  if (!isCompatible(heads, groups) && !heads.divideExactly(groups))
    return fail(emitError, "has ", heads.str(), " heads, which is no multiple ",
                "of the ", groups.str(), " of k");
  if (failed(checkShape("k", op.getK(), withBatch({keys, groups, q.back()}),
                        emitError)) ||
      failed(checkShape("v", op.getV(), withBatch({keys, groups, v.back()}),
                        emitError)) ||
      failed(checkMask(mask, getScoreShape(op.getQ(), op.getK()), emitError)))
    return failure();
  types.push_back(getTensorType(withBatch({queries, heads, v.back()}),
                                getElementType(op.getQ())));
  return success();
}

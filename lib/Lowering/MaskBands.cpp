//===- MaskBands.cpp - Keeps masks from becoming S x S tensors ------------===//
//
// A step whose operands are made of triangles and key vectors becomes one step
// for each band of diagonals, with a key vector or a constant for an operand.
//
//===----------------------------------------------------------------------===//

#include "Attention.h"

#include "Diagonals.h"
#include "fuse/kernels.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

namespace {

/// An operand of a step. Without an expression it stays as it is.
struct Operand {
  Operand(Value value, ArrayRef<Dim> scores)
      : value(value),
        expr(value ? MaskExpr::analyze(value, scores) : std::nullopt) {}

  Value buildRow(LocBuilder &b, ArrayRef<Dim> passed) const {
    return expr ? expr->buildRow(b, passed) : value;
  }

  Value value;
  std::optional<MaskExpr> expr;
};

} // namespace

/// Returns false if the order depends on the sizes.
static bool sortCuts(Shape &cuts) {
  for (auto *next = cuts.begin(); next != cuts.end(); ++next) {
    auto *least = std::find_if(next, cuts.end(), [&](const Dim &cut) {
      return std::all_of(next, cuts.end(), [&](const Dim &other) {
        return other.isAtLeast(cut);
      });
    });
    if (least == cuts.end())
      return false;
    std::swap(*next, *least);
  }
  return true;
}

static bool isZero(Value value) {
  auto element = dyn_cast_if_present<FloatAttr>(findSplat(value));
  return element && element.getValue().isZero();
}

/// Drops a constant condition. Returns false if the step does nothing.
static bool simplify(MaskStepOp step) {
  if (Value condition = step.getCondition()) {
    if (auto truth = dyn_cast_if_present<BoolAttr>(findSplat(condition))) {
      if (truth.getValue() == step.getNegated())
        return false;
      step.getConditionMutable().clear();
      step.setNegated(false);
    }
  }
  return step.getKind() != "add" || step.getAddend() ||
         !isZero(step.getValue());
}

/// Returns at most `room` steps that do what `step` does, not yet linked.
static SmallVector<MaskStepOp> split(LocBuilder &b, MaskStepOp step,
                                     ArrayRef<Dim> scores, size_t room) {
  Operand value(step.getValue(), scores), addend(step.getAddend(), scores);
  Operand condition(step.getCondition(), scores);
  // A dense bias for each head, plus a mask for each sequence of the batch.
  if (auto sum = value.value.getDefiningOp<AddOp>();
      sum && !value.expr && !addend.value) {
    Operand x(sum.getX(), scores), y(sum.getY(), scores);
    if (x.expr || y.expr)
      std::tie(value, addend) = std::pair(x, y);
  }
  Shape cuts;
  for (const Operand *operand : {&value, &addend, &condition})
    if (operand->expr)
      operand->expr->collectCuts(cuts);
  if (cuts.size() >= room || !sortCuts(cuts))
    return {cast<MaskStepOp>(b.clone(*step))};

  SmallVector<MaskStepOp> steps;
  for (size_t index : llvm::seq(cuts.size() + 1)) {
    ArrayRef<Dim> passed = ArrayRef(cuts).take_front(index);
    auto getBound = [&](const Dim &bound) {
      return DimAttr::get(b.getContext(), bound);
    };
    std::array rows = {value.buildRow(b, passed), condition.buildRow(b, passed),
                       addend.buildRow(b, passed)};
    auto part = MaskStepOp::create(
        b, step.getType(), /*next=*/Value(), rows[0], rows[1], rows[2],
        step.getKind(), step.getNegated(),
        index > 0 ? getBound(passed.back() + 1) : DimAttr(),
        index < cuts.size() ? getBound(cuts[index]) : DimAttr(), TypeAttr(),
        DimsAttr());
    if (simplify(part))
      steps.push_back(part);
  }
  return steps;
}

/// A step whose operand is chosen by a mask, as in `where(live, bias, -inf)`,
/// becomes one for each choice. The dense bias then stays apart from the mask.
static SmallVector<MaskStepOp> splitChoice(LocBuilder &b, MaskStepOp step,
                                           ArrayRef<Dim> scores, size_t room) {
  auto choice = step.getValue().getDefiningOp<WhereOp>();
  if (!choice || step.getCondition() || step.getAddend() || room < 2 ||
      MaskExpr::analyze(choice, scores) ||
      !MaskExpr::analyze(choice.getCondition(), scores))
    return split(b, step, scores, room);
  SmallVector<MaskStepOp> steps;
  for (bool isSecond : {false, true}) {
    auto side = cast<MaskStepOp>(b.clone(*step));
    side.getValueMutable().assign(isSecond ? choice.getY() : choice.getX());
    side.getConditionMutable().assign(choice.getCondition());
    side.setNegated(isSecond);
    steps.append(split(b, side, scores, room / 2));
  }
  return steps;
}

static void splitMask(FlashAttnOp op) {
  LocBuilder b(op.getLoc(), op);
  Value mask = op.getAttnMask();
  if (!isa<MaskType>(mask.getType()))
    mask = MaskStepOp::create(b, b.getType<MaskType>(), Value(), mask, Value(),
                              Value(), "add", false, DimAttr(), DimAttr(),
                              TypeAttr(), DimsAttr());
  SmallVector<MaskStepOp> steps = getSteps(mask), parts;
  Shape scores = getScoreShape(op.getQ(), op.getK());
  const Dim numQueries = scores.end()[-2];
  for (auto [index, step] : llvm::enumerate(steps)) {
    if (step.getShapeAttr())
      scores = step.getShapeAttr().getValues();
    size_t numOthers = parts.size() + steps.size() - index - 1;
    if (step.getValue() && !step.getFirstAttr() && !step.getLastAttr() &&
        scores.end()[-2] == numQueries && numOthers < FUSE_MAX_MASK_STEPS)
      parts.append(
          splitChoice(b, step, scores, FUSE_MAX_MASK_STEPS - numOthers));
    else
      parts.push_back(cast<MaskStepOp>(b.clone(*step)));
  }

  // A step is defined after the one that it leads to.
  MutableOperandRange link = op.getAttnMaskMutable();
  link.clear();
  Value next;
  for (MaskStepOp part : llvm::reverse(parts)) {
    part->moveBefore(op);
    part.getNextMutable().assign(next ? ValueRange(next) : ValueRange());
    next = part;
  }
  if (next)
    link.assign(next);
}

void fuse::splitMasks(Block &block) {
  for (FlashAttnOp op : block.getOps<FlashAttnOp>())
    if (op.getAttnMask())
      splitMask(op);
}

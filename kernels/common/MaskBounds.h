//===- MaskBounds.h - Proves that a tile of scores is hidden ----*- C++ -*-===//
//
// No flag says that a mask is causal, so the kernels find hidden tiles from the
// data. An interval that holds a tile's scaled products goes through the steps.
// Each op and each rounding is monotonic, so the steps' own arithmetic on the
// interval's ends gives exact bounds.
//
// A kernel first visits the tiles that look live when the products are taken
// as zero. It skips another tile if its true bound is negligible next to every
// row's maximum. A row with no live key has a low maximum, and gets all keys.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_KERNELS_COMMON_MASKBOUNDS_H
#define FUSE_KERNELS_COMMON_MASKBOUNDS_H

#include "common/Mask.h"

#include <cfloat>

namespace fuse::kernels {

/// Both ends are included. They are NaN if a value may be.
struct Interval {
  float low, high;

  static FUSE_HOST_DEVICE Interval unknown() { return {NAN, NAN}; }

  FUSE_HOST_DEVICE bool isKnown() const { return low <= high; }
  FUSE_HOST_DEVICE bool isFinite() const {
    return low >= -FLT_MAX && high <= FLT_MAX;
  }
  FUSE_HOST_DEVICE bool isOnly(float value) const {
    return low == value && high == value;
  }
  FUSE_HOST_DEVICE bool holdsZero() const { return low <= 0 && high >= 0; }

  FUSE_HOST_DEVICE Interval join(Interval other) const {
    if (!isKnown() || !other.isKnown())
      return unknown();
    return {low < other.low ? low : other.low,
            high > other.high ? high : other.high};
  }

  FUSE_HOST_DEVICE Interval round(FuseElementType type) const {
    return {roundToType(type, low), roundToType(type, high)};
  }
};

FUSE_HOST_DEVICE Interval boundMaskOp(FuseMaskOp op, Interval score,
                                      Interval operand) {
  if (op == FUSE_MASK_FILL)
    return operand;
  if (op == FUSE_MASK_TANH)
    return score.isKnown() ? Interval{-1, 1} : Interval::unknown();
  // The ends show every other way to make a NaN.
  if (op == FUSE_MASK_MULTIPLY && ((score.holdsZero() && !operand.isFinite()) ||
                                   (operand.holdsZero() && !score.isFinite())))
    return Interval::unknown();
  if (op == FUSE_MASK_DIVIDE && operand.holdsZero())
    return Interval::unknown();
  auto corner = [op](float left, float right) {
    float value = applyMaskOp(op, left, right);
    return Interval{value, value};
  };
  return corner(score.low, operand.low)
      .join(corner(score.low, operand.high))
      .join(corner(score.high, operand.low))
      .join(corner(score.high, operand.high));
}

/// Which scores of a region a step may change.
enum class Coverage { None, Some, All };

/// What a step does to a region.
struct StepEffect {
  Coverage coverage;
  Interval operand;
};

/// `getRange(view)` gives the range of a view's elements in the region, with a
/// boolean as 0 or 1.
template <typename GetRange>
FUSE_HOST_DEVICE StepEffect getEffect(const MaskStep &step,
                                      const ScoreRegion &region,
                                      const GetRange &getRange) {
  int64_t corner = region.firstKey - region.firstQuery;
  int64_t lowest = corner - (region.queries - 1);
  int64_t highest = corner + (region.keys - 1);
  if (highest < step.first || lowest > step.last)
    return {Coverage::None};
  bool coversAll = lowest >= step.first && highest <= step.last;
  if (step.condition.data) {
    Interval condition = getRange(step.condition);
    if (condition.isOnly(step.negated))
      return {Coverage::None};
    coversAll &= condition.isOnly(!step.negated);
  }

  Interval operand = {step.constant, step.constant};
  if (step.value.data) {
    operand = getRange(step.value);
    if (step.addend.data)
      operand = boundMaskOp(FUSE_MASK_ADD, operand, getRange(step.addend));
    operand = operand.round(step.roundTo);
  }
  if ((step.isAdditive() && operand.isOnly(0)) ||
      (step.op == FUSE_MASK_MULTIPLY && step.roundTo == FUSE_F32 &&
       operand.isOnly(1)))
    return {Coverage::None};
  return {coversAll ? Coverage::All : Coverage::Some, operand};
}

/// Bounds a region's scores after a step.
FUSE_HOST_DEVICE Interval boundStep(const MaskStep &step, StepEffect effect,
                                    Interval scores) {
  if (effect.coverage == Coverage::None)
    return scores;
  Interval result =
      boundMaskOp(step.op, scores, effect.operand).round(step.roundTo);
  bool keepsSome = effect.coverage == Coverage::Some ||
                   (step.isAdditive() && effect.operand.holdsZero());
  return keepsSome ? result.join(scores) : result;
}

/// Bounds scale * q * k^T, given the largest sum of magnitudes in a query and
/// the largest magnitude in the keys.
FUSE_HOST_DEVICE Interval boundProducts(float querySum, float keyMagnitude,
                                        float scale) {
  // The margins cover the rounding and the underflow of both sums.
  float bound = (querySum * keyMagnitude * 1.01f + FLT_MIN) * fabsf(scale);
  return bound <= FLT_MAX ? Interval{-bound, bound} : Interval::unknown();
}

/// Whether scores up to `highest` weigh exactly zero in a row whose maximum is
/// at least `maximum`. Such keys still count if a value is not finite.
FUSE_HOST_DEVICE bool isNegligible(float highest, float maximum) {
  // e^-104 is less than half of the smallest f32.
  return highest == -INFINITY || highest - maximum < -104;
}

} // namespace fuse::kernels

#endif // FUSE_KERNELS_COMMON_MASKBOUNDS_H

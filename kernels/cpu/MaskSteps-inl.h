//===- MaskSteps-inl.h - Mask steps on rows of scores -----------*- C++ -*-===//

#if defined(FUSE_KERNELS_CPU_MASKSTEPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSE_KERNELS_CPU_MASKSTEPS_INL_H
#undef FUSE_KERNELS_CPU_MASKSTEPS_INL_H
#else
#define FUSE_KERNELS_CPU_MASKSTEPS_INL_H
#endif

#include "common/MaskBounds.h"
#include "common/Views.h"
#include "cpu/Memory.h"
#include "cpu/TileProduct-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace fuse::kernels::cpu::HWY_NAMESPACE {

/// The most keys that a region has.
inline constexpr int64_t blockKeys = 256;

/// Reads a region of a view as rows of f32. Copies of a row's last element pad
/// it to whole vectors.
class RegionReader {
public:
  RegionReader(const ScoreView &view, const ScoreRegion &region)
      : view(view), keys(region.keys), offset(view.getOffset(region)),
        isInPlace(view.type == FUSE_F32 && view.keyStride == 1 &&
                  keys % lanes == 0) {}

  /// The result is valid until the next call.
  HWY_INLINE const float *read(int64_t row) {
    int64_t start = offset + row * view.queryStride;
    if (isInPlace)
      return static_cast<const float *>(view.data) + start;
    if (start != bufferStart)
      fillBuffer(start);
    return buffer;
  }

private:
  HWY_NOINLINE void fillBuffer(int64_t start) {
    bufferStart = start;
    int64_t count = view.keyStride ? keys : 1;
    if (view.keyStride == 1)
      widen(start, buffer, count);
    else
      for (int64_t i = 0; i < count; ++i)
        widen(start + i * view.keyStride, buffer + i, 1);
    std::fill(buffer + count, buffer + roundUp(keys, lanes), buffer[count - 1]);
  }

  HWY_INLINE void widen(int64_t start, float *to, int64_t count) const {
    const auto *from = static_cast<const uint8_t *>(view.data) +
                       start * getElementBytes(view.type);
    if (view.type != FUSE_BOOL)
      return widenRow(view.type, from, to, count);
    forEachVector(count, [&](auto tag, int64_t i) HWY_ATTR {
      hn::Rebind<uint8_t, decltype(tag)> bytes;
      hn::RebindToSigned<decltype(tag)> ints;
      auto flags = Min(PromoteTo(ints, LoadU(bytes, from + i)), Set(ints, 1));
      StoreU(ConvertTo(tag, flags), tag, to + i);
    });
  }

  const ScoreView &view;
  const int64_t keys, offset;
  const bool isInPlace;
  int64_t bufferStart = -1;
  HWY_ALIGN float buffer[blockKeys];
};

HWY_INLINE Interval getRange(const ScoreView &view, const ScoreRegion &region) {
  RegionReader reader(view, region);
  Vector low = Set(floats, INFINITY), high = Set(floats, -INFINITY);
  auto isNan = FirstN(floats, 0);
  for (int64_t row = 0; row < (view.queryStride ? region.queries : 1); ++row) {
    const float *values = reader.read(row);
    for (int64_t i = 0; i < region.keys; i += lanes) {
      // A later tile of this row comes soon.
      __builtin_prefetch(values + i + 4 * lanes);
      Vector value = LoadU(floats, values + i);
      low = Min(low, value);
      high = Max(high, value);
      isNan = Or(isNan, IsNaN(value));
    }
  }
  if (!AllFalse(floats, isNan))
    return Interval::unknown();
  return {GetLane(MinOfLanes(floats, low)), GetLane(MaxOfLanes(floats, high))};
}

/// roundToType for a vector.
HWY_INLINE Vector roundLanes(FuseElementType type, Vector value) {
  if (type == FUSE_F32)
    return value;
  uint16_t halves[lanes];
  storeHalves(value, floats, type, halves);
  return loadHalves(floats, type, halves);
}

/// applyMaskOp for a vector.
HWY_INLINE Vector applyToLanes(FuseMaskOp op, Vector score, Vector operand) {
  switch (op) {
  case FUSE_MASK_ADD:
    return Add(score, operand);
  case FUSE_MASK_SUBTRACT:
    return Sub(score, operand);
  case FUSE_MASK_MULTIPLY:
    return Mul(score, operand);
  case FUSE_MASK_DIVIDE:
    return Div(score, operand);
  case FUSE_MASK_MAXIMUM:
    return IfThenElse(Or(Gt(score, operand), IsNaN(score)), score, operand);
  case FUSE_MASK_MINIMUM:
    return IfThenElse(Or(Lt(score, operand), IsNaN(score)), score, operand);
  case FUSE_MASK_FILL:
    return operand;
  case FUSE_MASK_TANH:
    return IfThenElse(IsNaN(score), score, hn::Tanh(floats, score));
  default:
    return score;
  }
}

/// Applies a step to a region, whose rows of `scores` are padded to vectors.
/// The commonest step also raises `maxima`, if given, to each row's maximum,
/// which saves a pass. Returns whether it did.
HWY_NOINLINE inline bool applyStep(const MaskStep &step, Coverage coverage,
                                   const ScoreRegion &region, Rows scores,
                                   float *maxima) {
  ScoreView constant = {&step.constant, FUSE_F32};
  RegionReader values(step.value.data ? step.value : constant, region);
  RegionReader addends(step.addend, region), conditions(step.condition, region);
  FuseMaskOp op = step.op;
  FuseElementType roundTo = step.roundTo;
  bool coversAll = coverage == Coverage::All;
  bool isPlainSum = op == FUSE_MASK_ADD && roundTo == FUSE_F32 && coversAll;
  bool roundsValue = step.value.data && roundTo != FUSE_F32;
  bool keepsAtZero = step.isAdditive() && roundTo != FUSE_F32;
  int64_t keys = region.keys;
  bool raisesMaxima = maxima && isPlainSum && keys % lanes == 0;

  for (int64_t row = 0; row < region.queries; ++row) {
    float *score = scores[row];
    const float *value = values.read(row);
    const float *addend = step.addend.data ? addends.read(row) : nullptr;
    auto loadOperand = [=](int64_t i) HWY_ATTR {
      Vector operand = LoadU(floats, value + i);
      return addend ? Add(operand, LoadU(floats, addend + i)) : operand;
    };
    if (isPlainSum) {
      Vector maximum = Set(floats, -INFINITY);
      for (int64_t i = 0; i < keys; i += lanes) {
        Vector sum = Add(Load(floats, score + i), loadOperand(i));
        Store(sum, floats, score + i);
        maximum = Max(maximum, sum);
      }
      if (raisesMaxima)
        maxima[row] =
            std::max(maxima[row], GetLane(MaxOfLanes(floats, maximum)));
      continue;
    }

    const float *condition =
        step.condition.data && !coversAll ? conditions.read(row) : nullptr;
    int64_t diagonal = region.firstQuery + row - region.firstKey;
    int64_t begin = std::clamp<int64_t>(diagonal + step.first, 0, keys);
    int64_t end = std::clamp<int64_t>(diagonal + step.last + 1, 0, keys);
    Vector excluded = Set(floats, step.negated);
    for (int64_t i = begin - begin % lanes; i < end; i += lanes) {
      Vector old = Load(floats, score + i), operand = loadOperand(i);
      if (roundsValue)
        operand = roundLanes(roundTo, operand);
      Vector result = roundLanes(roundTo, applyToLanes(op, old, operand));
      if (keepsAtZero)
        result = IfThenElse(Eq(operand, Zero(floats)), old, result);
      if (condition)
        result =
            IfThenElse(Eq(LoadU(floats, condition + i), excluded), old, result);
      if (i < begin)
        result = IfThenElse(FirstN(floats, begin - i), old, result);
      if (end - i < lanes)
        result = IfThenElse(FirstN(floats, end - i), result, old);
      Store(result, floats, score + i);
    }
  }
  return raisesMaxima;
}

} // namespace fuse::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // FUSE_KERNELS_CPU_MASKSTEPS_INL_H

//===- MaskSteps.cuh - Mask steps on a warp's scores ------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_MASKSTEPS_CUH
#define FUSE_KERNELS_CUDA_MASKSTEPS_CUH

#include "common/MaskBounds.h"
#include "cuda/WarpProducts.cuh"

namespace fuse::kernels::cuda {

/// Each step's Coverage of one region.
struct Coverages {
  uint32_t bits;
  static_assert(2 * FUSE_MAX_MASK_STEPS <= 32);

  __device__ void set(int step, Coverage coverage) {
    bits |= static_cast<uint32_t>(coverage) << 2 * step;
  }
  __device__ Coverage get(int step) const {
    return static_cast<Coverage>(bits >> 2 * step & 3);
  }
};

/// Calls `visit(i, element)` on the elements that a lane has in one row of a
/// view, up to the row's end.
template <typename Element, int Keys, typename Visit>
__device__ void forEachInRow(const ScoreView &view, const ScoreRegion &row,
                             Visit visit) {
  using Scores = Accumulator<Keys>;
  const Element *data = static_cast<const Element *>(view.data) +
                        view.getOffset(row) +
                        Scores::column(0) * view.keyStride;
  int end = row.keys - Scores::column(0);
#pragma unroll
  for (int i = 0; i < Scores::valuesPerRow; ++i) {
    if (Scores::distance(i) < end)
      visit(i, *data);
    data += (Scores::distance(i + 1) - Scores::distance(i)) * view.keyStride;
    // Otherwise every offset is computed early, and holds two registers.
    asm volatile("" : "+l"(data));
  }
}

template <int Count>
__device__ void roundAll(FuseElementType type, float (&values)[Count]) {
#pragma unroll
  for (int narrow = FUSE_F16; narrow <= FUSE_BF16; ++narrow)
    if (type == narrow) {
#pragma unroll
      for (float &value : values)
        value = roundToType(static_cast<FuseElementType>(narrow), value);
    }
}

/// Applies a step to a lane's first row, which is the region `row`. Each test
/// is outside the loop over the scores, since those are unrolled.
template <typename T, int Keys>
__device__ void applyStep(const MaskStep &step, Coverage coverage,
                          const ScoreRegion &row, Accumulator<Keys> &scores) {
  constexpr int count = Accumulator<Keys>::valuesPerRow;
  float values[count];
#pragma unroll
  for (float &value : values)
    value = step.value.data ? -0.0f : step.constant;
  auto add = [&](int i, float element) { values[i] += element; };
#pragma unroll 1
  for (int term = 0; term < 2; ++term) {
    const ScoreView &view = term ? step.addend : step.value;
    if (!view.data)
      break;
    if (view.type == FUSE_F32)
      forEachInRow<float, Keys>(view, row, add);
    else if constexpr (!std::is_same_v<T, float>)
      forEachInRow<T, Keys>(view, row, add);
  }
  if (step.value.data)
    roundAll(step.roundTo, values);

  // Bit i is set if the step leaves score i alone.
  uint32_t kept = 0;
  if (step.isAdditive() && step.roundTo != FUSE_F32) {
#pragma unroll
    for (int i = 0; i < count; ++i)
      kept |= (values[i] == 0) << i;
  }
  if (coverage != Coverage::All) {
    auto toDistance = [&](int64_t diagonal) -> int {
      int64_t column = diagonal + row.firstQuery - row.firstKey;
      return max(min(column, int64_t(Keys)), int64_t(-1)) - scores.column(0);
    };
    int first = toDistance(step.first), last = toDistance(step.last);
#pragma unroll
    for (int i = 0; i < count; ++i)
      kept |= (scores.distance(i) < first || scores.distance(i) > last) << i;
    if (step.condition.data)
      forEachInRow<uint8_t, Keys>(step.condition, row, [&](int i, bool holds) {
        kept |= (holds == step.negated) << i;
      });
  }

#pragma unroll
  for (int op = 0; op <= FUSE_MASK_ROUND; ++op)
    if (step.op == op) {
#pragma unroll
      for (int i = 0; i < count; ++i)
        values[i] = applyMaskOp(static_cast<FuseMaskOp>(op), scores.at(0, i),
                                values[i]);
    }
  roundAll(step.roundTo, values);
#pragma unroll
  for (int i = 0; i < count; ++i)
    scores.at(0, i) = kept >> i & 1 ? scores.at(0, i) : values[i];
}

/// Turns a warp's products into the scores of `region`, and hides the columns
/// beyond it.
template <typename T, int Keys>
__device__ void scaleAndMask(Accumulator<Keys> &scores, float scale,
                             const Mask &mask, Coverages coverages,
                             const ScoreRegion &region) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int i = 0; i < scores.valuesPerRow; ++i)
      scores.at(half, i) =
          applyMaskOp(FUSE_MASK_MULTIPLY, scores.at(half, i), scale);
  }

#pragma unroll 1
  for (int step = 0; coverages.bits >> 2 * step; ++step) {
    if (coverages.get(step) == Coverage::None)
      continue;
    // The rows trade places, so that the step's long code appears only once.
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      ScoreRegion row = region;
      row.firstQuery += min(scores.row(half), int(region.queries) - 1);
      row.queries = 1;
      applyStep<T>(mask.steps[step], coverages.get(step), row, scores);
#pragma unroll
      for (int i = 0; i < scores.valuesPerRow; ++i) {
        float done = scores.at(0, i);
        scores.at(0, i) = scores.at(1, i);
        scores.at(1, i) = done;
      }
    }
  }

  if (int keys = region.keys; keys < Keys) {
#pragma unroll
    for (int i = 0; i < scores.valuesPerRow; ++i)
      if (scores.distance(i) >= keys - scores.column(0))
        scores.at(0, i) = scores.at(1, i) = -INFINITY;
  }
}

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_MASKSTEPS_CUH

//===- MaskedSegments.cuh - What a mask does to a block's keys --*- C++ -*-===//
//
// The keys are cut into at most 64 segments of whole tiles, so that a word
// holds any set of them. MaskBounds.h says how hidden ones are found.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_KERNELS_CUDA_MASKEDSEGMENTS_CUH
#define FUSE_KERNELS_CUDA_MASKEDSEGMENTS_CUH

#include "cuda/Heads.cuh"
#include "cuda/MaskSteps.cuh"

namespace fuse::kernels::cuda {

constexpr int maxSegments = 64;
using SegmentSet = uint64_t;

/// A warp finds the range of a view's elements in a region.
template <typename T>
__device__ Interval getRange(const ScoreView &view, const ScoreRegion &region) {
  // The lanes go along the keys, or else along the queries.
  bool hasKeys = view.keyStride != 0;
  int queries = view.queryStride ? region.queries : 1;
  int lines = hasKeys ? queries : 1, length = hasKeys ? region.keys : queries;
  int64_t stride = hasKeys ? view.keyStride : view.queryStride;
  int64_t start = view.getOffset(region);
  float low = INFINITY, high = -INFINITY;
#pragma unroll 1
  for (int line = 0; line < lines; ++line, start += view.queryStride) {
#pragma unroll 1
    for (int i = threadIdx.x % warpLanes; i < length; i += warpLanes) {
      int64_t at = start + i * stride;
      float value;
      if (view.type == FUSE_BOOL)
        value = static_cast<const uint8_t *>(view.data)[at] != 0;
      else if (view.type == FUSE_F32)
        value = static_cast<const float *>(view.data)[at];
      else
        value = static_cast<const T *>(view.data)[at];
      low = fminf(low, value);
      high = applyMaskOp(FUSE_MASK_MAXIMUM, high, value);
    }
  }
  high = maximumOverLanes(high);
  low = -maximumOverLanes(-low);
  return isnan(high) ? Interval::unknown() : Interval{low, high};
}

/// Lives in shared memory.
class MaskedSegments {
public:
  /// The block's `Warps` warps share the segments of `region`, which has all
  /// keys. A barrier must follow.
  template <typename T, int Warps>
  __device__ void survey(const Mask &mask, ScoreRegion region, int segmentKeys,
                         Interval products) {
    int64_t keys = region.keys;
#pragma unroll 1
    for (int segment = threadIdx.x / warpLanes;
         int64_t(segment) * segmentKeys < keys; segment += Warps) {
      region.firstKey = segment * segmentKeys;
      region.keys = min(int64_t(segmentKeys), keys - region.firstKey);
      // One lane follows zero products, and another their true bounds.
      int lane = threadIdx.x % warpLanes;
      Interval scores = lane ? products : Interval{0, 0};
      Coverages found = {};
#pragma unroll 1
      for (int i = 0; i < mask.size; ++i) {
        const MaskStep &step = mask.steps[i];
        StepEffect effect = getEffect(step, region, [&](const ScoreView &view) {
          return getRange<T>(view, region);
        });
        found.set(i, effect.coverage);
        scores = boundStep(step, effect, scores);
      }
      if (lane == 0) {
        levels[segment] = scores.high;
        coverages[segment] = found;
      } else if (lane == 1) {
        bounds[segment] = scores.high;
      }
    }
  }

  __device__ Coverages getCoverages(int segment) const {
    return coverages[segment];
  }

  /// Those of the first `count` segments that do not look hidden.
  __device__ SegmentSet getLikely(int count) const {
    float topLevel = -INFINITY;
#pragma unroll 1
    for (int i = 0; i < count; ++i)
      topLevel = fmaxf(topLevel, levels[i]);
    return select(levels, count, topLevel);
  }

  /// The others that may weigh something in a row with this maximum.
  __device__ SegmentSet getRemaining(int count, float maximum) const {
    return select(bounds, count, maximum) & ~getLikely(count);
  }

private:
  static __device__ SegmentSet select(const float *highest, int count,
                                      float maximum) {
    SegmentSet set = 0;
#pragma unroll 1
    for (int i = 0; i < count; ++i)
      set |= SegmentSet(!isNegligible(highest[i], maximum)) << i;
    return set;
  }

  /// Each segment's highest score if the products were zero, and a true bound.
  float levels[maxSegments], bounds[maxSegments];
  Coverages coverages[maxSegments];
};

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_MASKEDSEGMENTS_CUH

//===- Softmax.cuh - The online softmax -------------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_SOFTMAX_CUH
#define FUSE_KERNELS_CUDA_SOFTMAX_CUH

#include "cuda/WarpProducts.cuh"

#include <cmath>

namespace fuse::kernels::cuda {

/// The softmax of a lane's two rows, one tile of keys at a time.
class OnlineSoftmax {
public:
  /// Replaces scores with weights relative to each row's maximum so far, and
  /// rescales `out`, the weighted sum of earlier values, to that maximum.
  template <int Keys, int Depth>
  __device__ void update(Accumulator<Keys> &scores, Accumulator<Depth> &out) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      // fmaxf skips a NaN, which reaches the sum instead.
      float maximum = maxima[half];
#pragma unroll
      for (int i = 0; i < scores.valuesPerRow; ++i)
        maximum = fmaxf(maximum, scores.at(half, i));
#pragma unroll
      for (int distance = 1; distance < scores.lanesPerRow; distance *= 2)
        maximum = fmaxf(maximum, __shfl_xor_sync(allLanes, maximum, distance));

      // A row with no live key yet must not compute inf - inf.
      float origin = maximum == -INFINITY ? 0 : maximum;
      float rescale = weigh(maxima[half], origin);
      maxima[half] = maximum;

      float tileSum = 0;
#pragma unroll
      for (int i = 0; i < scores.valuesPerRow; ++i) {
        scores.at(half, i) = weigh(scores.at(half, i), origin);
        tileSum += scores.at(half, i);
      }
      sums[half] = sums[half] * rescale + tileSum;
#pragma unroll
      for (int i = 0; i < out.valuesPerRow; ++i)
        out.at(half, i) *= rescale;
    }
  }

  /// Divides each row of `out` by the sum of its weights.
  template <int Depth>
  __device__ void finish(Accumulator<Depth> &out, bool nanGuard) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float sum = sumOverLanes<Accumulator<Depth>::lanesPerRow>(sums[half]);
      // The sum is zero if all scores are -inf, and NaN if one is NaN or +inf.
      bool guarded = nanGuard && isnan(sum);
      // Weights of zero have left zeros, or NaN where a value is not finite.
      float inverse = nanGuard && sum == 0 ? 0 : 1 / sum;
#pragma unroll
      for (int i = 0; i < out.valuesPerRow; ++i)
        out.at(half, i) = guarded ? 0 : out.at(half, i) * inverse;
    }
  }

  /// The lower of the lane's maxima, if the warp has `queries` rows.
  __device__ float getLowestMaximum(int queries) const {
    using Rows = Accumulator<8>;
    return fminf(Rows::row(0) < queries ? maxima[0] : INFINITY,
                 Rows::row(1) < queries ? maxima[1] : INFINITY);
  }

private:
  /// Subtracts before it scales: a score near -FLT_MAX would overflow, and one
  /// near -1e9 would not cancel against the maximum.
  static __device__ float weigh(float score, float origin) {
    constexpr float log2e = 1.4426950408889634f;
    return ptx::exp2((score - origin) * log2e);
  }

  float maxima[2] = {-INFINITY, -INFINITY};
  /// Over this lane's keys only.
  float sums[2] = {};
};

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_SOFTMAX_CUH

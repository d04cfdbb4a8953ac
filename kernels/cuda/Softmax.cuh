//===- Softmax.cuh - Masking and the online softmax -------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_SOFTMAX_CUH
#define FUSE_KERNELS_CUDA_SOFTMAX_CUH

#include "cuda/WarpProducts.cuh"

#include <cmath>

namespace fuse::kernels::cuda {

/// The bias of a warp's rows and one tile's keys. `data` is null without one.
template <typename T>
struct Bias {
  const T *data;
  int64_t queryStride;
  int64_t keyStride;
};

/// Turns products into scores. Only the first `queries` rows and `keys` columns
/// exist; later keys are hidden.
template <typename T, int Keys>
__device__ void scaleAndMask(Accumulator<Keys> &scores, float scale,
                             const Bias<T> &bias, int queries, int keys) {
  // The intrinsics round each step, as the unfused graph does; an FMA would
  // not.
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int i = 0; i < scores.valuesPerRow; ++i)
      scores.at(half, i) = __fmul_rn(scores.at(half, i), scale);
  }

  if (bias.data) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const T *row =
          bias.data + min(scores.row(half), queries - 1) * bias.queryStride;
#pragma unroll
      for (int i = 0; i < scores.valuesPerRow; ++i) {
        T value = row[min(scores.column(i), keys - 1) * bias.keyStride];
        scores.at(half, i) =
            __fadd_rn(scores.at(half, i), static_cast<float>(value));
      }
    }
  }

  if (keys < Keys) {
#pragma unroll
    for (int i = 0; i < scores.valuesPerRow; ++i)
      if (scores.column(i) >= keys)
        scores.at(0, i) = scores.at(1, i) = -INFINITY;
  }
}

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
      bool guarded = nanGuard && !(sum > 0);
      float inverse = 1 / sum;
#pragma unroll
      for (int i = 0; i < out.valuesPerRow; ++i)
        out.at(half, i) = guarded ? 0 : out.at(half, i) * inverse;
    }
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

//===- Mask.h - Attention's mask steps, for every device --------*- C++ -*-===//

#ifndef FUSE_KERNELS_COMMON_MASK_H
#define FUSE_KERNELS_COMMON_MASK_H

#include "fuse/kernels.h"

#include <cmath>
#include <cstring>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define FUSE_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define FUSE_HOST_DEVICE inline
#endif

namespace fuse::kernels {

/// One matrix of scores: an index into each batch dimension, and a head.
struct HeadIndex {
  int64_t outer, inner, head;

  bool operator==(const HeadIndex &) const = default;
};

/// A rectangle of one head's scores that is not empty.
struct ScoreRegion {
  HeadIndex head;
  int64_t firstQuery, queries, firstKey, keys;
};

/// A view with the scores' sizes. `data` is null if it is absent.
struct ScoreView {
  const void *data;
  FuseElementType type;
  int64_t outerStride, innerStride, headStride, queryStride, keyStride;

  /// The offset, in elements, of the region's first score.
  FUSE_HOST_DEVICE int64_t getOffset(const ScoreRegion &region) const {
    return region.head.outer * outerStride + region.head.inner * innerStride +
           region.head.head * headStride + region.firstQuery * queryStride +
           region.firstKey * keyStride;
  }
};

/// A FuseMaskStep that always has a band, with limits that cannot overflow.
struct MaskStep {
  FuseMaskOp op;
  FuseElementType roundTo;
  ScoreView value, addend, condition;
  float constant;
  bool negated;
  int64_t first, last;

  /// If so, a score is not rounded where the operand is zero.
  FUSE_HOST_DEVICE bool isAdditive() const {
    return op == FUSE_MASK_ADD || op == FUSE_MASK_SUBTRACT;
  }
};

/// Small enough to be a CUDA kernel's parameter.
struct Mask {
  MaskStep steps[FUSE_MAX_MASK_STEPS];
  int size;
};

/// A step's new score, before rounding.
FUSE_HOST_DEVICE float applyMaskOp(FuseMaskOp op, float score, float operand) {
  switch (op) {
  case FUSE_MASK_ADD:
    return score + operand;
  case FUSE_MASK_SUBTRACT:
    return score - operand;
  case FUSE_MASK_MULTIPLY:
#ifdef __CUDA_ARCH__
    // This never becomes part of an FMA, which would not round.
    return __fmul_rn(score, operand);
#else
    return score * operand;
#endif
  case FUSE_MASK_DIVIDE:
    return score / operand;
  case FUSE_MASK_MAXIMUM:
    return score > operand || std::isnan(score) ? score : operand;
  case FUSE_MASK_MINIMUM:
    return score < operand || std::isnan(score) ? score : operand;
  case FUSE_MASK_FILL:
    return operand;
  case FUSE_MASK_TANH:
    return tanhf(score);
  default:
    return score;
  }
}

/// Rounds to the nearest value of f32, f16 or bf16, with ties to even.
FUSE_HOST_DEVICE float roundToType(FuseElementType type, float value) {
  if (type == FUSE_F32)
    return value;
#ifdef __CUDA_ARCH__
  return type == FUSE_F16 ? __half2float(__float2half_rn(value))
                          : __bfloat162float(__float2bfloat16_rn(value));
#else
  float magnitude = std::abs(value);
  if (std::isnan(value))
    return value;
  // The last place of 0.5 is worth the smallest f16, so this sum rounds.
  if (type == FUSE_F16 && magnitude < 0x1p-14f)
    return std::copysign(magnitude + 0.5f - 0.5f, value);
  if (type == FUSE_F16 && magnitude >= 65520)
    return std::copysign(INFINITY, value);
  uint32_t bits, unit = type == FUSE_F16 ? 1 << 13 : 1 << 16;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits + unit / 2 - !(bits & unit)) & -unit;
  std::memcpy(&value, &bits, sizeof bits);
  return value;
#endif
}

} // namespace fuse::kernels

#endif // FUSE_KERNELS_COMMON_MASK_H

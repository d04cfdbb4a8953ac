//===- Heads.cuh - Attention's tensors, and their magnitudes ----*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_HEADS_CUH
#define FUSE_KERNELS_CUDA_HEADS_CUH

#include "common/Mask.h"
#include "cuda/Tile.cuh"

namespace fuse::kernels::cuda {

/// An [outer, inner, rows, heads, columns] tensor.
template <typename T>
struct Heads {
  Matrix<T> first;
  int64_t outerStride, innerStride, headStride;
  unsigned inners, heads;

  explicit Heads(const FuseView &view)
      : first{static_cast<T *>(view.data),
              // A lone row's stride may be misaligned, and tiles step past it.
              view.sizes[2] > 1 ? view.strides[2] : 0,
              narrow(view.sizes[2], "attention rows"),
              static_cast<int>(view.sizes[4]), hasAlignedRows(view)},
        outerStride(view.strides[0]), innerStride(view.strides[1]),
        headStride(view.strides[3]), inners(view.sizes[1]),
        heads(view.sizes[3]) {}

  /// `number` counts the heads of all batches.
  __device__ HeadIndex locate(unsigned number) const {
    return {number / heads / inners, number / heads % inners, number % heads};
  }

  __device__ Matrix<T> at(HeadIndex index) const {
    Matrix<T> matrix = first;
    matrix.data += index.outer * outerStride + index.inner * innerStride +
                   index.head * headStride;
    return matrix;
  }
};

/// The largest value in a warp, or NaN. Every lane gets it.
inline __device__ float maximumOverLanes(float value) {
#pragma unroll
  for (int distance = warpLanes / 2; distance > 0; distance /= 2)
    value = applyMaskOp(FUSE_MASK_MAXIMUM, value,
                        __shfl_xor_sync(allLanes, value, distance));
  return value;
}

/// The largest value in a block, or NaN. `partials` is shared memory that
/// serves one call only.
template <int Warps>
__device__ float maximumOverBlock(float value, float (&partials)[Warps]) {
  value = maximumOverLanes(value);
  if (threadIdx.x % warpLanes == 0)
    partials[threadIdx.x / warpLanes] = value;
  __syncthreads();
#pragma unroll
  for (float partial : partials)
    value = applyMaskOp(FUSE_MASK_MAXIMUM, value, partial);
  return value;
}

/// For each head of K and V, the largest magnitudes, or NaN, in each of
/// `chunks` parts of its rows.
struct Magnitudes {
  struct Chunk {
    float keys, values;
  };

  /// Null if they were not measured.
  Chunk *data;
  /// At most one for each lane.
  unsigned chunks;

  /// A warp combines the chunks of a head.
  __device__ Chunk get(unsigned head) const {
    Chunk chunk = data[head * chunks + threadIdx.x % warpLanes % chunks];
    return {maximumOverLanes(chunk.keys), maximumOverLanes(chunk.values)};
  }
};

template <typename T>
struct MagnitudeParams {
  Heads<T> k, v;
  Magnitudes result;
};

constexpr int magnitudeWarps = 8;

/// A block takes one chunk.
template <typename T>
__global__ void __launch_bounds__(magnitudeWarps *warpLanes)
    magnitudeKernel(const MagnitudeParams<T> params) {
  unsigned chunks = params.result.chunks;
  HeadIndex head = params.k.locate(blockIdx.x / chunks);
  auto measure = [&](const Matrix<T> &matrix, auto &partials) {
    float largest = 0;
    for (int64_t row =
             blockIdx.x % chunks * magnitudeWarps + threadIdx.x / warpLanes;
         row < matrix.rows; row += chunks * magnitudeWarps) {
#pragma unroll 1
      for (int i = threadIdx.x % warpLanes; i < matrix.columns; i += warpLanes)
        largest = applyMaskOp(FUSE_MASK_MAXIMUM, largest,
                              fabsf(matrix.data[row * matrix.rowStride + i]));
    }
    return maximumOverBlock(largest, partials);
  };
  __shared__ float ofKeys[magnitudeWarps], ofValues[magnitudeWarps];
  Magnitudes::Chunk chunk = {measure(params.k.at(head), ofKeys),
                             measure(params.v.at(head), ofValues)};
  if (threadIdx.x == 0)
    params.result.data[blockIdx.x] = chunk;
}

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_HEADS_CUH

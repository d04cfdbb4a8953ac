//===- WarpProducts.cuh - Attention's products on tensor cores --*- C++ -*-===//
//
// A warp computes 16 rows. 16-bit types go to the tensor cores as they are.
// An f32 is split into two TF32 values, and three products of the parts keep
// about 22 bits of each operand.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_KERNELS_CUDA_WARPPRODUCTS_CUH
#define FUSE_KERNELS_CUDA_WARPPRODUCTS_CUH

#include "cuda/Tile.cuh"

namespace fuse::kernels::cuda {

constexpr int warpRows = 16;

/// 16 rows of f32 in a warp's registers, as mma.sync lays them out. A lane
/// holds two rows, and shares each with three other lanes.
template <int Columns>
struct Accumulator {
  static constexpr int fragmentColumns = 8;
  static constexpr int lanesPerRow = 4;
  /// How many values of one row a lane holds.
  static constexpr int valuesPerRow = Columns / lanesPerRow;

  float fragments[Columns / fragmentColumns][4] = {};

  /// Value `i` of the lane's row `half`, which is 0 or 1.
  __device__ float &at(int half, int i) {
    return fragments[i / 2][half * 2 + i % 2];
  }
  static __device__ int row(int half) {
    return threadIdx.x % warpLanes / lanesPerRow + half * (warpRows / 2);
  }
  /// How far value `i` is from the lane's first. A constant needs no register.
  static constexpr __device__ int distance(int i) {
    return i / 2 * fragmentColumns + i % 2;
  }
  static __device__ int column(int i) {
    return threadIdx.x % lanesPerRow * 2 + distance(i);
  }
};

/// Registers of f32, each as the sum of two TF32 values.
template <int Count>
struct SplitTf32 {
  uint32_t high[Count], low[Count];

  __device__ SplitTf32(const uint32_t (&registers)[Count]) {
    // With a finite high part, an infinity stays whole in the low one, and does
    // not turn into inf - inf.
    constexpr float largestTf32 = 0x1.ffcp127f;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      float value = __uint_as_float(registers[i]);
      high[i] =
          ptx::roundToTf32(fminf(fmaxf(value, -largestTf32), largestTf32));
      low[i] = ptx::roundToTf32(value - __uint_as_float(high[i]));
    }
  }
};

/// c += a * b for one fragment, at the precision of T.
template <typename T>
__device__ void multiplyAdd(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                            uint32_t b1) {
  if constexpr (std::is_same_v<T, float>) {
    SplitTf32<4> left(a);
    SplitTf32<2> right({b0, b1});
    // Tensor cores truncate their sums, which would bias a long one. So they
    // start from zero, and the running sum is rounded outside them.
    float product[4] = {};
    ptx::mma<T>(product, left.low, right.high[0], right.high[1]);
    ptx::mma<T>(product, left.high, right.low[0], right.low[1]);
    ptx::mma<T>(product, left.high, right.high[0], right.high[1]);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      c[i] += product[i];
  } else {
    ptx::mma<T>(c, a, b0, b1);
  }
}

/// scores += q * k^T, for the 16 rows of `q` from `firstRow` on.
template <typename T, int Queries, int Keys, int Depth>
__device__ void multiplyByKeys(Accumulator<Keys> &scores,
                               const Tile<T, Queries, Depth> &q, int firstRow,
                               const Tile<T, Keys, Depth> &k) {
  constexpr int width = vectorWidth<T>;
  // Unrolling all of f32's longer steps would run out of registers.
  constexpr int unrolledSteps = std::is_same_v<T, float> ? 1 : Depth;
  int lane = threadIdx.x % warpLanes;
#pragma unroll unrolledSteps
  for (int depth = 0; depth < Depth; depth += 2 * width) {
    uint32_t a[4];
    ptx::loadMatrices<false>(
        a, &q.rows[firstRow + lane % 16][depth + lane / 16 * width]);
#pragma unroll
    for (int key = 0; key < Keys; key += 16) {
      uint32_t b[4];
      ptx::loadMatrices<false>(b, &k.rows[key + lane / 16 * 8 + lane % 8]
                                         [depth + lane / 8 % 2 * width]);
      multiplyAdd<T>(scores.fragments[key / 8], a, b[0], b[1]);
      multiplyAdd<T>(scores.fragments[key / 8 + 1], a, b[2], b[3]);
    }
  }
}

/// out += weights * v, for 16-bit types.
template <typename T, int Keys, int Depth>
__device__ void multiplyByValues(Accumulator<Depth> &out,
                                 const Accumulator<Keys> &weights,
                                 const Tile<T, Keys, Depth> &v) {
  int lane = threadIdx.x % warpLanes;
#pragma unroll
  for (int key = 0; key < Keys; key += 16) {
    const auto &left = weights.fragments[key / 8];
    const auto &right = weights.fragments[key / 8 + 1];
    uint32_t a[4] = {ptx::packPair<T>(left[0], left[1]),
                     ptx::packPair<T>(left[2], left[3]),
                     ptx::packPair<T>(right[0], right[1]),
                     ptx::packPair<T>(right[2], right[3])};
#pragma unroll
    for (int column = 0; column < Depth; column += 16) {
      uint32_t b[4];
      ptx::loadMatrices<true>(b,
                              &v.rows[key + lane % 16][column + lane / 16 * 8]);
      multiplyAdd<T>(out.fragments[column / 8], a, b[0], b[1]);
      multiplyAdd<T>(out.fragments[column / 8 + 1], a, b[2], b[3]);
    }
  }
}

/// out += weights * v, for f32. Lane t of a row holds keys 2t and 2t + 1, where
/// a TF32 operand has t and t + 4. A sum may take its keys in any order, so `v`
/// is read to match and the weights stay in their lanes.
template <int Keys, int Depth>
__device__ void multiplyByValues(Accumulator<Depth> &out,
                                 const Accumulator<Keys> &weights,
                                 const Tile<float, Keys, Depth> &v) {
  int lane = threadIdx.x % warpLanes;
  // Finishing one fragment of `out` at a time needs the fewest registers.
#pragma unroll
  for (int column = 0; column < Depth; column += 8) {
#pragma unroll
    for (int key = 0; key < Keys; key += 8) {
      const auto &fragment = weights.fragments[key / 8];
      uint32_t a[4] = {
          __float_as_uint(fragment[0]), __float_as_uint(fragment[2]),
          __float_as_uint(fragment[1]), __float_as_uint(fragment[3])};
      int row = key + lane % 4 * 2;
      multiplyAdd<float>(out.fragments[column / 8], a,
                         __float_as_uint(v.rows[row][column + lane / 4]),
                         __float_as_uint(v.rows[row + 1][column + lane / 4]));
    }
  }
}

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_WARPPRODUCTS_CUH

//===- Tile.cuh - Rows of a matrix in shared memory -------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_TILE_CUH
#define FUSE_KERNELS_CUDA_TILE_CUH

#include "cuda/Element.cuh"
#include "cuda/Ptx.cuh"

namespace fuse::kernels::cuda {

/// A matrix in global memory whose last stride is 1.
template <typename T>
struct Matrix {
  T *data;
  int64_t rowStride;
  int rows;
  int columns;
  bool hasAlignedRows;

  /// The rows from `first` on.
  __device__ Matrix dropRows(int first) const {
    return {data + first * rowStride, rowStride, rows - first, columns,
            hasAlignedRows};
  }
};

template <typename T, int Rows, int Columns>
struct alignas(vectorBytes) Tile {
  static constexpr int width = vectorWidth<T>;
  static constexpr int vectorsPerRow = Columns / width;

  /// The padding puts eight successive rows in different banks.
  T rows[Rows][Columns + width];

  /// Starts to fill the tile from the top of `matrix`, with zeros beyond its
  /// edges. All `Threads` threads of the block call this, and then
  /// ptx::waitForCopies() and __syncthreads() before they read.
  template <int Threads>
  __device__ void startLoad(const Matrix<T> &matrix) {
    if (!matrix.hasAlignedRows) {
#pragma unroll 1
      for (unsigned i = threadIdx.x; i < Rows * Columns; i += Threads) {
        int row = i / Columns, column = i % Columns;
        rows[row][column] = row < matrix.rows && column < matrix.columns
                                ? matrix.data[row * matrix.rowStride + column]
                                : T();
      }
      return;
    }

    constexpr int rowsPerStep = Threads / vectorsPerRow;
    static_assert(Threads % vectorsPerRow == 0 && Rows % rowsPerStep == 0);
    int row = threadIdx.x / vectorsPerRow;
    int column = threadIdx.x % vectorsPerRow * width;
    int bytes = max(0, min(width, matrix.columns - column)) * sizeof(T);
    const T *from = matrix.data + row * matrix.rowStride + column;
    // Unrolled further, the addresses spill registers for the widest heads.
#pragma unroll 4
    for (int step = 0; step < Rows / rowsPerStep; ++step) {
      ptx::copyAsync(&rows[row][column], from, row < matrix.rows ? bytes : 0);
      row += rowsPerStep;
      from += rowsPerStep * matrix.rowStride;
    }
  }

  /// One warp copies up to `Count` rows, from `first` on, to the same rows of
  /// `matrix`.
  template <int Count>
  __device__ void storeRows(int first, const Matrix<T> &matrix) const {
#pragma unroll 1
    for (unsigned i = threadIdx.x % warpLanes; i < Count * vectorsPerRow;
         i += warpLanes) {
      int row = first + i / vectorsPerRow;
      int column = i % vectorsPerRow * width;
      if (row >= matrix.rows)
        break;
      const T *from = &rows[row][column];
      T *to = matrix.data + row * matrix.rowStride + column;
      int count = min(width, matrix.columns - column);
      if (matrix.hasAlignedRows && count == width) {
        *reinterpret_cast<uint4 *>(to) = *reinterpret_cast<const uint4 *>(from);
        continue;
      }
#pragma unroll 1
      for (int j = 0; j < count; ++j)
        to[j] = from[j];
    }
  }
};

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_TILE_CUH

//===- TileProduct-inl.h - Small matrix products in registers ---*- C++ -*-===//
//
// Both of attention's products are this one routine, so that code for another
// instruction (such as a bf16 dot product) has one place to go.
//
//===----------------------------------------------------------------------===//

#if defined(FUSE_KERNELS_CPU_TILEPRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSE_KERNELS_CPU_TILEPRODUCT_INL_H
#undef FUSE_KERNELS_CPU_TILEPRODUCT_INL_H
#else
#define FUSE_KERNELS_CPU_TILEPRODUCT_INL_H
#endif

#include "cpu/Vectors-inl.h"

#include <algorithm>

HWY_BEFORE_NAMESPACE();
namespace fuse::kernels::cpu::HWY_NAMESPACE {

/// The sums, one row of `b` and one element of `a` fill the registers, of which
/// AVX-512 has 32 and AVX2 has 16.
inline constexpr int tileRows = 6;
inline constexpr int tileVectors = lanes >= 16 ? 4 : 2;
inline constexpr int64_t tileColumns = tileVectors * lanes;

/// A row-major matrix.
struct Rows {
  float *data;
  int64_t stride;

  float *operator[](int64_t row) const { return data + row * stride; }
  Rows from(int64_t row, int64_t column) const {
    return {(*this)[row] + column, stride};
  }
};

/// c = a * b * factor, or (c + a * b) * factor. The rows of `b` and `c` are
/// aligned vectors.
struct Product {
  Rows a, b, c;
  int64_t depth;
  bool accumulate;
  float factor = 1;
};

template <int Height, int Width>
HWY_INLINE void multiplyTile(const Product &product, int64_t firstRow) {
  Rows a = product.a.from(firstRow, 0), c = product.c.from(firstRow, 0);
  Vector sums[Height][Width];
#pragma GCC unroll 32
  for (int i = 0; i < Height * Width; ++i)
    sums[i / Width][i % Width] =
        product.accumulate ? Load(floats, c[i / Width] + i % Width * lanes)
                           : Zero(floats);

  for (int64_t k = 0; k < product.depth; ++k) {
    const float *b = product.b[k];
#pragma GCC unroll 32
    for (int i = 0; i < Height * Width; ++i) {
      Vector &sum = sums[i / Width][i % Width];
      sum = MulAdd(Set(floats, a[i / Width][k]),
                   Load(floats, b + i % Width * lanes), sum);
    }
  }

  Vector factor = Set(floats, product.factor);
#pragma GCC unroll 32
  for (int i = 0; i < Height * Width; ++i)
    Store(Mul(sums[i / Width][i % Width], factor), floats,
          c[i / Width] + i % Width * lanes);
}

/// Covers the rows [row, rows) with the tallest tiles that fit.
template <int Height, int Width>
HWY_INLINE void multiplyRows(const Product &product, int64_t row,
                             int64_t rows) {
  for (; row + Height <= rows; row += Height)
    multiplyTile<Height, Width>(product, row);
  if constexpr (Height > 1)
    multiplyRows<Height - 1, Width>(product, row, rows);
}

/// Computes `rows` rows of a product that is at most `tileVectors` wide.
template <int Width = tileVectors>
HWY_NOINLINE void multiplyPanel(Product product, int64_t rows,
                                int64_t vectors) {
  if constexpr (Width > 1)
    if (vectors < Width)
      return multiplyPanel<Width - 1>(product, rows, vectors);
  multiplyRows<tileRows, Width>(product, 0, rows);
}

/// Transposes a square of `lanes` aligned vectors.
template <typename Tag = Floats>
HWY_INLINE void transposeSquare(Rows from, Rows to) {
  hn::Vec<Tag> rows[lanes], next[lanes];
#pragma GCC unroll 16
  for (int i = 0; i < lanes; ++i)
    rows[i] = Load(Tag(), from[i]);
  // Each round rotates the bits of an element's (row, lane) index by one.
  if constexpr (hn::MaxLanes(Tag()) > 1) {
#pragma GCC unroll 4
    for (int round = 1; round < lanes; round *= 2) {
#pragma GCC unroll 8
      for (int i = 0; i < lanes / 2; ++i) {
        next[i] = ConcatEven(Tag(), rows[2 * i + 1], rows[2 * i]);
        next[lanes / 2 + i] = ConcatOdd(Tag(), rows[2 * i + 1], rows[2 * i]);
      }
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i)
        rows[i] = next[i];
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < lanes; ++i)
    Store(rows[i], Tag(), to[i]);
}

} // namespace fuse::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // FUSE_KERNELS_CPU_TILEPRODUCT_INL_H

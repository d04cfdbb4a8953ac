//===- Views.h - Questions about a FuseView ---------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_COMMON_VIEWS_H
#define FUSE_KERNELS_COMMON_VIEWS_H

#include "fuse/runtime/ElementType.h"

#include <algorithm>
#include <optional>
#include <span>

namespace fuse::kernels {

inline std::span<const int64_t> getSizes(const FuseView &view) {
  return {view.sizes, static_cast<size_t>(view.rank)};
}

inline int64_t getElementBytes(FuseElementType type) {
  return runtime::elementInfos[type].bytes;
}

/// Whether an optional view was given.
inline bool isPresent(const FuseView &view) { return view.rank || view.data; }

inline bool isEmpty(const FuseView &view) {
  return std::ranges::count(getSizes(view), 0) != 0;
}

/// The last two dimensions of a view, as BLAS describes a matrix.
struct MatrixLayout {
  bool columnMajor;
  int64_t leadingStride;

  auto operator<=>(const MatrixLayout &) const = default;
};

/// Fails if the view is not a valid operand of a GEMM.
inline std::optional<MatrixLayout> getMatrixLayout(const FuseView &view) {
  int row = view.rank - 2, column = view.rank - 1;
  for (auto [outer, inner] : {std::pair(row, column), std::pair(column, row)}) {
    int64_t length = view.sizes[inner];
    int64_t leading = view.sizes[outer] == 1 ? length : view.strides[outer];
    if ((length == 1 || view.strides[inner] == 1) && leading >= length)
      return MatrixLayout{outer == column, leading};
  }
  return std::nullopt;
}

} // namespace fuse::kernels

#endif // FUSE_KERNELS_COMMON_VIEWS_H

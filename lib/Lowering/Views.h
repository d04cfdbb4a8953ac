//===- Views.h - Rearranging tensors without copies -------------*- C++ -*-===//

#ifndef FUSE_LOWERING_VIEWS_H
#define FUSE_LOWERING_VIEWS_H

#include "Steps.h"
#include "fuse/Dialect/Shape.h"

namespace fuse {

/// Where a value's elements lie in a whole tensor, which is row-major.
struct Layout {
  static Layout of(mlir::Value value);

  bool isContiguous() const;
  /// Whether this is all of `base`, in order.
  bool isWhole() const;
  mlir::Value build(LocBuilder &b) const;

  mlir::Value base;
  pd::Dim offset;
  pd::Shape sizes, strides;
};

/// Copies only if no strides give the new shape.
mlir::Value reshapeView(LocBuilder &b, mlir::Value x,
                        llvm::ArrayRef<pd::Dim> shape);
mlir::Value expandView(LocBuilder &b, mlir::Value x,
                       llvm::ArrayRef<pd::Dim> shape);
mlir::Value transposeView(LocBuilder &b, mlir::Value x,
                          llvm::ArrayRef<int64_t> perm);
/// Swaps the last two dimensions if `transpose` is set.
mlir::Value matrixView(LocBuilder &b, mlir::Value x, bool transpose);
mlir::Value sliceView(LocBuilder &b, mlir::Value x,
                      llvm::ArrayRef<pd::Dim> starts,
                      llvm::ArrayRef<int64_t> steps,
                      llvm::ArrayRef<pd::Dim> shape);

} // namespace fuse

#endif // FUSE_LOWERING_VIEWS_H

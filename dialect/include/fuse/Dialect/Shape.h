//===- Shape.h - Tensor types with symbolic shapes --------------*- C++ -*-===//

#ifndef FUSE_DIALECT_SHAPE_H
#define FUSE_DIALECT_SHAPE_H

#include "fuse/Dialect/Dim.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace fuse::pd {

using Shape = llvm::SmallVector<Dim, 4>;

/// These take ranked tensors.
Shape getShape(mlir::Type type);
inline Shape getShape(mlir::Value value) { return getShape(value.getType()); }
int64_t getRank(mlir::Value value);
mlir::Type getElementType(mlir::Value value);

/// The one spelling of this type: it has `#pd.dims` only if a size is symbolic.
mlir::RankedTensorType getTensorType(llvm::ArrayRef<Dim> shape,
                                     mlir::Type elementType);

Dim getNumElements(llvm::ArrayRef<Dim> shape);

/// Whether the sizes are equal, or may be because one is a plain `?`.
bool isCompatible(const Dim &lhs, const Dim &rhs);
bool isCompatible(llvm::ArrayRef<Dim> lhs, llvm::ArrayRef<Dim> rhs);

/// NumPy's broadcasting, except that only a static 1 stretches.
std::optional<Shape> broadcast(llvm::ArrayRef<Dim> lhs,
                               llvm::ArrayRef<Dim> rhs);
bool broadcastsTo(llvm::ArrayRef<Dim> from, llvm::ArrayRef<Dim> to);

/// Counts a negative axis from the end.
inline int64_t normalizeAxis(int64_t axis, int64_t rank) {
  return axis < 0 ? axis + rank : axis;
}

/// Such as "[batch, 768]".
std::string toString(llvm::ArrayRef<Dim> shape);

} // namespace fuse::pd

#endif // FUSE_DIALECT_SHAPE_H

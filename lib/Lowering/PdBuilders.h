//===- PdBuilders.h - Short ways to build pd ops ---------------*- C++ -*-===//

#ifndef FUSE_LOWERING_PDBUILDERS_H
#define FUSE_LOWERING_PDBUILDERS_H

#include "Steps.h"
#include "fuse/Dialect/PdOps.h"

namespace fuse {

inline mlir::Value scalarLike(LocBuilder &b, mlir::Value x, double value) {
  return pd::FullOp::create(
      b, mlir::RankedTensorType::get({}, pd::getElementType(x)),
      b.getF64FloatAttr(value));
}

inline mlir::Value reshape(LocBuilder &b, mlir::Value x,
                           llvm::ArrayRef<pd::Dim> shape) {
  return pd::ReshapeOp::create(
      b, pd::getTensorType(shape, pd::getElementType(x)), x);
}

inline mlir::Value matmul(LocBuilder &b, mlir::Value x, mlir::Value y,
                          bool transposeX, bool transposeY, double alpha = 1) {
  return pd::MatmulOp::create(b, x, y, transposeX, transposeY,
                              llvm::APFloat(alpha));
}

inline mlir::Value castTo(LocBuilder &b, mlir::Value x, mlir::Type element) {
  if (pd::getElementType(x) == element)
    return x;
  return pd::CastOp::create(b, pd::getTensorType(pd::getShape(x), element), x);
}

} // namespace fuse

#endif // FUSE_LOWERING_PDBUILDERS_H

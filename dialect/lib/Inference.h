//===- Inference.h - Checks that several pd ops share -----------*- C++ -*-===//

#ifndef FUSE_DIALECT_LIB_INFERENCE_H
#define FUSE_DIALECT_LIB_INFERENCE_H

#include "fuse/Dialect/PdOps.h"

namespace fuse::pd {

/// Reports why an op is invalid. This fails even where diagnostics are dropped,
/// which converting an InFlightDiagnostic does not.
template <typename... Parts>
mlir::LogicalResult fail(EmitError emitError, Parts &&...parts) {
  (emitError() << ... << std::forward<Parts>(parts));
  return mlir::failure();
}

mlir::LogicalResult checkAxis(int64_t axis, int64_t rank, EmitError emitError);

mlir::LogicalResult checkElementTypes(mlir::ValueRange operands,
                                      EmitError emitError);

mlir::LogicalResult checkShape(llvm::StringRef name, mlir::Value value,
                               llvm::ArrayRef<Dim> expected,
                               EmitError emitError);

mlir::FailureOr<Shape> inferProduct(mlir::Value x, mlir::Value y,
                                    bool transposeX, bool transposeY,
                                    EmitError emitError);

/// ODS checks the sizes only of optional segments, not of the leading `count`.
mlir::LogicalResult checkRequiredSegments(llvm::ArrayRef<int32_t> sizes,
                                          size_t count, EmitError emitError);

/// `scale` and `bias` may be null.
mlir::LogicalResult checkNorm(mlir::Value x, mlir::Value scale,
                              mlir::Value bias, int64_t axis,
                              EmitError emitError);

/// For layer norm and RMS norm, whose operands are the same.
template <typename Adaptor>
mlir::LogicalResult inferNorm(Adaptor op, EmitError emitError,
                              llvm::SmallVectorImpl<mlir::Type> &types) {
  if (mlir::failed(checkRequiredSegments(op.getProperties().operandSegmentSizes,
                                         1, emitError)))
    return mlir::failure();
  types.push_back(op.getX().getType());
  return mlir::failure(
      mlir::failed(checkElementTypes(op.getOperands(), emitError)) ||
      mlir::failed(checkNorm(op.getX(), op.getScale(), op.getBias(),
                             op.getBeginNormAxis(), emitError)));
}

/// `mask` may be null. `scores` is [..., heads, queries, keys].
mlir::LogicalResult checkMask(mlir::Value mask, llvm::ArrayRef<Dim> scores,
                              EmitError emitError);

mlir::LogicalResult checkDropout(const llvm::APFloat &rate,
                                 llvm::StringRef mode, EmitError emitError);

} // namespace fuse::pd

#endif // FUSE_DIALECT_LIB_INFERENCE_H

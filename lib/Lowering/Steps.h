//===- Steps.h - The steps of kernel selection ------------------*- C++ -*-===//

#ifndef FUSE_LOWERING_STEPS_H
#define FUSE_LOWERING_STEPS_H

#include "mlir/IR/Builders.h"

namespace fuse {

using LocBuilder = mlir::ImplicitLocOpBuilder;
using Values = llvm::SmallVector<mlir::Value, 2>;

/// Each of these builds the replacements for an op's results, or returns
/// nothing if the op is not one of its own.

/// Ops that a kernel of the C ABI covers.
Values lowerToKernelCall(LocBuilder &b, mlir::Operation *op);
/// Composite ops, as simpler pd ops. This defines what they mean.
Values decompose(LocBuilder &b, mlir::Operation *op);
/// Gradients, as simpler pd ops or as one loop.
Values lowerGradient(LocBuilder &b, mlir::Operation *op);
/// The primitive ops, as views and linalg.
Values lowerElementwise(LocBuilder &b, mlir::Operation *op);
Values lowerPrimitive(LocBuilder &b, mlir::Operation *op);
/// Rotary embedding, as one loop.
Values lowerRotary(LocBuilder &b, mlir::Operation *op);
/// Dropout and its gradient, which must have passed `checkDropoutId`.
Values lowerDropout(LocBuilder &b, mlir::Operation *op);

/// Fails on a dropout, or its gradient, that has no id to draw a mask with.
mlir::LogicalResult checkDropoutId(mlir::Operation *op);

/// Merges elementwise generics into their one user.
void groupGenerics(mlir::Block &block);

/// The values that are the same in every run, and can be computed once.
llvm::DenseSet<mlir::Value> findConstants(mlir::Block &block);

} // namespace fuse

#endif // FUSE_LOWERING_STEPS_H

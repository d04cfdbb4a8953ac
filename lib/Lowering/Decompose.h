//===- Decompose.h - What ops share with their gradients --------*- C++ -*-===//

#ifndef FUSE_LOWERING_DECOMPOSE_H
#define FUSE_LOWERING_DECOMPOSE_H

#include "Steps.h"

namespace fuse {

/// The steps of a norm before its weights.
struct Standardized {
  /// `centers` is false for an RMS norm.
  Standardized(LocBuilder &b, mlir::Value x, int64_t beginNormAxis,
               const llvm::APFloat &epsilon, bool centers);

  /// Keeps the normalized axes, with size 1.
  mlir::Value mean(LocBuilder &b, mlir::Value value) const;

  llvm::SmallVector<int64_t> axes;
  mlir::Value deviation, out;
};

} // namespace fuse

#endif // FUSE_LOWERING_DECOMPOSE_H

//===- Generic.h - Builds linalg.generic ops --------------------*- C++ -*-===//
//
// A body works on compute types: f32 for both 16-bit floats, and signless
// integers. Elements are converted as they are read and written, so each op
// still rounds to its own type.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LOWERING_GENERIC_H
#define FUSE_LOWERING_GENERIC_H

#include "Steps.h"
#include "fuse/Dialect/Shape.h"

namespace fuse {

mlir::Type getComputeType(mlir::Type elementType);
mlir::Value toComputeType(LocBuilder &b, mlir::Value element);
/// Widens or rounds a float.
mlir::Value convertFloat(LocBuilder &b, mlir::Value value, mlir::Type type);

/// A constant of a float, integer or index type.
mlir::Value buildNumber(LocBuilder &b, mlir::Type type, double value);
/// An index.
mlir::Value buildSize(LocBuilder &b, const pd::Dim &size);

using BodyFn = llvm::function_ref<mlir::Value(mlir::ValueRange elements)>;

/// Computes each element of a tensor from `inputs`, which broadcast to it.
mlir::Value buildMap(LocBuilder &b, mlir::Type resultType,
                     mlir::ValueRange inputs, BodyFn body);

/// Folds over `axes` of inputs that have one shape, and drops those axes. The
/// accumulator is the last element, and the result has its type.
mlir::Value buildReduction(LocBuilder &b, mlir::ValueRange inputs,
                           llvm::ArrayRef<int64_t> axes, mlir::Value initial,
                           BodyFn body);

/// Folds two elements by "add", "mul", "amax" or "amin".
mlir::Value combine(LocBuilder &b, llvm::StringRef how, mlir::Type elementType,
                    mlir::Value x, mlir::Value y);
/// What such a fold starts from.
mlir::Value buildIdentity(LocBuilder &b, llvm::StringRef how,
                          mlir::Type elementType);

/// A whole tensor with the elements of `x`.
mlir::Value buildCopy(LocBuilder &b, mlir::Value x);
/// Multiplies floats by `factor`, which is not rounded to a 16-bit type first.
mlir::Value buildScale(LocBuilder &b, mlir::Value x, double factor);

/// Inside a body: makes the run fail with `message` unless `condition` holds.
void buildCheck(LocBuilder &b, mlir::Value condition,
                const llvm::Twine &message);

} // namespace fuse

#endif // FUSE_LOWERING_GENERIC_H

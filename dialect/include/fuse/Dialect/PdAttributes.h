//===- PdAttributes.h - The pd dialect and its attributes -------*- C++ -*-===//

#ifndef FUSE_DIALECT_PDATTRIBUTES_H
#define FUSE_DIALECT_PDATTRIBUTES_H

#include "fuse/Dialect/Shape.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/TensorEncoding.h"

#include "fuse/Dialect/PdDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "fuse/Dialect/PdAttributes.h.inc"

#define GET_TYPEDEF_CLASSES
#include "fuse/Dialect/PdTypes.h.inc"

namespace fuse::pd {

/// On a module: the safetensors file of its parameters, relative to its own.
inline constexpr llvm::StringLiteral weightsAttrName = "pd.weights";
/// On a function's arguments and results: the tensor's name.
inline constexpr llvm::StringLiteral nameAttrName = "pd.name";
/// On a function: `#pd.dims` that the types assume not to be negative.
inline constexpr llvm::StringLiteral assumptionsAttrName = "pd.nonnegative";

} // namespace fuse::pd

#endif // FUSE_DIALECT_PDATTRIBUTES_H

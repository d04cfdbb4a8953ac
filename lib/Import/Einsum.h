//===- Einsum.h - Einsum as transposes and matrix products ------*- C++ -*-===//

#ifndef FUSE_IMPORT_EINSUM_H
#define FUSE_IMPORT_EINSUM_H

#include "GraphBuilder.h"

namespace fuse {

mlir::Value buildEinsum(GraphBuilder &b, llvm::StringRef text,
                        llvm::ArrayRef<mlir::Value> operands);

/// The gradient of `operands[index]`.
mlir::Value buildEinsumGrad(GraphBuilder &b, llvm::StringRef text,
                            llvm::ArrayRef<mlir::Value> operands, size_t index,
                            mlir::Value outGrad);

} // namespace fuse

#endif // FUSE_IMPORT_EINSUM_H

//===- Onnx.h - Imports ONNX models into the pd dialect ---------*- C++ -*-===//

#ifndef FUSE_IMPORT_ONNX_H
#define FUSE_IMPORT_ONNX_H

#include "fuse/Import/Weights.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace fuse {

/// Gives the actual shape of the input with this name.
using InputShapes = llvm::function_ref<llvm::Expected<std::vector<int64_t>>(
    llvm::StringRef name)>;

/// Makes a module with one function, `main`, and puts its parameters in an
/// empty `weights`. With `inputShapes`, every size is static; that also imports
/// models whose shape arithmetic cannot be done on symbols.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
importOnnx(llvm::StringRef path, mlir::MLIRContext &context, Weights &weights,
           InputShapes inputShapes = nullptr);

} // namespace fuse

#endif // FUSE_IMPORT_ONNX_H

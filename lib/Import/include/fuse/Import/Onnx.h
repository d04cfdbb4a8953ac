//===- Onnx.h - Imports ONNX models into the pd dialect ---------*- C++ -*-===//

#ifndef FUSE_IMPORT_ONNX_H
#define FUSE_IMPORT_ONNX_H

#include "fuse/Import/ActualInputs.h"
#include "fuse/Import/Weights.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace fuse {

/// Makes a module with one function, `main`, and puts its parameters in an
/// empty `weights`.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
importOnnx(llvm::StringRef path, mlir::MLIRContext &context, Weights &weights,
           ActualInputs actual = {});

} // namespace fuse

#endif // FUSE_IMPORT_ONNX_H

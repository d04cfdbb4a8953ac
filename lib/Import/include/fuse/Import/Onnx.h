//===- Onnx.h - Imports ONNX models into the pd dialect ---------*- C++ -*-===//

#ifndef FUSE_IMPORT_ONNX_H
#define FUSE_IMPORT_ONNX_H

#include "fuse/Import/Weights.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace fuse {

/// What is known of the tensors that a model will run on, by the inputs' names.
struct ActualInputs {
  /// An input that has a default value is that constant, unless it is given.
  llvm::function_ref<bool(llvm::StringRef)> isGiven;
  /// With this, every size is static. That also imports models whose shape
  /// arithmetic cannot be done on symbols.
  llvm::function_ref<llvm::Expected<std::vector<int64_t>>(llvm::StringRef)>
      getShape;
};

/// Makes a module with one function, `main`, and puts its parameters in an
/// empty `weights`.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
importOnnx(llvm::StringRef path, mlir::MLIRContext &context, Weights &weights,
           ActualInputs actual = {});

} // namespace fuse

#endif // FUSE_IMPORT_ONNX_H

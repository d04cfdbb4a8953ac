//===- Paddle.h - Imports Paddle programs into the pd dialect ---*- C++ -*-===//

#ifndef FUSE_IMPORT_PADDLE_H
#define FUSE_IMPORT_PADDLE_H

#include "fuse/Import/ActualInputs.h"
#include "fuse/Import/Weights.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace fuse {

/// Makes a module with one function, `main`, from M.json, and maps M.pdiparams
/// into an empty `weights`. A parameter that is given becomes an input.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
importPaddle(llvm::StringRef path, mlir::MLIRContext &context, Weights &weights,
             ActualInputs actual = {});

} // namespace fuse

#endif // FUSE_IMPORT_PADDLE_H

//===- MainFunction.h - The function that an importer fills -----*- C++ -*-===//

#ifndef FUSE_IMPORT_MAINFUNCTION_H
#define FUSE_IMPORT_MAINFUNCTION_H

#include "fuse/Dialect/Dim.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/MapVector.h"

namespace fuse {

using NamedResults = llvm::MapVector<llvm::StringRef, mlir::Value>;

/// It has no body yet.
mlir::func::FuncOp addMain(mlir::ModuleOp module);

/// Returns the results, sets the signature and the names, and drops dead ops.
void finishMain(mlir::func::FuncOp function,
                llvm::ArrayRef<llvm::StringRef> argumentNames,
                const NamedResults &results,
                llvm::ArrayRef<pd::Dim> assumptions);

} // namespace fuse

#endif // FUSE_IMPORT_MAINFUNCTION_H

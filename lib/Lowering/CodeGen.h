//===- CodeGen.h - Compiles loop functions for a device ---------*- C++ -*-===//

#ifndef FUSE_LOWERING_CODEGEN_H
#define FUSE_LOWERING_CODEGEN_H

#include "fuse/kernels.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace fuse {

/// What code for this device needs, as Plan.proto spells it. For the CPU that
/// is the level of this machine.
std::string getTarget(FuseDevice device);

/// Lowers a module of loop functions. The math functions that it calls are
/// those of the C library, with `mathPrefix` before their names.
llvm::Expected<std::unique_ptr<llvm::Module>>
translateLoops(mlir::ModuleOp module, llvm::StringRef mathPrefix,
               llvm::LLVMContext &context);

/// Gives a shared object or PTX with one entry point for each loop function,
/// under its name and in the calling convention of Plan.proto.
llvm::Expected<std::string> compileLoops(mlir::ModuleOp module,
                                         FuseDevice device);

} // namespace fuse

#endif // FUSE_LOWERING_CODEGEN_H

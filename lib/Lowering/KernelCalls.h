//===- KernelCalls.h - Builds calls of the kernels' C ABI ------*- C++ -*-===//

#ifndef FUSE_LOWERING_KERNELCALLS_H
#define FUSE_LOWERING_KERNELCALLS_H

#include "Views.h"

namespace fuse {

using Field = std::pair<llvm::StringRef, mlir::Value>;

/// Fields with a null value are left out.
mlir::ValueRange buildCall(LocBuilder &b, llvm::StringRef kernel,
                           llvm::ArrayRef<Field> inputs,
                           llvm::ArrayRef<Field> outputs,
                           llvm::ArrayRef<mlir::NamedAttribute> options);

/// Returns `x`, or a copy if a stride may be negative or `accepts` refuses it.
mlir::Value conform(LocBuilder &b, mlir::Value x,
                    llvm::function_ref<bool(const Layout &)> accepts);
/// The same, for a last stride of 1.
mlir::Value asRows(LocBuilder &b, mlir::Value x);

} // namespace fuse

#endif // FUSE_LOWERING_KERNELCALLS_H

//===- SelectKernels.h - From pd to kernel calls and linalg -----*- C++ -*-===//

#ifndef FUSE_LOWERING_SELECTKERNELS_H
#define FUSE_LOWERING_SELECTKERNELS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuse {

/// The dialects whose ops `selectKernels` makes.
void insertLoweringDialects(mlir::DialectRegistry &registry);

/// Rewrites a function of pd ops into `fuse.call` for what a kernel covers,
/// `fuse.view` for what only rearranges, and groups of `linalg.generic` for the
/// rest. Parameters and constants stay. Each result gets a tensor of its own.
mlir::LogicalResult selectKernels(mlir::func::FuncOp function);

} // namespace fuse

#endif // FUSE_LOWERING_SELECTKERNELS_H

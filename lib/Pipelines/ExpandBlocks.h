//===- ExpandBlocks.h - From block ops to kernel ops ------------*- C++ -*-===//

#ifndef FUSE_PIPELINES_EXPANDBLOCKS_H
#define FUSE_PIPELINES_EXPANDBLOCKS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuse {

/// Replaces each block op and dropout by its meaning. If there was a block op,
/// the library's phase `across` then fuses over the blocks' former borders.
mlir::LogicalResult expandBlocks(mlir::func::FuncOp function);

} // namespace fuse

#endif // FUSE_PIPELINES_EXPANDBLOCKS_H

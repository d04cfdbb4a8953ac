//===- ExpandBlocks.h - From block ops to kernel ops ------------*- C++ -*-===//

#ifndef FUSE_PIPELINES_EXPANDBLOCKS_H
#define FUSE_PIPELINES_EXPANDBLOCKS_H

#include "fuse/drr/RuleSet.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <mutex>

namespace fuse {

/// Serves the functions of one context, on any thread. It loads its rules only
/// for the first that needs them, as that takes longer than a small function.
class BlockExpander {
public:
  /// Replaces each block op and inference dropout by its meaning. If there was
  /// a block op, the library's phase `across` then fuses over the former
  /// borders.
  mlir::LogicalResult expand(mlir::func::FuncOp function);

private:
  std::once_flag loading;
  /// Null if loading failed.
  std::unique_ptr<drr::RuleSet> rules;
};

} // namespace fuse

#endif // FUSE_PIPELINES_EXPANDBLOCKS_H

// Positions of ops in their block. Operation::isBeforeInBlock renumbers the
// whole block after a few insertions, which makes rewriting quadratic.

#ifndef FUSE_DRR_OPORDER_H
#define FUSE_DRR_OPORDER_H

#include "mlir/IR/Operation.h"

namespace fuse::drr {

class OpOrder {
public:
  enum class Extent {
    /// Numbers whole blocks. The owner reports every change to the IR.
    Blocks,
    /// Numbers only the stretch that one match spans, and is then dropped.
    Span,
  };

  explicit OpOrder(Extent extent) : extent(extent) {}

  /// Numbers at least the ops from the first to the last of `ops`, which share
  /// a block.
  void cover(llvm::ArrayRef<mlir::Operation *> ops);

  /// Returns 0 for an op that has no number.
  uint64_t getPosition(mlir::Operation *op) const {
    return positions.lookup(op);
  }

  void notifyInserted(mlir::Operation *op);
  void notifyErased(mlir::Operation *op) { positions.erase(op); }

private:
  void coverSpan(llvm::ArrayRef<mlir::Operation *> ops);

  Extent extent;
  llvm::DenseMap<mlir::Operation *, uint64_t> positions;
};

} // namespace fuse::drr

#endif // FUSE_DRR_OPORDER_H

// Positions of ops in their block. Operation::isBeforeInBlock renumbers the
// whole block after a few insertions, which makes rewriting quadratic.

#ifndef FUSE_DRR_OPORDER_H
#define FUSE_DRR_OPORDER_H

#include "mlir/IR/Operation.h"

namespace fuse::drr {

class OpOrder {
public:
  enum class Extent {
    /// Numbers a whole block once its matches prove to lie far apart. The owner
    /// reports every change to the IR.
    Blocks,
    /// Numbers only the stretch that one match spans.
    Span,
  };

  explicit OpOrder(Extent extent) : extent(extent) {}

  /// Numbers at least the ops from the first to the last of `ops`, which share
  /// a block. It is quickest if the last comes first.
  void cover(llvm::ArrayRef<mlir::Operation *> ops);

  /// Returns 0 for an op that the last `cover` gave no number.
  uint64_t getPosition(mlir::Operation *op) const {
    return (usesSpan ? span : blocks).lookup(op);
  }

  /// Numbers the op's whole block, if that has not been done.
  uint64_t getPositionInBlock(mlir::Operation *op);

  void notifyInserted(mlir::Operation *op);
  void notifyErased(mlir::Operation *op) { blocks.erase(op); }

private:
  bool coverSpan(llvm::ArrayRef<mlir::Operation *> ops);

  Extent extent;
  llvm::DenseMap<mlir::Operation *, uint64_t> span, blocks;
  bool usesSpan = false;
  /// How many more ops spans may take.
  size_t credit = 1024;
};

} // namespace fuse::drr

#endif // FUSE_DRR_OPORDER_H

// Walks over the ops of one isolated region.

#ifndef FUSE_DRR_SWEEP_H
#define FUSE_DRR_SWEEP_H

#include "mlir/IR/Builders.h"

namespace fuse::drr {

inline bool isIsolated(mlir::Operation *op) {
  return op->getNumRegions() != 0 &&
         op->hasTrait<mlir::OpTrait::IsIsolatedFromAbove>();
}

/// Gives the ops last to first, each before its body, while they are being
/// rewritten. It does not enter an op that is isolated from above, and may miss
/// one that is inserted or moved meanwhile.
class Sweep {
public:
  Sweep() = default;
  explicit Sweep(mlir::Region &region);

  /// Returns null at the end.
  mlir::Operation *next();

  void notifyErased(mlir::Operation *op);
  void notifyMoved(mlir::Operation *op, mlir::OpBuilder::InsertPoint previous);

private:
  mlir::Operation *getBefore(mlir::Block *block,
                             mlir::Block::iterator point) const;

  mlir::Region *region = nullptr;
  mlir::Operation *upcoming = nullptr;
};

} // namespace fuse::drr

#endif // FUSE_DRR_SWEEP_H

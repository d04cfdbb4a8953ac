// Decides where new ops go, and which other ops must move for them.

#ifndef FUSE_DRR_PLACEMENT_H
#define FUSE_DRR_PLACEMENT_H

#include "Match.h"
#include "OpOrder.h"

namespace fuse::drr {

/// Puts a new or an existing op before a point that itself never moves.
struct Move {
  mlir::Operation *op;
  mlir::Block::iterator before;
};

/// Returns the moves to make, in order, or nothing if there would be a cycle or
/// side effects would change their order. It changes no IR.
std::optional<llvm::SmallVector<Move>>
planPlacement(const Match &match, llvm::ArrayRef<mlir::Operation *> newOps,
              mlir::Block *block, OpOrder &order);

} // namespace fuse::drr

#endif // FUSE_DRR_PLACEMENT_H

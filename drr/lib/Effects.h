// Decides whose place in the order of side effects each new op takes.

#ifndef FUSE_DRR_EFFECTS_H
#define FUSE_DRR_EFFECTS_H

#include "Match.h"
#include "OpOrder.h"

namespace fuse::drr {

/// Matched ops with effects that follow one another with no other effect
/// between, and the new ops whose effects come right after the last of them.
/// Both are in the rule's order, and one of them may be empty.
struct EffectRun {
  llvm::SmallVector<mlir::Operation *, 2> oldOps, newOps;
};
using EffectRuns = llvm::SmallVector<EffectRun, 1>;

/// Returns the runs in order, or nothing if effects would change their order.
/// `whole` holds all the ops with effects, and `order` covers the old ones.
std::optional<EffectRuns> planEffects(const Match &match, EffectRun whole,
                                      const OpOrder &order);

} // namespace fuse::drr

#endif // FUSE_DRR_EFFECTS_H

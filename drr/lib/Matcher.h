// Finds a rule's source in the IR.

#ifndef FUSE_DRR_MATCHER_H
#define FUSE_DRR_MATCHER_H

#include "Match.h"

namespace fuse::drr {

/// Calls `accept` for each way in which the source matches at `anchor`, until
/// it returns true. When it returns false it must leave the IR as it was.
bool findMatch(const CompiledRule &rule, const MatchPlan &plan,
               mlir::Operation *anchor, Match &match,
               llvm::function_ref<bool()> accept);

/// Checks all but the shape of the graph, and binds the variables.
bool checkConditions(Match &match);

} // namespace fuse::drr

#endif // FUSE_DRR_MATCHER_H

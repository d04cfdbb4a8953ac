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

/// The same for a rule that may have a repetition, which brings its own
/// matches.
inline bool findAnyMatch(const CompiledRule &rule, const MatchPlan &plan,
                         mlir::Operation *anchor, Match &match,
                         llvm::function_ref<bool(Match &)> accept) {
  if (rule.repetition)
    return rule.repetition->findMatch(plan, anchor, match.users, accept);
  return findMatch(rule, plan, anchor, match, [&] { return accept(match); });
}

/// Checks all but the shape of the graph, and binds the variables.
bool checkConditions(Match &match);

/// Checks what can be told of a match whose other ops and values are null. If
/// this fails, no way of finding those can pass checkConditions. For each `==`
/// that `where` requires, it visits a side that is known, or an invalid Datum.
bool checkFoundPart(Match &match,
                    llvm::function_ref<void(const Datum &)> visitEqual);

/// Whether a value that vanishes has more live uses than the source could hold.
bool hasSurplusUses(const Match &match, unsigned slot);

/// What a pattern is compared with. The first is invalid unless the value is a
/// scalar or splat constant.
Datum readConstant(mlir::Value value, ReadCache *cache = nullptr);
Datum readAttribute(const OpInfo &info, mlir::Operation *op,
                    const AttrInfo &attr, DatumArena &arena);

} // namespace fuse::drr

#endif // FUSE_DRR_MATCHER_H

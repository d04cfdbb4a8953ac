// Matches a rule for any number of rounds.

#ifndef FUSE_DRR_REPETITION_H
#define FUSE_DRR_REPETITION_H

#include "Match.h"

namespace fuse::drr {

/// Like compileRule, for a variant whose `rounds` is set. Returns its smallest
/// instance, with the `repetition` that finds all others.
std::unique_ptr<CompiledRule> compileRepeating(Rule form,
                                               mlir::MLIRContext *context,
                                               const NativeRegistry &natives,
                                               OpInfoCache &ops);

/// For a rule with a repetition: its form before unrolling, and the plain rule
/// for `count` rounds, or null if there is none.
const Rule &getRepeatingForm(const CompiledRule &rule);
const CompiledRule *getInstance(const CompiledRule &rule, unsigned count);

/// Where to look for a near miss of a repeating rule.
struct Site {
  /// The plain rule for the rounds at hand. Null if there is nothing to search.
  const CompiledRule *instance = nullptr;
  /// The place of the op in its source.
  unsigned index = 0;
  /// With fewer ops than this, the rounds are just too few.
  unsigned minFound = 0;
};

/// Takes `op` for op `index` of `rule`, which has a repetition. Calls `visit`
/// with `match` set to each whole group of rounds that ends there, or to a lone
/// round that is refused already, whose other ops are null.
Site findSite(const CompiledRule &rule, unsigned index, mlir::Operation *op,
              Match &match, llvm::function_ref<void()> visit);

} // namespace fuse::drr

#endif // FUSE_DRR_REPETITION_H

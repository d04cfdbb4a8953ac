// Writes out a repeating rule for a given number of rounds.

#ifndef FUSE_DRR_UNROLL_H
#define FUSE_DRR_UNROLL_H

#include "CompiledRule.h"

namespace fuse::drr {

enum class Unrolling {
  Whole,
  /// Leaves out what depends on the number or the order of the rounds.
  EachRound,
};

/// Compiles the plain rule for `count` rounds. Its source has the ops of
/// `form` in order, with each repeated op's copies side by side.
std::unique_ptr<CompiledRule> compileUnrolled(const Rule &form, unsigned count,
                                              Unrolling unrolling,
                                              mlir::MLIRContext *context,
                                              const NativeRegistry &natives,
                                              OpInfoCache &ops);

/// Takes a rule that allows 0 rounds, and leaves it with at least one. Returns
/// the plain rule for none.
Rule splitOffNoRounds(Rule &form);

/// Whether each round has its own of this name.
bool isPerRound(const Expr &name);

} // namespace fuse::drr

#endif // FUSE_DRR_UNROLL_H

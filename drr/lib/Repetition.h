// Matches a rule for any number of rounds.

#ifndef FUSE_DRR_REPETITION_H
#define FUSE_DRR_REPETITION_H

#include "CompiledRule.h"

namespace fuse::drr {

/// Like compileRule, for a variant whose `rounds` is set. Returns its smallest
/// instance, with the `repetition` that finds all others.
std::unique_ptr<CompiledRule> compileRepeating(Rule form,
                                               mlir::MLIRContext *context,
                                               const NativeRegistry &natives,
                                               OpInfoCache &ops);

} // namespace fuse::drr

#endif // FUSE_DRR_REPETITION_H

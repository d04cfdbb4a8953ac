// Proves that one rule applies wherever another does.

#ifndef FUSE_DRR_SUBSUMPTION_H
#define FUSE_DRR_SUBSUMPTION_H

#include "CompiledRule.h"

namespace fuse::drr {

/// Whether `general` matches at every op where `special` does, and its result
/// gives no cause to refuse where that of `special` would not. It takes on
/// trust that new ops pass their verifiers. False also means "not proved".
bool subsumes(const CompiledRule &general, const CompiledRule &special);

/// The same for two rules that repeat, at every number of rounds.
bool subsumesRepeating(const CompiledRule &general,
                       const CompiledRule &special);

} // namespace fuse::drr

#endif // FUSE_DRR_SUBSUMPTION_H

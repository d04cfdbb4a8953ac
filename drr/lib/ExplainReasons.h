// Puts the obstacle to a match into the words of its rule.

#ifndef FUSE_DRR_EXPLAINREASONS_H
#define FUSE_DRR_EXPLAINREASONS_H

#include "ExplainSearch.h"

namespace fuse::drr {

/// `alternatives`, if any, are all the ops that would fill a gap with no op.
std::string describeGap(const CompiledRule &rule, const Gap &gap,
                        llvm::ArrayRef<llvm::StringRef> alternatives = {});

/// `match` is as the check that refused it left it.
std::string describeRefusal(const Match &match,
                            llvm::StringRef verifierMessage);

} // namespace fuse::drr

#endif // FUSE_DRR_EXPLAINREASONS_H

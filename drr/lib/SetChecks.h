// The checks that compare a set's rules with one another.

#ifndef FUSE_DRR_SETCHECKS_H
#define FUSE_DRR_SETCHECKS_H

#include "RuleIndex.h"

namespace fuse::drr {

/// The rules from `firstNew` on have just been added.
void checkRuleSet(const RuleIndex &index, size_t firstNew,
                  mlir::MLIRContext *context);

} // namespace fuse::drr

#endif // FUSE_DRR_SETCHECKS_H

// Checks that literals suit the attributes that they are meant for, and turns
// the names of enum cases into what the op stores.

#ifndef FUSE_DRR_ATTRIBUTECHECKS_H
#define FUSE_DRR_ATTRIBUTECHECKS_H

#include "CompiledRule.h"
#include "Diagnostics.h"

namespace fuse::drr {

/// Takes what a statement gives for an attribute.
void resolveAttribute(Expr &value, const OpInfo &info, const AttrInfo &attr,
                      bool isSource, ErrorReporter &errors);

/// Takes each `==` and `!=` that may hold a string against an attribute.
void resolveComparisons(CompiledRule &rule, ErrorReporter &errors);

} // namespace fuse::drr

#endif // FUSE_DRR_ATTRIBUTECHECKS_H

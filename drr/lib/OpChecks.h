// Checks that a statement fits the op that it names.

#ifndef FUSE_DRR_OPCHECKS_H
#define FUSE_DRR_OPCHECKS_H

#include "CompiledRule.h"
#include "Diagnostics.h"

namespace fuse::drr {

/// Checks the numbers of operands and results, and where `none` stands.
void checkArity(const Statement &statement, const RuleOp &op,
                ErrorReporter &errors);

/// Warns of each attribute that the op must have and the statement leaves out.
void checkRequiredAttributes(const RuleOp &op, bool isSource,
                             ErrorReporter &errors);

} // namespace fuse::drr

#endif // FUSE_DRR_OPCHECKS_H

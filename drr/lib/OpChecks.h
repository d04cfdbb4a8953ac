// Checks that a statement fits the op that it names.

#ifndef FUSE_DRR_OPCHECKS_H
#define FUSE_DRR_OPCHECKS_H

#include "CompiledRule.h"
#include "Diagnostics.h"

namespace fuse::drr {

/// Checks the numbers of operands and results, and where `none` stands.
void checkArity(const Statement &statement, const RuleOp &op,
                ErrorReporter &errors);

/// A rule cannot write a body, so an op with regions needs an implicit one.
void checkRegions(const RuleOp &op, bool isSource, ErrorReporter &errors);

/// Narrows the rounds of a repeating rule to what a source's `*` on an op of
/// fixed arity allows. Fails, with an error, if a `*` cannot fit such an op.
bool fitRoundsToArity(Rule &form, mlir::MLIRContext *context, OpInfoCache &ops);

/// Warns of each attribute that the op must have and the statement leaves out.
void checkRequiredAttributes(const RuleOp &op, bool isSource,
                             ErrorReporter &errors);

} // namespace fuse::drr

#endif // FUSE_DRR_OPCHECKS_H

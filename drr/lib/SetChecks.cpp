// The checks that compare a set's rules with one another.

#include "SetChecks.h"

void fuse::drr::checkRuleSet(const RuleIndex &index, size_t firstNew,
                             mlir::MLIRContext *context) {}

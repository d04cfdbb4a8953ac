// Lets a C++ lambda go on reading a match by the names that it was written
// with, while expansion renames them.

#ifndef FUSE_DRR_LAMBDAS_H
#define FUSE_DRR_LAMBDAS_H

#include "Forms.h"

namespace fuse::drr {

inline bool isLambda(const Expr &expr) {
  return expr.kind == Expr::Kind::Call && expr.text.empty();
}

/// The lambda of a fragment in a `for` reads one round's names.
inline void markPerRound(Expr &lambda) { lambda.literal = Datum::of(true); }
inline bool isPerRoundLambda(const Expr &expr) {
  return isLambda(expr) && expr.literal.isValid();
}

void renameInLambda(Expr &lambda, const Substitution &substitution);

/// Has the lambda read `w[]` as `w[round]`.
void setRoundOfLambda(Expr &lambda, unsigned round);

} // namespace fuse::drr

#endif // FUSE_DRR_LAMBDAS_H

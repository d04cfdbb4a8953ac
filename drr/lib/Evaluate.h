// Computes a rule's expressions.

#ifndef FUSE_DRR_EVALUATE_H
#define FUSE_DRR_EVALUATE_H

#include "Match.h"

namespace fuse::drr {

/// Returns an invalid Datum if the expression has no value.
Datum evaluate(const Expr &expr, const Match &match);

/// Combines numbers or sizes with `+` or `*`.
Datum reduce(char op, Datum::List items, const Match &match);

/// A value stands for its type. Returns null for anything else but a type.
mlir::Type toType(const Datum &datum);

} // namespace fuse::drr

#endif // FUSE_DRR_EVALUATE_H

// Proves facts about dynamic sizes.

#ifndef FUSE_DRR_DIMENSIONS_H
#define FUSE_DRR_DIMENSIONS_H

#include "Match.h"

namespace fuse::drr {

/// Returns an integer or a DynamicSize. All the plain `?` sizes that the
/// matched ops tie together get one answer: the most telling of them.
Datum getSize(const Match &match, ValueDim dim);

/// Compares two sizes, of which at least one is dynamic.
std::optional<bool> areSizesEqual(const Datum &lhs, const Datum &rhs);

/// Returns nothing for a datum that is no size.
std::optional<Dim> toDim(const Datum &size);

/// Has a dialect compute with symbolic sizes.
Datum combineSizes(const Match &match, char op, const Datum &lhs,
                   const Datum &rhs);

} // namespace fuse::drr

#endif // FUSE_DRR_DIMENSIONS_H

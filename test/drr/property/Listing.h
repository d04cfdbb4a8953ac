// Describes IR so that two valid placements of the same ops compare equal.

#ifndef FUSE_TEST_DRR_PROPERTY_LISTING_H
#define FUSE_TEST_DRR_PROPERTY_LISTING_H

#include "mlir/IR/Operation.h"

#include <set>

namespace fuse::property {

/// Gives each op a location that holds its position in the text.
void numberOps(mlir::Operation *root);
unsigned getNumber(mlir::Operation *op);

/// Returns whether there were unused ops without side effects.
bool eraseDeadOps(mlir::Operation *root);

/// A line for each op: its name and locations, which identify it, its block,
/// operands, attributes and types, and the side effect before it.
using Listing = std::multiset<std::string>;
Listing listOps(mlir::Operation *root);

std::string listChanges(const Listing &before, const Listing &after);

} // namespace fuse::property

#endif // FUSE_TEST_DRR_PROPERTY_LISTING_H

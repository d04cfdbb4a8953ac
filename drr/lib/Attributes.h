// Conversions between a Datum and the many kinds of attribute that can hold it.

#ifndef FUSE_DRR_ATTRIBUTES_H
#define FUSE_DRR_ATTRIBUTES_H

#include "fuse/drr/Datum.h"

namespace fuse::drr {

/// Reads an integer, a float or a splat of one. Anything else is invalid.
Datum readScalar(mlir::Attribute attr);

/// Returns a scalar, splat or dense attribute of exactly `type`, or null if
/// that type cannot hold `datum`.
mlir::Attribute makeTypedAttr(const Datum &datum, mlir::Type type);

/// Offers each kind of attribute that can hold `datum`, the most common first,
/// until `accept` takes one. MLIR cannot say which kind an op declares; it can
/// only say whether a given attribute will do.
bool offerAttrs(const Datum &datum, mlir::MLIRContext *context,
                llvm::function_ref<bool(mlir::Attribute)> accept);

} // namespace fuse::drr

#endif // FUSE_DRR_ATTRIBUTES_H

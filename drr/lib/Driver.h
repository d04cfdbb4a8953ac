// The engine's own driver, run on behalf of one of MLIR's.

#ifndef FUSE_DRR_DRIVER_H
#define FUSE_DRR_DRIVER_H

#include "RuleIndex.h"
#include "mlir/IR/Builders.h"

namespace fuse::drr {

/// Erases the unused ops in `region`, as MLIR's driver would, and then rewrites
/// it to a fixed point. Ops that are isolated from above are not entered. Tells
/// `host` of each change. Fails if the rules loop.
mlir::LogicalResult applyForHost(mlir::Region &region, const RuleIndex &index,
                                 const ApplyOptions &options,
                                 mlir::OpBuilder::Listener *host);

} // namespace fuse::drr

#endif // FUSE_DRR_DRIVER_H

//===- Scores.h - The scores inside pd.flash_attn ---------------*- C++ -*-===//

#ifndef FUSE_DIALECT_SCORES_H
#define FUSE_DIALECT_SCORES_H

#include "fuse/Dialect/Shape.h"

namespace fuse::pd {

/// [..., heads, queries, keys], for operands of rank 3 or more.
Shape getScoreShape(mlir::Value q, mlir::Value k);

} // namespace fuse::pd

#endif // FUSE_DIALECT_SCORES_H

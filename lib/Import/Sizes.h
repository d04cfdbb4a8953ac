//===- Sizes.h - Shape arithmetic that model formats share ------*- C++ -*-===//

#ifndef FUSE_IMPORT_SIZES_H
#define FUSE_IMPORT_SIZES_H

#include "GraphBuilder.h"

namespace fuse {

/// How many of start, start + step, ... come before `end`.
pd::Dim countSteps(GraphBuilder &b, const pd::Dim &start, const pd::Dim &end,
                   int64_t step);

/// Counts a negative position from the end, and clamps it to [low, high]. Where
/// that cannot be decided, the position is assumed to be inside.
pd::Dim clampPosition(GraphBuilder &b, pd::Dim position, const pd::Dim &size,
                      const pd::Dim &low, const pd::Dim &high);

/// One size of -1 is inferred. If `zeroCopies`, a 0 keeps the size that `x`
/// has.
mlir::Value buildReshape(GraphBuilder &b, mlir::Value x, pd::Shape to,
                         bool zeroCopies);

/// Undoes broadcasting, by a sum over the axes that it added or stretched.
mlir::Value sumTo(GraphBuilder &b, mlir::Value x,
                  llvm::ArrayRef<pd::Dim> shape);

} // namespace fuse

#endif // FUSE_IMPORT_SIZES_H

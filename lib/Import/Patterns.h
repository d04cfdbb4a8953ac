//===- Patterns.h - Stored tensors that follow from positions ---*- C++ -*-===//
//
// A model stores its causal mask and its position ids like weights. Written as
// functions of `pd.arange`, they show later steps what they are.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_IMPORT_PATTERNS_H
#define FUSE_IMPORT_PATTERNS_H

#include "GraphBuilder.h"

namespace fuse {

/// Builds a tensor that counts up from 0, or whose matrices are all the same
/// triangle or band of two values. For any other, returns null, mostly after
/// reading a few elements.
mlir::Value buildIfPattern(GraphBuilder &b, Weight weight);

/// Whether `column - row` is from `low` to `high`, as [rows, columns]. A null
/// bound is no bound. The bounds are i64, and broadcast.
mlir::Value buildBand(GraphBuilder &b, const pd::Dim &rows,
                      const pd::Dim &columns, mlir::Value low,
                      mlir::Value high);

} // namespace fuse

#endif // FUSE_IMPORT_PATTERNS_H

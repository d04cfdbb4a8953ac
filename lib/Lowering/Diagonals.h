//===- Diagonals.h - Sees triangles and bands in a mask ---------*- C++ -*-===//
//
// A diagonal is a value of key - query. Most masks depend on the query only
// through comparisons of the two positions. Between the diagonals at which
// those change, such a mask is the same for every query, and so is one row.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LOWERING_DIAGONALS_H
#define FUSE_LOWERING_DIAGONALS_H

#include "Steps.h"
#include "fuse/Dialect/Shape.h"

namespace fuse {

/// How a mask's value depends on the query.
struct MaskExpr {
  /// Returns nothing if `mask`, which broadcasts to scores of this shape,
  /// depends on the query in any other way.
  static std::optional<MaskExpr> analyze(mlir::Value mask,
                                         llvm::ArrayRef<pd::Dim> scores);

  /// Adds each diagonal after which the value may change.
  void collectCuts(pd::Shape &cuts) const;

  /// The value, with one query, on the band that comes after `passed` and
  /// before all other cuts.
  mlir::Value buildRow(LocBuilder &b, llvm::ArrayRef<pd::Dim> passed) const;

  /// True after one diagonal and up to another, or else just outside of that.
  struct Band {
    std::optional<pd::Dim> after, last;
    bool isInverted = false;
  };

  mlir::Value value;
  /// Absent if the value is the same for all queries as it is.
  std::optional<int64_t> queryAxis;
  /// A comparison has a band. Any other op has its operands.
  std::optional<Band> band;
  std::vector<MaskExpr> operands;
};

/// The one element of a constant, also through views. Null for other values.
mlir::TypedAttr findSplat(mlir::Value value);

} // namespace fuse

#endif // FUSE_LOWERING_DIAGONALS_H

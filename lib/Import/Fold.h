//===- Fold.h - Evaluates shape arithmetic during import --------*- C++ -*-===//
//
// Exporters compute shapes with ordinary ops on small integer tensors. Folding
// them to symbolic sizes puts every shape in a type.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_IMPORT_FOLD_H
#define FUSE_IMPORT_FOLD_H

#include "fuse/Dialect/Shape.h"

namespace fuse {

/// Integer tensors up to this size are constants in the IR, and are folded.
inline constexpr int64_t maxFoldedElements = 64;

/// The elements of a small integer or bool tensor, if no data decides them.
std::optional<pd::Shape> getKnownElements(mlir::Value value);
/// The one value of a constant float tensor.
std::optional<double> getKnownFloat(mlir::Value value);

/// The same for the result of a valid op, from what is known of its operands.
std::optional<pd::Shape> foldElements(mlir::Operation *op);
std::optional<double> foldFloat(mlir::Operation *op);

struct SizeThroughFloats {
  pd::Dim size;
  /// Floats are exact enough to give that size while this is at least 0.
  pd::Dim margin;
};
/// For a cast such as `int(ceil(n / 4))` or `int(n * 0.75)`.
std::optional<SizeThroughFloats> foldSizeThroughFloats(mlir::Operation *op);

/// Visits each occurrence of a symbol, inside opaque terms too.
void forEachSymbol(const pd::Dim &size,
                   llvm::function_ref<void(llvm::StringRef)> visit);

} // namespace fuse

#endif // FUSE_IMPORT_FOLD_H

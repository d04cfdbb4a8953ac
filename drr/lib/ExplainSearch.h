// Finds as much of a rule's source as there is around one op. The matcher stops
// at the first op that is missing; this search goes on without it.

#ifndef FUSE_DRR_EXPLAINSEARCH_H
#define FUSE_DRR_EXPLAINSEARCH_H

#include "Match.h"

namespace fuse::drr {

/// Why one of the source's ops was not found.
struct Gap {
  /// From the least to the most that a candidate had in common with it.
  enum class Kind {
    NoOp, ///< Nothing of that name defines or reads `slot`
    OtherBlock,
    Taken, ///< The candidate stands for another of the source's ops
    Arity,
    OtherValue, ///< The candidate has another value where `slot` should be
  };
  Kind kind = Kind::NoOp;
  /// An index into the rule's source.
  unsigned op = 0;
  unsigned slot = 0;
  mlir::Value value;
  mlir::Operation *candidate = nullptr;
};

/// Takes `start` for op `index` of the source, and calls `visit` for each way
/// to go on from there, up to a fixed effort. Ops that were not found are null
/// in `match`, and `gap` is the first of them in the source, if there is one.
void searchAround(
    const CompiledRule &rule, unsigned index, mlir::Operation *start,
    Match &match,
    llvm::function_ref<void(const std::optional<Gap> &gap)> visit);

} // namespace fuse::drr

#endif // FUSE_DRR_EXPLAINSEARCH_H

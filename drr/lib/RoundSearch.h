// Finds the graph of a repeating rule's source, one round at a time.

#ifndef FUSE_DRR_ROUNDSEARCH_H
#define FUSE_DRR_ROUNDSEARCH_H

#include "UserIndex.h"

namespace fuse::drr {

/// The source with each repeated op, and each list, written once.
struct RoundGraph {
  /// `smallest` is `form`, compiled for its least number of rounds.
  RoundGraph(const Rule &form, const CompiledRule &smallest);

  struct Values {
    llvm::SmallVector<unsigned, 4> ids;
    /// The position in `ids` of a `*list`.
    std::optional<unsigned> list;
  };
  struct Op {
    mlir::OperationName name;
    Values operands, results;
    bool isRepeated, isCommutative, isRewritten, isRoot;
  };

  std::vector<Op> ops;
  /// Indexed by a value's id.
  llvm::SmallVector<bool> isValuePerRound;
  /// An op of the IR fixes the number of rounds.
  bool hasList = false;
};

/// The shared ops and values, and those of one round.
struct Round {
  llvm::SmallVector<mlir::Operation *, 8> ops;
  llvm::SmallVector<mlir::Value, 16> values;
  /// If the graph has a list: its length, and this round's place in it.
  unsigned count = 0, position = 0;
};

/// Returns true to end the search.
using RoundVisitor = llvm::function_ref<bool(const Round &)>;

/// Speeds up a search that passes through a much-used value.
struct RoundIndex {
  /// May be null.
  UserIndex *users = nullptr;
  /// If set, the rule for a pair of rounds is filled with this round, which may
  /// lack ops, in the first place or else in the others. The rest is null.
  llvm::function_ref<void(const Round &, bool isFirst, Match &)> fillPart;
};

/// Visits each way to find the shared ops and one round, with `anchor` as the
/// op `index`.
bool findFirstRound(const RoundGraph &graph, unsigned index,
                    mlir::Operation *anchor, UserIndex *users,
                    RoundVisitor visit);

/// Visits each round in `block` that has the shared ops and values of `first`,
/// and stands at `position` of any lists. It may skip those that cannot pair
/// with `first`.
bool findOtherRounds(const RoundGraph &graph, const Round &first,
                     unsigned position, mlir::Block *block, RoundIndex index,
                     RoundVisitor visit);

/// Returns the round with its own ops and values null.
Round getSharedPart(const RoundGraph &graph, Round round);

} // namespace fuse::drr

#endif // FUSE_DRR_ROUNDSEARCH_H

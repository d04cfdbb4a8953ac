// The users of much-used values that a search step could take. Without it, each
// of a value's N users would search all N for a rule's second root.

#ifndef FUSE_DRR_USERINDEX_H
#define FUSE_DRR_USERINDEX_H

#include "Match.h"
#include "llvm/ADT/SmallBitVector.h"

#include <map>
#include <unordered_map>

namespace fuse::drr {

struct Round;

/// With fewer uses than this, a value's own list is quicker.
constexpr unsigned manyUses = 16;

/// A hash of each thing on which two parts of one match must agree, or 0 where
/// a part cannot tell.
using Facts = llvm::SmallVector<size_t, 64>;

/// Returns nothing if the part fails checkFoundPart.
std::optional<Facts> getFacts(Match &part);

/// Each user is checked alone, once, and filed under the facts of the part of a
/// match that hangs on it. The owner reports every change to the IR. A search
/// may give ops that do not fit. Until the next `clear`, it misses one only if
/// a native that looks beyond the match has changed its answer, or an op with
/// very many operands has joined its part.
class UserIndex {
public:
  UserIndex() = default;

  /// Makes an index that holds nothing, for an owner that hears of no changes.
  /// It only notes that a search needed the users of a value with `minUses`.
  static UserIndex makeDetector(unsigned minUses) {
    UserIndex index;
    index.minUses = minUses;
    index.isDetector = true;
    return index;
  }
  bool wasNeeded() const { return isNeeded; }

  bool covers(mlir::Value value) const { return value.hasNUsesOrMore(minUses); }

  struct PartVisitor {
    /// For each op that the search looks at, even if that leads to no part.
    llvm::function_ref<void(mlir::Operation *)> visitOp;
    llvm::function_ref<void(Match &)> visitPart;
  };
  struct Query {
    /// Stands for the step of the search.
    const void *step;
    mlir::OperationName name;
    /// Values that the op reads. They may be the same.
    std::array<mlir::Value, 2> via;
    /// Null if any will do.
    mlir::Block *block;
    /// Those of the part that is found already.
    llvm::ArrayRef<size_t> facts;
    /// Visits each part that has this user. If null, only its name counts.
    llvm::function_ref<void(mlir::Operation *, PartVisitor)> findParts;
  };

  /// Visits the users that may agree with the query, in the order of the use
  /// list, until `visit` returns true. Only then may it have changed the IR.
  bool findUser(const Query &query,
                llvm::function_ref<bool(mlir::Operation *)> visit);

  /// The op is new, or has a new operand.
  void notifyOperands(mlir::Operation *op);
  void notifyErased(mlir::Operation *op);
  void clear();

  /// For a round of a repetition, the last round of the large group that it
  /// belongs to. Any change empties this.
  using RoundKey = llvm::SmallVector<const void *, 16>;
  std::map<RoundKey, std::shared_ptr<const Round>> groupEnds;

private:
  /// By rank.
  using List = std::map<int64_t, mlir::Operation *>;

  struct Member {
    int64_t rank = 0;
    llvm::SmallVector<List *, 1> lists;
    bool isStale = false;
  };

  struct Users {
    explicit Users(mlir::OperationName name) : name(name) {}

    mlir::OperationName name;
    llvm::DenseMap<mlir::Operation *, Member> members;
    /// To be filed before the next search.
    llvm::SmallVector<mlir::Operation *> stale;
    int64_t firstRank = 0;
    /// The sets of facts that some member and the queries both know.
    llvm::SmallVector<llvm::SmallBitVector, 2> factSets;
    std::unordered_map<size_t, List> lists;

    void markStale(mlir::Operation *op, Member &member);
  };

  Users &getUsers(const Query &query);
  void file(Users &users, mlir::Operation *op, const Query &query);
  void wakeWatchers(mlir::Operation *op);
  void notifyChanged(mlir::Operation *op, bool withProducers);

  unsigned minUses = manyUses;
  bool isDetector = false, isNeeded = false;
  llvm::DenseSet<mlir::OperationName> names;
  llvm::DenseMap<
      std::tuple<const void *, mlir::Value, mlir::Value, llvm::SmallBitVector>,
      std::unique_ptr<Users>>
      byStep;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Users *, 2>> byValue;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<Users *, 1>> byMember;
  /// By op, the members whose search for parts looked at it.
  llvm::DenseMap<mlir::Operation *,
                 llvm::SmallVector<std::pair<Users *, mlir::Operation *>, 1>>
      watchers;
};

/// Walks the use lists side by side, which costs as much as the shortest.
mlir::Value getLeastUsed(llvm::ArrayRef<mlir::Value> values);

} // namespace fuse::drr

#endif // FUSE_DRR_USERINDEX_H

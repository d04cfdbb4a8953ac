// The users of much-used values that a search step could take. Without it, each
// of a value's N users would search all N for a rule's second root.

#ifndef FUSE_DRR_USERINDEX_H
#define FUSE_DRR_USERINDEX_H

#include "CompiledRule.h"

#include <list>
#include <unordered_map>

namespace fuse::drr {

/// With fewer uses than this, a value's own list is quicker.
constexpr unsigned manyUses = 16;

/// The owner reports every change to the IR. A list may hold ops that no longer
/// fit. It lacks one only if a change further away has made that fit, until the
/// next `clear`.
class UserIndex {
public:
  using List = std::list<mlir::Operation *>;

  /// Returns the users in `block`, or in any block if that is null, in the
  /// order of the use list. The first call for a step and its values asks
  /// `getValue` whose users to take, and keeps those for which `fits` holds.
  const List &get(const MatchStep &step, mlir::OperationName name,
                  std::pair<mlir::Value, mlir::Value> via, mlir::Block *block,
                  llvm::function_ref<mlir::Value()> getValue,
                  llvm::function_ref<bool(mlir::Operation *)> fits);

  /// The op is new, or has a new operand.
  void notifyOperands(mlir::Operation *op);
  void notifyErased(mlir::Operation *op);
  void clear();

private:
  struct Users {
    mlir::OperationName name;
    bool isByBlock;
    std::unordered_map<mlir::Block *, List> lists;
  };

  void add(Users &users, mlir::Operation *op, bool isFirst);

  llvm::DenseSet<mlir::OperationName> names;
  llvm::DenseMap<std::tuple<const MatchStep *, mlir::Value, mlir::Value>,
                 std::unique_ptr<Users>>
      byStep;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Users *, 2>> byValue;
  llvm::DenseMap<mlir::Operation *,
                 llvm::SmallVector<std::pair<List *, List::iterator>, 1>>
      places;
};

} // namespace fuse::drr

#endif // FUSE_DRR_USERINDEX_H

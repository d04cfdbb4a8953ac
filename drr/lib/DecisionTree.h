// One tree of tests for all rules, which leaves few to be tried at an op.

#ifndef FUSE_DRR_DECISIONTREE_H
#define FUSE_DRR_DECISIONTREE_H

#include "CompiledRule.h"
#include "ReadCache.h"

namespace fuse::drr {

/// Plans that begin alike share a path, so each fact is read once. The tree
/// tests the anchor and the ops that feed it: their names, arities, literal
/// attributes and literal constants. Its verdict on an op therefore changes
/// only if one of those gets a new operand.
///
/// It never rules out a plan that matches, so trying the plans that it leaves
/// gives the same answer as trying them all.
class DecisionTree {
public:
  void insert(const CompiledRule &rule, const MatchPlan &plan, unsigned id);

  /// Appends the ids of the plans that may match at `op`, in no particular
  /// order and perhaps more than once. The cache may be null.
  void collect(mlir::Operation *op, ReadCache *cache,
               llvm::SmallVectorImpl<unsigned> &ids) const;

private:
  /// Reads one fact about the op that a plan's step has found.
  struct Test {
    enum class Kind { Producer, Arity, Attribute, Constant };
    Kind kind;
    unsigned step;
    /// The operands to try: one, or all those of a commutative op.
    unsigned firstOperand = 0, numOperands = 0;
    const OpInfo *info = nullptr;
    const AttrInfo *attr = nullptr;
  };

  struct Edge {
    uint64_t key;
    unsigned node;
  };

  struct Branch {
    Test test;
    /// Sorted by key.
    llvm::SmallVector<Edge, 2> edges;
  };

  /// A walk takes every branch, since rules look at different things.
  struct Node {
    llvm::SmallVector<Branch, 0> branches;
    llvm::SmallVector<unsigned, 0> ids;
  };

  class Walk;

  unsigned extend(unsigned node, Test test, uint64_t key);

  std::vector<Node> nodes;
  llvm::DenseMap<mlir::OperationName, unsigned> anchors;
};

} // namespace fuse::drr

#endif // FUSE_DRR_DECISIONTREE_H

// A set's rules, arranged for finding those to try at an op.

#ifndef FUSE_DRR_RULEINDEX_H
#define FUSE_DRR_RULEINDEX_H

#include "DecisionTree.h"
#include "fuse/drr/RuleSet.h"
#include "llvm/ADT/SetVector.h"

namespace fuse::drr {

struct RuleIndex {
  struct Entry {
    std::shared_ptr<const CompiledRule> rule;
    unsigned phase;
  };

  struct Candidate {
    /// An index into `rules`.
    unsigned rule;
    const MatchPlan *plan;
  };
  using Candidates = llvm::SmallVector<Candidate, 32>;
  using OpSet = llvm::SmallSetVector<mlir::Operation *, 16>;

  void add(Entry entry);

  /// Returns the plans that may match at `op`, in the order to try them.
  Candidates findCandidates(mlir::Operation *op, ReadCache *cache = nullptr,
                            unsigned lastPhase = UINT_MAX) const;

  /// Adds the ops at which a match that holds one of `ops` could be anchored,
  /// if that is at most `limit` steps downstream. Nearer ops come first.
  void addDownstream(OpSet &ops, size_t limit) const;

  /// Whether a rewrite by `rule` can give an op candidates that it lacked.
  bool canMakeCandidates(const CompiledRule &rule) const;

  /// In the order of loading.
  std::vector<Entry> rules;
  /// The most ops in any source.
  size_t maxSourceSize = 0;

private:
  bool goesFirst(Candidate lhs, Candidate rhs) const;
  void addLinks(const CompiledRule &rule, const MatchPlan &plan);

  DecisionTree tree;
  /// By their ids in the tree.
  std::vector<Candidate> plans;
  /// For each rule, the first of the variants that it belongs to.
  std::vector<unsigned> firstVariants;
  /// Every op of a source, and how far downstream of it an anchor may be.
  llvm::DenseMap<mlir::OperationName, size_t> reach;
  /// The pairs of a producer and its user on the way to an anchor.
  llvm::DenseSet<std::pair<mlir::OperationName, mlir::OperationName>> links;
};

/// The engine's own greedy driver.
mlir::FailureOr<uint64_t> applyToFixedPoint(mlir::Operation *root,
                                            const RuleIndex &index,
                                            const ApplyOptions &options);

void addPatterns(mlir::RewritePatternSet &patterns, const RuleIndex &index,
                 const ApplyOptions &options);

} // namespace fuse::drr

#endif // FUSE_DRR_RULEINDEX_H

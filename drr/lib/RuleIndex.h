// A set's rules, arranged for finding those to try at an op.

#ifndef FUSE_DRR_RULEINDEX_H
#define FUSE_DRR_RULEINDEX_H

#include "CompiledRule.h"
#include "fuse/drr/RuleSet.h"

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

  void add(Entry entry);

  /// In the order of loading.
  std::vector<Entry> rules;
  /// By anchor, highest benefit first.
  llvm::DenseMap<mlir::OperationName, llvm::SmallVector<Candidate>> candidates;
  /// The ops that feed another op in some source.
  llvm::DenseSet<mlir::OperationName> innerOps;
  /// The most ops in any source.
  size_t maxSourceSize = 0;
};

/// The engine's own greedy driver.
mlir::FailureOr<uint64_t> applyToFixedPoint(mlir::Operation *root,
                                            const RuleIndex &index,
                                            const ApplyOptions &options);

void addPatterns(mlir::RewritePatternSet &patterns, const RuleIndex &index,
                 const ApplyOptions &options);

} // namespace fuse::drr

#endif // FUSE_DRR_RULEINDEX_H

// Shows loaded rules to people.

#ifndef FUSE_DRR_DESCRIBE_H
#define FUSE_DRR_DESCRIBE_H

#include "fuse/drr/RuleSet.h"

namespace fuse::drr {

/// One rule as it was written.
struct RuleSummary {
  llvm::SmallVector<const Rule *, 1> variants;
  unsigned leastBenefit, greatestBenefit;

  /// The variant with the most source statements.
  const Rule &getFullest() const;
};

/// In the order of loading. The summaries point into `rules`.
std::vector<RuleSummary> summarize(const RuleSet &rules);

/// Prints each rule's name, phase, benefit, variants and error bound.
void printTable(llvm::ArrayRef<RuleSummary> rules, llvm::raw_ostream &stream);

/// Prints one Graphviz graph, with the two sides of each rule's fullest
/// variant, and of as many others as it takes to show every alternative.
void printGraph(llvm::ArrayRef<RuleSummary> rules, llvm::raw_ostream &stream);

} // namespace fuse::drr

#endif // FUSE_DRR_DESCRIBE_H

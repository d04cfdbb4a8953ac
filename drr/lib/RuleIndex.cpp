// A set's rules, arranged for finding those to try at an op.

#include "RuleIndex.h"

using namespace mlir;
using namespace fuse::drr;

void RuleIndex::add(Entry entry) {
  const CompiledRule &rule = *entry.rule;
  unsigned id = rules.size();
  rules.push_back(std::move(entry));
  for (const MatchPlan &plan : rule.plans) {
    auto &list = candidates[rule.getAnchor(plan).info->name];
    auto *place = llvm::partition_point(list, [&](Candidate candidate) {
      return rules[candidate.rule].rule->benefit >= rule.benefit;
    });
    list.insert(place, {id, &plan});
  }
  for (const SourceOp &op : rule.source)
    if (!op.isRoot)
      innerOps.insert(op.info->name);
  maxSourceSize = std::max(maxSourceSize, rule.source.size());
}

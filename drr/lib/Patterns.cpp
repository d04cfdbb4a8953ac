// Rules as patterns for MLIR's greedy driver. Which rule should go first, given
// phases and larger matches, cannot be told at one op, and must not depend on
// the order in which the host visits ops. So a pattern that finds a rewrite has
// the engine's own driver take the whole isolated region to a fixed point.

#include "Driver.h"
#include "Matcher.h"
#include "Rewriter.h"
#include "UnknownName.h"

#include <atomic>

using namespace mlir;
using namespace fuse::drr;

/// MLIR's driver works on whole isolated regions, so this one is in its scope.
static Region &getIsolatedRegion(Operation *op) {
  Region *region = op->getParentRegion();
  while (region->getParentRegion() &&
         !region->getParentOp()->hasTrait<OpTrait::IsIsolatedFromAbove>())
    region = region->getParentRegion();
  return *region;
}

namespace {

/// What the patterns of one set share.
struct SharedRules {
  SharedRules(const RuleIndex &index, const ApplyOptions &options)
      : index(index), options(options) {
    for (const RuleIndex::Entry &entry : index.rules)
      enabled.push_back(options.enables(entry.rule->form));
  }

  RuleIndex index;
  ApplyOptions options;
  std::vector<bool> enabled;
  /// After an error the rules stay off, or the host might never stop.
  std::atomic<bool> hasFailed = false;
};

/// Stands for the rules of one benefit at one kind of op, so that they take
/// their turn among the host's patterns.
class RulePattern : public RewritePattern {
public:
  RulePattern(std::shared_ptr<SharedRules> rules, OperationName anchor,
              unsigned benefit)
      : RewritePattern(anchor.getStringRef(), benefit,
                       anchor.getIdentifier().getContext()),
        rules(std::move(rules)) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto canApply = [&](RuleIndex::Candidate candidate) {
      const CompiledRule &rule = *rules->index.rules[candidate.rule].rule;
      if (rule.benefit != getBenefit().getBenefit() ||
          !rules->enabled[candidate.rule])
        return false;
      Match attempt;
      return findAnyMatch(
          rule, *candidate.plan, op, attempt, [&](Match &match) {
            OpOrder order(OpOrder::Extent::Span);
            return RuleRewriter(rewriter, order).canRewrite(match, op);
          });
    };
    if (rules->hasFailed)
      return failure();
    bool isApplied = false;
    auto apply = [&] {
      isApplied = llvm::any_of(rules->index.findCandidates(op), canApply);
      if (isApplied &&
          failed(applyForHost(getIsolatedRegion(op), rules->index,
                              rules->options, rewriter.getListener())))
        rules->hasFailed = true;
    };
    if (failed(catchUnknownName(getContext(), apply)))
      rules->hasFailed = true;
    return success(isApplied);
  }

private:
  std::shared_ptr<SharedRules> rules;
};

} // namespace

void fuse::drr::addPatterns(RewritePatternSet &patterns, const RuleIndex &index,
                            const ApplyOptions &options) {
  auto rules = std::make_shared<SharedRules>(index, options);
  DenseSet<std::pair<OperationName, unsigned>> added;
  for (auto [entry, isOn] : llvm::zip_equal(index.rules, rules->enabled)) {
    for (const MatchPlan &plan : entry.rule->plans) {
      OperationName anchor = entry.rule->getAnchor(plan).info->name;
      if (isOn && added.insert({anchor, entry.rule->benefit}).second)
        patterns.add<RulePattern>(rules, anchor, entry.rule->benefit);
    }
  }
}

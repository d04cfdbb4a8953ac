// Rules as patterns for MLIR's own drivers.

#include "Rewriter.h"
#include "RuleIndex.h"

using namespace mlir;
using namespace fuse::drr;

namespace {

/// One of a rule's plans, for MLIR's drivers. Other patterns change the IR
/// unseen, so nothing is kept between calls.
class RulePattern : public RewritePattern {
public:
  RulePattern(std::shared_ptr<const CompiledRule> rule, const MatchPlan &plan,
              decltype(ApplyOptions::onRewrite) onRewrite, MLIRContext *context)
      : RewritePattern(rule->getAnchor(plan).info->name.getStringRef(),
                       rule->benefit, context),
        rule(std::move(rule)), plan(plan), onRewrite(std::move(onRewrite)) {
    setDebugName(this->rule->form.name);
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    Location loc = op->getLoc();
    OpOrder order(OpOrder::Extent::Span);
    if (!RuleRewriter(rewriter, order).apply(*rule, plan, op))
      return failure();
    if (onRewrite)
      onRewrite(rule->form, loc);
    return success();
  }

private:
  std::shared_ptr<const CompiledRule> rule;
  const MatchPlan &plan;
  decltype(ApplyOptions::onRewrite) onRewrite;
};

} // namespace

void fuse::drr::addPatterns(RewritePatternSet &patterns, const RuleIndex &index,
                            const ApplyOptions &options) {
  for (const RuleIndex::Entry &entry : index.rules)
    if (options.enables(entry.rule->form))
      for (const MatchPlan &plan : entry.rule->plans)
        patterns.add<RulePattern>(entry.rule, plan, options.onRewrite,
                                  patterns.getContext());
}

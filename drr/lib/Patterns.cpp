// Rules as patterns for MLIR's greedy driver. Which rule should go first, given
// phases and larger matches, cannot be told at one op, and must not depend on
// the order in which the host visits ops. So a pattern that finds a rewrite has
// the engine's own driver take the whole isolated region to a fixed point.
//
// A pattern hears of no changes, so it cannot keep an index of a value's users.
// An op whose search would need one is *crowded*. The first and the last such
// op of a region search for all, and those between them do not search.

#include "Driver.h"
#include "Matcher.h"
#include "Rewriter.h"
#include "Sweep.h"
#include "UnknownName.h"
#include "UserIndex.h"

#include <atomic>

using namespace mlir;
using namespace fuse::drr;

/// With fewer users than this, each op can afford to try them all.
constexpr unsigned crowdUses = 256;

using OpTest = function_ref<bool(Operation *)>;

static bool anyOpIn(Region &region, OpTest test) {
  Sweep sweep(region);
  while (Operation *op = sweep.next())
    if (test(op))
      return true;
  return false;
}

/// Tests the ops on one side of `op` in `region`, the nearer ones first.
static bool anyOpBeside(Operation *op, Region &region, bool isAfter,
                        OpTest test) {
  auto step = [&](auto *node) {
    return isAfter ? node->getNextNode() : node->getPrevNode();
  };
  auto testAll = [&](Operation &other) {
    return test(&other) || (!isIsolated(&other) &&
                            llvm::any_of(other.getRegions(), [&](Region &body) {
                              return anyOpIn(body, test);
                            }));
  };
  for (Operation *other = step(op); other; other = step(other))
    if (testAll(*other))
      return true;
  for (Block *block = step(op->getBlock()); block; block = step(block))
    if (llvm::any_of(*block, testAll))
      return true;
  return op->getParentRegion() != &region &&
         anyOpBeside(op->getParentOp(), region, isAfter, test);
}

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

  /// Whether a rule that is on, of `benefit` if that is given, has a match at
  /// `op` that `accept` takes.
  bool findAt(Operation *op, std::optional<unsigned> benefit, UserIndex &users,
              function_ref<bool(Match &)> accept) const {
    return llvm::any_of(index.findCandidates(op), [&](auto candidate) {
      const CompiledRule &rule = *index.rules[candidate.rule].rule;
      if (rule.benefit != benefit.value_or(rule.benefit) ||
          !enabled[candidate.rule])
        return false;
      Match attempt;
      attempt.users = &users;
      return findAnyMatch(rule, *candidate.plan, op, attempt, accept);
    });
  }

  bool isCrowded(Operation *op) const {
    UserIndex detector = UserIndex::makeDetector(crowdUses);
    findAt(op, std::nullopt, detector, [](Match &) { return false; });
    return detector.wasNeeded();
  }

  bool canRewrite(Operation *op, unsigned benefit,
                  PatternRewriter &rewriter) const {
    UserIndex detector = UserIndex::makeDetector(crowdUses);
    if (findAt(op, benefit, detector, [&](Match &match) {
          OpOrder order(OpOrder::Extent::Span);
          // A repetition would have been left without its other rounds.
          return !detector.wasNeeded() &&
                 RuleRewriter(rewriter, order).canRewrite(match, op);
        }))
      return true;
    return detector.wasNeeded() && canRewriteCrowd(op, rewriter);
  }

  bool canRewriteCrowd(Operation *op, PatternRewriter &rewriter) const {
    Region &region = getIsolatedRegion(op);
    auto crowded = [&](Operation *other) { return isCrowded(other); };
    if (anyOpBeside(op, region, /*isAfter=*/true, crowded) &&
        anyOpBeside(op, region, /*isAfter=*/false, crowded))
      return false;
    UserIndex users;
    OpOrder order(OpOrder::Extent::Blocks);
    RuleRewriter ruleRewriter(rewriter, order);
    return anyOpIn(region, [&](Operation *other) {
      return isCrowded(other) &&
             findAt(other, std::nullopt, users, [&](Match &match) {
               return ruleRewriter.canRewrite(match, other);
             });
    });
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
    if (rules->hasFailed)
      return failure();
    bool isApplied = false;
    auto apply = [&] {
      isApplied = rules->canRewrite(op, getBenefit().getBenefit(), rewriter);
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

// Finds the near misses. Each op is tried as each like op of each rule, and
// keeps its best attempt. The best attempts of all then claim their ops in
// turn, so that a site gets one explanation.

#include "fuse/drr/Explain.h"

#include "Evaluate.h"
#include "ExplainReasons.h"
#include "Lambdas.h"
#include "Matcher.h"
#include "Repetition.h"
#include "Rewriter.h"
#include "RuleIndex.h"
#include "UnknownName.h"
#include "UserIndex.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace fuse::drr;

/// Whether an expression has the same value in every match.
static bool isFixed(const Expr &expr) {
  using Kind = Expr::Kind;
  return !llvm::is_contained(
             {Kind::Wildcard, Kind::Value, Kind::Dimension, Kind::Variable},
             expr.kind) &&
         !isLambda(expr) &&
         (expr.kind != Kind::Call || !expr.operands.empty()) &&
         llvm::all_of(expr.operands, isFixed);
}

/// Common ops often line up by chance. So a part of a source counts only if it
/// also has the constants and attributes that the rule spells out.
static bool hasLiterals(Match &part) {
  part.unbindVariables();
  auto fits = [&](const Expr &pattern, const Datum &datum) {
    return datum.isValid() &&
           (!isFixed(pattern) ||
            part.areEqual(evaluate(pattern, part), datum) == true);
  };
  for (const ValueCondition &condition : part.rule->conditions)
    if (Value value = part.values[condition.value];
        value && condition.aspect == ValueCondition::Aspect::Constant &&
        !fits(*condition.pattern, readConstant(value)))
      return false;
  for (auto [pattern, op] : llvm::zip_equal(part.rule->source, part.ops))
    for (const AttrExpr &mention : pattern.attributes)
      if (op &&
          !fits(*mention.expr, readAttribute(*pattern.info, op, mention.attr,
                                             part.getArena())))
        return false;
  return true;
}

namespace {

/// How far an attempt got. More is better.
struct Progress {
  unsigned numFound = 0;
  int minusNumMissing = 0;
  /// The check that refused a whole graph, or the cause of the first gap.
  unsigned stage = 0, indexInStage = 0;

  auto operator<=>(const Progress &) const = default;
};

struct Attempt {
  Progress progress;
  /// Its reason is empty if nothing stands in the rule's way.
  NearMiss miss{};
  SmallVector<Operation *> ops;
  /// If no op of the right name is there: the value that leads to it, whether
  /// it would define that value, and the names that would do.
  std::pair<Value, bool> vacancy;
  llvm::SmallSetVector<StringRef, 2> expected;
};

class Explainer {
public:
  Explainer(const RuleIndex &index, MLIRContext *context,
            const ApplyOptions &options,
            function_ref<bool(const Rule &, unsigned)> isNear)
      : options(options), isNear(isNear), rewriter(context) {
    match.users = &users;
    for (const RuleIndex::Entry &entry : index.rules)
      if (!llvm::is_contained(options.disabled, entry.rule->form.name))
        for (auto [position, op] : llvm::enumerate(entry.rule->source))
          if (!op.info->name.hasTrait<OpTrait::ConstantLike>() ||
              op.isRewritten)
            starts[op.info->name].emplace_back(entry.rule.get(), position);
  }

  /// With `isExpected`, only its rules compete, and need not come near.
  Attempt
  findBest(Operation *op,
           function_ref<bool(const Rule &, Operation *)> isExpected = nullptr) {
    best = {};
    acceptsAny = static_cast<bool>(isExpected);
    auto found = starts.find(op->getName());
    if (found == starts.end())
      return best;
    for (auto [rule, position] : found->second) {
      const Rule &form = rule->form;
      if (isExpected && !isExpected(form, op))
        continue;
      Site site{rule, position};
      if (rule->repetition)
        site = findSite(*rule, position, op, match,
                        [&] { consider(form, std::nullopt); });
      if (!site.instance ||
          site.instance->source.size() < best.progress.numFound)
        continue;
      searchAround(*site.instance, site.index, op, match,
                   [&](const std::optional<Gap> &gap) {
                     if (match.ops.size() - llvm::count(match.ops, nullptr) >=
                         site.minFound)
                       consider(form, gap);
                   });
    }
    return std::move(best);
  }

private:
  std::pair<Value, bool> getVacancy(const Gap &gap) const {
    return {gap.value, match.rule->values[gap.slot].producer == gap.op};
  }

  /// Variants of a rule that lack an op in the same place share one remark.
  void addAlternative(const Rule &form, const Gap &gap) {
    if (gap.kind != Gap::Kind::NoOp || getVacancy(gap) != best.vacancy ||
        form.name != best.miss.rule->name || form.file != best.miss.rule->file)
      return;
    best.expected.insert(match.rule->source[gap.op].info->name.getStringRef());
    best.miss.reason =
        describeGap(*match.rule, gap, best.expected.getArrayRef());
  }

  /// `form` is the rule as it was loaded; `match` may be of an instance of it.
  void consider(const Rule &form, const std::optional<Gap> &gap) {
    const CompiledRule &rule = *match.rule;
    unsigned numOps = rule.source.size();
    int numMissing = llvm::count(match.ops, nullptr);
    Progress progress = {numOps - numMissing, -numMissing};
    auto isFar = [&] {
      return 2 * progress.numFound < numOps ||
             (isNear && !isNear(form, progress.numFound)) ||
             (gap && !hasLiterals(match));
    };
    if (progress.numFound < best.progress.numFound || (!acceptsAny && isFar()))
      return;

    Operation *last = *llvm::find_if(
        llvm::map_range(rule.usersFirst,
                        [&](unsigned index) { return match.ops[index]; }),
        std::identity());
    // Ops are missing without a gap only in a round that is refused already.
    bool isRefused = !gap && (numMissing > 0 || !checkConditions(match) ||
                              !ruleRewriter.canRewrite(match, last));
    if (gap) {
      progress.stage = static_cast<unsigned>(gap->kind);
    } else if (isRefused) {
      progress.stage = static_cast<unsigned>(match.refusal.kind);
      progress.indexInStage = match.refusal.index;
    } else {
      progress.stage = UINT_MAX;
    }
    if (gap && progress == best.progress)
      addAlternative(form, *gap);
    if (progress <= best.progress)
      return;

    std::string reason;
    if (gap)
      reason = describeGap(rule, *gap);
    else if (isRefused && match.refusal.kind != Refusal::Kind::NoChange)
      reason = describeRefusal(match, ruleRewriter.getVerifierMessage());
    else if (!isRefused && !options.enables(form))
      reason = "it is approximate, and that is not allowed";
    best = {progress, {&form, last, progress.numFound, numOps, reason}};
    llvm::copy_if(match.ops, std::back_inserter(best.ops), std::identity());
    if (gap && gap->kind == Gap::Kind::NoOp) {
      best.vacancy = getVacancy(*gap);
      best.expected.insert(rule.source[gap->op].info->name.getStringRef());
    }
    // The op that nearly filled the gap belongs to the site too.
    if (gap && gap->candidate)
      best.ops.push_back(gap->candidate);
  }

  const ApplyOptions &options;
  function_ref<bool(const Rule &, unsigned)> isNear;
  /// By op name: a rule, and the place of such an op in its source.
  DenseMap<OperationName,
           SmallVector<std::pair<const CompiledRule *, unsigned>>>
      starts;
  IRRewriter rewriter;
  OpOrder order{OpOrder::Extent::Blocks};
  RuleRewriter ruleRewriter{rewriter, order};
  UserIndex users;
  Match match;
  Attempt best;
  bool acceptsAny = false;
};

} // namespace

std::vector<NearMiss> fuse::drr::findNearMisses(
    const RuleSet &rules, Operation *root, const ApplyOptions &options,
    function_ref<bool(const Rule &, unsigned)> isNear,
    function_ref<bool(const Rule &, Operation *)> isExpected) {
  std::vector<Operation *> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != root)
      ops.push_back(op);
  });
  std::vector<Attempt> attempts;
  DenseMap<Operation *, NearMiss> expected;
  auto search = [&] {
    Explainer explainer(rules.getIndex(), root->getContext(), options, isNear);
    for (Operation *op : ops) {
      if (Attempt attempt = explainer.findBest(op); !attempt.ops.empty())
        attempts.push_back(std::move(attempt));
      NearMiss miss =
          isExpected ? explainer.findBest(op, isExpected).miss : NearMiss();
      miss.op = op;
      if (!miss.reason.empty())
        expected[op] = std::move(miss);
    }
  };
  if (failed(catchUnknownName(root->getContext(), search)))
    return {};
  std::ranges::stable_sort(attempts, std::greater(), &Attempt::progress);

  DenseSet<Operation *> claimed;
  DenseMap<Operation *, const NearMiss *> shown;
  for (const Attempt &attempt : attempts) {
    size_t numClaimed = llvm::count_if(
        attempt.ops, [&](Operation *op) { return claimed.contains(op); });
    if (claimed.contains(attempt.miss.op) ||
        2 * numClaimed > attempt.ops.size())
      continue;
    claimed.insert_range(attempt.ops);
    auto isSaid = [&](Operation *op) {
      return expected.contains(op) && isExpected(*attempt.miss.rule, op);
    };
    if (!attempt.miss.reason.empty() && llvm::none_of(attempt.ops, isSaid))
      shown[attempt.miss.op] = &attempt.miss;
  }

  std::vector<NearMiss> misses;
  // The ops of one rewrite share a fused location, and are one site.
  DenseSet<std::tuple<Location, const Rule *, StringRef>> said;
  for (Operation *op : ops) {
    if (auto found = expected.find(op); found != expected.end())
      misses.push_back(found->second);
    if (const NearMiss *miss = shown.lookup(op))
      if (!isa<FusedLoc>(op->getLoc()) ||
          said.insert({op->getLoc(), miss->rule, miss->reason}).second)
        misses.push_back(*miss);
  }
  return misses;
}

// Studies the graph of a rule's source.

#include "SourceAnalysis.h"

#include "mlir/IR/OpDefinition.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace fuse::drr;

namespace {

/// Orders the search for a source's ops. A producer is found at once, while
/// users must be tried one by one, so every producer in reach goes first.
class Planner {
public:
  explicit Planner(const CompiledRule &rule)
      : rule(rule), planned(rule.source.size()), bound(rule.numSourceValues) {}

  /// Ops that cannot be reached from `anchor` get no step.
  MatchPlan run(unsigned anchor) {
    addStep({MatchStep::Kind::Anchor, anchor});
    size_t expanded = 0;
    do {
      for (; expanded < plan.size(); ++expanded)
        addProducersOf(rule.source[plan[expanded].op]);
    } while (addUser(/*ofProducedValue=*/true) ||
             addUser(/*ofProducedValue=*/false));
    return std::move(plan);
  }

private:
  void addStep(MatchStep step) {
    const SourceOp &op = rule.source[step.op];
    for (unsigned slot :
         llvm::concat<const unsigned>(op.results, op.operands)) {
      step.binds.push_back(!bound[slot]);
      if (!bound[slot] && rule.values[slot].producer)
        numOpenReads += rule.values[slot].numReads;
      bound.set(slot);
    }
    for (unsigned slot : op.operands)
      numOpenReads -= rule.values[slot].producer.has_value();
    planned.set(step.op);
    plan.push_back(std::move(step));
  }

  void addProducersOf(const SourceOp &op) {
    for (unsigned slot : op.operands) {
      std::optional<unsigned> producer = rule.values[slot].producer;
      if (producer && !planned[*producer])
        addStep({MatchStep::Kind::Producer, *producer, {slot}});
    }
  }

  /// A produced value usually has fewer users than an input. Later statements
  /// go first because use lists tend to start with the latest user, so that
  /// like roots pair with like ops in order.
  bool addUser(bool ofProducedValue) {
    if (ofProducedValue && numOpenReads == 0)
      return false;
    while (end != 0 && planned[end - 1])
      --end;
    for (unsigned index : llvm::reverse(llvm::seq(end))) {
      if (planned[index])
        continue;
      MatchStep step{MatchStep::Kind::User, index};
      bool readsProducedValue = false;
      for (unsigned slot : rule.source[index].operands) {
        if (!bound[slot])
          continue;
        step.via.push_back(slot);
        readsProducedValue |= rule.values[slot].producer.has_value();
      }
      if (ofProducedValue ? readsProducedValue : !step.via.empty()) {
        addStep(std::move(step));
        return true;
      }
    }
    return false;
  }

  const CompiledRule &rule;
  llvm::SmallBitVector planned, bound;
  /// These keep a rule of many rounds from scanning all its ops for each: where
  /// the unplanned ops end, and how often they read a produced value so far.
  size_t end = rule.source.size(), numOpenReads = 0;
  MatchPlan plan;
};

} // namespace

static SmallVector<unsigned> getProducers(const CompiledRule &rule,
                                          const SourceOp &op) {
  SmallVector<unsigned> producers;
  for (unsigned slot : op.operands)
    if (std::optional<unsigned> producer = rule.values[slot].producer)
      producers.push_back(*producer);
  return producers;
}

/// Returns false if the ops form a cycle.
static bool sortUsersFirst(CompiledRule &rule) {
  SmallVector<unsigned> numReaders(rule.source.size());
  for (const SourceOp &op : rule.source)
    for (unsigned producer : getProducers(rule, op))
      ++numReaders[producer];
  SmallVector<unsigned> &order = rule.usersFirst;
  for (unsigned index : llvm::reverse(llvm::seq(rule.source.size()))) {
    rule.source[index].isRoot = numReaders[index] == 0;
    if (rule.source[index].isRoot)
      order.push_back(index);
  }
  for (size_t next = 0; next < order.size(); ++next)
    for (unsigned producer : getProducers(rule, rule.source[order[next]]))
      if (--numReaders[producer] == 0)
        order.push_back(producer);
  return order.size() == rule.source.size();
}

static void decideWhatStays(CompiledRule &rule) {
  // What the result or an op that stays reads.
  llvm::SmallBitVector isNeeded(rule.values.size());
  for (const ResultOp &op : rule.result)
    for (unsigned slot : op.operands)
      isNeeded.set(slot);
  for (const ValueSlot &value : rule.values)
    if (value.replacement)
      isNeeded.set(*value.replacement);
  for (unsigned index : rule.usersFirst) {
    SourceOp &op = rule.source[index];
    bool isReplaced = false;
    for (unsigned slot : op.results) {
      if (rule.values[slot].replacement)
        isReplaced = true;
      else if (isNeeded[slot])
        op.isErased = false;
    }
    if (!isReplaced && op.info->isConstant)
      op.isErased = false;
    op.isRewritten = op.isErased || isReplaced;
    for (unsigned slot : op.operands) {
      ++rule.values[slot].numReads;
      if (!op.isErased)
        isNeeded.set(slot);
    }
  }
}

/// Anchors a plan at each last rewritten op. Whichever of them a driver meets
/// first, this rule then competes there with the smaller ones.
static void planMatches(CompiledRule &rule) {
  llvm::SmallBitVector feedsRewrittenOp(rule.source.size());
  for (unsigned index : rule.usersFirst) {
    const SourceOp &op = rule.source[index];
    // A larger source has many rounds, which its repetition finds.
    if (!rule.plans.empty() && rule.source.size() > maxStatements)
      return;
    if (op.isRewritten && !feedsRewrittenOp[index])
      rule.plans.push_back(Planner(rule).run(index));
    if (op.isRewritten || feedsRewrittenOp[index])
      for (unsigned producer : getProducers(rule, op))
        feedsRewrittenOp.set(producer);
  }
}

void fuse::drr::analyzeSource(CompiledRule &rule, ErrorReporter &errors) {
  if (!sortUsersFirst(rule)) {
    errors.error(rule.form.loc) << "the source's ops form a cycle";
    return;
  }
  decideWhatStays(rule);
  planMatches(rule);
}

// Orders the search for a source's ops. A producer is found at once, while
// users must be tried one by one, so every producer in reach goes first.

#include "CompiledRule.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace fuse::drr;

namespace {

class Planner {
public:
  explicit Planner(const CompiledRule &rule)
      : rule(rule), planned(rule.source.size()), bound(rule.numSourceValues) {}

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
      bound.set(slot);
    }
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
    for (unsigned index : llvm::reverse(llvm::seq(rule.source.size()))) {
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
  MatchPlan plan;
};

} // namespace

MatchPlan fuse::drr::planMatch(const CompiledRule &rule, unsigned anchor) {
  return Planner(rule).run(anchor);
}

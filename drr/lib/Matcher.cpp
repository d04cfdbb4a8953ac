// Runs a search plan with backtracking. The search compares only pointers;
// attributes, shapes and constraints wait until the whole graph is found.

#include "Matcher.h"

using namespace mlir;
using namespace fuse::drr;

namespace {

class Search {
public:
  Search(const MatchPlan &plan, Operation *anchor, Match &match,
         function_ref<bool()> accept)
      : plan(plan), block(anchor->getBlock()), match(match), accept(accept) {}

  bool tryOp(size_t stepIndex, Operation *op) {
    const MatchStep &step = plan[stepIndex];
    const SourceOp &pattern = match.rule->source[step.op];
    if (op->getName() != pattern.info->name ||
        op->getNumOperands() != pattern.operands.size() ||
        op->getNumResults() != pattern.results.size())
      return false;
    // What these ops read may come from an enclosing block.
    if ((pattern.isRewritten || pattern.isRoot) && op->getBlock() != block)
      return false;
    if (isTaken(stepIndex, op))
      return false;
    match.ops[step.op] = op;

    for (auto [index, slot] : llvm::enumerate(pattern.results))
      if (!unify(slot, step.binds[index], op->getResult(index)))
        return false;
    return tryOperandOrders(stepIndex, op);
  }

private:
  bool unify(unsigned slot, bool binds, Value value) {
    if (binds)
      match.values[slot] = value;
    return match.values[slot] == value;
  }

  /// Only ops that stay as they are may stand for two of the source's.
  bool isTaken(size_t stepIndex, Operation *op) const {
    const std::vector<SourceOp> &source = match.rule->source;
    return llvm::any_of(ArrayRef(plan).take_front(stepIndex),
                        [&](const MatchStep &earlier) {
                          return match.ops[earlier.op] == op &&
                                 (source[earlier.op].isRewritten ||
                                  source[plan[stepIndex].op].isRewritten);
                        });
  }

  bool tryOperandOrders(size_t stepIndex, Operation *op) {
    const MatchStep &step = plan[stepIndex];
    const SourceOp &pattern = match.rule->source[step.op];
    auto tryOrder = [&](auto getPosition) {
      for (auto [index, slot] : llvm::enumerate(pattern.operands))
        if (!unify(slot, step.binds[pattern.results.size() + index],
                   op->getOperand(getPosition(index))))
          return false;
      return runStep(stepIndex + 1);
    };
    if (!pattern.isCommutative)
      return tryOrder(std::identity());

    // Equal operands share a position, so that no order is tried twice.
    SmallVector<unsigned, 8> order;
    for (Value operand : op->getOperands())
      order.push_back(llvm::find(op->getOperands(), operand) -
                      op->operand_begin());
    SmallVector<unsigned, 8> first = order;
    do {
      if (tryOrder([&](size_t index) { return order[index]; }))
        return true;
      std::next_permutation(order.begin(), order.end());
    } while (order != first);
    return false;
  }

  /// Walks the use lists side by side, which costs as much as the shortest.
  Value getLeastUsed(ArrayRef<unsigned> slots) const {
    SmallVector<Value::use_iterator, 8> uses;
    for (unsigned slot : slots)
      uses.push_back(match.values[slot].use_begin());
    while (slots.size() > 1) {
      for (auto [slot, use] : llvm::zip_equal(slots, uses)) {
        if (use == match.values[slot].use_end())
          return match.values[slot];
        ++use;
      }
    }
    return match.values[slots.front()];
  }

  bool runStep(size_t stepIndex) {
    if (stepIndex == plan.size())
      return checkConditions(match) && accept();
    const MatchStep &step = plan[stepIndex];
    if (step.kind == MatchStep::Kind::Producer) {
      Operation *producer = match.values[step.via.front()].getDefiningOp();
      return producer && tryOp(stepIndex, producer);
    }
    for (Operation *user : getLeastUsed(step.via).getUsers())
      if (tryOp(stepIndex, user))
        return true;
    return false;
  }

  const MatchPlan &plan;
  Block *block;
  Match &match;
  function_ref<bool()> accept;
};

} // namespace

bool fuse::drr::findMatch(const CompiledRule &rule, const MatchPlan &plan,
                          Operation *anchor, Match &match,
                          function_ref<bool()> accept) {
  match.start(rule);
  return Search(plan, anchor, match, accept).tryOp(0, anchor);
}

// Runs a search plan with backtracking. The search compares only pointers;
// attributes, shapes and constraints wait until the whole graph is found.

#include "Matcher.h"

#include "UserIndex.h"

using namespace mlir;
using namespace fuse::drr;

namespace {

class Search {
public:
  /// Without a block it searches for a part of a match: the ops found by one
  /// User step and those that hang on them, with all else null.
  Search(const MatchPlan &plan, Block *block, Match &match,
         function_ref<bool()> accept)
      : plan(plan), block(block), match(match), accept(accept) {}

  bool tryOp(size_t stepIndex, Operation *op) {
    const MatchStep &step = plan[stepIndex];
    const SourceOp &pattern = match.rule->source[step.op];
    if (op->getName() != pattern.info->name ||
        op->getNumOperands() != pattern.operands.size() ||
        op->getNumResults() != pattern.results.size())
      return false;
    if (block && isLocal(pattern) && op->getBlock() != block)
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
  /// What these ops read may come from an enclosing block.
  static bool isLocal(const SourceOp &pattern) {
    return pattern.isRewritten || pattern.isRoot;
  }

  bool unify(unsigned slot, bool binds, Value value) {
    if (binds)
      match.values[slot] = value;
    return match.values[slot] == value || !match.values[slot];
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

  /// A part ends where the search would need what is null, or would go through
  /// a value that many others may share.
  bool endsPart(const MatchStep &step) const {
    auto isOwn = [&](unsigned slot) {
      std::optional<unsigned> producer = match.rule->values[slot].producer;
      return producer && match.rule->source[*producer].isErased;
    };
    return llvm::any_of(step.via,
                        [&](unsigned slot) { return !match.values[slot]; }) ||
           (step.kind == MatchStep::Kind::User &&
            llvm::none_of(step.via, isOwn));
  }

  /// Makes null what the steps from `stepIndex` on would find.
  void forget(size_t stepIndex, Match &partial) const {
    for (const MatchStep &step : ArrayRef(plan).drop_front(stepIndex)) {
      const SourceOp &pattern = partial.rule->source[step.op];
      partial.ops[step.op] = nullptr;
      for (auto [slot, binds] : llvm::zip_equal(
               llvm::concat<const unsigned>(pattern.results, pattern.operands),
               step.binds))
        if (binds)
          partial.values[slot] = nullptr;
    }
  }

  /// Each side of a much-used value is checked alone before any are paired.
  /// Not inlined, so that the second match is off the stack at other times.
  LLVM_ATTRIBUTE_NOINLINE const UserIndex::List &
  getIndexedUsers(size_t stepIndex) const {
    const MatchStep &step = plan[stepIndex];
    const SourceOp &pattern = match.rule->source[step.op];
    std::array ends = {step.via.front(), step.via.back()};
    return match.users->get(
        step, pattern.info->name,
        {match.values[ends[0]], match.values[ends[1]]},
        isLocal(pattern) ? block : nullptr, [&] { return getLeastUsed(ends); },
        [&](Operation *user) {
          Match part;
          part.start(*match.rule);
          forget(0, part);
          return Search(plan, nullptr, part, {}).tryOp(stepIndex, user);
        });
  }

  bool runStep(size_t stepIndex) {
    if (!block && (stepIndex == plan.size() || endsPart(plan[stepIndex])))
      return checkFoundPart(match);
    if (stepIndex == plan.size())
      return checkConditions(match) && accept();
    const MatchStep &step = plan[stepIndex];
    if (step.kind == MatchStep::Kind::Producer) {
      Operation *producer = match.values[step.via.front()].getDefiningOp();
      return producer && tryOp(stepIndex, producer);
    }
    auto tryUser = [&](Operation *user) { return tryOp(stepIndex, user); };
    auto isMuchUsed = [&](unsigned slot) {
      return match.values[slot].hasNUsesOrMore(manyUses);
    };
    if (!match.users || !llvm::all_of(step.via, isMuchUsed))
      return llvm::any_of(getLeastUsed(step.via).getUsers(), tryUser);
    forget(stepIndex, match);
    return checkFoundPart(match) &&
           llvm::any_of(getIndexedUsers(stepIndex), tryUser);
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
  return Search(plan, anchor->getBlock(), match, accept).tryOp(0, anchor);
}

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

  /// Visits each part that has `user` for its step. It also holds the values
  /// that it shares with earlier steps.
  /// Not inlined, so that the second match is off the stack at other times.
  LLVM_ATTRIBUTE_NOINLINE void findParts(size_t stepIndex, Operation *user,
                                         UserIndex::PartVisitor visitor) const {
    Match part;
    part.start(*match.rule);
    forget(0, part);
    SmallVector<Value, 64> earlier(match.rule->numSourceValues);
    auto visitPart = [&] {
      auto own = part.values;
      for (auto [value, shared] : llvm::zip(part.values, earlier))
        if (shared)
          value = shared;
      visitor.visitPart(part);
      part.values = own;
      return false;
    };
    Search search(plan, nullptr, part, visitPart);
    search.sharedValues = earlier;
    search.visitOp = visitor.visitOp;
    search.tryOp(stepIndex, user);
  }

  bool tryOp(size_t stepIndex, Operation *op) {
    const MatchStep &step = plan[stepIndex];
    const SourceOp &pattern = match.rule->source[step.op];
    if (op->getName() != pattern.info->name ||
        op->getNumOperands() != pattern.operands.size() ||
        op->getNumResults() != pattern.results.size())
      return false;
    if (visitOp)
      visitOp(op);
    if (block && isLocal(pattern) && op->getBlock() != block)
      return false;
    if (isTaken(stepIndex, op))
      return false;
    match.ops[step.op] = op;

    for (auto [index, slot] : llvm::enumerate(pattern.results))
      if (!unify(slot, step.binds[index], op->getResult(index)) ||
          hasSurplusUses(match, slot))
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
    if (match.values[slot])
      return match.values[slot] == value;
    sharedValues[slot] = value;
    return true;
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

  SmallVector<Value, 8> getVia(const MatchStep &step) const {
    return llvm::map_to_vector<8>(
        step.via, [&](unsigned slot) { return match.values[slot]; });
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

  bool isIndexed(const MatchStep &step) const {
    return step.kind == MatchStep::Kind::User && match.users &&
           llvm::all_of(step.via, [&](unsigned slot) {
             return match.values[slot] &&
                    match.users->covers(match.values[slot]);
           });
  }

  bool findIndexed(size_t stepIndex, ArrayRef<size_t> facts,
                   function_ref<bool(Operation *)> visit) const {
    const MatchStep &step = plan[stepIndex];
    const SourceOp &pattern = match.rule->source[step.op];
    return match.users->findUser(
        {&step,
         pattern.info->name,
         {match.values[step.via.front()], match.values[step.via.back()]},
         isLocal(pattern) ? block : nullptr,
         facts,
         [&](Operation *user, UserIndex::PartVisitor visitor) {
           findParts(stepIndex, user, visitor);
         }},
        visit);
  }

  /// Each side of a much-used value is checked alone before any are paired.
  LLVM_ATTRIBUTE_NOINLINE bool tryIndexedUsers(size_t stepIndex) {
    forget(stepIndex, match);
    std::optional<Facts> facts = getFacts(match);
    if (!facts)
      return false;
    // A third root that is missing would be missing for every second one.
    for (size_t later : llvm::seq(stepIndex + 1, plan.size()))
      if (isIndexed(plan[later]) &&
          !findIndexed(later, *facts, [](Operation *) { return true; }))
        return false;
    return findIndexed(stepIndex, *facts,
                       [&](Operation *user) { return tryOp(stepIndex, user); });
  }

  bool runStep(size_t stepIndex) {
    if (!block && (stepIndex == plan.size() || endsPart(plan[stepIndex])))
      return accept();
    if (stepIndex == plan.size())
      return checkConditions(match) && accept();
    const MatchStep &step = plan[stepIndex];
    if (step.kind == MatchStep::Kind::Producer) {
      Operation *producer = match.values[step.via.front()].getDefiningOp();
      return producer && tryOp(stepIndex, producer);
    }
    if (isIndexed(step))
      return tryIndexedUsers(stepIndex);
    return llvm::any_of(
        getLeastUsed(getVia(step)).getUsers(),
        [&](Operation *user) { return tryOp(stepIndex, user); });
  }

  const MatchPlan &plan;
  Block *block;
  Match &match;
  function_ref<bool()> accept;
  /// By slot: what a part has in place of the values of earlier steps.
  MutableArrayRef<Value> sharedValues;
  function_ref<void(Operation *)> visitOp;
};

} // namespace

bool fuse::drr::findMatch(const CompiledRule &rule, const MatchPlan &plan,
                          Operation *anchor, Match &match,
                          function_ref<bool()> accept) {
  match.start(rule);
  return Search(plan, anchor->getBlock(), match, accept).tryOp(0, anchor);
}

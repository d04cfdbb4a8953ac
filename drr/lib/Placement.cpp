// Each new op gets a slot: the gap after its last operand, or after the first
// rewritten op. An op that must follow it but stands earlier sinks to the same
// slot, and so on until nothing is out of order. A topological sort of just
// those ops then orders each slot, or finds a cycle. The work thus depends on
// what moves, not on how far apart the matched ops are.
//
// "Must follow" means reading a value, or being the next op with side effects.

#include "Placement.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <queue>

using namespace mlir;
using namespace fuse::drr;

/// Whether the op says that it may be undefined, as a division is.
static bool mayTrap(Operation *op) {
  return isa<ConditionallySpeculatable>(op) && !isSpeculatable(op);
}

namespace {

class Placement {
public:
  Placement(const Match &match, ArrayRef<Operation *> newOps, Block *block,
            OpOrder &order)
      : match(match), rule(*match.rule), newOps(newOps), block(block),
        order(order) {}

  std::optional<SmallVector<Move>> run() {
    match.refusal = {Refusal::Kind::EffectOrder};
    SmallVector<Operation *, 16> spanned;
    for (auto [pattern, op] : llvm::zip_equal(rule.source, match.ops)) {
      bool hasEffects = !isMemoryEffectFree(op);
      if (hasEffects && op->getBlock() != block)
        return std::nullopt;
      if (hasEffects && !llvm::is_contained(oldEffects, op))
        oldEffects.push_back(op);
      if (hasEffects || pattern.isRewritten || pattern.isRoot)
        spanned.push_back(op);
    }
    order.cover(spanned);
    for (Operation *op : newOps)
      if (!isMemoryEffectFree(op))
        newEffects.push_back(op);
    if (!canReplaceEffects())
      return std::nullopt;

    match.refusal = {Refusal::Kind::Cycle};
    seed();
    while (!worklist.empty()) {
      Node node = nodes[worklist.pop_back_val()];
      forEachFollower(node.op, node.slot,
                      [&](Operation *follower) { sink(follower, node.slot); });
    }
    return sort();
  }

private:
  /// A new op, or one that moves. It goes right after the op `slot`.
  struct Node {
    Operation *op;
    Operation *slot;
  };

  /// An op with no position lies outside the match's span: before it if a
  /// matched op reads it, and after it otherwise.
  uint64_t position(Operation *op) const { return order.getPosition(op); }

  Operation *getLater(Operation *slot, Operation *producer) const {
    return producer && producer->getBlock() == block &&
                   position(producer) > position(slot)
               ? producer
               : slot;
  }

  /// The matched ops' effects must come in the source's order, with no others
  /// between them. New effects take the place of the last ones.
  bool canReplaceEffects() const {
    for (size_t index = 1; index < oldEffects.size(); ++index) {
      Operation *earlier = oldEffects[index - 1], *later = oldEffects[index];
      if (position(earlier) > position(later))
        return false;
      for (Operation *op = earlier->getNextNode(); op != later;
           op = op->getNextNode())
        if (!isMemoryEffectFree(op))
          return false;
      if (!newEffects.empty() && match.isErased(earlier) &&
          !match.isErased(later))
        return false;
    }
    return true;
  }

  void seed() {
    Operation *first = nullptr;
    for (auto [pattern, op] : llvm::zip_equal(rule.source, match.ops))
      if (pattern.isRewritten && (!first || position(op) < position(first)))
        first = op;
    for (Operation *op : newOps) {
      Operation *slot = first;
      for (Value operand : op->getOperands())
        slot = getLater(slot, operand.getDefiningOp());
      if (!oldEffects.empty() && llvm::is_contained(newEffects, op))
        slot = getLater(slot, oldEffects.back());
      // An assertion may stand between the first op and the one that it guards.
      if (mayTrap(op))
        for (auto [pattern, old] : llvm::zip_equal(rule.source, match.ops))
          if (pattern.isRewritten && mayTrap(old))
            slot = getLater(slot, old);
      addNode(op, slot);
    }
    // A forwarded value may be defined after the users that it gains.
    for (const ValueSlot &value : rule.values) {
      if (!value.replacement || *value.replacement >= rule.numSourceValues)
        continue;
      Operation *producer = match.values[*value.replacement].getDefiningOp();
      if (getLater(first, producer) != first)
        forEachGainedUser(producer,
                          [&](Operation *user) { sink(user, producer); });
    }
  }

  void addNode(Operation *op, Operation *slot) {
    nodeOf[op] = nodes.size();
    worklist.push_back(nodes.size());
    nodes.push_back({op, slot});
  }

  /// Makes `op` come no earlier than `slot`.
  void sink(Operation *op, Operation *slot) {
    auto found = nodeOf.find(op);
    if (found == nodeOf.end()) {
      if (position(op) && position(op) <= position(slot))
        addNode(op, slot);
    } else if (position(nodes[found->second].slot) < position(slot)) {
      nodes[found->second].slot = slot;
      worklist.push_back(found->second);
    }
  }

  void forEachUser(Value value, function_ref<void(Operation *)> visit) const {
    for (Operation *user : value.getUsers()) {
      if (!llvm::is_contained(newOps, user))
        user = block->findAncestorOpInBlock(*user);
      if (user && !match.isErased(user))
        visit(user);
    }
  }

  /// Visits the users of the values that results of `op` replace.
  void forEachGainedUser(Operation *op,
                         function_ref<void(Operation *)> visit) const {
    for (auto [slot, value] : llvm::zip_equal(rule.values, match.values))
      if (slot.replacement &&
          match.values[*slot.replacement].getDefiningOp() == op)
        forEachUser(value, visit);
  }

  /// Returns the op whose effects follow those of `op`, if it could be at or
  /// before `slot`.
  Operation *getNextEffect(Operation *op, Operation *slot) const {
    if (const auto *found = llvm::find(newEffects, op);
        found != newEffects.end()) {
      if (op != newEffects.back())
        return found[1];
      if (oldEffects.empty())
        return nullptr;
      op = oldEffects.back();
    }
    while (op != slot) {
      op = op->getNextNode();
      if (isMemoryEffectFree(op))
        continue;
      if (!match.isErased(op))
        return op;
      if (!newEffects.empty())
        return newEffects.front();
    }
    return nullptr;
  }

  void forEachFollower(Operation *op, Operation *slot,
                       function_ref<void(Operation *)> visit) const {
    for (Value result : op->getResults())
      forEachUser(result, visit);
    forEachGainedUser(op, visit);
    if (isMemoryEffectFree(op))
      return;
    if (Operation *next = getNextEffect(op, slot))
      visit(next);
    if (!newEffects.empty() && !oldEffects.empty() && op == oldEffects.back())
      visit(newEffects.front());
  }

  Block::iterator getPointAfter(Operation *slot) const {
    Block::iterator point = std::next(slot->getIterator());
    while (point != block->end() && nodeOf.contains(&*point))
      ++point;
    return point;
  }

  /// Kahn's algorithm. Where it is free to, it puts new ops first and keeps the
  /// others in their order.
  std::optional<SmallVector<Move>> sort() const {
    SmallVector<SmallVector<unsigned, 2>, 4> followers(nodes.size());
    SmallVector<unsigned> numWaits(nodes.size());
    for (auto [node, list] : llvm::zip_equal(nodes, followers)) {
      forEachFollower(node.op, node.slot, [&, &list = list](Operation *op) {
        if (auto found = nodeOf.find(op); found != nodeOf.end()) {
          list.push_back(found->second);
          ++numWaits[found->second];
        }
      });
    }

    using Key = std::tuple<uint64_t, uint64_t, unsigned>;
    std::priority_queue<Key, SmallVector<Key, 8>, std::greater<>> ready;
    auto release = [&](unsigned index) {
      if (numWaits[index] == 0)
        ready.emplace(position(nodes[index].slot), position(nodes[index].op),
                      index);
    };
    llvm::for_each(llvm::seq<unsigned>(nodes.size()), release);

    SmallVector<Move> moves;
    Operation *slot = nullptr;
    while (!ready.empty()) {
      unsigned index = std::get<2>(ready.top());
      ready.pop();
      const Node &node = nodes[index];
      moves.push_back({node.op, node.slot == slot ? moves.back().before
                                                  : getPointAfter(node.slot)});
      slot = node.slot;
      for (unsigned follower : followers[index]) {
        --numWaits[follower];
        release(follower);
      }
    }
    if (moves.size() != nodes.size())
      return std::nullopt;
    return moves;
  }

  const Match &match;
  const CompiledRule &rule;
  ArrayRef<Operation *> newOps;
  Block *block;
  OpOrder &order;
  /// The matched and the new ops that have side effects, in the rule's order.
  SmallVector<Operation *> oldEffects, newEffects;
  SmallVector<Node, 8> nodes;
  llvm::SmallDenseMap<Operation *, unsigned, 16> nodeOf;
  SmallVector<unsigned> worklist;
};

} // namespace

std::optional<SmallVector<Move>>
fuse::drr::planPlacement(const Match &match, ArrayRef<Operation *> newOps,
                         Block *block, OpOrder &order) {
  return Placement(match, newOps, block, order).run();
}

// Each new op gets a slot: the gap after its last operand, or after the first
// rewritten op. An op that must follow it but stands earlier sinks to the same
// slot, and so on until nothing is out of order. A topological sort of just
// those ops then orders each slot, or finds a cycle. The work thus depends on
// what moves, not on how far apart the matched ops are.
//
// "Must follow" means reading a value, or being the next op with side effects.

#include "Placement.h"

#include "Effects.h"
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
    if (!coverAndOrderEffects())
      return std::nullopt;
    match.refusal = {Refusal::Kind::Cycle};
    placeNewOps();
    if (runs.empty() && precedesAllUsers())
      return getMovesOfNewOps();

    indexMatch();
    // A forwarded value may be defined after the users that it gains.
    forEachForwardedProducer([&](Operation *producer) {
      forEachGainedUser(producer,
                        [&](Operation *user) { sink(user, producer); });
    });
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

  bool coverAndOrderEffects() {
    EffectRun whole;
    llvm::SmallPtrSet<Operation *, 4> seen;
    SmallVector<Operation *, 16> spanned;
    for (auto [pattern, op] : llvm::zip_equal(rule.source, match.ops)) {
      bool hasEffects = pattern.info->hasEffects(op);
      if (hasEffects && op->getBlock() != block)
        return false;
      if (hasEffects && seen.insert(op).second)
        whole.oldOps.push_back(op);
      if (hasEffects || pattern.isRewritten || pattern.isRoot)
        spanned.push_back(op);
    }
    std::reverse(spanned.begin(), spanned.end());
    order.cover(spanned);
    for (auto [pattern, op] : llvm::zip_equal(rule.result, newOps))
      if (pattern.info->hasEffects(op))
        whole.newOps.push_back(op);
    if (whole.oldOps.empty() && whole.newOps.empty())
      return true;

    std::optional<EffectRuns> planned =
        planEffects(match, std::move(whole), order);
    if (!planned)
      return false;
    runs = std::move(*planned);
    for (const EffectRun &run : runs)
      for (Operation *op :
           llvm::concat<Operation *const>(run.oldOps, run.newOps))
        runOf[op] = &run;
    return true;
  }

  /// An assertion may stand between the first op and the one that it guards.
  Operation *getSlotForTraps() {
    if (!slotForTraps) {
      slotForTraps = first;
      for (auto [pattern, op] : llvm::zip_equal(rule.source, match.ops))
        if (pattern.isRewritten && mayTrap(op))
          slotForTraps = getLater(slotForTraps, op);
    }
    return slotForTraps;
  }

  void placeNewOps() {
    for (auto [pattern, op] : llvm::zip_equal(rule.source, match.ops))
      if (pattern.isRewritten && (!first || position(op) < position(first)))
        first = op;
    for (Operation *op : newOps) {
      Operation *slot = mayTrap(op) ? getSlotForTraps() : first;
      for (Value operand : op->getOperands()) {
        Operation *producer = operand.getDefiningOp();
        bool isNew = producer && producer->getBlock() == op->getBlock();
        slot = getLater(slot,
                        isNew ? nodes[nodeOf.lookup(producer)].slot : producer);
      }
      if (const EffectRun *run = runOf.lookup(op); run && !run->oldOps.empty())
        slot = getLater(slot, run->oldOps.back());
      addNode(op, slot);
    }
  }

  /// Visits those that come after the first rewritten op.
  void forEachForwardedProducer(function_ref<void(Operation *)> visit) const {
    for (const ValueSlot &value : rule.values) {
      if (!value.replacement || *value.replacement >= rule.numSourceValues)
        continue;
      Operation *producer = match.values[*value.replacement].getDefiningOp();
      if (getLater(first, producer) != first)
        visit(producer);
    }
  }

  /// Whether all replacements are ready where the first replaced value was, so
  /// that nothing else need move. They usually are.
  bool precedesAllUsers() const {
    Operation *last = first;
    for (const Node &node : nodes)
      last = getLater(last, node.slot);
    forEachForwardedProducer(
        [&](Operation *producer) { last = getLater(last, producer); });
    for (auto [slot, value] : llvm::zip_equal(rule.values, match.values))
      if (slot.replacement && position(value.getDefiningOp()) < position(last))
        return false;
    return true;
  }

  SmallVector<Move> getMovesOfNewOps() {
    if (nodes.size() > 1)
      llvm::stable_sort(nodes, [&](const Node &lhs, const Node &rhs) {
        return position(lhs.slot) < position(rhs.slot);
      });
    return llvm::map_to_vector(nodes, [](const Node &node) {
      return Move{node.op, std::next(node.slot->getIterator())};
    });
  }

  void indexMatch() {
    for (auto [pattern, op] : llvm::zip_equal(rule.source, match.ops))
      if (pattern.isErased)
        erased.insert(op);
    for (auto [slot, value] : llvm::zip_equal(rule.values, match.values))
      if (slot.replacement)
        replacedBy[match.values[*slot.replacement].getDefiningOp()].push_back(
            value);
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
      if (!nodeOf.contains(user))
        user = block->findAncestorOpInBlock(*user);
      if (user && !erased.contains(user))
        visit(user);
    }
  }

  /// Visits the users of the values that results of `op` replace.
  void forEachGainedUser(Operation *op,
                         function_ref<void(Operation *)> visit) const {
    if (auto found = replacedBy.find(op); found != replacedBy.end())
      for (Value value : found->second)
        forEachUser(value, visit);
  }

  /// Returns the op whose effects follow those of `op`, if it could be at or
  /// before `slot`.
  Operation *getNextEffect(Operation *op, Operation *slot) const {
    if (op->getBlock() != block) {
      const EffectRun &run = *runOf.lookup(op);
      if (op != run.newOps.back()) {
        do
          op = op->getNextNode();
        while (!runOf.contains(op));
        return op;
      }
      if (run.oldOps.empty())
        return nullptr;
      op = run.oldOps.back();
    }
    while (op != slot) {
      op = op->getNextNode();
      if (isMemoryEffectFree(op))
        continue;
      if (!erased.contains(op))
        return op;
      if (const EffectRun &run = *runOf.lookup(op); !run.newOps.empty())
        return run.newOps.front();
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
    const EffectRun *run = runOf.lookup(op);
    if (run && !run->newOps.empty() && !run->oldOps.empty() &&
        op == run->oldOps.back())
      visit(run->newOps.front());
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
  /// The first rewritten op in the block.
  Operation *first = nullptr;
  Operation *slotForTraps = nullptr;
  EffectRuns runs;
  /// For the matched and the new ops that have side effects.
  DenseMap<Operation *, const EffectRun *> runOf;
  llvm::SmallPtrSet<Operation *, 8> erased;
  /// By the producer of their replacement.
  DenseMap<Operation *, SmallVector<Value, 1>> replacedBy;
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

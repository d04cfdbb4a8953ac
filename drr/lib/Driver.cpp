// The engine's own greedy driver. A sweep tries every op, last to first. Then
// rounds try just the ops near a change, so that a chain of rewrites that
// enable one another costs no sweep each. A phase ends with a sweep that
// changes nothing, which proves the fixed point.

#include "Diagnostics.h"
#include "Rewriter.h"
#include "RuleIndex.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <set>

using namespace mlir;
using namespace fuse::drr;

/// More rewrites than this count as a loop.
constexpr uint64_t baseBudget = 10'000;
constexpr uint64_t budgetPerOp = 64;

namespace {

/// A stack of distinct ops, from which an erased one drops out in O(1).
class OpStack {
public:
  void push(Operation *op) {
    if (indices.try_emplace(op, ops.size()).second)
      ops.push_back(op);
  }

  void remove(Operation *op) {
    if (auto found = indices.find(op); found != indices.end()) {
      ops[found->second] = nullptr;
      indices.erase(found);
    }
  }

  /// Returns null when none is left.
  Operation *pop() {
    while (!ops.empty()) {
      if (Operation *op = ops.pop_back_val()) {
        indices.erase(op);
        return op;
      }
    }
    return nullptr;
  }

private:
  SmallVector<Operation *> ops;
  DenseMap<Operation *, size_t> indices;
};

class Driver : RewriterBase::Listener {
public:
  Driver(Operation *root, const RuleIndex &index, const ApplyOptions &options)
      : root(root), index(index), options(options),
        rewriter(root->getContext(), this), lastFired(index.rules.size()) {}

  FailureOr<uint64_t> run() {
    std::set<unsigned> phases;
    for (const RuleIndex::Entry &entry : index.rules) {
      enabled.push_back(options.enables(entry.rule->form));
      if (enabled.back())
        phases.insert(entry.phase);
    }
    for (unsigned next : phases) {
      phase = next;
      if (failed(runPhase()))
        return failure();
    }
    return numRewrites;
  }

private:
  LogicalResult runPhase() {
    uint64_t numBeforeSweep = 0;
    do {
      numBeforeSweep = numRewrites;
      for (std::vector<Operation *> ops = collectAll(); !ops.empty();
           ops = collectNearChanges())
        if (failed(visitInReverse(ops)))
          return failure();
    } while (numRewrites != numBeforeSweep);
    return success();
  }

  bool isAnchor(Operation *op) const {
    return op != root && index.candidates.contains(op->getName());
  }

  std::vector<Operation *> collectAll() {
    std::vector<Operation *> ops;
    uint64_t numOps = 0;
    root->walk([&](Operation *op) {
      ++numOps;
      if (isAnchor(op))
        ops.push_back(op);
    });
    if (budget == 0)
      budget = baseBudget + budgetPerOp * numOps;
    return ops;
  }

  /// A match that holds a changed op is anchored at it or a little below it.
  std::vector<Operation *> collectNearChanges() {
    llvm::SetVector<Operation *> near;
    while (Operation *op = changed.pop())
      near.insert(op);
    size_t expanded = 0;
    for (size_t depth = 1; depth < index.maxSourceSize; ++depth)
      for (size_t end = near.size(); expanded < end; ++expanded)
        if (index.innerOps.contains(near[expanded]->getName()))
          near.insert_range(near[expanded]->getUsers());

    std::vector<std::pair<uint64_t, Operation *>> anchors;
    for (Operation *op : near) {
      if (!isAnchor(op))
        continue;
      order.cover(op);
      anchors.emplace_back(order.getPosition(op), op);
    }
    llvm::stable_sort(anchors, llvm::less_first());
    auto ops = llvm::make_second_range(anchors);
    return {ops.begin(), ops.end()};
  }

  LogicalResult visitInReverse(ArrayRef<Operation *> ops) {
    erased = {};
    for (Operation *op : llvm::reverse(ops)) {
      if (erased.contains(op) || !rewriteAt(op))
        continue;
      while (Operation *unused = maybeUnused.pop())
        if (isOpTriviallyDead(unused))
          rewriter.eraseOp(unused);
      if (numRewrites > budget)
        return reportLoop();
    }
    return success();
  }

  bool rewriteAt(Operation *op) {
    Location loc = op->getLoc();
    for (auto [id, plan] : index.candidates.find(op->getName())->second) {
      const RuleIndex::Entry &entry = index.rules[id];
      if (entry.phase <= phase && enabled[id] &&
          ruleRewriter.apply(*entry.rule, *plan, op)) {
        lastFired[id] = ++numRewrites;
        if (options.onRewrite)
          options.onRewrite(entry.rule->form, loc);
        return true;
      }
    }
    return false;
  }

  /// Blames the rules that were still firing in the budget's second half.
  LogicalResult reportLoop() const {
    SmallVector<const Rule *> rules;
    for (auto [entry, time] : llvm::zip_equal(index.rules, lastFired))
      if (time > budget / 2)
        rules.push_back(&entry.rule->form);
    InFlightDiagnostic error = emitError(root->getLoc())
                               << "the rules loop, with no fixed point after "
                               << budget << " rewrites: ";
    llvm::interleaveComma(rules, error,
                          [&](const Rule *rule) { error << rule->name; });
    for (const Rule *rule : rules)
      error.attachNote(
          ErrorReporter(root->getContext(), rule->file).getLocation(rule->loc))
          << "'" << rule->name << "' is defined here";
    return error;
  }

  void notifyOperationInserted(Operation *op,
                               OpBuilder::InsertPoint previous) override {
    order.notifyInserted(op);
    changed.push(op);
    if (!previous.isSet())
      maybeUnused.push(op);
  }

  void notifyOperationModified(Operation *op) override { changed.push(op); }

  void notifyOperationErased(Operation *op) override {
    for (Value operand : op->getOperands()) {
      Operation *producer = operand.getDefiningOp();
      if (producer && root->isProperAncestor(producer)) {
        changed.push(producer);
        maybeUnused.push(producer);
      }
    }
    changed.remove(op);
    maybeUnused.remove(op);
    order.notifyErased(op);
    erased.insert(op);
  }

  Operation *root;
  const RuleIndex &index;
  const ApplyOptions &options;
  /// By rule.
  std::vector<bool> enabled;
  IRRewriter rewriter;
  OpOrder order{OpOrder::Extent::Blocks};
  RuleRewriter ruleRewriter{rewriter, order};

  unsigned phase = 0;
  uint64_t numRewrites = 0;
  uint64_t budget = 0;
  std::vector<uint64_t> lastFired;
  OpStack changed, maybeUnused;
  /// The ops erased during this visit. A new op may reuse an address, but is
  /// not among those being visited.
  DenseSet<Operation *> erased;
};

} // namespace

FailureOr<uint64_t> fuse::drr::applyToFixedPoint(Operation *root,
                                                 const RuleIndex &index,
                                                 const ApplyOptions &options) {
  return Driver(root, index, options).run();
}

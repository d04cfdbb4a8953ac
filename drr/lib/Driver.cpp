// The engine's own greedy driver. It takes each isolated region through the
// phases. A phase sweeps the region once, last op first. From then on a match
// can only be near a change, or at an op where the decision tree left a
// candidate, so the phase goes back to just those until none can be rewritten.

#include "Driver.h"

#include "Diagnostics.h"
#include "Matcher.h"
#include "Rewriter.h"
#include "Sweep.h"
#include "UserIndex.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <set>

using namespace mlir;
using namespace fuse::drr;

/// More rewrites than this count as a loop. One of many rounds counts as that
/// many, since a loop could double them each time.
constexpr uint64_t baseBudget = 10'000;
constexpr uint64_t budgetPerOp = 64;
/// Each op of a match of many rounds leads to much the same rivals.
constexpr size_t maxRivalAnchors = 64;

static void forEachOp(Region &region, function_ref<void(Operation *)> visit) {
  Sweep sweep(region);
  while (Operation *op = sweep.next())
    visit(op);
}

/// Whether `larger` has more ops than `match`, with all that that rewrites.
static bool contains(const Match &larger, const Match &match) {
  llvm::SmallPtrSet<Operation *, 32> ops(llvm::from_range, larger.ops);
  for (auto [pattern, op] : llvm::zip_equal(match.rule->source, match.ops))
    if (pattern.isRewritten && !ops.contains(op))
      return false;
  return larger.ops.size() > match.ops.size() ||
         larger.rule->benefit > match.rule->benefit;
}

namespace {

/// A stack of distinct ops, from which an erased one drops out in O(1).
class OpStack {
public:
  void push(Operation *op) {
    if (indices.try_emplace(op, ops.size()).second)
      ops.push_back(op);
  }

  void remove(Operation *op) {
    if (indices.empty())
      return;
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

  bool empty() const { return indices.empty(); }

private:
  SmallVector<Operation *> ops;
  DenseMap<Operation *, size_t> indices;
};

/// MLIR's own way to erase an op is made for ops with regions.
class QuickRewriter : public IRRewriter {
public:
  using IRRewriter::IRRewriter;

  void eraseOp(Operation *op) override {
    if (op->getNumRegions() != 0)
      return IRRewriter::eraseOp(op);
    cast<Listener>(getListener())->notifyOperationErased(op);
    op->erase();
  }
};

class Driver : RewriterBase::ForwardingListener {
public:
  Driver(MLIRContext *context, const RuleIndex &index,
         const ApplyOptions &options, OpBuilder::Listener *host)
      : ForwardingListener(host), index(index), options(options),
        rewriter(context, this), lastFired(index.rules.size()) {
    for (const RuleIndex::Entry &entry : index.rules) {
      enabled.push_back(options.enables(entry.rule->form));
      if (enabled.back())
        phases.insert(entry.phase);
    }
    attempt.users = probe.users = &users;
    attempt.cache = probe.cache = &cache;
  }

  /// Appends to `isolated` the isolated ops that are left in the region.
  LogicalResult run(Region &newRegion, SmallVectorImpl<Operation *> &isolated) {
    region = &newRegion;
    order = OpOrder(OpOrder::Extent::Blocks);
    spentBeforeRegion = spent;
    budget = 0;
    growth = 0;
    for (unsigned next : phases) {
      phase = next;
      if (failed(runPhase()))
        return failure();
    }
    while (Operation *op = nested.pop())
      isolated.push_back(op);
    return success();
  }

  void eraseAllUnused(Region &newRegion) {
    region = &newRegion;
    forEachOp(*region, [&](Operation *op) {
      if (op->use_empty())
        maybeUnused.push(op);
    });
    eraseUnused();
    eraseIdleParents();
  }

  uint64_t getNumRewrites() const { return numRewrites; }

private:
  LogicalResult runPhase() {
    users.clear();
    uint64_t numBeforeRetry = numRewrites;
    isSweeping = true;
    sweep = Sweep(*region);
    while (Operation *op = sweep.next()) {
      if (isIsolated(op))
        nested.push(op);
      if (failed(visit(op)))
        return failure();
    }
    isSweeping = false;
    while (numRewrites != numBeforeRetry) {
      numBeforeRetry = numRewrites;
      eraseIdleParents();
      users.clear();
      collectAgain(/*withRefused=*/true);
      for (; !pending.empty(); collectAgain(/*withRefused=*/false))
        while (Operation *op = pending.pop())
          if (failed(visit(op)))
            return failure();
    }
    refused = {};
    return success();
  }

  /// Tries the candidates that are on, until `accept` takes a match. An op that
  /// has some but yields no such match is noted as refused.
  template <typename Accept>
  bool findAt(Operation *op, Match &match, Accept accept) {
    bool hasCandidate = false;
    for (auto [id, plan] : index.findCandidates(op, &cache, phase)) {
      const RuleIndex::Entry &entry = index.rules[id];
      if (!enabled[id])
        continue;
      hasCandidate = true;
      if (findAnyMatch(
              *entry.rule, *plan, op, match,
              [&, id = id](Match &found) { return accept(id, found); }))
        return true;
    }
    if (hasCandidate)
      refused.push(op);
    return false;
  }

  /// Only the ops that now match are put in order, since that may take
  /// numbering their block.
  void collectAgain(bool withRefused) {
    RuleIndex::OpSet ops;
    while (Operation *op = changed.pop())
      ops.insert(op);
    index.addDownstream(ops, index.maxSourceSize);
    while (Operation *op = withRefused ? refused.pop() : nullptr)
      ops.insert(op);

    SmallVector<std::pair<uint64_t, Operation *>> ready;
    for (Operation *op : ops)
      if (findAt(op, probe, [](unsigned, Match &) { return true; }))
        ready.emplace_back(0, op);
    if (ready.size() > 1) {
      for (auto &[position, op] : ready)
        position = order.getPositionInBlock(op);
      llvm::stable_sort(ready, llvm::less_first());
    }
    for (Operation *op : llvm::make_second_range(ready))
      pending.push(op);
  }

  /// Applies the first rule that can be. If that would destroy a larger match,
  /// it goes to that instead, and the op is tried again later.
  LogicalResult visit(Operation *op) {
    SmallVector<Operation *, 4> waiting;
    while (true) {
      Operation *larger = nullptr;
      if (!findAt(op, attempt, [&](unsigned id, Match &match) {
            larger = findLarger(match, op, waiting);
            if (!larger)
              larger = findFuller(*index.rules[id].rule, match, op, waiting);
            return larger || rewrite(id, match, op);
          }))
        return success();
      if (!larger)
        break;
      waiting.push_back(op);
      changed.push(op);
      op = larger;
    }
    eraseUnused();
    return isOverBudget() ? reportLoop() : success();
  }

  /// A larger match that is anchored further down has had its turn, but may
  /// have been completed by a rewrite since.
  Operation *findLarger(const Match &match, Operation *anchor,
                        ArrayRef<Operation *> waiting) {
    size_t numRewritten = llvm::count_if(
        match.rule->source, [](const SourceOp &op) { return op.isRewritten; });
    // Each step downstream adds an op to those of `match`.
    if (numRewritten >= index.maxSourceSize ||
        (isSweeping && refused.empty() && changed.empty()))
      return nullptr;
    RuleIndex::OpSet ops;
    ops.insert(anchor);
    index.addDownstream(ops, index.maxSourceSize - numRewritten);
    for (Operation *op : llvm::reverse(ops.getArrayRef().drop_front())) {
      // Only in a graph region can the way downstream lead back.
      if (!llvm::is_contained(waiting, op) &&
          findAt(op, probe, [&](unsigned, Match &other) {
            return contains(other, match) && ruleRewriter.canRewrite(other, op);
          }))
        return op;
    }
    return nullptr;
  }

  /// A rule with several roots may have a fuller variant that wants some of the
  /// same ops, and is anchored beside `anchor` rather than below it.
  Operation *findFuller(const CompiledRule &rule, const Match &match,
                        Operation *anchor, ArrayRef<Operation *> waiting) {
    if (rule.form.variant.empty() ||
        (rule.plans.size() == 1 && !rule.repetition))
      return nullptr;
    llvm::SmallPtrSet<Operation *, 32> taken;
    RuleIndex::OpSet ops;
    for (auto [pattern, op] : llvm::zip_equal(match.rule->source, match.ops))
      if (pattern.isRewritten && taken.insert(op).second &&
          ops.size() < maxRivalAnchors)
        ops.insert(op);
    index.addDownstream(ops, index.maxSourceSize);
    for (Operation *op : llvm::reverse(ops)) {
      if (op == anchor || llvm::is_contained(waiting, op))
        continue;
      if (findAt(op, probe, [&](unsigned id, Match &other) {
            const Rule &rival = index.rules[id].rule->form;
            return other.ops.size() > match.ops.size() &&
                   rival.name == rule.form.name &&
                   rival.file == rule.form.file &&
                   llvm::any_of(other.ops,
                                [&](Operation *wanted) {
                                  return taken.contains(wanted);
                                }) &&
                   ruleRewriter.canRewrite(other, op);
          }))
        return op;
    }
    return nullptr;
  }

  bool rewrite(unsigned id, Match &match, Operation *anchor) {
    // A retry of all that was refused follows the sweep anyway. Later,
    // following each change spares a retry for each link of a chain of rewrites
    // that enable one another.
    tracksChanges = !isSweeping || index.canMakeCandidates(*match.rule);
    Location loc = anchor->getLoc();
    bool stays = !match.isErased(anchor);
    uint64_t cost = std::max<uint64_t>(
        1, match.ops.size() / index.rules[id].rule->source.size());
    if (!ruleRewriter.rewrite(match, anchor))
      return false;
    if (stays)
      changed.push(anchor);
    ++numRewrites;
    lastFired[id] = spent += cost;
    if (options.onRewrite)
      options.onRewrite(match.rule->form, loc);
    return true;
  }

  /// Counts the region's ops only once their number matters.
  bool isOverBudget() {
    if (spent - spentBeforeRegion <= baseBudget)
      return false;
    if (budget == 0) {
      int64_t numOps = -growth;
      forEachOp(*region, [&](Operation *) { ++numOps; });
      budget = baseBudget + budgetPerOp * std::max<int64_t>(numOps, 0);
    }
    return spent - spentBeforeRegion > budget;
  }

  void eraseUnused() {
    while (Operation *op = maybeUnused.pop())
      if (isOpTriviallyDead(op))
        rewriter.eraseOp(op);
  }

  /// To tell that takes a walk of the body, so it is not done for each rewrite.
  void eraseIdleParents() {
    while (Operation *op = maybeIdle.pop()) {
      maybeUnused.push(op);
      eraseUnused();
    }
    ruleRewriter.notifyErased();
  }

  /// Blames the rules that were still firing in the budget's second half.
  LogicalResult reportLoop() const {
    SmallVector<const Rule *> rules;
    for (auto [entry, time] : llvm::zip_equal(index.rules, lastFired))
      if (time > spentBeforeRegion + budget / 2)
        rules.push_back(&entry.rule->form);
    rules.erase(llvm::unique(rules,
                             [](const Rule *lhs, const Rule *rhs) {
                               return lhs->name == rhs->name &&
                                      lhs->file == rhs->file;
                             }),
                rules.end());
    InFlightDiagnostic error = emitError(region->getLoc())
                               << "the rules loop, with no fixed point after "
                               << budget << " rewrites: ";
    llvm::interleaveComma(rules, error,
                          [&](const Rule *rule) { error << rule->name; });
    for (const Rule *rule : rules)
      error.attachNote(ErrorReporter(region->getContext(), rule->file)
                           .getLocation(rule->loc))
          << "'" << rule->name << "' is defined here";
    return error;
  }

  void notifyOperationInserted(Operation *op,
                               OpBuilder::InsertPoint previous) override {
    ForwardingListener::notifyOperationInserted(op, previous);
    order.notifyInserted(op);
    if (previous.isSet()) {
      sweep.notifyMoved(op, previous);
    } else {
      ++growth;
      users.notifyOperands(op);
      maybeUnused.push(op);
    }
    // The sweep may miss the op, and its body.
    auto note = [&](Operation *missed) {
      changed.push(missed);
      if (isIsolated(missed))
        nested.push(missed);
    };
    if (tracksChanges || previous.isSet() || op->getNumRegions() != 0)
      note(op);
    if (!isIsolated(op))
      for (Region &body : op->getRegions())
        forEachOp(body, note);
  }

  void notifyOperationModified(Operation *op) override {
    ForwardingListener::notifyOperationModified(op);
    users.notifyOperands(op);
    if (tracksChanges)
      changed.push(op);
  }

  void notifyOperationErased(Operation *op) override {
    ForwardingListener::notifyOperationErased(op);
    for (Value operand : op->getOperands()) {
      Operation *producer = operand.getDefiningOp();
      if (!producer)
        continue;
      bool isLastUser = llvm::all_of(
          operand.getUsers(), [&](Operation *user) { return user == op; });
      // Losing a user matters only to a value that has few.
      bool isChanged = !isSweeping && !operand.hasNUsesOrMore(manyUses);
      if ((!isLastUser && !isChanged) ||
          !region->isAncestor(producer->getParentRegion()))
        continue;
      if (isChanged)
        changed.push(producer);
      if (isLastUser)
        maybeUnused.push(producer);
    }
    // This may have been the last effect that kept an unused loop alive.
    for (Operation *inner = op; inner->getParentRegion() != region &&
                                region->isAncestor(inner->getParentRegion());) {
      inner = inner->getParentOp();
      maybeIdle.push(inner);
    }
    --growth;
    sweep.notifyErased(op);
    cache.constants.forget(op);
    for (OpStack *stack :
         {&pending, &refused, &changed, &maybeUnused, &maybeIdle, &nested})
      stack->remove(op);
    order.notifyErased(op);
    users.notifyErased(op);
  }

  const RuleIndex &index;
  const ApplyOptions &options;
  /// By rule.
  std::vector<bool> enabled;
  std::set<unsigned> phases;
  QuickRewriter rewriter;
  OpOrder order{OpOrder::Extent::Blocks};
  UserIndex users;
  ReadCache cache;
  Sweep sweep;
  RuleRewriter ruleRewriter{rewriter, order};
  Match attempt, probe;

  Region *region = nullptr;
  unsigned phase = 0;
  bool isSweeping = true;
  bool tracksChanges = false;
  uint64_t numRewrites = 0, spent = 0, spentBeforeRegion = 0, budget = 0;
  /// The ops made in this region, less those erased.
  int64_t growth = 0;
  std::vector<uint64_t> lastFired;
  /// The ops to try again now, and those with a candidate that did not apply.
  OpStack pending, refused;
  OpStack changed, maybeUnused, maybeIdle, nested;
};

} // namespace

FailureOr<uint64_t> fuse::drr::applyToFixedPoint(Operation *root,
                                                 const RuleIndex &index,
                                                 const ApplyOptions &options) {
  Driver driver(root->getContext(), index, options, /*host=*/nullptr);
  SmallVector<Operation *> isolated = {root};
  for (size_t next = 0; next < isolated.size(); ++next)
    for (Region &region : isolated[next]->getRegions())
      if (failed(driver.run(region, isolated)))
        return failure();
  return driver.getNumRewrites();
}

LogicalResult fuse::drr::applyForHost(Region &region, const RuleIndex &index,
                                      const ApplyOptions &options,
                                      OpBuilder::Listener *host) {
  Driver driver(region.getContext(), index, options, host);
  driver.eraseAllUnused(region);
  SmallVector<Operation *> leftToHost;
  return driver.run(region, leftToHost);
}

// Matches a rule for any number of rounds. It finds the shared ops with one
// round, tests each further round against that one, and then hands on a match
// of the plain rule for that many rounds, which is compiled on first use.

#include "Repetition.h"

#include "Diagnostics.h"
#include "Matcher.h"
#include "RoundSearch.h"
#include "Unroll.h"

#include <map>
#include <mutex>

using namespace mlir;
using namespace fuse::drr;

namespace {

/// Rounds that can be replaced together: no two share an op, and none reads,
/// however indirectly, what another computes.
class RoundGroup {
public:
  /// No round has an op before `earliest`.
  RoundGroup(const RoundGraph &graph, Operation *earliest)
      : graph(graph), earliest(earliest) {}

  bool tryAdd(const Round &round) {
    SmallVector<Operation *> own, pending;
    for (auto [pattern, op] : llvm::zip_equal(graph.ops, round.ops))
      if (pattern.isRepeated && pattern.isRewritten)
        own.push_back(op);
    DenseSet<Operation *> seen(own.begin(), own.end());
    for (Operation *op : own) {
      if (members.contains(op) || upstream.contains(op))
        return false;
      addProducers(op, pending);
    }
    SmallVector<Operation *> reached;
    while (!pending.empty()) {
      Operation *op = pending.pop_back_val();
      if (members.contains(op))
        return false;
      if (upstream.contains(op) || !seen.insert(op).second)
        continue;
      reached.push_back(op);
      addProducers(op, pending);
    }
    members.insert_range(own);
    upstream.insert_range(reached);
    return true;
  }

private:
  void addProducers(Operation *op, SmallVector<Operation *> &pending) const {
    op->walk([&](Operation *user) {
      for (Value operand : user->getOperands()) {
        Operation *producer = operand.getDefiningOp();
        if (producer && producer->getBlock() == earliest->getBlock() &&
            !producer->isBeforeInBlock(earliest))
          pending.push_back(producer);
      }
    });
  }

  const RoundGraph &graph;
  Operation *earliest;
  /// The rounds' ops, and the others that those depend on.
  DenseSet<Operation *> members, upstream;
};

class RepeatingRule final : public Repetition {
public:
  RepeatingRule(Rule form, const CompiledRule &smallest,
                std::unique_ptr<CompiledRule> pair, MLIRContext *context,
                NativeRegistry natives, OpInfoCache ops)
      : form(std::move(form)), bounds(*this->form.rounds),
        graph(this->form, smallest), pair(std::move(pair)), context(context),
        natives(std::move(natives)), ops(std::move(ops)) {
    for (auto [index, op] : llvm::enumerate(graph.ops))
      graphOps.append(op.isRepeated ? bounds.least : 1, index);
    // Rounds that the pair leaves out still use the shared values and lists.
    SourceOp *compiled = this->pair->source.data();
    for (const RoundGraph::Op &op : graph.ops) {
      if (graph.hasList || !op.isRepeated)
        for (SourceOp &copy :
             MutableArrayRef(compiled, op.isRepeated ? getPairSize(bounds) : 1))
          copy.isErased = false;
      if (op.operands.list)
        compiled->operandSegments.clear();
      if (op.results.list)
        compiled->resultSegments.clear();
      compiled += op.isRepeated ? getPairSize(bounds) : 1;
    }
  }

  /// The number of rounds in the rule that tests a pair of them.
  static unsigned getPairSize(RoundBounds bounds) {
    return std::max(bounds.least, 2U);
  }

  /// Whether an op of the smallest instance is a copy of the one before it.
  bool isLaterCopy(unsigned index) const {
    return index > 0 && graphOps[index] == graphOps[index - 1];
  }

  bool findMatch(const MatchPlan &plan, Operation *anchor,
                 function_ref<bool(Match &)> accept) const override {
    Match match;
    Block *block = anchor->getBlock();
    auto complete = [&](const Round &first) {
      if (!fits(first, first, match))
        return false;
      std::vector<Round> rounds = graph.hasList
                                      ? findListed(first, block, match)
                                      : findSiblings(first, block, match);
      if (rounds.size() < bounds.least || rounds.size() > bounds.most)
        return false;
      const CompiledRule *instance = getInstance(rounds.size());
      if (!instance)
        return false;
      fill(*instance, llvm::to_vector(llvm::make_pointer_range(rounds)), match);
      return checkConditions(match) && accept(match);
    };
    return findFirstRound(graph, graphOps[plan.front().op], anchor, complete);
  }

private:
  using Rounds = ArrayRef<const Round *>;

  void fill(const CompiledRule &rule, Rounds rounds, Match &match) const {
    match.start(rule);
    auto fillValues = [&](const RoundGraph::Values &values,
                          ArrayRef<unsigned> slots, const Round *round) {
      const unsigned *slot = slots.begin();
      for (auto [index, id] : llvm::enumerate(values.ids))
        for (const Round *from : index == values.list ? rounds : Rounds(round))
          match.values[*slot++] = from->values[id];
    };
    size_t next = 0;
    for (auto [index, op] : llvm::enumerate(graph.ops)) {
      for (const Round *round : op.isRepeated ? rounds : rounds.take_front()) {
        fillValues(op.operands, rule.source[next].operands, round);
        fillValues(op.results, rule.source[next].results, round);
        match.ops[next++] = round->ops[index];
      }
    }
  }

  /// Whether both rounds meet the rule, with the same shared variables.
  bool fits(const Round &first, const Round &other, Match &match) const {
    SmallVector<const Round *> rounds(getPairSize(bounds), &other);
    rounds.front() = &first;
    fill(*pair, rounds, match);
    return checkConditions(match);
  }

  /// Returns a round for each item of the lists, or nothing.
  std::vector<Round> findListed(const Round &first, Block *block,
                                Match &match) const {
    std::vector<Round> rounds;
    DenseSet<Operation *> taken;
    auto take = [&](const Round &round) {
      SmallVector<Operation *> own;
      for (auto [pattern, op] : llvm::zip_equal(graph.ops, round.ops))
        if (pattern.isRewritten && (pattern.isRepeated || rounds.empty()))
          own.push_back(op);
      if (llvm::any_of(own, [&](Operation *op) { return taken.contains(op); }))
        return false;
      taken.insert_range(own);
      rounds.push_back(round);
      return true;
    };
    take(first);
    for (unsigned position : llvm::seq(first.count))
      if (position != first.position &&
          !findOtherRounds(graph, first, position, block, [&](const Round &r) {
            return fits(first, r, match) && take(r);
          }))
        return {};
    std::rotate(rounds.begin(), rounds.begin() + 1,
                rounds.begin() + first.position + 1);
    return rounds;
  }

  /// Returns the first or the last of a round's ops in `block`.
  Operation *getEnd(const Round &round, Block *block, bool isLast) const {
    Operation *end = nullptr;
    for (auto [pattern, op] : llvm::zip_equal(graph.ops, round.ops))
      if (pattern.isRepeated && op->getBlock() == block &&
          (!end || end->isBeforeInBlock(op) == isLast))
        end = op;
    return end;
  }

  /// Returns the rounds that can join `last`, in the order of the block. It is
  /// empty if a later one can too: each group is tried once, from its end.
  std::vector<Round> findSiblings(const Round &last, Block *block,
                                  Match &match) const {
    std::vector<Round> found;
    findOtherRounds(graph, last, 0, block, [&](const Round &round) {
      if (round.ops != last.ops && fits(last, round, match))
        found.push_back(round);
      return false;
    });
    Operation *lastEnd = getEnd(last, block, /*isLast=*/true);
    if (found.size() + 1 < bounds.least || !lastEnd)
      return {};

    Operation *earliest = getEnd(last, block, /*isLast=*/false);
    SmallVector<std::pair<Operation *, const Round *>> earlier, later;
    for (const Round &round : found) {
      Operation *start = getEnd(round, block, /*isLast=*/false);
      Operation *end = getEnd(round, block, /*isLast=*/true);
      if (!start)
        continue;
      earliest = start->isBeforeInBlock(earliest) ? start : earliest;
      (lastEnd->isBeforeInBlock(end) ? later : earlier)
          .emplace_back(end, &round);
    }
    llvm::stable_sort(earlier, [](const auto &lhs, const auto &rhs) {
      return rhs.first->isBeforeInBlock(lhs.first);
    });

    RoundGroup group(graph, earliest);
    group.tryAdd(last);
    std::vector<Round> rounds = {last};
    for (auto [end, round] : earlier)
      if (rounds.size() < bounds.most && group.tryAdd(*round))
        rounds.push_back(*round);
    for (auto [end, round] : later)
      if (rounds.size() < bounds.most && group.tryAdd(*round))
        return {};
    std::reverse(rounds.begin(), rounds.end());
    return rounds;
  }

  /// Returns null if the rule makes no sense for that many rounds, as when an
  /// op would get too many operands.
  const CompiledRule *getInstance(unsigned count) const {
    std::scoped_lock lock(mutex);
    auto [entry, isNew] = instances.try_emplace(count);
    if (isNew) {
      DiagnosticCapture silence(context);
      entry->second =
          compileUnrolled(form, count, Unrolling::Whole, context, natives, ops);
    }
    return entry->second.get();
  }

  Rule form;
  RoundBounds bounds;
  RoundGraph graph;
  /// For each op of the smallest instance, its index in `graph`.
  SmallVector<unsigned> graphOps;
  std::unique_ptr<CompiledRule> pair;
  MLIRContext *context;
  NativeRegistry natives;

  mutable std::mutex mutex;
  mutable OpInfoCache ops;
  mutable std::map<unsigned, std::unique_ptr<CompiledRule>> instances;
};

} // namespace

std::unique_ptr<CompiledRule>
fuse::drr::compileRepeating(Rule form, MLIRContext *context,
                            const NativeRegistry &natives, OpInfoCache &ops) {
  std::unique_ptr<CompiledRule> smallest = compileUnrolled(
      form, form.rounds->least, Unrolling::Whole, context, natives, ops);
  if (!smallest)
    return nullptr;
  // The default would grow past the largest benefit.
  form.benefit = smallest->benefit;
  std::unique_ptr<CompiledRule> pair =
      compileUnrolled(form, RepeatingRule::getPairSize(*form.rounds),
                      Unrolling::EachRound, context, natives, ops);
  if (!pair)
    return nullptr;
  auto repetition = std::make_shared<RepeatingRule>(
      std::move(form), *smallest, std::move(pair), context, natives, ops);
  llvm::erase_if(smallest->plans, [&](const MatchPlan &plan) {
    return repetition->isLaterCopy(plan.front().op);
  });
  smallest->repetition = std::move(repetition);
  return smallest;
}

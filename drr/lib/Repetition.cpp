// Matches a rule for any number of rounds. It finds the shared ops with one
// round, tests each further round against that one, and then hands on a match
// of the plain rule for that many rounds, which is compiled on first use.

#include "Repetition.h"

#include "Diagnostics.h"
#include "Matcher.h"
#include "OpChecks.h"
#include "ResultBuilder.h"
#include "RoundSearch.h"
#include "Unroll.h"

#include <map>
#include <mutex>

using namespace mlir;
using namespace fuse::drr;

/// The search for a near miss is quadratic in the number of rounds.
constexpr unsigned maxExplainedItems = 256;

namespace {

/// Rounds that can be replaced together: no two share an op, and none reads,
/// however indirectly, what another computes.
class RoundGroup {
public:
  /// No round has an op before `earliest`.
  RoundGroup(const RoundGraph &graph, Operation *earliest)
      : graph(graph), earliest(earliest) {}

  bool tryAdd(const Round &round) {
    SmallVector<Operation *> own;
    for (auto [pattern, op] : llvm::zip_equal(graph.ops, round.ops))
      if (pattern.isRepeated && pattern.isRewritten)
        own.push_back(op);
    // By each op that is reached, the user that it was reached from.
    llvm::SmallDenseMap<Operation *, Operation *, 8> seen;
    SmallVector<Edge> pending;
    for (Operation *op : own) {
      if (downstream.contains(op) || upstream.contains(op))
        return false;
      seen[op] = nullptr;
      addProducers(op, pending);
    }
    SmallVector<Operation *> reached;
    while (!pending.empty()) {
      auto [op, user] = pending.pop_back_val();
      if (downstream.contains(op)) {
        for (; user; user = seen.lookup(user))
          downstream.insert(user);
        return false;
      }
      if (upstream.contains(op) || !seen.try_emplace(op, user).second)
        continue;
      reached.push_back(op);
      addProducers(op, pending);
    }
    downstream.insert_range(own);
    upstream.insert_range(reached);
    return true;
  }

private:
  /// A producer and its user.
  using Edge = std::pair<Operation *, Operation *>;

  void addProducers(Operation *op, SmallVector<Edge> &pending) const {
    op->walk([&](Operation *user) {
      for (Value operand : user->getOperands()) {
        Operation *producer = operand.getDefiningOp();
        if (producer && producer->getBlock() == earliest->getBlock() &&
            !producer->isBeforeInBlock(earliest))
          pending.emplace_back(producer, op);
      }
    });
  }

  const RoundGraph &graph;
  Operation *earliest;
  /// The rounds' ops, with those that are known to depend on them.
  DenseSet<Operation *> downstream;
  /// The other ops that the rounds depend on.
  DenseSet<Operation *> upstream;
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

  bool findMatch(const MatchPlan &plan, Operation *anchor, UserIndex *users,
                 function_ref<bool(Match &)> accept) const override {
    Match match;
    match.users = users;
    auto tryRounds = [&](ArrayRef<Round> rounds) {
      return fillWhole(rounds, match) && checkConditions(match) &&
             accept(match);
    };
    auto complete = [&](const Round &first) {
      if (!fits(first, first, match))
        return false;
      if (graph.hasList)
        return tryRounds(findListed(first, anchor->getBlock(), match));
      return trySiblings(first, anchor, match, tryRounds);
    };
    return findFirstRound(graph, graphOps[plan.front().op], anchor, users,
                          complete);
  }

  Site findSite(const CompiledRule &smallest, unsigned index, Operation *op,
                Match &match, function_ref<void()> visit) const {
    if (graph.hasList)
      return findListSite(graphOps[index], op);
    bool isInGroup = false;
    auto visitRound = [&](const Round &round) {
      if (!fits(round, round, match)) {
        // The rounds that it would have joined may be rewritten by now.
        if (bounds.least > 1 &&
            match.refusal.kind == Refusal::Kind::OutsideUser) {
          for (unsigned copy : llvm::seq(graphOps.size()))
            if (isLaterCopy(copy))
              match.ops[copy] = nullptr;
          visit();
        }
        return false;
      }
      if (findKnownEnd(round, match))
        return isInGroup = true;
      Group group = gather(round, findSiblings(round, op->getBlock(), match),
                           [](const Round &) { return true; });
      isInGroup = group.next || group.rounds.size() >= bounds.least;
      if (!group.next && fillWhole(group.rounds, match))
        visit();
      return isInGroup;
    };
    if (!isLaterCopy(index))
      findFirstRound(graph, graphOps[index], op, match.users, visitRound);
    if (isInGroup || isLaterCopy(index))
      return {};
    if (bounds.least == 1)
      return {&smallest, index};
    unsigned numInRound = llvm::count_if(
        graph.ops, [](const RoundGraph::Op &each) { return each.isRepeated; });
    return {pair.get(), index, unsigned(graphOps.size()) - numInRound + 1};
  }

  const Rule &getForm() const { return form; }

  /// Returns null if the rule makes no sense for that many rounds, as when an
  /// op would get too many operands.
  const CompiledRule *getInstance(unsigned count) const {
    std::scoped_lock lock(mutex);
    auto [entry, isNew] = instances.try_emplace(count);
    if (isNew) {
      DiagnosticCapture silence(context);
      entry->second =
          compileUnrolled(form, count, Unrolling::Whole, context, natives, ops);
      if (entry->second)
        entry->second->form.rounds = {count, count};
    }
    return entry->second.get();
  }

private:
  using Rounds = ArrayRef<const Round *>;

  /// Only an op with a list tells the number of rounds.
  Site findListSite(unsigned index, Operation *op) const {
    const RoundGraph::Op &pattern = graph.ops[index];
    if (!pattern.operands.list && !pattern.results.list)
      return {};
    size_t count = pattern.operands.list
                       ? op->getNumOperands() + 1 - pattern.operands.ids.size()
                       : op->getNumResults() + 1 - pattern.results.ids.size();
    if (count < bounds.least ||
        count > std::min(bounds.most, maxExplainedItems))
      return {};
    Site site{getInstance(count)};
    for (const RoundGraph::Op &before : ArrayRef(graph.ops).take_front(index))
      site.index += before.isRepeated ? count : 1;
    return site;
  }

  /// Returns false if the rule does not take that many rounds.
  bool fillWhole(ArrayRef<Round> rounds, Match &match) const {
    if (rounds.size() < bounds.least || rounds.size() > bounds.most)
      return false;
    const CompiledRule *instance = getInstance(rounds.size());
    if (instance)
      fill(*instance, llvm::to_vector(llvm::make_pointer_range(rounds)), match);
    return instance;
  }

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

  void fillPair(const Round &first, const Round &other, Match &match) const {
    SmallVector<const Round *> rounds(getPairSize(bounds), &other);
    rounds.front() = &first;
    fill(*pair, rounds, match);
  }

  /// Whether both rounds meet the rule, with the same shared variables.
  bool fits(const Round &first, const Round &other, Match &match) const {
    fillPair(first, other, match);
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
          !findOtherRounds(
              graph, first, position, block, {match.users},
              [&](const Round &r) { return fits(first, r, match) && take(r); }))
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

  /// The other rounds that fit with one, by where they end.
  struct Siblings {
    /// The nearest comes first.
    std::vector<Round> earlier;
    std::vector<Round> later;
    /// The first op of any. Null if they are too few.
    Operation *earliest = nullptr;
  };

  Siblings findSiblings(const Round &last, Block *block, Match &match) const {
    std::vector<Round> found;
    auto fillPart = [&](const Round &round, bool isFirst, Match &part) {
      Round shared = getSharedPart(graph, round);
      fillPair(isFirst ? round : shared, isFirst ? shared : round, part);
    };
    findOtherRounds(graph, last, 0, block, {match.users, fillPart},
                    [&](const Round &round) {
                      if (round.ops != last.ops && fits(last, round, match))
                        found.push_back(round);
                      return false;
                    });
    Operation *lastEnd = getEnd(last, block, /*isLast=*/true);
    if (found.size() + 1 < bounds.least || !lastEnd)
      return {};

    Siblings siblings{.earliest = getEnd(last, block, /*isLast=*/false)};
    SmallVector<std::pair<Operation *, Round *>> earlier;
    for (Round &round : found) {
      Operation *start = getEnd(round, block, /*isLast=*/false);
      Operation *end = getEnd(round, block, /*isLast=*/true);
      if (!start)
        continue;
      if (start->isBeforeInBlock(siblings.earliest))
        siblings.earliest = start;
      if (lastEnd->isBeforeInBlock(end))
        siblings.later.push_back(std::move(round));
      else
        earlier.emplace_back(end, &round);
    }
    llvm::stable_sort(earlier, [](const auto &lhs, const auto &rhs) {
      return rhs.first->isBeforeInBlock(lhs.first);
    });
    for (Round *round : llvm::make_second_range(earlier))
      siblings.earlier.push_back(std::move(*round));
    if (match.users && found.size() >= manyUses && found.size() < bounds.most)
      noteEnd(last, siblings, block, *match.users);
    return siblings;
  }

  UserIndex::RoundKey getKey(const Round &round) const {
    UserIndex::RoundKey key = {this};
    llvm::append_range(key, round.ops);
    for (Value value : round.values)
      key.push_back(value.getAsOpaquePointer());
    return key;
  }

  /// If all the rounds can join, none but the last need gather them again.
  void noteEnd(const Round &round, const Siblings &siblings, Block *block,
               UserIndex &users) const {
    RoundGroup members(graph, siblings.earliest);
    auto all = llvm::concat<const Round>(ArrayRef(round), siblings.earlier,
                                         siblings.later);
    auto isBefore = [&](const Round &lhs, const Round &rhs) {
      return getEnd(lhs, block, /*isLast=*/true)
          ->isBeforeInBlock(getEnd(rhs, block, /*isLast=*/true));
    };
    const Round *last = &round;
    for (const Round &each : all) {
      if (!members.tryAdd(each))
        return;
      if (isBefore(*last, each))
        last = &each;
    }
    auto end = std::make_shared<const Round>(*last);
    for (const Round &each : all)
      if (isBefore(each, *end))
        users.groupEnds[getKey(each)] = end;
  }

  const Round *findKnownEnd(const Round &round, const Match &match) const {
    if (!match.users || match.users->groupEnds.empty())
      return nullptr;
    auto found = match.users->groupEnds.find(getKey(round));
    return found == match.users->groupEnds.end() ? nullptr
                                                 : found->second.get();
  }

  struct Group {
    /// In the order of the block.
    std::vector<Round> rounds;
    /// A later round that can join too. A group is tried once, from its end.
    std::optional<Round> next;
  };

  Group gather(const Round &last, const Siblings &siblings,
               function_ref<bool(const Round &)> isWanted) const {
    if (!siblings.earliest)
      return {};
    RoundGroup members(graph, siblings.earliest);
    members.tryAdd(last);
    Group group{{last}};
    auto joins = [&](const Round &round) {
      return group.rounds.size() < bounds.most && isWanted(round) &&
             members.tryAdd(round);
    };
    for (const Round &round : siblings.earlier)
      if (joins(round))
        group.rounds.push_back(round);
    std::ranges::reverse(group.rounds);
    if (auto next = llvm::find_if(siblings.later, joins);
        next != siblings.later.end())
      group.next = *next;
    return group;
  }

  /// Tries the group that ends with `last`, and then that group without the
  /// rounds whose new ops cannot be made. The whole goes first, since a result
  /// may be valid only for all rounds together.
  bool trySiblings(const Round &last, Operation *anchor, Match &match,
                   function_ref<bool(ArrayRef<Round>)> tryRounds) const {
    ResultBuilder result;
    bool isAnyLeftOut = false;
    auto canBuild = [&](const Round &round) {
      bool isBuilt = fits(last, round, match) && result.build(match, anchor);
      result.discard();
      isAnyLeftOut |= !isBuilt;
      return isBuilt;
    };
    if (const Round *end = findKnownEnd(last, match))
      if (canBuild(*end) || !canBuild(last))
        return false;

    Siblings siblings = findSiblings(last, anchor->getBlock(), match);
    Group whole = gather(last, siblings, [](const Round &) { return true; });
    if (!whole.next && tryRounds(whole.rounds))
      return true;
    if (!siblings.earliest)
      return false;

    // These keep most anchors from building a pair for every sibling.
    if ((whole.next && canBuild(*whole.next)) || !canBuild(last))
      return false;
    Group rest = gather(last, siblings, canBuild);
    return isAnyLeftOut && !rest.next && tryRounds(rest.rounds);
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
  if (!fitRoundsToArity(form, context, ops))
    return nullptr;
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

Site fuse::drr::findSite(const CompiledRule &rule, unsigned index,
                         Operation *op, Match &match,
                         function_ref<void()> visit) {
  return static_cast<const RepeatingRule &>(*rule.repetition)
      .findSite(rule, index, op, match, visit);
}

const Rule &fuse::drr::getRepeatingForm(const CompiledRule &rule) {
  return static_cast<const RepeatingRule &>(*rule.repetition).getForm();
}

const CompiledRule *fuse::drr::getInstance(const CompiledRule &rule,
                                           unsigned count) {
  return static_cast<const RepeatingRule &>(*rule.repetition)
      .getInstance(count);
}

// Finds the graph of a repeating rule's source, one round at a time. The search
// backtracks within a round, so its depth does not grow with their number.

#include "RoundSearch.h"

#include "Unroll.h"

#include <numeric>

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

RoundGraph::RoundGraph(const Rule &form, const CompiledRule &smallest) {
  llvm::StringMap<unsigned> ids;
  auto getValues = [&](ArrayRef<ValueRef> refs, bool isRepeated) {
    Values values;
    for (const ValueRef &ref : refs) {
      if (ref.expr.isNone())
        continue;
      bool isList = ref.expr.kind == Kind::Spread;
      if (isList)
        values.list = values.ids.size();
      hasList |= isList;
      const Expr &value = isList ? ref.expr.operands[0].operands[0] : ref.expr;
      unsigned id = isValuePerRound.size();
      if (value.kind == Kind::Name)
        id = ids.try_emplace(value.text, id).first->second;
      if (id == isValuePerRound.size())
        isValuePerRound.push_back(value.kind == Kind::Name
                                      ? isPerRound(value)
                                      : isRepeated || isList);
      values.ids.push_back(id);
    }
    return values;
  };
  const SourceOp *compiled = smallest.source.data();
  for (const Statement &statement : form.source) {
    if (statement.op.empty())
      continue;
    bool isRepeated = statement.kind == Statement::Kind::Repeated;
    Values operands = getValues(statement.operands, isRepeated);
    bool isCommutative = compiled->isCommutative && !operands.list;
    ops.push_back({compiled->info->name, std::move(operands),
                   getValues(statement.results, isRepeated), isRepeated,
                   isCommutative, compiled->isRewritten, compiled->isRoot});
    compiled += isRepeated ? form.rounds->least : 1;
  }
}

/// Returns the value of the IR for `values.ids[index]`.
static Value getActual(const RoundGraph::Values &values, ValueRange actual,
                       unsigned index, const Round &round) {
  if (!values.list || index < *values.list)
    return actual[index];
  return actual[index +
                (index == *values.list ? round.position : round.count - 1)];
}

namespace {

class Search {
public:
  /// Without a block it finds only the repeated ops that a round's own values
  /// lead to. `first` is the round to pair with, if `speedUp` can fill parts.
  Search(const RoundGraph &graph, Block *block, RoundVisitor visit,
         RoundIndex speedUp = {}, const Round *first = nullptr)
      : graph(graph), block(block), visit(visit), speedUp(speedUp),
        first(first) {}

  bool start(unsigned index, Operation *op) {
    Round empty;
    empty.ops.resize(graph.ops.size());
    empty.values.resize(graph.isValuePerRound.size());
    return tryOp(index, op, empty);
  }

  bool tryOp(unsigned index, Operation *op, const Round &before) {
    const RoundGraph::Op &pattern = graph.ops[index];
    if (!op || op->getName() != pattern.name ||
        (block && isLocal(pattern) && op->getBlock() != block))
      return false;
    if (visitOp)
      visitOp(op);
    for (auto [other, taken] : llvm::zip_equal(graph.ops, before.ops))
      if (taken == op && (other.isRewritten || pattern.isRewritten))
        return false;
    Round round = before;
    round.ops[index] = op;
    if (!fitsCount(pattern.operands, op->getNumOperands(), round) ||
        !fitsCount(pattern.results, op->getNumResults(), round))
      return false;
    if (round.count == before.count)
      return tryOrders(pattern, op, round);

    // The first list. A round that is already begun may be anywhere in it.
    bool isBegun = false;
    for (auto [other, taken] : llvm::zip_equal(graph.ops, before.ops))
      isBegun |= other.isRepeated && taken;
    for (; round.position < (isBegun ? round.count : 1); ++round.position)
      if (tryOrders(pattern, op, round))
        return true;
    return false;
  }

  /// Finds a next op: a producer if it can, or else a user.
  bool proceed(const Round &round) {
    std::optional<std::pair<unsigned, unsigned>> userStep;
    for (auto [index, pattern] : llvm::enumerate(graph.ops)) {
      if (round.ops[index] || (!block && !pattern.isRepeated))
        continue;
      for (unsigned id : pattern.results.ids)
        if (Value value = round.values[id])
          return tryOp(index, value.getDefiningOp(), round);
      // A shared value has at least as many users as there are rounds.
      for (unsigned id : pattern.operands.ids)
        if (round.values[id] &&
            (graph.isValuePerRound[id] || (block && !userStep)))
          userStep.emplace(index, id);
    }
    if (!userStep)
      return visit(round);
    unsigned index = userStep->first;
    Value value = round.values[userStep->second];
    auto tryUser = [&](Operation *user) { return tryOp(index, user, round); };
    if (!speedUp.users || !speedUp.users->covers(value))
      return llvm::any_of(value.getUsers(), tryUser);
    return findIndexed(index, value, tryUser);
  }

  static bool bind(const RoundGraph::Values &values, ValueRange actual,
                   Round &round) {
    for (auto [index, id] : llvm::enumerate(values.ids)) {
      Value value = getActual(values, actual, index, round);
      if (round.values[id] && round.values[id] != value)
        return false;
      round.values[id] = value;
    }
    return true;
  }

private:
  static bool isLocal(const RoundGraph::Op &pattern) {
    return pattern.isRewritten || pattern.isRoot;
  }

  /// Not inlined, so that the match is off the stack at other times.
  LLVM_ATTRIBUTE_NOINLINE bool
  findIndexed(unsigned index, Value value,
              function_ref<bool(Operation *)> tryUser) const {
    const RoundGraph::Op &pattern = graph.ops[index];
    UserIndex::Query query{&pattern,
                           pattern.name,
                           {value, value},
                           isLocal(pattern) ? block : nullptr};
    if (!speedUp.fillPart)
      return speedUp.users->findUser(query, tryUser);

    Match part;
    speedUp.fillPart(*first, /*isFirst=*/true, part);
    std::optional<Facts> facts = getFacts(part);
    if (!facts)
      return false;
    auto findParts = [&](Operation *user, UserIndex::PartVisitor visitor) {
      auto visitRound = [&](const Round &round) {
        speedUp.fillPart(round, /*isFirst=*/false, part);
        visitor.visitPart(part);
        return false;
      };
      Search search(graph, nullptr, visitRound);
      search.visitOp = visitor.visitOp;
      search.start(index, user);
    };
    query.facts = *facts;
    query.findParts = findParts;
    return speedUp.users->findUser(query, tryUser);
  }

  static bool fitsCount(const RoundGraph::Values &values, unsigned actual,
                        Round &round) {
    if (!values.list || actual < values.ids.size())
      return actual == values.ids.size();
    unsigned count = actual - values.ids.size() + 1;
    if (round.count == 0)
      round.count = count;
    return round.count == count;
  }

  bool tryOrders(const RoundGraph::Op &pattern, Operation *op,
                 const Round &before) {
    auto tryOrder = [&](ValueRange operands) {
      Round round = before;
      return bind(pattern.results, op->getResults(), round) &&
             bind(pattern.operands, operands, round) && proceed(round);
    };
    if (!pattern.isCommutative)
      return tryOrder(op->getOperands());
    SmallVector<unsigned, 8> order(op->getNumOperands());
    std::iota(order.begin(), order.end(), 0);
    do {
      if (tryOrder(llvm::map_to_vector<8>(
              order, [&](unsigned index) { return op->getOperand(index); })))
        return true;
    } while (std::next_permutation(order.begin(), order.end()));
    return false;
  }

  const RoundGraph &graph;
  Block *block;
  RoundVisitor visit;
  RoundIndex speedUp;
  const Round *first;
  function_ref<void(Operation *)> visitOp;
};

} // namespace

bool fuse::drr::findFirstRound(const RoundGraph &graph, unsigned index,
                               Operation *anchor, UserIndex *users,
                               RoundVisitor visit) {
  return Search(graph, anchor->getBlock(), visit, {users}).start(index, anchor);
}

Round fuse::drr::getSharedPart(const RoundGraph &graph, Round round) {
  for (auto [value, isOwn] :
       llvm::zip_equal(round.values, graph.isValuePerRound))
    if (isOwn)
      value = Value();
  for (auto [pattern, op] : llvm::zip_equal(graph.ops, round.ops))
    if (pattern.isRepeated)
      op = nullptr;
  return round;
}

bool fuse::drr::findOtherRounds(const RoundGraph &graph, const Round &first,
                                unsigned position, Block *block,
                                RoundIndex index, RoundVisitor visit) {
  Round round = getSharedPart(graph, first);
  round.position = position;
  for (auto [pattern, op] : llvm::zip_equal(graph.ops, round.ops))
    if (op && ((pattern.operands.list &&
                !Search::bind(pattern.operands, op->getOperands(), round)) ||
               (pattern.results.list &&
                !Search::bind(pattern.results, op->getResults(), round))))
      return false;
  return Search(graph, block, visit, index, &first).proceed(round);
}

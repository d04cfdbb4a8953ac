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
  Search(const RoundGraph &graph, Block *block, RoundVisitor visit)
      : graph(graph), block(block), visit(visit) {}

  bool tryOp(unsigned index, Operation *op, const Round &before) {
    const RoundGraph::Op &pattern = graph.ops[index];
    if (!op || op->getName() != pattern.name ||
        ((pattern.isRewritten || pattern.isRoot) && op->getBlock() != block))
      return false;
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
      if (round.ops[index])
        continue;
      for (unsigned id : pattern.results.ids)
        if (Value value = round.values[id])
          return tryOp(index, value.getDefiningOp(), round);
      // A shared value has at least as many users as there are rounds.
      for (unsigned id : pattern.operands.ids)
        if (round.values[id] && (!userStep || graph.isValuePerRound[id]))
          userStep.emplace(index, id);
    }
    if (!userStep)
      return visit(round);
    for (Operation *user : round.values[userStep->second].getUsers())
      if (tryOp(userStep->first, user, round))
        return true;
    return false;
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
};

} // namespace

bool fuse::drr::findFirstRound(const RoundGraph &graph, unsigned index,
                               Operation *anchor, RoundVisitor visit) {
  Round empty;
  empty.ops.resize(graph.ops.size());
  empty.values.resize(graph.isValuePerRound.size());
  return Search(graph, anchor->getBlock(), visit).tryOp(index, anchor, empty);
}

bool fuse::drr::findOtherRounds(const RoundGraph &graph, const Round &first,
                                unsigned position, Block *block,
                                RoundVisitor visit) {
  Round round = first;
  round.position = position;
  for (auto [value, isOwn] :
       llvm::zip_equal(round.values, graph.isValuePerRound))
    if (isOwn)
      value = Value();
  for (auto [pattern, op] : llvm::zip_equal(graph.ops, round.ops)) {
    if (pattern.isRepeated)
      op = nullptr;
    else if ((pattern.operands.list &&
              !Search::bind(pattern.operands, op->getOperands(), round)) ||
             (pattern.results.list &&
              !Search::bind(pattern.results, op->getResults(), round)))
      return false;
  }
  return Search(graph, block, visit).proceed(round);
}

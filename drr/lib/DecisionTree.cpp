// Builds and walks the decision tree. Every fact is reduced to a 64-bit key.
// Facts that differ may share one, which only leaves more to the matcher.

#include "DecisionTree.h"

#include "Matcher.h"

#include <cmath>

using namespace mlir;
using namespace fuse::drr;

/// Later steps are left to the matcher.
constexpr size_t maxSteps = 32;

static uint64_t getKey(OperationName name) {
  return reinterpret_cast<uintptr_t>(name.getAsOpaquePointer());
}

static uint64_t getKey(size_t numOperands, size_t numResults) {
  return uint64_t(numOperands) << 32 | numResults;
}

/// Among numbers of one sign, keys grow with the magnitude.
static uint64_t getKey(double number) {
  return llvm::bit_cast<uint64_t>(number == 0 ? 0.0 : number);
}

static uint64_t getKey(const Datum &datum) {
  if (std::optional<double> number = datum.as<double>())
    return getKey(*number);
  if (const auto *flag = datum.getIf<bool>())
    return 1 + *flag;
  if (const auto *text = datum.getIf<StringRef>())
    return llvm::hash_value(*text);
  uint64_t key = 3;
  if (const auto *items = datum.getIf<Datum::List>())
    for (const Datum &item : *items)
      key = llvm::rotl(key, 17) * 31 + getKey(item);
  return key;
}

/// Returns the value of a pattern that is a literal, or else an invalid Datum.
/// A list qualifies only if its items must match exactly.
static Datum getLiteral(const Expr &pattern, DatumArena &arena) {
  switch (pattern.kind) {
  case Expr::Kind::Literal:
    return pattern.literal.getOrigin() ? Datum() : pattern.literal;
  case Expr::Kind::String:
    return Datum::of(StringRef(pattern.text));
  case Expr::Kind::Negate: {
    auto number = getLiteral(pattern.operands.front(), arena).as<double>();
    return number ? Datum::of(-*number) : Datum();
  }
  case Expr::Kind::List: {
    MutableArrayRef<Datum> items = arena.allocate(pattern.operands.size());
    for (auto [item, expr] : llvm::zip_equal(items, pattern.operands)) {
      item = getLiteral(expr, arena);
      std::optional<double> number = item.as<double>();
      if (!item.isValid() || (number && !isWhole(*number)))
        return {};
    }
    return Datum::of<Datum::List>(items);
  }
  default:
    return {};
  }
}

static KeyRange getKeyRange(const Datum &datum) {
  const auto *number = datum.getIf<double>();
  if (!number || *number == 0)
    return {getKey(datum), getKey(datum)};
  // The tolerance is relative to the literal, so this must be wider.
  double slack = 4 * getTolerance(datum);
  return {getKey(*number / (1 + slack)),
          getKey(*number * (slack < 1 ? 1 + slack : HUGE_VAL))};
}

unsigned DecisionTree::extend(unsigned node, Test test, uint64_t key) {
  auto getIdentity = [](const Test &test) {
    return std::tuple(test.kind, test.step, test.firstOperand, test.numOperands,
                      test.attr ? test.attr->name : StringAttr());
  };
  auto &branches = nodes[node].branches;
  Branch *branch = llvm::find_if(branches, [&](const Branch &other) {
    return getIdentity(other.test) == getIdentity(test);
  });
  if (branch == branches.end())
    branch = &branches.emplace_back(Branch{test});
  Edge *edge = llvm::partition_point(
      branch->edges, [&](const Edge &other) { return other.key < key; });
  if (edge != branch->edges.end() && edge->key == key)
    return edge->node;
  branch->edges.insert(edge, {key, static_cast<unsigned>(nodes.size())});
  nodes.emplace_back();
  return nodes.size() - 1;
}

void DecisionTree::insert(const CompiledRule &rule, const MatchPlan &plan,
                          unsigned id) {
  auto [anchor, isNew] =
      anchors.try_emplace(rule.getAnchor(plan).info->name, nodes.size());
  if (isNew)
    nodes.emplace_back();
  unsigned node = anchor->second;
  if (rule.repetition)
    return nodes[node].ids.push_back(id);

  ArrayRef<MatchStep> steps = getUpstreamSteps(plan).take_front(maxSteps);
  auto getOperandTest = [&](Test::Kind kind,
                            unsigned slot) -> std::optional<Test> {
    for (unsigned step : llvm::seq(steps.size())) {
      const SourceOp &op = rule.source[steps[step].op];
      unsigned count = op.operands.size();
      unsigned index = llvm::find(op.operands, slot) - op.operands.begin();
      if (index < count)
        return op.isCommutative ? Test{kind, step, 0, count}
                                : Test{kind, step, index, 1};
    }
    return std::nullopt;
  };

  // Names come first: they are the cheapest to read, and the most shared.
  for (unsigned step : llvm::seq(steps.size())) {
    const SourceOp &op = rule.source[steps[step].op];
    if (step != 0)
      node = extend(
          node, *getOperandTest(Test::Kind::Producer, steps[step].via.front()),
          getKey(op.info->name));
    if (!op.info->operands.count || !op.info->results.count)
      node = extend(node, {Test::Kind::Arity, step},
                    getKey(op.operands.size(), op.results.size()));
  }
  DatumArena arena;
  for (unsigned step : llvm::seq(steps.size())) {
    const SourceOp &op = rule.source[steps[step].op];
    for (const AttrExpr &entry : op.attributes)
      if (Datum literal = getLiteral(*entry.expr, arena); literal.isValid())
        node = extend(
            node,
            {Test::Kind::Attribute, step, 0, 0, op.info.get(), &entry.attr},
            getKey(literal));
  }
  for (const ValueCondition &condition : rule.conditions) {
    if (condition.aspect != ValueCondition::Aspect::Constant)
      continue;
    Datum literal = getLiteral(*condition.pattern, arena);
    auto test = getOperandTest(Test::Kind::Constant, condition.value);
    if (literal.isValid() && test)
      node = extend(node, *test, getKey(literal));
  }
  nodes[node].ids.push_back(id);
}

class DecisionTree::Walk {
public:
  Walk(const DecisionTree &tree, Operation *anchor, ReadCache *cache,
       SmallVectorImpl<unsigned> &ids)
      : nodes(tree.nodes.data()), cache(cache), ids(ids) {
    ops[0] = anchor;
  }

  void visit(unsigned index, unsigned numOps) {
    const Node &node = nodes[index];
    if (!node.ids.empty())
      llvm::append_range(ids, node.ids);
    for (const Branch &branch : node.branches) {
      const Test &test = branch.test;
      Operation *op = ops[test.step];
      if (test.kind == Test::Kind::Arity)
        follow(branch, getKey(op->getNumOperands(), op->getNumResults()),
               numOps);
      else if (test.kind == Test::Kind::Attribute)
        follow(branch, readKeys(test, op), numOps);
      else
        followOperands(branch, op, numOps);
    }
  }

private:
  /// Not inlined, so that the arena is off the stack while the walk goes on.
  LLVM_ATTRIBUTE_NOINLINE static KeyRange computeKeys(const Test &test,
                                                      Operation *op) {
    DatumArena arena;
    return getKeyRange(readAttribute(*test.info, op, *test.attr, arena));
  }

  KeyRange readKeys(const Test &test, Operation *op) const {
    // A constant op's splat reads differently from any other's.
    Attribute stored = cache && !test.info->isConstant
                           ? test.info->getAttribute(op, *test.attr)
                           : Attribute();
    if (!stored)
      return computeKeys(test, op);
    return cache->attributeKeys.get(stored.getAsOpaquePointer(),
                                    [&] { return computeKeys(test, op); });
  }

  KeyRange readKeys(const Datum &constant) const {
    if (!cache)
      return getKeyRange(constant);
    return cache->scalarKeys.get(constant.getOrigin().getAsOpaquePointer(),
                                 [&] { return getKeyRange(constant); });
  }

  void followOperands(const Branch &branch, Operation *op, unsigned numOps) {
    const Test &test = branch.test;
    Value previous;
    for (OpOperand &operand :
         op->getOpOperands().slice(test.firstOperand, test.numOperands)) {
      Value value = operand.get();
      auto result = dyn_cast<OpResult>(value);
      if (!result || std::exchange(previous, value) == value)
        continue;
      if (test.kind == Test::Kind::Producer) {
        ops[numOps] = result.getOwner();
        follow(branch, getKey(ops[numOps]->getName()), numOps + 1);
      } else if (Datum constant = readConstant(value, cache);
                 constant.isValid()) {
        follow(branch, readKeys(constant), numOps);
      }
    }
  }

  void follow(const Branch &branch, uint64_t key, unsigned numOps) {
    follow(branch, {key, key}, numOps);
  }

  void follow(const Branch &branch, KeyRange keys, unsigned numOps) {
    // A binary search without branches: they would be mispredicted.
    const Edge *edge = branch.edges.begin();
    for (size_t count = branch.edges.size(); count > 1; count -= count / 2)
      edge += edge[count / 2].key <= keys.first ? count / 2 : 0;
    edge += edge->key < keys.first;
    for (; edge != branch.edges.end() && edge->key <= keys.second; ++edge)
      visit(edge->node, numOps);
  }

  const Node *nodes;
  ReadCache *cache;
  SmallVectorImpl<unsigned> &ids;
  /// By step.
  std::array<Operation *, maxSteps> ops;
};

void DecisionTree::collect(Operation *op, ReadCache *cache,
                           SmallVectorImpl<unsigned> &ids) const {
  if (auto anchor = anchors.find(op->getName()); anchor != anchors.end())
    Walk(*this, op, cache, ids).visit(anchor->second, 1);
}

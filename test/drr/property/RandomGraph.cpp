// Makes a random function by interleaving copies of the rules' sources with
// each other, with unrelated ops and with loops. Now and then a copy has a
// flaw, or leaks an inner value to the ops around it.

#include "Random.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace fuse::property;

namespace {

/// A copy of a rule's source that is partly in the graph.
struct Planting {
  const SampleRule *rule = nullptr;
  size_t next = 0;
  std::map<Term, Value> values;
  std::map<Term, int64_t> numbers;
};

class GraphMaker {
public:
  GraphMaker(Random &random, ArrayRef<SampleRule> rules, MLIRContext *context)
      : random(random), rules(rules), builder(context),
        loc(builder.getUnknownLoc()) {}

  OwningOpRef<ModuleOp> make() {
    OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
    builder.setInsertionPointToEnd(module->getBody());
    Type type = getTensor(2);
    auto function = func::FuncOp::create(
        builder, loc, "main",
        builder.getFunctionType({type, type, builder.getIndexType()}, type));
    Block *entry = function.addEntryBlock();
    builder.setInsertionPointToEnd(entry);
    offered = {entry->getArgument(0), entry->getArgument(1)};
    bound = entry->getArgument(2);
    func::ReturnOp::create(builder, loc, fillBlock(8 + random.below(16)));
    return module;
  }

private:
  Type getTensor(int64_t size) {
    return RankedTensorType::get(size, builder.getI64Type());
  }

  bool isFlawed() { return random.chance(4); }

  /// Favours recent values, which is what makes a rewrite close a cycle.
  Value pickValue() {
    size_t reach = random.chance(50) ? 2 : offered.size();
    return offered[offered.size() - 1 - random.below(reach)];
  }

  int64_t pickNumber(Planting &planting, const Term &term) {
    int64_t any = random.below(2);
    if (term == "_" || isFlawed())
      return any;
    return isNumber(term) ? std::stoi(term)
                          : planting.numbers.emplace(term, any).first->second;
  }

  Value pickOperand(Planting &planting, const Term &term) {
    if (term == "_" || isFlawed())
      return pickValue();
    if (!isName(term)) {
      Value constant = arith::ConstantOp::create(
          builder, loc,
          DenseElementsAttr::get(cast<ShapedType>(getTensor(2)),
                                 pickNumber(planting, term)));
      if (random.chance(30))
        offered.push_back(constant);
      return constant;
    }
    Value &value = planting.values[term];
    if (!value || !value.getParentRegion()->isAncestor(
                      builder.getInsertionBlock()->getParent()))
      value = pickValue();
    return value;
  }

  Operation *addOp(const Statement &statement, Planting &planting) {
    OperationState state(loc, statement.op);
    for (const Term &term : statement.operands)
      state.addOperands(pickOperand(planting, term));
    if (statement.isCommutative() || isFlawed())
      std::swap(state.operands.front(),
                state.operands[random.below(state.operands.size())]);
    for (const auto &[name, term] : statement.attributes)
      if (!isFlawed())
        state.addAttribute(
            name, builder.getI64IntegerAttr(pickNumber(planting, term)));
    if (!statement.isCommutative() && isFlawed())
      state.attributes.set("axis", builder.getI64IntegerAttr(1));
    for (const Term &name : statement.results)
      state.addTypes(getTensor(name != "_" && random.chance(8) ? 3 : 2));
    return builder.create(state);
  }

  void advance(Planting &planting) {
    if (!planting.rule || planting.next == planting.rule->source.size())
      planting = {.rule = &rules[random.below(rules.size())]};
    const Statement &statement = planting.rule->source[planting.next++];
    Operation *op = addOp(statement, planting);
    for (auto [name, value] : llvm::zip(statement.results, op->getResults())) {
      planting.values[name] = value;
      if (statement.keep || defines(planting.rule->result, name) ||
          random.chance(12))
        offered.push_back(value);
    }
  }

  void addUnrelatedOp() {
    Statement statement = makeRandomOp(random);
    if (!statement.isCommutative() && random.chance(40))
      statement.attributes.insert_or_assign("ring_id", std::to_string(0));
    Planting none;
    llvm::append_range(offered, addOp(statement, none)->getResults());
  }

  void addLoop() {
    Value initial = pickValue();
    if (initial.getType() != getTensor(2))
      return;
    auto loop = scf::ForOp::create(builder, loc, bound, bound, bound, initial);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(loop.getBody());
    size_t numOuter = offered.size();
    offered.push_back(loop.getRegionIterArg(0));
    scf::YieldOp::create(builder, loc, fillBlock(1 + random.below(6)));
    offered.resize(numOuter);
    offered.push_back(loop.getResult(0));
  }

  /// Returns a value that depends on every op that nothing else uses.
  Value fillBlock(unsigned steps) {
    for (; steps != 0; --steps) {
      if (random.chance(6))
        addLoop();
      else if (random.chance(25))
        addUnrelatedOp();
      else
        advance(plantings[random.chance(25)]);
    }
    OperationState join(loc, "mock.join");
    for (Operation &op : *builder.getInsertionBlock())
      if (op.use_empty())
        join.addOperands(op.getResults().back());
    join.addTypes(getTensor(2));
    return builder.create(join)->getResult(0);
  }

  Random &random;
  ArrayRef<SampleRule> rules;
  OpBuilder builder;
  Location loc;
  Value bound;
  /// The values in scope that any op may use.
  std::vector<Value> offered;
  Planting plantings[2];
};

} // namespace

OwningOpRef<ModuleOp>
fuse::property::makeRandomGraph(Random &random, ArrayRef<SampleRule> rules,
                                MLIRContext *context) {
  context
      ->loadDialect<arith::ArithDialect, func::FuncDialect, scf::SCFDialect>();
  context->getOrLoadDialect("mock");
  return GraphMaker(random, rules, context).make();
}

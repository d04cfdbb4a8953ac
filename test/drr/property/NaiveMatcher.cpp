// Tries every op for every statement, in every operand order. Then it checks
// each condition in turn, and carries out the rewrite on a copy of the IR.

#include "NaiveMatcher.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <numeric>
#include <set>

using namespace mlir;
using namespace fuse::property;

/// An attribute's value, or nothing for `none`.
using Number = std::optional<int64_t>;

static bool hasEffects(Operation *op) { return !isMemoryEffectFree(op); }

/// Whether no order of the ops in `block` has definitions before their uses
/// and leaves the side effects as they come now.
static bool hasCycle(Block *block) {
  std::map<Operation *, std::set<Operation *>> waits;
  Operation *lastEffect = nullptr;
  for (Operation &op : *block) {
    std::set<Operation *> &before = waits[&op];
    op.walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        before.insert(operand.getDefiningOp());
    });
    if (hasEffects(&op))
      before.insert(std::exchange(lastEffect, &op));
  }
  for (size_t size = 0; std::exchange(size, waits.size()) != waits.size();)
    for (Operation &op : *block)
      if (waits.contains(&op) && llvm::none_of(waits[&op], [&](Operation *on) {
            return waits.contains(on);
          }))
        waits.erase(&op);
  return !waits.empty();
}

namespace {

/// Ops for the first statements of a rule's source, with their edges right.
struct Assignment {
  const SampleRule *rule;
  std::vector<Operation *> ops;
  std::map<Term, Value> values;
  /// The operands that are `_` or constants.
  std::vector<std::pair<Term, Value>> unnamed;
  bool isPermuted = false;

  bool bind(const Term &term, Value value) {
    if (isName(term))
      return values.emplace(term, value).first->second == value;
    unnamed.emplace_back(term, value);
    return true;
  }
};

/// Decides whether a whole assignment is a match.
class Judge : Assignment {
public:
  explicit Judge(const Assignment &assignment) : Assignment(assignment) {
    // Readers come later in the source, so one pass finds all that stay.
    std::vector<Statement> readers = rule->result;
    for (auto [statement, op] : llvm::reverse(llvm::zip(rule->source, ops))) {
      if (statement.keep ||
          llvm::any_of(statement.results, [&](const Term &name) {
            return reads(readers, name) && !defines(rule->result, name);
          }))
        readers.push_back(statement);
      else
        erased.insert(erased.begin(), op);
      bool isReplaced = llvm::any_of(statement.results, [&](const Term &name) {
        return defines(rule->result, name);
      });
      if (llvm::count(ops, op) > 1)
        sharesRewrittenOp |= isReplaced || isErased(op);
    }
  }

  /// Returns the reason for a refusal, or null after setting `listing`.
  const char *decide(Operation *root, Listing &listing) {
    return sharesRewrittenOp          ? "one op twice"
           : !constantsFit()          ? "constant"
           : !attributesFit()         ? "attribute"
           : !mentionsAllAttributes() ? "unmentioned attribute"
           : !sizesFit()              ? "shape"
           : rule->nonzero && numbers.at(*rule->nonzero) == 0 ? "where"
           : hasErasedInput()                                 ? "erased input"
           : hasOutsideUser()                                 ? "outside user"
           : !staysInOneBlock()                               ? "block"
           : !effectsAreInOrder() ? "effects"
                                  : rewriteCopy(root, listing);
  }

  /// The first and the last op at which the engine might try this match.
  std::pair<unsigned, unsigned> getSites() const {
    std::set<unsigned> sites;
    for (Operation *op : ops)
      if (!isReadBy(op, isErased(op) ? erased : ops))
        sites.insert(getNumber(op));
    return {*sites.begin(), *sites.rbegin()};
  }

  bool isPromised() const {
    return llvm::all_of(ops, [&](Operation *op) {
      return op->getBlock() == erased[0]->getBlock() || isReadBy(op, ops);
    });
  }

  std::vector<std::string> getTraits() const {
    std::vector<std::string> traits;
    auto note = [&](bool holds, const char *trait) {
      if (holds)
        traits.emplace_back(trait);
    };
    note(getSites().first != getSites().second, "several roots");
    note(isPermuted, "operands commuted");
    note(erased.size() != ops.size(), "an op stays");
    note(llvm::any_of(erased, hasEffects), "effects erased");
    note(!numbers.empty(), "variables");
    note(erased[0]->getParentOp()->getNumResults() != 0, "in a loop");
    note(llvm::any_of(ops,
                      [](Operation *op) { return op->getNumResults() > 1; }),
         "several results");
    return traits;
  }

private:
  bool isErased(Operation *op) const { return llvm::is_contained(erased, op); }

  /// Goes by the rule's edges, not by what an input happens to be.
  bool isReadBy(Operation *op, ArrayRef<Operation *> readers) const {
    for (auto [statement, reader] : llvm::zip(rule->source, ops))
      for (const Term &term : statement.operands)
        if (llvm::is_contained(readers, reader) &&
            defines(rule->source, term) &&
            values.at(term).getDefiningOp() == op)
          return true;
    return false;
  }

  bool fits(const Term &term, Number number) {
    if (isNumber(term))
      return number == std::stoi(term);
    return term == "_" || numbers.emplace(term, number).first->second == number;
  }

  bool constantsFit() {
    return llvm::all_of(unnamed, [&](const auto &operand) {
      APInt constant;
      return operand.first == "_" ||
             (matchPattern(operand.second, m_ConstantInt(&constant)) &&
              fits(operand.first, constant.getSExtValue()));
    });
  }

  bool attributesFit() {
    for (auto [statement, op] : llvm::zip(rule->source, ops))
      for (const auto &[name, term] : statement.attributes) {
        auto attr = op->getAttrOfType<IntegerAttr>(name);
        if (!fits(term, attr ? Number(attr.getInt()) : std::nullopt))
          return false;
      }
    return true;
  }

  bool mentionsAllAttributes() const {
    for (auto [statement, op] : llvm::zip(rule->source, ops))
      for (NamedAttribute attr : op->getAttrs())
        if (!statement.attributes.contains(attr.getName().str()))
          return false;
    return true;
  }

  bool sizesFit() {
    return llvm::all_of(rule->sizes, [&](const auto &size) {
      auto type = cast<ShapedType>(values.at(size.first).getType());
      return fits(size.second, type.getDimSize(0));
    });
  }

  bool hasErasedInput() const {
    auto isErasedInput = [&](const auto &entry) {
      return !defines(rule->source, entry.first) &&
             isErased(entry.second.getDefiningOp());
    };
    return llvm::any_of(values, isErasedInput) ||
           llvm::any_of(unnamed, isErasedInput);
  }

  bool hasOutsideUser() const {
    for (const auto &[name, value] : values)
      if (isErased(value.getDefiningOp()) && !defines(rule->result, name))
        for (Operation *user : value.getUsers())
          if (!isErased(user))
            return true;
    return false;
  }

  /// The erased ops share a block, in which all that the result reads is in
  /// scope.
  bool staysInOneBlock() const {
    Block *block = erased[0]->getBlock();
    DominanceInfo dominance;
    return llvm::all_of(
               erased,
               [&](Operation *op) { return op->getBlock() == block; }) &&
           llvm::all_of(values, [&](auto entry) {
             return !reads(rule->result, entry.first) ||
                    Value(entry.second).getParentBlock() == block ||
                    dominance.properlyDominates(entry.second, erased[0]);
           });
  }

  bool effectsAreInOrder() const {
    auto matched = llvm::filter_to_vector(ops, hasEffects);
    // A new effect comes after those that stay, so it must not pass one.
    bool addsEffect =
        llvm::any_of(rule->result, [](const Statement &statement) {
          return statement.attributes.contains("ring_id");
        });
    if (addsEffect && !std::ranges::is_partitioned(matched, [&](Operation *op) {
          return !isErased(op);
        }))
      return false;
    std::vector<Operation *> all;
    for (Operation &op : *erased[0]->getBlock())
      if (hasEffects(&op))
        all.push_back(&op);
    return matched.empty() ||
           std::search(all.begin(), all.end(), matched.begin(),
                       matched.end()) != all.end();
  }

  Operation *build(const Statement &statement, std::map<Term, Value> &scope,
                   OpBuilder &builder) const {
    OperationState state(
        builder.getFusedLoc(llvm::map_to_vector(
            erased, [](Operation *op) { return op->getLoc(); })),
        statement.op);
    for (const Term &name : statement.operands)
      state.addOperands(scope.at(name));
    for (const Term &name : statement.results)
      state.addTypes(values.at(values.contains(name) ? name : "x0").getType());
    for (const auto &[name, term] : statement.attributes)
      if (Number number = isNumber(term) ? std::stoi(term) : numbers.at(term))
        state.addAttribute(name, builder.getI64IntegerAttr(*number));
    return builder.create(state);
  }

  /// Leaves the ops in any order, except that a new effect stands where the
  /// erased ones stood.
  const char *rewriteCopy(Operation *root, Listing &listing) const {
    IRMapping copies;
    OwningOpRef<Operation *> copy = root->clone(copies);
    auto effect = llvm::find_if(erased, hasEffects);
    OpBuilder builder(
        copies.lookup(effect == erased.end() ? erased[0] : *effect));
    std::map<Term, Value> scope;
    for (const auto &[name, value] : values)
      scope[name] = copies.lookup(value);
    for (const Statement &statement : rule->result) {
      SmallVector<Value> results = {scope.at(statement.operands[0])};
      if (!statement.op.empty())
        results = build(statement, scope, builder)->getResults();
      for (auto [name, value] : llvm::zip(statement.results, results)) {
        if (scope.contains(name) && scope[name].getType() != value.getType())
          return "type";
        if (scope.contains(name))
          scope[name].replaceAllUsesWith(value);
        scope[name] = value;
      }
    }
    for (Operation *op : erased)
      copies.lookup(op)->dropAllReferences();
    for (Operation *op : erased)
      copies.lookup(op)->erase();
    if (hasCycle(builder.getInsertionBlock()))
      return "cycle";
    eraseDeadOps(*copy);
    listing = listOps(*copy);
    return nullptr;
  }

  std::vector<Operation *> erased;
  bool sharesRewrittenOp = false;
  /// Attribute variables, constants and dimensions.
  std::map<Term, Number> numbers;
};

/// A match that nothing but another match can keep from being rewritten.
struct Candidate {
  Rewrite rewrite;
  const SampleRule *rule;
  std::vector<Operation *> ops;
  std::pair<unsigned, unsigned> sites;

  int getBenefit() const { return rule->benefit.value_or(ops.size()); }

  /// Whether `other` is a fuller variant that wants some of the same ops.
  bool givesWayTo(const Candidate &other) const {
    return other.rule->name == rule->name && other.ops.size() > ops.size() &&
           llvm::any_of(ops, [&](Operation *op) {
             return llvm::is_contained(other.ops, op);
           });
  }

  /// Returns why `other` must go first, or null.
  const char *yieldsTo(const Candidate &other, bool isFirst) const {
    if (isFirst && other.sites.first > sites.second)
      return "a later op";
    if (other.sites != sites)
      return nullptr;
    bool hasOneSite = sites.first == sites.second;
    if (other.rule->name == rule->name) {
      bool isPart = llvm::all_of(ops, [&](Operation *op) {
        return llvm::is_contained(other.ops, op);
      });
      return other.ops.size() > ops.size() && (hasOneSite || isPart)
                 ? "a fuller variant"
                 : nullptr;
    }
    bool isBetter = other.getBenefit() != getBenefit()
                        ? other.getBenefit() > getBenefit()
                        : other.rule < rule;
    return hasOneSite && isBetter ? "a better rule at the same op" : nullptr;
  }
};

} // namespace

static void forEachAssignment(const Assignment &partial,
                              ArrayRef<Operation *> all,
                              function_ref<void(const Assignment &)> visit) {
  if (partial.ops.size() == partial.rule->source.size())
    return visit(partial);
  const Statement &statement = partial.rule->source[partial.ops.size()];
  for (Operation *op : all) {
    if (op->getName().getStringRef() != statement.op ||
        op->getNumOperands() != statement.operands.size() ||
        op->getNumResults() != statement.results.size())
      continue;
    std::vector<unsigned> order(op->getNumOperands());
    std::iota(order.begin(), order.end(), 0);
    do {
      Assignment next = partial;
      next.ops.push_back(op);
      next.isPermuted |= !llvm::is_sorted(order);
      bool fits = true;
      for (auto [term, index] : llvm::zip(statement.operands, order))
        fits &= next.bind(term, op->getOperand(index));
      for (auto [term, result] : llvm::zip(statement.results, op->getResults()))
        fits &= next.bind(term, result);
      if (fits)
        forEachAssignment(next, all, visit);
    } while (statement.isCommutative() &&
             std::next_permutation(order.begin(), order.end()));
  }
}

std::vector<Rewrite> fuse::property::predictRewrites(ArrayRef<SampleRule> rules,
                                                     Operation *root,
                                                     bool isFirst,
                                                     Tally &refusals) {
  std::vector<Operation *> all;
  root->walk([&](Operation *op) { all.push_back(op); });

  std::vector<Candidate> candidates;
  for (const SampleRule &rule : rules)
    forEachAssignment({.rule = &rule}, all, [&](const Assignment &assignment) {
      Judge judge(assignment);
      Listing listing;
      if (const char *reason = judge.decide(root, listing)) {
        ++refusals[reason];
        return;
      }
      candidates.push_back(
          {{rule.name, listing, judge.getTraits(), judge.isPromised()},
           &rule,
           assignment.ops,
           judge.getSites()});
    });

  std::vector<Rewrite> rewrites;
  for (const Candidate &candidate : candidates) {
    // A later match that gives way to this one brings its turn forward.
    bool isCalled = llvm::any_of(candidates, [&](const Candidate &other) {
      return other.sites.second > candidate.sites.second &&
             other.givesWayTo(candidate);
    });
    const char *reason = nullptr;
    for (const Candidate &other : candidates)
      if (!reason && other.rewrite.isPromised)
        reason = candidate.yieldsTo(other, isFirst && !isCalled);
    if (reason)
      ++refusals[reason];
    else
      rewrites.push_back(candidate.rewrite);
  }
  return rewrites;
}

// Writes out a repeating rule for a given number of rounds. `w[]` becomes
// `w[0]`, `w[1]` and so on.

#include "Unroll.h"

#include "Evaluate.h"
#include "Expansion.h"
#include "Lambdas.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

/// Past this, rounds share one copy of a list, as in `sum(N[:i])`.
constexpr unsigned maxCopiedRounds = 8;

bool fuse::drr::isPerRound(const Expr &name) {
  return isNamed(name) && StringRef(name.text).ends_with(roundSuffix);
}

static bool dependsOnRound(const Expr &expr) {
  return isPerRound(expr) || isPerRoundLambda(expr) ||
         (expr.kind != Kind::Rounds &&
          llvm::any_of(expr.operands, dependsOnRound));
}

/// A C++ lambda that is given nothing of one round may look at any.
static bool dependsOnAllRounds(const Expr &expr) {
  return expr.kind == Kind::Rounds ||
         (expr.kind == Kind::Name && expr.text == roundSuffix) ||
         (isLambda(expr) && !dependsOnRound(expr)) ||
         llvm::any_of(expr.operands, dependsOnAllRounds);
}

namespace {

class Unroller {
public:
  Unroller(const Rule &form, unsigned count, Unrolling unrolling)
      : form(form), count(count), isWhole(unrolling == Unrolling::Whole) {}

  Rule run() {
    Rule rule = form;
    rule.source = unroll(form.source, /*isRelaxed=*/!isWhole);
    rule.result = unroll(form.result, /*isRelaxed=*/false);
    rule.constraints.clear();
    for (const Expr &constraint : form.constraints) {
      if (!isWhole && dependsOnAllRounds(constraint))
        continue;
      isRepeated = dependsOnRound(constraint);
      for (unsigned round : llvm::seq(isRepeated ? count : 1))
        rule.constraints.push_back(instantiate(constraint, round));
    }
    // The compiler resolves the shared lists as parts of true constraints.
    for (SharedList &list : sharedLists)
      rule.constraints.push_back(makeExpr(Kind::NotEqual, list.items.loc,
                                          std::move(list.items),
                                          makeLiteral(None())));
    return rule;
  }

  void bindSharedLists(const CompiledRule &rule) const {
    for (auto [list, constraint] : llvm::zip_equal(
             sharedLists,
             ArrayRef(rule.form.constraints).take_back(sharedLists.size())))
      *list.compiled = &constraint.operands[0];
  }

private:
  struct SharedList {
    const Expr *origin;
    Expr items;
    std::shared_ptr<const Expr *> compiled;
  };

  Expr makeList(const Expr &rounds) {
    Expr list = makeExpr(Kind::List, rounds.loc);
    for (unsigned round : llvm::seq(count))
      list.operands.push_back(instantiate(rounds.operands[0], round));
    return list;
  }

  Expr shareList(const Expr &rounds) {
    auto *list = llvm::find_if(sharedLists, [&](const SharedList &shared) {
      return shared.origin == &rounds;
    });
    if (list == sharedLists.end()) {
      Expr items = makeList(rounds);
      list = &sharedLists.emplace_back(SharedList{
          &rounds, std::move(items), std::make_shared<const Expr *>()});
    }
    Expr call = makeCall("rounds", rounds.loc);
    call.native.call = [compiled = list->compiled](const MatchContext &match,
                                                   Datum::List) {
      return evaluate(**compiled, static_cast<const Match &>(match));
    };
    return call;
  }

  /// Returns the round that `list[3]` or `list[-1]` names.
  std::optional<unsigned> getFixedRound(const Expr &expr) const {
    if (expr.kind != Kind::Index || expr.operands[0].kind != Kind::Rounds)
      return std::nullopt;
    const Expr &index = expr.operands[1];
    bool isNegated = index.kind == Kind::Negate;
    std::optional<int64_t> round =
        (isNegated ? index.operands[0] : index).literal.as<int64_t>();
    if (round && isNegated)
      round = count - *round;
    return round >= 0 && round < count ? std::optional<unsigned>(*round)
                                       : std::nullopt;
  }

  Expr instantiate(const Expr &expr, unsigned round) {
    if (isPerRound(expr)) {
      StringRef stem = StringRef(expr.text).drop_back(roundSuffix.size());
      if (stem.empty())
        return makeLiteral<int64_t>(round, expr.loc);
      return {expr.kind, expr.loc, (stem + "[" + Twine(round) + "]").str()};
    }
    if (std::optional<unsigned> fixed = getFixedRound(expr))
      return instantiate(expr.operands[0].operands[0], *fixed);
    if (expr.kind == Kind::Rounds)
      return isRepeated && count > maxCopiedRounds ? shareList(expr)
                                                   : makeList(expr);
    Expr copy{expr.kind, expr.loc, expr.text, {}, expr.literal, expr.native};
    for (const Expr &operand : expr.operands)
      copy.operands.push_back(instantiate(operand, round));
    if (isPerRoundLambda(copy))
      setRoundOfLambda(copy, round);
    return copy;
  }

  /// Has a variable take whatever only the whole rule can check.
  void relax(Expr &pattern) {
    if (pattern.kind == Kind::List || pattern.kind == Kind::Spread)
      llvm::for_each(pattern.operands, [&](Expr &item) { relax(item); });
    else if (dependsOnAllRounds(pattern))
      pattern = {Kind::Variable, pattern.loc,
                 hiddenMark + std::to_string(numRelaxed++) + roundSuffix.str()};
  }

  std::vector<ValueRef> instantiate(ArrayRef<ValueRef> refs, unsigned round) {
    std::vector<ValueRef> copies;
    for (const ValueRef &ref : refs) {
      bool isList = ref.expr.kind == Kind::Spread &&
                    ref.expr.operands[0].kind == Kind::Rounds;
      // An empty list keeps its place among an op's segments.
      if (isList && count == 0)
        copies.push_back({makeLiteral(None(), ref.expr.loc)});
      for (unsigned item : llvm::seq(isList ? count : 1)) {
        ValueRef &copy = copies.emplace_back();
        auto convert = [&](const Expr &expr) {
          return instantiate(expr, isList ? item : round);
        };
        copy.expr =
            convert(isList ? ref.expr.operands[0].operands[0] : ref.expr);
        for (auto part :
             {&TypeSpec::shape, &TypeSpec::element, &TypeSpec::whole})
          if (ref.type.*part)
            copy.type.*part = convert(*(ref.type.*part));
      }
    }
    return copies;
  }

  void addCopies(const Statement &statement, Body &out) {
    isRepeated = statement.kind == Statement::Kind::Repeated;
    for (unsigned round : llvm::seq(isRepeated ? count : 1)) {
      Statement &copy = out.emplace_back(Statement{
          statement.loc, statement.op, instantiate(statement.results, round),
          instantiate(statement.operands, round)});
      copy.keep = statement.keep;
      for (const NamedExpr &named : statement.attributes)
        copy.attributes.push_back(
            {named.name, instantiate(named.value, round), named.loc});
    }
  }

  Body unroll(const Body &side, bool isRelaxed) {
    Body unrolled;
    for (const Statement &statement : side) {
      if (!isRelaxed) {
        addCopies(statement, unrolled);
        continue;
      }
      Statement relaxed = statement;
      forEachExpr(relaxed, [&](Expr &pattern) {
        if (pattern.kind != Kind::Spread)
          relax(pattern);
      });
      addCopies(relaxed, unrolled);
    }
    return unrolled;
  }

  const Rule &form;
  unsigned count;
  bool isWhole;
  /// Whether the statement or constraint at hand is copied for each round.
  bool isRepeated = false;
  unsigned numRelaxed = 0;
  SmallVector<SharedList, 0> sharedLists;
};

} // namespace

std::unique_ptr<CompiledRule>
fuse::drr::compileUnrolled(const Rule &form, unsigned count,
                           Unrolling unrolling, MLIRContext *context,
                           const NativeRegistry &natives, OpInfoCache &ops) {
  Unroller unroller(form, count, unrolling);
  std::unique_ptr<CompiledRule> rule =
      compileRule(unroller.run(), context, natives, ops);
  if (rule)
    unroller.bindSharedLists(*rule);
  return rule;
}

Rule fuse::drr::splitOffNoRounds(Rule &form) {
  Rule empty = Unroller(form, 0, Unrolling::Whole).run();
  empty.rounds.reset();
  form.rounds->least = 1;
  StringRef separator = form.variant.empty() ? "" : ", ";
  empty.variant += (separator + "no rounds").str();
  form.variant += (separator + "some rounds").str();
  return empty;
}

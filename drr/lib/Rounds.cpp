// Tells the names of one round from the shared ones. Where the source binds
// `w[i]` or `*w`, each `w[i]` becomes the name `w[]`, and a bare `w` becomes
// the list of that over all rounds. Any other `list[i]` stays a look-up.

#include "Expansion.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

static bool isIndexedByRound(const Expr &expr) {
  return expr.kind == Kind::Index && isNamed(expr.operands[0]) &&
         expr.operands[1].text == roundSuffix;
}

static void mark(Expr &expr, const llvm::StringSet<> &lists) {
  Expr &name = isIndexedByRound(expr) ? expr.operands[0] : expr;
  if (!isNamed(name) || !lists.contains(getKey(name))) {
    for (Expr &operand : expr.operands)
      mark(operand, lists);
    return;
  }
  Expr item{name.kind, name.loc, (name.text + roundSuffix).str()};
  expr = &name == &expr ? makeExpr(Kind::Rounds, item.loc, item) : item;
}

void fuse::drr::markRounds(Rule &rule) {
  llvm::StringSet<> lists, shared;
  auto addValues = [&](ArrayRef<ValueRef> refs) {
    for (const ValueRef &ref : refs)
      walkExpr(ref.expr, [&](const Expr &part) {
        if ((isIndexedByRound(part) || part.kind == Kind::Spread) &&
            part.operands[0].kind == Kind::Name)
          lists.insert(part.operands[0].text);
      });
  };
  walkStatements(rule.source, [&](const Statement &statement) {
    collectBinders(statement, shared);
  });
  walkStatements(rule.source, [&](const Statement &statement) {
    if (statement.kind != Statement::Kind::Plain)
      return;
    addValues(statement.results);
    addValues(statement.operands);
    forEachBinder(statement, [&](const Expr &binder) {
      if (isIndexedByRound(binder) &&
          !shared.contains(getKey(binder.operands[0])))
        lists.insert(getKey(binder.operands[0]));
    });
  });
  walkStatements(rule.result, [&](const Statement &statement) {
    addValues(statement.results);
  });
  if (!lists.empty())
    forEachExprOfRule(rule, [&](Expr &expr) { mark(expr, lists); });
}

/// `list[3]` and `list[-1]` must be there however few the rounds are.
static void checkFixedRound(const Expr &item, unsigned least,
                            Expansion &expansion) {
  const Expr &index = item.operands[1];
  bool isNegated = index.kind == Kind::Negate;
  std::optional<int64_t> round =
      (isNegated ? index.operands[0] : index).literal.as<int64_t>();
  if (round && *round - isNegated >= least)
    expansion.fail(item.loc, "this index is past the least number of rounds, " +
                                 Twine(least) +
                                 "; raise that in the source's 'for i in N..'");
}

static void checkLists(const Statement &statement, ArrayRef<ValueRef> refs,
                       bool isSource, Rule &variant, Expansion &expansion) {
  bool sawList = false;
  for (const ValueRef &ref : refs) {
    const Expr &value = ref.expr;
    if (value.kind == Kind::Rounds)
      expansion.fail(value.loc, "this is a list; write '*' before it, or an "
                                "index after it");
    if (value.kind == Kind::Index && value.operands[0].kind == Kind::Rounds) {
      if (isSource)
        expansion.fail(value.loc,
                       "a source may index a value only by its 'for'");
      else if (variant.rounds)
        checkFixedRound(value, variant.rounds->least, expansion);
    }
    if (value.kind != Kind::Spread)
      continue;
    if (value.operands[0].kind != Kind::Rounds)
      expansion.fail(value.loc, "expected a list's name after '*'");
    else if (statement.op.empty())
      expansion.fail(value.loc, "only an op takes a list; use 'for' here");
    else if (isSource && statement.kind == Statement::Kind::Repeated)
      expansion.fail(value.loc, "a source's '*' cannot be inside a 'for'");
    else if (isSource && std::exchange(sawList, true))
      expansion.fail(value.loc, "an op in a source takes only one '*' a side");
    if (isSource && !variant.rounds)
      variant.rounds.emplace();
  }
}

static bool hasList(const Statement &statement) {
  return llvm::any_of(
      llvm::concat<const ValueRef>(statement.results, statement.operands),
      [](const ValueRef &ref) { return ref.expr.kind == Kind::Spread; });
}

static bool hasRounds(const Statement &statement) {
  return !statement.op.empty() &&
         (statement.kind == Statement::Kind::Repeated || hasList(statement));
}

void fuse::drr::checkRounds(Rule &variant, Expansion &expansion) {
  for (Body *side : {&variant.source, &variant.result}) {
    for (const Statement &statement : *side) {
      for (const auto *refs : {&statement.results, &statement.operands})
        checkLists(statement, *refs, side == &variant.source, variant,
                   expansion);
      if (statement.kind == Statement::Kind::Repeated && !variant.rounds)
        expansion.fail(statement.loc, "this repeats, but the source does not");
    }
  }
  if (!variant.rounds)
    return;
  if (llvm::none_of(variant.source, hasRounds))
    return expansion.fail(variant.loc, "the source's 'for' holds no op");
  auto [least, most] = *variant.rounds;
  if (least == 0 && llvm::none_of(variant.source, hasList))
    return expansion.fail(
        variant.loc,
        "the least number of rounds can be 0 only if the source has a '*'");
  least = std::max(least, 1U);
  if (least > most)
    return expansion.fail(
        variant.loc,
        "the most rounds must be at least 1, and no fewer than the least; all "
        "of a rule's 'for' blocks share one number of rounds");
  for (const Body *side : {&variant.source, &variant.result}) {
    size_t size = 0;
    for (const Statement &statement : *side)
      size += statement.kind == Statement::Kind::Repeated ? least : 1;
    if (size > maxStatements)
      return expansion.fail(variant.loc,
                            "with its least number of rounds, a source or "
                            "result holds at most " +
                                Twine(maxStatements) + " statements");
  }
  // Loading compiles two instances.
  forEachExprOfRule(variant, [&, least = least](const Expr &expr) {
    expansion.charge(2 * countTerms(expr) * least);
  });
}

// Runs the stages of expansion, and keeps them within their limits.

#include "Expansion.h"

#include "Unroll.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

void Expansion::fail(SourceLoc place, const Twine &message) {
  if (reported.insert(errors.getLocation(place)).second)
    errors.error(place) << message;
}

bool Expansion::charge(size_t terms) {
  numTerms += terms;
  if (numTerms > maxExpandedTerms)
    fail(loc, "with this rule, the file expands to more than " +
                  Twine(maxExpandedTerms) + " terms");
  return numTerms <= maxExpandedTerms;
}

static bool isPlain(const Statement &statement) {
  auto isFixed = [](const ValueRef &ref) {
    return ref.expr.kind != Kind::Optional && ref.expr.kind != Kind::Spread;
  };
  return statement.kind == Statement::Kind::Plain &&
         llvm::all_of(statement.results, isFixed) &&
         llvm::all_of(statement.operands, isFixed);
}

/// In a result, `y = optional d.op(x)` parses as reading a value of that name.
static void checkOptionalInResult(const Rule &rule, Expansion &expansion) {
  walkStatements(rule.result, [&](const Statement &use) {
    if (!isForward(use) || use.operands.empty() ||
        use.operands[0].expr.kind != Kind::Name ||
        use.operands[0].expr.text != "optional")
      return;
    bool isValue = false;
    auto look = [&](const Expr &expr) {
      walkExpr(expr,
               [&](const Expr &part) { isValue |= part.text == "optional"; });
    };
    walkStatements(rule.source, [&](const Statement &statement) {
      forEachExpr(statement, look);
    });
    walkStatements(rule.result, [&](const Statement &statement) {
      for (const ValueRef &result : statement.results)
        look(result.expr);
    });
    if (!isValue)
      expansion.fail(use.loc, "a result cannot leave a choice open; use 'if'");
  });
}

std::vector<Rule> fuse::drr::expandRule(Rule rule, Expansion &expansion) {
  checkOptionalInResult(rule, expansion);
  std::vector<Rule> variants;
  if (rule.flags.empty() && llvm::all_of(rule.source, isPlain) &&
      llvm::all_of(rule.result, isPlain)) {
    solveTypes(variants.emplace_back(std::move(rule)), {}, expansion);
  } else {
    inlineFragments(rule, expansion);
    markRounds(rule);
    if (!expansion.hasFailed())
      for (Selection &selection : selectVariants(rule, expansion)) {
        variants.push_back(makeVariant(rule, std::move(selection), expansion));
        Rule &last = variants.back();
        if (!expansion.hasFailed() && last.rounds && last.rounds->least == 0)
          variants.push_back(splitOffNoRounds(last));
      }
  }
  if (expansion.hasFailed())
    variants.clear();
  return variants;
}

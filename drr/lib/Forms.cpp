// Ways to make, walk and rewrite the rule form.

#include "Forms.h"

#include "Lambdas.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

Expr fuse::drr::makeGuarded(Expr value, Expr condition) {
  SourceLoc loc = value.loc;
  return makeExpr(Kind::Conditional, loc, std::move(condition),
                  std::move(value), makeLiteral(None(), loc));
}

Body fuse::drr::makeBypass(const Statement &statement) {
  if (statement.kind == Statement::Kind::Either)
    return makeBypass(statement.blocks.front().front());
  if (statement.results.empty() || statement.operands.empty() ||
      isForward(statement))
    return {};
  return {{.loc = statement.loc,
           .results = {statement.results.front()},
           .operands = {statement.operands.front()}}};
}

Statement fuse::drr::makeChoice(SourceLoc loc, std::optional<Expr> condition,
                                Body present, Body absent) {
  Statement choice{.loc = loc, .kind = Statement::Kind::Either};
  if (condition) {
    choice.kind = Statement::Kind::If;
    choice.operands.push_back({std::move(*condition)});
  }
  choice.blocks.push_back(std::move(present));
  choice.blocks.push_back(std::move(absent));
  return choice;
}

std::string fuse::drr::getKey(const Expr &name) {
  return name.kind == Kind::Variable ? "$" + name.text : name.text;
}

Expr fuse::drr::fromKey(StringRef key, SourceLoc loc) {
  Kind kind = key.consume_front("$") ? Kind::Variable : Kind::Name;
  return {kind, loc, key.str()};
}

bool fuse::drr::isTypeVariable(const Expr &name) {
  // A fragment's own names follow its name and a dot.
  return name.kind == Kind::Name &&
         llvm::isUpper(name.text[name.text.rfind('.') + 1]);
}

static void visitPattern(const Expr &pattern, bool namesBind,
                         function_ref<void(const Expr &)> visit) {
  const Expr &base =
      pattern.kind == Kind::Index ? pattern.operands[0] : pattern;
  if (base.kind == Kind::Variable || (namesBind && base.kind == Kind::Name))
    return visit(pattern);
  ArrayRef<Expr> parts = pattern.operands;
  if (pattern.kind == Kind::Conditional)
    parts = parts.drop_front();
  else if (!llvm::is_contained(
               {Kind::List, Kind::Spread, Kind::Optional, Kind::Rounds},
               pattern.kind))
    return;
  for (const Expr &part : parts)
    visitPattern(part, namesBind, visit);
}

void fuse::drr::forEachBinder(const Statement &statement,
                              function_ref<void(const Expr &)> visit) {
  if (statement.kind != Statement::Kind::Plain &&
      statement.kind != Statement::Kind::Repeated)
    return;
  for (const ValueRef &ref :
       llvm::concat<const ValueRef>(statement.results, statement.operands)) {
    visitPattern(ref.expr, /*namesBind=*/true, visit);
    if (ref.type.shape)
      visitPattern(*ref.type.shape, /*namesBind=*/true, visit);
    for (const std::optional<Expr> *part : {&ref.type.element, &ref.type.whole})
      if (*part)
        visitPattern(**part, isTypeVariable(**part), visit);
  }
  for (const NamedExpr &attribute : statement.attributes)
    visitPattern(attribute.value, /*namesBind=*/false, visit);
}

void fuse::drr::collectBinders(const Statement &statement,
                               llvm::StringSet<> &keys) {
  forEachBinder(statement, [&](const Expr &binder) {
    if (isNamed(binder))
      keys.insert(getKey(binder));
  });
}

size_t fuse::drr::countTerms(const Expr &expr) {
  size_t count = 0;
  walkExpr(expr, [&](const Expr &) { ++count; });
  return count;
}

void fuse::drr::substitute(Expr &expr, const Substitution &substitution) {
  if (isNamed(expr)) {
    auto found = substitution.find(getKey(expr));
    if (found == substitution.end())
      return;
    SourceLoc loc = expr.loc;
    expr = found->second;
    if (expr.loc.line == 0)
      walkExpr(expr, [&](Expr &part) { part.loc = loc; });
    return;
  }
  for (Expr &operand : expr.operands)
    substitute(operand, substitution);
  if (isLambda(expr))
    renameInLambda(expr, substitution);
}

// Computes, at load, the parts of an expression that a variant settles.
//
// An absent name is a `none` that carries the name. To compute with it gives a
// `none` that also carries the operation, as a mark: `??` or a branch that is
// not taken may still discard that, and it is an error otherwise.

#include "Expansion.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

Expr fuse::drr::makeAbsent(StringRef key) {
  Expr absent = makeLiteral(None());
  absent.text = key;
  return absent;
}

static bool isAbsent(const Expr &expr) {
  return expr.isNone() && !expr.text.empty();
}

static bool isMisuse(const Expr &expr) {
  return expr.isNone() && !expr.operands.empty();
}

static void replaceByOperand(Expr &expr, size_t index) {
  Expr operand = std::move(expr.operands[index]);
  expr = std::move(operand);
}

static std::optional<bool> areEqual(const Expr &lhs, const Expr &rhs) {
  if (isMisuse(lhs) || isMisuse(rhs))
    return std::nullopt;
  if (lhs.getBool() && rhs.getBool())
    return lhs.getBool() == rhs.getBool();
  if (lhs.kind == Kind::String && rhs.kind == Kind::String)
    return lhs.text == rhs.text;
  if (!lhs.isNone() && !rhs.isNone())
    return std::nullopt;
  const Expr &other = lhs.isNone() ? rhs : lhs;
  if (other.kind != Kind::Name && other.kind != Kind::Literal)
    return std::nullopt;
  return other.isNone();
}

static void foldLogical(Expr &expr, bool settling) {
  for (size_t side : {0, 1})
    if (std::optional<bool> known = expr.operands[side].getBool())
      return replaceByOperand(expr, *known == settling ? side : 1 - side);
}

static void markMisuse(Expr &expr) {
  auto absent = llvm::find_if(expr.operands, isAbsent);
  if (absent == expr.operands.end())
    return;
  Expr misuse = std::move(*absent);
  misuse.operands = {makeExpr(Kind::Wildcard, expr.loc)};
  expr = std::move(misuse);
}

void fuse::drr::fold(Expr &expr) {
  for (Expr &operand : expr.operands)
    fold(operand);
  switch (expr.kind) {
  case Kind::Literal:
  case Kind::List:
    return;
  case Kind::Optional:
    return replaceByOperand(expr, 0);
  case Kind::Rounds:
  case Kind::Coalesce:
    if (expr.operands[0].isNone())
      replaceByOperand(expr, expr.operands.size() - 1);
    else if (expr.kind == Kind::Coalesce &&
             (expr.operands[0].kind == Kind::Name || expr.operands[1].isNone()))
      replaceByOperand(expr, 0);
    return;
  case Kind::Conditional:
    if (std::optional<bool> known = expr.operands[0].getBool())
      replaceByOperand(expr, *known ? 1 : 2);
    else if (isAbsent(expr.operands[0]))
      markMisuse(expr);
    return;
  case Kind::Equal:
  case Kind::NotEqual:
    if (auto equal = areEqual(expr.operands[0], expr.operands[1]))
      expr = makeLiteral(*equal == (expr.kind == Kind::Equal), expr.loc);
    return;
  case Kind::Or:
  case Kind::And:
    foldLogical(expr, /*settling=*/expr.kind == Kind::Or);
    return;
  case Kind::Not:
    if (std::optional<bool> known = expr.operands[0].getBool())
      expr = makeLiteral(!*known, expr.loc);
    [[fallthrough]];
  default:
    markMisuse(expr);
  }
}

void fuse::drr::checkPresent(const Expr &expr, Expansion &expansion) {
  walkExpr(expr, [&](const Expr &part) {
    if (isMisuse(part))
      expansion.fail(part.loc, "'" + part.text +
                                   "' may be absent here; test its flag, give "
                                   "a default with '?\?', or move this into "
                                   "the block that binds it");
  });
}

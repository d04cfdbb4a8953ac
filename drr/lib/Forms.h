// Ways to make, walk and rewrite the rule form, shared by the parser, the
// builder and the stages of expansion.

#ifndef FUSE_DRR_FORMS_H
#define FUSE_DRR_FORMS_H

#include "fuse/drr/Rule.h"
#include "llvm/ADT/StringSet.h"

namespace fuse::drr {

template <typename... Operands>
Expr makeExpr(Expr::Kind kind, SourceLoc loc, Operands... operands) {
  Expr expr{.kind = kind, .loc = loc};
  expr.operands.reserve(sizeof...(operands));
  (expr.operands.push_back(std::move(operands)), ...);
  return expr;
}

template <typename... Operands>
Expr makeCall(llvm::StringRef native, SourceLoc loc, Operands... operands) {
  Expr call = makeExpr(Expr::Kind::Call, loc, std::move(operands)...);
  call.text = native;
  return call;
}

template <typename T>
Expr makeLiteral(T content, SourceLoc loc = {}) {
  return {
      .kind = Expr::Kind::Literal, .loc = loc, .literal = Datum::of(content)};
}

/// `value if condition`, which is otherwise `none`.
Expr makeGuarded(Expr value, Expr condition);

/// What stands for an absent op: its first result is its first operand.
Body makeBypass(const Statement &statement);

/// Chooses by `condition`, or else by whichever block matches.
Statement makeChoice(SourceLoc loc, std::optional<Expr> condition, Body present,
                     Body absent);

inline bool isNamed(const Expr &expr) {
  return expr.kind == Expr::Kind::Name || expr.kind == Expr::Kind::Variable;
}

inline bool hasType(const ValueRef &ref) {
  return ref.type.shape || ref.type.element || ref.type.whole;
}

/// Whether this is `results = operand`, with no op.
inline bool isForward(const Statement &statement) {
  return statement.kind == Statement::Kind::Plain && statement.op.empty();
}

/// A name as rule text spells it, with its `$`.
std::string getKey(const Expr &name);
Expr fromKey(llvm::StringRef key, SourceLoc loc = {});

/// Whether a name after `of` or `like` may bind: MLIR's types are lower case.
bool isTypeVariable(const Expr &name);

/// Visits statements, each before the blocks that it holds.
template <typename Statements, typename Visit>
void walkStatements(Statements &block, const Visit &visit) {
  for (auto &statement : block) {
    visit(statement);
    for (auto &inner : statement.blocks)
      walkStatements(inner, visit);
  }
}

/// Visits an expression and then its parts.
template <typename Expression, typename Visit>
void walkExpr(Expression &expr, const Visit &visit) {
  visit(expr);
  for (auto &operand : expr.operands)
    walkExpr(operand, visit);
}

template <typename Ref, typename Visit>
void forEachExprOfRef(Ref &ref, const Visit &visit) {
  visit(ref.expr);
  for (auto *part : {&ref.type.shape, &ref.type.element, &ref.type.whole})
    if (*part)
      visit(**part);
}

/// Visits a statement's own outermost expressions.
template <typename AnyStatement, typename Visit>
void forEachExpr(AnyStatement &statement, const Visit &visit) {
  for (auto *refs : {&statement.results, &statement.operands})
    for (auto &ref : *refs)
      forEachExprOfRef(ref, visit);
  for (auto &attribute : statement.attributes)
    visit(attribute.value);
}

template <typename AnyRule, typename Visit>
void forEachExprOfRule(AnyRule &rule, const Visit &visit) {
  for (auto *block : {&rule.source, &rule.result})
    walkStatements(*block,
                   [&](auto &statement) { forEachExpr(statement, visit); });
  for (auto &constraint : rule.constraints)
    visit(constraint);
}

/// Visits the names and `name[index]` that a source statement may bind.
void forEachBinder(const Statement &statement,
                   llvm::function_ref<void(const Expr &)> visit);

/// Adds the keys of the plain names among those.
void collectBinders(const Statement &statement, llvm::StringSet<> &keys);

size_t countTerms(const Expr &expr);

/// What to put for each key.
using Substitution = llvm::StringMap<Expr>;

/// Replaces names, once. A C++ lambda goes on seeing the names that it was
/// written with.
void substitute(Expr &expr, const Substitution &substitution);

} // namespace fuse::drr

#endif // FUSE_DRR_FORMS_H

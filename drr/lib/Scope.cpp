// A rule's names, and their resolution in expressions.

#include "Scope.h"

#include "Spelling.h"
#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

unsigned Scope::addValue(const Expr &name) {
  unsigned slot = rule.values.size();
  rule.values.push_back({name.kind == Kind::Name ? name.text : ""});
  if (name.kind == Kind::Name)
    values.try_emplace(name.text, slot);
  return slot;
}

std::optional<unsigned> Scope::findValue(StringRef name) const {
  auto found = values.find(name);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

void Scope::declareDimension(const Expr &name, bool isPack) {
  if (values.contains(name.text))
    errors.error(name.loc) << "'" << name.text
                           << "' is both a value and a dimension";
  auto [entry, isNew] =
      dimensions.try_emplace(name.text, rule.variables.size());
  if (isNew)
    rule.variables.push_back({name.text, /*isDimension=*/true, isPack});
  else if (rule.variables[entry->second].isPack != isPack)
    errors.error(name.loc) << "'" << name.text
                           << "' is both one dimension and a list of them";
}

void Scope::declare(const Expr &pattern, bool isShape) {
  if (pattern.kind == Kind::Variable &&
      variables.try_emplace(pattern.text, rule.variables.size()).second)
    rule.variables.push_back({pattern.text});
  if (pattern.kind != Kind::List)
    return;

  unsigned numSpreads = 0;
  for (const Expr &item : pattern.operands) {
    bool isSpread = item.kind == Kind::Spread;
    if (isSpread && ++numSpreads == 2)
      errors.error(item.loc) << "a list in a source takes only one '*'";
    const Expr &inner = isSpread ? item.operands.front() : item;
    if (isShape && inner.kind == Kind::Name)
      declareDimension(inner, isSpread);
    else
      declare(inner, /*isShape=*/false);
  }
}

void Scope::resolveName(Expr &name) {
  if (std::optional<unsigned> slot = findValue(name.text)) {
    name.kind = Kind::Value;
    name.slot = *slot;
    return;
  }
  if (auto found = dimensions.find(name.text); found != dimensions.end()) {
    name.kind = Kind::Dimension;
    name.slot = found->second;
    return;
  }
  Type type = [&] {
    DiagnosticCapture capture(errors.getContext());
    return parseType(name.text, errors.getContext());
  }();
  if (!type) {
    SmallVector<StringRef> known = {"bf16", "f16",   "f32", "f64",
                                    "i16",  "i32",   "i64", "index",
                                    "true", "false", "none"};
    llvm::append_range(known, values.keys());
    llvm::append_range(known, dimensions.keys());
    errors.error(name.loc) << "unknown name '" << name.text << "'"
                           << (variables.contains(name.text)
                                   ? "; did you mean '$" + name.text + "'?"
                                   : suggest(name.text, known));
  }
  name.kind = Kind::Literal;
  name.literal = Datum::of(type);
}

void Scope::resolveCall(Expr &call) {
  if (!call.native.call) {
    const Native *native = natives.lookup(call.text);
    if (!native) {
      errors.error(call.loc)
          << "unknown native '" << call.text << "'"
          << suggest(call.text, llvm::to_vector(natives.getNames()));
      return;
    }
    call.native = *native;
  }
  if (call.native.arity != call.operands.size())
    errors.error(call.loc) << (call.text.empty() ? "this lambda"
                                                 : "'" + call.text + "'")
                           << " takes " << call.native.arity
                           << " argument(s), not " << call.operands.size();
}

void Scope::resolve(Expr &expr, bool isPattern, unsigned depth) {
  if (depth > maxExprDepth) {
    errors.error(expr.loc) << "this expression nests more than " << maxExprDepth
                           << " deep";
    return;
  }
  if (expr.kind == Kind::Name) {
    resolveName(expr);
  } else if (expr.kind == Kind::Call) {
    resolveCall(expr);
  } else if (expr.kind == Kind::Wildcard && !isPattern) {
    errors.error(expr.loc) << "'_' has no value to compute with";
  } else if (expr.kind == Kind::Variable) {
    if (!variables.contains(expr.text))
      errors.error(expr.loc)
          << "the source does not bind '$" << expr.text << "'"
          << suggest(expr.text, llvm::to_vector(variables.keys()), "$");
    expr.slot = variables.lookup(expr.text);
  }
  isPattern &= expr.kind == Kind::List || expr.kind == Kind::Spread;
  for (Expr &operand : expr.operands)
    resolve(operand, isPattern, depth + 1);
}

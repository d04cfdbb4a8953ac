// Builds the rule form from C++. Mistakes are left for loading to report.

#include "fuse/drr/RuleBuilder.h"

using llvm::ArrayRef;
using llvm::StringRef;
using namespace fuse::drr;
using Kind = Expr::Kind;

/// Starts the name of a result that has none yet. No rule text can spell it.
constexpr char temporaryPrefix = '%';

static SourceLoc getLoc(CallSite site) { return {site.line(), site.column()}; }

static Expr makeName(StringRef name, CallSite site) {
  return {name == "_" ? Kind::Wildcard : Kind::Name, getLoc(site), name.str()};
}

static std::vector<Expr> getExprs(ArrayRef<Attr> attrs) {
  std::vector<Expr> exprs;
  for (const Attr &attr : attrs)
    exprs.push_back(attr.getExpr());
  return exprs;
}

Attr::Attr(const char *text) : expr{.kind = Kind::String, .text = text} {}

Attr::Attr(mlir::Attribute attr)
    : expr{.kind = Kind::Attribute, .literal = Datum::of(attr, attr)} {}

Attr::Attr(mlir::Type type)
    : expr{.kind = Kind::Literal, .literal = Datum::of(type)} {}

Attr Attr::list(ArrayRef<Attr> items) {
  return Attr(Expr{.kind = Kind::List, .operands = getExprs(items)});
}

ValueRef Tensor::getRef() const {
  ValueRef current = ref;
  if (definition)
    current.expr = (*side.statements)[*definition].results.front().expr;
  return current;
}

void Tensor::operator=(const Tensor &value) const {
  std::vector<Statement> &statements = *side.statements;
  ValueRef from = value.getRef();
  if (value.side.statements != side.statements || !value.definition ||
      !from.expr.text.starts_with(temporaryPrefix)) {
    statements.push_back(
        {.loc = ref.expr.loc, .results = {getRef()}, .operands = {from}});
    return;
  }
  statements[*value.definition].results = {ref};
  for (Statement &statement : statements)
    for (ValueRef &operand : statement.operands)
      if (operand.expr.text == from.expr.text)
        operand.expr = ref.expr;
}

Tensor Tensor::withShape(ArrayRef<Attr> dims) const {
  Tensor typed = *this;
  typed.ref.type.shape = Attr::list(dims).getExpr();
  return typed;
}

Tensor Tensor::of(const Attr &element) const {
  Tensor typed = *this;
  typed.ref.type.element = element.getExpr();
  return typed;
}

Tensor Tensor::like(const Attr &whole) const {
  Tensor typed = *this;
  typed.ref.type.whole = whole.getExpr();
  return typed;
}

void Op::operator()(ArrayRef<Tensor> operands, ArrayRef<Tensor> results) const {
  Statement &statement = side.statements->emplace_back(prototype);
  for (const Tensor &operand : operands)
    statement.operands.push_back(operand.getRef());
  for (const Tensor &result : results)
    statement.results.push_back(result.getRef());
}

Tensor Op::addWithOneResult(ArrayRef<Tensor> operands) const {
  size_t index = side.statements->size();
  std::string name = temporaryPrefix + side.name.str() + std::to_string(index);
  Tensor result(side, {Kind::Name, prototype.loc, name});
  (*this)(operands, ArrayRef(result));
  result.definition = index;
  return result;
}

Op Op::keep() const {
  Op kept = *this;
  kept.prototype.keep = true;
  return kept;
}

Op PatternSide::op(StringRef name,
                   ArrayRef<std::pair<StringRef, Attr>> attributes,
                   CallSite site) const {
  Statement prototype{.loc = getLoc(site), .op = name.str()};
  for (const auto &[attrName, value] : attributes)
    prototype.attributes.push_back(
        {attrName.str(), value.getExpr(), prototype.loc});
  return {side, std::move(prototype)};
}

Tensor PatternSide::tensor(StringRef name, CallSite site) const {
  return makeTensor(makeName(name, site));
}

Tensor PatternSide::none() const {
  return makeTensor({.kind = Kind::Literal, .literal = Datum::of(None())});
}

Attr PatternSide::attr(StringRef name, CallSite site) const {
  return Attr(Expr{Kind::Variable, getLoc(site), name.str()});
}

Attr PatternSide::dim(StringRef name, CallSite site) const {
  return Attr(makeName(name, site));
}

Attr PatternSide::dims(StringRef name, CallSite site) const {
  return Attr(Expr{.kind = Kind::Spread,
                   .loc = getLoc(site),
                   .operands = {makeName(name, site)}});
}

Attr PatternSide::call(StringRef native, ArrayRef<Attr> arguments,
                       CallSite site) const {
  return Attr(
      Expr{Kind::Call, getLoc(site), native.str(), getExprs(arguments)});
}

RuleBuilder::RuleBuilder(StringRef name, CallSite site)
    : rule{name.str(), site.file_name(), getLoc(site)} {}

RuleBuilder &RuleBuilder::setPhase(StringRef phase) {
  rule.phase = phase;
  return *this;
}

RuleBuilder &RuleBuilder::setBenefit(unsigned benefit) {
  rule.benefit = benefit;
  return *this;
}

RuleBuilder &RuleBuilder::setApproximate(double errorBound) {
  rule.errorBound = errorBound;
  return *this;
}

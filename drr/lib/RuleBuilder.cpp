// Builds the rule form from C++. Mistakes are left for loading to report.

#include "fuse/drr/RuleBuilder.h"

#include "Forms.h"
#include "UnknownName.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::ArrayRef;
using llvm::StringRef;
using namespace fuse::drr;
using Kind = Expr::Kind;

/// Starts the name of a result that has none yet. No rule text can spell it.
constexpr char temporaryPrefix = '%';
constexpr llvm::StringLiteral roundIndex = "%round";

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

Attr::Attr(StringRef text) : expr{.kind = Kind::String, .text = text.str()} {}

Attr::Attr(mlir::Attribute attr)
    : expr{.kind = Kind::Attribute, .literal = Datum::of(attr, attr)} {}

Attr::Attr(mlir::Type type)
    : expr{.kind = Kind::Literal, .literal = Datum::of(type)} {}

Attr Attr::combine(Kind kind, ArrayRef<Attr> operands) {
  SourceLoc loc = operands.empty() ? SourceLoc() : operands[0].expr.loc;
  return Attr(Expr{.kind = kind, .loc = loc, .operands = getExprs(operands)});
}

Attr Attr::list(ArrayRef<Attr> items) { return combine(Kind::List, items); }

Attr Attr::none() { return Attr(makeLiteral(None())); }

Attr Attr::operator[](const Attr &index) const {
  return combine(Kind::Index, {*this, index});
}

Attr Attr::all() const { return combine(Kind::Spread, *this); }

Attr Attr::orElse(const Attr &other) const {
  return combine(Kind::Coalesce, {*this, other});
}

Attr Attr::select(const Attr &ifTrue, const Attr &ifFalse) const {
  return combine(Kind::Conditional, {*this, ifTrue, ifFalse});
}

Attr Attr::operator!() const { return combine(Kind::Not, *this); }

Attr Attr::operator-() const { return combine(Kind::Negate, *this); }

Attr Attr::slice(const Attr &from, const Attr &to) const {
  return Attr(makeCall("slice", expr.loc, expr, from.expr, to.expr));
}

ValueRef Tensor::getRef() const { return {name ? *name : ref.expr, ref.type}; }

/// Returns the name in `x` or `x[i]`.
static StringRef getStem(const Expr &value) {
  return value.kind == Kind::Index ? value.operands[0].text : value.text;
}

void Tensor::operator=(const Tensor &value) const {
  ValueRef from = value.getRef(), to = getRef();
  StringRef temporary = getStem(from.expr);
  if (value.side != side || !value.name ||
      !temporary.starts_with(temporaryPrefix)) {
    side->statements.push_back(
        {.loc = to.expr.loc, .results = {to}, .operands = {from}});
    return;
  }
  walkStatements(side->statements, [&](Statement &statement) {
    for (ValueRef &result : statement.results)
      if (getStem(result.expr) == temporary)
        result = to;
    forEachExpr(statement, [&](Expr &expr) {
      walkExpr(expr, [&](Expr &part) {
        if (getStem(part) == temporary)
          part = to.expr;
      });
    });
  });
  *value.name = to.expr;
}

Tensor Tensor::withExpr(Expr expr) const {
  Tensor changed(side, std::move(expr));
  changed.ref.type = ref.type;
  return changed;
}

Tensor Tensor::optional() const {
  return withExpr(makeExpr(Kind::Optional, ref.expr.loc, getRef().expr));
}

Tensor Tensor::when(const Attr &condition) const {
  return withExpr(makeGuarded(getRef().expr, condition.getExpr()));
}

Tensor Tensor::operator[](const Attr &round) const {
  return withExpr(Attr(getRef().expr)[round].getExpr());
}

Tensor Tensor::all() const {
  return withExpr(Attr(getRef().expr).all().getExpr());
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
  Statement statement{.loc = alternatives.front().loc,
                      .kind = Statement::Kind::Either};
  for (Statement alternative : alternatives) {
    for (const Tensor &operand : operands)
      alternative.operands.push_back(operand.getRef());
    for (const Tensor &result : results)
      alternative.results.push_back(result.getRef());
    statement.blocks.push_back({std::move(alternative)});
  }
  if (alternatives.size() == 1)
    statement = Statement(std::move(statement.blocks[0][0]));
  if (mayBeAbsent)
    statement = makeChoice(statement.loc, condition, {statement},
                           makeBypass(statement));
  side->statements.push_back(std::move(statement));
}

Tensor Op::addWithOneResult(ArrayRef<Tensor> operands) const {
  SourceLoc loc = alternatives.front().loc;
  Expr name{Kind::Name, loc,
            temporaryPrefix + side->name.str() +
                std::to_string(side->numTemporaries++)};
  if (side->isRepeating)
    name = makeExpr(Kind::Index, loc, name, fromKey(roundIndex));
  Tensor result(side, name);
  (*this)(operands, ArrayRef(result));
  result.name = std::make_shared<Expr>(std::move(name));
  return result;
}

Op Op::optional() const {
  Op changed = *this;
  changed.mayBeAbsent = true;
  return changed;
}

Op Op::when(const Attr &flags) const {
  Op changed = optional();
  changed.condition = flags.getExpr();
  return changed;
}

Op Op::keep() const {
  Op kept = *this;
  for (Statement &alternative : kept.alternatives)
    alternative.keep = true;
  return kept;
}

Op Op::operator|(const Op &other) const {
  Op choice = *this;
  llvm::append_range(choice.alternatives, other.alternatives);
  choice.mayBeAbsent |= other.mayBeAbsent;
  if (other.condition)
    choice.condition =
        condition ? (Attr(*condition) && Attr(*other.condition)).getExpr()
                  : other.condition;
  return choice;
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

Op PatternSide::use(std::shared_ptr<const Fragment> fragment,
                    CallSite site) const {
  Statement prototype{.loc = getLoc(site),
                      .op = fragment ? fragment->name : ""};
  prototype.kind = Statement::Kind::Use;
  prototype.fragment = std::move(fragment);
  return {side, std::move(prototype)};
}

Body PatternSide::buildBlock(Builder build) const {
  llvm::SaveAndRestore nested(side->depth, side->depth + 1);
  Body &statements = side->statements;
  size_t start = statements.size();
  if (build)
    build();
  Body block(std::make_move_iterator(statements.begin() + start),
             std::make_move_iterator(statements.end()));
  statements.resize(start);
  return block;
}

void PatternSide::when(const Attr &condition, Builder present, Builder absent,
                       CallSite site) const {
  Body first = buildBlock(present), second = buildBlock(absent);
  side->statements.push_back(makeChoice(getLoc(site), condition.getExpr(),
                                        std::move(first), std::move(second)));
}

void PatternSide::repeat(llvm::function_ref<void(const Attr &)> body,
                         std::optional<RoundBounds> bounds,
                         CallSite site) const {
  llvm::SaveAndRestore repeating(side->isRepeating, true);
  Expr index = fromKey(roundIndex, getLoc(site));
  Statement loop{
      .loc = index.loc, .operands = {{index}}, .kind = Statement::Kind::For};
  if (bounds)
    for (int64_t bound : {bounds->least, bounds->most})
      loop.operands.push_back({makeLiteral(bound)});
  loop.blocks.push_back(buildBlock([&] { body(Attr(index)); }));
  side->statements.push_back(std::move(loop));
}

void SourcePattern::either(ArrayRef<Builder> alternatives,
                           CallSite site) const {
  Statement choice{.loc = getLoc(site), .kind = Statement::Kind::Either};
  for (Builder alternative : alternatives)
    choice.blocks.push_back(buildBlock(alternative));
  if (!alternatives.empty())
    side->statements.push_back(std::move(choice));
}

void SourcePattern::optional(Builder present, CallSite site) const {
  either({present, Builder()}, site);
}

void PatternSide::addConstraint(const Attr &condition) const {
  if (side->depth == 0)
    return side->constraints.push_back(condition.getExpr());
  side->statements.push_back(
      {.operands = {{condition.getExpr()}}, .kind = Statement::Kind::Where});
}

Tensor PatternSide::tensor(StringRef name, CallSite site) const {
  return {side, makeName(name, site)};
}

Tensor PatternSide::none() const { return constant(Attr::none()); }

Attr PatternSide::attr(StringRef name, CallSite site) const {
  return Attr(Expr{Kind::Variable, getLoc(site), name.str()});
}

Attr PatternSide::dim(StringRef name, CallSite site) const {
  return Attr(makeName(name, site));
}

Attr PatternSide::dims(StringRef name, CallSite site) const {
  return dim(name, site).all();
}

Attr PatternSide::call(StringRef native, ArrayRef<Attr> arguments,
                       CallSite site) const {
  return Attr(
      Expr{Kind::Call, getLoc(site), native.str(), getExprs(arguments)});
}

Attr PatternSide::callLambda(Native lambda, ArrayRef<Attr> arguments,
                             CallSite site) {
  // A fragment's lambda may be in another file than the rule that uses it.
  lambda.call = [call = std::move(lambda.call), site](const MatchContext &match,
                                                      Datum::List values) {
    try {
      return call(match, values);
    } catch (UnknownName &fault) {
      fault.file = site.file_name();
      fault.loc = getLoc(site);
      throw;
    }
  };
  return Attr(Expr{.kind = Kind::Call,
                   .loc = getLoc(site),
                   .operands = getExprs(arguments),
                   .native = std::move(lambda)});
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

Attr RuleBuilder::flag(StringRef name, CallSite site) {
  return Attr(rule.flags.emplace_back(makeName(name, site)));
}

Rule RuleBuilder::build() const {
  Rule built = rule;
  built.source = sourceSide.statements;
  built.constraints = sourceSide.constraints;
  llvm::append_range(built.constraints, resultSide.constraints);
  built.result = resultSide.statements;
  return built;
}

FragmentBuilder::FragmentBuilder(StringRef name, ArrayRef<StringRef> parameters,
                                 ArrayRef<StringRef> results, CallSite site)
    : fragment{name.str(), getLoc(site)} {
  for (StringRef parameter : parameters)
    fragment.parameters.push_back(fromKey(parameter, fragment.loc));
  for (StringRef result : results)
    fragment.results.push_back(fromKey(result, fragment.loc));
}

Attr FragmentBuilder::flag(StringRef name, CallSite site) {
  return Attr(fragment.flags.emplace_back(makeName(name, site)));
}

std::shared_ptr<const Fragment> FragmentBuilder::build() const {
  auto built = std::make_shared<Fragment>(fragment);
  built->body = side.statements;
  return built;
}

// Puts the obstacle to a match into the words of its rule.

#include "ExplainReasons.h"

#include "Enums.h"
#include "Evaluate.h"
#include "Matcher.h"
#include "Print.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuse::drr;
using Aspect = ValueCondition::Aspect;
using llvm::formatv;

static std::string quote(const Twine &text) { return ("`" + text + "`").str(); }

/// Such as `product = pd.matmul`.
static std::string nameOp(const CompiledRule &rule, const RuleOp &op) {
  StringRef name = op.info->name.getStringRef();
  for (unsigned slot : op.results)
    if (!rule.values[slot].name.empty())
      return quote(rule.values[slot].name + " = " + name);
  return quote(name);
}

static std::string nameValue(const CompiledRule &rule, unsigned slot) {
  if (!rule.values[slot].name.empty())
    return quote(rule.values[slot].name);
  for (const SourceOp &op : rule.source) {
    if (llvm::is_contained(op.results, slot))
      return "an unnamed result of " + nameOp(rule, op);
    if (llvm::is_contained(op.operands, slot))
      return "an operand of " + nameOp(rule, op);
  }
  return "a value";
}

/// An op of the IR.
static std::string locate(Operation *op) {
  std::string text = op->getName().getStringRef().str();
  if (auto name = op->getLoc()->findInstanceOf<NameLoc>())
    return text + " '" + name.getName().str() + "'";
  if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
    return text + " on line " + std::to_string(place.getLine());
  return text;
}

static std::string describeMissingOp(const CompiledRule &rule, const Gap &gap,
                                     ArrayRef<StringRef> alternatives) {
  std::string value = nameValue(rule, gap.slot);
  std::string expected =
      alternatives.empty() ? rule.source[gap.op].info->name.getStringRef().str()
                           : llvm::join(alternatives, " or ");
  if (rule.values[gap.slot].producer == gap.op) {
    Operation *producer = gap.value.getDefiningOp();
    return formatv("{0} {1}, expected {2}", value,
                   producer ? "comes from " + locate(producer)
                            : "is a block argument",
                   producer ? expected : "a result of " + expected);
  }
  constexpr size_t maxShown = 3;
  llvm::SmallSetVector<StringRef, 4> readers;
  for (Operation *user : gap.value.getUsers())
    if (readers.insert(user->getName().getStringRef()) &&
        readers.size() == maxShown)
      break;
  return formatv("no {0} reads {1}{2}", expected, value,
                 readers.empty() ? ""
                                 : "; it goes to " + llvm::join(readers, ", "));
}

std::string fuse::drr::describeGap(const CompiledRule &rule, const Gap &gap,
                                   ArrayRef<StringRef> alternatives) {
  const SourceOp &pattern = rule.source[gap.op];
  std::string op = nameOp(rule, pattern);
  switch (gap.kind) {
  case Gap::Kind::NoOp:
    return describeMissingOp(rule, gap, alternatives);
  case Gap::Kind::OtherBlock:
    return op + " is in another block";
  case Gap::Kind::Taken:
    return formatv("{0} needs an op of its own, and {1} is already matched", op,
                   locate(gap.candidate));
  case Gap::Kind::Arity:
    return formatv("{0} has {1} operand(s) and {2} result(s), expected {3} and "
                   "{4}",
                   op, gap.candidate->getNumOperands(),
                   gap.candidate->getNumResults(), pattern.operands.size(),
                   pattern.results.size());
  case Gap::Kind::OtherValue:
    return formatv(
        "{0} {1} another value in place of {2}", locate(gap.candidate),
        rule.values[gap.slot].producer == gap.op ? "defines" : "reads",
        nameValue(rule, gap.slot));
  }
  llvm_unreachable("unknown gap");
}

static void collectBindings(const Expr &expr, const Match &match,
                            SmallVectorImpl<std::string> &bindings) {
  using Kind = Expr::Kind;
  Datum datum;
  if (expr.kind == Kind::Variable || expr.kind == Kind::Dimension)
    datum = match.variables[expr.slot];
  else if (expr.kind == Kind::Value)
    datum = Datum::of(match.values[expr.slot]);
  if (datum.isValid()) {
    std::string binding = toString(expr) +
                          (expr.kind == Kind::Value ? ": " : " = ") +
                          toString(datum);
    if (!llvm::is_contained(bindings, binding))
      bindings.push_back(binding);
  }
  for (const Expr &operand : expr.operands)
    collectBindings(operand, match, bindings);
}

/// Such as " with N = 8", for the names in `expr` that are bound.
static std::string describeBindings(const Expr &expr, const Match &match) {
  SmallVector<std::string> bindings;
  collectBindings(expr, match, bindings);
  return bindings.empty() ? "" : " with " + llvm::join(bindings, ", ");
}

static std::string describeExpected(const Expr &pattern, const Match &match) {
  return "expected " + toString(pattern) + describeBindings(pattern, match);
}

static std::string describeCondition(const ValueCondition &condition,
                                     const Match &match) {
  Value value = match.values[condition.value];
  std::string name = nameValue(*match.rule, condition.value);
  const Expr &pattern = *condition.pattern;
  std::string expected = describeExpected(pattern, match);
  switch (condition.aspect) {
  case Aspect::Constant:
    if (Datum constant = readConstant(value); constant.isValid())
      return formatv("{0} is {1}, {2}", name, toString(constant), expected);
    return name + " is not a scalar constant, " + expected;
  case Aspect::Shape: {
    Datum shape = match.getShape(value);
    std::string text = shape.isValid() ? toString(shape) : "unranked";
    return formatv("{0} is {1}, {2}{3}", name, text, expected,
                   StringRef(text).contains('?')
                       ? "; a `?` equals another only where that is proved"
                       : "");
  }
  case Aspect::ElementType:
    return formatv("{0} has elements of {1}, expected `of {2}`{3}", name,
                   getElementTypeOrSelf(value), toString(pattern),
                   describeBindings(pattern, match));
  case Aspect::WholeType:
    return formatv("{0} is {1}, expected `like {2}`{3}", name, value.getType(),
                   toString(pattern), describeBindings(pattern, match));
  }
  llvm_unreachable("unknown aspect");
}

static const AttrExpr &findMention(const RuleOp &op, StringAttr name) {
  return *llvm::find_if(op.attributes, [&](const AttrExpr &mention) {
    return mention.attr.name == name;
  });
}

static std::string describeSourceOp(const Match &match) {
  auto [kind, index, name, user] = match.refusal;
  const SourceOp &pattern = match.rule->source[index];
  std::string op = nameOp(*match.rule, pattern);
  if (kind == Refusal::Kind::Segments)
    return op + " has other optional operands or results than the rule's";
  if (kind == Refusal::Kind::Body)
    return op + " has a body that is not its implicit one";
  if (!name)
    return op + " has an attribute that the rule does not mention";

  AttrInfo attr = *pattern.info->findAttribute(name);
  Datum actual =
      readAttribute(*pattern.info, match.ops[index], attr, match.getArena());
  std::string has = formatv("{0} has {1} = ", op, name.getValue());
  if (kind == Refusal::Kind::Unmentioned)
    return has + toString(actual) + ", which the rule does not mention";
  const Expr &expected = *findMention(pattern, name).expr;
  if (isEnumCase(expected))
    actual = getEnum(*pattern.info, attr).spell(actual);
  return has + toString(actual) + ", " + describeExpected(expected, match);
}

/// Blames the first part of a conjunction that does not hold.
static std::string describeConstraint(const Expr &expr, const Match &match) {
  if (expr.kind == Expr::Kind::And)
    for (const Expr &part : expr.operands)
      if (evaluate(part, match).as<bool>() != true)
        return describeConstraint(part, match);
  if (expr.kind == Expr::Kind::Call && expr.text.empty())
    return "a constraint in C++ is false";
  return formatv("`where {0}` {1}{2}", toString(expr),
                 evaluate(expr, match).as<bool>() ? "is false" : "has no value",
                 describeBindings(expr, match));
}

static std::string describeNewOp(const Match &match, StringRef message) {
  auto [kind, index, name, user] = match.refusal;
  const ResultOp &pattern = match.rule->result[index];
  std::string op = "the new " + nameOp(*match.rule, pattern);
  if (kind == Refusal::Kind::NewType)
    return op + " states a type that cannot be made, or that is not the type "
                "of the value it replaces";
  if (kind == Refusal::Kind::NewOpInvalid)
    return op + (message.empty() ? " does not take these operands"
                                 : " would be invalid: " + message.str());
  const Expr &expr = *findMention(pattern, name).expr;
  return formatv("{0} cannot take {1} = {2}, which is {3}", op, name.getValue(),
                 toString(expr), toString(evaluate(expr, match)));
}

std::string fuse::drr::describeRefusal(const Match &match,
                                       StringRef verifierMessage) {
  using Why = Refusal::Kind;
  const CompiledRule &rule = *match.rule;
  const Refusal &refusal = match.refusal;
  switch (refusal.kind) {
  case Why::InputIsRewritten:
    return formatv("the input {0} comes from {1}, which the rule would replace",
                   nameValue(rule, refusal.index),
                   locate(match.values[refusal.index].getDefiningOp()));
  case Why::OutsideUser:
    return nameValue(rule, refusal.index) + " is also used by " +
           locate(refusal.op);
  case Why::Condition:
    return describeCondition(rule.conditions[refusal.index], match);
  case Why::Segments:
  case Why::Unmentioned:
  case Why::Body:
  case Why::Attribute:
    return describeSourceOp(match);
  case Why::Constraint:
    return describeConstraint(rule.form.constraints[refusal.index], match);
  case Why::NewType:
  case Why::NewAttribute:
  case Why::NewOpInvalid:
    return describeNewOp(match, verifierMessage);
  case Why::ReplacedType:
    return formatv("{0} would not keep its type, {1}",
                   nameValue(rule, refusal.index),
                   match.values[refusal.index].getType());
  case Why::SymbolUse:
    return "a new op would refer to a symbol that is missing or does not fit";
  case Why::InvalidUser:
    return formatv("{0} would not accept the new {1}: {2}", locate(refusal.op),
                   nameValue(rule, refusal.index), verifierMessage);
  case Why::NoChange:
    return "the result is what is already there";
  case Why::EffectOrder:
    return "the rewrite would change the order of side effects";
  case Why::Cycle:
    return "a new op would have to come both before and after another op";
  }
  llvm_unreachable("unknown refusal");
}

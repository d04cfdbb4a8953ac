// Computes a rule's expressions.

#include "Evaluate.h"

#include "Dimensions.h"
#include "UnknownName.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <cmath>

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

template <typename T>
static Datum fromOptional(std::optional<T> content) {
  return content ? Datum::of(*content) : Datum();
}

static Datum computeFloats(char op, double lhs, double rhs) {
  if (op == '%' || (op == '/' && rhs == 0))
    return {};
  double result = op == '+'   ? lhs + rhs
                  : op == '-' ? lhs - rhs
                  : op == '*' ? lhs * rhs
                              : lhs / rhs;
  bool overflows =
      std::isinf(result) && std::isfinite(lhs) && std::isfinite(rhs);
  return overflows || std::isnan(result) ? Datum() : Datum::of(result);
}

static Datum computeIntegers(char op, int64_t lhs, int64_t rhs) {
  if (op == '+')
    return fromOptional(llvm::checkedAdd(lhs, rhs));
  if (op == '-')
    return fromOptional(llvm::checkedSub(lhs, rhs));
  if (op == '*')
    return fromOptional(llvm::checkedMul(lhs, rhs));
  if (rhs == 0 || llvm::divideSignedWouldOverflow(lhs, rhs))
    return {};
  int64_t remainder = lhs % rhs;
  if (op == '%')
    return Datum::of(remainder && (remainder < 0) != (rhs < 0) ? remainder + rhs
                                                               : remainder);
  return remainder ? computeFloats(op, lhs, rhs) : Datum::of(lhs / rhs);
}

static Datum compute(char op, const Datum &lhs, const Datum &rhs,
                     const Match &match) {
  if (lhs.getIf<int64_t>() && rhs.getIf<int64_t>())
    return computeIntegers(op, *lhs.getIf<int64_t>(), *rhs.getIf<int64_t>());
  if (lhs.as<double>() && rhs.as<double>())
    return computeFloats(op, *lhs.as<double>(), *rhs.as<double>());
  return op == '%' ? Datum() : combineSizes(match, op, lhs, rhs);
}

template <typename Compare>
static Datum compare(const Datum &lhs, const Datum &rhs) {
  if (lhs.getIf<int64_t>() && rhs.getIf<int64_t>())
    return Datum::of(Compare()(*lhs.getIf<int64_t>(), *rhs.getIf<int64_t>()));
  if (lhs.as<double>() && rhs.as<double>())
    return Datum::of(Compare()(*lhs.as<double>(), *rhs.as<double>()));
  return {};
}

static Datum negate(std::optional<bool> flag) {
  return flag ? Datum::of(!*flag) : Datum();
}

static Datum getItem(const Datum &list, const Datum &position) {
  const auto *items = list.getIf<Datum::List>();
  const auto *index = position.getIf<int64_t>();
  if (!items || !index)
    return {};
  int64_t size = items->size();
  if (*index < -size || *index >= size)
    return {};
  return (*items)[*index < 0 ? *index + size : *index];
}

/// Whether this may be an enum's case, as MLIR stores it.
static bool mayBeStoredCase(const Datum &datum) {
  if (const auto *attr = datum.getIf<Attribute>())
    return attr->getDialect().getNamespace() != "builtin";
  return datum.getIf<int64_t>() &&
         isa_and_present<IntegerAttr>(datum.getOrigin());
}

static bool holdsNameAgainstCase(const Datum &lhs, const Datum &rhs) {
  const auto *left = lhs.getIf<Datum::List>();
  const auto *right = rhs.getIf<Datum::List>();
  if (!left || !right)
    return (lhs.getIf<StringRef>() && mayBeStoredCase(rhs)) ||
           (rhs.getIf<StringRef>() && mayBeStoredCase(lhs));
  return left->size() == right->size() &&
         llvm::any_of(llvm::zip_equal(*left, *right), [](auto items) {
           return std::apply(holdsNameAgainstCase, items);
         });
}

/// A string that loading could not resolve may yet name the case that it meets.
static std::optional<bool> testEqual(const Datum &lhs, const Datum &rhs,
                                     const Match &match) {
  std::optional<bool> equal = match.areEqual(lhs, rhs);
  return equal == false && holdsNameAgainstCase(lhs, rhs) ? std::nullopt
                                                          : equal;
}

static Datum evaluateBinary(const Expr &expr, const Match &match) {
  Datum lhs = evaluate(expr.operands[0], match);
  Datum rhs = evaluate(expr.operands[1], match);
  switch (expr.kind) {
  case Kind::Index:
    return getItem(lhs, rhs);
  case Kind::Equal:
    return fromOptional(testEqual(lhs, rhs, match));
  case Kind::NotEqual:
    return negate(testEqual(lhs, rhs, match));
  case Kind::Less:
    return compare<std::less<>>(lhs, rhs);
  case Kind::LessEqual:
    return compare<std::less_equal<>>(lhs, rhs);
  case Kind::Greater:
    return compare<std::greater<>>(lhs, rhs);
  case Kind::GreaterEqual:
    return compare<std::greater_equal<>>(lhs, rhs);
  case Kind::Add:
    return compute('+', lhs, rhs, match);
  case Kind::Subtract:
    return compute('-', lhs, rhs, match);
  case Kind::Multiply:
    return compute('*', lhs, rhs, match);
  case Kind::Divide:
    return compute('/', lhs, rhs, match);
  case Kind::Remainder:
    return compute('%', lhs, rhs, match);
  default:
    llvm_unreachable("not a binary operator");
  }
}

/// `||` is settled by a true side, and `&&` by a false one, even if the other
/// side has no value.
static Datum evaluateLogical(const Expr &expr, bool settling,
                             const Match &match) {
  std::optional<bool> lhs = evaluate(expr.operands[0], match).as<bool>();
  if (lhs == settling)
    return Datum::of(settling);
  std::optional<bool> rhs = evaluate(expr.operands[1], match).as<bool>();
  return lhs || rhs == settling ? fromOptional(rhs) : Datum();
}

static Datum evaluateList(const Expr &list, const Match &match) {
  SmallVector<Datum, 16> items;
  for (const Expr &item : list.operands) {
    bool isSpread = item.kind == Kind::Spread;
    Datum datum = evaluate(isSpread ? item.operands.front() : item, match);
    if (isSpread ? !datum.getIf<Datum::List>() : !datum.isValid())
      return {};
    llvm::append_range(items, isSpread ? *datum.getIf<Datum::List>()
                                       : Datum::List(datum));
  }
  return match.getArena().make(items);
}

static Datum evaluateCall(const Expr &call, const Match &match) {
  SmallVector<Datum, 8> arguments;
  for (const Expr &operand : call.operands)
    if (!arguments.emplace_back(evaluate(operand, match)).isValid())
      return {};
  try {
    return call.native.call(match, arguments);
  } catch (UnknownName &fault) {
    const Rule &rule = match.rule->form;
    fault.rule = rule.name;
    if (fault.file.empty()) {
      fault.file = rule.file;
      fault.loc = call.loc.line ? call.loc : rule.loc;
    }
    throw;
  }
}

Datum fuse::drr::evaluate(const Expr &expr, const Match &match) {
  switch (expr.kind) {
  case Kind::Literal:
    return expr.literal;
  case Kind::Attribute:
    return match.getArena().read(expr.literal.getOrigin());
  case Kind::String:
    return Datum::of(StringRef(expr.text));
  case Kind::Value:
    return Datum::of(match.values[expr.slot]);
  case Kind::Dimension:
  case Kind::Variable:
    return match.variables[expr.slot];
  case Kind::List:
    return evaluateList(expr, match);
  case Kind::Call:
    return evaluateCall(expr, match);
  case Kind::Conditional: {
    std::optional<bool> condition =
        evaluate(expr.operands[0], match).as<bool>();
    return condition ? evaluate(expr.operands[*condition ? 1 : 2], match)
                     : Datum();
  }
  case Kind::Or:
  case Kind::And:
    return evaluateLogical(expr, expr.kind == Kind::Or, match);
  case Kind::Coalesce: {
    Datum first = evaluate(expr.operands[0], match);
    return first.getIf<None>() ? evaluate(expr.operands[1], match) : first;
  }
  case Kind::Not:
    return negate(evaluate(expr.operands[0], match).as<bool>());
  case Kind::Negate:
    return compute('*', Datum::of<int64_t>(-1),
                   evaluate(expr.operands[0], match), match);
  case Kind::Wildcard:
  case Kind::Name:
  case Kind::Spread:
  case Kind::Optional:
  case Kind::Rounds:
    return {};
  default:
    return evaluateBinary(expr, match);
  }
}

Datum fuse::drr::reduce(char op, Datum::List items, const Match &match) {
  if (items.empty())
    return Datum::of<int64_t>(op == '*');
  Datum total = items.front();
  for (const Datum &item : items.drop_front())
    total = compute(op, total, item, match);
  return total;
}

Type fuse::drr::toType(const Datum &datum) {
  if (const auto *value = datum.getIf<Value>())
    return value->getType();
  return datum.as<Type>().value_or(Type());
}

// Spells a rule's parts, and the values that they take, as rule text does.

#include "Print.h"

#include "Enums.h"
#include "Operators.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

constexpr unsigned prefixPrecedence = 7, atomPrecedence = 8;

template <typename Range>
static std::string joinItems(const Range &items) {
  return llvm::join(llvm::map_to_vector(
                        items, [](const auto &item) { return toString(item); }),
                    ", ");
}

static std::string print(const Expr &expr, unsigned minPrecedence);

static std::string printAtom(const Expr &expr) {
  switch (expr.kind) {
  case Kind::Literal:
  case Kind::Attribute:
    return isEnumCase(expr) ? expr.text : toString(expr.literal);
  case Kind::String:
    return '"' + expr.text + '"';
  case Kind::Wildcard:
    return "_";
  case Kind::Variable:
    return '$' + expr.text;
  case Kind::List:
    return '[' + joinItems(expr.operands) + ']';
  case Kind::Index:
    return print(expr.operands[0], atomPrecedence) + '[' +
           toString(expr.operands[1]) + ']';
  case Kind::Call:
    return expr.text.empty() ? "a C++ function"
                             : expr.text + '(' + joinItems(expr.operands) + ')';
  default:
    return expr.text;
  }
}

static std::string print(const Expr &expr, unsigned minPrecedence) {
  auto operand = [&](size_t index, unsigned precedence) {
    return print(expr.operands[index], precedence);
  };
  auto group = [&](unsigned precedence, const std::string &text) {
    return precedence < minPrecedence ? '(' + text + ')' : text;
  };
  auto prefix = [&](char spelling) {
    return group(prefixPrecedence, spelling + operand(0, prefixPrecedence));
  };
  switch (expr.kind) {
  case Kind::Conditional:
    return group(0,
                 operand(0, 1) + " ? " + operand(1, 0) + " : " + operand(2, 0));
  case Kind::Not:
    return prefix('!');
  case Kind::Negate:
    return prefix('-');
  case Kind::Spread:
    return prefix('*');
  default:
    break;
  }
  const auto *op =
      std::ranges::find(binaryOperators, expr.kind, &BinaryOperator::kind);
  if (op == std::end(binaryOperators))
    return printAtom(expr);
  return group(op->precedence, operand(0, op->precedence) + ' ' +
                                   op->spelling.str() + ' ' +
                                   operand(1, op->precedence + 1));
}

std::string fuse::drr::toString(const Expr &expr) { return print(expr, 0); }

std::string fuse::drr::toString(const TypeSpec &type) {
  SmallVector<std::string> parts;
  if (type.shape)
    parts.push_back(toString(*type.shape));
  if (type.element)
    parts.push_back("of " + toString(*type.element));
  if (type.whole)
    parts.push_back("like " + toString(*type.whole));
  return llvm::join(parts, " ");
}

/// The shortest digits that read back as the number, in the type that held it.
static std::string printFloat(double number, Attribute origin) {
  auto typed = dyn_cast_if_present<TypedAttr>(origin);
  bool isNarrow = typed && !getElementTypeOrSelf(typed.getType()).isF64();
  char buffer[32];
  auto write = [&](auto value) {
    return std::to_chars(buffer, std::end(buffer), value).ptr;
  };
  return {buffer, isNarrow ? write(static_cast<float>(number)) : write(number)};
}

/// A dialect prints its symbol as `#dialect.name<size>`.
static std::string printSize(const DynamicSize &size) {
  if (!size.symbol)
    return "?";
  std::string text = llvm::formatv("{0}", size.symbol);
  StringRef inner = StringRef(text).split('<').second;
  return inner.consume_back(">") ? inner.str() : text;
}

std::string fuse::drr::toString(const Datum &datum) {
  if (datum.getIf<None>())
    return "none";
  if (const auto *flag = datum.getIf<bool>())
    return *flag ? "true" : "false";
  if (const auto *integer = datum.getIf<int64_t>())
    return std::to_string(*integer);
  if (const auto *number = datum.getIf<double>())
    return printFloat(*number, datum.getOrigin());
  if (const auto *text = datum.getIf<StringRef>())
    return '"' + text->str() + '"';
  if (const auto *list = datum.getIf<Datum::List>())
    return '[' + joinItems(*list) + ']';
  if (const auto *size = datum.getIf<DynamicSize>())
    return printSize(*size);
  if (const auto *value = datum.getIf<Value>())
    return llvm::formatv("{0}", value->getType());
  if (const auto *type = datum.getIf<Type>())
    return llvm::formatv("{0}", *type);
  if (const auto *attr = datum.getIf<Attribute>())
    return llvm::formatv("{0}", *attr);
  return "undefined";
}

// The natives that need no dialect.

#include "fuse/drr/Natives.h"

#include "Evaluate.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using namespace fuse::drr;

static std::optional<size_t> getRank(Value value) {
  auto shaped = dyn_cast<ShapedType>(value.getType());
  if (shaped && !shaped.hasRank())
    return std::nullopt;
  return shaped ? shaped.getRank() : 0;
}

static bool isConstant(Value value) {
  Operation *op = value.getDefiningOp();
  return op && op->hasTrait<OpTrait::ConstantLike>();
}

static bool haveSameShape(const MatchContext &match, Value lhs, Value rhs) {
  return match.areEqual(match.getShape(lhs), match.getShape(rhs)) == true;
}

static Datum getAbsolute(Datum number) {
  if (const auto *real = number.getIf<double>())
    return Datum::of(std::abs(*real));
  const auto *integer = number.getIf<int64_t>();
  if (!integer || *integer == std::numeric_limits<int64_t>::min())
    return {};
  return Datum::of(std::abs(*integer));
}

/// Negative bounds count from the end, and `none` is the end.
static Datum getSlice(Datum::List list, int64_t from, Datum to) {
  int64_t size = list.size();
  std::optional<int64_t> end = to.getIf<None>() ? size : to.as<int64_t>();
  if (!end)
    return {};
  from += from < 0 ? size : 0;
  *end += *end < 0 ? size : 0;
  if (from < 0 || from > *end || *end > size)
    return {};
  return Datum::of(list.slice(from, *end - from));
}

static Datum getDimension(Datum size) {
  return size.getIf<DynamicSize>() || size.as<int64_t>() >= 0 ? size : Datum();
}

template <char op>
static Datum reduceList(const MatchContext &match, Datum::List list) {
  return reduce(op, list, static_cast<const Match &>(match));
}

NativeRegistry::NativeRegistry() {
  add("is_float",
      [](Value value) { return isa<FloatType>(getElementTypeOrSelf(value)); });
  add("is_integer",
      [](Value value) { return getElementTypeOrSelf(value).isIntOrIndex(); });
  add("is_constant", isConstant);
  add("is_static",
      [](Datum size) { return size.getIf<int64_t>() || size.as<IntList>(); });
  add("rank", getRank);
  add("shape", [](const MatchContext &match, Value value) {
    return match.getShape(value);
  });
  add("type", [](Value value) { return value.getType(); });
  add("element_type", [](Value value) { return getElementTypeOrSelf(value); });
  add("same_type",
      [](Value lhs, Value rhs) { return lhs.getType() == rhs.getType(); });
  add("same_element_type", [](Value lhs, Value rhs) {
    return getElementTypeOrSelf(lhs) == getElementTypeOrSelf(rhs);
  });
  add("same_shape", haveSameShape);
  add("len", [](Datum::List list) { return list.size(); });
  add("slice", getSlice);
  add("sum", reduceList<'+'>);
  add("product", reduceList<'*'>);
  add("dimension", getDimension);
  add("abs", getAbsolute);
  add("sqrt", [](double number) {
    return number >= 0 ? std::optional(std::sqrt(number)) : std::nullopt;
  });
  for (auto &entry : natives)
    entry.second.readsMatch = false;
}

const Native *NativeRegistry::lookup(StringRef name) const {
  auto found = natives.find(name);
  return found == natives.end() ? nullptr : &found->second;
}

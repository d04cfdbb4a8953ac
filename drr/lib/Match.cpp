// Look-ups in a match, and what it means for two data to be equal.

#include "Match.h"

#include "Dimensions.h"
#include "UnknownName.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using namespace fuse::drr;

Value Match::tensor(StringRef name) const {
  for (unsigned slot : llvm::seq(rule->numSourceValues))
    if (rule->values[slot].name == name)
      return values[slot];
  UnknownName fault{"source value", name.str()};
  for (unsigned slot : llvm::seq(rule->numSourceValues))
    fault.known.push_back(rule->values[slot].name);
  throw fault;
}

Datum Match::getVariable(StringRef name, bool isDimension) const {
  for (auto [slot, datum] : llvm::zip_equal(rule->variables, variables))
    if (slot.isDimension == isDimension && slot.name == name)
      return datum;
  UnknownName fault{isDimension ? "dimension" : "attribute variable",
                    name.str()};
  for (const VariableSlot &slot : rule->variables)
    if (slot.isDimension == isDimension)
      fault.known.push_back(slot.name);
  throw fault;
}

Datum Match::attr(StringRef name) const {
  return getVariable(name, /*isDimension=*/false);
}

Datum Match::dim(StringRef name) const {
  return getVariable(name, /*isDimension=*/true);
}

Datum Match::getShape(Value value) const {
  auto shaped = dyn_cast<ShapedType>(value.getType());
  if (shaped && !shaped.hasRank())
    return {};
  MutableArrayRef<Datum> sizes = arena.allocate(shaped ? shaped.getRank() : 0);
  for (unsigned index : llvm::seq(sizes.size()))
    sizes[index] = getSize(*this, {value, index});
  return Datum::of<Datum::List>(sizes);
}

bool Match::isErased(Operation *op) const {
  for (auto [pattern, matched] : llvm::zip_equal(rule->source, ops))
    if (matched == op)
      return pattern.isErased;
  return false;
}

/// Returns the type that a float was stored in, or null if it was computed.
static FloatType getStorageType(const Datum &number) {
  auto origin = dyn_cast_if_present<TypedAttr>(number.getOrigin());
  return origin ? dyn_cast<FloatType>(getElementTypeOrSelf(origin.getType()))
                : FloatType();
}

/// Every large double is whole, though nobody means -3.4028235e38 exactly.
bool fuse::drr::isWhole(double literal) {
  return literal == std::trunc(literal) && std::abs(literal) < 0x1p53;
}

static double getEpsilon(FloatType type) {
  return std::ldexp(1, 1 - static_cast<int>(type.getFPMantissaWidth()));
}

double fuse::drr::getTolerance(const Datum &stored) {
  FloatType type = getStorageType(stored);
  return type ? getEpsilon(type) : 0;
}

/// Whether `stored` is `wanted`, as nearly as `type` can say it.
static bool isClose(double stored, FloatType type, double wanted) {
  if (stored == wanted)
    return true;
  if (isWhole(wanted) || std::isinf(wanted))
    return false;
  APFloat rounded(wanted);
  bool isInexact = false;
  rounded.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                  &isInexact);
  return (isInexact || type.isF64()) &&
         std::abs(stored - wanted) <= getEpsilon(type) * std::abs(wanted);
}

static bool areNumbersEqual(const Datum &lhs, const Datum &rhs) {
  if (lhs.getIf<int64_t>() && rhs.getIf<int64_t>())
    return *lhs.getIf<int64_t>() == *rhs.getIf<int64_t>();
  double left = *lhs.as<double>(), right = *rhs.as<double>();
  if (FloatType type = getStorageType(lhs); type && !rhs.getOrigin())
    return isClose(left, type, right);
  if (FloatType type = getStorageType(rhs); type && !lhs.getOrigin())
    return isClose(right, type, left);
  return left == right;
}

template <typename... Types>
static bool holdSame(const Datum &lhs, const Datum &rhs) {
  return ((lhs.getIf<Types>() && rhs.getIf<Types>() &&
           *lhs.getIf<Types>() == *rhs.getIf<Types>()) ||
          ...);
}

std::optional<bool> Match::areEqual(const Datum &lhs, const Datum &rhs) const {
  if (!lhs.isValid() || !rhs.isValid())
    return std::nullopt;
  if (lhs.getOrigin() && lhs.getOrigin() == rhs.getOrigin())
    return true;
  if (lhs.getIf<DynamicSize>() || rhs.getIf<DynamicSize>())
    return areSizesEqual(lhs, rhs);
  if (lhs.as<double>() && rhs.as<double>())
    return areNumbersEqual(lhs, rhs);

  const auto *left = lhs.getIf<Datum::List>();
  const auto *right = rhs.getIf<Datum::List>();
  if (!left || !right)
    return (lhs.getIf<None>() && rhs.getIf<None>()) ||
           holdSame<bool, StringRef, Value, Type, Attribute>(lhs, rhs);
  if (left->size() != right->size())
    return false;
  std::optional<bool> verdict = true;
  for (auto [leftItem, rightItem] : llvm::zip_equal(*left, *right)) {
    std::optional<bool> equal = areEqual(leftItem, rightItem);
    if (equal == false)
      return false;
    if (!equal)
      verdict = std::nullopt;
  }
  return verdict;
}

// Proves facts about dynamic sizes: by symbol, by the matched ops' semantics,
// and last by ValueBoundsOpInterface.

#include "Dimensions.h"

#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace fuse::drr;

/// How many values a bounds analysis may visit. It would otherwise walk back
/// through the whole block for each pair of sizes that it cannot relate.
constexpr unsigned maxBoundsValues = 32;

using Ties = SmallVector<std::pair<ValueDim, ValueDim>, 64>;

/// What the type alone says.
static Datum getStatedSize(const Match &match, ValueDim dim) {
  int64_t size = cast<ShapedType>(dim.value.getType()).getDimSize(dim.index);
  if (ShapedType::isStatic(size))
    return Datum::of(size);
  Attribute symbol;
  for (const DialectAdapter *adapter : match.rule->adapters)
    if (!symbol)
      symbol = adapter->getDimSymbol(dim.value, dim.index);
  return Datum::of(DynamicSize{symbol, dim.value, dim.index});
}

static bool isAnonymous(const Datum &size) {
  const auto *dynamic = size.getIf<DynamicSize>();
  return dynamic && !dynamic->symbol;
}

static void addSameShapeTies(Operation *op, Ties &ties) {
  if (!op->hasTrait<OpTrait::Elementwise>() &&
      !op->hasTrait<OpTrait::SameOperandsAndResultShape>() &&
      !op->hasTrait<OpTrait::SameOperandsAndResultType>())
    return;
  Value first;
  auto tie = [&](Value value) {
    auto shaped = dyn_cast<ShapedType>(value.getType());
    if (!shaped || !shaped.hasRank())
      return;
    if (!first)
      first = value;
    else if (shaped.getRank() == cast<ShapedType>(first.getType()).getRank())
      for (unsigned index : llvm::seq(shaped.getRank()))
        ties.push_back({{first, index}, {value, index}});
  };
  llvm::for_each(op->getOperands(), tie);
  llvm::for_each(op->getResults(), tie);
}

static Ties getTies(const Match &match) {
  Ties ties;
  for (auto [pattern, op] : llvm::zip_equal(match.rule->source, match.ops)) {
    addSameShapeTies(op, ties);
    if (const DialectAdapter *adapter = pattern.info->adapter)
      adapter->getEqualDims(
          op, [&](ValueDim lhs, ValueDim rhs) { ties.emplace_back(lhs, rhs); });
  }
  return ties;
}

Datum fuse::drr::getSize(const Match &match, ValueDim dim) {
  Datum stated = getStatedSize(match, dim);
  if (!isAnonymous(stated))
    return stated;
  if (llvm::is_contained(match.ops, nullptr)) {
    match.needsWhole = true;
    return {};
  }

  Ties ties = getTies(match);
  SmallVector<ValueDim, 32> group = {dim};
  for (size_t next = 0; next < group.size(); ++next) {
    for (auto [lhs, rhs] : ties) {
      ValueDim other = lhs == group[next] ? rhs : lhs;
      if ((lhs != group[next] && rhs != group[next]) ||
          llvm::is_contained(group, other))
        continue;
      if (Datum size = getStatedSize(match, other); !isAnonymous(size))
        return size;
      group.push_back(other);
    }
  }
  // Every member of the group picks the same one.
  for (auto [lhs, rhs] : ties)
    if (llvm::is_contained(group, lhs))
      return getStatedSize(match, lhs);
  return stated;
}

static bool hasBounds(const Datum &size) {
  const auto *dynamic = size.getIf<DynamicSize>();
  if (!dynamic || !dynamic->value)
    return false;
  Value value = dynamic->value;
  Operation *op = value.getDefiningOp();
  return isa_and_present<ValueBoundsOpInterface, DestinationStyleOpInterface>(
      op ? op : value.getParentBlock()->getParentOp());
}

static std::optional<bool> compareBounds(const Datum &lhs, const Datum &rhs,
                                         MLIRContext *context) {
  using Variable = ValueBoundsConstraintSet::Variable;
  SmallVector<Variable, 2> sides;
  for (const Datum *size : {&lhs, &rhs}) {
    const auto *dynamic = size->getIf<DynamicSize>();
    if (const auto *integer = size->getIf<int64_t>())
      sides.emplace_back(OpFoldResult(Builder(context).getIndexAttr(*integer)));
    else if (dynamic && dynamic->value)
      sides.emplace_back(dynamic->value, dynamic->index);
    else
      return std::nullopt;
  }
  AffineMap difference = AffineMap::get(
      2, 0, getAffineDimExpr(0, context) - getAffineDimExpr(1, context));
  unsigned visited = 0;
  FailureOr<int64_t> delta = ValueBoundsConstraintSet::computeConstantBound(
      presburger::BoundType::EQ, Variable(difference, sides),
      [&](Value, std::optional<int64_t>, ValueBoundsConstraintSet &) {
        return ++visited > maxBoundsValues;
      });
  return succeeded(delta) ? std::optional(*delta == 0) : std::nullopt;
}

std::optional<bool> fuse::drr::areSizesEqual(const Datum &lhs,
                                             const Datum &rhs) {
  const auto *left = lhs.getIf<DynamicSize>();
  const auto *right = rhs.getIf<DynamicSize>();
  if (left && right) {
    if (left->symbol && left->symbol == right->symbol)
      return true;
    if (left->value && left->value == right->value &&
        left->index == right->index)
      return true;
  }
  if (hasBounds(lhs))
    return compareBounds(lhs, rhs, left->value.getContext());
  if (hasBounds(rhs))
    return compareBounds(lhs, rhs, right->value.getContext());
  return std::nullopt;
}

std::optional<Dim> fuse::drr::toDim(const Datum &size) {
  if (const auto *dynamic = size.getIf<DynamicSize>())
    return Dim{ShapedType::kDynamic, dynamic->symbol};
  const auto *integer = size.getIf<int64_t>();
  if (!integer || *integer < 0)
    return std::nullopt;
  return Dim{*integer};
}

Datum fuse::drr::combineSizes(const Match &match, char op, const Datum &lhs,
                              const Datum &rhs) {
  std::optional<Dim> left = toDim(lhs), right = toDim(rhs);
  if (!left || !right || isAnonymous(lhs) || isAnonymous(rhs))
    return {};
  for (const DialectAdapter *adapter : match.rule->adapters)
    if (std::optional<Dim> dim = adapter->combineDims(op, *left, *right))
      return dim->symbol ? Datum::of(DynamicSize{dim->symbol})
                         : Datum::of(dim->size);
  return {};
}

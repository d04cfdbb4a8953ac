//===- Fold.cpp - Evaluates shape arithmetic during import ----------------===//

#include "Fold.h"

#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

using Index = SmallVector<int64_t>;

static bool isUnsigned(Type type) {
  return type.isUnsignedInteger() || type.isInteger(1);
}

/// A Dim is signed, so it cannot hold every ui64.
static bool isFoldable(Value value) {
  auto type = cast<RankedTensorType>(value.getType());
  return type.hasStaticShape() && isa<IntegerType>(type.getElementType()) &&
         !type.getElementType().isUnsignedInteger(64) &&
         type.getNumElements() <= maxFoldedElements;
}

static ArrayRef<int64_t> getSizes(Value value) {
  return cast<RankedTensorType>(value.getType()).getShape();
}

std::optional<Shape> fuse::getKnownElements(Value value) {
  if (!value || !isFoldable(value))
    return std::nullopt;
  if (auto sizes = value.getDefiningOp<SizesOp>())
    return sizes.getValues().getValues();
  DenseIntElementsAttr dense;
  if (!matchPattern(value, m_Constant(&dense)))
    return std::nullopt;
  Shape elements;
  for (const APInt &element : dense)
    elements.push_back(isUnsigned(dense.getElementType())
                           ? static_cast<int64_t>(element.getZExtValue())
                           : element.getSExtValue());
  return elements;
}

std::optional<double> fuse::getKnownFloat(Value value) {
  auto full = value.getDefiningOp<FullOp>();
  if (!full || !isa<FloatType>(getElementType(value)))
    return std::nullopt;
  return cast<FloatAttr>(full.getElement()).getValueAsDouble();
}

/// 1 if `lhs < rhs` for all inputs, 0 if for none, and otherwise unknown.
static Dim lessThan(const Dim &lhs, const Dim &rhs) {
  if (lhs.isAtLeast(rhs))
    return 0;
  return rhs.isAtLeast(lhs + 1) ? Dim(1) : Dim::unknown();
}

static Dim differ(const Dim &lhs, const Dim &rhs) {
  if (lessThan(lhs, rhs) == 1 || lessThan(rhs, lhs) == 1)
    return 1;
  return lhs == rhs ? Dim(0) : Dim::unknown();
}

static Dim divideTowardsZero(const Dim &lhs, const Dim &rhs) {
  if (Dim(-1).isAtLeast(lhs))
    return 0 - divideTowardsZero(0 - lhs, rhs);
  if (Dim(-1).isAtLeast(rhs))
    return 0 - divideTowardsZero(lhs, 0 - rhs);
  bool isFloor = lhs.isAtLeast(0) || lhs.divideExactly(rhs);
  return isFloor && rhs.isAtLeast(1) ? Dim::floorDiv(lhs, rhs) : Dim::unknown();
}

static Dim remainder(const Dim &lhs, const Dim &rhs) {
  bool isNonZero = rhs.isAtLeast(1) || (rhs.getConstant() && rhs != 0);
  return isNonZero ? lhs - rhs * Dim::floorDiv(lhs, rhs) : Dim::unknown();
}

static Dim raise(const Dim &base, const Dim &exponent) {
  constexpr uint64_t overflows = 64;
  std::optional<uint64_t> count = exponent.getConstant();
  if (!count || *count >= overflows)
    return Dim::unknown();
  return getNumElements(Shape(*count, base));
}

namespace {
/// Computes the elements of one op's result, or `unknown` where it cannot.
class Evaluator {
public:
  Evaluator(Operation *op, ArrayRef<Shape> operands)
      : op(op), operands(operands) {}

  Dim evaluate(int64_t position) const;

private:
  /// Broadcasts, by aligning `index` to the operand's last dimension.
  Dim read(unsigned operand, ArrayRef<int64_t> index) const;
  Dim evaluateGather(GatherOp gather, Index index) const;
  Dim evaluateConcat(ConcatOp concat, Index index) const;
  Dim evaluateSlice(SliceOp slice, Index index) const;
  /// Only a reduction to one element.
  Dim reduce(function_ref<Dim(const Dim &, const Dim &)> combine) const;

  Operation *op;
  ArrayRef<Shape> operands;
};
} // namespace

Dim Evaluator::read(unsigned operand, ArrayRef<int64_t> index) const {
  ArrayRef<int64_t> sizes = getSizes(op->getOperand(operand));
  int64_t position = 0;
  for (auto [size, i] : llvm::zip(sizes, index.take_back(sizes.size())))
    position = position * size + (size == 1 ? 0 : i);
  return operands[operand][position];
}

Dim Evaluator::evaluateGather(GatherOp gather, Index index) const {
  int64_t axis = normalizeAxis(gather.getAxis(), getRank(gather.getX()));
  int64_t size = getSizes(gather.getX())[axis];
  int64_t indexRank = getRank(gather.getIndex());
  std::optional<int64_t> chosen =
      read(1, ArrayRef(index).slice(axis, indexRank)).getConstant();
  if (!chosen || *chosen < -size || *chosen >= size)
    return Dim::unknown();
  auto *first = index.begin() + axis;
  index.insert(index.erase(first, first + indexRank),
               normalizeAxis(*chosen, size));
  return read(0, index);
}

Dim Evaluator::evaluateConcat(ConcatOp concat, Index index) const {
  int64_t axis = normalizeAxis(concat.getAxis(), index.size());
  unsigned operand = 0;
  while (index[axis] >= getSizes(op->getOperand(operand))[axis])
    index[axis] -= getSizes(op->getOperand(operand++))[axis];
  return read(operand, index);
}

Dim Evaluator::evaluateSlice(SliceOp slice, Index index) const {
  for (auto [i, start, step] :
       llvm::zip(index, slice.getStarts().getValues(), slice.getSteps())) {
    if (!start.getConstant())
      return Dim::unknown();
    i = *start.getConstant() + i * step;
  }
  return read(0, index);
}

Dim Evaluator::reduce(
    function_ref<Dim(const Dim &, const Dim &)> combine) const {
  const Shape &all = operands[0];
  if (all.empty() || computeProduct(getSizes(op->getResult(0))) != 1)
    return Dim::unknown();
  return std::accumulate(all.begin() + 1, all.end(), all.front(), combine);
}

Dim Evaluator::evaluate(int64_t position) const {
  Value result = op->getResult(0);
  Index index = delinearize(position, computeStrides(getSizes(result)));
  auto at = [&](unsigned operand) { return read(operand, index); };
  return TypeSwitch<Operation *, Dim>(op)
      .Case([&](ArangeOp) { return position; })
      .Case([&](ReshapeOp) { return operands[0][position]; })
      .Case([&](ExpandOp) { return at(0); })
      .Case([&](TransposeOp transpose) {
        return read(0, applyPermutation(index, invertPermutationVector(
                                                   transpose.getPerm())));
      })
      .Case([&](GatherOp gather) { return evaluateGather(gather, index); })
      .Case([&](ConcatOp concat) { return evaluateConcat(concat, index); })
      .Case([&](SliceOp slice) { return evaluateSlice(slice, index); })
      .Case([&](CastOp) {
        return getElementType(result).isInteger(1) ? differ(at(0), 0) : at(0);
      })
      .Case([&](AbsOp) { return Dim::max(at(0), 0 - at(0)); })
      .Case([&](AddOp) { return at(0) + at(1); })
      .Case([&](SubtractOp) { return at(0) - at(1); })
      .Case<MultiplyOp, LogicalAndOp>([&](auto) { return at(0) * at(1); })
      .Case([&](DivideOp) { return divideTowardsZero(at(0), at(1)); })
      .Case([&](RemainderOp) { return remainder(at(0), at(1)); })
      .Case([&](PowOp) { return raise(at(0), at(1)); })
      .Case([&](SumOp) { return reduce(std::plus<>()); })
      .Case([&](ProdOp) { return reduce(std::multiplies<>()); })
      .Case([&](MinOp) { return reduce(Dim::min); })
      .Case([&](MaxOp) { return reduce(Dim::max); })
      .Case([&](MinimumOp) { return Dim::min(at(0), at(1)); })
      .Case<MaximumOp, LogicalOrOp>(
          [&](auto) { return Dim::max(at(0), at(1)); })
      .Case([&](LogicalNotOp) { return 1 - at(0); })
      .Case([&](EqualOp) { return 1 - differ(at(0), at(1)); })
      .Case([&](LessThanOp) { return lessThan(at(0), at(1)); })
      .Case([&](LessEqualOp) { return 1 - lessThan(at(1), at(0)); })
      .Case([&](WhereOp) { return at(at(0) == 0 ? 2 : 1); })
      .Default(Dim::unknown());
}

/// Arithmetic that would wrap around is left to run time.
static bool fits(const Dim &element, Type type) {
  std::optional<int64_t> constant = element.getConstant();
  unsigned width = type.getIntOrFloatBitWidth();
  if (!constant)
    return !element.isUnknown() && type.isSignlessInteger() && width >= 32;
  return isUnsigned(type) ? llvm::isUIntN(width, *constant)
                          : llvm::isIntN(width, *constant);
}

std::optional<Shape> fuse::foldElements(Operation *op) {
  Value result = op->getResult(0);
  if (!isFoldable(result))
    return std::nullopt;
  Type type = getElementType(result);
  int64_t count = computeProduct(getSizes(result));

  if (isa<CastOp>(op) && !type.isInteger(1)) {
    std::optional<double> number = getKnownFloat(op->getOperand(0));
    if (number && std::abs(*number) < 0x1p62 &&
        fits(static_cast<int64_t>(*number), type))
      return Shape(count, static_cast<int64_t>(*number));
  }

  SmallVector<Shape, 3> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Shape> known = getKnownElements(operand);
    if (!known)
      return std::nullopt;
    operands.push_back(std::move(*known));
  }
  Evaluator evaluator(op, operands);
  Shape elements;
  for (int64_t position = 0; position < count; ++position)
    if (!fits(elements.emplace_back(evaluator.evaluate(position)), type))
      return std::nullopt;
  return elements;
}

std::optional<double> fuse::foldFloat(Operation *op) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (!type.hasStaticShape() || !isa<FloatType>(type.getElementType()))
    return std::nullopt;

  if (isa<CastOp>(op)) {
    std::optional<Shape> known = getKnownElements(op->getOperand(0));
    std::optional<int64_t> integer = known && known->size() == 1
                                         ? known->front().getConstant()
                                         : std::nullopt;
    if (integer && llvm::isInt<53>(*integer))
      return static_cast<double>(*integer);
  }

  SmallVector<double, 2> in;
  for (Value operand : op->getOperands()) {
    std::optional<double> known = getKnownFloat(operand);
    if (!known)
      return std::nullopt;
    in.push_back(*known);
  }
  // For these ops, rounding a double result again gives the narrower type's
  // own, or for a power one that is at least as accurate.
  return TypeSwitch<Operation *, std::optional<double>>(op)
      .Case<CastOp, ReshapeOp, ExpandOp>([&](auto) { return in[0]; })
      .Case([&](CeilOp) { return std::ceil(in[0]); })
      .Case([&](FloorOp) { return std::floor(in[0]); })
      .Case([&](AbsOp) { return std::abs(in[0]); })
      .Case([&](PowOp) { return std::pow(in[0], in[1]); })
      .Case([&](SqrtOp) { return std::sqrt(in[0]); })
      .Case([&](AddOp) { return in[0] + in[1]; })
      .Case([&](SubtractOp) { return in[0] - in[1]; })
      .Case([&](MultiplyOp) { return in[0] * in[1]; })
      .Case([&](DivideOp) { return in[0] / in[1]; })
      .Default(std::nullopt);
}

/// The operand of the op that defines `value`, if it is one of these.
template <typename... Ops>
static Value lookThrough(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<Ops...>(op) ? op->getOperand(0) : value;
}

std::optional<SizeThroughFloats> fuse::foldSizeThroughFloats(Operation *op) {
  Value result = op->getResult(0);
  if (!isa<CastOp>(op) || !getElementType(result).isSignlessInteger(64) ||
      getNumElements(getShape(result)) != 1)
    return std::nullopt;
  Value x = lookThrough<ReshapeOp>(op->getOperand(0));
  if (!isa<Float32Type, Float64Type>(getElementType(x)))
    return std::nullopt;
  bool roundsUp = x.getDefiningOp<CeilOp>();
  x = lookThrough<CeilOp, FloorOp>(x);

  // The factor is `times / over`, with whole numbers.
  constexpr int64_t largestTerm = 1 << 10;
  double times = 1, over = 1;
  if (Operation *scaling = x.getDefiningOp();
      isa_and_present<MultiplyOp, DivideOp>(scaling)) {
    double factor = getKnownFloat(scaling->getOperand(1)).value_or(0);
    (isa<MultiplyOp>(scaling) ? times : over) = factor;
    x = scaling->getOperand(0);
  }
  while (times != std::floor(times) && over < largestTerm) {
    times *= 2;
    over *= 2;
  }
  for (double term : {times, over})
    if (term != std::floor(term) || term < 1 || term > largestTerm)
      return std::nullopt;
  std::optional<Shape> known = getKnownElements(lookThrough<CastOp>(x));
  if (!known || !known->front().isAtLeast(0))
    return std::nullopt;

  // Up to here, no rounding in f32 moves a quotient onto a whole number.
  constexpr int64_t largestNumerator = 1 << 23;
  Dim numerator = known->front() * static_cast<int64_t>(times);
  Dim denominator = static_cast<int64_t>(over);
  if (numerator.isUnknown() || numerator.isAtLeast(largestNumerator))
    return std::nullopt;
  return SizeThroughFloats{
      Dim::floorDiv(numerator + (roundsUp ? denominator - 1 : 0), denominator),
      largestNumerator - numerator};
}

void fuse::forEachSymbol(const Dim &size, function_ref<void(StringRef)> visit) {
  for (const Dim::Term &term : size.getTerms()) {
    for (const auto &atom : term.factors) {
      if (atom->kind == DimAtom::Kind::Symbol)
        visit(atom->name);
      forEachSymbol(atom->lhs, visit);
      forEachSymbol(atom->rhs, visit);
    }
  }
}

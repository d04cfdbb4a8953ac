//===- GraphBuilder.cpp - Builds pd ops for an importer -------------------===//

#include "GraphBuilder.h"

#include "Fold.h"
#include "Patterns.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

GraphBuilder::GraphBuilder(Block *block, Location loc, Weights &weights)
    : builder(loc.getContext()), loc(loc), weights(weights) {
  builder.setInsertionPointToEnd(block);
}

Value GraphBuilder::fail(const Twine &message) {
  if (!error)
    error = message.str();
  return {};
}

void GraphBuilder::locateError(const Twine &place) {
  if (error)
    error = (place + ": " + *error).str();
}

GraphBuilder::Checkpoint GraphBuilder::getCheckpoint() const {
  Block *block = builder.getBlock();
  return {block->empty() ? nullptr : &block->back(), assumptions.size()};
}

void GraphBuilder::rollBack(Checkpoint checkpoint) {
  while (getCheckpoint().lastOp != checkpoint.lastOp)
    builder.getBlock()->back().erase();
  assumptions.truncate(checkpoint.numAssumptions);
  error.reset();
  substitutions.clear();
  blamedClamp.reset();
}

void GraphBuilder::assumeAtLeast(const Dim &lhs, const Dim &rhs) {
  Dim margin = lhs - rhs;
  if (lhs.isAtLeast(rhs) || llvm::is_contained(assumptions, margin))
    return;
  if (margin.isUnknown() || Dim(-1).isAtLeast(margin))
    fail("needs " + lhs.str() + " to be at least " + rhs.str());
  else
    assumptions.push_back(margin);
}

void GraphBuilder::requireEqual(const Dim &lhs, const Dim &rhs) {
  if (error || lhs == rhs)
    return;
  fail("needs sizes " + lhs.str() + " and " + rhs.str() + " to be equal");
  // Solve for a symbol that stands alone, such as `total` in `past + seq`, if
  // need be without the terms that both sides have.
  Dim left = (lhs - rhs).getPositiveTerms(), right = left - lhs + rhs;
  for (const auto &[side, value] :
       {std::pair(rhs, lhs), std::pair(lhs, rhs), std::pair(right, left),
        std::pair(left, right)}) {
    std::optional<StringRef> symbol = side.getSymbol();
    if (symbol && !value.isUnknown() && !Dim(-1).isAtLeast(value) &&
        value.substitute(*symbol, 1) == value)
      substitutions.push_back({symbol->str(), value});
  }
  // Otherwise any symbol that is merely added will do, as in `a + b = c + d`.
  for (const Dim::Term &term : right.getTerms()) {
    if (!substitutions.empty() || term.factors.size() != 1 ||
        term.factors.front()->kind != DimAtom::Kind::Symbol)
      continue;
    const std::string &symbol = term.factors.front()->name;
    Dim value = left - right + Dim::symbol(symbol);
    if (!value.isUnknown() && !Dim(-1).isAtLeast(value) &&
        !value.hasOpaqueTerms() && value.substitute(symbol, 1) == value)
      substitutions.push_back({symbol, value});
  }
  blameClamp(lhs - rhs);
}

static const DimAtom *getMinimum(const Dim::Term &term) {
  return term.factors.size() == 1 && term.factors[0]->kind == DimAtom::Kind::Min
             ? term.factors[0].get()
             : nullptr;
}

Dim GraphBuilder::Clamp::dropFrom(const Dim &size) const {
  Dim clamped = Dim::min(kept, limit);
  for (const Dim::Term &term : size.getTerms())
    if (const DimAtom *atom = getMinimum(term);
        atom && Dim::min(atom->lhs, atom->rhs) == clamped)
      return size + term.coefficient * (kept - clamped);
  return size;
}

/// Prefers a clamp that is the whole difference. Of several, one goes at a
/// time, and keeps the side that it has for the smallest inputs.
void GraphBuilder::blameClamp(const Dim &difference) {
  for (const Dim::Term &term : difference.getTerms()) {
    const DimAtom *atom = getMinimum(term);
    if (!atom)
      continue;
    blameClamp(atom->lhs);
    blameClamp(atom->rhs);
    for (const Clamp &clamp :
         {Clamp{atom->lhs, atom->rhs}, Clamp{atom->rhs, atom->lhs}}) {
      if (clamp.dropFrom(difference) == 0) {
        blamedClamp = clamp;
        return;
      }
      Dim margin = clamp.limit - clamp.kept, least = margin;
      forEachSymbol(margin, [&](StringRef symbol) {
        least = least.substitute(symbol, 1);
      });
      if (!margin.hasOpaqueTerms() && least.isAtLeast(1))
        blamedClamp = clamp;
    }
  }
}

bool GraphBuilder::dropBlamedClamp() {
  if (!blamedClamp || llvm::is_contained(droppedClamps, *blamedClamp))
    return false;
  droppedClamps.push_back(*blamedClamp);
  return true;
}

Shape GraphBuilder::dropClamps(Shape sizes) {
  for (const Clamp &clamp : droppedClamps)
    for (Dim &size : sizes)
      if (Dim plain = clamp.dropFrom(size); plain != size) {
        assumeAtLeast(clamp.limit, clamp.kept);
        size = plain;
      }
  return sizes;
}

void GraphBuilder::requireBroadcastable(ArrayRef<Dim> lhs, ArrayRef<Dim> rhs) {
  for (auto [a, b] : llvm::zip(llvm::reverse(lhs), llvm::reverse(rhs)))
    if (a != 1 && b != 1)
      requireEqual(a, b);
}

void GraphBuilder::requireBroadcastable(ValueRange operands) {
  for (size_t i = 1; i < operands.size() && !error; ++i)
    for (Value earlier : operands.take_front(i))
      requireBroadcastable(getShape(earlier), getShape(operands[i]));
}

Value GraphBuilder::finish(Operation *op) {
  ScopedDiagnosticHandler handler(
      getContext(), [&](Diagnostic &diagnostic) { fail(diagnostic.str()); });
  Value result = op->getResult(0);
  SmallVector<Type, 1> types;
  if (isa<NoneType>(result.getType()) &&
      succeeded(mlir::cast<InferTypeOpInterface>(op).inferReturnTypes(
          getContext(), loc, op->getOperands(), op->getRawDictionaryAttrs(),
          op->getPropertiesStorage(), op->getRegions(), types)))
    result.setType(types.front());
  if (error || failed(op->getName().verifyInvariants(op)))
    return {};

  auto type = mlir::cast<RankedTensorType>(result.getType());
  if (getNumElements(getShape(type)).isUnknown())
    return fail("has a shape that is too large or too complex");
  if (isa<ParameterOp, SizesOp>(op))
    return result;
  if (std::optional<Shape> elements = foldElements(op))
    return integers(dropClamps(std::move(*elements)), type);
  if (std::optional<SizeThroughFloats> folded = foldSizeThroughFloats(op)) {
    assumeAtLeast(folded->margin, 0);
    return integers(folded->size, type);
  }
  if (std::optional<double> number = foldFloat(op))
    return constant(DenseElementsAttr::get(
        type, Attribute(FloatAttr::get(type.getElementType(), *number))));
  return result;
}

Value GraphBuilder::constant(DenseElementsAttr elements) {
  return getContext()
      ->getLoadedDialect<PdDialect>()
      ->materializeConstant(builder, elements, elements.getType(), loc)
      ->getResult(0);
}

Value GraphBuilder::tensor(StringRef name, Weight weight) {
  auto [type, bytes] = weight;
  bool isFloat = isa<FloatType>(type.getElementType());
  if (type.getNumElements() > (isFloat ? 1 : maxFoldedElements)) {
    Value pattern = buildIfPattern(*this, weight);
    return pattern ? pattern
                   : create<ParameterOp>(type, weights.add(name, weight));
  }
  if (type.getElementType().isInteger(1))
    return constant(DenseElementsAttr::get(
        type, llvm::map_to_vector(bytes, [](char c) { return c != 0; })));
  return constant(
      DenseElementsAttr::getFromRawBuffer(type, {bytes.data(), bytes.size()}));
}

SmallVector<Value> GraphBuilder::opaque(StringRef name, ValueRange operands,
                                        TypeRange types, bool isSupported) {
  auto op = OpaqueOp::create(builder, loc, types, operands, name);
  if (isSupported)
    op->setAttr("supported", builder.getUnitAttr());
  return op.getResults();
}

Value GraphBuilder::sequence(ArrayRef<Value> elements) {
  if (error)
    return {};
  return UnrealizedConversionCastOp::create(builder, loc, builder.getNoneType(),
                                            elements)
      .getResult(0);
}

std::optional<SmallVector<double>> GraphBuilder::getFloats(Value x) const {
  auto type = mlir::cast<RankedTensorType>(x.getType());
  if (!type.hasStaticShape() || type.getNumElements() > maxFoldedElements)
    return std::nullopt;
  if (std::optional<double> splat = getKnownFloat(x))
    return SmallVector<double>(type.getNumElements(), *splat);
  SmallVector<double> floats;
  if (auto stored = x.getDefiningOp<ParameterOp>();
      stored && isa<FloatType>(type.getElementType())) {
    StringRef bytes = weights.lookup(stored.getParameterName())->bytes;
    for (const APFloat &element :
         DenseElementsAttr::getFromRawBuffer(type, {bytes.data(), bytes.size()})
             .getValues<APFloat>())
      floats.push_back(element.convertToDouble());
    return floats;
  }
  auto joined = x.getDefiningOp<ConcatOp>();
  if (!joined || type.getRank() != 1)
    return std::nullopt;
  for (Value part : joined.getInputs()) {
    std::optional<SmallVector<double>> known =
        part.getDefiningOp<ConcatOp>() ? std::nullopt : getFloats(part);
    if (!known)
      return std::nullopt;
    floats.append(*known);
  }
  return floats;
}

Value GraphBuilder::scalar(double value, Type elementType) {
  auto type = RankedTensorType::get({}, elementType);
  if (!isa<FloatType>(elementType))
    return integers(Dim(static_cast<int64_t>(value)), type);
  return constant(DenseElementsAttr::get(
      type, Attribute(FloatAttr::get(elementType, value))));
}

Value GraphBuilder::integers(ArrayRef<Dim> elements, RankedTensorType type) {
  SmallVector<APInt> values;
  for (const Dim &element : elements) {
    if (!element.getConstant())
      return create<SizesOp>(type, DimsAttr::get(getContext(), elements));
    values.push_back(
        APInt(64, *element.getConstant()).trunc(type.getElementTypeBitWidth()));
  }
  return constant(DenseElementsAttr::get(type, values));
}

template <typename Op>
Value GraphBuilder::retype(Value x, ArrayRef<Dim> shape, Type elementType) {
  for (const Dim &size : shape)
    assumeAtLeast(size, 0);
  if (error)
    return {};
  Type type = getTensorType(shape, elementType);
  return type == x.getType() ? x : create<Op>(type, x);
}

Value GraphBuilder::cast(Value x, Type elementType) {
  return error ? Value() : retype<CastOp>(x, getShape(x), elementType);
}

Value GraphBuilder::reshape(Value x, ArrayRef<Dim> shape) {
  return error ? Value() : retype<ReshapeOp>(x, shape, getElementType(x));
}

Value GraphBuilder::expand(Value x, ArrayRef<Dim> shape) {
  return error ? Value() : retype<ExpandOp>(x, shape, getElementType(x));
}

Value GraphBuilder::slice(Value x, int64_t axis, const Dim &start,
                          const Dim &count, int64_t step) {
  assumeAtLeast(count, 0);
  if (error)
    return {};
  Shape shape = getShape(x), starts(shape.size());
  if (start == 0 && count == shape[axis] && step == 1)
    return x;
  SmallVector<int64_t> steps(shape.size(), 1);
  shape[axis] = count;
  starts[axis] = start;
  steps[axis] = step;
  return create<SliceOp>(getTensorType(shape, getElementType(x)), x,
                         DimsAttr::get(getContext(), starts), steps);
}

Value GraphBuilder::transpose(Value x, ArrayRef<int64_t> perm) {
  return llvm::is_sorted(perm) ? x : infer<TransposeOp>(x, perm);
}

Value GraphBuilder::concat(ArrayRef<Value> parts, int64_t axis) {
  if (error)
    return {};
  Shape first = getShape(parts.front());
  for (Value part : parts)
    for (auto [dimension, expected, size] :
         llvm::zip(llvm::seq(std::ssize(first)), first, getShape(part)))
      if (dimension != axis)
        requireEqual(expected, size);
  return parts.size() == 1 ? parts.front() : infer<ConcatOp>(parts, axis);
}

Value GraphBuilder::regroup(Value x, int64_t axis, int64_t count,
                            ArrayRef<Dim> sizes) {
  if (error)
    return {};
  Shape shape = getShape(x);
  Dim *first = shape.begin() + axis;
  shape.insert(shape.erase(first, first + count), sizes.begin(), sizes.end());
  return reshape(x, shape);
}

Value GraphBuilder::pad(Value x, int64_t axis, const Dim &before,
                        const Dim &after, Value value) {
  if (error)
    return {};
  Shape shape = getShape(x);
  SmallVector<Value, 3> parts;
  auto addFiller = [&](const Dim &length) {
    shape[axis] = length;
    if (length != 0)
      parts.push_back(expand(value, shape));
  };
  addFiller(before);
  parts.push_back(x);
  addFiller(after);
  return concat(parts, axis);
}

Value GraphBuilder::matmul(Value x, Value y, bool transposeX, bool transposeY,
                           double alpha) {
  if (error)
    return {};
  Shape lhs = getShape(x), rhs = getShape(y);
  requireEqual(lhs.end()[transposeX ? -2 : -1],
               rhs.end()[transposeY ? -1 : -2]);
  requireBroadcastable(ArrayRef(lhs).drop_back(2), ArrayRef(rhs).drop_back(2));
  return infer<MatmulOp>(x, y, transposeX, transposeY, APFloat(alpha));
}

Value GraphBuilder::positions(const Dim &count, int64_t trailing,
                              const Dim &start, int64_t step) {
  assumeAtLeast(count, 0);
  if (error)
    return {};
  Value range = create<ArangeOp>(getTensorType(count, builder.getI64Type()));
  if (step != 1)
    range = infer<MultiplyOp>(range, index(step));
  if (start != 0)
    range = infer<AddOp>(range, index(start));
  return regroup(range, 1, 0, Shape(trailing, 1));
}

Value GraphBuilder::index(const Dim &value) {
  return integers(value, RankedTensorType::get({}, builder.getI64Type()));
}

Value GraphBuilder::scalarLike(Value x, double value) {
  return error ? Value() : scalar(value, getElementType(x));
}

Value GraphBuilder::widen(Value x) {
  if (error || !isa<Float16Type, BFloat16Type>(getElementType(x)))
    return x;
  return cast(x, builder.getF32Type());
}

Value GraphBuilder::negate(Value x) { return withScalar<MultiplyOp>(x, -1); }

//===- Generic.cpp - Builds linalg.generic ops ----------------------------===//

#include "Generic.h"

#include "Views.h"
#include "fuse/Dialect/FuseOps.h"
#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using utils::IteratorType;

Type fuse::getComputeType(Type elementType) {
  if (elementType.isF16() || elementType.isBF16())
    return Float32Type::get(elementType.getContext());
  if (elementType.isUnsignedInteger())
    return IntegerType::get(elementType.getContext(),
                            elementType.getIntOrFloatBitWidth());
  return elementType;
}

Value fuse::convertFloat(LocBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type, value);
  return arith::TruncFOp::create(b, type, value);
}

/// Between an element type and its compute type, in either direction.
static Value convertElement(LocBuilder &b, Value value, Type type) {
  if (value.getType() == type || isa<FloatType>(type))
    return convertFloat(b, value, type);
  return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

Value fuse::toComputeType(LocBuilder &b, Value element) {
  return convertElement(b, element, getComputeType(element.getType()));
}

Value fuse::buildNumber(LocBuilder &b, Type type, double value) {
  if (isa<FloatType>(type))
    return arith::ConstantOp::create(b, b.getFloatAttr(type, value));
  return arith::ConstantOp::create(
      b, b.getIntegerAttr(type, static_cast<int64_t>(value)));
}

Value fuse::buildSize(LocBuilder &b, const Dim &size) {
  if (std::optional<int64_t> constant = size.getConstant())
    return arith::ConstantIndexOp::create(b, *constant);
  return SizeOp::create(b, DimAttr::get(b.getContext(), size));
}

static Value buildSplatElement(LocBuilder &b, FullOp full) {
  TypedAttr element = full.getElement();
  Type type = getComputeType(element.getType());
  if (auto number = dyn_cast<FloatAttr>(element))
    return buildNumber(b, type, number.getValueAsDouble());
  return arith::ConstantOp::create(
      b, b.getIntegerAttr(type, cast<IntegerAttr>(element).getValue()));
}

static AffineMap getBroadcastMap(LocBuilder &b, ArrayRef<Dim> from,
                                 ArrayRef<Dim> to) {
  SmallVector<AffineExpr> exprs;
  for (auto [loop, size] :
       llvm::zip(llvm::seq(to.size() - from.size(), to.size()), from))
    exprs.push_back(size == to[loop] ? b.getAffineDimExpr(loop)
                                     : b.getAffineConstantExpr(0));
  return AffineMap::get(to.size(), 0, exprs, b.getContext());
}

Value fuse::buildMap(LocBuilder &b, Type resultType, ValueRange inputs,
                     BodyFn body) {
  // A splat becomes a constant in the body, and is no operand.
  auto getSplat = [](Value input) {
    return Layout::of(input).base.getDefiningOp<FullOp>();
  };
  Shape shape = getShape(resultType);
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  for (Value input : inputs) {
    if (getSplat(input))
      continue;
    operands.push_back(input);
    maps.push_back(getBroadcastMap(b, getShape(input), shape));
  }
  maps.push_back(b.getMultiDimIdentityMap(shape.size()));

  Value empty = EmptyOp::create(b, resultType);
  return linalg::GenericOp::create(
             b, resultType, operands, empty, maps,
             SmallVector<IteratorType>(shape.size(), IteratorType::parallel),
             [&](OpBuilder &, Location, ValueRange arguments) {
               SmallVector<Value> elements;
               auto next = arguments.begin();
               for (Value input : inputs) {
                 FullOp full = getSplat(input);
                 elements.push_back(full ? buildSplatElement(b, full)
                                         : toComputeType(b, *next++));
               }
               linalg::YieldOp::create(
                   b, convertElement(b, body(elements), getElementType(empty)));
             })
      .getResult(0);
}

Value fuse::buildReduction(LocBuilder &b, ValueRange inputs,
                           ArrayRef<int64_t> axes, Value initial, BodyFn body) {
  Shape shape = getShape(inputs[0]), kept;
  SmallVector<IteratorType> iterators;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    bool reduced = llvm::is_contained(axes, axis);
    iterators.push_back(reduced ? IteratorType::reduction
                                : IteratorType::parallel);
    if (!reduced)
      kept.push_back(size);
  }
  SmallVector<AffineMap> maps(inputs.size(),
                              b.getMultiDimIdentityMap(shape.size()));
  maps.push_back(maps[0].dropResults(axes));

  Type type = getTensorType(kept, initial.getType());
  Value empty = EmptyOp::create(b, type);
  Value filled = linalg::FillOp::create(b, initial, empty).getResult(0);
  return linalg::GenericOp::create(
             b, type, inputs, filled, maps, iterators,
             [&](OpBuilder &, Location, ValueRange arguments) {
               auto elements = llvm::map_to_vector(arguments, [&](Value value) {
                 return toComputeType(b, value);
               });
               linalg::YieldOp::create(b, body(elements));
             })
      .getResult(0);
}

static arith::AtomicRMWKind getFoldKind(StringRef how, Type type) {
  using enum arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(type), isBool = type.isInteger(1);
  bool isUnsigned = isBool || type.isUnsignedInteger();
  if (how == "add")
    return isFloat ? addf : isBool ? ori : addi;
  if (how == "mul")
    return isFloat ? mulf : muli;
  if (how == "amax")
    return isFloat ? maximumf : isUnsigned ? maxu : maxs;
  return isFloat ? minimumf : isUnsigned ? minu : mins;
}

Value fuse::combine(LocBuilder &b, StringRef how, Type elementType, Value x,
                    Value y) {
  return arith::getReductionOp(getFoldKind(how, elementType), b, b.getLoc(), x,
                               y);
}

Value fuse::buildIdentity(LocBuilder &b, StringRef how, Type elementType) {
  return arith::getIdentityValue(getFoldKind(how, elementType),
                                 getComputeType(elementType), b, b.getLoc());
}

Value fuse::buildCopy(LocBuilder &b, Value x) {
  return buildMap(b, x.getType(), x, [](ValueRange in) { return in[0]; });
}

Value fuse::buildScale(LocBuilder &b, Value x, double factor) {
  if (factor == 1)
    return x;
  return buildMap(b, x.getType(), x, [&](ValueRange in) -> Value {
    return arith::MulFOp::create(b, in[0],
                                 buildNumber(b, in[0].getType(), factor));
  });
}

void fuse::buildCheck(LocBuilder &b, Value condition, const Twine &message) {
  std::string place;
  if (auto name = b.getLoc()->findInstanceOf<NameLoc>())
    place = (" in node '" + name.getName().getValue() + "'").str();
  else if (auto file = b.getLoc()->findInstanceOf<FileLineColLoc>())
    place = " on line " + std::to_string(file.getLine());
  cf::AssertOp::create(b, condition, (message + place).str());
}

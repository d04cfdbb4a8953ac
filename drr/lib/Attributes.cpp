// Conversions between a Datum and the many kinds of attribute that can hold it.

#include "Attributes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/APSInt.h"

using namespace mlir;
using namespace fuse::drr;

static Datum readInteger(const APInt &value, Type type, Attribute origin) {
  if (type.isInteger(1))
    return Datum::of(!value.isZero(), origin);
  std::optional<int64_t> integer =
      APSInt(value, type.isUnsignedInteger()).tryExtValue();
  return integer ? Datum::of(*integer, origin) : Datum();
}

static Datum readFloat(const APFloat &value, Attribute origin) {
  if (!APFloat::isRepresentableBy(value.getSemantics(), APFloat::IEEEdouble()))
    return {};
  return Datum::of(value.convertToDouble(), origin);
}

Datum fuse::drr::readScalar(Attribute attr) {
  if (auto integer = dyn_cast_if_present<IntegerAttr>(attr))
    return readInteger(integer.getValue(), integer.getType(), attr);
  if (auto real = dyn_cast_if_present<FloatAttr>(attr))
    return readFloat(real.getValue(), attr);
  auto splat = dyn_cast_if_present<SplatElementsAttr>(attr);
  if (!splat || splat.empty())
    return {};
  Type element = splat.getElementType();
  if (element.isIntOrIndex())
    return readInteger(splat.getSplatValue<APInt>(), element, attr);
  if (element.isF32())
    return Datum::of<double>(splat.getSplatValue<float>(), attr);
  if (isa<FloatType>(element))
    return readFloat(splat.getSplatValue<APFloat>(), attr);
  return {};
}

static Attribute makeFloatAttr(const Datum &datum, FloatType type) {
  std::optional<double> number = datum.as<double>();
  if (!number)
    return {};
  APFloat value(*number);
  bool losesInfo = false;
  value.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                &losesInfo);
  if (value.isFinite() != std::isfinite(*number))
    return {};
  return FloatAttr::get(type, value);
}

static Attribute makeIntegerAttr(const Datum &datum, Type type) {
  std::optional<int64_t> integer = datum.as<int64_t>();
  if (const auto *real = datum.getIf<double>())
    if (*real == std::trunc(*real) && std::abs(*real) < 0x1p63)
      integer = static_cast<int64_t>(*real);
  if (!integer)
    return {};
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  bool fits = type.isUnsignedInteger()
                  ? *integer >= 0 && llvm::isUIntN(width, *integer)
                  : llvm::isIntN(width, *integer);
  return fits ? IntegerAttr::get(type, *integer) : Attribute();
}

static Attribute makeScalarAttr(const Datum &datum, Type type) {
  if (type.isInteger(1)) {
    const auto *flag = datum.getIf<bool>();
    return flag ? IntegerAttr::get(type, APInt(1, *flag)) : Attribute();
  }
  if (auto floatType = dyn_cast<FloatType>(type))
    return makeFloatAttr(datum, floatType);
  return type.isIntOrIndex() ? makeIntegerAttr(datum, type) : Attribute();
}

/// Converts every item, or returns nothing.
static std::optional<SmallVector<Attribute>>
makeEach(Datum::List items, function_ref<Attribute(const Datum &)> convert) {
  SmallVector<Attribute> attrs = llvm::map_to_vector(items, convert);
  if (llvm::is_contained(attrs, Attribute()))
    return std::nullopt;
  return attrs;
}

static std::optional<SmallVector<Attribute>> makeScalarAttrs(Datum::List items,
                                                             Type type) {
  return makeEach(
      items, [&](const Datum &item) { return makeScalarAttr(item, type); });
}

Attribute fuse::drr::makeTypedAttr(const Datum &datum, Type type) {
  if (!isa<RankedTensorType, VectorType>(type))
    return makeScalarAttr(datum, type);
  auto shaped = cast<ShapedType>(type);
  const auto *items = datum.getIf<Datum::List>();
  if (!shaped.hasStaticShape() ||
      (items && static_cast<int64_t>(items->size()) != shaped.getNumElements()))
    return {};
  auto attrs = makeScalarAttrs(items ? *items : Datum::List(datum),
                               shaped.getElementType());
  return attrs ? DenseElementsAttr::get(shaped, *attrs) : Attribute();
}

/// Passes on the attribute that `datum` came from, unless only one element of
/// it was read.
static Attribute getWholeOrigin(const Datum &datum) {
  bool isScalar = datum.as<double>() || datum.getIf<bool>();
  if (isScalar && isa_and_present<ElementsAttr>(datum.getOrigin()))
    return {};
  return datum.getOrigin();
}

template <typename T>
static Attribute makeDenseArray(MLIRContext *context,
                                ArrayRef<Attribute> items) {
  SmallVector<T> values;
  for (Attribute item : items) {
    if constexpr (std::is_floating_point_v<T>)
      values.push_back(cast<FloatAttr>(item).getValueAsDouble());
    else
      values.push_back(cast<IntegerAttr>(item).getValue().getSExtValue());
  }
  return mlir::detail::DenseArrayAttrImpl<T>::get(context, values);
}

static Attribute makeDenseArray(Type type, ArrayRef<Attribute> items) {
  MLIRContext *context = type.getContext();
  if (type.isSignlessInteger(64))
    return makeDenseArray<int64_t>(context, items);
  if (type.isSignlessInteger(32))
    return makeDenseArray<int32_t>(context, items);
  if (type.isSignlessInteger(16))
    return makeDenseArray<int16_t>(context, items);
  if (type.isSignlessInteger(8))
    return makeDenseArray<int8_t>(context, items);
  if (type.isSignlessInteger(1))
    return makeDenseArray<bool>(context, items);
  if (type.isF64())
    return makeDenseArray<double>(context, items);
  return type.isF32() ? makeDenseArray<float>(context, items) : Attribute();
}

/// Tries the element types that ODS has number attributes for.
static bool anyNumberType(MLIRContext *context, bool floatsFirst,
                          function_ref<bool(Type)> accept) {
  Builder builder(context);
  auto anyFloat = [&] {
    return accept(builder.getF64Type()) || accept(builder.getF32Type()) ||
           accept(builder.getF16Type()) || accept(builder.getBF16Type());
  };
  auto anyInteger = [&] {
    for (auto sign :
         {IntegerType::Signless, IntegerType::Signed, IntegerType::Unsigned})
      for (unsigned width : {64, 32, 16, 8, 1})
        if (accept(IntegerType::get(context, width, sign)))
          return true;
    return accept(builder.getIndexType());
  };
  return floatsFirst ? anyFloat() || anyInteger() : anyInteger() || anyFloat();
}

static bool isFloat(const Datum &datum) { return datum.getIf<double>(); }

static bool offerListAttrs(Datum::List items, MLIRContext *context,
                           function_ref<bool(Attribute)> offer) {
  auto offerNumbers = [&](Type type) {
    auto attrs = makeScalarAttrs(items, type);
    if (!attrs)
      return false;
    int64_t size = items.size();
    return offer(makeDenseArray(type, *attrs)) ||
           offer(ArrayAttr::get(context, *attrs)) ||
           offer(DenseElementsAttr::get(RankedTensorType::get(size, type),
                                        *attrs));
  };
  if (anyNumberType(context, llvm::any_of(items, isFloat), offerNumbers))
    return true;

  // Inside an ArrayAttr, ODS nests further ArrayAttrs.
  auto attrs = makeEach(items, [&](const Datum &item) {
    Attribute first;
    offerAttrs(item, context, [&](Attribute attr) {
      if (isa<DenseArrayAttr>(attr) && attr != item.getOrigin())
        return false;
      first = attr;
      return true;
    });
    return first;
  });
  return attrs && offer(ArrayAttr::get(context, *attrs));
}

bool fuse::drr::offerAttrs(const Datum &datum, MLIRContext *context,
                           function_ref<bool(Attribute)> accept) {
  auto offer = [&](Attribute attr) { return attr && accept(attr); };
  if (offer(getWholeOrigin(datum)))
    return true;
  if (const auto *text = datum.getIf<StringRef>())
    return offer(StringAttr::get(context, *text)) ||
           offer(FlatSymbolRefAttr::get(context, *text));
  if (const auto *type = datum.getIf<Type>())
    return offer(TypeAttr::get(*type));
  if (const auto *size = datum.getIf<DynamicSize>())
    return offer(size->symbol);
  if (const auto *items = datum.getIf<Datum::List>())
    return offerListAttrs(*items, context, offer);
  return anyNumberType(context, isFloat(datum), [&](Type type) {
    return offer(makeScalarAttr(datum, type));
  });
}

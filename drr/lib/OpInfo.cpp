// What the engine learns about a kind of op, once, from a blank instance.

#include "OpInfo.h"

#include "Attributes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OwningOpRef.h"

using namespace mlir;
using namespace fuse::drr;

/// Traits are types, so each count must be asked for by name.
template <template <typename> class Zero, template <typename> class One,
          template <unsigned> class Many, unsigned... counts>
static std::optional<unsigned> getFixedCount(OperationName name) {
  std::optional<unsigned> count;
  auto tryCount = [&](bool hasTrait, unsigned candidate) {
    if (hasTrait)
      count = candidate;
  };
  tryCount(name.hasTrait<Zero>(), 0);
  tryCount(name.hasTrait<One>(), 1);
  (tryCount(name.hasTrait<Many<counts>::template Impl>(), counts), ...);
  return count;
}

/// Runs an MLIR hook whose complaints are of no interest.
static bool succeedsQuietly(
    function_ref<LogicalResult(function_ref<InFlightDiagnostic()>)> hook) {
  // A diagnostic that is not in flight converts to success.
  bool complained = false;
  LogicalResult result = hook([&] {
    complained = true;
    return InFlightDiagnostic();
  });
  return succeeded(result) && !complained;
}

static DictionaryAttr getProperties(Operation *op) {
  return dyn_cast_if_present<DictionaryAttr>(op->getPropertiesAsAttribute());
}

static Attribute getStored(Operation *op, const AttrInfo &attr) {
  if (!attr.isProperty)
    return op->getAttr(attr.name);
  DictionaryAttr properties = getProperties(op);
  return properties ? properties.get(attr.name) : Attribute();
}

OpInfo::OpInfo(OperationName name) : name(name) {
  if (!name.isRegistered())
    return;
  using namespace OpTrait;
  adapter = name.getDialect()->getRegisteredInterface<DialectAdapter>();
  effects = name.getInterface<MemoryEffectOpInterface>();
  isConstant = name.hasTrait<ConstantLike>();
  operands.count =
      getFixedCount<ZeroOperands, OneOperand, NOperands, 2, 3, 4, 5, 6, 7, 8>(
          name);
  results.count =
      getFixedCount<ZeroResults, OneResult, NResults, 2, 3, 4, 5, 6>(name);

  MLIRContext *context = name.getContext();
  OwningOpRef<Operation *> blank = create(UnknownLoc::get(context), {}, {});
  auto addAttribute = [&](AttrInfo attr) {
    Arity *arity = attr.name == "operandSegmentSizes"  ? &operands
                   : attr.name == "resultSegmentSizes" ? &results
                                                       : nullptr;
    if (!arity)
      return attributes.push_back(attr);
    arity->segmentsName = attr.name;
    if (auto sizes = dyn_cast_if_present<DenseI32ArrayAttr>(attr.defaultValue))
      arity->numSegments = sizes.size();
  };
  for (StringAttr attrName : name.getAttributeNames()) {
    bool isUnit = accepts(attrName, UnitAttr::get(context)) &&
                  !accepts(attrName, BoolAttr::get(context, true));
    addAttribute({attrName, blank.get()->getAttr(attrName), isUnit});
  }
  if (DictionaryAttr properties = getProperties(blank.get()))
    for (NamedAttribute property : properties)
      if (!llvm::is_contained(name.getAttributeNames(), property.getName()))
        addAttribute({.name = property.getName(),
                      .defaultValue = property.getValue(),
                      .isProperty = true});
}

std::optional<AttrInfo> OpInfo::findAttribute(StringRef attrName) const {
  if (!name.isRegistered())
    return AttrInfo{
        StringAttr::get(name.getIdentifier().getContext(), attrName)};
  for (const AttrInfo &attr : attributes)
    if (attr.name == attrName)
      return attr;
  return std::nullopt;
}

Attribute OpInfo::getDefault(Operation *op, const AttrInfo &attr) const {
  if (attr.defaultValue || !adapter)
    return attr.defaultValue;
  return adapter->getDefault(op, attr.name);
}

Attribute OpInfo::getAttribute(Operation *op, const AttrInfo &attr) const {
  Attribute stored = getStored(op, attr);
  if (attr.isUnit)
    return BoolAttr::get(op->getContext(), static_cast<bool>(stored));
  return stored ? stored : getDefault(op, attr);
}

bool OpInfo::isAtDefault(Operation *op, const AttrInfo &attr) const {
  Attribute stored = getStored(op, attr);
  return !stored || stored == getDefault(op, attr);
}

bool OpInfo::hasEffects(Operation *op) const {
  if (!effects || op->getNumRegions() != 0)
    return !isMemoryEffectFree(op);
  return !MemoryEffectOpInterface(op, effects).hasNoEffect();
}

bool OpInfo::accepts(StringAttr attrName, Attribute value) const {
  NamedAttrList list;
  list.append(attrName, value);
  return succeedsQuietly([&](function_ref<InFlightDiagnostic()> emitError) {
    return name.verifyInherentAttrs(list, emitError);
  });
}

bool OpInfo::trySet(Operation *op, const AttrInfo &attr,
                    Attribute value) const {
  if (attr.isProperty) {
    NamedAttrList properties(getProperties(op));
    properties.set(attr.name, value);
    return succeedsQuietly([&](function_ref<InFlightDiagnostic()> emitError) {
      return op->setPropertiesFromAttribute(
          properties.getDictionary(op->getContext()), emitError);
    });
  }
  if (!accepts(attr.name, value))
    return false;
  // An op drops an attribute of the wrong storage class without a word.
  op->setAttr(attr.name, value);
  return op->getAttr(attr.name) == value;
}

bool OpInfo::setAttribute(Operation *op, const AttrInfo &attr,
                          const Datum &datum) const {
  auto offer = [&](Attribute value) {
    return value && trySet(op, attr, value);
  };
  if (datum.getIf<None>())
    return true;
  if (const auto *flag = datum.getIf<bool>(); flag && attr.isUnit)
    return !*flag || offer(UnitAttr::get(op->getContext()));
  if (const auto *text = datum.getIf<StringRef>(); text && adapter)
    if (offer(adapter->symbolizeEnum(name, attr.name, *text)))
      return true;
  if (isConstant && op->getNumResults() == 1 &&
      offer(makeTypedAttr(datum, op->getResult(0).getType())))
    return true;
  return offerAttrs(datum, op->getContext(), offer);
}

Operation *OpInfo::create(Location loc, TypeRange types,
                          ValueRange operandValues) const {
  unsigned numRegions = name.hasTrait<OpTrait::OneRegion>() ? 1 : 0;
  return Operation::create(loc, name, types, operandValues, NamedAttrList(),
                           /*properties=*/nullptr, /*successors=*/{},
                           numRegions);
}

std::shared_ptr<const OpInfo> OpInfoCache::get(StringRef name,
                                               MLIRContext *context) {
  std::shared_ptr<const OpInfo> &info = infos[name];
  if (info)
    return info;
  Dialect *dialect = context->getOrLoadDialect(name.split('.').first);
  OperationName opName(name, context);
  if (opName.isRegistered() ||
      (dialect ? dialect->allowsUnknownOperations()
               : context->allowsUnregisteredDialects()))
    info = std::make_shared<OpInfo>(opName);
  return info;
}

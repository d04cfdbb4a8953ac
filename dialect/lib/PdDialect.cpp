//===- PdDialect.cpp - The pd dialect and its generated op code -----------===//

#include "fuse/Dialect/PdOps.h"

using namespace mlir;
using namespace fuse::pd;

#include "fuse/Dialect/PdDialect.cpp.inc"

#define GET_OP_CLASSES
#include "fuse/Dialect/PdOps.cpp.inc"

void PdDialect::initialize() {
  registerAttributesAndTypes();
  addOperations<
#define GET_OP_LIST
#include "fuse/Dialect/PdOps.cpp.inc"
      >();
}

Operation *PdDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                          Type type, Location loc) {
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value);
  if (!dense || dense.getType() != type)
    return nullptr;
  if (!dense.isSplat())
    return ConstantOp::create(builder, loc, type, dense);
  Type element = dense.getElementType();
  if (isa<FloatType>(element)) {
    double splat = dense.getSplatValue<FloatAttr>().getValueAsDouble();
    return FullOp::create(builder, loc, type, builder.getF64FloatAttr(splat));
  }
  APInt splat = dense.getSplatValue<APInt>();
  bool isUnsigned = element.isUnsignedInteger() || element.isInteger(1);
  return FullOp::create(builder, loc, type,
                        builder.getI64IntegerAttr(isUnsigned
                                                      ? splat.getZExtValue()
                                                      : splat.getSExtValue()));
}

LogicalResult PdDialect::verifyOperationAttribute(Operation *op,
                                                  NamedAttribute attribute) {
  StringRef name = attribute.getName();
  if (name == weightsAttrName && !isa<StringAttr>(attribute.getValue()))
    return op->emitOpError() << "needs a file name in '" << name << "'";
  if (name == assumptionsAttrName && !isa<DimsAttr>(attribute.getValue()))
    return op->emitOpError() << "needs #pd.dims in '" << name << "'";
  return success();
}

LogicalResult fuse::pd::detail::runInference(std::optional<Location> location,
                                             StringRef opName,
                                             ValueRange operands,
                                             InferFn infer) {
  auto emit = [&]() -> InFlightDiagnostic {
    if (!location)
      return {};
    return emitError(*location) << "'" << opName << "' op ";
  };
  if (operands.empty() ||
      !llvm::all_of(operands.getTypes(),
                    llvm::IsaPred<RankedTensorType, MaskType>))
    return emit() << "takes ranked tensors", failure();
  return infer(emit);
}

bool fuse::pd::detail::areCompatible(TypeRange lhs, TypeRange rhs) {
  return llvm::equal(lhs, rhs, [](Type a, Type b) {
    return a == b || (isa<RankedTensorType>(a) && isa<RankedTensorType>(b) &&
                      getElementTypeOrSelf(a) == getElementTypeOrSelf(b) &&
                      isCompatible(getShape(a), getShape(b)));
  });
}

LogicalResult fuse::pd::detail::verifyResultTypes(Operation *op,
                                                  TypeRange inferred) {
  for (auto [type, expected] : llvm::zip(op->getResultTypes(), inferred))
    if (!areCompatible(type, expected))
      return op->emitOpError() << "has result type " << type
                               << ", but its operands give " << expected;
  return success();
}

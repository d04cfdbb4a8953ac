//===- LinalgAdapter.cpp - Lets rules match and build linalg's named ops --===//

#include "fuse/Rules/Library.h"

#include "fuse/drr/DialectAdapter.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::linalg;
using namespace fuse;

template <typename Op>
static bool takesOperands(unsigned count) {
  if constexpr (requires { Op::getNumRegionArgs(); })
    return count == Op::getNumRegionArgs();
  else
    return llvm::is_one_of<Op, TransposeOp, BroadcastOp>::value && count == 2;
}

/// Whether `op` is a named op with as many operands as its body reads. The
/// builders of bodies take that for granted.
template <typename... Ops>
static bool isNamedOp(Operation *op) {
  return ((isa<Ops>(op) && takesOperands<Ops>(op->getNumOperands())) || ...);
}

/// Fails where the op has no body of its own, or none for these types.
static LogicalResult buildBody(Operation *op, Region &region) {
  if (!isNamedOp<
#define GET_OP_LIST
#include "mlir/Dialect/Linalg/IR/LinalgStructuredOps.cpp.inc"
          >(op))
    return failure();
  Block &block = region.emplaceBlock();
  for (Type type : op->getOperandTypes())
    block.addArgument(getElementTypeOrSelf(type), op->getLoc());
  auto builder = ImplicitLocOpBuilder::atBlockEnd(op->getLoc(), &block);
  cast<LinalgOp>(op).getRegionBuilder()(builder, block, op->getAttrs(),
                                        [] { return InFlightDiagnostic(); });
  return success(block.mightHaveTerminator());
}

/// A convolution's or a pooling's strides and dilations are all 1.
static Attribute getUnitSteps(LinalgOp op, StringAttr name) {
  // The verifier takes a tensor or a vector, and they do not compare equal.
  if (auto stated = op->getAttrOfType<DenseIntElementsAttr>(name))
    return DenseElementsAttr::get(stated.getType(), int64_t(1));
  FailureOr<ConvolutionDimensions> dims = inferConvolutionDims(op);
  if (failed(dims))
    return {};
  return Builder(op).getI64TensorAttr(
      SmallVector<int64_t>(dims->outputImage.size(), 1));
}

namespace {
class LinalgAdapter : public drr::DialectAdapter {
public:
  using DialectAdapter::DialectAdapter;

  /// Dimensions that one loop runs over are equal, and a result has the shape
  /// of its destination.
  void getEqualDims(
      Operation *op,
      function_ref<void(drr::ValueDim, drr::ValueDim)> report) const override {
    auto structured = dyn_cast<LinalgOp>(op);
    if (!structured)
      return;
    SmallVector<drr::ValueDim> firstOfLoop(structured.getNumLoops());
    for (OpOperand &operand : op->getOpOperands()) {
      AffineMap map = structured.getMatchingIndexingMap(&operand);
      for (unsigned index = 0; index != map.getNumResults(); ++index) {
        drr::ValueDim dim{operand.get(), index};
        if (structured.isDpsInit(&operand) && op->getNumResults() != 0)
          report(dim, {structured.getTiedOpResult(&operand), index});
        auto loop = dyn_cast<AffineDimExpr>(map.getResult(index));
        if (!loop)
          continue;
        drr::ValueDim &first = firstOfLoop[loop.getPosition()];
        if (first.value)
          report(first, dim);
        else
          first = dim;
      }
    }
  }

  Attribute getDefault(Operation *op, StringAttr name) const override {
    if (name == "cast")
      return TypeFnAttr::get(getContext(), TypeFn::cast_signed);
    if (isa<ConvolutionOpInterface>(op) &&
        (name == "strides" || name == "dilations"))
      return getUnitSteps(cast<LinalgOp>(op), name);
    if (name != "indexing_maps")
      return {};
    return TypeSwitch<Operation *, Attribute>(op)
        .Case<MatmulOp, BatchMatmulOp, BatchReduceMatmulOp>([&](auto product) {
          return Builder(op).getAffineMapArrayAttr(
              product.getDefaultIndexingMaps(getContext()));
        })
        .Default(Attribute());
  }

  StringRef stringifyEnum(Attribute attr) const override {
    auto function = dyn_cast<TypeFnAttr>(attr);
    return function ? stringifyTypeFn(function.getValue()) : "";
  }

  Attribute symbolizeEnum(OperationName, StringAttr name,
                          StringRef spelling) const override {
    std::optional<TypeFn> function = symbolizeTypeFn(spelling);
    return name == "cast" && function ? TypeFnAttr::get(getContext(), *function)
                                      : Attribute();
  }

  bool mayHaveImplicitBody(OperationName op) const override {
    return op.hasInterface<LinalgOp>() &&
           !llvm::is_contained({TypeID::get<GenericOp>(), TypeID::get<MapOp>(),
                                TypeID::get<ReduceOp>()},
                               op.getTypeID());
  }

  /// The generic syntax can give a named op any body, and lowering runs that.
  bool hasImplicitBody(Operation *op) const override {
    Region implicit(op);
    return succeeded(buildBody(op, implicit)) &&
           OperationEquivalence::isRegionEquivalentTo(
               &op->getRegion(0), &implicit,
               OperationEquivalence::IgnoreLocations);
  }

  /// An empty region fails the verifier, which refuses the match.
  void buildImplicitBody(Operation *op) const override {
    Region implicit(op);
    if (succeeded(buildBody(op, implicit)))
      op->getRegion(0).takeBody(implicit);
  }
};
} // namespace

void fuse::registerLinalgAdapter(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, LinalgDialect *dialect) {
    dialect->addInterfaces<LinalgAdapter>();
  });
}

//===- PdAdapter.cpp - Shows pd's symbolic sizes to the engine ------------===//

#include "fuse/Rules/Library.h"

#include "fuse/Dialect/PdOps.h"
#include "fuse/drr/DialectAdapter.h"

using namespace mlir;
using namespace fuse;

static pd::Dim toSymbolic(drr::Dim dim) {
  if (auto symbol = dyn_cast_or_null<pd::DimAttr>(dim.symbol))
    return symbol.getValue();
  return ShapedType::isDynamic(dim.size) ? pd::Dim::unknown() : dim.size;
}

namespace {
class PdAdapter : public drr::DialectAdapter {
public:
  using DialectAdapter::DialectAdapter;
  using Report = function_ref<void(drr::ValueDim, drr::ValueDim)>;

  Attribute getDimSymbol(Value value, unsigned index) const override {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    auto dims =
        dyn_cast_or_null<pd::DimsAttr>(type ? type.getEncoding() : nullptr);
    if (!dims || dims.getDims()[index].getValue().isUnknown())
      return {};
    return dims.getDims()[index];
  }

  Type getTensorType(ArrayRef<drr::Dim> dims, Type elementType) const override {
    return pd::getTensorType(llvm::map_to_vector(dims, toSymbolic),
                             elementType);
  }

  std::optional<drr::Dim> combineDims(char op, drr::Dim lhs,
                                      drr::Dim rhs) const override {
    pd::Dim a = toSymbolic(lhs), b = toSymbolic(rhs);
    pd::Dim result = op == '+'   ? a + b
                     : op == '-' ? a - b
                     : op == '*'
                         ? a * b
                         : a.divideExactly(b).value_or(pd::Dim::unknown());
    if (result.isUnknown())
      return std::nullopt;
    if (std::optional<int64_t> size = result.getConstant())
      return drr::Dim{*size, {}};
    return drr::Dim{ShapedType::kDynamic,
                    pd::DimAttr::get(getContext(), result)};
  }

  void getEqualDims(Operation *op, Report report) const override {
    // Only a static 1 broadcasts, so any other size is the result's.
    auto alignWithResult = [&](Value operand, int64_t ignored) {
      Value result = op->getResult(0);
      auto type = cast<RankedTensorType>(operand.getType());
      unsigned shift = pd::getRank(result) - type.getRank();
      for (unsigned i = 0; i + ignored < type.getRank(); ++i)
        if (type.getDimSize(i) != 1)
          report({operand, i}, {result, i + shift});
    };
    if (op->hasTrait<pd::ElementwiseTrait>() || isa<pd::SoftmaxOp>(op))
      for (Value operand : op->getOperands())
        alignWithResult(operand, 0);

    // Where a size has no name, nothing could say how to reshape.
    if (auto apply = dyn_cast<pd::ApplyMaskOp>(op);
        apply && pd::getShape(apply.getScores()) == pd::getShape(apply))
      alignWithResult(apply.getScores(), 0);

    auto matmul = dyn_cast<pd::MatmulOp>(op);
    if (!matmul)
      return;
    auto rows = [](Value matrix, bool transposed) {
      return drr::ValueDim{matrix,
                           unsigned(pd::getRank(matrix) - 2 + transposed)};
    };
    auto columns = [&](Value matrix, bool transposed) {
      return rows(matrix, !transposed);
    };
    Value x = matmul.getX(), y = matmul.getY();
    alignWithResult(x, 2);
    alignWithResult(y, 2);
    report(columns(x, matmul.getTransposeX()), rows(y, matmul.getTransposeY()));
    report(rows(x, matmul.getTransposeX()), rows(matmul, false));
    report(columns(y, matmul.getTransposeY()), columns(matmul, false));
  }
};
} // namespace

void fuse::registerPdDialect(DialectRegistry &registry) {
  registry.insert<pd::PdDialect>();
  registry.addExtension(+[](MLIRContext *, pd::PdDialect *dialect) {
    dialect->addInterfaces<PdAdapter>();
  });
}

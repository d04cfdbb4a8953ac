//===- Decompose.cpp - The meaning of the composite and fused pd ops ------===//

#include "Decompose.h"

#include "Attention.h"
#include "Generic.h"
#include "PdBuilders.h"

#include "fuse/Dialect/PdOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

/// Runs an op on 16-bit floats in f32, as the kernels do. Its steps could
/// otherwise overflow, and each would round.
static Values widen(LocBuilder &b, Operation *op) {
  Type element = getElementType(op->getResult(0));
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return getElementType(operand) == element
               ? castTo(b, operand, b.getF32Type())
               : operand;
  });
  Operation *wide = b.clone(*op);
  wide->setOperands(operands);
  Values results;
  for (Value result : wide->getResults()) {
    result.setType(getTensorType(getShape(result), b.getF32Type()));
    results.push_back(castTo(b, result, element));
  }
  return results;
}

/// Joins a long list in parts, since a GPU's kernel takes 4 KiB of arguments.
static Values splitConcat(LocBuilder &b, ConcatOp op) {
  constexpr size_t maxInputs = 32;
  ValueRange rest = op.getInputs();
  if (rest.size() <= maxInputs)
    return {};
  SmallVector<Value> parts;
  while (!rest.empty()) {
    ValueRange part = rest.take_front(maxInputs);
    parts.push_back(ConcatOp::create(b, part, op.getAxis()));
    rest = rest.drop_front(part.size());
  }
  return {ConcatOp::create(b, parts, op.getAxis())};
}

/// Exporters spell `x[..., 1, :]` as a gather. As a slice it needs no copy.
static Values sliceAtIndex(LocBuilder &b, GatherOp op) {
  auto full = op.getIndex().getDefiningOp<FullOp>();
  if (!full || getNumElements(getShape(op.getIndex())) != 1)
    return {};
  Shape shape = getShape(op.getX()), starts(shape.size(), 0);
  int64_t axis = normalizeAxis(op.getAxis(), std::ssize(shape));
  int64_t index = cast<IntegerAttr>(full.getElement()).getInt();
  starts[axis] = index < 0 ? shape[axis] + index : index;
  // Any other index keeps its check.
  if (!shape[axis].getConstant() || !starts[axis].isAtLeast(0) ||
      !shape[axis].isAtLeast(starts[axis] + 1))
    return {};
  shape[axis] = 1;
  Value slice =
      SliceOp::create(b, getTensorType(shape, getElementType(op)), op.getX(),
                      DimsAttr::get(b.getContext(), starts),
                      SmallVector<int64_t>(shape.size(), 1));
  return {reshape(b, slice, getShape(op.getType()))};
}

static Values decomposeSoftmax(LocBuilder &b, SoftmaxOp op) {
  int64_t axis = op.getAxis();
  Value max = MaxOp::create(b, op.getX(), ArrayRef(axis), /*keepdim=*/true);
  Value exp = ExpOp::create(b, op.getType(),
                            Value(SubtractOp::create(b, op.getX(), max)));
  Value sum = SumOp::create(b, exp, ArrayRef(axis), /*keepdim=*/true);
  return {DivideOp::create(b, exp, sum)};
}

Standardized::Standardized(LocBuilder &b, Value x, int64_t beginNormAxis,
                           const APFloat &epsilon, bool centers)
    : axes(llvm::to_vector(
          llvm::seq(normalizeAxis(beginNormAxis, getRank(x)), getRank(x)))) {
  Value centered = centers ? SubtractOp::create(b, x, mean(b, x)) : x;
  Value variance = mean(b, MultiplyOp::create(b, centered, centered));
  Value padded =
      AddOp::create(b, variance, scalarLike(b, x, epsilon.convertToDouble()));
  deviation = SqrtOp::create(b, padded.getType(), padded);
  out = DivideOp::create(b, centered, deviation);
}

Value Standardized::mean(LocBuilder &b, Value value) const {
  return MeanOp::create(b, value, axes, /*keepdim=*/true);
}

template <typename Op>
static Values decomposeNorm(LocBuilder &b, Op op) {
  Standardized standard(b, op.getX(), op.getBeginNormAxis(), op.getEpsilon(),
                        /*centers=*/isa<LayerNormOp>(*op));
  Value out = standard.out;
  Shape shape = getShape(out);
  ArrayRef<Dim> normalized = ArrayRef(shape).take_back(standard.axes.size());
  if (op.getScale())
    out = MultiplyOp::create(b, out, reshape(b, op.getScale(), normalized));
  if (op.getBias())
    out = AddOp::create(b, out, reshape(b, op.getBias(), normalized));
  return {out};
}

static Values decomposeSkipLayerNorm(LocBuilder &b, SkipLayerNormOp op) {
  Value sum = AddOp::create(b, op.getX(), op.getY());
  return {LayerNormOp::create(b, sum, op.getScale(), op.getBias(),
                              op.getEpsilon(), op.getBeginNormAxis()),
          sum};
}

template <typename Norm, typename Op>
static Values decomposeResidualNorm(LocBuilder &b, Op op) {
  Value sum = op.getX();
  Shape shape = getShape(sum);
  int64_t first = normalizeAxis(op.getBeginNormAxis(), getRank(sum));
  if (op.getXBias())
    sum = AddOp::create(
        b, sum, reshape(b, op.getXBias(), ArrayRef(shape).drop_front(first)));
  sum = AddOp::create(b, sum, op.getResidual());
  return {Norm::create(b, sum, op.getScale(), op.getBias(), op.getEpsilon(),
                       op.getBeginNormAxis()),
          sum};
}

static Values decomposeSwiglu(LocBuilder &b, SwigluOp op) {
  Value gate = SiluOp::create(b, op.getX().getType(), op.getX());
  return {MultiplyOp::create(b, gate, op.getY())};
}

static Values decomposeLinear(LocBuilder &b, FusedGemmEpilogueOp op) {
  Value sum = AddOp::create(
      b, matmul(b, op.getX(), op.getY(), op.getTransX(), op.getTransY()),
      op.getBias());
  StringRef activation = op.getActivation();
  if (activation == "none")
    return {sum};
  if (activation == "relu")
    return {ReluOp::create(b, sum.getType(), sum)};
  return {GeluOp::create(b, sum.getType(), sum, activation == "gelu_tanh")};
}

Values fuse::decompose(LocBuilder &b, Operation *op) {
  Type element = getElementType(op->getResult(0));
  if (isa<SoftmaxOp, LayerNormOp, RmsNormOp, SoftmaxGradOp, LayerNormGradOp,
          RmsNormGradOp, EmbeddingGradOp>(op) &&
      getComputeType(element) != element)
    return widen(b, op);
  return TypeSwitch<Operation *, Values>(op)
      .Case([&](ConcatOp concat) { return splitConcat(b, concat); })
      .Case([&](GatherOp gather) { return sliceAtIndex(b, gather); })
      .Case([&](SoftmaxOp softmax) { return decomposeSoftmax(b, softmax); })
      .Case<LayerNormOp, RmsNormOp>(
          [&](auto norm) { return decomposeNorm(b, norm); })
      .Case([&](FusedLayerNormOp norm) {
        return decomposeResidualNorm<LayerNormOp>(b, norm);
      })
      .Case([&](FusedRmsNormOp norm) {
        return decomposeResidualNorm<RmsNormOp>(b, norm);
      })
      .Case([&](SwigluOp swiglu) { return decomposeSwiglu(b, swiglu); })
      .Case(
          [&](SkipLayerNormOp norm) { return decomposeSkipLayerNorm(b, norm); })
      .Case([&](FusedGemmEpilogueOp gemm) { return decomposeLinear(b, gemm); })
      .Case([&](FlashAttnOp flash) { return decomposeAttention(b, flash); })
      .Case([&](ApplyMaskOp apply) { return decomposeApplyMask(b, apply); })
      .Default(Values());
}

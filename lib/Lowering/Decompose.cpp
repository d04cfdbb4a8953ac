//===- Decompose.cpp - The meaning of the composite and fused pd ops ------===//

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
  auto getWideType = [&](Value value) {
    return getTensorType(getShape(value), b.getF32Type());
  };
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(CastOp::create(b, getWideType(operand), operand));
  Operation *wide = b.clone(*op);
  wide->setOperands(operands);
  Value result = wide->getResult(0);
  result.setType(getWideType(result));
  return {CastOp::create(b, op->getResult(0).getType(), result)};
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

template <typename Op>
static Values decomposeNorm(LocBuilder &b, Op op) {
  Value x = op.getX();
  int64_t first = normalizeAxis(op.getBeginNormAxis(), getRank(x));
  auto axes = llvm::to_vector(llvm::seq(first, getRank(x)));
  auto mean = [&](Value value) -> Value {
    return MeanOp::create(b, value, axes, /*keepdim=*/true);
  };
  Value centered = isa<RmsNormOp>(*op) ? x : SubtractOp::create(b, x, mean(x));
  Value variance = mean(MultiplyOp::create(b, centered, centered));
  Value padded = AddOp::create(
      b, variance, scalarLike(b, x, op.getEpsilon().convertToDouble()));
  Value out = DivideOp::create(b, centered,
                               SqrtOp::create(b, padded.getType(), padded));

  Shape shape = getShape(x);
  ArrayRef<Dim> normalized = ArrayRef(shape).drop_front(first);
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

/// Undoes a broadcast to `gradient`'s shape, by summing.
static Value sumToShape(LocBuilder &b, Value gradient, ArrayRef<Dim> shape) {
  Shape from = getShape(gradient);
  int64_t extra = from.size() - shape.size();
  SmallVector<int64_t> axes;
  for (int64_t axis : llvm::seq(std::ssize(from)))
    if (axis < extra || from[axis] != shape[axis - extra])
      axes.push_back(axis);
  if (axes.empty())
    return gradient;
  return reshape(b, SumOp::create(b, gradient, axes, /*keepdim=*/false), shape);
}

static Values buildProductGradients(LocBuilder &b, Value x, Value y, Value g,
                                    bool transposeX, bool transposeY) {
  Value dx = transposeX ? matmul(b, y, g, transposeY, true)
                        : matmul(b, g, y, false, !transposeY);
  dx = sumToShape(b, dx, getShape(x));
  // A weight's gradient is one product over all rows, not one for each batch.
  if (getRank(y) == 2 && !transposeX) {
    auto flatten = [&](Value value) {
      Shape shape = getShape(value);
      Dim columns = shape.pop_back_val();
      return reshape(b, value, {getNumElements(shape), columns});
    };
    x = flatten(x);
    g = flatten(g);
  }
  Value dy = transposeY ? matmul(b, g, x, true, transposeX)
                        : matmul(b, x, g, !transposeX, false);
  return {dx, sumToShape(b, dy, getShape(y))};
}

Values fuse::decompose(LocBuilder &b, Operation *op) {
  Type element = getElementType(op->getResult(0));
  if (isa<SoftmaxOp, LayerNormOp, RmsNormOp>(op) &&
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
      .Case([&](AddGradOp grad) -> Values {
        return {sumToShape(b, grad.getOutGrad(), getShape(grad.getX())),
                sumToShape(b, grad.getOutGrad(), getShape(grad.getY()))};
      })
      .Case([&](MatmulGradOp grad) {
        return buildProductGradients(b, grad.getX(), grad.getY(),
                                     grad.getOutGrad(), grad.getTransposeX(),
                                     grad.getTransposeY());
      })
      .Case([&](FusedGemmEpilogueGradOp grad) {
        Values gradients = buildProductGradients(
            b, grad.getX(), grad.getY(), grad.getOutGrad(), grad.getTransX(),
            grad.getTransY());
        gradients.push_back(
            sumToShape(b, grad.getOutGrad(), getShape(grad.getBiasGrad())));
        return gradients;
      })
      .Default(Values());
}

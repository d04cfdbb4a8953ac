//===- Gradients.cpp - The meaning of the gradient ops --------------------===//
//
// Each result has ops of its own, which go if nothing uses it.
//
//===----------------------------------------------------------------------===//

#include "Decompose.h"
#include "Generic.h"
#include "PdBuilders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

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

static Values decomposeSoftmaxGrad(LocBuilder &b, SoftmaxGradOp op) {
  int64_t axis = op.getAxis();
  Value weighted = MultiplyOp::create(b, op.getOut(), op.getOutGrad());
  Value sum = SumOp::create(b, weighted, ArrayRef(axis), /*keepdim=*/true);
  Value excess = SubtractOp::create(b, op.getOutGrad(), sum);
  return {MultiplyOp::create(b, op.getOut(), excess)};
}

template <typename Op>
static Values decomposeNormGrad(LocBuilder &b, Op op) {
  bool centers = isa<LayerNormGradOp>(*op);
  Standardized standard(b, op.getX(), op.getBeginNormAxis(), op.getEpsilon(),
                        centers);
  Shape shape = getShape(op.getX());
  ArrayRef<Dim> normalized = ArrayRef(shape).take_back(standard.axes.size());
  auto sumRows = [&](Value value) {
    return reshape(b, sumToShape(b, value, normalized),
                   getNumElements(normalized));
  };

  Value g = op.getOutGrad(), scaled = g;
  if (op.getScale())
    scaled = MultiplyOp::create(b, g, reshape(b, op.getScale(), normalized));
  // The statistics cancel any change along the result, or along a constant.
  Value along = standard.mean(b, MultiplyOp::create(b, scaled, standard.out));
  Value cancelled = MultiplyOp::create(b, standard.out, along);
  if (centers)
    cancelled = AddOp::create(b, cancelled, standard.mean(b, scaled));
  Value rest = SubtractOp::create(b, scaled, cancelled);
  Values gradients = {DivideOp::create(b, rest, standard.deviation),
                      sumRows(MultiplyOp::create(b, g, standard.out))};
  if (centers)
    gradients.push_back(sumRows(g));
  return gradients;
}

/// `emitEmbeddingGrad` takes a list of ids.
static Values flattenIds(LocBuilder &b, EmbeddingGradOp op) {
  if (getRank(op.getIds()) == 1)
    return {};
  Dim count = getNumElements(getShape(op.getIds()));
  Value ids = reshape(b, op.getIds(), count);
  Value rows = reshape(b, op.getOutGrad(), {count, getShape(op.getType())[1]});
  return {EmbeddingGradOp::create(b, op.getType(), ids, rows)};
}

namespace {
/// Builds one element of an activation's gradient. As separate pd ops, each
/// step that is used twice would go through memory.
class SlopeBuilder {
public:
  /// `x` is the op's first operand, which for some is the forward result.
  SlopeBuilder(LocBuilder &b, Value x) : b(b), x(x) {}

  Value build(Operation *op, Value g);

private:
  Value number(double value) { return buildNumber(b, x.getType(), value); }
  Value add(Value lhs, Value rhs) { return arith::AddFOp::create(b, lhs, rhs); }
  Value multiply(Value lhs, Value rhs) {
    return arith::MulFOp::create(b, lhs, rhs);
  }
  Value scale(Value value, double factor) {
    return multiply(value, number(factor));
  }
  Value complement(Value value) {
    return arith::SubFOp::create(b, number(1), value);
  }

  Value gated(Value gate, Value stretchedSlope);
  Value erfGelu();
  Value tanhGelu();

  LocBuilder &b;
  Value x;
};
} // namespace

/// The slope of x * sigmoid(gate). `stretchedSlope` is x times that of `gate`.
Value SlopeBuilder::gated(Value gate, Value stretchedSlope) {
  Value one = number(1), exp = math::ExpOp::create(b, scale(gate, -1));
  Value sigmoid = arith::DivFOp::create(b, one, add(exp, one));
  return multiply(sigmoid,
                  add(multiply(complement(sigmoid), stretchedSlope), one));
}

Value SlopeBuilder::erfGelu() {
  using namespace std::numbers;
  Value erf = math::ErfOp::create(b, scale(x, 1 / sqrt2));
  Value below = scale(add(erf, number(1)), 0.5);
  Value bell = math::ExpOp::create(b, scale(multiply(x, x), -0.5));
  return add(below, multiply(x, scale(bell, inv_sqrtpi / sqrt2)));
}

/// (1 + tanh(u)) / 2 is sigmoid(2 * u).
Value SlopeBuilder::tanhGelu() {
  // The slope is 0 or 1 beyond this, and the cube could overflow.
  constexpr double saturation = 30;
  Value bounded = arith::MinimumFOp::create(b, x, number(saturation));
  bounded = arith::MaximumFOp::create(b, bounded, number(-saturation));
  Value linear = scale(bounded, 2 * std::sqrt(2 / std::numbers::pi));
  Value cubic = multiply(linear, scale(multiply(bounded, bounded), 0.044715));
  return gated(add(linear, cubic), add(linear, scale(cubic, 3)));
}

Value SlopeBuilder::build(Operation *op, Value g) {
  if (isa<ReluGradOp>(op)) {
    Value zero = number(0);
    Value isLive = arith::CmpFOp::create(b, arith::CmpFPredicate::OGT, x, zero);
    return arith::SelectOp::create(b, isLive, g, zero);
  }
  Value slope =
      TypeSwitch<Operation *, Value>(op)
          .Case([&](SigmoidGradOp) { return multiply(x, complement(x)); })
          .Case([&](TanhGradOp) { return complement(multiply(x, x)); })
          .Case([&](SiluGradOp) { return gated(x, x); })
          .Case([&](GeluGradOp gelu) {
            return gelu.getApproximate() ? tanhGelu() : erfGelu();
          })
          .DefaultUnreachable("an activation has no slope");
  return multiply(g, slope);
}

Values fuse::lowerGradient(LocBuilder &b, Operation *op) {
  return TypeSwitch<Operation *, Values>(op)
      .Case<GeluGradOp, ReluGradOp, SigmoidGradOp, SiluGradOp, TanhGradOp>(
          [&](auto grad) -> Values {
            return {buildMap(b, grad.getType(), op->getOperands(),
                             [&](ValueRange in) {
                               return SlopeBuilder(b, in[0]).build(op, in[1]);
                             })};
          })
      .Case([&](SoftmaxGradOp grad) { return decomposeSoftmaxGrad(b, grad); })
      .Case<LayerNormGradOp, RmsNormGradOp>(
          [&](auto grad) { return decomposeNormGrad(b, grad); })
      .Case([&](EmbeddingGradOp grad) { return flattenIds(b, grad); })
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

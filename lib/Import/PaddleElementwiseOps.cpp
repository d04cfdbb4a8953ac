//===- PaddleElementwiseOps.cpp - Paddle's arithmetic, and its gradients --===//

#include "Fold.h"
#include "PaddleNode.h"
#include "Sizes.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

template <typename Op>
static Value convertUnary(PaddleNode &node, GraphBuilder &b) {
  return b.unary<Op>(node[0]);
}

template <typename Op, size_t outGrad = 1>
static Value convertActivationGrad(PaddleNode &node, GraphBuilder &b) {
  return b.infer<Op>(node[0], node[outGrad]);
}

template <typename Op>
static Value convertArithmetic(PaddleNode &node, GraphBuilder &b) {
  Type type = node.getResultElementType();
  Value x = b.cast(node[0], type);
  return b.broadcasting<Op>(x, b.cast(node[1], type));
}

template <typename Op, bool swapped = false>
static Value convertPredicate(PaddleNode &node, GraphBuilder &b) {
  return b.broadcasting<Op>(node[swapped], node[!swapped]);
}

static Value multiply(GraphBuilder &b, Value x, Value y) {
  return b.broadcasting<MultiplyOp>(x, y);
}

static Value divide(GraphBuilder &b, Value x, Value y) {
  return b.broadcasting<DivideOp>(x, y);
}

static Value convertFloorDivide(PaddleNode &node, GraphBuilder &b) {
  Value rest = b.broadcasting<RemainderOp>(node[0], node[1]);
  Value quotient =
      divide(b, b.broadcasting<SubtractOp>(node[0], rest), node[1]);
  return isa<FloatType>(getElementType(node[0])) ? b.unary<RoundOp>(quotient)
                                                 : quotient;
}

static Value convertScale(PaddleNode &node, GraphBuilder &b) {
  Value x = node[0];
  Type type = getElementType(x);
  auto bias = node.get<double>("bias");
  bool isBiasLast = node.get<bool>("bias_after_scale");
  if (bias != 0 && !isBiasLast)
    x = b.infer<AddOp>(x, buildNumber(b, bias, type));
  if (getKnownFloat(node[1]) != 1)
    x = b.infer<MultiplyOp>(x, node.getScalar(1, type));
  if (bias != 0 && isBiasLast)
    x = b.infer<AddOp>(x, buildNumber(b, bias, type));
  return x;
}

static Value convertAddN(PaddleNode &node, GraphBuilder &b) {
  Value sum = node[0];
  for (Value term : node.getTuple(0).drop_front())
    sum = b.broadcasting<AddOp>(sum, term);
  return sum;
}

/// Sums each wanted gradient back to the shape of the operand, from `first` on.
static Value returnGradients(PaddleNode &node, GraphBuilder &b, Value xGrad,
                             Value yGrad, size_t first = 0) {
  auto finish = [&](size_t index, Value gradient) {
    Value operand = node[first + index];
    return node.isWanted(index) ? b.cast(sumTo(b, gradient, getShape(operand)),
                                         getElementType(operand))
                                : Value();
  };
  node.moreResults = {{finish(1, yGrad)}};
  return finish(0, xGrad);
}

/// `pd.add_grad` keeps its operands alive, so only a linear layer gets one: it
/// ties the layer to its gradient for the rules.
static Value convertAddGrad(PaddleNode &node, GraphBuilder &b) {
  auto product = node[0].getDefiningOp<MatmulOp>();
  if (!product || getRank(product.getY()) != 2 || !node.isWanted(0) ||
      !node.isWanted(1) ||
      getShape(node[1]) != Shape{getShape(node[0]).back()} ||
      getElementType(node[0]) != getElementType(node[1]))
    return returnGradients(node, b, node[2], node[2]);
  Value xGrad = b.create<AddGradOp>(node[0].getType(), node[1].getType(),
                                    node[0], node[1], node[2]);
  node.moreResults = {{getSibling(xGrad, 1)}};
  return xGrad;
}

static Value convertSubtractGrad(PaddleNode &node, GraphBuilder &b) {
  return returnGradients(node, b, node[2], b.negate(node[2]));
}

static Value convertMultiplyGrad(PaddleNode &node, GraphBuilder &b) {
  Value xGrad = multiply(b, node[2], node[1]);
  return returnGradients(node, b, xGrad, multiply(b, node[2], node[0]));
}

static Value convertDivideGrad(PaddleNode &node, GraphBuilder &b) {
  Value xGrad = divide(b, node[3], node[1]);
  return returnGradients(node, b, xGrad, b.negate(multiply(b, xGrad, node[2])));
}

static Value buildBaseGrad(GraphBuilder &b, Value x, Value y, Value outGrad) {
  // For y = 0, x to the power -1 could be infinite.
  Value isZero = b.withScalar<EqualOp>(y, 0),
        lower = b.withScalar<SubtractOp>(y, 1);
  lower = b.broadcasting<WhereOp>(isZero, y, lower);
  return multiply(b, outGrad, multiply(b, y, b.broadcasting<PowOp>(x, lower)));
}

static Value convertPowGrad(PaddleNode &node, GraphBuilder &b) {
  Value x = node[0], y = node[1], xGrad = buildBaseGrad(b, x, y, node[2]);
  Value power = b.broadcasting<PowOp>(x, y);
  // The power of 0 does not change with a positive exponent.
  Value isZero = b.withScalar<EqualOp>(x, 0);
  Value log = b.unary<LogOp>(b.infer<WhereOp>(isZero, b.scalarLike(x, 1), x));
  return returnGradients(node, b, xGrad,
                         multiply(b, node[2], multiply(b, power, log)));
}

static Value convertWhereGrad(PaddleNode &node, GraphBuilder &b) {
  Value zero = b.scalarLike(node[3], 0);
  Value xGrad = b.broadcasting<WhereOp>(node[0], node[3], zero);
  return returnGradients(node, b, xGrad,
                         b.broadcasting<WhereOp>(node[0], zero, node[3]), 1);
}

static Value convertGelu(PaddleNode &node, GraphBuilder &b) {
  return b.unary<GeluOp>(node[0], node.get<bool>("approximate"));
}

static Value convertGeluGrad(PaddleNode &node, GraphBuilder &b) {
  return b.infer<GeluGradOp>(node[0], node[1], node.get<bool>("approximate"));
}

static Value convertRsqrt(PaddleNode &node, GraphBuilder &b) {
  Value root = b.unary<SqrtOp>(node[0]);
  return divide(b, b.scalarLike(root, 1), root);
}

static Value convertRsqrtGrad(PaddleNode &node, GraphBuilder &b) {
  Value cube = multiply(b, multiply(b, node[0], node[0]), node[0]);
  return multiply(b, node[1], b.withScalar<MultiplyOp>(cube, -0.5));
}

static Value convertSqrtGrad(PaddleNode &node, GraphBuilder &b) {
  return divide(b, b.withScalar<MultiplyOp>(node[1], 0.5), node[0]);
}

static Value convertSquare(PaddleNode &node, GraphBuilder &b) {
  return multiply(b, node[0], node[0]);
}

static Value convertSquareGrad(PaddleNode &node, GraphBuilder &b) {
  return multiply(b, node[1], b.withScalar<MultiplyOp>(node[0], 2));
}

static Value convertLogGrad(PaddleNode &node, GraphBuilder &b) {
  return divide(b, node[1], node[0]);
}

static Value convertConstantPow(PaddleNode &node, GraphBuilder &b) {
  return b.withScalar<PowOp>(node[0], node.get<double>("y"));
}

static Value convertConstantPowGrad(PaddleNode &node, GraphBuilder &b) {
  return buildBaseGrad(b, node[0], b.scalarLike(node[0], node.get<double>("y")),
                       node[1]);
}

static Value convertNotEqual(PaddleNode &node, GraphBuilder &b) {
  return b.unary<LogicalNotOp>(convertPredicate<EqualOp>(node, b));
}

static Value convertWhere(PaddleNode &node, GraphBuilder &b) {
  return b.broadcasting<WhereOp>(node[0], node[1], node[2]);
}

static Value convertCast(PaddleNode &node, GraphBuilder &b) {
  return b.cast(node[0], node.getResultElementType());
}

static Value convertLogicalNot(PaddleNode &node, GraphBuilder &b) {
  return b.unary<LogicalNotOp>(convertCast(node, b));
}

void fuse::addPaddleElementwiseOps(PaddleConverters &converters) {
  converters.insert({
      {"abs", {"t", convertUnary<AbsOp>}},
      {"add", {"tt", convertArithmetic<AddOp>}},
      {"add_grad", {"ttt", convertAddGrad}},
      {"add_n", {"l", convertAddN}},
      {"assign", {"t", convertCast}},
      {"bitwise_and", {"tt", convertPredicate<LogicalAndOp>}},
      {"bitwise_not", {"t", convertUnary<LogicalNotOp>}},
      {"bitwise_or", {"tt", convertPredicate<LogicalOrOp>}},
      {"cast", {"t", convertCast}},
      {"cos", {"t", convertUnary<CosOp>}},
      {"divide", {"tt", convertArithmetic<DivideOp>}},
      {"divide_grad", {"tttt", convertDivideGrad}},
      {"elementwise_pow", {"tt", convertArithmetic<PowOp>}},
      {"elementwise_pow_grad", {"ttt", convertPowGrad}},
      {"equal", {"tt", convertPredicate<EqualOp>}},
      {"erf", {"t", convertUnary<ErfOp>}},
      {"exp", {"t", convertUnary<ExpOp>}},
      {"exp_grad", {"tt", convertArithmetic<MultiplyOp>}},
      {"floor_divide", {"tt", convertFloorDivide}},
      {"gelu", {"t", convertGelu}},
      {"gelu_grad", {"tt", convertGeluGrad}},
      {"greater_equal", {"tt", convertPredicate<LessEqualOp, true>}},
      {"greater_than", {"tt", convertPredicate<LessThanOp, true>}},
      {"less_equal", {"tt", convertPredicate<LessEqualOp>}},
      {"less_than", {"tt", convertPredicate<LessThanOp>}},
      {"log", {"t", convertUnary<LogOp>}},
      {"log_grad", {"tt", convertLogGrad}},
      {"logical_and", {"tt", convertArithmetic<LogicalAndOp>}},
      {"logical_not", {"t", convertLogicalNot}},
      {"logical_or", {"tt", convertArithmetic<LogicalOrOp>}},
      {"maximum", {"tt", convertArithmetic<MaximumOp>}},
      {"minimum", {"tt", convertArithmetic<MinimumOp>}},
      {"multiply", {"tt", convertArithmetic<MultiplyOp>}},
      {"multiply_grad", {"ttt", convertMultiplyGrad}},
      {"not_equal", {"tt", convertNotEqual}},
      {"pow", {"t", convertConstantPow}},
      {"pow_grad", {"tt", convertConstantPowGrad}},
      {"relu", {"t", convertUnary<ReluOp>}},
      {"relu_grad", {"tt", convertActivationGrad<ReluGradOp>}},
      {"remainder", {"tt", convertArithmetic<RemainderOp>}},
      {"rsqrt", {"t", convertRsqrt}},
      {"rsqrt_grad", {"tt", convertRsqrtGrad}},
      {"scale", {"tt", convertScale}},
      {"sigmoid", {"t", convertUnary<SigmoidOp>}},
      {"sigmoid_grad", {"tt", convertActivationGrad<SigmoidGradOp>}},
      {"silu", {"t", convertUnary<SiluOp>}},
      {"silu_grad", {"ttt", convertActivationGrad<SiluGradOp, 2>}},
      {"sin", {"t", convertUnary<SinOp>}},
      {"sqrt", {"t", convertUnary<SqrtOp>}},
      {"sqrt_grad", {"tt", convertSqrtGrad}},
      {"square", {"t", convertSquare}},
      {"square_grad", {"tt", convertSquareGrad}},
      {"subtract", {"tt", convertArithmetic<SubtractOp>}},
      {"subtract_grad", {"ttt", convertSubtractGrad}},
      {"swish", {"t", convertUnary<SiluOp>}},
      {"swish_grad", {"tt", convertActivationGrad<SiluGradOp>}},
      {"tanh", {"t", convertUnary<TanhOp>}},
      {"tanh_grad", {"tt", convertActivationGrad<TanhGradOp>}},
      {"where", {"ttt", convertWhere}},
      {"where_grad", {"tttt", convertWhereGrad}},
  });
}

//===- OnnxElementwiseOps.cpp - ONNX ops on single elements ---------------===//

#include "OnnxNode.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

template <typename Op>
static Value convertUnary(OnnxNode &node, GraphBuilder &b) {
  return b.unary<Op>(node[0]);
}

/// Folds from the left over one or more inputs.
template <typename Op>
static Value convertBinary(OnnxNode &node, GraphBuilder &b) {
  Value result = node[0];
  for (Value next : node.getInputs().drop_front())
    result = b.broadcasting<Op>(result, next);
  return result;
}

template <typename Op>
static Value convertSwapped(OnnxNode &node, GraphBuilder &b) {
  return b.broadcasting<Op>(node[1], node[0]);
}

static Value convertNeg(OnnxNode &node, GraphBuilder &b) {
  return b.negate(node[0]);
}

static Value convertRelu(OnnxNode &node, GraphBuilder &b) {
  Type type = getElementType(node[0]);
  return isa<FloatType>(type) ? b.unary<ReluOp>(node[0])
                              : b.infer<MaximumOp>(node[0], b.scalar(0, type));
}

static Value convertReciprocal(OnnxNode &node, GraphBuilder &b) {
  return b.infer<DivideOp>(b.scalar(1, getElementType(node[0])), node[0]);
}

static Value convertIsNaN(OnnxNode &node, GraphBuilder &b) {
  return b.infer<IsnanOp>(node[0]);
}

static Value convertWhere(OnnxNode &node, GraphBuilder &b) {
  return b.broadcasting<WhereOp>(node[0], node[1], node[2]);
}

/// These types are themselves refused.
static void ignoreFloat8Attributes(OnnxNode &node) {
  node.getInt("saturate", 1);
  node.getString("round_mode", "up");
}

static Value convertCast(OnnxNode &node, GraphBuilder &b) {
  ignoreFloat8Attributes(node);
  return b.cast(node[0], node.getElementType("to"));
}

static Value convertPow(OnnxNode &node, GraphBuilder &b) {
  // The exponent has a type of its own, and must not lose digits.
  Type type = getElementType(node[0]);
  Type exponent = getElementType(node[1]);
  Type wide = type;
  if (exponent != type && !isa<FloatType>(type))
    wide = isa<FloatType>(exponent) ? Type(Float64Type::get(b.getContext()))
                                    : IntegerType::get(b.getContext(), 64);
  else if (exponent != type && !type.isF64())
    wide = exponent.isF64() ? exponent : Float32Type::get(b.getContext());
  Value base = b.cast(node[0], wide);
  Value given = b.cast(node[1], wide);
  Value power = b.broadcasting<PowOp>(base, given);
  if (!isa<FloatType>(type) && isa<FloatType>(wide)) {
    // A GPU's pow may fall just short of a whole power, which the cast would
    // cut.
    Value nearest = b.unary<RoundOp>(power);
    Value gap = b.unary<AbsOp>(b.infer<SubtractOp>(power, nearest));
    Value slack = b.withScalar<MultiplyOp>(b.unary<AbsOp>(nearest), 0x1p-51);
    power = b.infer<WhereOp>(b.infer<LessEqualOp>(gap, slack), nearest, power);
  }
  return b.cast(power, type);
}

static Value convertGelu(OnnxNode &node, GraphBuilder &b) {
  StringRef form = node.getString("approximate", "none");
  if (form != "none" && form != "tanh")
    return b.fail("approximate is '" + form + "', expected 'none' or 'tanh'");
  return b.unary<GeluOp>(node[0], form == "tanh");
}

static Value convertCastLike(OnnxNode &node, GraphBuilder &b) {
  ignoreFloat8Attributes(node);
  return b.cast(node[0], getElementType(node[1]));
}

static Value convertXor(OnnxNode &node, GraphBuilder &b) {
  return b.unary<LogicalNotOp>(b.broadcasting<EqualOp>(node[0], node[1]));
}

static Value convertMean(OnnxNode &node, GraphBuilder &b) {
  return b.withScalar<DivideOp>(convertBinary<AddOp>(node, b),
                                node.getInputs().size());
}

static Value convertClip(OnnxNode &node, GraphBuilder &b) {
  Value x = node[1] ? b.broadcasting<MaximumOp>(node[0], node[1]) : node[0];
  return node[2] ? b.broadcasting<MinimumOp>(x, node[2]) : x;
}

/// `ifNegative` where x is below zero, and `otherwise` elsewhere.
static Value bySign(GraphBuilder &b, Value x, Value ifNegative,
                    Value otherwise) {
  return b.infer<WhereOp>(b.withScalar<LessThanOp>(x, 0), ifNegative,
                          otherwise);
}

static Value convertSign(OnnxNode &node, GraphBuilder &b) {
  Value x = node[0], zero = b.scalarLike(x, 0), one = b.scalarLike(x, 1);
  // Zeros and NaN stay as they are.
  Value sign = b.infer<WhereOp>(b.infer<LessThanOp>(zero, x), one, x);
  return bySign(b, x, b.scalarLike(x, -1), sign);
}

static Value convertMod(OnnxNode &node, GraphBuilder &b) {
  Value x = node[0], y = node[1];
  if (!node.getInt("fmod", 0))
    return b.broadcasting<RemainderOp>(x, y);
  if (!isa<FloatType>(getElementType(x)))
    return b.infer<SubtractOp>(
        x, b.infer<MultiplyOp>(b.broadcasting<DivideOp>(x, y), y));
  Value size = b.unary<AbsOp>(x);
  Value rest = b.broadcasting<RemainderOp>(size, b.unary<AbsOp>(y));
  return bySign(b, x, b.negate(rest), rest);
}

static Value convertIsInf(OnnxNode &node, GraphBuilder &b) {
  if (!isa<FloatType>(getElementType(node[0])))
    return b.fail("takes only floats");
  // Nothing equals NaN.
  auto detect = [&](StringRef name, double infinity) {
    return b.withScalar<EqualOp>(node[0],
                                 node.getInt(name, 1) ? infinity : NAN);
  };
  Value negative = detect("detect_negative", -INFINITY);
  return b.infer<LogicalOrOp>(negative, detect("detect_positive", INFINITY));
}

static Value convertLeakyRelu(OnnxNode &node, GraphBuilder &b) {
  Value x = node[0];
  return bySign(b, x,
                b.withScalar<MultiplyOp>(x, node.getFloat("alpha", 0.01F)), x);
}

static Value convertPRelu(OnnxNode &node, GraphBuilder &b) {
  return bySign(b, node[0], b.broadcasting<MultiplyOp>(node[0], node[1]),
                node[0]);
}

static Value convertElu(OnnxNode &node, GraphBuilder &b) {
  Value curve = b.withScalar<SubtractOp>(b.unary<ExpOp>(b.widen(node[0])), 1);
  curve = b.withScalar<MultiplyOp>(curve, node.getFloat("alpha", 1));
  return bySign(b, node[0], b.cast(curve, getElementType(node[0])), node[0]);
}

/// log(1 + exp(x)), in a form that does not overflow.
static Value convertSoftplus(OnnxNode &node, GraphBuilder &b) {
  Value x = b.widen(node[0]);
  Value tail = b.unary<Log1pOp>(b.unary<ExpOp>(b.negate(b.unary<AbsOp>(x))));
  return b.cast(b.infer<AddOp>(b.withScalar<MaximumOp>(x, 0), tail),
                getElementType(node[0]));
}

static Value convertMish(OnnxNode &node, GraphBuilder &b) {
  return b.infer<MultiplyOp>(node[0],
                             b.unary<TanhOp>(convertSoftplus(node, b)));
}

static Value buildRamp(GraphBuilder &b, Value x, double slope, double offset) {
  Value line = b.withScalar<AddOp>(b.withScalar<MultiplyOp>(x, slope), offset);
  return b.withScalar<MinimumOp>(b.withScalar<MaximumOp>(line, 0), 1);
}

static Value convertHardSigmoid(OnnxNode &node, GraphBuilder &b) {
  return buildRamp(b, node[0], node.getFloat("alpha", 0.2F),
                   node.getFloat("beta", 0.5F));
}

static Value convertHardSwish(OnnxNode &node, GraphBuilder &b) {
  return b.infer<MultiplyOp>(node[0], buildRamp(b, node[0], 1.0 / 6, 0.5));
}

static Value convertSwish(OnnxNode &node, GraphBuilder &b) {
  double alpha = node.getFloat("alpha", 1);
  Value scaled =
      alpha == 1 ? node[0] : b.withScalar<MultiplyOp>(node[0], alpha);
  return b.infer<MultiplyOp>(node[0], b.unary<SigmoidOp>(scaled));
}

template <Value (*activate)(OnnxNode &, GraphBuilder &)>
static Value convertGated(OnnxNode &node, GraphBuilder &b) {
  return b.broadcasting<MultiplyOp>(activate(node, b), node[1]);
}

template <bool isTanh>
static Value convertBiasGelu(OnnxNode &node, GraphBuilder &b) {
  return b.unary<GeluOp>(
      node[1] ? b.broadcasting<AddOp>(node[0], node[1]) : node[0], isTanh);
}

void fuse::addOnnxElementwiseOps(OnnxConverters &converters) {
  constexpr int many = OnnxConverter::anyNumber;
  converters.insert({
      {"Abs", {1, 1, convertUnary<AbsOp>}},
      {"Add", {2, 2, convertBinary<AddOp>}},
      {"And", {2, 2, convertBinary<LogicalAndOp>}},
      {"Cast", {1, 1, convertCast}},
      {"CastLike", {2, 2, convertCastLike}},
      {"Ceil", {1, 1, convertUnary<CeilOp>}},
      {"Clip", {1, 3, convertClip}},
      {"Cos", {1, 1, convertUnary<CosOp>}},
      {"Div", {2, 2, convertBinary<DivideOp>}},
      {"Elu", {1, 1, convertElu}},
      {"Equal", {2, 2, convertBinary<EqualOp>}},
      {"Erf", {1, 1, convertUnary<ErfOp>}},
      {"Exp", {1, 1, convertUnary<ExpOp>}},
      {"Floor", {1, 1, convertUnary<FloorOp>}},
      {"GeGLU", {2, 2, convertGated<convertGelu>}},
      {"Gelu", {1, 1, convertGelu}},
      {"Greater", {2, 2, convertSwapped<LessThanOp>}},
      {"GreaterOrEqual", {2, 2, convertSwapped<LessEqualOp>}},
      {"HardSigmoid", {1, 1, convertHardSigmoid}},
      {"HardSwish", {1, 1, convertHardSwish}},
      {"IsInf", {1, 1, convertIsInf}},
      {"IsNaN", {1, 1, convertIsNaN}},
      {"LeakyRelu", {1, 1, convertLeakyRelu}},
      {"Less", {2, 2, convertBinary<LessThanOp>}},
      {"LessOrEqual", {2, 2, convertBinary<LessEqualOp>}},
      {"Log", {1, 1, convertUnary<LogOp>}},
      {"Log1p", {1, 1, convertUnary<Log1pOp>}},
      {"Max", {1, many, convertBinary<MaximumOp>}},
      {"Mean", {1, many, convertMean}},
      {"Min", {1, many, convertBinary<MinimumOp>}},
      {"Mish", {1, 1, convertMish}},
      {"Mod", {2, 2, convertMod}},
      {"Mul", {2, 2, convertBinary<MultiplyOp>}},
      {"Neg", {1, 1, convertNeg}},
      {"Not", {1, 1, convertUnary<LogicalNotOp>}},
      {"Or", {2, 2, convertBinary<LogicalOrOp>}},
      {"PRelu", {2, 2, convertPRelu}},
      {"Pow", {2, 2, convertPow}},
      {"Reciprocal", {1, 1, convertReciprocal}},
      {"Relu", {1, 1, convertRelu}},
      {"Round", {1, 1, convertUnary<RoundOp>}},
      {"Sigmoid", {1, 1, convertUnary<SigmoidOp>}},
      {"Sign", {1, 1, convertSign}},
      {"Sin", {1, 1, convertUnary<SinOp>}},
      {"Softplus", {1, 1, convertSoftplus}},
      {"Sqrt", {1, 1, convertUnary<SqrtOp>}},
      {"Sub", {2, 2, convertBinary<SubtractOp>}},
      {"Sum", {1, many, convertBinary<AddOp>}},
      {"SwiGLU", {2, 2, convertGated<convertSwish>}},
      {"Swish", {1, 1, convertSwish}},
      {"Tanh", {1, 1, convertUnary<TanhOp>}},
      {"Where", {3, 3, convertWhere}},
      {"Xor", {2, 2, convertXor}},
      {"com.microsoft::BiasGelu", {2, 2, convertBiasGelu<false>}},
      {"com.microsoft::FastGelu", {1, 2, convertBiasGelu<true>}},
      {"com.microsoft::Gelu", {1, 1, convertBiasGelu<false>}},
  });
}

//===- OnnxMathOps.cpp - ONNX ops that compute ----------------------------===//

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
  return b.infer<MultiplyOp>(node[0], b.scalar(-1, getElementType(node[0])));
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

static Value convertCast(OnnxNode &node, GraphBuilder &b) {
  // Both concern only 8-bit floats, which are refused by type.
  node.getInt("saturate", 1);
  node.getString("round_mode", "up");
  return b.cast(node[0], node.getElementType("to"));
}

static Value convertPow(OnnxNode &node, GraphBuilder &b) {
  // The exponent has a type of its own, and must not lose digits.
  Type type = getElementType(node[0]);
  Type exponent = getElementType(node[1]);
  if (!isa<FloatType>(type))
    return b.fail("an integer base is not supported");
  Type wide = type;
  if (exponent != type && !type.isF64())
    wide = exponent.isF64() ? exponent : Float32Type::get(b.getContext());
  Value base = b.cast(node[0], wide);
  return b.cast(b.broadcasting<PowOp>(base, b.cast(node[1], wide)), type);
}

static Value convertGelu(OnnxNode &node, GraphBuilder &b) {
  StringRef form = node.getString("approximate", "none");
  if (form != "none" && form != "tanh")
    return b.fail("approximate is '" + form + "', expected 'none' or 'tanh'");
  return b.unary<GeluOp>(node[0], form == "tanh");
}

template <typename Op>
static Value convertReduction(OnnxNode &node, GraphBuilder &b) {
  bool keepdims = node.getInt("keepdims", 1);
  bool emptyIsNoop = node.getInt("noop_with_empty_axes", 0);
  int64_t rank = getRank(node[0]);
  auto axes = node.getList("axes", 1).value_or(SmallVector<int64_t>());
  if (axes.empty() && !emptyIsNoop)
    axes = llvm::to_vector(llvm::seq(rank));
  for (int64_t &axis : axes)
    axis = node.checkAxis(axis, rank).value_or(0);
  return axes.empty() ? node[0] : b.infer<Op>(node[0], axes, keepdims);
}

static Value convertCumSum(OnnxNode &node, GraphBuilder &b) {
  bool exclusive = node.getInt("exclusive", 0);
  bool reverse = node.getInt("reverse", 0);
  SmallVector<int64_t> axes = node.getConstants(1);
  if (axes.size() != 1)
    return b.fail("needs one axis");
  std::optional<int64_t> axis = node.checkAxis(axes[0], getRank(node[0]));
  if (!axis)
    return {};
  Dim length = getShape(node[0])[*axis];
  if (length == 0)
    return node[0];
  auto orient = [&](Value x) {
    return reverse ? b.slice(x, *axis, length - 1, length, -1) : x;
  };
  Value terms = orient(node[0]);
  if (exclusive)
    terms = b.slice(b.pad(terms, *axis, 1, 0, b.scalarLike(terms, 0)), *axis, 0,
                    length);
  return orient(b.infer<CumsumOp>(terms, *axis));
}

static Value convertSoftmax(OnnxNode &node, GraphBuilder &b) {
  bool flattens = node.getOpset() < 13;
  Shape shape = getShape(node[0]);
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis", flattens ? 1 : -1), shape.size());
  if (!axis)
    return {};
  Shape rows = shape;
  if (flattens) {
    rows.truncate(*axis);
    rows.push_back(getNumElements(ArrayRef(shape).drop_front(*axis)));
  }
  return b.reshape(b.infer<SoftmaxOp>(b.reshape(node[0], rows), *axis), shape);
}

static Value convertLayerNorm(OnnxNode &node, GraphBuilder &b) {
  if (node.getInt("stash_type", 1) != onnx::TensorProto::FLOAT)
    return b.fail("only a stash_type of FLOAT is supported");
  Shape shape = getShape(node[0]);
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis", -1), shape.size());
  if (!axis)
    return {};
  ArrayRef<Dim> normalized = ArrayRef(shape).drop_front(*axis);
  auto flatten = [&](Value value) -> Value {
    if (!value)
      return {};
    Shape own = getShape(value);
    while (own.size() > normalized.size() && own.front() == 1)
      own.erase(own.begin());
    b.requireBroadcastable(normalized, own);
    return b.reshape(b.expand(b.reshape(value, own), normalized),
                     getNumElements(normalized));
  };
  Value scale = flatten(node[1]), bias = flatten(node[2]);
  return b.infer<LayerNormOp>(node[0], scale, bias,
                              APFloat(node.getFloat("epsilon", 1e-5F)), *axis);
}

static Value convertMatMul(OnnxNode &node, GraphBuilder &b) {
  Shape lhs = getShape(node[0]), rhs = getShape(node[1]);
  if (lhs.empty() || rhs.empty())
    return b.fail("cannot multiply a scalar");
  // A vector acts as one row or column, which the result then lacks.
  Value x = lhs.size() == 1 ? b.reshape(node[0], {1, lhs[0]}) : node[0];
  Value y = rhs.size() == 1 ? b.reshape(node[1], {rhs[0], 1}) : node[1];
  Value product = b.matmul(x, y);
  if (!product)
    return {};
  Shape shape = getShape(product);
  if (lhs.size() == 1)
    shape.erase(shape.end() - 2);
  if (rhs.size() == 1)
    shape.pop_back();
  return b.reshape(product, shape);
}

static Value convertGemm(OnnxNode &node, GraphBuilder &b) {
  if (getRank(node[0]) != 2 || getRank(node[1]) != 2)
    return b.fail("needs two matrices");
  double alpha = node.getFloat("alpha", 1), beta = node.getFloat("beta", 1);
  // In f16 the product could overflow before alpha scales it down.
  Type type = getElementType(node[0]);
  bool widens = type.isF16() && alpha != 1;
  auto getOperand = [&](size_t index) {
    return widens ? b.cast(node[index], Float32Type::get(b.getContext()))
                  : node[index];
  };
  Value x = getOperand(0), y = getOperand(1);
  Value result =
      b.matmul(x, y, node.getInt("transA", 0), node.getInt("transB", 0), alpha);
  if (result && node[2] && beta != 0) {
    Value term = getOperand(2);
    if (beta != 1 && !isa<FloatType>(type))
      return b.fail("takes beta only on floats");
    if (beta != 1)
      term = b.infer<MultiplyOp>(term, b.scalar(beta, getElementType(result)));
    result = b.broadcasting<AddOp>(result, term);
  }
  return b.cast(result, type);
}

void fuse::addOnnxMathOps(OnnxConverters &converters) {
  constexpr int many = OnnxConverter::anyNumber;
  converters.insert({
      {"Abs", {1, 1, convertUnary<AbsOp>}},
      {"Add", {2, 2, convertBinary<AddOp>}},
      {"And", {2, 2, convertBinary<LogicalAndOp>}},
      {"Cast", {1, 1, convertCast}},
      {"Cos", {1, 1, convertUnary<CosOp>}},
      {"CumSum", {2, 2, convertCumSum}},
      {"Div", {2, 2, convertBinary<DivideOp>}},
      {"Equal", {2, 2, convertBinary<EqualOp>}},
      {"Erf", {1, 1, convertUnary<ErfOp>}},
      {"Exp", {1, 1, convertUnary<ExpOp>}},
      {"Gelu", {1, 1, convertGelu}},
      {"Gemm", {2, 3, convertGemm}},
      {"Greater", {2, 2, convertSwapped<LessThanOp>}},
      {"GreaterOrEqual", {2, 2, convertSwapped<LessEqualOp>}},
      {"IsNaN", {1, 1, convertIsNaN}},
      {"LayerNormalization", {2, 3, convertLayerNorm}},
      {"Less", {2, 2, convertBinary<LessThanOp>}},
      {"LessOrEqual", {2, 2, convertBinary<LessEqualOp>}},
      {"Log", {1, 1, convertUnary<LogOp>}},
      {"MatMul", {2, 2, convertMatMul}},
      {"Max", {1, many, convertBinary<MaximumOp>}},
      {"Min", {1, many, convertBinary<MinimumOp>}},
      {"Mul", {2, 2, convertBinary<MultiplyOp>}},
      {"Neg", {1, 1, convertNeg}},
      {"Not", {1, 1, convertUnary<LogicalNotOp>}},
      {"Or", {2, 2, convertBinary<LogicalOrOp>}},
      {"Pow", {2, 2, convertPow}},
      {"Reciprocal", {1, 1, convertReciprocal}},
      {"ReduceMax", {1, 2, convertReduction<MaxOp>}},
      {"ReduceMean", {1, 2, convertReduction<MeanOp>}},
      {"ReduceSum", {1, 2, convertReduction<SumOp>}},
      {"Relu", {1, 1, convertRelu}},
      {"Sigmoid", {1, 1, convertUnary<SigmoidOp>}},
      {"Sin", {1, 1, convertUnary<SinOp>}},
      {"Softmax", {1, 1, convertSoftmax}},
      {"Sqrt", {1, 1, convertUnary<SqrtOp>}},
      {"Sub", {2, 2, convertBinary<SubtractOp>}},
      {"Tanh", {1, 1, convertUnary<TanhOp>}},
      {"Where", {3, 3, convertWhere}},
  });
}

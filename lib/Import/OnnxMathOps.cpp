//===- OnnxMathOps.cpp - ONNX's reductions and matrix products ------------===//

#include "Einsum.h"
#include "OnnxNode.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

/// Reduces `x` over the node's axes. Bools count as 0 and 1.
template <typename Op>
static Value reduce(OnnxNode &node, GraphBuilder &b, Value x,
                    bool alwaysKeeps = false) {
  bool keepdims = node.getInt("keepdims", 1) || alwaysKeeps;
  bool emptyIsNoop = node.getInt("noop_with_empty_axes", 0);
  int64_t rank = getRank(node[0]);
  auto axes = node.getList("axes", 1).value_or(SmallVector<int64_t>());
  if (axes.empty() && !emptyIsNoop)
    axes = llvm::to_vector(llvm::seq(rank));
  for (int64_t &axis : axes)
    axis = node.checkAxis(axis, rank).value_or(0);
  if (axes.empty() || !x)
    return x;
  Type type = getElementType(x);
  if (type.isInteger(1) && llvm::is_one_of<Op, MinOp, MaxOp>::value)
    x = b.cast(x, IntegerType::get(b.getContext(), 8, IntegerType::Unsigned));
  return b.cast(b.infer<Op>(x, axes, keepdims), type);
}

template <typename Op>
static Value convertReduction(OnnxNode &node, GraphBuilder &b) {
  return reduce<Op>(node, b, node[0]);
}

/// Computes in f32 for 16-bit floats, whose steps could overflow, and in f64
/// for integers.
template <Value (*compute)(OnnxNode &, GraphBuilder &, Value)>
static Value inWideFloats(OnnxNode &node, GraphBuilder &b) {
  Type type = getElementType(node[0]);
  Value x = isa<FloatType>(type)
                ? b.widen(node[0])
                : b.cast(node[0], Float64Type::get(b.getContext()));
  return b.cast(compute(node, b, x), type);
}

static Value convertReduceMean(OnnxNode &node, GraphBuilder &b) {
  if (isa<FloatType>(getElementType(node[0])))
    return reduce<MeanOp>(node, b, node[0]);
  Value mean = reduce<MeanOp>(
      node, b, b.cast(node[0], Float64Type::get(b.getContext())));
  return b.cast(mean, getElementType(node[0]));
}

static Value convertReduceL1(OnnxNode &node, GraphBuilder &b) {
  return reduce<SumOp>(node, b, b.unary<AbsOp>(node[0]));
}

static Value sumSquares(OnnxNode &node, GraphBuilder &b, Value x) {
  return reduce<SumOp>(node, b, b.infer<MultiplyOp>(x, x));
}

static Value convertReduceSumSquare(OnnxNode &node, GraphBuilder &b) {
  return b.cast(sumSquares(node, b, b.widen(node[0])), getElementType(node[0]));
}

static Value computeL2(OnnxNode &node, GraphBuilder &b, Value x) {
  return b.unary<SqrtOp>(sumSquares(node, b, x));
}

static Value computeLogSum(OnnxNode &node, GraphBuilder &b, Value x) {
  return b.unary<LogOp>(reduce<SumOp>(node, b, x));
}

static Value computeLogSumExp(OnnxNode &node, GraphBuilder &b, Value x) {
  // Taking out an infinite maximum would leave NaN.
  Value max = reduce<MaxOp>(node, b, x, /*alwaysKeeps=*/true);
  Value isFinite = b.withScalar<LessThanOp>(b.unary<AbsOp>(max), INFINITY);
  Value shift = b.infer<WhereOp>(isFinite, max, b.scalarLike(x, 0));
  Value log =
      computeLogSum(node, b, b.unary<ExpOp>(b.infer<SubtractOp>(x, shift)));
  return log ? b.infer<AddOp>(log, b.reshape(shift, getShape(log))) : Value();
}

/// The position of the first or last extreme. A NaN is the most extreme.
template <typename Op>
static Value convertArgExtreme(OnnxNode &node, GraphBuilder &b) {
  Value x = node[0];
  bool keepdims = node.getInt("keepdims", 1);
  bool takesLast = node.getInt("select_last_index", 0);
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis", 0), getRank(x));
  if (!axis)
    return {};
  Dim size = getShape(x)[*axis];
  b.assumeAtLeast(size, 1);
  Value isExtreme = b.infer<EqualOp>(x, b.infer<Op>(x, ArrayRef(*axis), true));
  if (isa<FloatType>(getElementType(x)))
    isExtreme = b.infer<LogicalOrOp>(isExtreme, b.infer<IsnanOp>(x));
  Value places = b.positions(size, getRank(x) - *axis - 1);
  places = b.infer<WhereOp>(isExtreme, places, b.index(takesLast ? 0 : size));
  return takesLast ? b.infer<MaxOp>(places, ArrayRef(*axis), keepdims)
                   : b.infer<MinOp>(places, ArrayRef(*axis), keepdims);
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

static Value buildSoftmax(GraphBuilder &b, Value x, int64_t axis) {
  return b.infer<SoftmaxOp>(x, axis);
}

static Value buildLogSoftmax(GraphBuilder &b, Value x, int64_t axis) {
  Value wide = b.widen(x);
  wide = b.infer<SubtractOp>(wide, b.infer<MaxOp>(wide, ArrayRef(axis), true));
  Value sum = b.infer<SumOp>(b.unary<ExpOp>(wide), ArrayRef(axis), true);
  Value out = b.infer<SubtractOp>(wide, b.unary<LogOp>(sum));
  return out ? b.cast(out, getElementType(x)) : Value();
}

template <Value (*build)(GraphBuilder &, Value, int64_t)>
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
  return b.reshape(build(b, b.reshape(node[0], rows), *axis), shape);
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
  if (getRank(node[0]) < 1 || getRank(node[1]) != 2)
    return b.fail("needs a matrix as B, and no scalar as A");
  bool isVector = getRank(node[0]) == 1;
  double alpha = node.getFloat("alpha", 1), beta = node.getFloat("beta", 1);
  // In f16 the product could overflow before alpha scales it down.
  Type type = getElementType(node[0]);
  bool widens = type.isF16() && alpha != 1;
  auto getOperand = [&](size_t index) {
    return widens ? b.cast(node[index], Float32Type::get(b.getContext()))
                  : node[index];
  };
  Value x = getOperand(0), y = getOperand(1);
  bool transposesX = node.getInt("transA", 0) && !isVector;
  Value result = b.matmul(isVector ? b.regroup(x, 0, 0, {1}) : x, y,
                          transposesX, node.getInt("transB", 0), alpha);
  if (isVector)
    result = b.regroup(result, 0, 1, {});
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

static Value convertEinsum(OnnxNode &node, GraphBuilder &b) {
  return buildEinsum(b, node.getString("equation", ""), node.getInputs());
}

void fuse::addOnnxMathOps(OnnxConverters &converters) {
  converters.insert({"Einsum", {1, OnnxConverter::anyNumber, convertEinsum}});
  converters.insert({
      {"ArgMax", {1, 1, convertArgExtreme<MaxOp>}},
      {"ArgMin", {1, 1, convertArgExtreme<MinOp>}},
      {"CumSum", {2, 2, convertCumSum}},
      {"Gemm", {2, 3, convertGemm}},
      {"LogSoftmax", {1, 1, convertSoftmax<buildLogSoftmax>}},
      {"MatMul", {2, 2, convertMatMul}},
      {"ReduceL1", {1, 2, convertReduceL1}},
      {"ReduceL2", {1, 2, inWideFloats<computeL2>}},
      {"ReduceLogSum", {1, 2, inWideFloats<computeLogSum>}},
      {"ReduceLogSumExp", {1, 2, inWideFloats<computeLogSumExp>}},
      {"ReduceMax", {1, 2, convertReduction<MaxOp>}},
      {"ReduceMean", {1, 2, convertReduceMean}},
      {"ReduceMin", {1, 2, convertReduction<MinOp>}},
      {"ReduceProd", {1, 2, convertReduction<ProdOp>}},
      {"ReduceSum", {1, 2, convertReduction<SumOp>}},
      {"ReduceSumSquare", {1, 2, convertReduceSumSquare}},
      {"Softmax", {1, 1, convertSoftmax<buildSoftmax>}},
  });
}

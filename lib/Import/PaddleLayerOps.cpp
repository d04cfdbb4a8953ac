//===- PaddleLayerOps.cpp - Paddle's layers, and their gradients ----------===//

#include "Einsum.h"
#include "Fold.h"
#include "PaddleNode.h"
#include "Sizes.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

namespace {
/// A product whose vectors have become a row or a column.
struct Product {
  Product(GraphBuilder &b, Value left, Value right, bool transposeLeft,
          bool transposeRight)
      : xShape(getShape(left)), yShape(getShape(right)),
        transposeX(transposeLeft && xShape.size() > 1),
        transposeY(transposeRight && yShape.size() > 1) {
    if (xShape.empty() || yShape.empty())
      b.fail("needs operands of rank 1 or more");
    x = xShape.size() == 1 ? b.regroup(left, 0, 0, Dim(1)) : left;
    y = yShape.size() == 1 ? b.regroup(right, 1, 0, Dim(1)) : right;
  }

  Value build(GraphBuilder &b) const {
    Value out = b.matmul(x, y, transposeX, transposeY);
    if (out && xShape.size() == 1)
      out = b.regroup(out, getRank(out) - 2, 1, {});
    if (out && yShape.size() == 1)
      out = b.regroup(out, getRank(out) - 1, 1, {});
    return out;
  }

  /// Returns that of x, and adds that of y to the node's results.
  Value buildGradients(PaddleNode &node, GraphBuilder &b, Value outGrad) const {
    Value out = b.matmul(x, y, transposeX, transposeY);
    if (!out)
      return {};
    Value xGrad = b.create<MatmulGradOp>(x.getType(), y.getType(), x, y,
                                         b.reshape(outGrad, getShape(out)),
                                         transposeX, transposeY);
    node.moreResults.push_back({b.reshape(getSibling(xGrad, 1), yShape)});
    return b.reshape(xGrad, xShape);
  }

  Shape xShape, yShape;
  bool transposeX, transposeY;
  Value x, y;
};
} // namespace

static Product readMatmul(PaddleNode &node, GraphBuilder &b) {
  return {b, node[0], node[1], node.get<bool>("transpose_x"),
          node.get<bool>("transpose_y")};
}

static Product readLinear(PaddleNode &node, GraphBuilder &b) {
  return {b, node[0], node[1], false, node.get<bool>("transpose_weight")};
}

static Value convertMatmul(PaddleNode &node, GraphBuilder &b) {
  return readMatmul(node, b).build(b);
}

static Value convertMatmulGrad(PaddleNode &node, GraphBuilder &b) {
  return readMatmul(node, b).buildGradients(node, b, node[2]);
}

static Value convertLinear(PaddleNode &node, GraphBuilder &b) {
  return b.broadcasting<AddOp>(readLinear(node, b).build(b), node[2]);
}

/// The product in the forward op with the same operands, if there is one.
static Value findProduct(const Product &product, Value bias) {
  for (Operation *user : bias.getUsers()) {
    auto add = dyn_cast<AddOp>(user);
    auto matmul = add ? add.getX().getDefiningOp<MatmulOp>() : nullptr;
    if (matmul && matmul.getX() == product.x && matmul.getY() == product.y &&
        matmul.getTransposeY() == product.transposeY && matmul->hasOneUse())
      return matmul;
  }
  return {};
}

static Value convertLinearGrad(PaddleNode &node, GraphBuilder &b) {
  Product product = readLinear(node, b);
  Value bias = node[2], gradient = node[3], biasGrad;
  if (Value forward = findProduct(product, bias)) {
    gradient = b.create<AddGradOp>(forward.getType(), bias.getType(), forward,
                                   bias, gradient);
    biasGrad = getSibling(gradient, 1);
  } else {
    biasGrad = sumTo(b, gradient, getShape(bias));
  }
  Value xGrad = product.buildGradients(node, b, gradient);
  node.moreResults.push_back({biasGrad});
  return xGrad;
}

static Value convertEinsum(PaddleNode &node, GraphBuilder &b) {
  // The gradient reads the operands from these two caches.
  node.moreResults.assign(2, Tensors(node.getTuple(0)));
  return buildEinsum(b, node.get<std::string>("equation"), node.getTuple(0));
}

static Value convertEinsumGrad(PaddleNode &node, GraphBuilder &b) {
  auto equation = node.get<std::string>("equation");
  node.tuple.emplace();
  for (size_t index : llvm::seq(node.getTuple(0).size()))
    node.tuple->push_back(
        buildEinsumGrad(b, equation, node.getTuple(0), index, node[2]));
  return {};
}

/// No axes mean all.
static SmallVector<int64_t> getReducedAxes(PaddleNode &node, size_t operand) {
  int64_t rank = getRank(node[0]);
  SmallVector<int64_t> axes = node.getAxes(operand, std::max<int64_t>(rank, 1));
  if (axes.empty() || !rank ||
      node.getAttributes().getBoolean("reduce_all") == true)
    return llvm::to_vector(llvm::seq(rank));
  llvm::sort(axes);
  return axes;
}

template <typename Op>
static Value convertReduction(PaddleNode &node, GraphBuilder &b) {
  SmallVector<int64_t> axes = getReducedAxes(node, 1);
  Value x = b.cast(node[0], node.getResultElementType());
  return axes.empty() ? x : b.infer<Op>(x, axes, node.get<bool>("keepdim"));
}

template <bool isMean>
static Value convertReductionGrad(PaddleNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]), kept = shape;
  Dim count = 1;
  for (int64_t axis : getReducedAxes(node, 2))
    count = count * std::exchange(kept[axis], 1);
  Value gradient = b.reshape(node[1], kept);
  if (isMean && gradient) {
    // The count may not fit in 16 bits.
    gradient = b.widen(gradient);
    gradient = b.infer<DivideOp>(
        gradient, b.cast(b.index(count), getElementType(gradient)));
  }
  return b.expand(b.cast(gradient, getElementType(node[0])), shape);
}

static int64_t getAxis(PaddleNode &node, Value x, StringRef name = "axis") {
  return node.checkAxis(node.get<int64_t>(name), getRank(x));
}

static Value convertSoftmax(PaddleNode &node, GraphBuilder &b) {
  return b.infer<SoftmaxOp>(node[0], getAxis(node, node[0]));
}

static Value convertSoftmaxGrad(PaddleNode &node, GraphBuilder &b) {
  return b.infer<SoftmaxGradOp>(node[0], node[1], getAxis(node, node[0]));
}

static Value convertLogSoftmax(PaddleNode &node, GraphBuilder &b) {
  int64_t axis = getAxis(node, node[0]);
  Value x = b.widen(node[0]);
  Value shifted =
      b.infer<SubtractOp>(x, b.infer<MaxOp>(x, ArrayRef(axis), true));
  Value sum = b.infer<SumOp>(b.unary<ExpOp>(shifted), ArrayRef(axis), true);
  return b.cast(b.infer<SubtractOp>(shifted, b.unary<LogOp>(sum)),
                getElementType(node[0]));
}

static Value convertLogSoftmaxGrad(PaddleNode &node, GraphBuilder &b) {
  int64_t axis = getAxis(node, node[0]);
  Value sum = b.infer<SumOp>(node[1], ArrayRef(axis), true);
  return b.infer<SubtractOp>(node[1],
                             b.infer<MultiplyOp>(b.unary<ExpOp>(node[0]), sum));
}

/// Paddle refuses a negative index, where pd ops count from the end. This puts
/// it beyond the end, so that the run fails.
static Value refuseNegative(GraphBuilder &b, Value index, const Dim &size) {
  if (!index)
    return {};
  Value isNegative = b.withScalar<LessThanOp>(index, 0);
  return b.infer<WhereOp>(isNegative,
                          b.cast(b.index(size), getElementType(index)), index);
}

static Value zeroWhere(GraphBuilder &b, Value condition, Value x) {
  return b.broadcasting<WhereOp>(condition, b.scalarLike(x, 0), x);
}

static Value findIgnored(PaddleNode &node, GraphBuilder &b, Value label) {
  if (node.get<bool>("soft_label") || !node.get<bool>("use_softmax"))
    return b.fail("soft labels, and use_softmax=False, are not supported");
  Value ignored = b.index(node.get<int64_t>("ignore_index"));
  return b.infer<EqualOp>(b.cast(label, getElementType(ignored)), ignored);
}

static Value convertCrossEntropy(PaddleNode &node, GraphBuilder &b) {
  Value logits = node[0], isIgnored = findIgnored(node, b, node[1]);
  int64_t axis = getAxis(node, logits);
  if (b.getError())
    return {};
  Shape shape = getShape(logits);
  Dim classes = std::exchange(shape[axis], 1);
  for (auto [expected, size] : llvm::zip(shape, getShape(node[1])))
    b.requireEqual(expected, size);
  Value label = refuseNegative(b, zeroWhere(b, isIgnored, node[1]), classes);
  Value chosen =
      b.infer<TakeAlongAxisOp>(convertLogSoftmax(node, b), label, axis);
  node.moreResults = {{zeroWhere(b, isIgnored, b.negate(chosen))}};
  return b.infer<SoftmaxOp>(logits, axis);
}

static Value convertCrossEntropyGrad(PaddleNode &node, GraphBuilder &b) {
  Value softmax = node[1], isIgnored = findIgnored(node, b, node[0]);
  int64_t axis = getAxis(node, softmax);
  if (b.getError())
    return {};
  Value classes =
      b.positions(getShape(softmax)[axis], getRank(softmax) - axis - 1);
  Value isLabel = b.broadcasting<EqualOp>(
      b.cast(classes, getElementType(node[0])), node[0]);
  Value error = b.broadcasting<SubtractOp>(
      softmax, b.cast(isLabel, getElementType(softmax)));
  return zeroWhere(b, isIgnored, b.broadcasting<MultiplyOp>(error, node[2]));
}

static Value zeroPaddingRows(PaddleNode &node, GraphBuilder &b, Value rows) {
  auto padding = node.get<int64_t>("padding_idx");
  if (padding == -1)
    return rows;
  Value ids = b.regroup(node[0], getRank(node[0]), 0, Dim(1));
  return zeroWhere(b, b.withScalar<EqualOp>(ids, static_cast<double>(padding)),
                   rows);
}

static Value getIds(PaddleNode &node, GraphBuilder &b) {
  if (getRank(node[1]) != 2)
    return b.fail("needs a matrix of weights");
  return refuseNegative(b, node[0], getShape(node[1])[0]);
}

static Value convertEmbedding(PaddleNode &node, GraphBuilder &b) {
  return zeroPaddingRows(node, b,
                         b.infer<GatherOp>(node[1], getIds(node, b), 0));
}

static Value convertEmbeddingGrad(PaddleNode &node, GraphBuilder &b) {
  Value ids = getIds(node, b);
  return b.create<EmbeddingGradOp>(node[1].getType(), ids,
                                   zeroPaddingRows(node, b, node[2]));
}

static Value convertLayerNorm(PaddleNode &node, GraphBuilder &b) {
  int64_t first = getAxis(node, node[0], "begin_norm_axis");
  auto axes = llvm::to_vector(llvm::seq(first, getRank(node[0])));
  // The gradient recomputes these statistics, so they are nearly always dead.
  Value x = b.widen(node[0]);
  Value centered = b.infer<SubtractOp>(x, b.infer<MeanOp>(x, axes, true));
  node.moreResults = {
      {b.infer<MeanOp>(x, axes, false)},
      {b.infer<MeanOp>(b.infer<MultiplyOp>(centered, centered), axes, false)}};
  return b.infer<LayerNormOp>(node[0], node[1], node[2],
                              APFloat(node.get<double>("epsilon")), first);
}

static Value convertLayerNormGrad(PaddleNode &node, GraphBuilder &b) {
  Value x = node[0], scale = node[1];
  int64_t first = getAxis(node, x, "begin_norm_axis");
  Shape shape = getShape(x);
  Type flat = getTensorType(getNumElements(ArrayRef(shape).drop_front(first)),
                            getElementType(scale ? scale : x));
  Value xGrad =
      b.create<LayerNormGradOp>(x.getType(), flat, flat, x, node[5], scale,
                                APFloat(node.get<double>("epsilon")), first);
  node.moreResults = {{getSibling(xGrad, 1)}, {getSibling(xGrad, 2)}};
  return xGrad;
}

static Value convertDropout(PaddleNode &node, GraphBuilder &b) {
  std::optional<double> rate =
      node[2] ? getKnownFloat(node[2]) : node.get<double>("p");
  if (node[1] || !rate)
    return b.fail("needs a constant rate and seed");
  bool isTest = node.get<bool>("is_test");
  Builder attributes(b.getContext());
  auto build = [&](Value x, StringRef mode) {
    return b.unary<DropoutOp>(
        x, APFloat(*rate), isTest, mode, node.get<int64_t>("seed"),
        node.get<bool>("fix_seed"),
        isTest ? nullptr : attributes.getI64IntegerAttr(node.getId()));
  };
  // The mask is what becomes of ones. Unless it is an output, it only leads the
  // gradient to these attributes.
  Value ones = b.expand(b.scalarLike(node[0], 1), getShape(node[0]));
  node.moreResults = {
      {b.cast(build(ones, "downgrade_in_infer"),
              attributes.getIntegerType(8, /*isSigned=*/false))}};
  return build(node[0], node.get<std::string>("mode"));
}

static Value convertDropoutGrad(PaddleNode &node, GraphBuilder &b) {
  auto mask = node[0].getDefiningOp<CastOp>();
  auto forward = mask ? mask.getX().getDefiningOp<DropoutOp>() : nullptr;
  if (!forward)
    return b.fail("needs the mask of a dropout in the same program");
  return b.unary<DropoutGradOp>(node[1], forward.getP(), forward.getIsTest(),
                                node.get<std::string>("mode"),
                                forward.getSeed(), forward.getFixSeed(),
                                forward.getIdAttr());
}

void fuse::addPaddleLayerOps(PaddleConverters &converters) {
  converters.insert({
      {"cross_entropy_with_softmax", {"tt", convertCrossEntropy}},
      {"cross_entropy_with_softmax_grad", {"ttt", convertCrossEntropyGrad}},
      {"dropout", {"t??", convertDropout}},
      {"dropout_grad", {"tt?", convertDropoutGrad}},
      {"einsum", {"l", convertEinsum}},
      {"einsum_grad", {"l?t", convertEinsumGrad}},
      {"embedding", {"tt", convertEmbedding}},
      {"embedding_grad", {"ttt", convertEmbeddingGrad}},
      {"layer_norm", {"t??", convertLayerNorm}},
      {"layer_norm_grad", {"t????t", convertLayerNormGrad}},
      {"linear_v2", {"ttt", convertLinear}},
      {"linear_v2_grad", {"tttt", convertLinearGrad}},
      {"log_softmax", {"t", convertLogSoftmax}},
      {"log_softmax_grad", {"tt", convertLogSoftmaxGrad}},
      {"matmul", {"tt", convertMatmul}},
      {"matmul_grad", {"ttt", convertMatmulGrad}},
      {"max", {"t?", convertReduction<MaxOp>}},
      {"mean", {"t?", convertReduction<MeanOp>}},
      {"mean_grad", {"tt?", convertReductionGrad<true>}},
      {"min", {"t?", convertReduction<MinOp>}},
      {"softmax", {"t", convertSoftmax}},
      {"softmax_grad", {"tt", convertSoftmaxGrad}},
      {"sum", {"t?", convertReduction<SumOp>}},
      {"sum_grad", {"tt?", convertReductionGrad<false>}},
  });
}

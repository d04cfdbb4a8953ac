//===- OnnxNormOps.cpp - ONNX's normalizations ----------------------------===//

#include "OnnxNode.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

static SmallVector<int64_t> getAxesFrom(Value x, int64_t first) {
  return llvm::to_vector(llvm::seq(first, getRank(x)));
}

/// Statistics are kept in f32, or in the input's type if that is wider.
static std::optional<int64_t> getFirstAxis(OnnxNode &node, GraphBuilder &b) {
  if (node.getInt("stash_type", 1) != onnx::TensorProto::FLOAT &&
      node.getElementType("stash_type") != getElementType(node[0]))
    b.fail("stash_type must be FLOAT or the input's type");
  return node.checkAxis(node.getInt("axis", -1), getRank(node[0]));
}

/// sqrt(mean(x^2) + epsilon), as PyTorch spells it.
static Value buildRootMeanSquare(GraphBuilder &b, Value x,
                                 ArrayRef<int64_t> axes, double epsilon) {
  Value mean = b.infer<MeanOp>(b.withScalar<PowOp>(x, 2), axes, true);
  return b.unary<SqrtOp>(b.withScalar<AddOp>(mean, epsilon));
}

/// Adds the mean, if `centers`, and the inverse deviation to the results.
static void addStatistics(OnnxNode &node, GraphBuilder &b, Value x,
                          int64_t axis, double epsilon, bool centers) {
  if (b.getError() || node.getNumOutputs() < 2)
    return;
  SmallVector<int64_t> axes = getAxesFrom(x, axis);
  x = b.widen(x);
  auto add = [&](Value statistic) {
    node.moreResults.push_back(b.cast(
        statistic, node.getInt("stash_type", 1) == onnx::TensorProto::FLOAT
                       ? Float32Type::get(b.getContext())
                       : getElementType(node[0])));
  };
  if (centers) {
    Value mean = b.infer<MeanOp>(x, axes, true);
    add(mean);
    x = b.infer<SubtractOp>(x, mean);
  }
  Value deviation = buildRootMeanSquare(b, x, axes, epsilon);
  add(b.infer<DivideOp>(b.scalarLike(x, 1), deviation));
}

static Value buildLayerNorm(GraphBuilder &b, Value x, Value scale, Value bias,
                            int64_t axis, double epsilon) {
  if (b.getError())
    return {};
  Shape shape = getShape(x);
  ArrayRef<Dim> normalized = ArrayRef(shape).drop_front(axis);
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
  scale = flatten(scale);
  bias = flatten(bias);
  return b.infer<LayerNormOp>(x, scale, bias, APFloat(epsilon), axis);
}

static Value buildRmsNorm(GraphBuilder &b, Value x, Value scale, int64_t axis,
                          double epsilon) {
  if (b.getError())
    return {};
  Value wide = b.widen(x);
  Value normal = b.infer<DivideOp>(
      wide, buildRootMeanSquare(b, wide, getAxesFrom(x, axis), epsilon));
  return b.broadcasting<MultiplyOp>(b.cast(normal, getElementType(scale)),
                                    scale);
}

template <bool centers>
static Value convertNorm(OnnxNode &node, GraphBuilder &b) {
  double epsilon = node.getFloat("epsilon", 1e-5F);
  std::optional<int64_t> axis = getFirstAxis(node, b);
  if (!axis)
    return {};
  addStatistics(node, b, node[0], *axis, epsilon, centers);
  return centers ? buildLayerNorm(b, node[0], node[1], node[2], *axis, epsilon)
                 : buildRmsNorm(b, node[0], node[1], *axis, epsilon);
}

/// The inputs are x, skip, scale, a shift if `centers`, and a bias for x. The
/// outputs are the result, the mean, the inverse deviation and the sum.
template <bool centers>
static Value convertSkipNorm(OnnxNode &node, GraphBuilder &b) {
  double epsilon = node.getFloat("epsilon", 1e-12F);
  Value bias = node[centers ? 4 : 3];
  Value sum = bias ? b.broadcasting<AddOp>(node[0], bias) : node[0];
  sum = b.broadcasting<AddOp>(sum, node[1]);
  std::optional<int64_t> axis = node.checkAxis(-1, getRank(node[0]));
  if (b.getError() || sum.getType() != node[0].getType())
    return b.fail("skip and bias must broadcast to the input");
  if (!centers)
    node.moreResults.emplace_back();
  addStatistics(node, b, sum, *axis, epsilon, centers);
  node.moreResults.push_back(sum);
  return centers ? buildLayerNorm(b, sum, node[2], node[3], *axis, epsilon)
                 : buildRmsNorm(b, sum, node[2], *axis, epsilon);
}

/// Lets a vector broadcast along the second dimension of `x`.
static Value perChannel(GraphBuilder &b, Value vector, Value x) {
  if (b.getError())
    return {};
  Shape shape(getRank(x) - 1, 1);
  shape[0] = getNumElements(getShape(vector));
  return b.reshape(b.cast(vector, getElementType(x)), shape);
}

static Value scaleChannels(OnnxNode &node, GraphBuilder &b, Value x) {
  x = b.broadcasting<MultiplyOp>(x, perChannel(b, node[1], x));
  return b.broadcasting<AddOp>(x, perChannel(b, node[2], x));
}

static Value convertInstanceNorm(OnnxNode &node, GraphBuilder &b) {
  if (getRank(node[0]) < 3)
    return b.fail("needs an input of rank 3 or more");
  double epsilon = node.getFloat("epsilon", 1e-5F);
  return scaleChannels(node, b, buildLayerNorm(b, node[0], {}, {}, 2, epsilon));
}

static Value convertGroupNorm(OnnxNode &node, GraphBuilder &b) {
  constexpr int64_t scalesEachChannelSince = 21;
  node.getInt("stash_type", 1);
  Shape shape = getShape(node[0]);
  int64_t groups = node.getInt("num_groups");
  if (shape.size() < 2 || groups < 1 || !shape[1].divideExactly(groups))
    return b.fail("needs channels that split into num_groups");
  Dim width =
      Dim::floorDiv(getNumElements(ArrayRef(shape).drop_front()), groups);
  Value x = buildLayerNorm(b, b.reshape(node[0], {shape[0], groups, width}), {},
                           {}, 2, node.getFloat("epsilon", 1e-5F));
  if (node.getOpset() >= scalesEachChannelSince)
    x = b.reshape(x, shape);
  return b.reshape(scaleChannels(node, b, x), shape);
}

static Value convertBatchNorm(OnnxNode &node, GraphBuilder &b) {
  node.getFloat("momentum", 0);
  if (node.getInt("training_mode", 0) || getRank(node[0]) < 2)
    return b.fail("needs an input with channels, and no training_mode");
  Value x = b.widen(node[0]);
  Value variance = b.withScalar<AddOp>(perChannel(b, node[4], x),
                                       node.getFloat("epsilon", 1e-5F));
  x = b.broadcasting<SubtractOp>(x, perChannel(b, node[3], x));
  x = b.broadcasting<DivideOp>(x, b.unary<SqrtOp>(variance));
  return b.cast(scaleChannels(node, b, x), getElementType(node[0]));
}

void fuse::addOnnxNormOps(OnnxConverters &converters) {
  converters.insert({
      {"BatchNormalization", {5, 5, convertBatchNorm}},
      {"GroupNormalization", {3, 3, convertGroupNorm}},
      {"InstanceNormalization", {3, 3, convertInstanceNorm}},
      {"LayerNormalization", {2, 3, convertNorm<true>}},
      {"RMSNormalization", {2, 2, convertNorm<false>}},
      {"SimplifiedLayerNormalization", {2, 2, convertNorm<false>}},
      {"com.microsoft::SkipLayerNormalization", {3, 5, convertSkipNorm<true>}},
      {"com.microsoft::SkipSimplifiedLayerNormalization",
       {3, 4, convertSkipNorm<false>}},
  });
}

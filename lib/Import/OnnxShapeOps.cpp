//===- OnnxShapeOps.cpp - ONNX ops that make, shape and move tensors ------===//

#include "Fold.h"
#include "OnnxNode.h"
#include "Sizes.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

static Value convertIdentity(OnnxNode &node, GraphBuilder &) { return node[0]; }

static Value convertConstant(OnnxNode &node, GraphBuilder &b) {
  for (StringRef name :
       {"value", "value_float", "value_floats", "value_int", "value_ints"})
    if (Value value = node.getValue(name))
      return value;
  return b.fail("has no dense numeric value");
}

static Value convertConstantOfShape(OnnxNode &node, GraphBuilder &b) {
  Value value = node.getValue("value");
  if (!value)
    value = b.scalar(0, Float32Type::get(b.getContext()));
  return b.expand(b.reshape(value, {}), node.getSizes(0));
}

static Value convertShape(OnnxNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]);
  int64_t rank = shape.size();
  auto getBound = [&](StringRef name, int64_t fallback) {
    return std::clamp<int64_t>(normalizeAxis(node.getInt(name, fallback), rank),
                               0, rank);
  };
  int64_t start = getBound("start", 0);
  int64_t count = std::max<int64_t>(getBound("end", rank) - start, 0);
  return b.integers(
      ArrayRef(shape).slice(start, count),
      RankedTensorType::get(count, IntegerType::get(b.getContext(), 64)));
}

static Value convertRange(OnnxNode &node, GraphBuilder &b) {
  node.getInt("stash_type", 1); // 16-bit floats are always counted in f32.
  Type type = getElementType(node[0]);
  Dim count;
  if (isa<FloatType>(type)) {
    auto start = getKnownFloat(node[0]), limit = getKnownFloat(node[1]),
         delta = getKnownFloat(node[2]);
    if (!start || !limit || !delta)
      return b.fail("a range of floats must be constant");
    double steps = std::ceil((*limit - *start) / *delta);
    if (!(std::abs(steps) < 0x1p62))
      return b.fail("has no finite length");
    count = std::max<int64_t>(steps, 0);
  } else {
    Shape start = node.getSizes(0), limit = node.getSizes(1);
    SmallVector<int64_t> delta = node.getConstants(2);
    if (start.size() != 1 || limit.size() != 1 || delta.size() != 1 ||
        !delta[0])
      return b.fail("needs three scalars, and a delta that is not zero");
    count = countSteps(b, start[0], limit[0], delta[0]);
  }
  auto getScalar = [&](Value x) { return b.widen(b.reshape(x, {})); };
  Value start = getScalar(node[0]), delta = getScalar(node[2]);
  if (b.getError())
    return {};
  Value range = b.cast(b.positions(count), getElementType(start));
  if (getKnownElements(delta) != Shape{1})
    range = b.infer<MultiplyOp>(range, delta);
  if (getKnownElements(start) != Shape{0})
    range = b.infer<AddOp>(range, start);
  return b.cast(range, type);
}

static Value convertReshape(OnnxNode &node, GraphBuilder &b) {
  Shape sizes = node.getSizes(1);
  return buildReshape(b, node[0], sizes, !node.getInt("allowzero", 0));
}

static Value convertFlatten(OnnxNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]);
  std::optional<int64_t> axis = node.getInt("axis", 1);
  if (axis != std::ssize(shape))
    axis = node.checkAxis(*axis, shape.size());
  if (!axis)
    return {};
  return b.reshape(node[0],
                   {getNumElements(ArrayRef(shape).take_front(*axis)),
                    getNumElements(ArrayRef(shape).drop_front(*axis))});
}

/// A flag for each of `rank` dimensions.
static SmallVector<bool> markAxes(OnnxNode &node, ArrayRef<int64_t> axes,
                                  int64_t rank) {
  SmallVector<bool> marked(rank);
  for (int64_t axis : axes)
    if (std::optional<int64_t> checked = node.checkAxis(axis, rank))
      marked[*checked] = true;
  return marked;
}

static Value convertSqueeze(OnnxNode &node, GraphBuilder &b) {
  Shape from = getShape(node[0]), to;
  auto axes = node.getList("axes", 1).value_or(SmallVector<int64_t>());
  for (auto [size, marked] :
       llvm::zip(from, markAxes(node, axes, from.size()))) {
    if (marked) {
      b.requireEqual(size, 1);
    } else if (!axes.empty() || size != 1) {
      to.push_back(size);
      // With no axes, every size that turns out to be 1 would vanish.
      if (axes.empty() && !size.getConstant())
        b.assumeAtLeast(size, 2);
    }
  }
  return b.reshape(node[0], to);
}

static Value convertUnsqueeze(OnnxNode &node, GraphBuilder &b) {
  Shape from = getShape(node[0]), to;
  auto axes = node.getList("axes", 1).value_or(SmallVector<int64_t>());
  SmallVector<bool> marks = markAxes(node, axes, from.size() + axes.size());
  if (axes.empty() || llvm::count(marks, true) != std::ssize(axes))
    return b.fail("needs one or more distinct axes");
  const Dim *next = from.begin();
  for (bool marked : marks)
    to.push_back(marked ? Dim(1) : *next++);
  return b.reshape(node[0], to);
}

static Value convertExpand(OnnxNode &node, GraphBuilder &b) {
  Shape from = getShape(node[0]), to = node.getSizes(1);
  b.requireBroadcastable(from, to);
  return b.expand(node[0], broadcast(from, to).value_or(from));
}

static Value convertTranspose(OnnxNode &node, GraphBuilder &b) {
  auto reversed = llvm::to_vector(llvm::reverse(llvm::seq(getRank(node[0]))));
  return b.infer<TransposeOp>(node[0], node.getInts("perm").value_or(reversed));
}

static Value convertSlice(OnnxNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]);
  Shape starts = node.getSizes(1), ends = node.getSizes(2);
  auto axes = node[3] ? node.getConstants(3)
                      : llvm::to_vector(llvm::seq<int64_t>(starts.size()));
  auto steps =
      node[4] ? node.getConstants(4) : SmallVector<int64_t>(starts.size(), 1);
  if (!llvm::all_equal({starts.size(), ends.size(), axes.size(), steps.size()}))
    return b.fail("starts, ends, axes and steps differ in length");
  if (llvm::is_contained(steps, 0) ||
      llvm::count(markAxes(node, axes, shape.size()), true) != std::ssize(axes))
    return b.fail("needs distinct axes, and steps that are not zero");

  Value result = node[0];
  for (auto [start, end, signedAxis, step] :
       llvm::zip(starts, ends, axes, steps)) {
    int64_t axis = normalizeAxis(signedAxis, shape.size());
    const Dim &size = shape[axis];
    if (size == 0)
      continue;
    Dim high = step > 0 ? size : size - 1;
    Dim first = clampPosition(b, start, size, 0, high);
    Dim limit = clampPosition(b, end, size, step > 0 ? 0 : -1, high);
    Dim count = countSteps(b, first, limit, step);
    // A step that is never taken must not overflow a stride.
    bool isSingle = count.getConstant()
                        ? Dim(1).isAtLeast(count)
                        : llvm::AbsoluteValue(step) >= INT32_MAX;
    if (isSingle)
      b.assumeAtLeast(1, count);
    result = b.slice(result, axis, first, count, isSingle ? 1 : step);
  }
  return result;
}

static Value convertSplit(OnnxNode &node, GraphBuilder &b) {
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis", 0), getRank(node[0]));
  if (!axis)
    return {};
  Dim total = getShape(node[0])[*axis];
  int64_t parts = node.getNumOutputs();
  Shape sizes;
  if (node[1]) {
    sizes = node.getSizes(1);
  } else if (auto split = node.getInts("split")) {
    sizes.assign(split->begin(), split->end());
  } else {
    sizes.assign(parts - 1, Dim::floorDiv(total + (parts - 1), parts));
    sizes.push_back(total - (sizes.empty() ? 0 : sizes[0] * (parts - 1)));
  }
  if (std::ssize(sizes) != parts || node.getInt("num_outputs", parts) != parts)
    return b.fail("needs one size for each output");

  Dim start;
  for (const Dim &size : sizes) {
    node.moreResults.push_back(b.slice(node[0], *axis, start, size));
    start = start + size;
  }
  b.requireEqual(total, start);
  Value first = node.moreResults.front();
  node.moreResults.erase(node.moreResults.begin());
  return first;
}

static Value convertConcat(OnnxNode &node, GraphBuilder &b) {
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis"), getRank(node[0]));
  return axis ? b.concat(node.getInputs(), *axis) : Value();
}

static Value convertSize(OnnxNode &node, GraphBuilder &b) {
  return b.index(getNumElements(getShape(node[0])));
}

static Value convertTile(OnnxNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]), repeats = node.getSizes(1), single, copies;
  if (repeats.size() != shape.size())
    return b.fail("needs one count for each dimension");
  for (auto [size, count] : llvm::zip(shape, repeats)) {
    if (size != 1 && count != 1) {
      single.push_back(1);
      copies.push_back(count);
    }
    single.push_back(size);
    copies.push_back(size == 1 ? count : size);
    size = size * count;
  }
  return b.reshape(b.expand(b.reshape(node[0], single), copies), shape);
}

static Value convertDropout(OnnxNode &node, GraphBuilder &b) {
  node.getFloat("ratio", 0);
  node.getInt("seed", 0);
  if (node[2] && getKnownElements(node[2]) != Shape{0} &&
      !(node[1] && getKnownFloat(node[1]) == 0))
    return b.fail("training_mode must be constant and false");
  node.moreResults.push_back(b.expand(
      b.scalar(1, IntegerType::get(b.getContext(), 1)), getShape(node[0])));
  return node[0];
}

void fuse::addOnnxShapeOps(OnnxConverters &converters) {
  converters.insert({
      {"Concat", {1, OnnxConverter::anyNumber, convertConcat}},
      {"Constant", {0, 0, convertConstant}},
      {"ConstantOfShape", {1, 1, convertConstantOfShape}},
      {"Dropout", {1, 3, convertDropout}},
      {"Expand", {2, 2, convertExpand}},
      {"Flatten", {1, 1, convertFlatten}},
      {"Identity", {1, 1, convertIdentity}},
      {"Range", {3, 3, convertRange}},
      {"Reshape", {2, 2, convertReshape}},
      {"Shape", {1, 1, convertShape}},
      {"Size", {1, 1, convertSize}},
      {"Slice", {3, 5, convertSlice}},
      {"Split", {1, 2, convertSplit}},
      {"Squeeze", {1, 2, convertSqueeze}},
      {"Tile", {2, 2, convertTile}},
      {"Transpose", {1, 1, convertTranspose}},
      {"Unsqueeze", {1, 2, convertUnsqueeze}},
  });
}

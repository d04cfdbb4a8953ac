//===- OnnxIndexOps.cpp - ONNX ops that pick elements by position ---------===//

#include "Fold.h"
#include "OnnxNode.h"
#include "Patterns.h"
#include "RegularIndices.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

static Value asI64(GraphBuilder &b, Value x) {
  return b.cast(x, IntegerType::get(b.getContext(), 64));
}

static Value convertGather(OnnxNode &node, GraphBuilder &b) {
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis", 0), getRank(node[0]));
  if (!axis)
    return {};
  Value view = buildRegularGather(b, node[0], node[1], *axis);
  return view ? view : b.infer<GatherOp>(node[0], node[1], *axis);
}

/// How many coordinates an index holds, or 0 on failure.
static int64_t getDepth(GraphBuilder &b, Value indices, int64_t most) {
  Shape shape = getShape(indices);
  int64_t depth = shape.empty() ? 0 : shape.back().getConstant().value_or(0);
  if (depth >= 1 && depth <= most)
    return depth;
  b.fail("the indices are " + toString(shape) +
         ", but their last size must be static and from 1 to " + Twine(most));
  return 0;
}

static Value convertGatherND(OnnxNode &node, GraphBuilder &b) {
  int64_t batchRank = node.getInt("batch_dims", 0);
  Shape data = getShape(node[0]), column = getShape(node[1]);
  if (batchRank < 0 || batchRank >= std::ssize(column))
    return b.fail("batch_dims is out of range");
  if (!getDepth(b, node[1], std::ssize(data) - batchRank))
    return {};
  column.back() = 1;
  SmallVector<Value> coordinates;
  for (int64_t axis : llvm::seq(batchRank)) {
    b.requireEqual(data[axis], column[axis]);
    coordinates.push_back(
        b.expand(b.positions(column[axis], column.size() - axis - 1), column));
  }
  coordinates.push_back(batchRank ? asI64(b, node[1]) : node[1]);
  Value indices = b.concat(coordinates, column.size() - 1);
  Value view = indices ? buildRegularGatherNd(b, node[0], indices) : Value();
  return view ? view : b.infer<GatherNdOp>(node[0], indices);
}

/// The part of the data that the indices cover, on every other axis.
static Value cropToIndices(OnnxNode &node, GraphBuilder &b, int64_t axis) {
  Shape data = getShape(node[0]), indices = getShape(node[1]);
  if (data.size() != indices.size())
    return b.fail("needs data and indices of one rank");
  Value part = node[0];
  for (int64_t other : llvm::seq(std::ssize(data))) {
    if (other == axis)
      continue;
    b.assumeAtLeast(data[other], indices[other]);
    part = b.slice(part, other, 0, indices[other]);
  }
  return part;
}

static Value convertGatherElements(OnnxNode &node, GraphBuilder &b) {
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis", 0), getRank(node[0]));
  if (!axis)
    return {};
  return b.infer<TakeAlongAxisOp>(cropToIndices(node, b, *axis), node[1],
                                  *axis);
}

static StringRef getReduce(OnnxNode &node, GraphBuilder &b) {
  StringRef name = node.getString("reduction", "none");
  if (!llvm::is_contained({"none", "add", "mul", "max", "min"}, name))
    b.fail("reduction '" + name + "' is not supported");
  return llvm::StringSwitch<StringRef>(name)
      .Case("none", "assign")
      .Case("max", "amax")
      .Case("min", "amin")
      .Default(name);
}

static void requireShape(GraphBuilder &b, Value x, ArrayRef<Dim> expected) {
  Shape shape = getShape(x);
  if (shape.size() != expected.size())
    b.fail("has an input of shape " + toString(shape) + ", expected " +
           toString(expected));
  for (auto [size, wanted] : llvm::zip(shape, expected))
    b.requireEqual(wanted, size);
}

static Value convertScatterElements(OnnxNode &node, GraphBuilder &b) {
  StringRef reduce = getReduce(node, b);
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis", 0), getRank(node[0]));
  if (!axis)
    return {};
  Shape data = getShape(node[0]), covered = getShape(node[1]);
  requireShape(b, node[2], covered);
  Value out = b.infer<PutAlongAxisOp>(cropToIndices(node, b, *axis), node[1],
                                      node[2], *axis, reduce);
  // Put back what the indices do not cover, one axis at a time.
  for (int64_t other : llvm::seq(std::ssize(data))) {
    if (!out || other == *axis || data[other] == covered[other])
      continue;
    Value rest = node[0];
    for (auto [i, size] : llvm::enumerate(getShape(out)))
      rest = std::cmp_equal(i, other) ? b.slice(rest, i, size, data[i] - size)
                                      : b.slice(rest, i, 0, size);
    out = b.concat({out, rest}, other);
  }
  return out;
}

static Value convertScatterND(OnnxNode &node, GraphBuilder &b) {
  StringRef reduce = getReduce(node, b);
  Shape data = getShape(node[0]), outer = getShape(node[1]);
  int64_t depth = getDepth(b, node[1], data.size());
  if (!depth)
    return {};
  outer.pop_back();
  ArrayRef<Dim> inner = ArrayRef(data).drop_front(depth);
  requireShape(b, node[2],
               llvm::to_vector(llvm::concat<const Dim>(outer, inner)));
  if (getElementType(node[0]) != getElementType(node[2]))
    b.fail("needs data and updates of one element type");
  if (b.getError())
    return {};
  if (reduce == "assign")
    if (Value out = buildRegularScatterNd(b, node[0], node[1], node[2]))
      return out;

  Dim count = getNumElements(outer), width = getNumElements(inner);
  Value coordinates = b.reshape(node[1], {count, depth}), rows = b.index(0);
  for (int64_t axis : llvm::seq(depth)) {
    // This gather checks the coordinate, and counts it from the end if need be.
    Value checked = b.infer<GatherOp>(b.positions(data[axis]),
                                      b.slice(coordinates, 1, axis, 1), 0);
    rows =
        b.infer<AddOp>(b.infer<MultiplyOp>(rows, b.index(data[axis])), checked);
  }
  Value matrix = b.reshape(
      node[0], {getNumElements(ArrayRef(data).take_front(depth)), width});
  rows = b.expand(rows, {count, width});
  return b.reshape(b.infer<PutAlongAxisOp>(matrix, rows,
                                           b.reshape(node[2], {count, width}),
                                           0, reduce),
                   data);
}

static Value convertTrilu(OnnxNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]);
  if (shape.size() < 2)
    return b.fail("needs an input of rank 2 or more");
  Dim rows = shape.end()[-2], columns = shape.back();
  Value k = node[1] ? b.reshape(node[1], {}) : b.index(0);
  // Adding a row to an extreme k would overflow.
  std::optional<Shape> known = getKnownElements(k);
  if (!known || !llvm::isInt<62>(known->front().getConstant().value_or(0))) {
    k = b.infer<MinimumOp>(k, b.index(columns));
    k = b.infer<MaximumOp>(k, b.index(0 - rows));
  }
  bool upper = node.getInt("upper", 1);
  Value kept =
      buildBand(b, rows, columns, upper ? k : Value(), upper ? Value() : k);
  return b.infer<WhereOp>(kept, node[0], b.scalarLike(node[0], 0));
}

static Value convertEyeLike(OnnxNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]);
  if (shape.size() != 2)
    return b.fail("needs a matrix");
  Value k = b.index(node.getInt("k", 0));
  Type type = node.getInt("dtype", 0) ? node.getElementType("dtype")
                                      : getElementType(node[0]);
  return b.cast(buildBand(b, shape[0], shape[1], k, k), type);
}

static Value convertOneHot(OnnxNode &node, GraphBuilder &b) {
  int64_t rank = getRank(node[0]);
  std::optional<int64_t> axis =
      node.checkAxis(node.getInt("axis", -1), rank + 1);
  std::optional<Shape> depth = getKnownElements(asI64(b, node[1]));
  if (!axis || !depth || depth->size() != 1)
    return b.fail("needs one depth that no data decides");
  const Dim &size = depth->front();
  Value chosen = b.regroup(asI64(b, node[0]), *axis, 0, {1});
  Value forwards = b.infer<EqualOp>(chosen, b.positions(size, rank - *axis));
  Value backwards =
      b.infer<EqualOp>(chosen, b.positions(size, rank - *axis, 0 - size));
  Value values = b.reshape(node[2], {2});
  Value off = b.slice(values, 0, 0, 1), on = b.slice(values, 0, 1, 1);
  return b.infer<WhereOp>(b.infer<LogicalOrOp>(forwards, backwards), on, off);
}

/// Where in an axis of `size` each of `places` reads, which may lie outside it.
static Value foldIntoAxis(GraphBuilder &b, StringRef mode, Value places,
                          const Dim &size) {
  b.assumeAtLeast(size, 1);
  Value last = b.index(size - 1);
  if (mode == "edge")
    return b.infer<MinimumOp>(b.withScalar<MaximumOp>(places, 0), last);
  if (mode == "wrap")
    return b.infer<RemainderOp>(places, b.index(size));
  if (mode != "reflect")
    return b.fail("has unknown mode '" + mode + "'");
  Value phase =
      b.infer<RemainderOp>(places, b.index(Dim::max(2 * size - 2, 1)));
  return b.infer<SubtractOp>(last,
                             b.unary<AbsOp>(b.infer<SubtractOp>(phase, last)));
}

static Value convertPad(OnnxNode &node, GraphBuilder &b) {
  StringRef mode = node.getString("mode", "constant");
  Value x = node[0];
  int64_t rank = getRank(x);
  Shape pads = node.getSizes(1);
  auto axes = node[3] ? node.getConstants(3) : llvm::to_vector(llvm::seq(rank));
  if (pads.size() != 2 * axes.size())
    return b.fail("needs two pads for each axis");
  Value filler = node[2] && getNumElements(getShape(node[2])) != 0
                     ? b.reshape(node[2], {})
                     : b.scalarLike(x, 0);
  for (auto [i, signedAxis] : llvm::enumerate(axes)) {
    std::optional<int64_t> axis = node.checkAxis(signedAxis, rank);
    if (!axis || b.getError())
      return {};
    // A negative pad crops.
    auto takeCrop = [](Dim &pad) {
      return Dim(0).isAtLeast(pad) ? 0 - std::exchange(pad, 0) : 0;
    };
    Dim before = pads[i], after = pads[i + axes.size()];
    Dim start = takeCrop(before);
    Dim size = getShape(x)[*axis] - start - takeCrop(after);
    if (mode == "constant" && Dim(-1).isAtLeast(size)) {
      // The crop reaches into the padding at the other end.
      after = before + size + after;
      before = start = size = 0;
    }
    x = b.slice(x, *axis, start, size);
    if (mode == "constant" || (before == 0 && after == 0)) {
      x = b.pad(x, *axis, before, after, filler);
      continue;
    }
    b.assumeAtLeast(before, 0);
    b.assumeAtLeast(after, 0);
    Value places = b.positions(before + size + after, 0, 0 - before);
    x = b.infer<GatherOp>(x, foldIntoAxis(b, mode, places, size), *axis);
  }
  return x;
}

void fuse::addOnnxIndexOps(OnnxConverters &converters) {
  converters.insert({
      {"EyeLike", {1, 1, convertEyeLike}},
      {"Gather", {2, 2, convertGather}},
      {"GatherElements", {2, 2, convertGatherElements}},
      {"GatherND", {2, 2, convertGatherND}},
      {"OneHot", {3, 3, convertOneHot}},
      {"Pad", {2, 4, convertPad}},
      {"ScatterElements", {3, 3, convertScatterElements}},
      {"ScatterND", {3, 3, convertScatterND}},
      {"Trilu", {1, 2, convertTrilu}},
  });
}

//===- OnnxWindowOps.cpp - Convolution and pooling ------------------------===//
//
// Each op first lays out the windows of its input, and then is a matrix product
// or a reduction.
//
//===----------------------------------------------------------------------===//

#include "OnnxNode.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

namespace {
/// How a window moves along one spatial axis.
struct Window {
  int64_t size, stride, dilation;
  Dim before, after;
  /// The number of places. With `ceil_mode` the last one may overhang.
  Dim count, overhang;
};
using Windows = SmallVector<Window, 2>;
} // namespace

static SmallVector<int64_t> getPerAxis(OnnxNode &node, GraphBuilder &b,
                                       StringRef name, size_t count,
                                       int64_t least) {
  SmallVector<int64_t> fallback(count, least);
  SmallVector<int64_t> list = node.getInts(name).value_or(fallback);
  if (list.size() == count && *llvm::min_element(list) >= least &&
      *llvm::max_element(list) <= INT32_MAX)
    return list;
  b.fail("attribute '" + name + "' needs " + Twine(count) +
         " values of at least " + Twine(least));
  return fallback;
}

static Windows getWindows(OnnxNode &node, GraphBuilder &b,
                          ArrayRef<int64_t> kernel, bool roundsUp) {
  Shape shape = getShape(node[0]);
  size_t rank = kernel.size();
  if (!rank || shape.size() != rank + 2 || *llvm::min_element(kernel) < 1 ||
      *llvm::max_element(kernel) > INT32_MAX) {
    b.fail("needs a static kernel size for each spatial dimension of " +
           toString(shape));
    return {};
  }
  auto strides = getPerAxis(node, b, "strides", rank, 1);
  auto dilations = getPerAxis(node, b, "dilations", rank, 1);
  auto pads = getPerAxis(node, b, "pads", 2 * rank, 0);
  StringRef mode = node.getString("auto_pad", "NOTSET");
  bool isSame = mode == "SAME_UPPER" || mode == "SAME_LOWER";
  if (!isSame && mode != "NOTSET" && mode != "VALID")
    b.fail("has unknown auto_pad '" + mode + "'");

  Windows windows;
  for (size_t i : llvm::seq(rank)) {
    Window w = {kernel[i], strides[i], dilations[i], 0, 0, 0, 0};
    const Dim &length = shape[i + 2];
    int64_t span = (w.size - 1) * w.dilation + 1;
    auto getReach = [&] { return (w.count - 1) * w.stride + span; };
    if (isSame) {
      w.count = Dim::floorDiv(length - 1, w.stride) + 1;
      Dim total = Dim::max(getReach() - length, 0);
      w.before = Dim::floorDiv(total + (mode == "SAME_LOWER" ? 1 : 0), 2);
      w.after = total - w.before;
      windows.push_back(w);
      continue;
    }
    if (mode == "NOTSET") {
      w.before = pads[i];
      w.after = pads[i + rank];
    }
    Dim padded = w.before + length + w.after;
    Dim room = padded - span + (roundsUp ? w.stride - 1 : 0);
    b.assumeAtLeast(room, 0);
    // No window starts in the padding at the end.
    if (roundsUp)
      room = Dim::min(room, w.before + length - 1);
    w.count = Dim::floorDiv(room, w.stride) + 1;
    if (roundsUp)
      w.overhang = Dim::max(getReach() - padded, 0);
    windows.push_back(w);
  }
  return windows;
}

/// Turns [N, C, lengths...] into [N, C, count, size, count, size, ...].
static Value unfold(GraphBuilder &b, Value x, const Windows &windows,
                    double padding) {
  for (auto [i, w] : llvm::enumerate(windows))
    x = b.pad(x, i + 2, w.before, w.after + w.overhang,
              b.scalarLike(x, padding));
  int64_t axis = 2;
  for (const Window &w : windows) {
    if (w.size == 1) {
      x = b.regroup(b.slice(x, axis, 0, w.count, w.stride), axis + 1, 0, {1});
    } else if (w.size == w.stride && w.dilation == 1) {
      x = b.regroup(b.slice(x, axis, 0, w.count * w.size), axis, 1,
                    {w.count, w.size});
    } else {
      Value starts = b.positions(w.count, 1, 0, w.stride);
      Value places =
          b.infer<AddOp>(starts, b.positions(w.size, 0, 0, w.dilation));
      x = b.infer<GatherOp>(x, places, axis);
    }
    axis += 2;
  }
  return x;
}

/// first, first + 2, ...: one axis for each window.
static SmallVector<int64_t> everyOther(int64_t first, const Windows &windows) {
  return llvm::map_to_vector(llvm::seq(std::ssize(windows)),
                             [&](int64_t i) { return first + 2 * i; });
}

static Value convertConv(OnnxNode &node, GraphBuilder &b) {
  Shape input = getShape(node[0]), filter = getShape(node[1]);
  if (filter.size() < 3)
    return b.fail("needs weights of rank 3 or more");
  ArrayRef<int64_t> kernel =
      cast<RankedTensorType>(node[1].getType()).getShape().drop_front(2);
  if (auto stated = node.getInts("kernel_shape"); stated && *stated != kernel)
    return b.fail("kernel_shape differs from the weights' shape");
  int64_t groups = node.getInt("group", 1);
  std::optional<Dim> width = filter[0].divideExactly(groups);
  if (groups < 1 || !width)
    return b.fail("cannot split " + filter[0].str() + " filters into " +
                  Twine(groups) + " groups");
  Windows windows = getWindows(node, b, kernel, /*roundsUp=*/false);
  if (b.getError())
    return {};
  b.requireEqual(input[1], filter[1] * groups);

  // The patches are [groups, N, counts..., depth], with no groups if only one.
  Shape shape = {input[0]};
  for (const Window &window : windows)
    shape.push_back(window.count);
  Dim rows = getNumElements(shape);
  Dim depth = getNumElements(ArrayRef(filter).drop_front());
  SmallVector<int64_t> perm = {1, 0};
  perm.append(everyOther(3, windows));
  perm.push_back(2);
  perm.append(everyOther(4, windows));
  Value patches = unfold(b, node[0], windows, 0);
  patches = b.transpose(b.regroup(patches, 1, 1, {groups, filter[1]}), perm);
  int64_t last = shape.size();

  Value out;
  if (groups == 1) {
    shape.push_back(depth);
    patches = b.reshape(patches, shape);
    out =
        b.matmul(patches, b.reshape(node[1], {filter[0], depth}), false, true);
  } else {
    patches = b.reshape(patches, {groups, rows, depth});
    Value weights = b.reshape(node[1], {groups, *width, depth});
    // A product with one column would not fill the GEMM kernel's tiles.
    out = *width == 1 ? b.infer<SumOp>(b.infer<MultiplyOp>(patches, weights),
                                       ArrayRef<int64_t>{2}, true)
                      : b.matmul(patches, weights, false, true);
    shape.push_back(filter[0]);
    out = b.reshape(b.transpose(out, {1, 0, 2}), shape);
  }
  if (node[2])
    out = b.infer<AddOp>(out, b.reshape(node[2], filter[0]));
  perm = {0, last};
  llvm::append_range(perm, llvm::seq<int64_t>(1, last));
  return b.transpose(out, perm);
}

static Windows getPoolWindows(OnnxNode &node, GraphBuilder &b) {
  if (!isa<FloatType>(getElementType(node[0])))
    b.fail("pools only floats");
  return getWindows(
      node, b, node.getInts("kernel_shape").value_or(SmallVector<int64_t>()),
      node.getInt("ceil_mode", 0));
}

static Value convertMaxPool(OnnxNode &node, GraphBuilder &b) {
  node.getInt("storage_order", 0); // Only for the indices, which are refused.
  Windows windows = getPoolWindows(node, b);
  return b.infer<MaxOp>(unfold(b, node[0], windows, -INFINITY),
                        everyOther(3, windows), false);
}

static Value convertAveragePool(OnnxNode &node, GraphBuilder &b) {
  bool countsPadding = node.getInt("count_include_pad", 0);
  Windows windows = getPoolWindows(node, b);
  SmallVector<int64_t> axes = everyOther(3, windows);
  auto average = [&](Value x) {
    return b.infer<MeanOp>(unfold(b, x, windows, 0), axes, false);
  };
  Value mean = average(node[0]);
  if (!mean)
    return {};

  // Divide by the share of each window that counts.
  Shape counted = getShape(node[0]);
  counted[0] = counted[1] = 1;
  bool allCounts = true;
  for (auto [length, w] : llvm::zip(llvm::drop_begin(counted, 2), windows)) {
    if (countsPadding)
      length = std::exchange(w.before, 0) + length + std::exchange(w.after, 0);
    allCounts &= w.before + w.after + w.overhang == 0;
  }
  if (allCounts)
    return mean;
  return b.infer<DivideOp>(mean,
                           average(b.expand(b.scalarLike(mean, 1), counted)));
}

template <typename Op>
static Value convertGlobalPool(OnnxNode &node, GraphBuilder &b) {
  int64_t rank = getRank(node[0]);
  if (rank < 3)
    return b.fail("needs an input of rank 3 or more");
  return b.infer<Op>(node[0], llvm::to_vector(llvm::seq<int64_t>(2, rank)),
                     true);
}

void fuse::addOnnxWindowOps(OnnxConverters &converters) {
  converters.insert({
      {"AveragePool", {1, 1, convertAveragePool}},
      {"Conv", {2, 3, convertConv}},
      {"GlobalAveragePool", {1, 1, convertGlobalPool<MeanOp>}},
      {"GlobalMaxPool", {1, 1, convertGlobalPool<MaxOp>}},
      {"MaxPool", {1, 1, convertMaxPool}},
  });
}

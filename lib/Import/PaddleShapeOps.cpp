//===- PaddleShapeOps.cpp - Paddle's ops that make and move data ----------===//

#include "Fold.h"
#include "PaddleNode.h"
#include "Patterns.h"
#include "Sizes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

static Value convertFull(PaddleNode &node, GraphBuilder &b) {
  Value value =
      buildNumber(b, node.get<double>("value"), node.getResultElementType());
  return b.expand(value, node.getSizes(0));
}

static Value convertFullWithTensor(PaddleNode &node, GraphBuilder &b) {
  Value value = node.getScalar(0, node.getResultElementType());
  return b.expand(value, node.getSizes(1));
}

static Value convertFullLike(PaddleNode &node, GraphBuilder &b) {
  return b.expand(node.getScalar(1, node.getResultElementType()),
                  getShape(node[0]));
}

static Value buildList(PaddleNode &node, GraphBuilder &b,
                       ArrayRef<Dim> elements) {
  Type type = node.getResultElementType();
  if (!isa<IntegerType>(type))
    return b.fail("needs an integer type");
  return b.integers(elements,
                    RankedTensorType::get(std::ssize(elements), type));
}

static Value convertFullIntArray(PaddleNode &node, GraphBuilder &b) {
  return buildList(node, b, node.getSizes(0, "value"));
}

static Value convertShape(PaddleNode &node, GraphBuilder &b) {
  return buildList(node, b, getShape(node[0]));
}

static Value convertAssignValue(PaddleNode &node, GraphBuilder &b) {
  Type type = node.getResultElementType();
  unsigned width = llvm::divideCeil(type.getIntOrFloatBitWidth(), 8);
  const llvm::json::Array *values = node.getAttributes().getArray("values");
  if (!values)
    return b.fail("has no values");
  std::string bytes;
  for (const llvm::json::Value &element : *values) {
    double number = element.getAsNumber().value_or(element == true);
    uint64_t bits = isa<FloatType>(type)
                        ? FloatAttr::get(type, number)
                              .getValue()
                              .bitcastToAPInt()
                              .getZExtValue()
                        : element.getAsInteger().value_or(number != 0);
    for (unsigned byte : llvm::seq(width))
      bytes += static_cast<char>(bits >> (8 * byte));
  }
  llvm::Expected<Weight> weight =
      Weight::get(node.get<std::vector<int64_t>>("shape"), type, b.keep(bytes));
  if (!weight)
    return b.fail(toString(weight.takeError()));
  return b.tensor("constant" + std::to_string(node.getId()), *weight);
}

static Value convertArange(PaddleNode &node, GraphBuilder &b) {
  Type type = node.getResultElementType(),
       i64 = IntegerType::get(b.getContext(), 64);
  Shape whole;
  for (size_t operand : {0, 1, 2}) {
    std::optional<double> number = getKnownFloat(node[operand]);
    std::optional<Shape> known = getKnownElements(node.getScalar(operand, i64));
    if (!known || (number && *number != std::trunc(*number)))
      return b.fail("needs whole numbers that depend on no data");
    whole.append(*known);
  }
  int64_t step = whole[2].getConstant().value_or(0);
  if (!step)
    return b.fail("needs a constant step that is not zero");
  return b.cast(
      b.positions(countSteps(b, whole[0], whole[1], step), 0, whole[0], step),
      type);
}

static Value convertReshape(PaddleNode &node, GraphBuilder &b) {
  return buildReshape(b, node[0], node.getSizes(1), /*zeroCopies=*/true);
}

static Value convertReshapeGrad(PaddleNode &node, GraphBuilder &b) {
  return b.reshape(node[1], getShape(node[0]));
}

static Value convertFlatten(PaddleNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]);
  if (shape.empty())
    return b.reshape(node[0], Dim(1));
  int64_t first =
      node.checkAxis(node.get<int64_t>("start_axis"), std::ssize(shape));
  int64_t count =
      node.checkAxis(node.get<int64_t>("stop_axis"), std::ssize(shape)) + 1 -
      first;
  if (count < 1)
    return b.fail("stops before it starts");
  return b.regroup(node[0], first, count,
                   getNumElements(ArrayRef(shape).slice(first, count)));
}

static Value convertUnsqueeze(PaddleNode &node, GraphBuilder &b) {
  // Each axis counts in the shape that those before it have made.
  Shape shape = getShape(node[0]);
  for (const Dim &axis : node.getSizes(1, "axis")) {
    if (!axis.getConstant())
      return b.fail("needs constant axes");
    shape.insert(shape.begin() +
                     node.checkAxis(*axis.getConstant(), std::ssize(shape) + 1),
                 1);
  }
  return b.reshape(node[0], shape);
}

static Value dropAxes(GraphBuilder &b, Value x, ArrayRef<int64_t> axes) {
  if (b.getError())
    return {};
  Shape kept;
  for (auto [axis, size] : llvm::enumerate(getShape(x))) {
    if (llvm::is_contained(axes, static_cast<int64_t>(axis)))
      b.requireEqual(size, 1);
    else
      kept.push_back(size);
  }
  return b.reshape(x, kept);
}

static Value convertSqueeze(PaddleNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]);
  if (shape.empty())
    return node[0];
  SmallVector<int64_t> axes = node.getAxes(1, std::ssize(shape));
  if (axes.empty()) {
    // Any size that turned out to be 1 would go too.
    for (const Dim &size : shape)
      if (!size.getConstant())
        b.assumeAtLeast(size, 2);
    llvm::erase(shape, Dim(1));
    return b.reshape(node[0], shape);
  }
  llvm::erase_if(axes, [&](int64_t axis) {
    return shape[axis].getConstant().value_or(1) != 1;
  });
  return dropAxes(b, node[0], axes);
}

static Value convertExpand(PaddleNode &node, GraphBuilder &b) {
  Shape from = getShape(node[0]), to = node.getSizes(1);
  for (auto [size, target] :
       llvm::zip(llvm::reverse(from), llvm::reverse(to))) {
    if (target == -1)
      target = size;
    else if (size != 1)
      b.requireEqual(size, target);
  }
  return b.expand(node[0], to);
}

static Value convertExpandGrad(PaddleNode &node, GraphBuilder &b) {
  return sumTo(b, node[1], getShape(node[0]));
}

template <bool inverse>
static Value convertTranspose(PaddleNode &node, GraphBuilder &b) {
  SmallVector<int64_t> perm;
  for (int64_t axis : node.get<std::vector<int64_t>>("perm"))
    perm.push_back(node.checkAxis(axis, getRank(node[0])));
  if (std::ssize(perm) != getRank(node[0]) || !isPermutationVector(perm))
    return b.fail("needs a permutation of its operand's axes");
  return b.transpose(node[0], inverse ? invertPermutationVector(perm) : perm);
}

static Value splitInto(PaddleNode &node, GraphBuilder &b, Value x, int64_t axis,
                       ArrayRef<Dim> sizes) {
  Dim start;
  node.tuple.emplace();
  for (const Dim &size : sizes) {
    node.tuple->push_back(b.slice(x, axis, start, size));
    start = start + size;
  }
  if (!b.getError())
    b.requireEqual(getShape(x)[axis], start);
  return {};
}

static Value convertSplit(PaddleNode &node, GraphBuilder &b) {
  int64_t axis = node.getAxis(2, getRank(node[0]));
  Shape sizes = node.getSizes(1, "sections");
  if (b.getError())
    return {};
  if (Dim *rest = llvm::find(sizes, Dim(-1)); rest != sizes.end())
    *rest = getShape(node[0])[axis] - llvm::sum_of(sizes, Dim(1));
  return splitInto(node, b, node[0], axis, sizes);
}

static Value convertSplitWithNum(PaddleNode &node, GraphBuilder &b) {
  int64_t axis = node.getAxis(1, getRank(node[0])),
          count = node.get<int64_t>("num");
  if (b.getError() || count < 1 || count != node.getTupleSize())
    return b.fail("needs as many parts as it has results");
  Dim size = getShape(node[0])[axis], part = Dim::floorDiv(size, count);
  b.assumeAtLeast(part * count, size);
  Value whole = b.slice(node[0], axis, 0, part * count);
  return splitInto(node, b, whole, axis, Shape(count, part));
}

static Value convertConcat(PaddleNode &node, GraphBuilder &b) {
  return b.concat(node.getTuple(0), node.getAxis(1, getRank(node[0])));
}

static Value convertConcatGrad(PaddleNode &node, GraphBuilder &b) {
  int64_t axis = node.getAxis(2, getRank(node[1]));
  Shape sizes;
  for (Value part : node.getTuple(0)) {
    if (b.getError() || getRank(part) != getRank(node[1]))
      return b.fail("needs operands of one rank");
    sizes.push_back(getShape(part)[axis]);
  }
  return splitInto(node, b, node[1], axis, sizes);
}

static Value convertStack(PaddleNode &node, GraphBuilder &b) {
  int64_t axis =
      node.checkAxis(node.get<int64_t>("axis"), getRank(node[0]) + 1);
  Tensors parts;
  for (Value part : node.getTuple(0)) {
    if (getRank(part) != getRank(node[0]))
      return b.fail("needs operands of one rank");
    parts.push_back(b.regroup(part, axis, 0, Dim(1)));
  }
  return b.concat(parts, axis);
}

static Value convertStackGrad(PaddleNode &node, GraphBuilder &b) {
  int64_t axis = node.checkAxis(node.get<int64_t>("axis"), getRank(node[1]));
  splitInto(node, b, node[1], axis, Shape(node.getTuple(0).size(), 1));
  for (Value &part : *node.tuple)
    part = dropAxes(b, part, axis);
  return {};
}

namespace {
struct Cut {
  int64_t axis;
  Dim start, count;
};
} // namespace

/// Of the first operand. `starts` is the operand before the ends.
static SmallVector<Cut> getCuts(PaddleNode &node, GraphBuilder &b,
                                size_t starts) {
  Shape shape = getShape(node[0]), first = node.getSizes(starts, "starts"),
        last = node.getSizes(starts + 1, "ends");
  auto axes = node.get<std::vector<int64_t>>("axes");
  auto dropped = node.get<std::vector<int64_t>>("decrease_axis");
  if (!llvm::all_equal({axes.size(), first.size(), last.size()}))
    b.fail("starts, ends and axes differ in length");
  SmallVector<Cut> cuts;
  for (auto [signedAxis, start, end] : llvm::zip(axes, first, last)) {
    int64_t axis = node.checkAxis(signedAxis, std::ssize(shape));
    if (b.getError())
      break;
    const Dim &size = shape[axis];
    // Indexing by -1 is saved as the range from -1 to 0.
    bool isLast =
        start == -1 && end == 0 && llvm::is_contained(dropped, signedAxis);
    Dim from = clampPosition(b, start, size, 0, size);
    Dim to = isLast ? size : clampPosition(b, end, size, 0, size);
    cuts.push_back({axis, from, countSteps(b, from, to, 1)});
  }
  return cuts;
}

static Value convertSlice(PaddleNode &node, GraphBuilder &b) {
  Value x = node[0];
  for (const Cut &cut : getCuts(node, b, 1))
    x = b.slice(x, cut.axis, cut.start, cut.count);
  return dropAxes(b, x, node.get<std::vector<int64_t>>("decrease_axis"));
}

static Value convertSliceGrad(PaddleNode &node, GraphBuilder &b) {
  Shape whole = getShape(node[0]), part = whole;
  SmallVector<Cut> cuts = getCuts(node, b, 2);
  for (const Cut &cut : cuts)
    part[cut.axis] = cut.count;
  Value gradient = b.reshape(node[1], part), zero = b.scalarLike(node[1], 0);
  for (const Cut &cut : cuts)
    gradient = b.pad(gradient, cut.axis, cut.start,
                     whole[cut.axis] - cut.start - cut.count, zero);
  return gradient;
}

/// Each is its own gradient.
template <bool upper>
static Value convertTriangle(PaddleNode &node, GraphBuilder &b) {
  Shape shape = getShape(node[0]);
  if (shape.size() < 2)
    return b.fail("needs an operand of rank 2 or more");
  Value diagonal = b.index(node.get<int64_t>("diagonal"));
  Value kept =
      buildBand(b, shape.end()[-2], shape.back(), upper ? diagonal : Value(),
                upper ? Value() : diagonal);
  return b.infer<WhereOp>(kept, node[0], b.scalarLike(node[0], 0));
}

void fuse::addPaddleShapeOps(PaddleConverters &converters) {
  converters.insert({
      {"arange", {"ttt", convertArange}},
      {"assign_value", {"?", convertAssignValue}},
      {"concat", {"lt", convertConcat}},
      {"concat_grad", {"ltt", convertConcatGrad}},
      {"expand", {"tl", convertExpand}},
      {"expand_grad", {"tt?", convertExpandGrad}},
      {"flatten", {"t", convertFlatten}},
      {"flatten_grad", {"tt", convertReshapeGrad}},
      {"full", {"", convertFull}},
      {"full_int_array", {"", convertFullIntArray}},
      {"full_like", {"tt", convertFullLike}},
      {"full_with_tensor", {"tl", convertFullWithTensor}},
      {"reshape", {"tl", convertReshape}},
      {"reshape_grad", {"tt", convertReshapeGrad}},
      {"shape", {"t", convertShape}},
      {"shape64", {"t", convertShape}},
      {"slice", {"tll", convertSlice}},
      {"slice_grad", {"ttll", convertSliceGrad}},
      {"split", {"tlt", convertSplit}},
      {"split_with_num", {"tt", convertSplitWithNum}},
      {"squeeze", {"t?", convertSqueeze}},
      {"squeeze_grad", {"tt?", convertReshapeGrad}},
      {"stack", {"l", convertStack}},
      {"stack_grad", {"lt", convertStackGrad}},
      {"transpose", {"t", convertTranspose<false>}},
      {"transpose_grad", {"t", convertTranspose<true>}},
      {"tril", {"t", convertTriangle<false>}},
      {"tril_grad", {"t", convertTriangle<false>}},
      {"triu", {"t", convertTriangle<true>}},
      {"triu_grad", {"t", convertTriangle<true>}},
      {"unsqueeze", {"t?", convertUnsqueeze}},
      {"unsqueeze_grad", {"tt?", convertReshapeGrad}},
  });
}

//===- RegularIndices.cpp - Gathers and scatters that need no index -------===//

#include "RegularIndices.h"

#include "Fold.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

namespace {
/// A tensor whose element at i is `start + sum(i * strides)`. A dimension of
/// size 1 has stride 0.
struct Progression {
  Dim start;
  Shape strides;

  bool isUniform() const {
    return llvm::count(strides, 0) == std::ssize(strides);
  }
};
using MaybeProgression = std::optional<Progression>;

class ProgressionFinder {
public:
  MaybeProgression find(Value value);

private:
  MaybeProgression findInOp(Operation *op);
  MaybeProgression findBroadcast(Value value, int64_t rank);
  MaybeProgression findArithmetic(Operation *op);

  /// Keeps the time for each node constant.
  int visitsLeft = 64;
};

/// What indices select on one axis: a slice along one of their dimensions.
struct Selection {
  Dim start, count = 1;
  int64_t step = 1;
  std::optional<int64_t> dimension;
};
using Selections = SmallVector<Selection, 4>;
} // namespace

static MaybeProgression fitElements(ArrayRef<Dim> elements,
                                    ArrayRef<int64_t> sizes) {
  if (elements.empty())
    return std::nullopt;
  SmallVector<int64_t> places = computeStrides(sizes);
  Progression fit = {elements[0], {}};
  for (auto [size, place] : llvm::zip(sizes, places))
    fit.strides.push_back(size == 1 ? 0 : elements[place] - fit.start);
  for (auto [position, element] : llvm::enumerate(elements)) {
    Dim expected = fit.start;
    for (auto [i, stride] :
         llvm::zip(delinearize(position, places), fit.strides))
      expected = expected + stride * i;
    if (expected != element)
      return std::nullopt;
  }
  return fit;
}

/// Only for a reshape that adds or drops dimensions of size 1.
static MaybeProgression reshapeProgression(const Progression &from,
                                           ArrayRef<Dim> fromShape,
                                           ArrayRef<Dim> toShape) {
  Progression to = {from.start, Shape(toShape.size())};
  size_t next = 0;
  for (auto [size, stride] : llvm::zip(fromShape, from.strides)) {
    if (size == 1)
      continue;
    while (next < toShape.size() && toShape[next] == 1)
      ++next;
    if (next == toShape.size() || toShape[next] != size)
      return std::nullopt;
    to.strides[next++] = stride;
  }
  return to;
}

MaybeProgression ProgressionFinder::findBroadcast(Value value, int64_t rank) {
  MaybeProgression found = find(value);
  if (found)
    found->strides.insert(found->strides.begin(), rank - getRank(value), 0);
  return found;
}

MaybeProgression ProgressionFinder::findArithmetic(Operation *op) {
  int64_t rank = getRank(op->getResult(0));
  MaybeProgression x = findBroadcast(op->getOperand(0), rank);
  MaybeProgression y = findBroadcast(op->getOperand(1), rank);
  if (!x || !y || (isa<MultiplyOp>(op) && !x->isUniform() && !y->isUniform()))
    return std::nullopt;
  Dim xFactor = 1, yFactor = isa<SubtractOp>(op) ? -1 : 1;
  Progression result = {x->start + yFactor * y->start, {}};
  if (isa<MultiplyOp>(op)) {
    xFactor = y->start;
    yFactor = x->start;
    result.start = x->start * y->start;
  }
  for (auto [left, right] : llvm::zip(x->strides, y->strides))
    result.strides.push_back(left * xFactor + right * yFactor);
  return result;
}

MaybeProgression ProgressionFinder::findInOp(Operation *op) {
  if (isa<ArangeOp>(op))
    return Progression{0, {1}};
  if (isa<AddOp, SubtractOp, MultiplyOp>(op))
    return findArithmetic(op);
  if (isa<ExpandOp>(op))
    return findBroadcast(op->getOperand(0), getRank(op->getResult(0)));
  if (!isa<ReshapeOp, SliceOp, TransposeOp>(op))
    return std::nullopt;
  MaybeProgression x = find(op->getOperand(0));
  if (!x)
    return x;
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return reshapeProgression(*x, getShape(reshape.getX()),
                              getShape(reshape.getType()));
  if (auto transpose = dyn_cast<TransposeOp>(op))
    applyPermutationToVector(x->strides, transpose.getPerm());
  if (auto slice = dyn_cast<SliceOp>(op)) {
    for (auto [stride, start, step] : llvm::zip(
             x->strides, slice.getStarts().getValues(), slice.getSteps())) {
      x->start = x->start + start * stride;
      stride = stride * step;
    }
  }
  return x;
}

MaybeProgression ProgressionFinder::find(Value value) {
  // Narrower integers could wrap around.
  auto type = cast<RankedTensorType>(value.getType());
  if (visitsLeft-- <= 0 || !type.getElementType().isSignlessInteger(64))
    return std::nullopt;
  if (std::optional<Shape> known = getKnownElements(value))
    return fitElements(*known, type.getShape());
  Operation *op = value.getDefiningOp();
  MaybeProgression found = op ? findInOp(op) : std::nullopt;
  if (found)
    for (auto [stride, size] : llvm::zip(found->strides, type.getShape()))
      if (size == 1)
        stride = 0;
  return found;
}

/// The progression of each coordinate, over the dimensions before the last.
static SmallVector<Progression, 2> findCoordinates(Value indices) {
  auto joined = indices.getDefiningOp<ConcatOp>();
  int64_t rank = getRank(indices);
  SmallVector<Value> parts = {indices};
  if (joined && normalizeAxis(joined.getAxis(), rank) == rank - 1)
    parts = joined.getInputs();
  SmallVector<Progression, 2> coordinates;
  for (Value part : parts) {
    MaybeProgression found = ProgressionFinder().find(part);
    if (!found || getShape(part).back() != 1)
      return {};
    found->strides.pop_back();
    coordinates.push_back(*found);
  }
  return coordinates;
}

/// Fails unless each coordinate follows at most one dimension of `shape`, which
/// is its own, and may stay inside its axis.
static std::optional<Selections> select(ArrayRef<Progression> coordinates,
                                        ArrayRef<Dim> shape,
                                        ArrayRef<Dim> axes) {
  if (coordinates.empty() || llvm::is_contained(shape, 0))
    return std::nullopt;
  Selections selections;
  SmallVector<bool> taken(shape.size());
  for (auto [coordinate, size] : llvm::zip(coordinates, axes)) {
    Selection selection;
    selection.start = coordinate.start;
    for (auto [dimension, stride] : llvm::enumerate(coordinate.strides)) {
      if (stride == 0)
        continue;
      if (selection.dimension || !stride.getConstant() ||
          std::exchange(taken[dimension], true))
        return std::nullopt;
      selection = {coordinate.start, shape[dimension], *stride.getConstant(),
                   dimension};
    }
    Dim last = selection.start + (selection.count - 1) * selection.step;
    if (!selection.start.isAtLeast(0) || last.isUnknown() ||
        (selection.step < 0 && !last.isAtLeast(0)) || last.isAtLeast(size) ||
        selection.start.isAtLeast(size))
      return std::nullopt;
    selections.push_back(selection);
  }
  return selections;
}

static Value sliceInside(GraphBuilder &b, Value x, int64_t axis,
                         const Selection &selection) {
  if (b.getError())
    return {};
  Dim span = (selection.count - 1) * std::max<int64_t>(selection.step, 0);
  b.assumeAtLeast(getShape(x)[axis], selection.start + span + 1);
  return b.slice(x, axis, selection.start, selection.count, selection.step);
}

/// Replaces the selected axes, from `first` on, with dimensions of `shape`.
static Value buildView(GraphBuilder &b, Value x, int64_t first,
                       const Selections &selections, ArrayRef<Dim> shape) {
  Shape result = getShape(x), compact(shape.size(), 1);
  auto perm = llvm::to_vector(llvm::seq(getRank(x)));
  for (auto [offset, selection] : llvm::enumerate(selections)) {
    x = sliceInside(b, x, first + offset, selection);
    if (selection.dimension)
      compact[*selection.dimension] = selection.count;
  }
  // Axes of size 1 may stay where they are.
  SmallVector<int64_t> places;
  for (auto [offset, selection] : llvm::enumerate(selections))
    if (selection.dimension)
      places.push_back(first + offset);
  SmallVector<int64_t> order = places;
  llvm::sort(order, [&](int64_t lhs, int64_t rhs) {
    return selections[lhs - first].dimension <
           selections[rhs - first].dimension;
  });
  for (auto [place, axis] : llvm::zip(places, order))
    perm[place] = axis;

  x = b.regroup(b.transpose(x, perm), first, selections.size(), compact);
  Dim *start = result.begin() + first;
  result.insert(result.erase(start, start + selections.size()), shape.begin(),
                shape.end());
  return b.expand(x, result);
}

Value fuse::buildRegularGather(GraphBuilder &b, Value x, Value indices,
                               int64_t axis) {
  // Rules see a constant index as it is.
  MaybeProgression index = ProgressionFinder().find(indices);
  if (!index || index->isUniform())
    return {};
  Shape shape = getShape(indices);
  Dim size = getShape(x)[axis];
  if (std::optional<Selections> selections = select(*index, shape, size))
    return buildView(b, x, axis, *selections, shape);

  // `row * width + column` on a flattened matrix.
  auto *largest = llvm::max_element(
      index->strides, [](auto &lhs, auto &rhs) { return rhs.isAtLeast(lhs); });
  Dim width = std::exchange(*largest, 0);
  std::optional<Dim> height = size.divideExactly(width);
  if (!height || !width.isAtLeast(1))
    return {};
  Progression row = {0, Shape(shape.size())};
  row.strides[largest - index->strides.begin()] = 1;
  std::optional<Selections> selections =
      select({row, *index}, shape, {*height, width});
  // With a static width, rows that overlap are as likely.
  if (!selections ||
      (width.getConstant() &&
       !(selections->back().start + selections->back().count).getConstant()))
    return {};
  return buildView(b, b.regroup(x, axis, 1, {*height, width}), axis,
                   *selections, shape);
}

Value fuse::buildRegularGatherNd(GraphBuilder &b, Value x, Value indices) {
  Shape shape = getShape(indices);
  shape.pop_back();
  std::optional<Selections> selections =
      select(findCoordinates(indices), shape, getShape(x));
  return selections ? buildView(b, x, 0, *selections, shape) : Value();
}

/// Puts `box` in the place that `selections` give, on the axes from `axis` on.
static Value overwrite(GraphBuilder &b, Value x, Value box,
                       const Selections &selections, size_t axis) {
  if (axis == selections.size() || b.getError())
    return box;
  const Selection &selection = selections[axis];
  Dim size = getShape(x)[axis], end = selection.start + selection.count;
  SmallVector<Value, 3> parts;
  if (selection.start != 0)
    parts.push_back(b.slice(x, axis, 0, selection.start));
  parts.push_back(overwrite(b, sliceInside(b, x, axis, selection), box,
                            selections, axis + 1));
  if (end != size)
    parts.push_back(b.slice(x, axis, end, size - end));
  return b.concat(parts, axis);
}

Value fuse::buildRegularScatterNd(GraphBuilder &b, Value x, Value indices,
                                  Value updates) {
  Shape shape = getShape(indices), box = getShape(x);
  shape.pop_back();
  std::optional<Selections> selections =
      select(findCoordinates(indices), shape, box);
  if (!selections)
    return {};
  std::optional<int64_t> previous;
  Dim places = 1;
  for (auto [selection, size] : llvm::zip(*selections, box)) {
    if (selection.dimension &&
        (selection.step != 1 ||
         std::exchange(previous, selection.dimension) > selection.dimension))
      return {};
    size = selection.count;
    places = places * size;
  }
  // Otherwise some updates share a place.
  if (places != getNumElements(shape))
    return {};
  return overwrite(b, x, b.reshape(updates, box), *selections, 0);
}

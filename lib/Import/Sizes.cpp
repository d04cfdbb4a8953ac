//===- Sizes.cpp - Shape arithmetic that model formats share --------------===//

#include "Sizes.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

Dim fuse::countSteps(GraphBuilder &b, const Dim &start, const Dim &end,
                     int64_t step) {
  Dim distance = step > 0 ? end - start : start - end;
  if (Dim(0).isAtLeast(distance))
    return 0;
  b.assumeAtLeast(distance, 0);
  int64_t stride = std::abs(std::max(step, -INT64_MAX));
  return Dim::floorDiv(distance - 1, stride) + 1;
}

Dim fuse::clampPosition(GraphBuilder &b, Dim position, const Dim &size,
                        const Dim &low, const Dim &high) {
  // Exporters write "to the end" as the limit of a 32- or 64-bit integer.
  std::optional<int64_t> constant = position.getConstant();
  if (constant && !size.getConstant() &&
      llvm::AbsoluteValue(*constant) >= INT32_MAX) {
    if (llvm::isInt<62>(*constant))
      b.assumeAtLeast(std::abs(*constant), size);
    return *constant > 0 ? high : low;
  }
  if (Dim(-1).isAtLeast(position))
    position = position + size;
  else
    b.assumeAtLeast(position, 0);
  if (position.isAtLeast(high))
    return high;
  if (low.isAtLeast(position))
    return low;
  b.assumeAtLeast(position, low);
  b.assumeAtLeast(high, position);
  return position;
}

Value fuse::buildReshape(GraphBuilder &b, Value x, Shape to, bool zeroCopies) {
  Shape from = getShape(x);
  Dim *inferred = nullptr;
  for (auto [index, size] : llvm::enumerate(to)) {
    bool canCopy = index < from.size();
    if (size == -1 && !inferred) {
      inferred = &size;
      size = 1;
    } else if (zeroCopies && canCopy && (size == 0 || size == from[index])) {
      size = from[index];
    } else {
      b.assumeAtLeast(size, zeroCopies ? 1 : 0);
    }
  }
  if (inferred) {
    b.assumeAtLeast(getNumElements(to), 1);
    *inferred = Dim::floorDiv(getNumElements(from), getNumElements(to));
  }
  // Lowering checks that a `floordiv` leaves no remainder.
  if (!(getNumElements(from) - getNumElements(to)).hasOpaqueTerms())
    b.requireEqual(getNumElements(from), getNumElements(to));
  return b.reshape(x, to);
}

Value fuse::sumTo(GraphBuilder &b, Value x, ArrayRef<Dim> shape) {
  if (b.getError())
    return {};
  Shape from = getShape(x);
  if (!broadcastsTo(shape, from))
    return b.fail("cannot sum " + toString(from) + " to " + toString(shape));
  int64_t added = std::ssize(from) - std::ssize(shape);
  SmallVector<int64_t> axes;
  for (int64_t axis : llvm::seq(std::ssize(from)))
    if (from[axis] != (axis < added ? Dim(1) : shape[axis - added]))
      axes.push_back(axis);
  return b.reshape(axes.empty() ? x : b.infer<SumOp>(x, axes, false), shape);
}

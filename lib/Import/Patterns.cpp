//===- Patterns.cpp - Stored tensors that follow from positions -----------===//

#include "Patterns.h"

#include "Fold.h"
#include "llvm/Support/Endian.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

Value fuse::buildBand(GraphBuilder &b, const Dim &rows, const Dim &columns,
                      Value low, Value high) {
  Value row = b.positions(rows, 1), column = b.positions(columns);
  auto shift = [&](Value bound) {
    return getKnownElements(bound) == Shape{0} && !getRank(bound)
               ? row
               : b.broadcasting<AddOp>(row, bound);
  };
  Value above = low ? b.infer<LessEqualOp>(shift(low), column) : Value();
  Value below = high ? b.infer<LessEqualOp>(column, shift(high)) : Value();
  if (low && high)
    return b.infer<LogicalAndOp>(above, below);
  return low ? above : below;
}

static Value buildIfCount(GraphBuilder &b, Weight weight) {
  auto [type, bytes] = weight;
  if (!type.getElementType().isSignlessInteger(64))
    return {};
  for (int64_t i : llvm::seq(type.getNumElements()))
    if (llvm::support::endian::read64le(bytes.data() + i * sizeof(i)) !=
        static_cast<uint64_t>(i))
      return {};
  return b.reshape(b.positions(type.getNumElements()), getShape(type));
}

/// Whether all matrices are equal, and constant along each diagonal.
static bool repeatsAlongDiagonals(StringRef bytes, size_t matrixBytes,
                                  size_t rowBytes, size_t width) {
  for (size_t row = rowBytes; row < matrixBytes; row += rowBytes)
    if (bytes.substr(row + width, rowBytes - width) !=
        bytes.substr(row - rowBytes, rowBytes - width))
      return false;
  return bytes.drop_front(matrixBytes) == bytes.drop_back(matrixBytes);
}

static Value buildIfBand(GraphBuilder &b, Weight weight) {
  RankedTensorType type = weight.type;
  if (type.getRank() < 2)
    return {};
  int64_t rows = type.getShape().end()[-2], columns = type.getShape().back();
  if (rows < 2 || columns < 2)
    return {};
  size_t width = weight.bytes.size() / type.getNumElements();
  auto getDiagonal = [&](int64_t offset) {
    return weight.bytes.substr(
        (offset < 0 ? -offset * columns : offset) * width, width);
  };

  // A mask's corners differ. This spares a walk through a weight of zeros.
  StringRef corner = getDiagonal(1 - rows);
  if (llvm::all_equal({corner, getDiagonal(0), getDiagonal(columns - rows),
                       getDiagonal(columns - 1)}))
    return {};

  // From the lower left corner on, the value may change and then change back.
  SmallVector<int64_t, 2> changes;
  for (int64_t offset = 2 - rows; offset < columns; ++offset) {
    if (getDiagonal(offset) == getDiagonal(offset - 1))
      continue;
    if (changes.size() == 2 ||
        (changes.size() == 1 && getDiagonal(offset) != corner))
      return {};
    changes.push_back(offset);
  }
  if (changes.empty() ||
      !repeatsAlongDiagonals(weight.bytes, rows * columns * width,
                             columns * width, width))
    return {};

  Type element = type.getElementType();
  StringRef inside = getDiagonal(changes[0]), outside = corner;
  Value low, high;
  if (changes.size() == 1 && !(element.isInteger(1) && inside[0])) {
    std::swap(inside, outside);
    high = b.index(changes[0] - 1);
  } else {
    low = b.index(changes[0]);
    high = changes.size() == 2 ? b.index(changes[1] - 1) : Value();
  }
  Value band = buildBand(b, rows, columns, low, high);
  if (!element.isInteger(1) || !inside[0] || outside[0]) {
    auto scalar = RankedTensorType::get({}, element);
    Value ifInside = b.tensor("", {scalar, inside});
    band = b.infer<WhereOp>(band, ifInside, b.tensor("", {scalar, outside}));
  }
  band = b.regroup(band, 0, 0, Shape(type.getRank() - 2, 1));
  return b.expand(band, getShape(type));
}

Value fuse::buildIfPattern(GraphBuilder &b, Weight weight) {
  Value count = buildIfCount(b, weight);
  return count ? count : buildIfBand(b, weight);
}

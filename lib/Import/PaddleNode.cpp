//===- PaddleNode.cpp - One Paddle op, as its converter sees it -----------===//

#include "PaddleNode.h"

#include "Fold.h"
#include "llvm/ADT/APSInt.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

Value fuse::buildNumber(GraphBuilder &b, double value, Type elementType) {
  if (isa<FloatType>(elementType))
    return b.scalar(value, elementType);
  if (elementType.isInteger(1))
    return b.scalar(value != 0, elementType);
  llvm::APSInt saturated(64, /*isUnsigned=*/false);
  bool isExact = false;
  APFloat(value).convertToInteger(saturated, APFloat::rmTowardZero, &isExact);
  return b.integers(Dim(saturated.getSExtValue()),
                    RankedTensorType::get({}, elementType));
}

Shape PaddleNode::getSizes(size_t operand, StringRef name) {
  Shape sizes;
  if (operand >= operands.size())
    llvm::append_range(sizes, get<std::vector<int64_t>>(name));
  for (Value part : getTuple(operand)) {
    if (std::optional<Shape> known = getKnownElements(part))
      sizes.append(*known);
    else
      builder.fail("its " + name + " depends on data");
  }
  return sizes;
}

SmallVector<int64_t> PaddleNode::getAxes(size_t operand, int64_t rank) {
  SmallVector<int64_t> axes;
  for (const Dim &axis : getSizes(operand, "axis")) {
    if (!axis.getConstant())
      builder.fail("needs constant axes");
    axes.push_back(checkAxis(axis.getConstant().value_or(0), rank));
  }
  return axes;
}

int64_t PaddleNode::getAxis(size_t operand, int64_t rank) {
  SmallVector<int64_t> axes = getAxes(operand, rank);
  if (axes.size() == 1)
    return axes.front();
  builder.fail("needs one axis");
  return 0;
}

Value PaddleNode::getScalar(size_t operand, Type elementType) {
  Value x = (*this)[operand];
  if (std::optional<double> known = getKnownFloat(x))
    return buildNumber(builder, *known, elementType);
  return builder.cast(builder.reshape(x, {}), elementType);
}

int64_t PaddleNode::checkAxis(int64_t axis, int64_t rank) {
  if (axis >= -rank && axis < rank)
    return normalizeAxis(axis, rank);
  builder.fail("axis " + Twine(axis) + " is out of range for rank " +
               Twine(rank));
  return 0;
}

Type PaddleNode::getResultElementType() {
  if (isWanted(0))
    return op.results[0].types[0].elementType;
  builder.fail("has a result of an unsupported type");
  return Float32Type::get(builder.getContext());
}

bool PaddleNode::isWanted(size_t result) const {
  return result < op.results.size() && !op.results[result].types.empty() &&
         op.results[result].types[0].elementType;
}

//===- Shape.cpp - Tensor types with symbolic shapes ----------------------===//

#include "fuse/Dialect/Shape.h"

#include "fuse/Dialect/PdAttributes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace fuse::pd {

Shape getShape(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  if (auto dims = dyn_cast_or_null<DimsAttr>(tensor.getEncoding()))
    return dims.getValues();
  Shape shape;
  for (int64_t size : tensor.getShape())
    shape.push_back(ShapedType::isDynamic(size) ? Dim::unknown() : Dim(size));
  return shape;
}

int64_t getRank(Value value) {
  return cast<RankedTensorType>(value.getType()).getRank();
}

Type getElementType(Value value) {
  return cast<RankedTensorType>(value.getType()).getElementType();
}

RankedTensorType getTensorType(ArrayRef<Dim> shape, Type elementType) {
  SmallVector<int64_t> sizes;
  bool symbolic = false;
  for (const Dim &dim : shape) {
    sizes.push_back(dim.getConstant().value_or(ShapedType::kDynamic));
    symbolic |= !dim.getConstant() && !dim.isUnknown();
  }
  return RankedTensorType::get(
      sizes, elementType,
      symbolic ? DimsAttr::get(elementType.getContext(), shape) : DimsAttr());
}

Dim getNumElements(ArrayRef<Dim> shape) {
  Dim product = 1;
  for (const Dim &dim : shape)
    product = product * dim;
  return product;
}

bool isCompatible(const Dim &lhs, const Dim &rhs) {
  return lhs == rhs || lhs.isUnknown() || rhs.isUnknown();
}

bool isCompatible(ArrayRef<Dim> lhs, ArrayRef<Dim> rhs) {
  return std::ranges::equal(
      lhs, rhs, [](const Dim &a, const Dim &b) { return isCompatible(a, b); });
}

std::optional<Shape> broadcast(ArrayRef<Dim> lhs, ArrayRef<Dim> rhs) {
  if (lhs.size() < rhs.size())
    std::swap(lhs, rhs);
  Shape shape(lhs);
  for (auto [result, dim] : zip(reverse(shape), reverse(rhs))) {
    if (dim == 1)
      continue;
    if (result == 1 || result.isUnknown())
      result = dim;
    else if (!isCompatible(result, dim))
      return std::nullopt;
  }
  return shape;
}

bool broadcastsTo(ArrayRef<Dim> from, ArrayRef<Dim> to) {
  std::optional<Shape> shape = broadcast(from, to);
  return shape && isCompatible(*shape, to);
}

std::string toString(ArrayRef<Dim> shape) {
  auto names = map_range(shape, [](const Dim &dim) { return dim.str(); });
  return "[" + llvm::join(llvm::to_vector(names), ", ") + "]";
}

} // namespace fuse::pd

//===- OnnxNode.cpp - One ONNX node, as its converter sees it -------------===//

#include "OnnxNode.h"

#include "Fold.h"

using namespace mlir;
using namespace fuse;
using onnx::AttributeProto;

pd::Shape OnnxNode::getSizes(size_t input) {
  if (std::optional<pd::Shape> known = getKnownElements(inputs[input]))
    return *known;
  builder.fail("input '" + proto.input(input) + "' decides a shape, so it " +
               "must be at most " + Twine(maxFoldedElements) +
               " integers that simple arithmetic gives from constants and " +
               "shapes, not from data");
  return {};
}

SmallVector<int64_t> OnnxNode::getConstants(size_t input) {
  return llvm::map_to_vector(getSizes(input), [&](const pd::Dim &dim) {
    if (!dim.getConstant())
      builder.fail("input '" + proto.input(input) +
                   "' must be constant, but holds " + dim.str());
    return dim.getConstant().value_or(0);
  });
}

std::optional<SmallVector<int64_t>> OnnxNode::getList(StringRef name,
                                                      size_t input) {
  return (*this)[input] ? getConstants(input) : getInts(name);
}

const AttributeProto *OnnxNode::find(StringRef name) {
  readAttributes.insert(name);
  for (const AttributeProto &attribute : proto.attribute())
    if (attribute.name() == name)
      return &attribute;
  return nullptr;
}

const AttributeProto *OnnxNode::find(StringRef name,
                                     AttributeProto::AttributeType type) {
  const AttributeProto *attribute = find(name);
  if (!attribute || attribute->type() == type)
    return attribute;
  builder.fail("attribute '" + name + "' must be of type " +
               AttributeProto::AttributeType_Name(type));
  return nullptr;
}

int64_t OnnxNode::getInt(StringRef name, std::optional<int64_t> fallback) {
  if (const AttributeProto *attribute = find(name, AttributeProto::INT))
    return attribute->i();
  if (!fallback)
    builder.fail("needs attribute '" + name + "'");
  return fallback.value_or(0);
}

double OnnxNode::getFloat(StringRef name, float fallback) {
  const AttributeProto *attribute = find(name, AttributeProto::FLOAT);
  return attribute ? attribute->f() : fallback;
}

StringRef OnnxNode::getString(StringRef name, StringRef fallback) {
  const AttributeProto *attribute = find(name, AttributeProto::STRING);
  return attribute ? StringRef(attribute->s()) : fallback;
}

std::optional<SmallVector<int64_t>> OnnxNode::getInts(StringRef name) {
  if (const AttributeProto *attribute = find(name, AttributeProto::INTS))
    return llvm::to_vector(attribute->ints());
  return std::nullopt;
}

Type OnnxNode::getElementType(StringRef name) {
  llvm::Expected<Type> type = file.getElementType(getInt(name));
  if (type)
    return *type;
  builder.fail(toString(type.takeError()));
  return {};
}

Value OnnxNode::getValue(StringRef name) {
  const AttributeProto *attribute = find(name);
  if (!attribute)
    return {};
  onnx::TensorProto tensor;
  switch (attribute->type()) {
  case AttributeProto::FLOAT:
    tensor.add_float_data(attribute->f());
    tensor.set_data_type(tensor.FLOAT);
    break;
  case AttributeProto::FLOATS:
    *tensor.mutable_float_data() = attribute->floats();
    tensor.add_dims(attribute->floats_size());
    tensor.set_data_type(tensor.FLOAT);
    break;
  case AttributeProto::INT:
    tensor.add_int64_data(attribute->i());
    tensor.set_data_type(tensor.INT64);
    break;
  case AttributeProto::INTS:
    *tensor.mutable_int64_data() = attribute->ints();
    tensor.add_dims(attribute->ints_size());
    tensor.set_data_type(tensor.INT64);
    break;
  default:
    break;
  }
  llvm::Expected<Weight> weight =
      file.getWeight(attribute->has_t() ? attribute->t() : tensor);
  if (!weight)
    return builder.fail("attribute '" + name + "' " +
                        toString(weight.takeError()));
  return builder.tensor(proto.output(0), *weight);
}

std::optional<int64_t> OnnxNode::checkAxis(int64_t axis, int64_t rank) {
  if (axis >= -rank && axis < rank)
    return pd::normalizeAxis(axis, rank);
  builder.fail("axis " + Twine(axis) + " is out of range for rank " +
               Twine(rank));
  return std::nullopt;
}

void OnnxNode::refuseUnreadAttributes() {
  for (const AttributeProto &attribute : proto.attribute())
    if (!readAttributes.contains(attribute.name()))
      builder.fail("attribute '" + attribute.name() + "' is not supported");
}

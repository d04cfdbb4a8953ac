//===- OnnxOpaqueOps.cpp - Ops that have no converter ---------------------===//

#include "NodeConverter.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

/// Null unless the model gives the element type and the rank.
Type NodeConverter::getDeclaredType(const Scope &scope, StringRef name) {
  const onnx::TypeProto *declared = scope.declaredTypes.lookup(name);
  if (!declared || !declared->tensor_type().has_shape())
    return {};
  const onnx::TypeProto::Tensor &type = declared->tensor_type();
  std::optional<Type> element =
      llvm::expectedToOptional(file.getElementType(type.elem_type()));
  if (!element)
    return {};
  Shape shape = getDeclaredShape(type, name);
  for (Dim &size : shape)
    if (std::optional<StringRef> symbol = size.getSymbol())
      size = getSymbol(*symbol);
  return getTensorType(shape, *element);
}

NodeConverter::Values NodeConverter::convertOpaque(const Scope &scope,
                                                   const onnx::NodeProto &node,
                                                   bool isSupported) {
  Values operands;
  // A subgraph's own values are not found, nor are weights of unknown types.
  forEachRead(node, [&](StringRef name) {
    Checkpoint before = getCheckpoint();
    if (Value value = lookupTensor(scope, name))
      operands.push_back(value);
    else
      rollBack(before);
  });
  // Most ops keep the type of their first input.
  Type guess =
      operands.empty()
          ? RankedTensorType::get({}, Float32Type::get(builder.getContext()))
          : operands.front().getType();
  SmallVector<Type> types;
  for (StringRef name : node.output()) {
    Type declared = getDeclaredType(scope, name);
    types.push_back(declared ? declared : guess);
  }
  hasOpaqueOps = true;
  return builder.opaque(getQualifiedName(node.domain(), node.op_type()),
                        operands, types, isSupported);
}

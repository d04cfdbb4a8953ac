//===- OnnxNode.h - One ONNX node, as its converter sees it -----*- C++ -*-===//

#ifndef FUSE_IMPORT_ONNXNODE_H
#define FUSE_IMPORT_ONNXNODE_H

#include "GraphBuilder.h"
#include "OnnxFile.h"
#include "llvm/ADT/StringSet.h"

namespace fuse {

/// A getter that cannot answer fails the builder and returns a harmless value.
class OnnxNode {
public:
  OnnxNode(const onnx::NodeProto &proto, const OnnxFile &file, int64_t opset,
           llvm::ArrayRef<mlir::Value> inputs, GraphBuilder &builder)
      : proto(proto), file(file), opset(opset), inputs(inputs),
        builder(builder) {}

  int64_t getOpset() const { return opset; }
  int64_t getNumOutputs() const { return proto.output_size(); }
  llvm::ArrayRef<mlir::Value> getInputs() const { return inputs; }
  /// Null if the input is left out.
  mlir::Value operator[](size_t index) const {
    return index < inputs.size() ? inputs[index] : mlir::Value();
  }

  /// An input that decides a shape, so no data may decide it.
  pd::Shape getSizes(size_t input);
  llvm::SmallVector<int64_t> getConstants(size_t input);
  /// A list that newer opsets moved from an attribute to an input.
  std::optional<llvm::SmallVector<int64_t>> getList(llvm::StringRef name,
                                                    size_t input);

  /// Without a default, the attribute is required.
  int64_t getInt(llvm::StringRef name,
                 std::optional<int64_t> fallback = std::nullopt);
  double getFloat(llvm::StringRef name, float fallback);
  llvm::StringRef getString(llvm::StringRef name, llvm::StringRef fallback);
  std::optional<llvm::SmallVector<int64_t>> getInts(llvm::StringRef name);
  mlir::Type getElementType(llvm::StringRef name);
  /// A tensor, number or list as a constant; null if the attribute is absent.
  mlir::Value getValue(llvm::StringRef name);

  /// Checks an axis and makes it non-negative. Null on failure.
  std::optional<int64_t> checkAxis(int64_t axis, int64_t rank);
  /// An attribute that nobody read could change the node's meaning.
  void refuseUnreadAttributes();

  /// Results after the first, which the converter returns.
  llvm::SmallVector<mlir::Value> moreResults;

private:
  const onnx::AttributeProto *find(llvm::StringRef name);
  const onnx::AttributeProto *find(llvm::StringRef name,
                                   onnx::AttributeProto::AttributeType type);

  const onnx::NodeProto &proto;
  const OnnxFile &file;
  int64_t opset;
  llvm::ArrayRef<mlir::Value> inputs;
  GraphBuilder &builder;
  llvm::StringSet<> readAttributes;
};

struct OnnxConverter {
  static constexpr int anyNumber = INT_MAX;
  /// The first `minInputs` are present, or all if it takes `anyNumber`.
  int minInputs, maxInputs;
  mlir::Value (*convert)(OnnxNode &node, GraphBuilder &builder);
  /// As its first input. All others are tensors.
  bool takesSequence = false;
};

using OnnxConverters = llvm::StringMap<OnnxConverter>;
void addOnnxAttentionOps(OnnxConverters &converters);
void addOnnxElementwiseOps(OnnxConverters &converters);
void addOnnxIndexOps(OnnxConverters &converters);
void addOnnxMathOps(OnnxConverters &converters);
void addOnnxNormOps(OnnxConverters &converters);
void addOnnxResize(OnnxConverters &converters);
void addOnnxSequenceOps(OnnxConverters &converters);
void addOnnxShapeOps(OnnxConverters &converters);
void addOnnxWindowOps(OnnxConverters &converters);

} // namespace fuse

#endif // FUSE_IMPORT_ONNXNODE_H

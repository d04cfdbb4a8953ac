//===- OnnxFile.h - An ONNX file, with weights left in place ----*- C++ -*-===//

#ifndef FUSE_IMPORT_ONNXFILE_H
#define FUSE_IMPORT_ONNXFILE_H

#include "fuse/Import/Weights.h"
#include "onnx.pb.h"

namespace fuse {

class OnnxFile {
public:
  /// `weights` keeps the mapped files and any converted bytes alive.
  OnnxFile(llvm::StringRef path, mlir::MLIRContext &context, Weights &weights)
      : path(path), context(context), weights(weights) {}

  llvm::Error read();

  const onnx::ModelProto &getModel() const { return model; }
  /// Takes any tensor of the model.
  llvm::Expected<Weight> getWeight(const onnx::TensorProto &tensor) const;
  llvm::Expected<mlir::Type> getElementType(int64_t dataType) const;

private:
  bool parse(llvm::StringRef bytes);
  llvm::Expected<llvm::StringRef>
  getExternalBytes(const onnx::TensorProto &tensor) const;
  llvm::StringRef getInlineBytes(const onnx::TensorProto &tensor,
                                 mlir::Type elementType) const;

  std::string path;
  mlir::MLIRContext &context;
  Weights &weights;
  onnx::ModelProto model;
  /// The `raw_data` of initializers, which `model` does not hold.
  llvm::DenseMap<const onnx::TensorProto *, llvm::StringRef> rawData;
};

/// The strings or messages in a field that older versions of onnx.proto lack.
std::vector<std::string>
getNewerField(const google::protobuf::MessageLite &message, int field);

} // namespace fuse

#endif // FUSE_IMPORT_ONNXFILE_H

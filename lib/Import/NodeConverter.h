//===- NodeConverter.h - Converts a graph's nodes, one at a time -*- C++
//-*-===//
//
// Calls of local functions are inlined, and so are the branches of an If. The
// result is one block.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_IMPORT_NODECONVERTER_H
#define FUSE_IMPORT_NODECONVERTER_H

#include "OnnxNode.h"
#include "llvm/ADT/MapVector.h"

namespace fuse {

class NodeConverter {
public:
  /// Gives the size that the model declares by this name.
  using SymbolFn = std::function<pd::Dim(llvm::StringRef)>;

  struct Checkpoint {
    GraphBuilder::Checkpoint builder;
    size_t numValues;
    bool hasOpaqueOps;
  };

  NodeConverter(const OnnxFile &file, GraphBuilder &builder,
                SymbolFn getSymbol);

  /// These work on the model's own graph, and report through the builder.
  bool hasInitializer(llvm::StringRef name) const {
    return root.initializers.contains(name);
  }
  void define(llvm::StringRef name, mlir::Value value) {
    define(root, name, value);
  }
  mlir::Value lookup(llvm::StringRef name) { return lookupTensor(root, name); }
  void convert(const onnx::NodeProto &node) { convert(root, node); }

  Checkpoint getCheckpoint() const;
  void rollBack(const Checkpoint &checkpoint);

private:
  using Values = llvm::SmallVector<mlir::Value>;
  using Attributes = llvm::StringMap<const onnx::AttributeProto *>;

  /// A graph, a branch, or one call of a function.
  struct Scope {
    size_t id = 0;
    int64_t opset = 0;
    /// A branch sees the values around it, and a function does not.
    const Scope *parent = nullptr;
    /// Of the call that this is in, if any.
    const Attributes *attributes = nullptr;
    llvm::StringMap<const onnx::TensorProto *> initializers;
    llvm::StringMap<const onnx::TypeProto *> declaredTypes;

    void declare(const onnx::GraphProto &graph);
    /// Follows a reference to the call's attributes. Null if the call has none.
    const onnx::AttributeProto *
    resolve(const onnx::AttributeProto &attribute) const;
  };

  struct Function {
    const onnx::FunctionProto *proto;
    std::string overload;
    std::vector<onnx::AttributeProto> defaults;
    bool isActive = false;
  };

  void define(const Scope &scope, llvm::StringRef name, mlir::Value value);
  mlir::Value lookup(const Scope &scope, llvm::StringRef name);
  mlir::Value lookupTensor(const Scope &scope, llvm::StringRef name);
  void convert(const Scope &scope, const onnx::NodeProto &node);
  Values convertOp(const Scope &scope, const onnx::NodeProto &node);
  Values getOperands(const Scope &scope, const onnx::NodeProto &node);
  Values convertBuiltIn(const Scope &scope, const onnx::NodeProto &proto,
                        const OnnxConverter &converter);

  // In OnnxControlFlow.cpp.
  void addFunctions();
  Function *findFunction(const onnx::NodeProto &node);
  Values convertCall(const Scope &caller, const onnx::NodeProto &node,
                     Function &function);
  Values convertIf(const Scope &scope, const onnx::NodeProto &node);
  Values convertBranch(const Scope &outer, const onnx::NodeProto &node,
                       bool taken);
  Values selectBranches(const Scope &scope, const onnx::NodeProto &node,
                        mlir::Value condition);

  // In OnnxOpaqueOps.cpp.
  Values convertOpaque(const Scope &scope, const onnx::NodeProto &node,
                       bool isSupported);
  mlir::Type getDeclaredType(const Scope &scope, llvm::StringRef name);

  const OnnxFile &file;
  GraphBuilder &builder;
  SymbolFn getSymbol;
  OnnxConverters converters;
  llvm::StringMap<llvm::SmallVector<Function, 1>> functions;
  Scope root;
  size_t numScopes = 1;
  int depth = 0;
  bool hasOpaqueOps = false;
  /// By scope and name. An optional input that a call leaves out is null.
  llvm::MapVector<std::pair<size_t, llvm::StringRef>, mlir::Value> values;
};

/// Such as "Add" or "com.microsoft::FastGelu".
std::string getQualifiedName(llvm::StringRef domain, llvm::StringRef name);

/// A size that has no name gets one from the tensor's `name`.
pd::Shape getDeclaredShape(const onnx::TypeProto::Tensor &type,
                           llvm::StringRef name);

/// Visits the names that a node reads, in its subgraphs too.
void forEachRead(const onnx::NodeProto &node,
                 llvm::function_ref<void(llvm::StringRef)> visit);

/// The version of the standard ops.
int64_t getOpset(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
    int64_t fallback);

} // namespace fuse

#endif // FUSE_IMPORT_NODECONVERTER_H

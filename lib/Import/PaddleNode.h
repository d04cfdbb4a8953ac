//===- PaddleNode.h - One Paddle op, as its converter sees it ---*- C++ -*-===//

#ifndef FUSE_IMPORT_PADDLENODE_H
#define FUSE_IMPORT_PADDLENODE_H

#include "GraphBuilder.h"
#include "PaddleProgram.h"

namespace fuse {

/// A tuple's members, one tensor, or nothing for an absent operand.
using Tensors = llvm::SmallVector<mlir::Value, 1>;

/// A getter that cannot answer fails the builder and returns a harmless value.
class PaddleNode {
public:
  PaddleNode(const PaddleOp &op, llvm::ArrayRef<Tensors> operands,
             GraphBuilder &builder)
      : op(op), operands(operands), builder(builder) {}

  /// Null if the operand is absent.
  mlir::Value operator[](size_t index) const {
    return getTuple(index).empty() ? mlir::Value() : operands[index].front();
  }
  llvm::ArrayRef<mlir::Value> getTuple(size_t index) const {
    return index < operands.size()
               ? llvm::ArrayRef<mlir::Value>(operands[index])
               : llvm::ArrayRef<mlir::Value>();
  }

  const llvm::json::Object &getAttributes() const { return op.attributes; }
  template <typename T>
  T get(llvm::StringRef name) {
    T result{};
    llvm::json::Path::Root root;
    const llvm::json::Value *value = op.attributes.get(name);
    if (!value || !fromJSON(*value, result, root))
      builder.fail("attribute '" + name + "' is missing or has the wrong type");
    return result;
  }

  /// Mutable attributes are operands. In older programs some are the attribute
  /// `name` instead. No data may decide these three.
  pd::Shape getSizes(size_t operand, llvm::StringRef name = "shape");
  llvm::SmallVector<int64_t> getAxes(size_t operand, int64_t rank);
  int64_t getAxis(size_t operand, int64_t rank);
  /// A one-element operand as a tensor of rank 0.
  mlir::Value getScalar(size_t operand, mlir::Type elementType);
  /// Makes it non-negative.
  int64_t checkAxis(int64_t axis, int64_t rank);

  /// Of the first result, as the program declares it.
  mlir::Type getResultElementType();
  int64_t getTupleSize() const { return std::ssize(op.results[0].types); }
  /// False for a gradient that nobody asked for.
  bool isWanted(size_t result) const;
  /// Differs between any two ops that have results.
  int64_t getId() const { return op.results.front().id; }

  /// Results after the first, which the converter returns.
  llvm::SmallVector<Tensors, 2> moreResults;
  /// Takes the place of the first result.
  std::optional<Tensors> tuple;

private:
  const PaddleOp &op;
  llvm::ArrayRef<Tensors> operands;
  GraphBuilder &builder;
};

struct PaddleConverter {
  /// A character for each operand: `t` for a tensor, `l` for a tuple, and `?`
  /// for either if it may be absent.
  llvm::StringRef signature;
  mlir::Value (*convert)(PaddleNode &node, GraphBuilder &builder);
};

/// By name, without the dialect or the underscore of an in-place op.
using PaddleConverters = llvm::StringMap<PaddleConverter>;
void addPaddleElementwiseOps(PaddleConverters &converters);
void addPaddleLayerOps(PaddleConverters &converters);
void addPaddleShapeOps(PaddleConverters &converters);

/// Another result of the op that made `first`, which is null after a failure.
inline mlir::Value getSibling(mlir::Value first, unsigned index) {
  return first ? first.getDefiningOp()->getResult(index) : mlir::Value();
}

/// Converts as Paddle does: towards zero, and all but zero to true.
mlir::Value buildNumber(GraphBuilder &b, double value, mlir::Type elementType);

} // namespace fuse

#endif // FUSE_IMPORT_PADDLENODE_H

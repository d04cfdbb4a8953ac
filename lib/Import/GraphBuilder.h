//===- GraphBuilder.h - Builds pd ops for an importer -----------*- C++ -*-===//
//
// The builder verifies and folds each op as it is made, and records what must
// be assumed of the symbols to give it a type. The first failure is kept, and
// from then on every method takes and returns null values, so an importer
// checks once for each node.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_IMPORT_GRAPHBUILDER_H
#define FUSE_IMPORT_GRAPHBUILDER_H

#include "fuse/Dialect/PdOps.h"
#include "fuse/Import/Weights.h"

namespace fuse {

class GraphBuilder {
public:
  /// The graph is valid only if `symbol` equals `value`.
  struct Substitution {
    std::string symbol;
    pd::Dim value;
  };

  struct Checkpoint {
    /// Null in an empty block.
    mlir::Operation *lastOp;
    size_t numAssumptions;
  };

  GraphBuilder(mlir::Block *block, mlir::Location loc, Weights &weights);

  mlir::MLIRContext *getContext() const { return loc.getContext(); }
  void setLocation(mlir::Location newLoc) { loc = newLoc; }

  mlir::Value fail(const llvm::Twine &message);
  /// Puts `place` in front of the error, if there is one.
  void locateError(const llvm::Twine &place);
  const std::optional<std::string> &getError() const { return error; }
  /// Building again with any one of these gets past the error.
  llvm::ArrayRef<Substitution> getSubstitutions() const {
    return substitutions;
  }
  /// If the error may go once a clamp such as `min(seq, 512)` changes nothing,
  /// assumes so from now on and returns true. Everything must be built again.
  bool dropBlamedClamp();

  Checkpoint getCheckpoint() const;
  /// Forgets the ops, assumptions and error that came after the checkpoint.
  void rollBack(Checkpoint checkpoint);

  void assumeAtLeast(const pd::Dim &lhs, const pd::Dim &rhs);
  /// Equal sizes must be spelled alike, so this fails unless they are.
  void requireEqual(const pd::Dim &lhs, const pd::Dim &rhs);
  /// The same for the sizes that broadcasting aligns, other than 1.
  void requireBroadcastable(llvm::ArrayRef<pd::Dim> lhs,
                            llvm::ArrayRef<pd::Dim> rhs);
  llvm::ArrayRef<pd::Dim> getAssumptions() const { return assumptions; }

  /// Makes an op with this result type, or with the one that it infers.
  template <typename Op, typename... Args>
  mlir::Value create(mlir::Type type, Args &&...args) {
    if (error)
      return {};
    return finish(Op::create(builder, loc, type, std::forward<Args>(args)...));
  }
  template <typename Op, typename... Args>
  mlir::Value infer(Args &&...args) {
    return create<Op>(builder.getNoneType(), std::forward<Args>(args)...);
  }
  template <typename Op, typename... Args>
  mlir::Value unary(mlir::Value x, Args... args) {
    return error ? mlir::Value() : create<Op>(x.getType(), x, args...);
  }
  template <typename Op, typename... Values>
  mlir::Value broadcasting(Values... operands) {
    requireBroadcastable({operands...});
    return infer<Op>(operands...);
  }

  /// A constant that rules can see if it is small, and otherwise a parameter.
  mlir::Value tensor(llvm::StringRef name, Weight weight);
  /// A copy that lives as long as the weights.
  llvm::StringRef keep(llvm::StringRef bytes) { return weights.copy(bytes); }
  mlir::Value scalar(double value, mlir::Type elementType);
  mlir::Value integers(llvm::ArrayRef<pd::Dim> elements,
                       mlir::RankedTensorType type);

  /// `isSupported` marks an op that lacks only the types of another's results.
  llvm::SmallVector<mlir::Value> opaque(llvm::StringRef name,
                                        mlir::ValueRange operands,
                                        mlir::TypeRange types,
                                        bool isSupported);
  /// Not a tensor, but the result of an op whose operands are `elements`.
  mlir::Value sequence(llvm::ArrayRef<mlir::Value> elements);
  /// The elements of a small float tensor, if they are constant.
  std::optional<llvm::SmallVector<double>> getFloats(mlir::Value x) const;

  /// These return `x` itself if it already has the type.
  mlir::Value cast(mlir::Value x, mlir::Type elementType);
  mlir::Value reshape(mlir::Value x, llvm::ArrayRef<pd::Dim> shape);
  mlir::Value expand(mlir::Value x, llvm::ArrayRef<pd::Dim> shape);

  mlir::Value slice(mlir::Value x, int64_t axis, const pd::Dim &start,
                    const pd::Dim &count, int64_t step = 1);
  mlir::Value transpose(mlir::Value x, llvm::ArrayRef<int64_t> perm);
  mlir::Value concat(llvm::ArrayRef<mlir::Value> parts, int64_t axis);
  /// Replaces `count` dimensions from `axis` on with `sizes`.
  mlir::Value regroup(mlir::Value x, int64_t axis, int64_t count,
                      llvm::ArrayRef<pd::Dim> sizes);
  /// Adds `value` at both ends of an axis.
  mlir::Value pad(mlir::Value x, int64_t axis, const pd::Dim &before,
                  const pd::Dim &after, mlir::Value value);
  mlir::Value matmul(mlir::Value x, mlir::Value y, bool transposeX = false,
                     bool transposeY = false, double alpha = 1);

  /// Casts 16-bit floats to f32.
  mlir::Value widen(mlir::Value x);
  mlir::Value negate(mlir::Value x);

  /// start, start + step, ... as i64, followed by `trailing` dimensions of 1.
  mlir::Value positions(const pd::Dim &count, int64_t trailing = 0,
                        const pd::Dim &start = 0, int64_t step = 1);
  /// A scalar i64.
  mlir::Value index(const pd::Dim &value);
  /// A scalar with the element type of `x`.
  mlir::Value scalarLike(mlir::Value x, double value);
  /// Applies a broadcasting op to `x` and a number.
  template <typename Op>
  mlir::Value withScalar(mlir::Value x, double value) {
    return infer<Op>(x, scalarLike(x, value));
  }

private:
  void requireBroadcastable(mlir::ValueRange operands);
  mlir::Value constant(mlir::DenseElementsAttr elements);
  mlir::Value finish(mlir::Operation *op);
  template <typename Op>
  mlir::Value retype(mlir::Value x, llvm::ArrayRef<pd::Dim> shape,
                     mlir::Type elementType);

  mlir::OpBuilder builder;
  mlir::Location loc;
  Weights &weights;
  pd::Shape assumptions;
  std::optional<std::string> error;
  llvm::SmallVector<Substitution, 2> substitutions;

  /// `min(kept, limit)`, where `kept` is assumed to be the smaller.
  struct Clamp {
    pd::Dim kept, limit;
    bool operator==(const Clamp &) const = default;
    pd::Dim dropFrom(const pd::Dim &size) const;
  };
  void blameClamp(const pd::Dim &difference);
  pd::Shape dropClamps(pd::Shape sizes);
  std::optional<Clamp> blamedClamp;
  llvm::SmallVector<Clamp, 0> droppedClamps;
};

} // namespace fuse

#endif // FUSE_IMPORT_GRAPHBUILDER_H

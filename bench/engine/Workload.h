// Generated rules, and generated IR for them, in a form that no engine owns.

#ifndef FUSE_BENCH_ENGINE_WORKLOAD_H
#define FUSE_BENCH_ENGINE_WORKLOAD_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

#include <array>

namespace fuse::bench {

/// One TOSA op. It reads the value of the next link, or an input at the end.
struct Link {
  enum Kind { Exp, Tanh, Sigmoid, Erf, Reverse, Transpose, Sub, Pow, Add };
  Kind kind;
  /// Picks the axis, the permutation or the second operand.
  unsigned choice = 0;

  bool operator==(const Link &) const = default;
  bool isBinary() const { return kind >= Sub; }
  bool readsInput() const { return isBinary() && choice == 0; }
  bool readsConstant() const { return isBinary() && choice != 0; }

  llvm::StringRef getOpName() const;
  llvm::ArrayRef<int32_t> getPermutation() const;
  float getConstant() const;
  /// The axis, the permutation or the constant's value. Null if it has none.
  mlir::Attribute getAttribute(mlir::MLIRContext *context) const;
};

/// Two to four ops, last first. As a rule it becomes one op of its inputs.
using Chain = llvm::SmallVector<Link, 4>;

/// By the number of inputs, less one.
constexpr std::array<llvm::StringLiteral, 3> fusedOpNames = {
    "math.sin", "math.atan2", "math.fma"};

/// Half of the rules are variations on an earlier one. A longer list starts
/// with a shorter one.
std::vector<Chain> makeRules(size_t count);

struct Workload {
  size_t numOps;
  /// The share of the ops that belong to a match.
  double share;
  /// Every chain that is no match is a near miss of one of these.
  llvm::ArrayRef<Chain> rules;
  /// Only this many of the first rules have matches.
  size_t numMatchingRules;
};

/// Appends ops, each with a location of its own, to a function of one value.
class GraphBuilder {
public:
  explicit GraphBuilder(mlir::MLIRContext *context);

  mlir::Value add(llvm::StringRef name, mlir::ValueRange operands,
                  llvm::ArrayRef<mlir::NamedAttribute> attributes = {});
  mlir::Value getConstant(mlir::Attribute value);
  mlir::OwningOpRef<mlir::ModuleOp> finish(mlir::ValueRange results);

  mlir::Value input;
  size_t numOps = 0;

private:
  mlir::OpBuilder builder;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
};

/// Returns the same IR each time: chains, joined by ops that no rule names.
mlir::OwningOpRef<mlir::ModuleOp> makeGraph(const Workload &workload,
                                            mlir::MLIRContext *context);

/// Hashes the graph. It ignores the order of independent ops, since engines
/// place a new op differently, and that of commutative operands.
llvm::hash_code hashGraph(mlir::ModuleOp module);

} // namespace fuse::bench

#endif // FUSE_BENCH_ENGINE_WORKLOAD_H

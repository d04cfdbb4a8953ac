// Builds and verifies a rule's new ops, apart from the IR that they may join.

#ifndef FUSE_DRR_RESULTBUILDER_H
#define FUSE_DRR_RESULTBUILDER_H

#include "Match.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/OwningOpRef.h"

namespace fuse::drr {

class ResultBuilder {
public:
  /// Builds the ops and fills the result's value slots, without a diagnostic.
  /// Whatever it returns, `discard` must follow.
  bool build(Match &match, mlir::Operation *anchor);

  llvm::ArrayRef<mlir::Operation *> getOps() const { return ops; }

  /// What MLIR said of the last op that could not be built, if anything.
  llvm::StringRef getMessage() const { return message; }

  /// Destroys the ops, but for any that have been moved into the IR.
  void discard();

private:
  void silenceDiagnostics(mlir::MLIRContext *context);
  bool buildOp(const ResultOp &pattern, Match &match, mlir::Location loc);
  bool canInferTypes(const ResultOp &pattern, mlir::Operation *op);
  bool verifySymbolUses(mlir::Operation *anchor);
  bool verifyIndexUsers(Match &match, unsigned slot, mlir::Operation *anchor);

  /// Verifiers expect an op to have a parent. A small one is also cheap to
  /// print, which MLIR does for each error.
  mlir::OwningOpRef<mlir::ModuleOp> scratch;
  llvm::SmallVector<mlir::Operation *> ops;
  std::string message;
  /// Stays registered, since that takes a lock, but acts only during a build.
  std::optional<mlir::ScopedDiagnosticHandler> handler;
  bool isBuilding = false;
  /// The answers of canInferTypes, by op, operand types and absent attributes.
  llvm::DenseMap<std::tuple<const ResultOp *, mlir::Type, uint64_t>, bool>
      inferable;
};

} // namespace fuse::drr

#endif // FUSE_DRR_RESULTBUILDER_H

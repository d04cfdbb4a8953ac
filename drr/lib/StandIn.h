// An op made up to ask its verifier or its printer a question.

#ifndef FUSE_DRR_STANDIN_H
#define FUSE_DRR_STANDIN_H

#include "OpInfo.h"
#include "mlir/IR/BuiltinOps.h"

namespace fuse::drr {

/// An op in a module of its own, whose operands and results have one type.
class StandIn {
public:
  StandIn(const OpInfo &info, mlir::Type type, size_t numOperands,
          size_t numResults);

  /// Gives each any value that it accepts. Fails if none is found for one.
  bool setRequiredAttributes();

  mlir::Operation *op;

private:
  const OpInfo &info;
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

/// One value of each kind that a rule can write as a literal.
llvm::SmallVector<Datum> getSampleData(mlir::MLIRContext *context);

/// Types of which most operands accept one.
llvm::SmallVector<mlir::Type> getSampleTypes(mlir::MLIRContext *context);

} // namespace fuse::drr

#endif // FUSE_DRR_STANDIN_H

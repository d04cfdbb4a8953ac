// Puts the diagnostics of one load in order.

#ifndef FUSE_DRR_DIAGNOSTICBATCH_H
#define FUSE_DRR_DIAGNOSTICBATCH_H

#include "fuse/drr/Rule.h"
#include "mlir/IR/Diagnostics.h"

namespace fuse::drr {

/// Holds back this thread's diagnostics while it lives. It then reports them
/// sorted by place, each only once.
class DiagnosticBatch {
public:
  explicit DiagnosticBatch(mlir::MLIRContext *context);
  ~DiagnosticBatch();

  /// Calls `check`, which may use its argument up, on every variant of one
  /// rule. A diagnostic that only some of them cause comes to name the first.
  void checkVariants(llvm::MutableArrayRef<Rule> variants,
                     llvm::function_ref<void(Rule &)> check);

private:
  mlir::MLIRContext *context;
  std::vector<mlir::Diagnostic> held;
  mlir::DiagnosticEngine::HandlerID handler;
};

} // namespace fuse::drr

#endif // FUSE_DRR_DIAGNOSTICBATCH_H

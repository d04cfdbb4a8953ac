//===- Passes.h - What Fuse adds to MLIR ------------------------*- C++ -*-===//

#ifndef FUSE_PIPELINES_PASSES_H
#define FUSE_PIPELINES_PASSES_H

#include "mlir/Pass/Pass.h"

namespace fuse {

/// `--fuse`: the built-in rules, and those in `ruleFiles`.
std::unique_ptr<mlir::Pass>
createFusePass(llvm::ArrayRef<std::string> ruleFiles = {},
               bool allowApproximate = false);

/// `--drr-apply`, whose options name its rule files.
std::unique_ptr<mlir::Pass> createApplyRulesPass();

/// `--fuse-select-kernels`, on a function.
std::unique_ptr<mlir::Pass> createSelectKernelsPass();

void registerDialects(mlir::DialectRegistry &registry);
void registerPasses();

} // namespace fuse

#endif // FUSE_PIPELINES_PASSES_H

//===- Passes.cpp - What Fuse adds to MLIR --------------------------------===//

#include "fuse/Pipelines/Passes.h"

#include "ExpandBlocks.h"
#include "fuse/Lowering/SelectKernels.h"
#include "fuse/Rules/Library.h"

using namespace mlir;
using namespace fuse;

namespace {

/// The copies of a pass share one expander.
template <typename Derived>
struct ExpandingPass : PassWrapper<Derived, OperationPass<func::FuncOp>> {
  LogicalResult initialize(MLIRContext *) override {
    expander = std::make_shared<BlockExpander>();
    return success();
  }

  std::shared_ptr<BlockExpander> expander;
};

struct ExpandBlocksPass : ExpandingPass<ExpandBlocksPass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandBlocksPass)

  StringRef getArgument() const override { return "fuse-expand-blocks"; }
  StringRef getDescription() const override {
    return "Replace block ops by kernel ops, and fuse across their borders";
  }
  void runOnOperation() override {
    if (failed(expander->expand(getOperation())))
      signalPassFailure();
  }
};

struct SelectKernelsPass : ExpandingPass<SelectKernelsPass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SelectKernelsPass)

  StringRef getArgument() const override { return "fuse-select-kernels"; }
  StringRef getDescription() const override {
    return "Lower pd to kernel calls, views and linalg";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    insertLoweringDialects(registry);
  }
  void runOnOperation() override {
    if (failed(expander->expand(getOperation())) ||
        failed(selectKernels(getOperation())))
      signalPassFailure();
  }
};

} // namespace

std::unique_ptr<Pass> fuse::createSelectKernelsPass() {
  return std::make_unique<SelectKernelsPass>();
}

void fuse::registerDialects(DialectRegistry &registry) {
  registry.insert<func::FuncDialect>();
  registerPdDialect(registry);
  registerLinalgAdapter(registry);
  insertLoweringDialects(registry);
}

void fuse::registerPasses() {
  registerPass(createApplyRulesPass);
  registerPass([] { return createFusePass(); });
  PassRegistration<ExpandBlocksPass>();
  PassRegistration<SelectKernelsPass>();
}

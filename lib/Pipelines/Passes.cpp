//===- Passes.cpp - What Fuse adds to MLIR --------------------------------===//

#include "fuse/Pipelines/Passes.h"

#include "ExpandBlocks.h"
#include "fuse/Lowering/SelectKernels.h"
#include "fuse/Rules/Library.h"

using namespace mlir;
using namespace fuse;

namespace {

struct ExpandBlocksPass
    : PassWrapper<ExpandBlocksPass, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandBlocksPass)

  StringRef getArgument() const override { return "fuse-expand-blocks"; }
  StringRef getDescription() const override {
    return "Replace block ops by kernel ops, and fuse across their borders";
  }
  void runOnOperation() override {
    if (failed(expandBlocks(getOperation())))
      signalPassFailure();
  }
};

struct SelectKernelsPass
    : PassWrapper<SelectKernelsPass, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SelectKernelsPass)

  StringRef getArgument() const override { return "fuse-select-kernels"; }
  StringRef getDescription() const override {
    return "Lower pd to kernel calls, views and linalg";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    insertLoweringDialects(registry);
  }
  void runOnOperation() override {
    if (failed(expandBlocks(getOperation())) ||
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

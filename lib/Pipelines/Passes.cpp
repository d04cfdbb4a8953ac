//===- Passes.cpp - What Fuse adds to MLIR --------------------------------===//

#include "fuse/Pipelines/Passes.h"

#include "fuse/Lowering/SelectKernels.h"
#include "fuse/Rules/Library.h"

using namespace mlir;
using namespace fuse;

namespace {

/// Loads its rules once, for all threads.
template <bool WithLibrary>
struct RulePass : PassWrapper<RulePass<WithLibrary>, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RulePass)

  RulePass() = default;
  /// Options belong to one pass; MLIR copies their values when it clones.
  RulePass(const RulePass &other)
      : RulePass::PassWrapper(other), rules(other.rules) {}

  StringRef getArgument() const override {
    return WithLibrary ? "fuse" : "drr-apply";
  }
  StringRef getName() const override { return getArgument(); }
  StringRef getDescription() const override {
    return WithLibrary ? "Apply the built-in rules and those in the given files"
                       : "Apply only the rules in the given files";
  }

  LogicalResult initialize(MLIRContext *context) override {
    auto set = std::make_shared<drr::RuleSet>(context, getLibraryNatives());
    bool loaded = !WithLibrary || succeeded(addLibraryRules(*set));
    for (const std::string &file : ruleFiles)
      loaded &= succeeded(set->addFile(file));
    rules = std::move(set);
    return success(loaded);
  }

  void runOnOperation() override {
    FailureOr<uint64_t> numRewrites = rules->apply(
        this->getOperation(), {.allowApproximate = allowApproximate});
    if (failed(numRewrites))
      this->signalPassFailure();
    else if (*numRewrites == 0)
      this->markAllAnalysesPreserved();
  }

  Pass::ListOption<std::string> ruleFiles{*this, "rules",
                                          llvm::cl::desc("Rule files to load")};
  Pass::Option<bool> allowApproximate{
      *this, "allow-approximate",
      llvm::cl::desc("Also apply rules that are marked approximate")};
  std::shared_ptr<const drr::RuleSet> rules;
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
    if (failed(selectKernels(getOperation())))
      signalPassFailure();
  }
};

} // namespace

std::unique_ptr<Pass> fuse::createFusePass(ArrayRef<std::string> ruleFiles,
                                           bool allowApproximate) {
  auto pass = std::make_unique<RulePass<true>>();
  pass->ruleFiles = ruleFiles;
  pass->allowApproximate = allowApproximate;
  return pass;
}

std::unique_ptr<Pass> fuse::createSelectKernelsPass() {
  return std::make_unique<SelectKernelsPass>();
}

void fuse::registerDialects(DialectRegistry &registry) {
  registry.insert<func::FuncDialect>();
  registerPdDialect(registry);
  insertLoweringDialects(registry);
}

void fuse::registerPasses() {
  PassRegistration<RulePass<false>>();
  PassRegistration<RulePass<true>>();
  PassRegistration<SelectKernelsPass>();
}

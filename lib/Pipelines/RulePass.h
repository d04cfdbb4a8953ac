// The base of the passes that apply rules.

#ifndef FUSE_PIPELINES_RULEPASS_H
#define FUSE_PIPELINES_RULEPASS_H

#include "fuse/drr/RuleSet.h"
#include "mlir/Pass/Pass.h"

namespace fuse {

/// Loads its rules once, for all threads: first any that are built in, then the
/// user's files.
template <typename Derived>
class RulePass : public mlir::PassWrapper<Derived, mlir::OperationPass<>> {
public:
  RulePass() = default;
  /// Options belong to one pass; MLIR copies their values when it clones.
  RulePass(const RulePass &other)
      : mlir::PassWrapper<Derived, mlir::OperationPass<>>(other),
        rules(other.rules) {}

  mlir::Pass::ListOption<std::string> ruleFiles{
      *this, "rules", llvm::cl::desc("Rule files to load")};
  mlir::Pass::Option<bool> allowApproximate{
      *this, "allow-approximate",
      llvm::cl::desc("Also apply rules that are marked approximate")};

protected:
  virtual drr::NativeRegistry getNatives() const { return {}; }
  virtual mlir::LogicalResult addBuiltInRules(drr::RuleSet &set) const {
    return mlir::success();
  }

  mlir::LogicalResult initialize(mlir::MLIRContext *context) override {
    auto set = std::make_shared<drr::RuleSet>(context, getNatives());
    bool loaded = mlir::succeeded(addBuiltInRules(*set));
    for (const std::string &file : ruleFiles)
      loaded &= mlir::succeeded(set->addFile(file));
    rules = std::move(set);
    return mlir::success(loaded);
  }

  void runOnOperation() override {
    mlir::FailureOr<uint64_t> numRewrites = rules->apply(
        this->getOperation(), {.allowApproximate = allowApproximate});
    if (mlir::failed(numRewrites))
      this->signalPassFailure();
    else if (*numRewrites == 0)
      this->markAllAnalysesPreserved();
  }

private:
  std::shared_ptr<const drr::RuleSet> rules;
};

} // namespace fuse

#endif // FUSE_PIPELINES_RULEPASS_H

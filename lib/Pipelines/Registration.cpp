// What fuse-opt and the plugin add to MLIR.

#include "Pipelines/Registration.h"

#include "Pipelines/RulePass.h"

using namespace mlir;

namespace {

struct DRRApplyPass : fuse::RulePass<DRRApplyPass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DRRApplyPass)

  StringRef getArgument() const override { return "drr-apply"; }
  StringRef getDescription() const override {
    return "Apply the rewrite rules in the given files";
  }
};

} // namespace

void fuse::registerDialects(DialectRegistry &registry) {}

void fuse::registerPasses() { PassRegistration<DRRApplyPass>(); }

//===- ExpandBlocks.cpp - From block ops to kernel ops --------------------===//

#include "ExpandBlocks.h"

#include "fuse/Dialect/PdOps.h"
#include "fuse/Rules/Library.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

static constexpr StringLiteral lastPhase = "across";

static bool isBlock(Operation &op) {
  return isa<AttentionWithPastOp, FlashMultiheadMatmulOp, FusedAttentionOp,
             FusedGateAttentionOp>(op);
}

static bool needsExpansion(Operation &op) {
  return isBlock(op) || isa<DropoutOp>(op);
}

static bool dropsAtRandom(Operation &op) {
  if (auto dropout = dyn_cast<DropoutOp>(op))
    return !dropout.getIsTest() && !dropout.getP().isZero();
  auto block = dyn_cast<FusedAttentionOp>(op);
  return block && !block.getIsTest() &&
         !(block.getAttnDropoutRate().isZero() &&
           block.getDropoutRate().isZero());
}

LogicalResult fuse::expandBlocks(func::FuncOp function) {
  // Loading rules takes longer than compiling a small function.
  if (llvm::none_of(function.getOps(), needsExpansion))
    return success();
  drr::RuleSet rules(function.getContext(), getLibraryNatives());
  if (failed(addExpansionRules(rules)) ||
      (llvm::any_of(function.getOps(), isBlock) &&
       failed(addLibraryFilesOfPhase(rules, lastPhase))))
    return failure();
  drr::ApplyOptions options;
  for (const drr::Rule *rule : rules.getRules())
    if (!rule->phase.empty() && rule->phase != lastPhase)
      options.disabled.push_back(rule->name);
  if (failed(rules.apply(function, options)))
    return failure();

  for (Operation &op : function.getOps()) {
    if (dropsAtRandom(op))
      return op.emitOpError("has a dropout in training mode, which cannot be "
                            "compiled; set is_test for inference");
    if (needsExpansion(op))
      return op.emitOpError("cannot be compiled unless its dynamic sizes are "
                            "named in #pd.dims");
  }
  return success();
}

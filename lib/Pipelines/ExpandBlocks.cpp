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
  // A dropout that draws a mask has a lowering of its own.
  auto dropout = dyn_cast<DropoutOp>(op);
  return dropout ? dropout.getIsTest() || dropout.getP().isZero() : isBlock(op);
}

static bool dropsAtRandom(Operation &op) {
  auto block = dyn_cast<FusedAttentionOp>(op);
  return block && !block.getIsTest() &&
         !(block.getAttnDropoutRate().isZero() &&
           block.getDropoutRate().isZero());
}

static std::unique_ptr<drr::RuleSet> loadRules(MLIRContext *context) {
  auto rules = std::make_unique<drr::RuleSet>(context, getLibraryNatives());
  if (failed(addExpansionRules(*rules)) ||
      failed(addLibraryFilesOfPhase(*rules, lastPhase)))
    return nullptr;
  return rules;
}

LogicalResult BlockExpander::expand(func::FuncOp function) {
  if (llvm::none_of(function.getOps(), needsExpansion))
    return success();
  std::call_once(loading, [&] { rules = loadRules(function.getContext()); });
  if (!rules)
    return failure();
  // The expansions have no phase.
  bool hasBlocks = llvm::any_of(function.getOps(), isBlock);
  drr::ApplyOptions options;
  for (const drr::Rule *rule : rules->getRules())
    if (!rule->phase.empty() && !(hasBlocks && rule->phase == lastPhase))
      options.disabled.push_back(rule->name);
  if (failed(rules->apply(function, options)))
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

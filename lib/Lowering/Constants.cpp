//===- Constants.cpp - Finds the work that need be done only once ---------===//

#include "Views.h"

#include "fuse/Dialect/FuseOps.h"

using namespace mlir;

DenseSet<Value> fuse::findConstants(Block &block) {
  // Each run hands out its results anew.
  DenseSet<Value> constants, results;
  for (Value result : block.getTerminator()->getOperands())
    results.insert(Layout::of(result).base);
  for (Operation &op : block.without_terminator()) {
    auto isConstant = [&](Value value) {
      return value.getParentBlock() != &block || constants.contains(value);
    };
    // A check belongs to a run, which it can fail.
    bool varies = !isMemoryEffectFree(&op);
    op.walk([&](Operation *nested) {
      varies |= isa<SizeOp, RandomStateOp>(nested) ||
                !llvm::all_of(nested->getOperands(), isConstant);
    });
    if (auto view = dyn_cast<ViewOp>(op))
      varies |= !view.getOffset().getValue().getConstant();
    for (Value result : op.getResults())
      if (auto tensor = dyn_cast<RankedTensorType>(result.getType()))
        varies |= !tensor.hasStaticShape() || results.contains(result);
    if (!varies)
      constants.insert_range(op.getResults());
  }
  return constants;
}

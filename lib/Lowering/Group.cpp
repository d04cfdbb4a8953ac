//===- Group.cpp - Merges elementwise generics into their one user --------===//

#include "Steps.h"

#include "fuse/Dialect/Shape.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;
using linalg::GenericOp;

/// Each merge copies the body, so an unbounded group would take quadratic time.
static constexpr size_t maxBodySize = 128;

static bool shouldMerge(OpOperand &use, const DenseSet<Value> &constants) {
  auto user = cast<GenericOp>(use.getOwner());
  auto producer = use.get().getDefiningOp<GenericOp>();
  if (!producer || !use.get().hasOneUse() ||
      !linalg::areElementwiseOpsFusable(&use))
    return false;
  // Neither repeat work for each run, nor for each element of a broadcast.
  if (constants.contains(use.get()) && !constants.contains(user.getResult(0)))
    return false;
  if (fuse::pd::getNumElements(fuse::pd::getShape(use.get())) !=
          fuse::pd::getNumElements(fuse::pd::getShape(user.getResult(0))) &&
      !user.getMatchingIndexingMap(&use).isPermutation())
    return false;
  return producer.getBody()->getOperations().size() +
             user.getBody()->getOperations().size() <=
         maxBodySize;
}

void fuse::groupGenerics(Block &block) {
  DenseSet<Value> constants = findConstants(block);
  IRRewriter rewriter(block.getParent()->getContext());
  for (GenericOp user : llvm::to_vector(block.getOps<GenericOp>())) {
    for (int64_t index = 0; index < user.getNumDpsInputs();) {
      OpOperand &use = user->getOpOperand(index);
      rewriter.setInsertionPoint(user);
      FailureOr<linalg::ElementwiseOpFusionResult> merged;
      if (shouldMerge(use, constants))
        merged = linalg::fuseElementwiseOps(rewriter, &use);
      if (failed(merged)) {
        ++index;
        continue;
      }
      Operation *producer = use.get().getDefiningOp();
      Value result = merged->fusedOp->getResult(0);
      constants.erase(use.get());
      if (constants.erase(user.getResult(0)))
        constants.insert(result);
      rewriter.replaceOp(user, result);
      rewriter.eraseOp(producer);
      user = cast<GenericOp>(merged->fusedOp);
    }
  }
}

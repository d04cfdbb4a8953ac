//===- SelectKernels.cpp - From pd to kernel calls and linalg -------------===//

#include "fuse/Lowering/SelectKernels.h"

#include "Attention.h"
#include "Generic.h"
#include "Views.h"
#include "fuse/Dialect/FuseOps.h"
#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

void fuse::insertLoweringDialects(DialectRegistry &registry) {
  registry.insert<FuseDialect, arith::ArithDialect, cf::ControlFlowDialect,
                  linalg::LinalgDialect, math::MathDialect, scf::SCFDialect,
                  tensor::TensorDialect>();
}

static LogicalResult checkSizesAreNamed(Operation *op, TypeRange types) {
  for (Type type : types)
    if (!isa<RankedTensorType>(type) ||
        llvm::is_contained(getShape(type), Dim::unknown()))
      return op->emitOpError()
             << "uses " << type << "; to compile it, every value must be a "
             << "ranked tensor whose dynamic sizes are named in #pd.dims";
  return success();
}

/// The ops' verifiers do not see an argument that no op reads.
static bool isElementType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return !integer.isSigned() &&
           llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return type.isF64() || getComputeType(type).isF32();
}

/// Names every op that is missing at once.
static LogicalResult checkNothingIsOpaque(func::FuncOp function) {
  SetVector<StringRef> names;
  function.walk([&](OpaqueOp op) {
    if (names.empty() || !op->hasAttr("supported"))
      names.insert(op.getOpType());
  });
  if (names.empty())
    return success();
  return emitError(function.getLoc())
         << (names.size() > 1 ? "unsupported ops '" : "unsupported op '")
         << llvm::join(names, "', '") << "'";
}

static LogicalResult checkLowerable(func::FuncOp function) {
  if (failed(checkNothingIsOpaque(function)))
    return failure();
  if (!function.getBody().hasOneBlock())
    return function.emitOpError("must have exactly one block to be compiled");
  if (failed(checkSizesAreNamed(function, function.getArgumentTypes())) ||
      failed(checkSizesAreNamed(function, function.getResultTypes())))
    return failure();
  for (Value input : function.getArguments())
    if (!isElementType(getElementType(input)))
      return function.emitOpError()
             << "takes elements of unsupported type " << getElementType(input);
  for (Operation &op : function.front().without_terminator()) {
    if (!isa_and_present<PdDialect>(op.getDialect()))
      return op.emitOpError("cannot be compiled: only pd ops can");
    if (failed(checkDropoutId(&op)))
      return failure();
    if (!isa<MaskStepOp>(op) &&
        failed(checkSizesAreNamed(&op, op.getResultTypes())))
      return failure();
  }
  return success();
}

/// Adds what the verifiers could not decide to the function's entry checks, so
/// that no view reaches outside its tensor.
static void recordAssumptions(func::FuncOp function) {
  Shape assumptions;
  if (auto known = function->getAttrOfType<DimsAttr>(assumptionsAttrName))
    assumptions = known.getValues();
  auto assume = [&](const Dim &margin) {
    if (!margin.isAtLeast(0) && !llvm::is_contained(assumptions, margin))
      assumptions.push_back(margin);
  };
  for (Operation &op : function.front()) {
    for (Value result : op.getResults())
      if (!isa<MaskType>(result.getType()))
        llvm::for_each(getShape(result), assume);
    if (auto slice = dyn_cast<SliceOp>(op))
      llvm::for_each(slice.getMargins(), assume);
    if (auto reshape = dyn_cast<ReshapeOp>(op)) {
      Dim excess = getNumElements(getShape(reshape.getX())) -
                   getNumElements(getShape(reshape.getOut()));
      assume(excess);
      assume(0 - excess);
    }
  }
  if (!assumptions.empty())
    function->setAttr(assumptionsAttrName,
                      DimsAttr::get(function.getContext(), assumptions));
}

/// Not `isOpTriviallyDead`, since a check must not keep unused work alive.
static void eraseUnused(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (op.use_empty() && &op != block.getTerminator())
      op.erase();
}

static void lowerOps(Block &block) {
  for (Operation *op = &block.front(); op != block.getTerminator();) {
    if (!isa<PdDialect>(op->getDialect()) ||
        isa<ParameterOp, ConstantOp, FullOp, MaskStepOp>(op)) {
      op = op->getNextNode();
      continue;
    }
    // New ops go after this one, so those of a decomposition come next.
    LocBuilder b(op->getLoc(), op->getNextNode());
    for (auto lower :
         {lowerToKernelCall, decompose, lowerGradient, lowerElementwise,
          lowerPrimitive, lowerRotary, lowerDropout}) {
      Values results = lower(b, op);
      if (results.empty())
        continue;
      for (auto [old, replacement] : llvm::zip_equal(op->getResults(), results))
        if (replacement)
          old.replaceAllUsesWith(replacement);
      break;
    }
    Operation *next = op->getNextNode();
    if (op->use_empty())
      op->erase();
    op = next;
  }
}

/// The runtime hands out each result's buffer, so none may be shared.
static void isolateResults(func::ReturnOp end) {
  LocBuilder b(end.getLoc(), end);
  DenseSet<Value> taken;
  for (OpOperand &result : end->getOpOperands()) {
    Layout layout = Layout::of(result.get());
    if (!layout.isWhole() ||
        !isa_and_present<CallOp, linalg::GenericOp, EmbeddingGradOp>(
            layout.base.getDefiningOp()) ||
        !taken.insert(layout.base).second)
      result.set(buildCopy(b, result.get()));
  }
}

LogicalResult fuse::selectKernels(func::FuncOp function) {
  if (failed(checkLowerable(function)))
    return failure();
  Block &block = function.front();
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance;
  // What the whole masks assume must hold for their rows to equal them.
  eraseUnused(block);
  recordAssumptions(function);
  splitMasks(block);
  eliminateCommonSubExpressions(rewriter, dominance, function);
  eraseUnused(block);
  lowerOps(block);
  isolateResults(cast<func::ReturnOp>(block.getTerminator()));
  eraseUnused(block);

  // Bodies hold their splats as scalars. The splats still in use need memory.
  for (FullOp full : llvm::to_vector(block.getOps<FullOp>())) {
    LocBuilder b(full.getLoc(), full);
    full.replaceAllUsesWith(buildCopy(b, full));
  }
  groupGenerics(block);
  eraseUnused(block);
  return success();
}

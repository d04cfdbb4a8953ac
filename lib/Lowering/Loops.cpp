//===- Loops.cpp - A linalg.generic as a function over a range ------------===//

#include "Loops.h"

#include "LoopEmitter.h"
#include "fuse/Dialect/FuseOps.h"
#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

namespace {
class GenericEmitter final : public LoopEmitter {
public:
  GenericEmitter(linalg::GenericOp op, LoopFunction &out);

private:
  void emitElement() override;
  SmallVector<Value> getPosition(OpOperand &operand);
  Value emitReduction(ArrayRef<unsigned> loops, Value accumulator);
  Value emitBody(Value accumulator);
  void lowerInBody(Operation *nested);

  linalg::GenericOp op;
  SmallVector<unsigned> reductions;
};
} // namespace

GenericEmitter::GenericEmitter(linalg::GenericOp op, LoopFunction &out)
    : LoopEmitter(op.getContext(), out), op(op) {
  extents.resize(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands())
    for (auto [expr, size] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                   getShape(operand.get())))
      if (auto loop = dyn_cast<AffineDimExpr>(expr))
        extents[loop.getPosition()] = size;

  out.count = 1;
  out.cost = op.getBody()->getOperations().size();
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    if (extents[loop] == 1)
      continue;
    bool isParallel = kind == utils::IteratorType::parallel;
    (isParallel ? parallel : reductions).push_back(loop);
    Dim &total = isParallel ? out.count : out.cost;
    total = total * extents[loop];
  }
}

SmallVector<Value> GenericEmitter::getPosition(OpOperand &operand) {
  return llvm::map_to_vector(
      op.getMatchingIndexingMap(&operand).getResults(), [&](AffineExpr expr) {
        auto loop = dyn_cast<AffineDimExpr>(expr);
        return loop ? indices[loop.getPosition()] : getSize(0);
      });
}

void GenericEmitter::emitElement() {
  OpOperand &destination = *op.getDpsInitOperand(0);
  Value initial;
  if (auto fill = destination.get().getDefiningOp<linalg::FillOp>())
    initial = b.clone(*fill.value().getDefiningOp())->getResult(0);
  store(emitReduction(reductions, initial), op.getResult(0),
        getPosition(destination));
}

Value GenericEmitter::emitReduction(ArrayRef<unsigned> loops,
                                    Value accumulator) {
  if (loops.empty())
    return emitBody(accumulator);
  Value zero = getSize(0), extent = getSize(extents[loops.front()]);
  return scf::ForOp::create(
             b, zero, extent, getSize(1), accumulator,
             [&](OpBuilder &, Location, Value index, ValueRange carried) {
               indices[loops.front()] = index;
               scf::YieldOp::create(
                   b, emitReduction(loops.drop_front(), carried[0]));
             })
      .getResult(0);
}

Value GenericEmitter::emitBody(Value accumulator) {
  IRMapping mapping;
  for (OpOperand *input : op.getDpsInputOperands())
    mapping.map(op.getMatchingBlockArgument(input),
                load(input->get(), getPosition(*input)));
  if (accumulator)
    mapping.map(op.getRegionOutputArgs()[0], accumulator);

  // The copy of the terminator follows the result through the replacements.
  SmallVector<Operation *> copies;
  for (Operation &original : *op.getBody())
    b.clone(original, mapping)->walk([&](Operation *nested) {
      copies.push_back(nested);
    });
  Operation *yield = copies.pop_back_val();
  for (Operation *copy : copies)
    lowerInBody(copy);
  Value result = yield->getOperand(0);
  yield->erase();
  return result;
}

/// Replaces the ops that make sense only inside a linalg.generic.
void GenericEmitter::lowerInBody(Operation *nested) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(nested);
  Value replacement;
  if (auto index = dyn_cast<linalg::IndexOp>(nested)) {
    replacement = indices[index.getDim()];
  } else if (auto size = dyn_cast<SizeOp>(nested)) {
    replacement = getSize(size.getValue().getValue());
  } else if (auto extract = dyn_cast<tensor::ExtractOp>(nested)) {
    replacement = load(extract.getTensor(), extract.getIndices());
  } else if (isa<UnrealizedConversionCastOp>(nested)) {
    replacement = nested->getOperand(0);
  } else if (isa<arith::FPToSIOp, arith::FPToUIOp>(nested)) {
    // Out of range these give poison, which would defeat an index's check.
    replacement = LLVM::FreezeOp::create(b, b.clone(*nested)->getResult(0));
  } else if (auto check = dyn_cast<cf::AssertOp>(nested)) {
    auto branch = scf::IfOp::create(b, check.getArg(), /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.elseBlock());
    Value one = arith::ConstantIntOp::create(b, b.getI32Type(), 1);
    LLVM::StoreOp::create(b, one, getPointer({{}, check.getMsg()}));
  } else {
    return;
  }
  if (replacement)
    nested->getResult(0).replaceAllUsesWith(replacement);
  nested->erase();
}

bool fuse::hasLoops(Operation *op) {
  return isa<linalg::GenericOp, CumsumOp, EmbeddingGradOp, PutAlongAxisOp>(op);
}

LoopFunction fuse::emitLoops(Operation *op, bool oneElement) {
  op->getContext()->loadDialect<LLVM::LLVMDialect>();
  LoopFunction result;
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    GenericEmitter(generic, result).emit(oneElement);
  else if (isa<EmbeddingGradOp>(op))
    emitEmbeddingGrad(op, result, oneElement);
  else
    emitLanes(op, result, oneElement);
  return result;
}

//===- Loops.cpp - A linalg.generic as a function over a range ------------===//

#include "Loops.h"

#include "Views.h"
#include "fuse/Dialect/FuseOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

/// Signless, and a byte for a bool.
static Type getMemoryType(Value tensor) {
  Type type = getElementType(tensor);
  if (isa<FloatType>(type))
    return type;
  return IntegerType::get(type.getContext(),
                          std::max(type.getIntOrFloatBitWidth(), 8U));
}

namespace {
class LoopEmitter {
public:
  LoopEmitter(linalg::GenericOp op, LoopFunction &out);
  void emit(bool oneElement);

private:
  Value addArgument(Type type);
  Value getSize(const Dim &size);
  Value getPointer(LoopFunction::Pointer pointer);
  Value getAddress(Value tensor, ValueRange at);
  Value load(Value tensor, ValueRange at);
  SmallVector<Value> getPosition(OpOperand &operand);

  void emitLoop(Value from, Value to, function_ref<void(Value)> body);
  void setIndices(Value position, ArrayRef<unsigned> loops);
  void emitRows(Value begin, Value end);
  void emitElement();
  Value emitReduction(ArrayRef<unsigned> loops, Value accumulator);
  Value emitBody(Value accumulator);
  void lowerInBody(Operation *nested);

  linalg::GenericOp op;
  LoopFunction &out;
  LocBuilder b;
  /// By loop. Loops of size 1 are in neither list, and their index is 0.
  Shape extents;
  SmallVector<Value> indices;
  SmallVector<unsigned> parallel, reductions;
  SmallVector<Value> scalarArguments, pointerArguments;
};
} // namespace

LoopEmitter::LoopEmitter(linalg::GenericOp op, LoopFunction &out)
    : op(op), out(out), b(UnknownLoc::get(op.getContext()), op.getContext()),
      extents(op.getNumLoops()) {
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

Value LoopEmitter::addArgument(Type type) {
  func::FuncOp function = *out.function;
  DictionaryAttr attributes;
  if (isa<LLVM::LLVMPointerType>(type))
    attributes = b.getDictionaryAttr(b.getNamedAttr(
        LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr()));
  (void)function.insertArgument(function.getNumArguments(), type, attributes,
                                b.getLoc());
  return function.getArguments().back();
}

Value LoopEmitter::getSize(const Dim &size) {
  if (std::optional<int64_t> constant = size.getConstant())
    return arith::ConstantIndexOp::create(b, *constant);
  size_t index = llvm::find(out.scalars, size) - out.scalars.begin();
  if (index == out.scalars.size()) {
    out.scalars.push_back(size);
    scalarArguments.push_back(addArgument(b.getIndexType()));
  }
  return scalarArguments[index];
}

Value LoopEmitter::getPointer(LoopFunction::Pointer pointer) {
  for (auto [known, argument] : llvm::zip(out.pointers, pointerArguments))
    if (known.tensor == pointer.tensor && known.fault == pointer.fault)
      return argument;
  out.pointers.push_back(pointer);
  return pointerArguments.emplace_back(
      addArgument(LLVM::LLVMPointerType::get(b.getContext())));
}

Value LoopEmitter::getAddress(Value tensor, ValueRange at) {
  Layout layout = Layout::of(tensor);
  Value offset = getSize(0);
  for (auto [index, size, stride] : llvm::zip(at, layout.sizes, layout.strides))
    if (size != 1)
      offset = arith::AddIOp::create(
          b, offset, arith::MulIOp::create(b, index, getSize(stride)));
  Value base = getPointer({tensor, {}});
  Value wide = arith::IndexCastOp::create(b, b.getI64Type(), offset);
  return LLVM::GEPOp::create(b, base.getType(), getMemoryType(tensor), base,
                             wide);
}

Value LoopEmitter::load(Value tensor, ValueRange at) {
  Type type = getMemoryType(tensor);
  Value element = LLVM::LoadOp::create(b, type, getAddress(tensor, at));
  if (!getElementType(tensor).isInteger(1))
    return element;
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, element,
                               arith::ConstantIntOp::create(b, type, 0));
}

SmallVector<Value> LoopEmitter::getPosition(OpOperand &operand) {
  return llvm::map_to_vector(
      op.getMatchingIndexingMap(&operand).getResults(), [&](AffineExpr expr) {
        auto loop = dyn_cast<AffineDimExpr>(expr);
        return loop ? indices[loop.getPosition()] : getSize(0);
      });
}

void LoopEmitter::emitLoop(Value from, Value to,
                           function_ref<void(Value)> body) {
  auto loop = scf::ForOp::create(b, from, to, getSize(1));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVar());
}

void LoopEmitter::setIndices(Value position, ArrayRef<unsigned> loops) {
  for (unsigned loop : llvm::reverse(loops)) {
    if (loop == loops.front()) {
      indices[loop] = position;
      break;
    }
    Value extent = getSize(extents[loop]);
    indices[loop] = arith::RemUIOp::create(b, position, extent);
    position = arith::DivUIOp::create(b, position, extent);
  }
}

/// Divides once for each row, so that the inner loop can be vectorized.
void LoopEmitter::emitRows(Value begin, Value end) {
  Value width = getSize(extents[parallel.back()]);
  Value firstRow = arith::DivUIOp::create(b, begin, width);
  Value endRow = arith::CeilDivUIOp::create(b, end, width);
  emitLoop(firstRow, endRow, [&](Value row) {
    setIndices(row, ArrayRef(parallel).drop_back());
    Value start = arith::MulIOp::create(b, row, width);
    Value from = arith::SubIOp::create(b, begin, start);
    from = arith::MaxSIOp::create(b, from, getSize(0));
    Value to = arith::SubIOp::create(b, end, start);
    emitLoop(from, arith::MinSIOp::create(b, to, width), [&](Value column) {
      indices[parallel.back()] = column;
      emitElement();
    });
  });
}

void LoopEmitter::emitElement() {
  OpOperand &destination = *op.getDpsInitOperand(0);
  Value initial;
  if (auto fill = destination.get().getDefiningOp<linalg::FillOp>())
    initial = b.clone(*fill.value().getDefiningOp())->getResult(0);
  Value element = emitReduction(reductions, initial);
  if (element.getType().isInteger(1))
    element = arith::ExtUIOp::create(b, b.getI8Type(), element);
  LLVM::StoreOp::create(b, element,
                        getAddress(op.getResult(0), getPosition(destination)));
}

Value LoopEmitter::emitReduction(ArrayRef<unsigned> loops, Value accumulator) {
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

Value LoopEmitter::emitBody(Value accumulator) {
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
void LoopEmitter::lowerInBody(Operation *nested) {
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

void LoopEmitter::emit(bool oneElement) {
  out.function =
      func::FuncOp::create(b.getLoc(), "loops", b.getFunctionType({}, {}));
  b.setInsertionPointToStart(out.function->addEntryBlock());
  Value begin = addArgument(b.getIndexType());
  Value end = addArgument(b.getIndexType());
  indices.assign(extents.size(), getSize(0));
  if (oneElement || parallel.empty()) {
    setIndices(begin, parallel);
    emitElement();
  } else {
    emitRows(begin, end);
  }
  func::ReturnOp::create(b);
}

LoopFunction fuse::emitLoops(Operation *generic, bool oneElement) {
  generic->getContext()->loadDialect<LLVM::LLVMDialect>();
  LoopFunction result;
  LoopEmitter(cast<linalg::GenericOp>(generic), result).emit(oneElement);
  return result;
}

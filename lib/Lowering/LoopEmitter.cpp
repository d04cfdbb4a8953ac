//===- LoopEmitter.cpp - What all loop functions share --------------------===//

#include "LoopEmitter.h"

#include "Views.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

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

void LoopEmitter::store(Value element, Value tensor, ValueRange at) {
  if (element.getType().isInteger(1))
    element = arith::ExtUIOp::create(b, b.getI8Type(), element);
  LLVM::StoreOp::create(b, element, getAddress(tensor, at));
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

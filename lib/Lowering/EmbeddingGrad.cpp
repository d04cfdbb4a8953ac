//===- EmbeddingGrad.cpp - The loops of pd.embedding_grad -----------------===//
//
// The unit of parallel work is a strip of columns. It takes the ids in order,
// so no sum depends on the threads.
//
//===----------------------------------------------------------------------===//

#include "Generic.h"
#include "LoopEmitter.h"

#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

namespace {
class StripEmitter final : public LoopEmitter {
public:
  StripEmitter(EmbeddingGradOp op, LoopFunction &out, int64_t stripWidth)
      : LoopEmitter(op.getContext(), out), op(op), stripWidth(stripWidth),
        table(getShape(op.getType())), numIds(getShape(op.getIds())[0]) {
    out.count = Dim::floorDiv(table[1] + (stripWidth - 1), stripWidth);
    out.cost = (table[0] + numIds) * stripWidth;
    extents = {out.count};
    parallel = {0};
  }

private:
  void emitElement() override;

  EmbeddingGradOp op;
  int64_t stripWidth;
  Shape table;
  Dim numIds;
};
} // namespace

void StripEmitter::emitElement() {
  Value zero = getSize(0), rows = getSize(table[0]);
  Value first = arith::MulIOp::create(b, indices[0], getSize(stripWidth));
  Value end = arith::AddIOp::create(b, first, getSize(stripWidth));
  end = arith::MinSIOp::create(b, end, getSize(table[1]));
  emitLoop(zero, rows, [&](Value row) {
    emitLoop(first, end, [&](Value column) {
      store(buildNumber(b, getElementType(op), 0), op, {row, column});
    });
  });
  emitLoop(zero, getSize(numIds), [&](Value source) {
    // An id that is out of range has already failed the run.
    Value row = arith::IndexCastOp::create(b, b.getIndexType(),
                                           load(op.getIds(), source));
    Value valid =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ult, row, rows);
    scf::IfOp::create(b, valid, [&](OpBuilder &, Location) {
      emitLoop(first, end, [&](Value column) {
        Value term = load(op.getOutGrad(), {source, column});
        Value sum = arith::AddFOp::create(b, load(op, {row, column}), term);
        store(sum, op, {row, column});
      });
      scf::YieldOp::create(b);
    });
  });
}

void fuse::emitEmbeddingGrad(Operation *op, LoopFunction &out,
                             bool oneElement) {
  // A GPU's threads take neighbouring columns, and a CPU's whole cache lines.
  StripEmitter(cast<EmbeddingGradOp>(op), out, oneElement ? 1 : 64)
      .emit(oneElement);
}

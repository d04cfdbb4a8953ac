//===- Lanes.cpp - Ops that walk along one axis in order ------------------===//
//
// As a linalg.generic, a running sum or a scatter would take quadratic time.
// Here the unit of parallel work is a lane: all the elements along the axis.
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
class LaneEmitter final : public LoopEmitter {
public:
  LaneEmitter(Operation *op, LoopFunction &out);

private:
  void emitElement() override;
  void emitRunningSum(CumsumOp sum);
  void emitScatter(PutAlongAxisOp put);

  SmallVector<Value> at(Value position) const;
  /// These take and give a compute type.
  Value read(Value tensor, Value position);
  void write(Value element, Value position);

  Value result;
  int64_t axis;
};
} // namespace

LaneEmitter::LaneEmitter(Operation *op, LoopFunction &out)
    : LoopEmitter(op->getContext(), out), result(op->getResult(0)),
      axis(normalizeAxis(op->getAttrOfType<IntegerAttr>("axis").getInt(),
                         getRank(result))) {
  extents = getShape(result);
  out.count = 1;
  out.cost = extents[axis] + getShape(op->getOperands().back())[axis];
  for (int64_t loop : llvm::seq(std::ssize(extents))) {
    if (loop == axis || extents[loop] == 1)
      continue;
    parallel.push_back(loop);
    out.count = out.count * extents[loop];
  }
}

SmallVector<Value> LaneEmitter::at(Value position) const {
  SmallVector<Value> place = indices;
  place[axis] = position;
  return place;
}

Value LaneEmitter::read(Value tensor, Value position) {
  return toComputeType(b, load(tensor, at(position)));
}

void LaneEmitter::write(Value element, Value position) {
  Type type = getElementType(result);
  store(isa<FloatType>(type) ? convertFloat(b, element, type) : element, result,
        at(position));
}

void LaneEmitter::emitRunningSum(CumsumOp sum) {
  // A long running sum in f32 loses too many digits.
  Type element = getElementType(result), compute = getComputeType(element);
  Type wide = isa<FloatType>(element) ? b.getF64Type() : compute;
  Value zero = getSize(0), length = getSize(extents[axis]);
  scf::ForOp::create(
      b, zero, length, getSize(1), buildNumber(b, wide, 0),
      [&](OpBuilder &, Location, Value position, ValueRange before) {
        Value term = convertFloat(b, read(sum.getX(), position), wide);
        Value total = combine(b, "add", element, before[0], term);
        write(convertFloat(b, total, compute), position);
        scf::YieldOp::create(b, total);
      });
}

void LaneEmitter::emitScatter(PutAlongAxisOp put) {
  Value zero = getSize(0), length = getSize(extents[axis]);
  emitLoop(zero, length, [&](Value position) {
    store(load(put.getArr(), at(position)), result, at(position));
  });
  emitLoop(zero, getSize(getShape(put.getValues())[axis]), [&](Value source) {
    // An index that is out of range has already failed the run.
    Value target = arith::IndexCastOp::create(b, b.getIndexType(),
                                              read(put.getIndices(), source));
    Value valid =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ult, target, length);
    scf::IfOp::create(b, valid, [&](OpBuilder &, Location) {
      Value element = read(put.getValues(), source);
      if (put.getReduce() != "assign")
        element = combine(b, put.getReduce(), getElementType(result),
                          read(result, target), element);
      write(element, target);
      scf::YieldOp::create(b);
    });
  });
}

void LaneEmitter::emitElement() {
  if (auto sum = result.getDefiningOp<CumsumOp>())
    emitRunningSum(sum);
  else
    emitScatter(result.getDefiningOp<PutAlongAxisOp>());
}

void fuse::emitLanes(Operation *op, LoopFunction &out, bool oneElement) {
  LaneEmitter(op, out).emit(oneElement);
}

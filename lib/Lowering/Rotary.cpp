//===- Rotary.cpp - Rotary embedding as one pass over memory --------------===//
//
// Each row is cut into blocks, so that all columns of a block find their
// partners at one distance. The inner loop then reads consecutive elements.
//
//===----------------------------------------------------------------------===//

#include "Generic.h"
#include "Views.h"

#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using namespace mlir::arith;

namespace {
/// Builds one element of the result, inside a body over [..., blocks, block].
class RotaryBody {
public:
  RotaryBody(LocBuilder &b, RotaryOp op, int64_t block);
  Value build(Value own, Value sin, Value cos);

private:
  Value select(Value condition, Value x, Value y) {
    return SelectOp::create(b, condition, x, y);
  }
  Value isBelow(Value x, int64_t limit) {
    return CmpIOp::create(b, CmpIPredicate::slt, x, buildSize(b, limit));
  }
  Value add(Value x, Value y) { return AddIOp::create(b, x, y); }
  /// Reads the current row of `tensor`, which broadcasts.
  Value read(Value tensor, Value column);

  LocBuilder &b;
  RotaryOp op;
  SmallVector<Value> row;
  /// The block's first column, and the element's distance from it.
  Value start, offset;
};
} // namespace

RotaryBody::RotaryBody(LocBuilder &b, RotaryOp op, int64_t block)
    : b(b), op(op) {
  for (int64_t dim : llvm::seq(getRank(op) + 1))
    row.push_back(linalg::IndexOp::create(b, dim));
  offset = row.pop_back_val();
  start = MulIOp::create(b, row.pop_back_val(), buildSize(b, block));
}

Value RotaryBody::read(Value tensor, Value column) {
  Shape shape = getShape(tensor);
  auto at = llvm::to_vector(ArrayRef(row).take_back(shape.size() - 1));
  for (auto [index, size] : llvm::zip(at, shape))
    if (size == 1)
      index = buildSize(b, 0);
  at.push_back(column);
  return toComputeType(b, tensor::ExtractOp::create(b, tensor, at));
}

Value RotaryBody::build(Value own, Value sin, Value cos) {
  int64_t rotated = op.getRotaryDim(), half = rotated / 2;
  // Columns that pass through read the first block, and drop what they compute.
  Value isRotated = isBelow(start, rotated);
  Value first = select(isRotated, start, buildSize(b, 0));
  Value column = add(first, offset), leads, partner, pair;
  if (op.getUseNeoxRotaryStyle()) {
    Value one = buildSize(b, 1);
    leads = isBelow(AndIOp::create(b, column, one), 1);
    partner = XOrIOp::create(b, column, one);
  } else {
    leads = isBelow(first, half);
    Value back = buildSize(b, -half);
    partner = add(column, select(leads, buildSize(b, half), back));
    pair = add(column, select(leads, buildSize(b, 0), back));
  }
  auto scale = [&](Value element, Value table) -> Value {
    bool perPair = getShape(table).back() == half;
    return MulFOp::create(b, element, read(table, perPair ? pair : column));
  };
  Value other = read(op.getX(), partner);
  other = select(leads, NegFOp::create(b, other), other);
  Value turned = AddFOp::create(b, scale(own, cos), scale(other, sin));
  return select(isRotated, turned, own);
}

/// Gives both neighbours their own column, so that the table is read in order.
static Value spreadTable(LocBuilder &b, RotaryOp op, Value table) {
  Shape shape = getShape(table), pairs = shape;
  if (!op.getUseNeoxRotaryStyle() || shape.back() == op.getRotaryDim())
    return table;
  pairs.push_back(1);
  table = reshapeView(b, table, pairs);
  pairs.back() = 2;
  shape.back() = op.getRotaryDim();
  return reshapeView(b, expandView(b, table, pairs), shape);
}

Values fuse::lowerRotary(LocBuilder &b, Operation *op) {
  auto rotary = dyn_cast<RotaryOp>(op);
  if (!rotary)
    return {};
  int64_t width = rotary.getX().getType().getShape().back();
  int64_t rotated = rotary.getRotaryDim();
  int64_t block =
      std::gcd(width, rotary.getUseNeoxRotaryStyle() ? rotated : rotated / 2);
  Shape shape = getShape(rotary.getX()), blocked = shape;
  blocked.back() = width / block;
  blocked.push_back(block);
  Value x = reshapeView(b, rotary.getX(), blocked);
  Value sin = spreadTable(b, rotary, rotary.getSin());
  Value cos = spreadTable(b, rotary, rotary.getCos());
  Value out = buildMap(b, x.getType(), x, [&](ValueRange in) {
    return RotaryBody(b, rotary, block).build(in[0], sin, cos);
  });
  return {reshapeView(b, out, shape)};
}

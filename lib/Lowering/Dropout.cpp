//===- Dropout.cpp - Dropout and its gradient -----------------------------===//
//
// Both multiply by one mask, which each draws for itself from Philox4x32-10
// (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011).
// docs/dialect.md specifies the key and the counter.
//
//===----------------------------------------------------------------------===//

#include "Generic.h"

#include "fuse/Dialect/FuseOps.h"
#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <cmath>

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using namespace mlir::arith;

using Counter = std::array<Value, 4>;
using Key = std::array<Value, 2>;

static Value buildWord(LocBuilder &b, uint32_t word) {
  return ConstantIntOp::create(b, b.getI32Type(), static_cast<int32_t>(word));
}

static Value buildLong(LocBuilder &b, uint64_t value) {
  return ConstantIntOp::create(b, b.getI64Type(), static_cast<int64_t>(value));
}

/// The low and the high word of an i64.
static Key split(LocBuilder &b, Value value) {
  Value low = TruncIOp::create(b, b.getI32Type(), value);
  Value shifted = ShRUIOp::create(b, value, buildLong(b, 32));
  return {low, TruncIOp::create(b, b.getI32Type(), shifted)};
}

static Counter buildPhilox(LocBuilder &b, Counter counter, Key key) {
  constexpr int rounds = 10;
  Key multipliers = {buildWord(b, 0xD2511F53), buildWord(b, 0xCD9E8D57)};
  Key increments = {buildWord(b, 0x9E3779B9), buildWord(b, 0xBB67AE85)};
  auto mix = [&](Value x, Value y, Value z) -> Value {
    return XOrIOp::create(b, XOrIOp::create(b, x, y), z);
  };
  for (int round : llvm::seq(rounds)) {
    if (round > 0)
      key = {AddIOp::create(b, key[0], increments[0]),
             AddIOp::create(b, key[1], increments[1])};
    auto first = MulUIExtendedOp::create(b, counter[0], multipliers[0]);
    auto second = MulUIExtendedOp::create(b, counter[2], multipliers[1]);
    counter = {mix(second.getHigh(), counter[1], key[0]), second.getLow(),
               mix(first.getHigh(), counter[3], key[1]), first.getLow()};
  }
  return counter;
}

/// Inside a body: its element's number in row-major order, whatever the
/// strides.
static Value buildPosition(LocBuilder &b, ArrayRef<Dim> shape) {
  Value position = buildSize(b, 0);
  for (auto [axis, size] : llvm::enumerate(shape)) {
    position = MulIOp::create(b, position, buildSize(b, size));
    position = AddIOp::create(b, position, linalg::IndexOp::create(b, axis));
  }
  return IndexCastOp::create(b, b.getI64Type(), position);
}

/// Inside a body: the random word of its element.
static Value buildRandomWord(LocBuilder &b, ArrayRef<Dim> shape, Value seed,
                             Value step, uint32_t id) {
  Value position = buildPosition(b, shape);
  Key block = split(b, ShRUIOp::create(b, position, buildLong(b, 2)));
  Value stepWord = TruncIOp::create(b, b.getI32Type(), step);
  Counter counter = {block[0], block[1], stepWord, buildWord(b, id)};
  Counter words = buildPhilox(b, counter, split(b, seed));

  Value lane = AndIOp::create(b, position, buildLong(b, 3));
  Value word = words[0];
  for (uint64_t index : llvm::seq<uint64_t>(1, words.size())) {
    Value here =
        CmpIOp::create(b, CmpIPredicate::eq, lane, buildLong(b, index));
    word = SelectOp::create(b, here, words[index], word);
  }
  return word;
}

template <typename Op>
static Value buildDropout(LocBuilder &b, Op op) {
  Value x = op.getOperand();
  double p = op.getP().convertToDouble();
  bool upscales = op.getMode() == "upscale_in_train";
  if (op.getIsTest() || p == 0)
    return buildScale(b, x, upscales ? 1 : 1 - p);
  if (p == 1)
    return buildMap(b, x.getType(), {}, [&](ValueRange) {
      return buildNumber(b, getComputeType(getElementType(x)), 0);
    });

  Value state;
  if (!op.getFixSeed())
    state = RandomStateOp::create(b, getTensorType(Dim(2), b.getI64Type()));
  auto readState = [&](int64_t index, uint64_t fixed) -> Value {
    if (!state)
      return buildLong(b, fixed);
    return tensor::ExtractOp::create(b, state, buildSize(b, index));
  };
  return buildMap(b, x.getType(), x, [&](ValueRange in) -> Value {
    Value seed = readState(0, op.getSeed()), step = readState(1, 0);
    Value word =
        buildRandomWord(b, getShape(x), seed, step, state ? *op.getId() : 0);
    Value threshold = buildWord(b, static_cast<uint32_t>(std::ldexp(p, 32)));
    Value isKept = CmpIOp::create(b, CmpIPredicate::uge, word, threshold);
    Value kept = in[0];
    if (upscales)
      kept =
          MulFOp::create(b, kept, buildNumber(b, kept.getType(), 1 / (1 - p)));
    return SelectOp::create(b, isKept, kept, buildNumber(b, kept.getType(), 0));
  });
}

Values fuse::lowerDropout(LocBuilder &b, Operation *op) {
  if (auto dropout = dyn_cast<DropoutOp>(op))
    return {buildDropout(b, dropout)};
  if (auto gradient = dyn_cast<DropoutGradOp>(op))
    return {buildDropout(b, gradient)};
  return {};
}

template <typename Op>
static LogicalResult checkId(Op op) {
  if (!op || op.getIsTest() || op.getP().isZero() || op.getFixSeed() ||
      (op.getId() && llvm::isUInt<32>(*op.getId())))
    return success();
  return op.emitOpError("needs an id from 0 to 2^32 - 1 to draw its mask in "
                        "training mode; set is_test for inference");
}

LogicalResult fuse::checkDropoutId(Operation *op) {
  return failure(failed(checkId(dyn_cast<DropoutOp>(op))) ||
                 failed(checkId(dyn_cast<DropoutGradOp>(op))));
}

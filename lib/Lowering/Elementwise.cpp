//===- Elementwise.cpp - The meaning of the elementwise pd ops ------------===//

#include "Generic.h"

#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;
using namespace fuse;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace {
/// Builds one element of an op's result from those of its operands.
class ScalarBuilder {
public:
  ScalarBuilder(LocBuilder &b, Operation *op, ValueRange in)
      : b(b), op(op), in(in), type(pd::getElementType(op->getOperand(0))) {}

  Value build();

private:
  bool isFloat() const { return isa<FloatType>(type); }
  bool isUnsigned() const {
    return type.isUnsignedInteger() || type.isInteger(1);
  }
  Value number(double value) { return buildNumber(b, in[0].getType(), value); }

  template <typename Op, typename... Args>
  Value make(Args... args) {
    return Op::create(b, args...);
  }
  Value add(Value x, Value y) { return make<arith::AddFOp>(x, y); }
  Value multiply(Value x, Value y) { return make<arith::MulFOp>(x, y); }

  template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
  Value binary() {
    if (isFloat())
      return make<FloatOp>(in[0], in[1]);
    return isUnsigned() ? make<UnsignedOp>(in[0], in[1])
                        : make<SignedOp>(in[0], in[1]);
  }
  Value compare(CmpFPredicate ifFloat, CmpIPredicate ifSigned,
                CmpIPredicate ifUnsigned);
  Value absolute();
  Value getSafeDivisor();
  Value divideIntegers();
  Value remainder();
  Value raiseInteger();
  Value logarithm();
  Value sigmoid();
  Value gelu(bool approximate);
  Value convert(Type target);

  LocBuilder &b;
  Operation *op;
  ValueRange in;
  /// Of the first operand, as stored.
  Type type;
};
} // namespace

Value ScalarBuilder::compare(CmpFPredicate ifFloat, CmpIPredicate ifSigned,
                             CmpIPredicate ifUnsigned) {
  if (isFloat())
    return make<arith::CmpFOp>(ifFloat, in[0], in[1]);
  return make<arith::CmpIOp>(isUnsigned() ? ifUnsigned : ifSigned, in[0],
                             in[1]);
}

Value ScalarBuilder::absolute() {
  if (isFloat())
    return make<math::AbsFOp>(in[0]);
  return isUnsigned() ? in[0] : make<math::AbsIOp>(in[0]);
}

/// The processor traps on a divisor of 0, and on the lowest integer over -1.
/// Both divisors become 1.
Value ScalarBuilder::getSafeDivisor() {
  Value safe = make<arith::CmpIOp>(CmpIPredicate::ne, in[1], number(0));
  buildCheck(b, safe, "an integer is divided by zero");
  if (!isUnsigned())
    safe = make<arith::AndIOp>(
        safe, make<arith::CmpIOp>(CmpIPredicate::ne, in[1], number(-1)));
  return make<arith::SelectOp>(safe, in[1], number(1));
}

Value ScalarBuilder::divideIntegers() {
  Value divisor = getSafeDivisor();
  if (isUnsigned())
    return make<arith::DivUIOp>(in[0], divisor);
  Value negates = make<arith::CmpIOp>(CmpIPredicate::eq, in[1], number(-1));
  Value quotient = make<arith::DivSIOp>(in[0], divisor);
  return make<arith::SelectOp>(negates, make<arith::SubIOp>(number(0), in[0]),
                               quotient);
}

Value ScalarBuilder::remainder() {
  if (isUnsigned())
    return make<arith::RemUIOp>(in[0], getSafeDivisor());
  Value rest = isFloat() ? make<arith::RemFOp>(in[0], in[1])
                         : make<arith::RemSIOp>(in[0], getSafeDivisor());
  Value zero = number(0);
  auto less = [&](Value x, Value y) {
    return isFloat() ? make<arith::CmpFOp>(CmpFPredicate::OLT, x, y)
                     : make<arith::CmpIOp>(CmpIPredicate::slt, x, y);
  };
  Value isNegative = less(in[1], zero), above = less(zero, rest);
  Value signsDiffer =
      make<arith::SelectOp>(isNegative, above, less(rest, zero));
  return make<arith::SelectOp>(signsDiffer,
                               combine(b, "add", type, rest, in[1]), rest);
}

/// Squares and multiplies, for each bit of the exponent.
Value ScalarBuilder::raiseInteger() {
  using namespace arith;
  Value zero = number(0), one = number(1);
  Value width = number(type.getIntOrFloatBitWidth());
  auto step = [&](OpBuilder &, Location, Value bit, ValueRange carried) {
    Value power = carried[0], square = carried[1];
    Value isSet = make<TruncIOp>(b.getI1Type(), make<ShRUIOp>(in[1], bit));
    power = make<SelectOp>(isSet, make<MulIOp>(power, square), power);
    scf::YieldOp::create(b, ValueRange{power, make<MulIOp>(square, square)});
  };
  Value power =
      scf::ForOp::create(b, zero, width, one, ValueRange{one, in[0]}, step)
          .getResult(0);
  if (isUnsigned())
    return power;
  // Only 1 and -1 have a negative power that is no fraction.
  Value isFraction = make<CmpIOp>(CmpIPredicate::ne, absolute(), one);
  isFraction =
      make<AndIOp>(isFraction, make<CmpIOp>(CmpIPredicate::slt, in[1], zero));
  return make<SelectOp>(isFraction, zero, power);
}

/// A GPU's `logf` can be a unit off. A cast to an integer would show that, as
/// in T5's position buckets, so every device rounds the f64 result instead.
Value ScalarBuilder::logarithm() {
  Value wide = make<math::LogOp>(convertFloat(b, in[0], b.getF64Type()));
  return convertFloat(b, wide, in[0].getType());
}

Value ScalarBuilder::sigmoid() {
  Value one = number(1);
  return make<arith::DivFOp>(
      one, add(make<math::ExpOp>(make<arith::NegFOp>(in[0])), one));
}

Value ScalarBuilder::gelu(bool approximate) {
  Value x = in[0], step;
  if (approximate) {
    Value cube = multiply(multiply(x, x), x);
    Value inner = add(x, multiply(cube, number(0.044715)));
    step = make<math::TanhOp>(
        multiply(inner, number(std::sqrt(2 / std::numbers::pi))));
  } else {
    step = make<math::ErfOp>(multiply(x, number(1 / std::numbers::sqrt2)));
  }
  Value half = multiply(x, number(0.5));
  return multiply(half, add(step, number(1)));
}

Value ScalarBuilder::convert(Type target) {
  Value x = in[0];
  Type to = getComputeType(target);
  if (to == x.getType())
    return x;
  if (to.isInteger(1))
    return isFloat() ? make<arith::CmpFOp>(CmpFPredicate::UNE, x, number(0))
                     : make<arith::CmpIOp>(CmpIPredicate::ne, x, number(0));
  if (isa<FloatType>(to)) {
    if (isFloat())
      return convertFloat(b, x, to);
    return isUnsigned() ? make<arith::UIToFPOp>(to, x)
                        : make<arith::SIToFPOp>(to, x);
  }
  if (isFloat())
    return target.isUnsignedInteger() ? make<arith::FPToUIOp>(to, x)
                                      : make<arith::FPToSIOp>(to, x);
  if (to.getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return make<arith::TruncIOp>(to, x);
  return isUnsigned() ? make<arith::ExtUIOp>(to, x)
                      : make<arith::ExtSIOp>(to, x);
}

Value ScalarBuilder::build() {
  using namespace arith;
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](pd::AbsOp) { return absolute(); })
      .Case([&](pd::CosOp) { return make<math::CosOp>(in[0]); })
      .Case([&](pd::ErfOp) { return make<math::ErfOp>(in[0]); })
      .Case([&](pd::ExpOp) { return make<math::ExpOp>(in[0]); })
      .Case([&](pd::LogOp) { return logarithm(); })
      .Case([&](pd::SinOp) { return make<math::SinOp>(in[0]); })
      .Case([&](pd::SqrtOp) { return make<math::SqrtOp>(in[0]); })
      .Case([&](pd::TanhOp) { return make<math::TanhOp>(in[0]); })
      .Case([&](pd::PowOp) {
        return isFloat() ? make<math::PowFOp>(in[0], in[1]) : raiseInteger();
      })
      .Case([&](pd::RemainderOp) { return remainder(); })
      .Case([&](pd::CeilOp) { return make<math::CeilOp>(in[0]); })
      .Case([&](pd::FloorOp) { return make<math::FloorOp>(in[0]); })
      .Case([&](pd::RoundOp) { return make<math::RoundEvenOp>(in[0]); })
      .Case([&](pd::Log1pOp) { return make<math::Log1pOp>(in[0]); })
      .Case([&](pd::ReluOp) { return make<MaximumFOp>(in[0], number(0)); })
      .Case([&](pd::SigmoidOp) { return sigmoid(); })
      .Case([&](pd::SiluOp) { return multiply(in[0], sigmoid()); })
      .Case([&](pd::GeluOp form) { return gelu(form.getApproximate()); })
      .Case([&](pd::CastOp cast) { return convert(pd::getElementType(cast)); })
      .Case([&](pd::AddOp) { return binary<AddFOp, AddIOp>(); })
      .Case([&](pd::SubtractOp) { return binary<SubFOp, SubIOp>(); })
      .Case([&](pd::MultiplyOp) { return binary<MulFOp, MulIOp>(); })
      .Case([&](pd::DivideOp) {
        return isFloat() ? make<DivFOp>(in[0], in[1]) : divideIntegers();
      })
      .Case(
          [&](pd::MaximumOp) { return binary<MaximumFOp, MaxSIOp, MaxUIOp>(); })
      .Case(
          [&](pd::MinimumOp) { return binary<MinimumFOp, MinSIOp, MinUIOp>(); })
      .Case([&](pd::LogicalAndOp) { return make<AndIOp>(in[0], in[1]); })
      .Case([&](pd::LogicalOrOp) { return make<OrIOp>(in[0], in[1]); })
      .Case([&](pd::LogicalNotOp) { return make<XOrIOp>(in[0], number(1)); })
      .Case([&](pd::IsnanOp) {
        return make<CmpFOp>(CmpFPredicate::UNO, in[0], in[0]);
      })
      .Case([&](pd::EqualOp) {
        return compare(CmpFPredicate::OEQ, CmpIPredicate::eq,
                       CmpIPredicate::eq);
      })
      .Case([&](pd::LessThanOp) {
        return compare(CmpFPredicate::OLT, CmpIPredicate::slt,
                       CmpIPredicate::ult);
      })
      .Case([&](pd::LessEqualOp) {
        return compare(CmpFPredicate::OLE, CmpIPredicate::sle,
                       CmpIPredicate::ule);
      })
      .Case([&](pd::WhereOp) { return make<SelectOp>(in[0], in[1], in[2]); })
      .DefaultUnreachable("an elementwise op has no scalar form");
}

Values fuse::lowerElementwise(LocBuilder &b, Operation *op) {
  if (!op->hasTrait<pd::ElementwiseTrait>())
    return {};
  return {buildMap(
      b, op->getResult(0).getType(), op->getOperands(),
      [&](ValueRange in) { return ScalarBuilder(b, op, in).build(); })};
}

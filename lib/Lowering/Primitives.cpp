//===- Primitives.cpp - The meaning of the other primitive pd ops ---------===//

#include "Generic.h"
#include "Views.h"

#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using arith::CmpIPredicate;

using Indices = SmallVector<Value>;

/// Inside a body: where its element lies in the result.
static Indices getIndices(LocBuilder &b, int64_t rank) {
  return llvm::map_to_vector(llvm::seq(rank), [&](int64_t dim) -> Value {
    return linalg::IndexOp::create(b, dim);
  });
}

static Value extract(LocBuilder &b, Value tensor, ValueRange indices) {
  return toComputeType(b, tensor::ExtractOp::create(b, tensor, indices));
}

/// Unlike a select, this evaluates only one side.
static Value choose(LocBuilder &b, Value condition,
                    function_ref<Value()> ifTrue,
                    function_ref<Value()> ifFalse) {
  auto yield = [&](function_ref<Value()> side) {
    return
        [&b, side](OpBuilder &, Location) { scf::YieldOp::create(b, side()); };
  };
  return scf::IfOp::create(b, condition, yield(ifTrue), yield(ifFalse))
      .getResult(0);
}

static Value lowerArange(LocBuilder &b, ArangeOp op) {
  return buildMap(b, op.getType(), {}, [&](ValueRange) -> Value {
    return arith::IndexCastOp::create(b, getElementType(op),
                                      getIndices(b, 1)[0]);
  });
}

static Value lowerSizes(LocBuilder &b, SizesOp op) {
  Shape sizes = op.getValues().getValues();
  Type type = getTensorType(Dim(std::ssize(sizes)), getElementType(op));
  Value flat = buildMap(b, type, {}, [&](ValueRange) -> Value {
    Value index = getIndices(b, 1)[0], chosen = buildSize(b, 0);
    for (auto [position, size] : llvm::enumerate(sizes)) {
      Value here = arith::CmpIOp::create(b, CmpIPredicate::eq, index,
                                         buildSize(b, position));
      chosen = arith::SelectOp::create(b, here, buildSize(b, size), chosen);
    }
    return arith::IndexCastOp::create(b, getElementType(op), chosen);
  });
  return reshapeView(b, flat, getShape(op.getType()));
}

/// Finds the input that holds an element by binary search.
static Value readConcatenated(LocBuilder &b, ValueRange inputs, int64_t axis,
                              const Indices &indices) {
  if (inputs.size() == 1)
    return extract(b, inputs[0], indices);
  size_t half = inputs.size() / 2;
  Dim length;
  for (Value input : inputs.take_front(half))
    length = length + getShape(input)[axis];
  Value boundary = buildSize(b, length);
  return choose(
      b, arith::CmpIOp::create(b, CmpIPredicate::slt, indices[axis], boundary),
      [&] {
        return readConcatenated(b, inputs.take_front(half), axis, indices);
      },
      [&] {
        Indices shifted = indices;
        shifted[axis] = arith::SubIOp::create(b, indices[axis], boundary);
        return readConcatenated(b, inputs.drop_front(half), axis, shifted);
      });
}

static Value lowerConcat(LocBuilder &b, ConcatOp op) {
  int64_t rank = getRank(op);
  return buildMap(b, op.getType(), {}, [&](ValueRange) {
    return readConcatenated(b, op.getInputs(),
                            normalizeAxis(op.getAxis(), rank),
                            getIndices(b, rank));
  });
}

/// Counts a negative index from the end, and fails the run if it is then out of
/// range. Returns the index, and whether it is valid.
static std::pair<Value, Value> checkIndex(LocBuilder &b, Value given,
                                          const Dim &length) {
  Value size = buildSize(b, length);
  Value index = arith::IndexCastOp::create(b, b.getIndexType(), given);
  Value negative =
      arith::CmpIOp::create(b, CmpIPredicate::slt, index, buildSize(b, 0));
  index = arith::SelectOp::create(b, negative,
                                  arith::AddIOp::create(b, index, size), index);
  Value valid = arith::CmpIOp::create(b, CmpIPredicate::ult, index, size);
  buildCheck(b, valid, "an index is out of range for size " + length.str());
  return {index, valid};
}

/// Reads `x` where `count` of the indices, from `first` on, are a user's data.
static Value readChecked(LocBuilder &b, Value x, Indices indices, int64_t first,
                         int64_t count) {
  Shape shape = getShape(x);
  Value allValid = buildNumber(b, b.getI1Type(), 1);
  for (int64_t axis : llvm::seq(first, first + count)) {
    auto [index, valid] = checkIndex(b, indices[axis], shape[axis]);
    allValid = arith::AndIOp::create(b, allValid, valid);
    indices[axis] = index;
  }
  return choose(
      b, allValid, [&] { return extract(b, x, indices); },
      [&] { return buildNumber(b, getComputeType(getElementType(x)), 0); });
}

static Value lowerGather(LocBuilder &b, GatherOp op) {
  int64_t axis = normalizeAxis(op.getAxis(), getRank(op.getX()));
  return buildMap(b, op.getType(), {}, [&](ValueRange) {
    Indices indices = getIndices(b, getRank(op));
    Value *first = indices.begin() + axis;
    Value *last = first + getRank(op.getIndex());
    Value chosen = extract(b, op.getIndex(), ArrayRef(first, last));
    indices.insert(indices.erase(first, last), chosen);
    return readChecked(b, op.getX(), indices, axis, 1);
  });
}

static Value lowerGatherNd(LocBuilder &b, GatherNdOp op) {
  int64_t outer = getRank(op.getIndex()) - 1;
  int64_t depth = op.getIndex().getType().getShape().back();
  return buildMap(b, op.getType(), {}, [&](ValueRange) {
    Indices position = getIndices(b, getRank(op)), indices;
    for (int64_t axis : llvm::seq(depth)) {
      Indices coordinate(position.begin(), position.begin() + outer);
      coordinate.push_back(buildSize(b, axis));
      indices.push_back(extract(b, op.getIndex(), coordinate));
    }
    indices.append(position.begin() + outer, position.end());
    return readChecked(b, op.getX(), indices, 0, depth);
  });
}

static Value lowerTake(LocBuilder &b, TakeAlongAxisOp op) {
  int64_t axis = normalizeAxis(op.getAxis(), getRank(op));
  return buildMap(b, op.getType(), op.getIndices(), [&](ValueRange in) {
    Indices indices = getIndices(b, getRank(op));
    indices[axis] = in[0];
    return readChecked(b, op.getArr(), indices, axis, 1);
  });
}

/// The op itself stays for `emitLoops`, which takes its indices as checked.
static void checkIndices(OpOperand &indices, int64_t axis) {
  Operation *op = indices.getOwner();
  LocBuilder b(op->getLoc(), op);
  Shape shape = getShape(op->getResult(0));
  Dim length = shape[normalizeAxis(axis, std::ssize(shape))];
  Type type = getTensorType(getShape(indices.get()), b.getI64Type());
  indices.set(buildMap(b, type, indices.get(), [&](ValueRange in) -> Value {
    return arith::IndexCastOp::create(b, b.getI64Type(),
                                      checkIndex(b, in[0], length).first);
  }));
}

static Dim countReduced(Value x, ArrayRef<int64_t> axes) {
  Shape shape = getShape(x);
  Dim count = 1;
  for (int64_t axis : axes)
    count = count * shape[axis];
  return count;
}

/// Sums the product of `factors` over `axes`, and divides it by `divisor`.
static Value buildSum(LocBuilder &b, ValueRange factors, ArrayRef<int64_t> axes,
                      const Dim &divisor = 1) {
  Type element = getElementType(factors[0]), compute = getComputeType(element);
  bool isFloat = isa<FloatType>(element);
  // A long running sum in f32 loses too many digits.
  constexpr int64_t longestInF32 = 4096;
  bool isLong = !Dim(longestInF32).isAtLeast(countReduced(factors[0], axes));
  Type wide = isFloat && isLong ? b.getF64Type() : compute;

  Value sum = buildReduction(
      b, factors, axes, buildNumber(b, wide, 0), [&](ValueRange in) -> Value {
        Value term = in[0];
        for (Value factor : in.drop_front().drop_back())
          term = isFloat ? Value(arith::MulFOp::create(b, term, factor))
                         : Value(arith::MulIOp::create(b, term, factor));
        if (!isFloat)
          return arith::AddIOp::create(b, in.back(), term);
        // LLVM vectorizes a sum only if it may reorder it.
        return arith::AddFOp::create(b, in.back(), convertFloat(b, term, wide),
                                     arith::FastMathFlags::reassoc);
      });
  if (wide == element && divisor == 1)
    return sum;
  return buildMap(
      b, getTensorType(getShape(sum), element), sum, [&](ValueRange in) {
        if (!isFloat)
          return in[0];
        Value count = arith::SIToFPOp::create(
            b, wide,
            arith::IndexCastOp::create(b, b.getI64Type(),
                                       buildSize(b, divisor)));
        return convertFloat(b, arith::DivFOp::create(b, in[0], count), compute);
      });
}

static Value buildFold(LocBuilder &b, Value x, ArrayRef<int64_t> axes,
                       StringRef how) {
  Type element = getElementType(x);
  Value folded = buildReduction(
      b, x, axes, buildIdentity(b, how, element),
      [&](ValueRange in) { return combine(b, how, element, in[1], in[0]); });
  if (getElementType(folded) == element)
    return folded;
  return buildMap(b, getTensorType(getShape(folded), element), folded,
                  [](ValueRange in) { return in[0]; });
}

template <typename Op>
static Value lowerReduction(LocBuilder &b, Op op) {
  Value x = op.getX();
  auto axes = llvm::map_to_vector(op.getAxis(), [&](int64_t axis) {
    return normalizeAxis(axis, getRank(x));
  });
  Value result = isa<MaxOp>(*op)    ? buildFold(b, x, axes, "amax")
                 : isa<MinOp>(*op)  ? buildFold(b, x, axes, "amin")
                 : isa<ProdOp>(*op) ? buildFold(b, x, axes, "mul")
                 : isa<MeanOp>(*op)
                     ? buildSum(b, x, axes, countReduced(x, axes))
                     : buildSum(b, x, axes);
  return reshapeView(b, result, getShape(op.getType()));
}

/// Views both operands as [..., M, N, K], and sums their product over K.
static Value lowerMatmul(LocBuilder &b, MatmulOp op) {
  Value rows = matrixView(b, op.getX(), op.getTransposeX());
  Value columns = matrixView(b, op.getY(), !op.getTransposeY());
  Shape space = getShape(op.getType());
  space.push_back(getShape(rows).back());
  auto spread = [&](Value matrix, int64_t missingAxis) {
    Shape shape = getShape(matrix);
    shape.insert(shape.end() + missingAxis + 1, 1);
    return expandView(b, reshapeView(b, matrix, shape), space);
  };
  Value product =
      buildSum(b, {spread(rows, -2), spread(columns, -3)}, getRank(op));
  return buildScale(b, product, op.getAlpha().convertToDouble());
}

Values fuse::lowerPrimitive(LocBuilder &b, Operation *op) {
  if (auto put = dyn_cast<PutAlongAxisOp>(op))
    checkIndices(put.getIndicesMutable(), put.getAxis());
  if (auto gradient = dyn_cast<EmbeddingGradOp>(op))
    checkIndices(gradient.getIdsMutable(), /*axis=*/0);
  Value result =
      TypeSwitch<Operation *, Value>(op)
          .Case([&](ArangeOp arange) { return lowerArange(b, arange); })
          .Case([&](SizesOp sizes) { return lowerSizes(b, sizes); })
          .Case([&](ReshapeOp reshape) {
            return reshapeView(b, reshape.getX(), getShape(reshape.getType()));
          })
          .Case([&](ExpandOp expand) {
            return expandView(b, expand.getX(), getShape(expand.getType()));
          })
          .Case([&](TransposeOp transpose) {
            return transposeView(b, transpose.getX(), transpose.getPerm());
          })
          .Case([&](SliceOp slice) {
            return sliceView(b, slice.getX(), slice.getStarts().getValues(),
                             slice.getSteps(), getShape(slice.getType()));
          })
          .Case([&](ConcatOp concat) { return lowerConcat(b, concat); })
          .Case([&](GatherOp gather) { return lowerGather(b, gather); })
          .Case([&](GatherNdOp gather) { return lowerGatherNd(b, gather); })
          .Case([&](TakeAlongAxisOp take) { return lowerTake(b, take); })
          .Case<SumOp, MeanOp, MaxOp, MinOp, ProdOp>(
              [&](auto reduction) { return lowerReduction(b, reduction); })
          .Case([&](MatmulOp matmul) { return lowerMatmul(b, matmul); })
          .Default(Value());
  return result ? Values{result} : Values();
}

//===- KernelCalls.cpp - pd ops as calls of the kernels' C ABI ------------===//
//
// Each operand becomes a view that meets its field's contract in kernels.h, by
// a copy if it must.
//
//===----------------------------------------------------------------------===//

#include "KernelCalls.h"

#include "Attention.h"
#include "Generic.h"
#include "Views.h"

#include "fuse/Dialect/FuseOps.h"
#include "fuse/Dialect/PdOps.h"
#include "fuse/kernels.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

ValueRange fuse::buildCall(LocBuilder &b, StringRef kernel,
                           ArrayRef<Field> inputs, ArrayRef<Field> outputs,
                           ArrayRef<NamedAttribute> options) {
  SmallVector<StringRef> names;
  auto collect = [&](ArrayRef<Field> fields) {
    SmallVector<Value> values;
    for (auto [name, value] : fields) {
      if (!value)
        continue;
      names.push_back(name);
      values.push_back(value);
    }
    return values;
  };
  SmallVector<Value> ins = collect(inputs), outs = collect(outputs);
  return CallOp::create(b, ValueRange(outs).getTypes(), kernel,
                        b.getStrArrayAttr(names), ins, outs,
                        b.getDictionaryAttr(options))
      .getResults();
}

static Value emptyLike(LocBuilder &b, Value x, ArrayRef<Dim> shape) {
  return EmptyOp::create(b, getTensorType(shape, getElementType(x)));
}

Value fuse::conform(LocBuilder &b, Value x,
                    function_ref<bool(const Layout &)> accepts) {
  if (!x)
    return x;
  Layout layout = Layout::of(x);
  if (layout.isContiguous())
    return reshapeView(b, x, layout.sizes);
  bool ascending = llvm::all_of(
      layout.strides, [](const Dim &stride) { return stride.isAtLeast(0); });
  return ascending && accepts(layout) ? x : buildCopy(b, x);
}

Value fuse::asRows(LocBuilder &b, Value x) {
  return conform(b, x,
                 [](const Layout &view) { return view.strides.back() == 1; });
}

static Value asMatrices(LocBuilder &b, Value x) {
  return conform(b, x, [](const Layout &view) {
    auto isDense = [&](int64_t inner, int64_t outer) {
      return view.strides.end()[inner] == 1 &&
             view.strides.end()[outer].isAtLeast(view.sizes.end()[inner]);
    };
    return isDense(-1, -2) || isDense(-2, -1);
  });
}

/// Merges the dimensions before `axis` into one, and the rest into another.
static Value flatten(LocBuilder &b, Value x, int64_t axis) {
  Shape shape = getShape(x);
  return reshapeView(b, x,
                     {getNumElements(ArrayRef(shape).take_front(axis)),
                      getNumElements(ArrayRef(shape).drop_front(axis))});
}

static Value buildGemm(LocBuilder &b, Value x, Value y, Value bias,
                       FuseActivation activation, ArrayRef<Dim> resultShape) {
  Shape shape(resultShape);
  if (getRank(y) == 2) {
    // All batches share the matrix, so their rows make one product.
    x = flatten(b, x, getRank(x) - 1);
    shape = {getShape(x).front(), shape.back()};
  }
  auto prepare = [&](Value operand) {
    Shape batched(shape.begin(), shape.end() - 2), own = getShape(operand);
    batched.append(own.end() - 2, own.end());
    return expandView(b, asMatrices(b, operand), batched);
  };
  Value out = buildCall(
      b, "gemm",
      {{"a", prepare(x)}, {"b", prepare(y)}, {"bias", asRows(b, bias)}},
      Field("out", emptyLike(b, x, shape)),
      b.getNamedAttr("activation", b.getI32IntegerAttr(activation)))[0];
  return reshapeView(b, out, resultShape);
}

static Values lowerMatmul(LocBuilder &b, MatmulOp op) {
  Value x = matrixView(b, op.getX(), op.getTransposeX());
  Value y = matrixView(b, op.getY(), op.getTransposeY());
  Value product = buildGemm(b, x, y, /*bias=*/{}, FUSE_ACTIVATION_NONE,
                            getShape(op.getType()));
  return {buildScale(b, product, op.getAlpha().convertToDouble())};
}

static Values lowerLinear(LocBuilder &b, FusedGemmEpilogueOp op) {
  auto activation = StringSwitch<FuseActivation>(op.getActivation())
                        .Case("relu", FUSE_ACTIVATION_RELU)
                        .Case("gelu", FUSE_ACTIVATION_GELU_ERF)
                        .Case("gelu_tanh", FUSE_ACTIVATION_GELU_TANH)
                        .Default(FUSE_ACTIVATION_NONE);
  Value x = matrixView(b, op.getX(), op.getTransX());
  Value y = matrixView(b, op.getY(), op.getTransY());
  return {buildGemm(b, x, y, op.getBias(), activation, getShape(op.getType()))};
}

template <typename Op>
static Values lowerNorm(LocBuilder &b, Op op, Value residual = {},
                        Value bias = {}) {
  int64_t axis = normalizeAxis(op.getBeginNormAxis(), getRank(op.getX()));
  Value x = asRows(b, flatten(b, op.getX(), axis));
  if (residual)
    residual = asRows(b, flatten(b, residual, axis));
  bool needsSum = residual && !op->getResult(1).use_empty();
  auto empty = [&] { return emptyLike(b, x, getShape(x)); };
  SmallVector<NamedAttribute> options{
      b.getNamedAttr("epsilon", op.getEpsilonAttr())};
  if (isa<RmsNormOp, FusedRmsNormOp>(*op))
    options.push_back(b.getNamedAttr("rms", b.getUnitAttr()));
  ValueRange rows = buildCall(
      b, "layer_norm",
      {{"x", x},
       {"residual", residual},
       {"bias", asRows(b, bias)},
       {"scale", asRows(b, op.getScale())},
       {"shift", asRows(b, op.getBias())}},
      {{"out", empty()}, {"sum", needsSum ? empty() : Value()}}, options);
  Values results;
  for (Value result : rows)
    results.push_back(reshapeView(b, result, getShape(op.getX())));
  results.resize(op->getNumResults());
  return results;
}

Values fuse::lowerToKernelCall(LocBuilder &b, Operation *op) {
  Type element = getElementType(op->getResult(0));
  if (!getComputeType(element).isF32() ||
      getRank(op->getResult(0)) > FUSE_MAX_RANK)
    return {};
  return TypeSwitch<Operation *, Values>(op)
      .Case([&](MatmulOp matmul) { return lowerMatmul(b, matmul); })
      .Case([&](FusedGemmEpilogueOp gemm) { return lowerLinear(b, gemm); })
      .Case([&](FlashAttnOp flash) { return lowerAttention(b, flash); })
      .Case<LayerNormOp, RmsNormOp>(
          [&](auto norm) { return lowerNorm(b, norm); })
      .Case<FusedLayerNormOp, FusedRmsNormOp>([&](auto norm) {
        return lowerNorm(b, norm, norm.getResidual(), norm.getXBias());
      })
      .Case(
          [&](SkipLayerNormOp norm) { return lowerNorm(b, norm, norm.getY()); })
      .Default(Values());
}

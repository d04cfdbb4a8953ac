//===- PdFusedOps.cpp - Verifiers and type inference of the fused ops -----===//

#include "Inference.h"

using namespace mlir;
using namespace fuse::pd;

using Types = SmallVectorImpl<Type>;

/// The shape of a linear layer's result.
template <typename Adaptor>
static FailureOr<Shape> inferLinear(Adaptor op, EmitError emitError) {
  if (failed(checkElementTypes(op.getOperands(), emitError)))
    return failure();
  if (getRank(op.getY()) != 2)
    return fail(emitError, "y is ", toString(getShape(op.getY())),
                ", expected a matrix");
  return inferProduct(op.getX(), op.getY(), op.getTransX(), op.getTransY(),
                      emitError);
}

LogicalResult FusedGemmEpilogueOp::inferTypes(Adaptor op, EmitError emitError,
                                              Types &types) {
  FailureOr<Shape> shape = inferLinear(op, emitError);
  if (failed(shape) ||
      failed(checkShape("bias", op.getBias(), shape->back(), emitError)))
    return failure();
  if (!llvm::is_contained({"none", "relu", "gelu", "gelu_tanh"},
                          op.getActivation()))
    return fail(emitError, "has activation '", op.getActivation(),
                "', expected 'none', 'relu', 'gelu' or 'gelu_tanh'");
  types.push_back(getTensorType(*shape, getElementType(op.getX())));
  return success();
}

LogicalResult FusedGemmEpilogueGradOp::inferTypes(Adaptor op,
                                                  EmitError emitError,
                                                  Types &types) {
  FailureOr<Shape> shape = inferLinear(op, emitError);
  if (failed(shape) ||
      failed(checkShape("out_grad", op.getOutGrad(), *shape, emitError)))
    return failure();
  types.append({op.getX().getType(), op.getY().getType(),
                getTensorType(shape->back(), getElementType(op.getX()))});
  return success();
}

LogicalResult SkipLayerNormOp::inferTypes(Adaptor op, EmitError emitError,
                                          Types &types) {
  if (failed(checkRequiredSegments(op.getProperties().operandSegmentSizes, 2,
                                   emitError)))
    return failure();
  types.append(2, op.getX().getType());
  return failure(
      failed(checkElementTypes(op.getOperands(), emitError)) ||
      failed(checkShape("y", op.getY(), getShape(op.getX()), emitError)) ||
      failed(checkNorm(op.getX(), op.getScale(), op.getBias(),
                       op.getBeginNormAxis(), emitError)));
}

LogicalResult RmsNormOp::inferTypes(Adaptor op, EmitError emitError,
                                    Types &types) {
  return inferNorm(op, emitError, types);
}

template <typename Adaptor>
static LogicalResult inferResidualNorm(Adaptor op, EmitError emitError,
                                       Types &types) {
  if (failed(checkRequiredSegments(op.getProperties().operandSegmentSizes, 2,
                                   emitError)))
    return failure();
  Shape shape = getShape(op.getX());
  int64_t axis = op.getBeginNormAxis();
  if (failed(checkElementTypes(op.getOperands(), emitError)) ||
      failed(checkShape("residual", op.getResidual(), shape, emitError)) ||
      failed(
          checkNorm(op.getX(), op.getScale(), op.getBias(), axis, emitError)))
    return failure();
  types.append(2, op.getX().getType());
  Dim width = getNumElements(
      ArrayRef(shape).drop_front(normalizeAxis(axis, std::ssize(shape))));
  return op.getXBias() ? checkShape("x_bias", op.getXBias(), width, emitError)
                       : success();
}

LogicalResult FusedLayerNormOp::inferTypes(Adaptor op, EmitError emitError,
                                           Types &types) {
  return inferResidualNorm(op, emitError, types);
}

LogicalResult FusedRmsNormOp::inferTypes(Adaptor op, EmitError emitError,
                                         Types &types) {
  return inferResidualNorm(op, emitError, types);
}

static LogicalResult checkRotaryTable(StringRef name, Value table, Value x,
                                      int64_t rotated, EmitError emitError) {
  Type element = getElementType(table), own = getElementType(x);
  if (element != own && !(element.isF32() && (own.isF16() || own.isBF16())))
    return fail(emitError, name, " has elements of type ", element,
                ", but x has ", own);
  Shape shape = getShape(table), rows = getShape(x);
  rows.pop_back();
  if (shape.empty() ||
      (shape.back() != rotated && shape.back() != rotated / 2) ||
      !broadcastsTo(ArrayRef(shape).drop_back(), rows))
    return fail(emitError, name, " is ", toString(shape), ", expected ",
                rotated, " or ", rotated / 2,
                " columns after sizes that broadcast to ", toString(rows));
  return success();
}

LogicalResult RotaryOp::inferTypes(Adaptor op, EmitError emitError,
                                   Types &types) {
  Shape shape = getShape(op.getX());
  if (shape.empty() || !shape.back().getConstant())
    return fail(emitError, "x is ", toString(shape),
                ", expected a static last size");
  int64_t rotated = op.getRotaryDim();
  if (rotated <= 0 || rotated % 2 != 0 || !shape.back().isAtLeast(rotated))
    return fail(emitError, "has rotary_dim ", rotated,
                ", expected an even number from 2 to ", shape.back().str());
  types.push_back(op.getX().getType());
  auto check = [&](StringRef name, Value table) {
    return checkRotaryTable(name, table, op.getX(), rotated, emitError);
  };
  return failure(failed(check("sin", op.getSin())) ||
                 failed(check("cos", op.getCos())));
}

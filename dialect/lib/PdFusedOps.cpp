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

//===- PdGradOps.cpp - Verifiers and type inference of the gradient ops ---===//

#include "Inference.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

using Types = SmallVectorImpl<Type>;

LogicalResult pd::detail::inferGradient(Value forward, Value outGrad,
                                        EmitError emitError, Types &types) {
  types.push_back(forward.getType());
  return failure(
      failed(checkElementTypes({forward, outGrad}, emitError)) ||
      failed(checkShape("out_grad", outGrad, getShape(forward), emitError)));
}

LogicalResult SoftmaxGradOp::inferTypes(Adaptor op, EmitError emitError,
                                        Types &types) {
  if (failed(checkAxis(op.getAxis(), getRank(op.getOut()), emitError)))
    return failure();
  return detail::inferGradient(op.getOut(), op.getOutGrad(), emitError, types);
}

template <typename Adaptor>
static LogicalResult inferNormGradients(Adaptor op, size_t numWeights,
                                        EmitError emitError, Types &types) {
  Value x = op.getX();
  int64_t axis = op.getBeginNormAxis();
  if (failed(checkElementTypes(op.getOperands(), emitError)) ||
      failed(checkNorm(x, op.getScale(), /*bias=*/{}, axis, emitError)) ||
      failed(pd::detail::inferGradient(x, op.getOutGrad(), emitError, types)))
    return failure();
  Shape shape = getShape(x);
  Dim width = getNumElements(
      ArrayRef(shape).drop_front(normalizeAxis(axis, getRank(x))));
  types.append(numWeights, getTensorType(width, getElementType(x)));
  return success();
}

LogicalResult LayerNormGradOp::inferTypes(Adaptor op, EmitError emitError,
                                          Types &types) {
  return inferNormGradients(op, /*numWeights=*/2, emitError, types);
}

LogicalResult RmsNormGradOp::inferTypes(Adaptor op, EmitError emitError,
                                        Types &types) {
  return inferNormGradients(op, /*numWeights=*/1, emitError, types);
}

LogicalResult EmbeddingGradOp::verify() {
  Shape table = getShape(getWeightGrad()), rows = getShape(getIds());
  if (table.size() != 2)
    return emitOpError() << "the result is " << toString(table)
                         << ", expected a matrix";
  rows.push_back(table.back());
  return checkShape("out_grad", getOutGrad(), rows,
                    [&] { return emitOpError(); });
}

LogicalResult DropoutGradOp::verify() {
  return checkDropout(getP(), getMode(), [&] { return emitOpError(); });
}

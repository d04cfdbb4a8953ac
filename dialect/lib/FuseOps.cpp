//===- FuseOps.cpp - What kernel selection leaves beside linalg -----------===//

#include "fuse/Dialect/FuseOps.h"

using namespace mlir;
using namespace fuse;

#include "fuse/Dialect/FuseDialect.cpp.inc"

#define GET_OP_CLASSES
#include "fuse/Dialect/FuseOps.cpp.inc"

void FuseDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "fuse/Dialect/FuseOps.cpp.inc"
      >();
}

LogicalResult ViewOp::verify() {
  if (std::ssize(getStrides().getDims()) != getType().getRank())
    return emitOpError("needs one stride for each dimension of the result");
  if (getBase().getDefiningOp<ViewOp>())
    return emitOpError("must view a whole tensor, not another view");
  return success();
}

LogicalResult CallOp::verify() {
  if (getFields().size() != getNumOperands())
    return emitOpError("needs one field for each operand");
  return success();
}

//===- FuseOps.h - What kernel selection leaves beside linalg ---*- C++ -*-===//

#ifndef FUSE_DIALECT_FUSEOPS_H
#define FUSE_DIALECT_FUSEOPS_H

#include "fuse/Dialect/PdAttributes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "fuse/Dialect/FuseDialect.h.inc"

#define GET_OP_CLASSES
#include "fuse/Dialect/FuseOps.h.inc"

#endif // FUSE_DIALECT_FUSEOPS_H

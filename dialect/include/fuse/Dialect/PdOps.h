//===- PdOps.h - Paddle-like tensor ops -------------------------*- C++ -*-===//

#ifndef FUSE_DIALECT_PDOPS_H
#define FUSE_DIALECT_PDOPS_H

#include "fuse/Dialect/PdAttributes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace fuse::pd {

/// Starts a diagnostic that says why an op is invalid.
using EmitError = llvm::function_ref<mlir::InFlightDiagnostic()>;

/// Each element of the result depends on one of each operand, which broadcast.
template <typename Op>
struct ElementwiseTrait : mlir::OpTrait::TraitBase<Op, ElementwiseTrait> {};

namespace detail {
using InferFn = llvm::function_ref<mlir::LogicalResult(EmitError)>;
/// Runs `infer`, with errors at `location` or, without one, dropped.
mlir::LogicalResult runInference(std::optional<mlir::Location> location,
                                 llvm::StringRef opName,
                                 mlir::ValueRange operands, InferFn infer);
bool areCompatible(mlir::TypeRange lhs, mlir::TypeRange rhs);
mlir::LogicalResult verifyResultTypes(mlir::Operation *op,
                                      mlir::TypeRange inferred);

mlir::LogicalResult inferBroadcast(mlir::ValueRange operands,
                                   mlir::Type elementType, EmitError emitError,
                                   llvm::SmallVectorImpl<mlir::Type> &types);
mlir::LogicalResult inferReduction(mlir::Value x, llvm::ArrayRef<int64_t> axes,
                                   bool keepdim, EmitError emitError,
                                   llvm::SmallVectorImpl<mlir::Type> &types);
mlir::LogicalResult inferGradient(mlir::Value forward, mlir::Value outGrad,
                                  EmitError emitError,
                                  llvm::SmallVectorImpl<mlir::Type> &types);
} // namespace detail
} // namespace fuse::pd

#define GET_OP_CLASSES
#include "fuse/Dialect/PdOps.h.inc"

#endif // FUSE_DIALECT_PDOPS_H

//===- Loops.h - A linalg.generic as a function over a range ----*- C++ -*-===//

#ifndef FUSE_LOWERING_LOOPS_H
#define FUSE_LOWERING_LOOPS_H

#include "fuse/Dialect/Shape.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace fuse {

/// A function that computes the result's elements from `begin` to `end`, in
/// row-major order. Those are its first two arguments. Static sizes and strides
/// are built in, so the equal layers of a model give equal functions.
struct LoopFunction {
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  /// A tensor's first element, or the int32 that a failed check sets to 1.
  struct Pointer {
    mlir::Value tensor;
    llvm::StringRef fault;
  };
  /// The other arguments, each kind in its order.
  llvm::SmallVector<Pointer> pointers;
  pd::Shape scalars;
  /// How many elements there are, and roughly how many operations each costs.
  pd::Dim count, cost;
};

/// Whether the op is a linalg.generic, or a pd op that linalg cannot express.
bool hasLoops(mlir::Operation *op);

/// With `oneElement` the function ignores `end`, as suits a GPU's thread.
LoopFunction emitLoops(mlir::Operation *op, bool oneElement);

} // namespace fuse

#endif // FUSE_LOWERING_LOOPS_H

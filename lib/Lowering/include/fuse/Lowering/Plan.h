//===- Plan.h - From kernel calls and linalg to a launch plan ---*- C++ -*-===//

#ifndef FUSE_LOWERING_PLAN_H
#define FUSE_LOWERING_PLAN_H

#include "fuse/Import/Weights.h"
#include "fuse/runtime/Program.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuse {

/// Compiles what `selectKernels` left. The image shares `weights`.
llvm::Expected<runtime::Image> buildImage(mlir::func::FuncOp function,
                                          std::shared_ptr<Weights> weights,
                                          FuseDevice device);

} // namespace fuse

#endif // FUSE_LOWERING_PLAN_H

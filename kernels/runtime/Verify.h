//===- Verify.h - Checks a plan before it is used ---------------*- C++ -*-===//

#ifndef FUSE_KERNELS_RUNTIME_VERIFY_H
#define FUSE_KERNELS_RUNTIME_VERIFY_H

#include "Plan.pb.h"
#include "fuse/runtime/Program.h"

namespace fuse::runtime {

/// Checks every index and enum, so that later code need not. What depends on
/// the sizes' values, such as a view's bounds, is checked for each shape.
plan::Plan parsePlan(const Image &image);

/// Fails if this CPU cannot run the plan's code.
void checkCpuTarget(const std::string &target);

} // namespace fuse::runtime

#endif // FUSE_KERNELS_RUNTIME_VERIFY_H

//===- CpuBackend.h - The CPU as a device -----------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CPU_CPUBACKEND_H
#define FUSE_KERNELS_CPU_CPUBACKEND_H

#include "common/Backend.h"

namespace fuse::kernels::cpu {

/// `threads` is as in FuseContextOptions.
std::unique_ptr<Backend> createBackend(int threads);

} // namespace fuse::kernels::cpu

#endif // FUSE_KERNELS_CPU_CPUBACKEND_H

//===- Grid.h - Runs a kernel's blocks --------------------------*- C++ -*-===//

#ifndef FUSE_TEST_SIM_DEVICE_GRID_H
#define FUSE_TEST_SIM_DEVICE_GRID_H

#include "device/Kernel.h"

#include <array>

namespace fuse::sim {

using Extent = std::array<uint32_t, 3>;

/// Runs one block after another. `arguments` points to each parameter's bytes.
/// Returns how many mma instructions the warps executed.
uint64_t runGrid(const Kernel &kernel, Extent grid, Extent block,
                 void **arguments, uint64_t dynamicSharedBytes);

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_DEVICE_GRID_H

//===- Memory.h - Host memory for tensors -----------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CPU_MEMORY_H
#define FUSE_KERNELS_CPU_MEMORY_H

#include "common/Backend.h"

#include <cstdlib>

namespace fuse::kernels::cpu {

inline constexpr int64_t cacheLineBytes = 64;

constexpr int64_t ceilDivide(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t roundUp(int64_t value, int64_t multiple) {
  return ceilDivide(value, multiple) * multiple;
}

/// Large allocations ask for huge pages.
Allocation allocateHost(size_t bytes);

/// Memory that one kernel after another uses. It only grows.
class Scratch {
public:
  /// Invalidates the previous result.
  std::byte *reserve(size_t bytes);

private:
  Allocation memory{nullptr, std::free};
  size_t capacity = 0;
};

} // namespace fuse::kernels::cpu

#endif // FUSE_KERNELS_CPU_MEMORY_H

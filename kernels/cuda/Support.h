//===- Support.h - Checked CUDA calls, and memory layout --------*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_SUPPORT_H
#define FUSE_KERNELS_CUDA_SUPPORT_H

#include "common/Views.h"
#include "fuse/runtime/Error.h"

#include <cuda_runtime_api.h>

#include <climits>
#include <cstdint>
#include <string>

namespace fuse::kernels::cuda {

/// `action` completes the sentence "CUDA failed to ...".
inline void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess)
    return;
  // Otherwise the program's next check of its own calls would find this error.
  cudaGetLastError();
  throw runtime::Error(status == cudaErrorMemoryAllocation ? FUSE_OUT_OF_MEMORY
                                                           : FUSE_DEVICE_ERROR,
                       "CUDA failed to " + std::string(action) + ": " +
                           cudaGetErrorString(status));
}

/// Narrows a count that CUDA or a kernel holds in 32 bits. A grid has the same
/// limit.
inline int narrow(int64_t count, const char *what) {
  if (count > INT_MAX)
    throw runtime::Error(FUSE_INVALID_ARGUMENT,
                         std::string("too many ") + what +
                             " for CUDA: " + std::to_string(count));
  return static_cast<int>(count);
}

constexpr int64_t ceilDiv(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// Queues `kernel` on a one-dimensional grid.
inline void launchKernel(const void *kernel, int64_t blocks, dim3 threads,
                         void **arguments, size_t sharedBytes,
                         cudaStream_t stream) {
  check(cudaLaunchKernel(kernel, dim3(narrow(blocks, "thread blocks")), threads,
                         arguments, sharedBytes, stream),
        "launch a kernel");
}

inline int64_t elementCount(const FuseView &view) {
  int64_t count = 1;
  for (int i = 0; i < view.rank; ++i)
    count *= view.sizes[i];
  return count;
}

/// The widest access that a thread can make.
constexpr int vectorBytes = 16;

/// The largest power of two, up to 256, that divides the address of every slice
/// along the first `dimensions` of `view`.
inline uint32_t sliceAlignment(const FuseView &view, int dimensions) {
  uintptr_t bits = reinterpret_cast<uintptr_t>(view.data) | 256;
  for (int i = 0; i < dimensions; ++i)
    if (view.sizes[i] > 1)
      bits |= view.strides[i] * getElementBytes(view.type);
  return bits & -bits;
}

/// Whether every row starts on a vector's boundary. True of an absent view.
inline bool hasAlignedRows(const FuseView &view) {
  return sliceAlignment(view, view.rank - 1) >= vectorBytes;
}

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_SUPPORT_H

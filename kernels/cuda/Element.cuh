//===- Element.cuh - Element types and vectors in kernels -------*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_ELEMENT_CUH
#define FUSE_KERNELS_CUDA_ELEMENT_CUH

#include "cuda/Support.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace fuse::kernels::cuda {

constexpr int warpLanes = 32;
constexpr unsigned allLanes = 0xffffffff;

template <typename T>
constexpr int vectorWidth = vectorBytes / sizeof(T);

/// Adjacent elements that move in one access.
template <typename T, int Width>
struct alignas(sizeof(T) * Width) Vector {
  T elements[Width];
};

/// A vector's elements, widened for arithmetic.
template <int Width>
struct Floats {
  float values[Width];

  template <typename T>
  static __device__ Floats load(const T *from) {
    auto vector = *reinterpret_cast<const Vector<T, Width> *>(from);
    Floats floats;
#pragma unroll
    for (int i = 0; i < Width; ++i)
      floats.values[i] = static_cast<float>(vector.elements[i]);
    return floats;
  }

  template <typename T>
  __device__ void store(T *to) const {
    Vector<T, Width> vector;
#pragma unroll
    for (int i = 0; i < Width; ++i)
      vector.elements[i] = static_cast<T>(values[i]);
    *reinterpret_cast<Vector<T, Width> *>(to) = vector;
  }

  __device__ void operator+=(const Floats &other) {
#pragma unroll
    for (int i = 0; i < Width; ++i)
      values[i] += other.values[i];
  }

  __device__ void operator*=(const Floats &other) {
#pragma unroll
    for (int i = 0; i < Width; ++i)
      values[i] *= other.values[i];
  }
};

/// Sums over aligned groups of `Lanes` lanes. Every lane gets its group's sum.
template <int Lanes>
__device__ float sumOverLanes(float value) {
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(allLanes, value, distance);
  return value;
}

/// Calls `visit` with a value of the C++ type of a kernel's element.
template <typename Visitor>
void visitElementType(FuseElementType type, Visitor visit) {
  if (type == FUSE_F16)
    visit(__half());
  else if (type == FUSE_BF16)
    visit(__nv_bfloat16());
  else
    visit(float());
}

/// Queues a kernel whose parameters are in one struct.
template <typename Params>
void launchKernel(void (*kernel)(Params), int64_t blocks, dim3 threads,
                  Params params, size_t sharedBytes, cudaStream_t stream) {
  void *arguments[] = {&params};
  launchKernel(reinterpret_cast<const void *>(kernel), blocks, threads,
               arguments, sharedBytes, stream);
}

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_ELEMENT_CUH

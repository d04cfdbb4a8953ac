//===- Ptx.cuh - Thin wrappers of PTX instructions --------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_PTX_CUH
#define FUSE_KERNELS_CUDA_PTX_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

namespace fuse::kernels::cuda::ptx {

inline __device__ uint32_t sharedAddress(const void *pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Starts to fill 16 bytes of shared memory: `bytes` of them from global
/// memory, and the rest with zeros.
inline __device__ void copyAsync(void *to, const void *from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(sharedAddress(to)), "l"(__cvta_generic_to_global(from)),
                 "r"(bytes)
               : "memory");
}

/// Waits for this thread's copies.
inline __device__ void waitForCopies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
}

/// Loads four matrices of 8 rows by 16 bytes. Lane i names row i % 8 of matrix
/// i / 8.
template <bool Transpose>
__device__ void loadMatrices(uint32_t (&to)[4], const void *row) {
#define FUSE_LDMATRIX(MODIFIER)                                                \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" MODIFIER ".shared.b16 "         \
               "{%0, %1, %2, %3}, [%4];"                                       \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])            \
               : "r"(sharedAddress(row))                                       \
               : "memory")
  if constexpr (Transpose)
    FUSE_LDMATRIX(".trans");
  else
    FUSE_LDMATRIX("");
#undef FUSE_LDMATRIX
}

/// c += a * b, where `a` has 16 rows, `b` has 8 columns, and the depth is 32
/// bytes of T. For float, the operands are TF32.
template <typename T>
__device__ void mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                    uint32_t b1) {
#define FUSE_MMA(SHAPE, TYPE)                                                  \
  asm volatile("mma.sync.aligned." SHAPE ".row.col.f32." TYPE "." TYPE ".f32 " \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "                \
               "{%0, %1, %2, %3};"                                             \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, __half>)
    FUSE_MMA("m16n8k16", "f16");
  else if constexpr (std::is_same_v<T, __nv_bfloat16>)
    FUSE_MMA("m16n8k16", "bf16");
  else
    FUSE_MMA("m16n8k8", "tf32");
#undef FUSE_MMA
}

/// Rounds two values to a 16-bit type, in one register.
template <typename T>
__device__ uint32_t packPair(float low, float high) {
  uint32_t pair;
  if constexpr (std::is_same_v<T, __half>)
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

inline __device__ uint32_t roundToTf32(float value) {
  uint32_t rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(value));
  return rounded;
}

inline __device__ float exp2(float value) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(value));
  return power;
}

} // namespace fuse::kernels::cuda::ptx

#endif // FUSE_KERNELS_CUDA_PTX_CUH

//===- Gemm.h - Strided, batched GEMMs with an epilogue ---------*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_GEMM_H
#define FUSE_KERNELS_CUDA_GEMM_H

#include "cuda/Matmul.h"

namespace fuse::kernels::cuda {

/// Reads `args.b`, never `args.packedB`.
void launchGemm(const FuseGemmArgs &args, Matmul &matmul, cudaStream_t stream);

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_GEMM_H

//===- Kernels.h - Launchers of our own CUDA kernels ------------*- C++ -*-===//
//
// Each takes valid arguments with an output that is not empty, queues its work
// on `stream`, and throws runtime::Error if it cannot.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_KERNELS_CUDA_KERNELS_H
#define FUSE_KERNELS_CUDA_KERNELS_H

#include "fuse/kernels.h"

#include <cuda_runtime_api.h>

#include <span>

namespace fuse::kernels::cuda {

/// `workspace` is device memory that the queued work may overwrite.
void launchAttention(const FuseAttentionArgs &args,
                     std::span<std::byte> workspace, cudaStream_t stream);

void launchLayerNorm(const FuseLayerNormArgs &args, cudaStream_t stream);

/// to = activation(from). Both are contiguous. `from` is either `to` itself or
/// one row, which every row of `to` takes.
void launchActivation(const FuseView &from, const FuseView &to,
                      FuseActivation activation, cudaStream_t stream);

/// Copies a matrix into one of the same sizes whose first stride is 1.
void launchPack(const FuseView &from, const FuseView &to, cudaStream_t stream);

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_KERNELS_H

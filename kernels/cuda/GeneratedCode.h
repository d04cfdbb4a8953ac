//===- GeneratedCode.h - Kernels that the compiler generated ----*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_GENERATEDCODE_H
#define FUSE_KERNELS_CUDA_GENERATEDCODE_H

#include "common/Backend.h"

#include <cuda_runtime_api.h>

namespace fuse::kernels::cuda {

/// Has the driver compile `ptx` for the card.
std::unique_ptr<Code> loadPtx(std::string_view ptx,
                              std::span<const std::string> functions,
                              cudaStream_t stream);

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_GENERATEDCODE_H

//===- Checks.h - Validation of the kernels' arguments ----------*- C++ -*-===//
//
// These enforce what kernels.h documents, and throw FUSE_INVALID_ARGUMENT.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_KERNELS_COMMON_CHECKS_H
#define FUSE_KERNELS_COMMON_CHECKS_H

#include "fuse/kernels.h"

namespace fuse::kernels {

void checkArguments(const FuseGemmArgs &args);
void checkArguments(const FuseAttentionArgs &args);
void checkArguments(const FuseLayerNormArgs &args);
void checkMatrixToPack(const FuseView &matrix);

/// More than any machine holds, and small enough that sizes derived from it
/// (padded, widened, one copy per thread) do not overflow.
inline constexpr int64_t maxTensorBytes = int64_t{1} << 45;

/// The bytes from a view's first element to the end of its last, or -1 if a
/// size or stride is negative or the tensor is too large.
int64_t getSpannedBytes(const FuseView &view);

} // namespace fuse::kernels

#endif // FUSE_KERNELS_COMMON_CHECKS_H

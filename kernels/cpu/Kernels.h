//===- Kernels.h - The CPU's vectorised kernels -----------------*- C++ -*-===//
//
// Each is compiled for several instruction sets, and takes the best one that
// the CPU has.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_KERNELS_CPU_KERNELS_H
#define FUSE_KERNELS_CPU_KERNELS_H

#include "common/Views.h"
#include "cpu/Team.h"

namespace fuse::kernels::cpu {

/// The address of the element whose leading indices are `indices`.
template <typename... Indices>
std::byte *getAddress(const FuseView &view, Indices... indices) {
  int64_t offset = 0;
  const int64_t *stride = view.strides;
  ((offset += indices * *stride++), ...);
  return static_cast<std::byte *>(view.data) +
         offset * getElementBytes(view.type);
}

/// Returns how many scores it computed; it skipped the others.
int64_t attention(const FuseAttentionArgs &args, Team &team);
void layerNorm(const FuseLayerNormArgs &args, Team &team);

/// Copies `count` elements. The types are equal, or one of them is f32.
void convert(FuseElementType fromType, const void *from, FuseElementType toType,
             void *to, int64_t count);

} // namespace fuse::kernels::cpu

#endif // FUSE_KERNELS_CPU_KERNELS_H

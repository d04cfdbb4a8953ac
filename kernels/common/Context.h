//===- Context.h - A device and its backend ---------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_COMMON_CONTEXT_H
#define FUSE_KERNELS_COMMON_CONTEXT_H

#include "common/Backend.h"

struct FuseContext {
  explicit FuseContext(const FuseContextOptions &options);

  /// Checks `matrix`, packs it and records the result's origin.
  std::unique_ptr<FusePackedMatrix> pack(const FuseView &matrix);

  FuseDevice device;
  std::unique_ptr<fuse::kernels::Backend> backend;
};

#endif // FUSE_KERNELS_COMMON_CONTEXT_H

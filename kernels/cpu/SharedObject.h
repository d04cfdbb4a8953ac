//===- SharedObject.h - Generated code for the CPU --------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CPU_SHAREDOBJECT_H
#define FUSE_KERNELS_CPU_SHAREDOBJECT_H

#include "cpu/Team.h"

namespace fuse::kernels::cpu {

/// Loads a shared object from memory. Its functions will run on `team`.
std::unique_ptr<Code> loadSharedObject(std::string_view bytes,
                                       std::span<const std::string> functions,
                                       Team &team);

} // namespace fuse::kernels::cpu

#endif // FUSE_KERNELS_CPU_SHAREDOBJECT_H

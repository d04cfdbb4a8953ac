//===- Memory.cpp - Host memory for tensors -------------------------------===//

#include "cpu/Memory.h"

#include "common/Failure.h"

#include <sys/mman.h>

namespace fuse::kernels::cpu {

Allocation allocateHost(size_t bytes) {
  constexpr size_t hugePageBytes = 2 << 20;
  bool isHuge = bytes >= hugePageBytes;
  void *memory;
  if (posix_memalign(&memory, isHuge ? hugePageBytes : 256, bytes))
    fail(FUSE_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes");
  // Only advice: if the system declines, small pages work too.
  if (isHuge)
    madvise(memory, bytes, MADV_HUGEPAGE);
  return {memory, std::free};
}

std::byte *Scratch::reserve(size_t bytes) {
  if (bytes > capacity) {
    memory = allocateHost(bytes);
    capacity = bytes;
  }
  return static_cast<std::byte *>(memory.get());
}

} // namespace fuse::kernels::cpu

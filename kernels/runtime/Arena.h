//===- Arena.h - Places buffers in one block of memory ----------*- C++ -*-===//

#ifndef FUSE_KERNELS_RUNTIME_ARENA_H
#define FUSE_KERNELS_RUNTIME_ARENA_H

#include <cstdint>
#include <span>
#include <vector>

namespace fuse::runtime {

/// A buffer that is live during the steps [first, last].
struct ArenaRequest {
  int64_t bytes;
  int first, last;
};

struct ArenaLayout {
  /// One for each request, aligned as Backend::allocate aligns.
  std::vector<int64_t> offsets;
  int64_t bytes;
};

/// Buffers share memory unless they are live together. Takes O(n log n) time.
ArenaLayout layOutArena(std::span<const ArenaRequest> requests);

} // namespace fuse::runtime

#endif // FUSE_KERNELS_RUNTIME_ARENA_H

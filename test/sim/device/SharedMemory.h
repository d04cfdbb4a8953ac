//===- SharedMemory.h - A block's shared memory, and its races --*- C++ -*-===//
//
// Each warp counts the barriers that it has passed: its epoch. It also knows,
// for every warp, the epoch before which that warp's accesses are ordered with
// its own. Two accesses of a byte race if one writes, their threads differ, and
// the earlier one is not ordered so.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_TEST_SIM_DEVICE_SHAREDMEMORY_H
#define FUSE_TEST_SIM_DEVICE_SHAREDMEMORY_H

#include "device/Memory.h"

#include <array>
#include <span>
#include <vector>

namespace fuse::sim {

constexpr int warpLanes = 32;
constexpr int maxWarps = 32;

struct Thread {
  /// The lane of an access that several lanes make, as in ldmatrix.
  static constexpr uint8_t severalLanes = warpLanes;

  uint8_t warp, lane;

  bool operator==(const Thread &) const = default;
};

class SharedMemory {
public:
  explicit SharedMemory(uint64_t size);

  /// Starts a new block.
  void reset();

  std::byte *access(Thread thread, uint64_t offset, uint64_t bytes,
                    Access access);

  /// Returns the bytes for cp.async to fill. Nobody may touch them until
  /// `thread` calls finishCopy, which counts as its write.
  std::byte *startCopy(Thread thread, uint64_t offset, uint64_t bytes);
  void finishCopy(Thread thread, uint64_t offset, uint64_t bytes);

  /// Orders all earlier accesses of `warps` before all their later ones.
  void synchronize(std::span<const int> warps);

private:
  /// The default is ordered before everything.
  struct Event {
    int32_t epoch = -1;
    Thread thread = {};
    bool isInFlight = false;
  };

  /// With reads of two different warps, any writer meets one that is not its
  /// own. That is exact as long as barriers take one warp or the whole block.
  struct History {
    Event write, read, otherWarpsRead;
  };

  Event now(Thread thread) const {
    return {known[thread.warp][thread.warp], thread};
  }
  bool isOrdered(const Event &event, Thread thread) const;
  void checkOrder(const Event &event, const char *earlier, Thread thread,
                  const char *later, uint64_t offset) const;

  Region region;
  std::vector<History> histories;
  std::array<std::array<int32_t, maxWarps>, maxWarps> known = {};
};

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_DEVICE_SHAREDMEMORY_H

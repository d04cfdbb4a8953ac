//===- Warp.h - Thirty-two threads that run together ------------*- C++ -*-===//
//
// Lanes that diverge become separate paths. The path with the lowest program
// counter runs first, and paths that meet merge. A path at an instruction that
// needs other lanes, such as a shuffle, waits for them.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_TEST_SIM_DEVICE_WARP_H
#define FUSE_TEST_SIM_DEVICE_WARP_H

#include "device/Kernel.h"
#include "device/SharedMemory.h"
#include "ptx/Syntax.h"

namespace fuse::sim {

using Lanes = std::array<uint64_t, warpLanes>;

template <typename Visitor>
void forEachLane(LaneMask lanes, Visitor visit) {
  for (; lanes; lanes &= lanes - 1)
    visit(std::countr_zero(lanes));
}

/// Where a space's addresses start among generic ones.
constexpr uint64_t windowOf(Space space) {
  return space == Space::Shared  ? uint64_t(0x11) << 40
         : space == Space::Local ? uint64_t(0x12) << 40
                                 : 0;
}

class Warp {
public:
  struct Barrier {
    uint32_t id;
    /// How many threads must arrive. Zero means all that have not exited.
    uint32_t threads;
  };

  Warp(const Kernel &kernel, int index, Region &parameters,
       SharedMemory &shared);

  /// Starts the kernel again, for a new block.
  void start(LaneMask lanes);
  /// Runs until every lane has exited or is blocked.
  void run();

  bool hasExited() const { return !alive; }
  /// The barrier at which the whole warp waits.
  std::optional<Barrier> barrier;
  /// Says where the lanes are blocked.
  std::string describeWait() const;

  // The rest is for instructions.

  Lanes &operator[](Slot slot) { return registers[slot]; }
  /// The carry flag of each lane.
  std::array<bool, warpLanes> carry = {};
  /// How many mma instructions it has executed, in all blocks.
  uint64_t matrixProducts = 0;

  void jump(LaneMask lanes, LabelId label);
  void exit(LaneMask lanes);
  /// Orders this warp's accesses of shared memory.
  void synchronize() { shared.synchronize({&index, 1}); }

  /// Returns the bytes at `address`, which must be aligned to their number.
  std::byte *access(int lane, Space space, uint64_t address, uint64_t bytes,
                    Access access);

  /// Returns the shared bytes that a lane's cp.async fills.
  std::byte *startCopy(int lane, uint64_t address, uint64_t bytes);
  void commitCopies(int lane) { ++committedGroups[lane]; }
  /// Completes all but the newest `groups` committed groups.
  void waitForCopies(int lane, uint64_t groups);

private:
  struct Path {
    uint32_t next;
    LaneMask lanes;
  };
  struct Copy {
    uint64_t address, bytes, group;
  };

  Thread threadOf(int lane) const { return {uint8_t(index), uint8_t(lane)}; }
  bool lacksLanes(const Path &path) const;
  /// Chooses the current path, if any can run.
  bool schedule();
  void step();

  const Kernel &kernel;
  int index;
  Region &parameters;
  SharedMemory &shared;
  std::vector<Region> locals;
  std::vector<Lanes> registers;

  LaneMask alive = 0;
  Path current = {};
  std::vector<Path> parked;

  std::array<std::vector<Copy>, warpLanes> copies;
  std::array<uint64_t, warpLanes> committedGroups = {};
};

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_DEVICE_WARP_H

//===- Grid.cpp - Runs a kernel's blocks ----------------------------------===//

#include "device/Grid.h"

#include "Fault.h"
#include "device/Warp.h"

#include <algorithm>
#include <cstring>

namespace fuse::sim {
namespace {

uint64_t volume(Extent extent) {
  return uint64_t(extent[0]) * extent[1] * extent[2];
}

Extent delinearize(uint64_t index, Extent extent) {
  return {uint32_t(index % extent[0]), uint32_t(index / extent[0] % extent[1]),
          uint32_t(index / extent[0] / extent[1])};
}

constexpr Slot slotOf(std::string_view name) {
  return std::ranges::find(specialRegisters, name) - specialRegisters;
}

/// Sets the x, y and z of a special register.
void setExtent(Warp &warp, int lane, Slot x, Extent value) {
  for (int axis = 0; axis < 3; ++axis)
    warp[x + axis][lane] = value[axis];
}

/// One block's warps and shared memory, used again for each block.
class Block {
public:
  Block(const Kernel &kernel, Extent grid, Extent size, Region &parameters,
        uint64_t sharedBytes)
      : threads(volume(size)), shared(sharedBytes) {
    for (int first = 0; first < threads; first += warpLanes) {
      Warp &warp =
          warps.emplace_back(kernel, first / warpLanes, parameters, shared);
      for (int lane = 0; lane < warpLanes; ++lane) {
        setExtent(warp, lane, slotOf("%tid.x"),
                  delinearize(first + lane, size));
        setExtent(warp, lane, slotOf("%ntid.x"), size);
        setExtent(warp, lane, slotOf("%nctaid.x"), grid);
        warp[slotOf("%laneid")][lane] = lane;
      }
    }
  }

  void run(Extent position) {
    shared.reset();
    int remaining = threads;
    for (Warp &warp : warps) {
      constexpr Slot blockIndex = slotOf("%ctaid.x");
      for (int lane = 0; lane < warpLanes; ++lane)
        setExtent(warp, lane, blockIndex, position);
      warp.start(allLanes >> std::max(0, warpLanes - remaining));
      remaining -= warpLanes;
    }

    do {
      for (Warp &warp : warps)
        warp.run();
    } while (releaseBarrier());

    std::string waits;
    for (const Warp &warp : warps)
      if (!warp.hasExited())
        waits += warp.describeWait();
    if (!waits.empty())
      fault("deadlock", waits);
  }

  uint64_t countMatrixProducts() const {
    uint64_t count = 0;
    for (const Warp &warp : warps)
      count += warp.matrixProducts;
    return count;
  }

private:
  /// Lets the warps at one complete barrier go on.
  bool releaseBarrier() {
    size_t running =
        warps.size() - std::ranges::count_if(warps, &Warp::hasExited);
    for (const Warp &first : warps) {
      if (!first.barrier)
        continue;
      std::vector<int> arrived;
      for (size_t i = 0; i < warps.size(); ++i)
        if (warps[i].barrier && warps[i].barrier->id == first.barrier->id)
          arrived.push_back(i);
      size_t needed = first.barrier->threads / warpLanes;
      if (arrived.size() < (needed ? needed : running))
        continue;
      if (needed)
        arrived.resize(needed);
      shared.synchronize(arrived);
      for (int i : arrived)
        warps[i].barrier.reset();
      return true;
    }
    return false;
  }

  int threads;
  SharedMemory shared;
  std::vector<Warp> warps;
};

} // namespace

uint64_t runGrid(const Kernel &kernel, Extent grid, Extent block,
                 void **arguments, uint64_t dynamicSharedBytes) {
  Region parameters("the parameters", kernel.parameterBytes);
  for (auto [offset, bytes] : kernel.parameters)
    std::memcpy(parameters.access(offset, bytes, Access::Write), *arguments++,
                bytes);

  Block runner(kernel, grid, block, parameters,
               kernel.sharedBytes + dynamicSharedBytes);
  for (uint64_t index = 0; index < volume(grid); ++index) {
    try {
      runner.run(delinearize(index, grid));
    } catch (const Fault &cause) {
      fault(cause.what(), "\n  in block ", index);
    }
  }
  return runner.countMatrixProducts();
}

} // namespace fuse::sim

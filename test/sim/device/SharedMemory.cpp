//===- SharedMemory.cpp - A block's shared memory, and its races ----------===//

#include "device/SharedMemory.h"

#include "Fault.h"

#include <algorithm>
#include <utility>

namespace fuse::sim {

static std::ostream &operator<<(std::ostream &out, Thread thread) {
  if (thread.lane == Thread::severalLanes)
    return out << "warp " << +thread.warp;
  return out << "thread " << thread.warp * warpLanes + thread.lane;
}

SharedMemory::SharedMemory(uint64_t size)
    : region("shared memory", size), histories(size) {}

void SharedMemory::reset() {
  region.forget();
  std::ranges::fill(histories, History());
}

bool SharedMemory::isOrdered(const Event &event, Thread thread) const {
  return event.epoch < known[thread.warp][event.thread.warp] ||
         (event.thread == thread && thread.lane != Thread::severalLanes);
}

inline void SharedMemory::checkOrder(const Event &event, const char *earlier,
                                     Thread thread, const char *later,
                                     uint64_t offset) const {
  if (event.isInFlight)
    fault(thread, " ", later, " offset ", offset,
          " of shared memory before the wait for the cp.async of ",
          event.thread);
  if (!isOrdered(event, thread))
    fault("shared-memory race at offset ", offset, ": ", thread, " ", later,
          " what ", event.thread, " ", earlier, ", with no barrier between");
}

std::byte *SharedMemory::access(Thread thread, uint64_t offset, uint64_t bytes,
                                Access access) {
  std::byte *data = region.access(offset, bytes, access);
  Event current = now(thread);
  for (uint64_t i = offset; i < offset + bytes; ++i) {
    History &history = histories[i];
    if (access == Access::Write) {
      checkOrder(history.write, "wrote", thread, "writes", i);
      checkOrder(history.read, "read", thread, "writes", i);
      checkOrder(history.otherWarpsRead, "read", thread, "writes", i);
      history.write = current;
      continue;
    }

    checkOrder(history.write, "wrote", thread, "reads", i);
    Event previous = std::exchange(history.read, current);
    if (isOrdered(previous, thread))
      continue;
    if (previous.thread.warp == thread.warp)
      history.read.thread.lane = Thread::severalLanes;
    else
      history.otherWarpsRead = previous;
  }
  return data;
}

std::byte *SharedMemory::startCopy(Thread thread, uint64_t offset,
                                   uint64_t bytes) {
  std::byte *data = access(thread, offset, bytes, Access::Write);
  for (History &history : std::span(histories).subspan(offset, bytes))
    history.write.isInFlight = true;
  return data;
}

void SharedMemory::finishCopy(Thread thread, uint64_t offset, uint64_t bytes) {
  for (History &history : std::span(histories).subspan(offset, bytes))
    history.write = now(thread);
}

void SharedMemory::synchronize(std::span<const int> warps) {
  std::array<int32_t, maxWarps> merged = {};
  for (int warp : warps) {
    ++known[warp][warp];
    for (int other = 0; other < maxWarps; ++other)
      merged[other] = std::max(merged[other], known[warp][other]);
  }
  for (int warp : warps)
    known[warp] = merged;
}

} // namespace fuse::sim

//===- Arena.cpp - Places buffers in one block of memory ------------------===//
//
// Replays the steps against a best-fit allocator. Among equal holes it takes
// the one freed last, which is the likeliest to be in the cache.
//
//===----------------------------------------------------------------------===//

#include "runtime/Arena.h"

#include "common/Failure.h"

#include <algorithm>
#include <map>
#include <set>

namespace fuse::runtime {
namespace {

class Allocator {
public:
  int64_t getEnd() const { return end; }

  int64_t allocate(int64_t bytes) {
    auto best = bySize.lower_bound({bytes, INT64_MIN, 0});
    if (best != bySize.end()) {
      Hole hole = remove(*best);
      if (hole.bytes > bytes)
        insert({hole.bytes - bytes, hole.age, hole.offset + bytes});
      return hole.offset;
    }
    int64_t offset = absorbHoleBefore(end);
    if (__builtin_add_overflow(offset, bytes, &end))
      kernels::fail(FUSE_OUT_OF_MEMORY, "the tensors' total size overflows");
    return offset;
  }

  void release(int64_t offset, int64_t bytes) {
    int64_t begin = absorbHoleBefore(offset);
    if (auto next = byOffset.find(offset + bytes); next != byOffset.end())
      bytes += remove(next->second).bytes;
    insert({offset + bytes - begin, --newestAge, begin});
  }

private:
  struct Hole {
    int64_t bytes, age, offset;
    auto operator<=>(const Hole &) const = default;
  };

  void insert(Hole hole) {
    bySize.insert(hole);
    byOffset.emplace(hole.offset, hole);
  }

  Hole remove(Hole hole) {
    bySize.erase(hole);
    byOffset.erase(hole.offset);
    return hole;
  }

  /// Removes the hole that ends at `offset`, if any, and returns its start.
  int64_t absorbHoleBefore(int64_t offset) {
    auto next = byOffset.lower_bound(offset);
    if (next == byOffset.begin())
      return offset;
    Hole hole = std::prev(next)->second;
    return hole.offset + hole.bytes == offset ? remove(hole).offset : offset;
  }

  std::set<Hole> bySize;
  std::map<int64_t, Hole> byOffset;
  int64_t end = 0, newestAge = 0;
};

struct Event {
  int step;
  bool isRelease;
  size_t request;
  auto operator<=>(const Event &) const = default;
};

} // namespace

ArenaLayout layOutArena(std::span<const ArenaRequest> requests) {
  std::vector<Event> events;
  for (size_t i = 0; i < requests.size(); ++i)
    if (requests[i].bytes)
      events.insert(events.end(), {{requests[i].first, false, i},
                                   {requests[i].last, true, i}});
  std::ranges::sort(events);

  constexpr int64_t alignment = 256;
  Allocator allocator;
  std::vector<int64_t> offsets(requests.size());
  for (const Event &event : events) {
    int64_t bytes =
        (requests[event.request].bytes + alignment - 1) & -alignment;
    if (event.isRelease)
      allocator.release(offsets[event.request], bytes);
    else
      offsets[event.request] = allocator.allocate(bytes);
  }
  return {std::move(offsets), allocator.getEnd()};
}

} // namespace fuse::runtime

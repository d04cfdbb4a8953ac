// What has been read from the IR lately. Models use the same few constants and
// attributes over and over, and MLIR takes a while to decode them.

#ifndef FUSE_DRR_READCACHE_H
#define FUSE_DRR_READCACHE_H

#include "fuse/drr/Datum.h"
#include "mlir/IR/Operation.h"

namespace fuse::drr {

/// A table of fixed size, in which a new entry pushes out an old one.
template <typename T>
class RecentValues {
public:
  template <typename Compute>
  const T &get(const void *key, Compute compute) {
    Entry &entry = find(key);
    if (entry.first != key)
      entry = {key, compute()};
    return entry.second;
  }

  void forget(const void *key) {
    if (Entry &entry = find(key); entry.first == key)
      entry.first = nullptr;
  }

private:
  using Entry = std::pair<const void *, T>;

  Entry &find(const void *key) {
    return entries[reinterpret_cast<uintptr_t>(key) * 0x9E3779B97F4A7C15 >> 56];
  }

  std::array<Entry, 256> entries{};
};

/// The first and last of the decision tree's keys that a fact may match.
using KeyRange = std::pair<uint64_t, uint64_t>;

struct ReadCache {
  /// By op. The owner forgets each op that it erases.
  RecentValues<Datum> constants;
  /// By attribute.
  RecentValues<KeyRange> scalarKeys, attributeKeys;
};

} // namespace fuse::drr

#endif // FUSE_DRR_READCACHE_H

//===- Memory.h - Memory that checks every access ---------------*- C++ -*-===//

#ifndef FUSE_TEST_SIM_DEVICE_MEMORY_H
#define FUSE_TEST_SIM_DEVICE_MEMORY_H

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>

namespace fuse::sim {

enum class Access { Read, Write };

/// Bytes that remember whether they were written.
class Region {
public:
  /// `name` describes it in faults. The host gives it pages only as they are
  /// touched, so a test can use a huge, sparse tensor.
  Region(const char *name, uint64_t size);

  uint64_t getSize() const { return size; }

  /// Returns the bytes at `offset`, if they exist and may be accessed so.
  std::byte *access(uint64_t offset, uint64_t bytes, Access access);

  /// Makes all bytes unwritten again.
  void forget();

private:
  using Bytes = std::unique_ptr<std::byte[], decltype(&std::free)>;

  const char *name;
  uint64_t size;
  Bytes data, isWritten;
};

/// The device's memory. Its addresses mean nothing to the host, and are never
/// used twice, so a stale or a host pointer always shows.
class GlobalMemory {
public:
  static GlobalMemory &get();

  /// Returns zero if the device is full.
  uint64_t allocate(uint64_t bytes);
  void release(uint64_t address);

  std::byte *access(uint64_t address, uint64_t bytes, Access access);

  /// Whether `address` is in the device's range, allocated or not.
  bool covers(uint64_t address) const {
    return address >= firstAddress && address < nextAddress;
  }

private:
  static constexpr uint64_t capacity = uint64_t(16) << 30;
  static constexpr uint64_t firstAddress = uint64_t(0x20) << 40;

  std::map<uint64_t, Region> regions;
  uint64_t nextAddress = firstAddress;
  uint64_t usedBytes = 0;
};

void checkAlignment(uint64_t address, uint64_t bytes);

constexpr uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_DEVICE_MEMORY_H

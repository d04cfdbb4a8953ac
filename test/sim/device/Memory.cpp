//===- Memory.cpp - Memory that checks every access -----------------------===//

#include "device/Memory.h"

#include "Fault.h"

#include <cstring>

namespace fuse::sim {

static std::byte *allocateZeros(uint64_t size) {
  void *bytes = std::calloc(size + 1, 1);
  if (!bytes)
    fault("the host has no room for ", size, " bytes");
  return static_cast<std::byte *>(bytes);
}

Region::Region(const char *name, uint64_t size)
    : name(name), size(size), data(allocateZeros(size), std::free),
      isWritten(allocateZeros(size), std::free) {}

std::byte *Region::access(uint64_t offset, uint64_t bytes, Access access) {
  if (offset > size || bytes > size - offset)
    fault("out-of-bounds ", access == Access::Read ? "read" : "write", " of ",
          bytes, " bytes at offset ", int64_t(offset), " of ", name, " (", size,
          " bytes)");
  if (access == Access::Write)
    std::memset(&isWritten[offset], 1, bytes);
  else if (void *gap = std::memchr(&isWritten[offset], 0, bytes))
    fault("read of uninitialised memory at offset ",
          static_cast<std::byte *>(gap) - isWritten.get(), " of ", name, " (",
          size, " bytes)");
  return &data[offset];
}

void Region::forget() { std::memset(isWritten.get(), 0, size); }

GlobalMemory &GlobalMemory::get() {
  // Never destroyed, since a program may free memory as it exits.
  static auto *memory = new GlobalMemory;
  return *memory;
}

uint64_t GlobalMemory::allocate(uint64_t bytes) {
  if (bytes > capacity - usedBytes)
    return 0;
  // An access that strays must not land in the next allocation. The address
  // has no more alignment than CUDA promises.
  constexpr uint64_t gap = 1 << 20;
  uint64_t address = nextAddress + gap + 256;
  regions.try_emplace(address, "a device allocation", bytes);
  nextAddress = alignUp(address + bytes + gap, gap);
  usedBytes += bytes;
  return address;
}

void GlobalMemory::release(uint64_t address) {
  auto found = regions.find(address);
  if (found == regions.end())
    fault(Hex{address}, " is not a live allocation");
  usedBytes -= found->second.getSize();
  regions.erase(found);
}

std::byte *GlobalMemory::access(uint64_t address, uint64_t bytes,
                                Access access) {
  if (!covers(address))
    fault(Hex{address}, " is not device memory; is it a host pointer?");
  auto found = regions.upper_bound(address);
  constexpr uint64_t nearby = 4096;
  if (found == regions.begin() ||
      address - (--found)->first > found->second.getSize() + nearby)
    fault("out-of-bounds access, or use after free, at ", Hex{address});
  return found->second.access(address - found->first, bytes, access);
}

void checkAlignment(uint64_t address, uint64_t bytes) {
  if (address & (bytes - 1))
    fault("misaligned access of ", bytes, " bytes at ", Hex{address});
}

} // namespace fuse::sim

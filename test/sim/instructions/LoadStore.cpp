//===- LoadStore.cpp - Loads, stores and asynchronous copies --------------===//

#include "instructions/Decoder.h"

#include <cstring>

namespace fuse::sim {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Transfer {
  Space space;
  Type type;
  int count;

  explicit Transfer(Decoder &decoder)
      : space(decoder.takeSpace()), type(decoder.takeType()),
        count(decoder.take("v4")   ? 4
              : decoder.take("v2") ? 2
                                   : 1) {
    // Threads run one at a time, so ordering and caching change nothing.
    decoder.takeOneOf({"volatile", "relaxed", "nc"});
    decoder.takeOneOf({"cta", "gpu", "sys"});
  }

  std::byte *access(Warp &warp, int lane, Address address,
                    Access access) const {
    return warp.access(lane, address.space, address.in(warp, lane),
                       type.bytes() * count, access);
  }
};

Handler decodeLoad(Decoder &decoder) {
  Transfer transfer(decoder);
  std::vector<Slot> results = decoder.destinations(transfer.count);
  Address address = decoder.address(transfer.space);
  return [=, bytes = transfer.type.bytes()](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](int lane) {
      const std::byte *from =
          transfer.access(warp, lane, address, Access::Read);
      for (Slot result : results) {
        uint64_t value = 0;
        std::memcpy(&value, from, bytes);
        // The value fills a register that is wider than its type.
        warp[result][lane] = transfer.type.extend(value);
        from += bytes;
      }
    });
  };
}

Handler decodeStore(Decoder &decoder) {
  Transfer transfer(decoder);
  Address address = decoder.address(transfer.space);
  std::vector<Slot> values = decoder.sources(transfer.type, transfer.count);
  return [=, bytes = transfer.type.bytes()](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](int lane) {
      std::byte *to = transfer.access(warp, lane, address, Access::Write);
      for (Slot value : values) {
        std::memcpy(to, &warp[value][lane], bytes);
        to += bytes;
      }
    });
  };
}

/// cp.async [to], [from], size, sourceSize: the rest is filled with zeros.
Handler decodeStartCopy(Decoder &decoder) {
  bool bypassesL1 = decoder.requireOneOf({"ca", "cg"}) == "cg";
  decoder.requireOneOf({"shared", "shared::cta"});
  decoder.require("global");
  Address to = decoder.address(Space::Shared);
  Address from = decoder.address(Space::Global);
  Slot size = decoder.source(u32);
  Slot sourceSize = decoder.hasOperand() ? decoder.source(u32) : size;
  return [=](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](int lane) {
      uint32_t bytes = warp[size][lane], copied = warp[sourceSize][lane];
      bool isValidSize =
          bytes == 16 || (!bypassesL1 && (bytes == 4 || bytes == 8));
      if (!isValidSize || copied > bytes)
        fault("cp.async cannot copy ", copied, " of ", bytes, " bytes");
      uint64_t source = from.in(warp, lane);
      checkAlignment(source, bytes);
      std::byte *data = warp.startCopy(lane, to.in(warp, lane), bytes);
      std::memset(data, 0, bytes);
      if (copied)
        std::memcpy(data,
                    GlobalMemory::get().access(source, copied, Access::Read),
                    copied);
    });
  };
}

Handler decodeCopy(Decoder &decoder) {
  decoder.require("async");
  std::string_view step =
      decoder.takeOneOf({"commit_group", "wait_group", "wait_all"});
  if (step.empty())
    return decodeStartCopy(decoder);

  bool commits = step != "wait_group", waits = step != "commit_group";
  Slot pending =
      step == "wait_group" ? decoder.source(u32) : decoder.constant(0);
  return [=](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](int lane) {
      if (commits)
        warp.commitCopies(lane);
      if (waits)
        warp.waitForCopies(lane, warp[pending][lane]);
    });
  };
}

} // namespace

void addMemoryOpcodes(Opcodes &opcodes) {
  opcodes["ld"] = decodeLoad;
  opcodes["st"] = decodeStore;
  opcodes["cp"] = decodeCopy;
}

} // namespace fuse::sim

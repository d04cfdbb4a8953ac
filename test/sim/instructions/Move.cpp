//===- Move.cpp - Moves within and between lanes --------------------------===//

#include "instructions/Decoder.h"

namespace fuse::sim {
namespace {

/// Either side may be a list of the value's parts, lowest first.
Handler decodeMove(Decoder &decoder) {
  Type type = decoder.takeType();
  std::vector<Slot> results = decoder.destinations();
  std::vector<Slot> parts = decoder.sources(type);
  if (results.size() == 1 && parts.size() == 1)
    return lanewise(std::identity(), results[0], parts[0]);

  Type part{Type::Bits, type.bits / int(parts.size())};
  int resultBits = type.bits / results.size();
  return [=](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](int lane) {
      uint64_t whole = 0;
      for (size_t i = 0; i < parts.size(); ++i)
        whole |= part.extend(warp[parts[i]][lane]) << i * part.bits;
      for (size_t i = 0; i < results.size(); ++i)
        warp[results[i]][lane] = whole >> i * resultBits;
    });
  };
}

Handler decodeConvertAddress(Decoder &decoder) {
  bool toGeneric = !decoder.take("to");
  Space space = decoder.takeSpace();
  if (space == Space::Generic || space == Space::Parameter)
    fault("unknown space");
  decoder.require("u64");
  uint64_t window = windowOf(space);
  auto convert = [=](uint64_t a) {
    return toGeneric ? a + window : a - window;
  };
  return decodeLanewise(decoder, convert, u64);
}

/// The lane that `lane` reads, if that is in range. `control` holds the last
/// lane in range, and above it the bits that select a segment of the warp.
std::optional<int> shuffleSource(std::string_view mode, int lane, int operand,
                                 int control) {
  int segmentBits = control >> 8 & 31;
  int first = lane & segmentBits;
  int bound = first | (control & 31 & ~segmentBits);
  if (mode == "up")
    return lane - operand >= bound ? std::optional(lane - operand)
                                   : std::nullopt;
  int source = mode == "down"   ? lane + operand
               : mode == "bfly" ? lane ^ operand
                                : first | (operand & ~segmentBits);
  return source <= bound ? std::optional(source) : std::nullopt;
}

Handler decodeShuffle(Decoder &decoder) {
  decoder.require("sync");
  std::string_view mode = decoder.requireOneOf({"up", "down", "bfly", "idx"});
  decoder.require("b32");
  // The value, and optionally whether its lane was in range.
  std::vector<Slot> results = decoder.destinations();
  Slot value = decoder.source(u32), operand = decoder.source(u32);
  Slot control = decoder.source(u32);
  decoder.waitFor(decoder.source(u32));
  return [=](Warp &warp, LaneMask lanes) {
    Lanes before = warp[value];
    forEachLane(lanes, [&](int lane) {
      std::optional<int> source = shuffleSource(
          mode, lane, warp[operand][lane] & 31, warp[control][lane]);
      if (source && !(lanes >> *source & 1))
        fault("lane ", lane, " reads lane ", *source, ", which is not active");
      warp[results[0]][lane] = before[source.value_or(lane)];
      if (results.size() > 1)
        warp[results[1]][lane] = source.has_value();
    });
  };
}

} // namespace

void addMoveOpcodes(Opcodes &opcodes) {
  opcodes["mov"] = decodeMove;
  opcodes["cvta"] = decodeConvertAddress;
  opcodes["shfl"] = decodeShuffle;
}

} // namespace fuse::sim

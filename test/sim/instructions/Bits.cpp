//===- Bits.cpp - Logic, shifts and bit fields ----------------------------===//

#include "instructions/Decoder.h"

namespace fuse::sim {
namespace {

template <typename Operation>
Handler decodeLogic(Decoder &decoder) {
  Type type = decoder.takeType();
  return decodeLanewise(decoder, Operation(), type, type);
}

Handler decodeNot(Decoder &decoder) {
  return decodeLanewise(decoder, std::bit_not(), decoder.takeType());
}

Handler decodeShiftLeft(Decoder &decoder) {
  auto shift = [](uint64_t a, uint32_t by) { return by < 64 ? a << by : 0; };
  return decodeLanewise(decoder, shift, decoder.takeType(), u32);
}

/// Any amount is allowed.
uint64_t shiftRight(Type type, uint64_t a, uint32_t by) {
  if (type.isSigned())
    return int64_t(type.extend(a)) >> std::min(by, 63u);
  return by < 64 ? type.extend(a) >> by : 0;
}

Handler decodeShiftRight(Decoder &decoder) {
  Type type = decoder.takeType();
  auto shift = [=](uint64_t a, uint32_t by) { return shiftRight(type, a, by); };
  return decodeLanewise(decoder, shift, type, u32);
}

uint64_t concatenate(uint32_t low, uint32_t high) {
  return uint64_t(high) << 32 | low;
}

Handler decodeFunnelShift(Decoder &decoder) {
  bool isLeft = decoder.requireOneOf({"l", "r"}) == "l";
  bool clamps = decoder.requireOneOf({"clamp", "wrap"}) == "clamp";
  decoder.require("b32");
  auto shift = [=](uint32_t low, uint32_t high, uint32_t by) {
    by = clamps ? std::min(by, 32u) : by % 32;
    return concatenate(low, high) >> (isLeft ? 32 - by : by);
  };
  return decodeLanewise(decoder, shift, u32, u32, u32);
}

uint64_t lowBits(uint32_t count) {
  return count < 64 ? (uint64_t(1) << count) - 1 : ~uint64_t(0);
}

Handler decodeExtractField(Decoder &decoder) {
  Type type = decoder.takeType();
  auto extract = [=](uint64_t a, uint8_t position, uint8_t length) {
    uint64_t field = shiftRight(type, a, position) & lowBits(length);
    if (!type.isSigned() || length == 0 || length > 64)
      return field;
    return Type{Type::Signed, length}.extend(field);
  };
  return decodeLanewise(decoder, extract, type, u32, u32);
}

Handler decodeInsertField(Decoder &decoder) {
  Type type = decoder.takeType();
  auto insert = [](uint64_t field, uint64_t into, uint8_t position,
                   uint8_t length) {
    if (position >= 64)
      return into;
    uint64_t mask = lowBits(length) << position;
    return (into & ~mask) | (field << position & mask);
  };
  return decodeLanewise(decoder, insert, type, type, u32, u32);
}

/// Each nibble of the selector picks one of eight bytes, or that byte's sign.
Handler decodePermute(Decoder &decoder) {
  decoder.require("b32");
  auto permute = [](uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t result = 0;
    for (int i = 0; i < 4; ++i, selector >>= 4) {
      uint32_t byte = concatenate(low, high) >> (selector & 7) * 8 & 0xff;
      if (selector & 8)
        byte = byte & 0x80 ? 0xff : 0;
      result |= byte << i * 8;
    }
    return result;
  };
  return decodeLanewise(decoder, permute, u32, u32, u32);
}

Handler decodePopulationCount(Decoder &decoder) {
  Type type = decoder.takeType();
  auto count = [=](uint64_t a) { return std::popcount(a & type.mask()); };
  return decodeLanewise(decoder, count, type);
}

Handler decodeLeadingZeros(Decoder &decoder) {
  Type type = decoder.takeType();
  auto count = [=](uint64_t a) {
    return type.bits - std::bit_width(a & type.mask());
  };
  return decodeLanewise(decoder, count, type);
}

} // namespace

void addBitOpcodes(Opcodes &opcodes) {
  opcodes["and"] = decodeLogic<std::bit_and<>>;
  opcodes["or"] = decodeLogic<std::bit_or<>>;
  opcodes["xor"] = decodeLogic<std::bit_xor<>>;
  opcodes["not"] = decodeNot;
  opcodes["shl"] = decodeShiftLeft;
  opcodes["shr"] = decodeShiftRight;
  opcodes["shf"] = decodeFunnelShift;
  opcodes["bfe"] = decodeExtractField;
  opcodes["bfi"] = decodeInsertField;
  opcodes["prmt"] = decodePermute;
  opcodes["popc"] = decodePopulationCount;
  opcodes["clz"] = decodeLeadingZeros;
}

} // namespace fuse::sim

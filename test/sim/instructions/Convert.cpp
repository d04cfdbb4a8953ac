//===- Convert.cpp - The cvt instruction ----------------------------------===//

#include "instructions/Decoder.h"

#include <algorithm>
#include <cmath>

namespace fuse::sim {
namespace {

/// To nearest, with ties away from zero.
uint32_t roundToTf32(uint32_t bits) {
  if (std::isnan(std::bit_cast<float>(bits)))
    return 0x7fffe000;
  return (bits + 0x1000) & 0xffffe000;
}

template <typename Integer>
uint64_t integerToFloat(Type to, Integer value) {
  // Going through double would round a 64-bit integer twice.
  return to.encode(to == f32 ? float(value) : double(value));
}

/// `value` is whole. The result is clamped to the type's range.
uint64_t floatToInteger(Type to, Type from, double value) {
  uint64_t topBit = uint64_t(1) << (to.bits - 1);
  if (std::isnan(value))
    return from == f64 || to.bits == 64 ? topBit : 0;
  uint64_t largest = to.isSigned() ? topBit - 1 : to.mask();
  if (value >= double(largest))
    return largest;
  if (!to.isSigned())
    return uint64_t(std::max(value, 0.0));
  return int64_t(std::max(value, -double(topBit)));
}

Handler decodeFromInteger(Decoder &decoder, Type to, Type from) {
  if (!to.isFloat()) {
    // The result fills a register that is wider than its type.
    auto resize = [=](uint64_t a) { return to.extend(from.extend(a)); };
    return decodeLanewise(decoder, resize, from);
  }
  std::string_view rounding = decoder.requireOneOf({"rn", "rz", "rm", "rp"});
  auto convert = [=](uint64_t a) {
    return from.isSigned() ? integerToFloat(to, int64_t(from.extend(a)))
                           : integerToFloat(to, from.extend(a));
  };
  return withRounding(rounding, decodeLanewise(decoder, convert, from));
}

Handler decodeFromFloat(Decoder &decoder, Type to, Type from) {
  std::string_view rounding =
      decoder.takeOneOf({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
  bool toWhole = rounding.ends_with('i');
  if (!to.isFloat() && !toWhole)
    fault("a conversion to an integer needs a modifier such as .rzi");
  bool flushes = decoder.take("ftz"), saturates = decoder.take("sat");

  auto convert = [=](uint64_t a) {
    double value = from.decode(a);
    if (flushes && from == f32)
      value = from.flush(value);
    if (toWhole)
      value = std::nearbyint(value);
    if (!to.isFloat())
      return to.extend(floatToInteger(to, from, value));
    if (saturates)
      value = value > 0 ? std::min(value, 1.0) : 0;
    return to.encode(flushes && to == f32 ? to.flush(value) : value);
  };
  auto convertPair = [=](uint64_t high, uint64_t low) {
    return convert(high) << 16 | convert(low);
  };
  return withRounding(rounding,
                      to.elements == 2
                          ? decodeLanewise(decoder, convertPair, from, from)
                          : decodeLanewise(decoder, convert, from));
}

Handler decodeConvert(Decoder &decoder) {
  if (decoder.take("tf32")) {
    decoder.require("rna");
    decoder.require("f32");
    return decodeLanewise(decoder, roundToTf32, f32);
  }
  Type to = decoder.takeType(), from = decoder.takeType();
  return from.isFloat() ? decodeFromFloat(decoder, to, from)
                        : decodeFromInteger(decoder, to, from);
}

} // namespace

void addConvertOpcodes(Opcodes &opcodes) { opcodes["cvt"] = decodeConvert; }

} // namespace fuse::sim

//===- Type.cpp - PTX's types and their values ----------------------------===//

#include "ptx/Type.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace fuse::sim {

/// The exponent of the smallest normal value.
static int minExponent(Type type) {
  return type.bits == 64                               ? -1022
         : type.bits == 16 && type.kind == Type::Float ? -14
                                                       : -126;
}

double Type::flush(double value) const {
  return std::ilogb(value) < minExponent(*this) && !std::isnan(value)
             ? std::copysign(0.0, value)
             : value;
}

double Type::decodeHalf(uint16_t value) {
  int exponent = value >> 10 & 31, fraction = value & 1023;
  double magnitude = exponent == 0 ? fraction * 0x1p-24
                     : exponent < 31
                         ? (1024 + fraction) * 0x1p-25 * (1 << exponent)
                     : fraction ? NAN
                                : INFINITY;
  return value & 0x8000 ? -magnitude : magnitude;
}

uint16_t Type::encode16Bits(double value) const {
  int fractionBits = kind == BFloat ? 7 : 10;
  int64_t infinity = 0x7fff >> fractionBits << fractionBits;
  uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value))
    return 0x7fff;
  if (std::isinf(value))
    return sign | infinity;

  // A significand that rounds up to a power of two carries into the exponent.
  int exponent = std::max(std::ilogb(value), minExponent(*this));
  int64_t significand = std::llrint(std::ldexp(value, fractionBits - exponent));
  int64_t magnitude = (int64_t(exponent - minExponent(*this)) << fractionBits) +
                      std::abs(significand);
  if (magnitude < infinity)
    return sign | magnitude;
  int mode = std::fegetround();
  bool overflows =
      mode == FE_TONEAREST || mode == (sign ? FE_DOWNWARD : FE_UPWARD);
  return sign | (overflows ? infinity : infinity - 1);
}

std::optional<Type> parseType(std::string_view name) {
  static constexpr std::pair<std::string_view, Type> types[] = {
      {"b8", {Type::Bits, 8}},
      {"b16", {Type::Bits, 16}},
      {"b32", {Type::Bits, 32}},
      {"b64", {Type::Bits, 64}},
      {"u8", {Type::Unsigned, 8}},
      {"u16", {Type::Unsigned, 16}},
      {"u32", u32},
      {"u64", u64},
      {"s8", {Type::Signed, 8}},
      {"s16", {Type::Signed, 16}},
      {"s32", {Type::Signed, 32}},
      {"s64", {Type::Signed, 64}},
      {"f16", f16},
      {"f16x2", {Type::Float, 16, 2}},
      {"bf16", bf16},
      {"bf16x2", {Type::BFloat, 16, 2}},
      {"f32", f32},
      {"f64", f64},
      {"pred", pred}};
  for (auto [spelling, type] : types)
    if (spelling == name)
      return type;
  return std::nullopt;
}

} // namespace fuse::sim

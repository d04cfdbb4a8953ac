//===- Type.h - PTX's types and their values --------------------*- C++ -*-===//
//
// Every value travels as 64 bits.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_TEST_SIM_PTX_TYPE_H
#define FUSE_TEST_SIM_PTX_TYPE_H

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

namespace fuse::sim {

struct Type {
  enum Kind { Bits, Unsigned, Signed, Predicate, Float, BFloat };

  Kind kind;
  /// Of one element.
  int bits;
  /// 2 in .f16x2 and .bf16x2.
  int elements = 1;

  bool operator==(const Type &) const = default;
  bool isFloat() const { return kind == Float || kind == BFloat; }
  bool isSigned() const { return kind == Signed; }
  int bytes() const { return bits * elements / 8; }
  uint64_t mask() const { return ~uint64_t(0) >> (64 - bits * elements); }

  /// Drops the bits beyond this type, and extends the sign if it has one.
  uint64_t extend(uint64_t value) const {
    uint64_t sign = uint64_t(isSigned()) << (bits - 1);
    return ((value & mask()) ^ sign) - sign;
  }

  /// The value of a float's first element.
  double decode(uint64_t value) const {
    if (bits == 64)
      return std::bit_cast<double>(value);
    if (bits == 32)
      return std::bit_cast<float>(uint32_t(value));
    if (kind == BFloat)
      return std::bit_cast<float>(uint32_t(value << 16));
    return decodeHalf(value);
  }

  /// Rounds to one float element, in the host's current rounding mode.
  uint64_t encode(double value) const {
    if (bits == 64)
      return std::bit_cast<uint64_t>(value);
    if (bits == 32)
      return std::bit_cast<uint32_t>(float(value));
    return encode16Bits(value);
  }

  /// Replaces a subnormal value of this float type with zero.
  double flush(double value) const;

private:
  static double decodeHalf(uint16_t value);
  uint16_t encode16Bits(double value) const;
};

constexpr Type u32{Type::Unsigned, 32}, u64{Type::Unsigned, 64};
constexpr Type f16{Type::Float, 16}, bf16{Type::BFloat, 16};
constexpr Type f32{Type::Float, 32}, f64{Type::Float, 64};
constexpr Type pred{Type::Predicate, 1};

/// `name` has no leading dot.
std::optional<Type> parseType(std::string_view name);

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_PTX_TYPE_H

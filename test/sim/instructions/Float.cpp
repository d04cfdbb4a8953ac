//===- Float.cpp - Floating-point arithmetic ------------------------------===//
//
// f32 and f64 use the host's arithmetic. 16-bit types are computed as doubles
// and then rounded. An `.approx` instruction gets the exact result, which is
// one of those that PTX allows.
//
//===----------------------------------------------------------------------===//

#include "instructions/Decoder.h"

#include <cmath>

namespace fuse::sim {
namespace {

template <typename Operation, typename... Bits>
uint64_t applyToElement(Type type, Operation operation, Bits... bits) {
  if (type.bits == 32)
    return std::bit_cast<uint32_t>(
        float(operation(std::bit_cast<float>(uint32_t(bits))...)));
  return type.encode(operation(type.decode(bits)...));
}

/// Takes the type, `.ftz` and the operands.
template <int Arity, typename Operation>
Handler elementwise(Decoder &decoder, Operation operation) {
  Type type = decoder.takeType();
  bool flushes = decoder.take("ftz");
  auto flush = [=](uint64_t bits) {
    return flushes ? type.encode(type.flush(type.decode(bits))) : bits;
  };
  auto compute = [=](auto... bits) {
    uint64_t result = flush(applyToElement(type, operation, flush(bits)...));
    if (type.elements == 2)
      result |= flush(applyToElement(type, operation, flush(bits >> 16)...))
                << 16;
    return result;
  };
  std::array<Type, Arity> types;
  types.fill(type);
  return std::apply(
      [&](auto... all) { return decodeLanewise(decoder, compute, all...); },
      types);
}

template <int Arity, typename Operation>
Handler rounded(Decoder &decoder, Operation operation) {
  std::string_view rounding = decoder.takeOneOf({"rn", "rz", "rm", "rp"});
  return withRounding(rounding, elementwise<Arity>(decoder, operation));
}

template <int Arity, typename Operation>
Handler roundedOrApproximate(Decoder &decoder, Operation operation) {
  decoder.takeOneOf({"approx", "full"});
  return rounded<Arity>(decoder, operation);
}

Handler approximate(Decoder &decoder, double (*function)(double)) {
  decoder.require("approx");
  return elementwise<1>(decoder, function);
}

Handler decodeFma(Decoder &decoder) {
  return rounded<3>(decoder,
                    [](auto a, auto b, auto c) { return std::fma(a, b, c); });
}

/// A NaN loses, unless `.NaN` is given. +0 is greater than -0.
template <bool IsMaximum>
Handler decodeExtremum(Decoder &decoder) {
  bool keepsNan = decoder.take("NaN");
  return elementwise<2>(decoder, [=](auto a, auto b) {
    if (std::isnan(a) || std::isnan(b))
      return std::isnan(a) == keepsNan ? a : b;
    bool isLess = a == b ? std::signbit(a) : a < b;
    return isLess == IsMaximum ? b : a;
  });
}

Handler decodeTest(Decoder &decoder) {
  std::string_view property =
      decoder.requireOneOf({"finite", "infinite", "number", "notanumber"});
  Type type = decoder.takeType();
  auto test = [=](uint64_t bits) {
    double value = type.decode(bits);
    if (property.ends_with("finite"))
      return property == "finite" ? std::isfinite(value) : std::isinf(value);
    return std::isnan(value) == (property == "notanumber");
  };
  return decodeLanewise(decoder, test, type);
}

} // namespace

void addFloatOpcodes(Opcodes &opcodes) {
  opcodes["add"] = [](Decoder &decoder) {
    return rounded<2>(decoder, std::plus());
  };
  opcodes["sub"] = [](Decoder &decoder) {
    return rounded<2>(decoder, std::minus());
  };
  opcodes["mul"] = [](Decoder &decoder) {
    return rounded<2>(decoder, std::multiplies());
  };
  opcodes["fma"] = opcodes["mad"] = decodeFma;
  opcodes["div"] = [](Decoder &decoder) {
    return roundedOrApproximate<2>(decoder, std::divides());
  };
  opcodes["rcp"] = [](Decoder &decoder) {
    return roundedOrApproximate<1>(decoder, [](auto a) { return 1 / a; });
  };
  opcodes["sqrt"] = [](Decoder &decoder) {
    return roundedOrApproximate<1>(decoder,
                                   [](auto a) { return std::sqrt(a); });
  };
  opcodes["rsqrt"] = [](Decoder &decoder) {
    return approximate(decoder, [](double a) { return 1 / std::sqrt(a); });
  };
  opcodes["ex2"] = [](Decoder &decoder) {
    return approximate(decoder, ::exp2);
  };
  opcodes["lg2"] = [](Decoder &decoder) {
    return approximate(decoder, ::log2);
  };
  opcodes["sin"] = [](Decoder &decoder) { return approximate(decoder, ::sin); };
  opcodes["cos"] = [](Decoder &decoder) { return approximate(decoder, ::cos); };
  opcodes["tanh"] = [](Decoder &decoder) {
    return approximate(decoder, ::tanh);
  };
  opcodes["neg"] = [](Decoder &decoder) {
    return elementwise<1>(decoder, std::negate());
  };
  opcodes["abs"] = [](Decoder &decoder) {
    return elementwise<1>(decoder, [](auto a) { return std::abs(a); });
  };
  // Unlike C's, this takes the sign from its first operand.
  opcodes["copysign"] = [](Decoder &decoder) {
    return elementwise<2>(decoder,
                          [](auto a, auto b) { return std::copysign(b, a); });
  };
  opcodes["min"] = decodeExtremum<false>;
  opcodes["max"] = decodeExtremum<true>;
  opcodes["testp"] = decodeTest;
}

} // namespace fuse::sim

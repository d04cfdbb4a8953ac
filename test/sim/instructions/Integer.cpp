//===- Integer.cpp - Integer arithmetic -----------------------------------===//

#include "instructions/Decoder.h"

namespace fuse::sim {
namespace {

/// Holds any operand's value, signed or not. Products need the unsigned one.
__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

Wide valueOf(Type type, uint64_t bits) {
  uint64_t extended = type.extend(bits);
  return type.isSigned() ? Wide(int64_t(extended)) : Wide(extended);
}

template <typename Operation>
Handler unary(Decoder &decoder, Operation operation) {
  Type type = decoder.takeType();
  auto compute = [=](uint64_t a) { return operation(valueOf(type, a)); };
  return decodeLanewise(decoder, compute, type);
}

template <typename Operation>
Handler binary(Decoder &decoder, Operation operation) {
  Type type = decoder.takeType();
  auto compute = [=](uint64_t a, uint64_t b) {
    return operation(valueOf(type, a), valueOf(type, b));
  };
  return decodeLanewise(decoder, compute, type, type);
}

/// The part of a product that .lo, .hi or .wide selects.
class Product {
public:
  explicit Product(Decoder &decoder)
      : type(decoder.takeType()), resultType(type) {
    std::string_view part = decoder.requireOneOf({"lo", "hi", "wide"});
    shift = part == "hi" ? type.bits : 0;
    if (part == "wide")
      resultType.bits *= 2;
  }

  uint64_t operator()(uint64_t a, uint64_t b) const {
    return UnsignedWide(valueOf(type, a)) * valueOf(type, b) >> shift;
  }

  Type type, resultType;

private:
  int shift;
};

/// The steps of a sum that is wider than a register.
class CarryChain {
public:
  CarryChain(Decoder &decoder, Type type, bool readsCarry)
      : type(type), readsCarry(readsCarry), writesCarry(decoder.take("cc")) {}

  uint64_t add(uint64_t a, uint64_t b, int sign, bool &carry) const {
    Wide exact = Wide(a & type.mask()) +
                 sign * (Wide(b & type.mask()) + (readsCarry && carry));
    if (writesCarry)
      carry = exact >> type.bits != 0;
    return exact;
  }

private:
  Type type;
  bool readsCarry, writesCarry;
};

template <int Sign, bool ReadsCarry>
Handler decodeAdd(Decoder &decoder) {
  Type type = decoder.takeType();
  CarryChain chain(decoder, type, ReadsCarry);
  Slot result = decoder.destination();
  Slot a = decoder.source(type), b = decoder.source(type);
  return [=](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](int lane) {
      warp[result][lane] =
          chain.add(warp[a][lane], warp[b][lane], Sign, warp.carry[lane]);
    });
  };
}

Handler decodeMultiply(Decoder &decoder) {
  Product product(decoder);
  return decodeLanewise(decoder, product, product.type, product.type);
}

template <bool ReadsCarry>
Handler decodeMultiplyAdd(Decoder &decoder) {
  Product product(decoder);
  Type type = product.type;
  CarryChain chain(decoder, product.resultType, ReadsCarry);
  Slot result = decoder.destination();
  Slot a = decoder.source(type), b = decoder.source(type);
  Slot c = decoder.source(product.resultType);
  return [=](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](int lane) {
      warp[result][lane] = chain.add(product(warp[a][lane], warp[b][lane]),
                                     warp[c][lane], 1, warp.carry[lane]);
    });
  };
}

} // namespace

void addIntegerOpcodes(Opcodes &opcodes) {
  opcodes["add"] = decodeAdd<1, false>;
  opcodes["addc"] = decodeAdd<1, true>;
  opcodes["sub"] = decodeAdd<-1, false>;
  opcodes["subc"] = decodeAdd<-1, true>;
  opcodes["mul"] = decodeMultiply;
  opcodes["mad"] = decodeMultiplyAdd<false>;
  opcodes["madc"] = decodeMultiplyAdd<true>;
  // Division by zero does not trap. PTX leaves its result open.
  opcodes["div"] = [](Decoder &decoder) {
    return binary(decoder, [](Wide a, Wide b) { return b ? a / b : -1; });
  };
  opcodes["rem"] = [](Decoder &decoder) {
    return binary(decoder, [](Wide a, Wide b) { return b ? a % b : -1; });
  };
  opcodes["min"] = [](Decoder &decoder) {
    return binary(decoder, [](Wide a, Wide b) { return a < b ? a : b; });
  };
  opcodes["max"] = [](Decoder &decoder) {
    return binary(decoder, [](Wide a, Wide b) { return a < b ? b : a; });
  };
  opcodes["abs"] = [](Decoder &decoder) {
    return unary(decoder, [](Wide a) { return a < 0 ? -a : a; });
  };
  opcodes["neg"] = [](Decoder &decoder) {
    return unary(decoder, [](Wide a) { return -a; });
  };
}

} // namespace fuse::sim

//===- Compare.cpp - Comparison and selection -----------------------------===//

#include "instructions/Decoder.h"

namespace fuse::sim {
namespace {

/// A comparison is the set of outcomes for which it holds.
enum Outcome { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

int takeComparison(Decoder &decoder) {
  static constexpr std::pair<std::string_view, int> comparisons[] = {
      {"eq", Equal},
      {"ne", Less | Greater},
      {"lt", Less},
      {"le", Less | Equal},
      {"gt", Greater},
      {"ge", Greater | Equal},
      {"equ", Unordered | Equal},
      {"neu", Unordered | Less | Greater},
      {"ltu", Unordered | Less},
      {"leu", Unordered | Less | Equal},
      {"gtu", Unordered | Greater},
      {"geu", Unordered | Greater | Equal},
      {"num", Less | Equal | Greater},
      {"nan", Unordered}};
  for (auto [name, outcomes] : comparisons)
    if (decoder.take(name))
      return outcomes;
  fault("unknown comparison");
}

template <typename T>
Outcome order(T a, T b) {
  return a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered;
}

Outcome compare(Type type, bool flushes, uint64_t a, uint64_t b) {
  if (type.isSigned())
    return order<int64_t>(type.extend(a), type.extend(b));
  if (!type.isFloat())
    return order(type.extend(a), type.extend(b));
  if (flushes)
    return order(type.flush(type.decode(a)), type.flush(type.decode(b)));
  return order(type.decode(a), type.decode(b));
}

/// A pair of 16-bit floats gives a pair of predicates.
Handler decodeSetPredicate(Decoder &decoder) {
  int outcomes = takeComparison(decoder);
  bool flushes = decoder.take("ftz");
  Type type = decoder.takeType();
  std::vector<Slot> results = decoder.destinations(type.elements);
  Slot a = decoder.source(type), b = decoder.source(type);
  return [=](Warp &warp, LaneMask lanes) {
    for (int i = 0; i < type.elements; ++i)
      forEachLane(lanes, [&](int lane) {
        Outcome outcome = compare(type, flushes, warp[a][lane] >> 16 * i,
                                  warp[b][lane] >> 16 * i);
        warp[results[i]][lane] = (outcome & outcomes) != 0;
      });
  };
}

Handler decodeSelect(Decoder &decoder) {
  Type type = decoder.takeType();
  auto select = [](uint64_t a, uint64_t b, uint64_t condition) {
    return condition & 1 ? a : b;
  };
  return decodeLanewise(decoder, select, type, type, pred);
}

} // namespace

void addCompareOpcodes(Opcodes &opcodes) {
  opcodes["setp"] = decodeSetPredicate;
  opcodes["selp"] = decodeSelect;
}

} // namespace fuse::sim

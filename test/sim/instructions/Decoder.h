//===- Decoder.h - From syntax to a handler ---------------------*- C++ -*-===//
//
// Each opcode has a function that takes the modifiers and the operands that it
// understands, and returns a handler. Whatever it leaves is a fault, so the
// simulator never ignores a part of an instruction.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_TEST_SIM_INSTRUCTIONS_DECODER_H
#define FUSE_TEST_SIM_INSTRUCTIONS_DECODER_H

#include "device/Scope.h"
#include "device/Warp.h"

namespace fuse::sim {

struct Address {
  Space space;
  Slot base;
  uint64_t offset;

  uint64_t in(Warp &warp, int lane) const { return warp[base][lane] + offset; }
};

class Decoder {
public:
  static Instruction decode(const syntax::Instruction &syntax,
                            const Scope &scope, Kernel &kernel);

  // Modifiers, in any order and without their dots.

  bool take(std::string_view modifier);
  void require(std::string_view modifier);
  /// Returns the one of `modifiers` that is there, or an empty string.
  std::string_view takeOneOf(std::initializer_list<std::string_view> modifiers);
  std::string_view
  requireOneOf(std::initializer_list<std::string_view> modifiers);
  /// The first type that is left.
  Type takeType();
  bool hasFloatType() const;
  Space takeSpace();

  // Operands, from left to right.

  bool hasOperand() const { return nextOperand < syntax.operands.size(); }
  Slot destination();
  Slot source(Type type);
  /// A list, or one operand that stands for a list of one.
  std::vector<Slot> destinations();
  std::vector<Slot> destinations(size_t count);
  std::vector<Slot> sources(Type type);
  std::vector<Slot> sources(Type type, size_t count);
  /// A variable's own space replaces `space`.
  Address address(Space space);
  Labels labels();

  LabelId returnLabel() const;
  Slot constant(uint64_t value);
  /// Makes the instruction wait for the lanes whose mask is in `members`.
  void waitFor(Slot members) { this->members = members; }

private:
  Decoder(const syntax::Instruction &syntax, const Scope &scope,
          Kernel &kernel);

  const syntax::Operand &takeOperand();
  std::span<const syntax::Operand> takeList();
  Slot resolveDestination(const syntax::Operand &operand);
  Slot resolveSource(const syntax::Operand &operand, Type type);

  const syntax::Instruction &syntax;
  const Scope &scope;
  Kernel &kernel;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  size_t nextOperand = 0;
  std::optional<Slot> members;
};

uint64_t literalBits(const syntax::Operand &literal, Type type);

using Opcodes = std::unordered_map<std::string_view, Handler (*)(Decoder &)>;

/// Chosen when an instruction's type is a float.
void addFloatOpcodes(Opcodes &opcodes);

void addIntegerOpcodes(Opcodes &opcodes);
void addBitOpcodes(Opcodes &opcodes);
void addCompareOpcodes(Opcodes &opcodes);
void addConvertOpcodes(Opcodes &opcodes);
void addMoveOpcodes(Opcodes &opcodes);
void addMemoryOpcodes(Opcodes &opcodes);
void addControlOpcodes(Opcodes &opcodes);
void addMatrixOpcodes(Opcodes &opcodes);

/// Sets `result` to `compute(operands...)` in each lane. A register may hold
/// anything beyond the type that reads it.
template <typename Compute, typename... Slots>
Handler lanewise(Compute compute, Slot result, Slots... operands) {
  return [=](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](int lane) {
      warp[result][lane] = compute(warp[operands][lane]...);
    });
  };
}

/// Takes a destination, and a source of each of `types`.
template <typename Compute, typename... Types>
Handler decodeLanewise(Decoder &decoder, Compute compute, Types... types) {
  // Braces keep the order of evaluation.
  std::array slots{decoder.destination(), decoder.source(types)...};
  return std::apply([&](auto... all) { return lanewise(compute, all...); },
                    slots);
}

/// Runs `handler` in the rounding mode of a modifier such as "rz" or "rmi".
Handler withRounding(std::string_view modifier, Handler handler);

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_INSTRUCTIONS_DECODER_H

//===- Decoder.cpp - From syntax to a handler -----------------------------===//

#include "instructions/Decoder.h"

#include <algorithm>
#include <cfenv>

namespace fuse::sim {

using syntax::Operand;

namespace {

struct OpcodeTables {
  Opcodes floats, others;

  OpcodeTables() {
    addFloatOpcodes(floats);
    for (auto add : {addIntegerOpcodes, addBitOpcodes, addCompareOpcodes,
                     addConvertOpcodes, addMoveOpcodes, addMemoryOpcodes,
                     addControlOpcodes, addMatrixOpcodes})
      add(others);
  }
};

} // namespace

Decoder::Decoder(const syntax::Instruction &syntax, const Scope &scope,
                 Kernel &kernel)
    : syntax(syntax), scope(scope), kernel(kernel) {
  std::string_view rest = syntax.mnemonic;
  opcode = rest.substr(0, rest.find('.'));
  for (size_t dot; (dot = rest.find('.')) != rest.npos;) {
    rest.remove_prefix(dot + 1);
    modifiers.push_back(rest.substr(0, rest.find('.')));
  }
}

Instruction Decoder::decode(const syntax::Instruction &syntax,
                            const Scope &scope, Kernel &kernel) try {
  static const OpcodeTables tables;
  Decoder decoder(syntax, scope, kernel);
  const Opcodes &opcodes =
      decoder.hasFloatType() && tables.floats.contains(decoder.opcode)
          ? tables.floats
          : tables.others;
  auto found = opcodes.find(decoder.opcode);
  if (found == opcodes.end())
    fault("unknown instruction");

  Instruction instruction{.execute = found->second(decoder),
                          .isGuardNegated = syntax.isGuardNegated,
                          .members = decoder.members,
                          .text = syntax.text};
  if (!decoder.modifiers.empty())
    fault("unknown modifier .", decoder.modifiers.front());
  if (decoder.hasOperand())
    fault("too many operands");
  if (!syntax.guard.empty())
    instruction.guard = scope.findAs<Registers>(syntax.guard).first;
  return instruction;
} catch (const Fault &cause) {
  fault(cause.what(), "\n  at '", syntax.text, "'");
}

bool Decoder::take(std::string_view modifier) {
  auto found = std::ranges::find(modifiers, modifier);
  if (found == modifiers.end())
    return false;
  modifiers.erase(found);
  return true;
}

void Decoder::require(std::string_view modifier) { requireOneOf({modifier}); }

std::string_view
Decoder::takeOneOf(std::initializer_list<std::string_view> choices) {
  for (std::string_view choice : choices)
    if (take(choice))
      return choice;
  return {};
}

std::string_view
Decoder::requireOneOf(std::initializer_list<std::string_view> choices) {
  std::string_view choice = takeOneOf(choices);
  if (choice.empty())
    fault("unknown form of ", opcode, ": expected a modifier such as .",
          *choices.begin());
  return choice;
}

Type Decoder::takeType() {
  for (std::string_view modifier : modifiers) {
    if (std::optional<Type> type = parseType(modifier)) {
      take(modifier);
      return *type;
    }
  }
  fault("unknown or missing type");
}

bool Decoder::hasFloatType() const {
  return std::ranges::any_of(modifiers, [](std::string_view modifier) {
    std::optional<Type> type = parseType(modifier);
    return type && type->isFloat();
  });
}

Space Decoder::takeSpace() {
  if (take("global") || take("const"))
    return Space::Global;
  if (take("shared") || take("shared::cta"))
    return Space::Shared;
  if (take("local"))
    return Space::Local;
  return take("param") ? Space::Parameter : Space::Generic;
}

const Operand &Decoder::takeOperand() {
  if (!hasOperand())
    fault("too few operands");
  return syntax.operands[nextOperand++];
}

std::span<const Operand> Decoder::takeList() {
  const Operand &operand = takeOperand();
  if (operand.kind != Operand::List)
    return {&operand, 1};
  if (operand.elements.empty())
    fault("empty list of operands");
  return operand.elements;
}

Slot Decoder::constant(uint64_t value) {
  auto [entry, isNew] = kernel.constants.try_emplace(value, kernel.slots);
  kernel.slots += isNew;
  return entry->second;
}

Slot Decoder::resolveDestination(const Operand &operand) {
  if (operand.kind != Operand::Name)
    fault("a destination must be a register");
  return operand.name == "_" ? kernel.slots++
                             : scope.findAs<Registers>(operand.name).first;
}

Slot Decoder::resolveSource(const Operand &operand, Type type) {
  if (operand.kind != Operand::Name)
    return constant(literalBits(operand, type));
  Symbol symbol = scope.find(operand.name);
  if (auto *variable = std::get_if<Location>(&symbol))
    return constant(variable->address + operand.value);
  if (auto *registers = std::get_if<Registers>(&symbol);
      registers && !operand.value)
    return registers->first;
  fault("'", operand.name, "' is not a value");
}

Slot Decoder::destination() { return resolveDestination(takeOperand()); }

Slot Decoder::source(Type type) { return resolveSource(takeOperand(), type); }

std::vector<Slot> Decoder::destinations() {
  std::vector<Slot> slots;
  for (const Operand &operand : takeList())
    slots.push_back(resolveDestination(operand));
  return slots;
}

std::vector<Slot> Decoder::sources(Type type) {
  std::vector<Slot> slots;
  for (const Operand &operand : takeList())
    slots.push_back(resolveSource(operand, type));
  return slots;
}

static std::vector<Slot> checkCount(std::vector<Slot> slots, size_t count) {
  if (slots.size() != count)
    fault("expected a list of ", count, " operands");
  return slots;
}

std::vector<Slot> Decoder::destinations(size_t count) {
  return checkCount(destinations(), count);
}

std::vector<Slot> Decoder::sources(Type type, size_t count) {
  return checkCount(sources(type), count);
}

Address Decoder::address(Space space) {
  const Operand &operand = takeOperand();
  if (operand.kind != Operand::Address)
    fault("expected an address");
  Symbol symbol = scope.find(operand.name);
  if (auto *variable = std::get_if<Location>(&symbol))
    return {variable->space, constant(0), variable->address + operand.value};
  return {space, scope.findAs<Registers>(operand.name).first, operand.value};
}

Labels Decoder::labels() { return scope.findAs<Labels>(takeOperand().name); }

LabelId Decoder::returnLabel() const {
  return scope.findAs<Labels>(Scope::returnLabel).front();
}

uint64_t literalBits(const Operand &literal, Type type) {
  if (literal.kind == Operand::Integer && !type.isFloat())
    return literal.value;
  if (literal.kind != Operand::Single && literal.kind != Operand::Double)
    fault("unknown form of operand");
  Type written = literal.kind == Operand::Single ? f32 : f64;
  if (written.bytes() == type.bytes())
    return literal.value;
  if (!type.isFloat())
    fault("a float literal of the wrong size");
  return type.encode(written.decode(literal.value));
}

Handler withRounding(std::string_view modifier, Handler handler) {
  if (modifier.empty() || modifier.starts_with("rn"))
    return handler;
  int mode = modifier.starts_with("rz")   ? FE_TOWARDZERO
             : modifier.starts_with("rm") ? FE_DOWNWARD
                                          : FE_UPWARD;
  return [mode, handler = std::move(handler)](Warp &warp, LaneMask lanes) {
    std::fesetround(mode);
    handler(warp, lanes);
    std::fesetround(FE_TONEAREST);
  };
}

} // namespace fuse::sim

//===- Module.cpp - PTX that is loaded on the device ----------------------===//
//
// A call is decoded by putting the callee's body in its place, with the
// callee's parameters as other names for the caller's arguments.
//
//===----------------------------------------------------------------------===//

#include "device/Module.h"

#include "device/Memory.h"
#include "instructions/Decoder.h"

#include <cstring>

namespace fuse::sim {
namespace {

/// Makes room for `variable` at the end of a space.
uint64_t place(const syntax::Variable &variable, uint64_t &size) {
  uint64_t offset = alignUp(size, variable.alignment);
  size = offset + variable.bytes();
  return offset;
}

template <typename Kind, typename Visitor>
void forEach(const syntax::Block &block, Visitor visit) {
  for (const syntax::Statement &statement : block)
    if (auto *found = std::get_if<Kind>(&statement))
      visit(*found);
}

/// Builds one kernel.
class Assembler {
public:
  Assembler(const syntax::Module &module, const Scope &globals)
      : module(module), outermost(&globals) {}

  Kernel assemble(const syntax::Function &function) && {
    kernel.maxThreads = function.maxThreads;
    declareShared(function);
    Scope scope(&outermost);
    for (const syntax::Variable &parameter : function.parameters) {
      uint64_t offset = place(parameter, kernel.parameterBytes);
      kernel.parameters.push_back({offset, parameter.bytes()});
      scope.define(parameter.name, Location{Space::Parameter, offset});
    }
    addFunction(function, scope);
    addInstruction({.text = "exit", .mnemonic = "exit"}, scope);
    return std::move(kernel);
  }

private:
  /// Dynamic shared memory, an array of unknown size, comes after the rest.
  void declareShared(const syntax::Function &function) {
    std::vector<syntax::Variable> variables = module.variables;
    forEach<syntax::Variable>(function.body, [&](const auto &variable) {
      variables.push_back(variable);
    });
    for (bool isDynamic : {false, true})
      for (const syntax::Variable &variable : variables)
        if (variable.space == Space::Shared && !variable.elements == isDynamic)
          outermost.define(
              variable.name,
              Location{Space::Shared, place(variable, kernel.sharedBytes)});
  }

  void declare(const syntax::Variable &variable, Scope &scope) {
    if (variable.space == Space::Register) {
      scope.define(
          variable.name,
          Registers{kernel.slots, variable.isNumbered ? variable.elements : 0});
      kernel.slots += variable.elements;
    } else if (variable.space == Space::Local ||
               variable.space == Space::Parameter) {
      scope.define(variable.name,
                   Location{Space::Local, place(variable, kernel.localBytes)});
    }
  }

  LabelId defineLabel(std::string_view name, Scope &scope) {
    LabelId label = kernel.labels.size();
    kernel.labels.emplace_back();
    scope.define(name, Labels{label});
    return label;
  }

  /// Labels may be used before they appear.
  void declareAll(const syntax::Block &block, Scope &scope) {
    forEach<syntax::Variable>(
        block, [&](const auto &variable) { declare(variable, scope); });
    forEach<syntax::Label>(block, [&](const auto &label) {
      if (label.targets.empty())
        defineLabel(label.name, scope);
    });
    forEach<syntax::Label>(block, [&](const auto &table) {
      Labels targets;
      for (std::string_view target : table.targets)
        targets.push_back(scope.findAs<Labels>(target).front());
      if (!targets.empty())
        scope.define(table.name, targets);
    });
  }

  void addBlock(const syntax::Block &block, const Scope &parent) {
    Scope scope(&parent);
    declareAll(block, scope);
    for (const syntax::Statement &statement : block) {
      if (auto *instruction = std::get_if<syntax::Instruction>(&statement))
        addInstruction(*instruction, scope);
      else if (auto *inner = std::get_if<syntax::Block>(&statement))
        addBlock(*inner, scope);
      else if (auto *label = std::get_if<syntax::Label>(&statement);
               label && label->targets.empty())
        bind(scope.findAs<Labels>(label->name).front());
    }
  }

  void bind(LabelId label) {
    kernel.labels[label] = kernel.instructions.size();
  }

  void addFunction(const syntax::Function &function, Scope &parameters) {
    if (++callDepth > 16)
      fault("recursion is not simulated");
    LabelId end = defineLabel(Scope::returnLabel, parameters);
    addBlock(function.body, parameters);
    bind(end);
    --callDepth;
  }

  /// call (results), callee, (arguments)
  void addCall(const syntax::Instruction &call, const Scope &caller) {
    std::string_view name;
    std::vector<std::string_view> arguments;
    for (const syntax::Operand &operand : call.operands) {
      if (operand.kind == syntax::Operand::Name)
        name = operand.name;
      for (const syntax::Operand &argument : operand.elements)
        arguments.push_back(argument.name);
    }
    auto callee = module.functions.find(name);
    if (callee == module.functions.end())
      fault("call of '", name, "', which the module does not define");
    const auto &parameters = callee->second.parameters;
    if (!call.guard.empty() || arguments.size() != parameters.size())
      fault("unknown form of call: '", call.text, "'");

    Scope scope(&outermost);
    for (size_t i = 0; i < arguments.size(); ++i)
      scope.define(parameters[i].name, caller.findAs<Location>(arguments[i]));
    addFunction(callee->second, scope);
  }

  void addInstruction(const syntax::Instruction &instruction,
                      const Scope &scope) {
    if (instruction.mnemonic == "call" || instruction.mnemonic == "call.uni")
      addCall(instruction, scope);
    else
      kernel.instructions.push_back(
          Decoder::decode(instruction, scope, kernel));
  }

  const syntax::Module &module;
  Scope outermost;
  Kernel kernel;
  int callDepth = 0;
};

} // namespace

Module::Module(std::string ptx)
    : text(std::move(ptx)), tree(syntax::parseModule(text)) {
  Slot slot = 0;
  for (std::string_view name : specialRegisters)
    globals.define(name, Registers{slot++});
  for (const syntax::Variable &variable : tree.variables)
    if (variable.space == Space::Global)
      loadGlobal(variable);
}

Module::~Module() {
  for (uint64_t address : allocations)
    GlobalMemory::get().release(address);
}

void Module::loadGlobal(const syntax::Variable &variable) {
  if (variable.initializer.size() > variable.elements)
    fault("too many values for '", variable.name, "'");
  GlobalMemory &memory = GlobalMemory::get();
  uint64_t address = memory.allocate(variable.bytes());
  if (!address)
    fault("no room for '", variable.name, "'");
  allocations.push_back(address);
  globals.define(variable.name, Location{Space::Global, address});

  // A new allocation is all zeros, as the elements with no value must be.
  std::byte *data = memory.access(address, variable.bytes(), Access::Write);
  for (const syntax::Operand &element : variable.initializer) {
    uint64_t bits = literalBits(element, variable.type);
    std::memcpy(data, &bits, variable.type.bytes());
    data += variable.type.bytes();
  }
}

bool Module::hasKernel(std::string_view name) const {
  auto found = tree.functions.find(name);
  return found != tree.functions.end() && found->second.isKernel;
}

Kernel Module::decodeKernel(std::string_view name) const {
  return Assembler(tree, globals).assemble(tree.functions.at(name));
}

} // namespace fuse::sim

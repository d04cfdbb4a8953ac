//===- Syntax.h - The syntax tree of a PTX module ---------------*- C++ -*-===//
//
// Names point into the module's text, which must outlive the tree.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_TEST_SIM_PTX_SYNTAX_H
#define FUSE_TEST_SIM_PTX_SYNTAX_H

#include "ptx/Type.h"

#include <map>
#include <variant>
#include <vector>

namespace fuse::sim {

enum class Space { Register, Generic, Global, Shared, Local, Parameter };

namespace syntax {

struct Operand {
  enum Kind {
    /// `name`, or `name+value`.
    Name,
    Integer,
    /// `value` holds the bits.
    Single,
    Double,
    /// `[name+value]`
    Address,
    /// `{a, b}`, `(a, b)` or `a|b`.
    List,
  };
  Kind kind;
  std::string_view name;
  uint64_t value = 0;
  std::vector<Operand> elements;
};

struct Instruction {
  std::string_view text;
  /// Empty if there is none.
  std::string_view guard;
  bool isGuardNegated = false;
  /// With its modifiers, such as "ld.global.f32".
  std::string_view mnemonic;
  std::vector<Operand> operands;
};

struct Variable {
  Space space;
  Type type;
  std::string_view name;
  uint64_t alignment;
  /// Zero in an array of unknown size.
  uint64_t elements = 1;
  /// `%r<3>` declares %r0, %r1 and %r2.
  bool isNumbered = false;
  std::vector<Operand> initializer;

  uint64_t bytes() const { return elements * type.bytes(); }
};

struct Label {
  std::string_view name;
  /// The labels of a `.branchtargets` table.
  std::vector<std::string_view> targets;
};

struct Statement;
using Block = std::vector<Statement>;
struct Statement : std::variant<Instruction, Variable, Label, Block> {
  using variant::variant;
};

struct Function {
  bool isKernel = false;
  /// The results and then the parameters, as in a call.
  std::vector<Variable> parameters;
  /// From `.maxntid`.
  uint64_t maxThreads = 1024;
  Block body;
};

struct Module {
  std::vector<Variable> variables;
  /// Only those that have a body.
  std::map<std::string_view, Function> functions;
};

/// Throws Fault on bad syntax or an unknown directive.
Module parseModule(std::string_view text);

} // namespace syntax
} // namespace fuse::sim

#endif // FUSE_TEST_SIM_PTX_SYNTAX_H

//===- Parser.cpp - Reads PTX into a syntax tree --------------------------===//

#include "ptx/Lexer.h"
#include "ptx/Syntax.h"

#include <cctype>
#include <charconv>

namespace fuse::sim::syntax {
namespace {

class Parser {
public:
  explicit Parser(std::string_view text) : lexer(text) {}

  Module parseModule() {
    lexer.expect(".version");
    lexer.next();
    lexer.expect(".target");
    parseNames();
    lexer.expect(".address_size");
    lexer.expect("64");

    Module module;
    while (!lexer.peek().empty()) {
      if (lexer.take(".visible") || lexer.take(".extern") ||
          lexer.take(".weak"))
        continue;
      if (lexer.peek() == ".entry" || lexer.peek() == ".func")
        parseFunction(module);
      else
        parseDeclaration(module.variables);
    }
    return module;
  }

private:
  bool isDirective() const { return lexer.peek().starts_with('.'); }

  bool isNumber() const {
    return !lexer.peek().empty() &&
           (std::isdigit(lexer.peek()[0]) || lexer.peek() == "-");
  }

  std::string_view parseName() {
    unsigned char first = lexer.peek().empty() ? 0 : lexer.peek()[0];
    if (!std::isalpha(first) && first != '_' && first != '$' && first != '%')
      lexer.failExpecting("a name");
    return lexer.next();
  }

  std::vector<std::string_view> parseNames() {
    std::vector<std::string_view> names;
    do
      names.push_back(parseName());
    while (lexer.take(","));
    return names;
  }

  /// Reads the current token, less `prefix` characters.
  uint64_t parseDigits(size_t prefix, int base) {
    std::string_view digits = lexer.peek().substr(prefix);
    if (digits.ends_with('U'))
      digits.remove_suffix(1);
    uint64_t value;
    auto [end, error] =
        std::from_chars(digits.begin(), digits.end(), value, base);
    if (error != std::errc() || end != digits.end())
      lexer.failExpecting("a number");
    lexer.next();
    return value;
  }

  uint64_t parseInteger() {
    if (lexer.take("-"))
      return -parseInteger();
    if (lexer.peek().starts_with("0x"))
      return parseDigits(2, 16);
    return parseDigits(0, lexer.peek().starts_with('0') ? 8 : 10);
  }

  /// Reads the elements of a list whose opening bracket is gone.
  std::vector<Operand> parseOperandsUntil(std::string_view end) {
    std::vector<Operand> operands;
    while (lexer.peek() != end) {
      if (!operands.empty())
        lexer.expect(",");
      operands.push_back(parseOperand());
    }
    return operands;
  }

  Operand parseList(std::string_view end) {
    Operand list{.kind = Operand::List, .elements = parseOperandsUntil(end)};
    lexer.next();
    return list;
  }

  Operand parseOperand() {
    if (lexer.take("{"))
      return parseList("}");
    if (lexer.take("("))
      return parseList(")");
    if (lexer.peek().starts_with("0f") || lexer.peek().starts_with("0F"))
      return {.kind = Operand::Single, .value = parseDigits(2, 16)};
    if (lexer.peek().starts_with("0d") || lexer.peek().starts_with("0D"))
      return {.kind = Operand::Double, .value = parseDigits(2, 16)};
    if (isNumber())
      return {.kind = Operand::Integer, .value = parseInteger()};

    bool isAddress = lexer.take("[");
    Operand operand{isAddress ? Operand::Address : Operand::Name, parseName()};
    if (lexer.take("+"))
      operand.value = parseInteger();
    if (isAddress)
      lexer.expect("]");
    else if (lexer.take("|"))
      return {.kind = Operand::List, .elements = {operand, parseOperand()}};
    return operand;
  }

  Space parseSpace() {
    // Constants are global memory here.
    static constexpr std::pair<std::string_view, Space> spaces[] = {
        {".reg", Space::Register}, {".global", Space::Global},
        {".const", Space::Global}, {".shared", Space::Shared},
        {".local", Space::Local},  {".param", Space::Parameter}};
    for (auto [name, space] : spaces)
      if (lexer.take(name))
        return space;
    lexer.failExpecting("a known directive");
  }

  /// Reads what comes before a variable's name.
  Variable parseVariableType() {
    Space space = parseSpace();
    uint64_t alignment = lexer.take(".align") ? parseInteger() : 1;
    auto type =
        isDirective() ? parseType(lexer.peek().substr(1)) : std::nullopt;
    if (!type)
      lexer.failExpecting("a known type");
    lexer.next();
    // What a pointer parameter points to is only a hint.
    if (lexer.take(".ptr")) {
      lexer.take(".global");
      if (lexer.take(".align"))
        parseInteger();
    }
    return {.space = space,
            .type = *type,
            .alignment = std::max<uint64_t>(alignment, type->bytes())};
  }

  Variable parseDeclarator(Variable variable) {
    variable.name = parseName();
    if (lexer.take("<")) {
      variable.isNumbered = true;
      variable.elements = parseInteger();
      lexer.expect(">");
    } else if (lexer.take("[")) {
      variable.elements = isNumber() ? parseInteger() : 0;
      lexer.expect("]");
    }
    if (lexer.take("=")) {
      Operand value = parseOperand();
      variable.initializer =
          value.kind == Operand::List ? value.elements : std::vector{value};
    }
    return variable;
  }

  template <typename Element>
  void parseDeclaration(std::vector<Element> &into) {
    Variable common = parseVariableType();
    do
      into.emplace_back(parseDeclarator(common));
    while (lexer.take(","));
    lexer.expect(";");
  }

  void parseParameters(Function &function) {
    if (!lexer.take("(") || lexer.take(")"))
      return;
    do
      function.parameters.push_back(parseDeclarator(parseVariableType()));
    while (lexer.take(","));
    lexer.expect(")");
  }

  void parseFunction(Module &module) {
    Function function{.isKernel = lexer.next() == ".entry"};
    parseParameters(function);
    std::string_view name = parseName();
    parseParameters(function);
    while (isDirective()) {
      if (lexer.take(".maxntid")) {
        function.maxThreads = parseInteger();
        while (lexer.take(","))
          function.maxThreads *= parseInteger();
      } else if (lexer.take(".minnctapersm") || lexer.take(".maxnreg")) {
        parseInteger();
      } else {
        lexer.failExpecting("a known directive");
      }
    }
    if (lexer.take(";"))
      return;
    function.body = parseBlock();
    module.functions.emplace(name, std::move(function));
  }

  Statement parseLabelOrInstruction() {
    const char *start = lexer.peek().data();
    Instruction instruction;
    if (lexer.take("@")) {
      instruction.isGuardNegated = lexer.take("!");
      instruction.guard = parseName();
    }
    std::string_view word = parseName();
    if (instruction.guard.empty() && lexer.take(":")) {
      Label label{word};
      if (lexer.take(".branchtargets")) {
        label.targets = parseNames();
        lexer.expect(";");
      }
      return label;
    }
    instruction.mnemonic = word;
    instruction.operands = parseOperandsUntil(";");
    instruction.text = {start, lexer.next().data()};
    return instruction;
  }

  Block parseBlock() {
    Block block;
    lexer.expect("{");
    while (!lexer.take("}")) {
      if (lexer.peek() == "{") {
        block.emplace_back(parseBlock());
      } else if (lexer.take(".pragma")) {
        lexer.next();
        lexer.expect(";");
      } else if (isDirective()) {
        parseDeclaration(block);
      } else {
        block.push_back(parseLabelOrInstruction());
      }
    }
    return block;
  }

  Lexer lexer;
};

} // namespace

Module parseModule(std::string_view text) { return Parser(text).parseModule(); }

} // namespace fuse::sim::syntax

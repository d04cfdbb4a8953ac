// Spells a sample rule in the rule language.

#include "SampleRule.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace fuse::property;

bool fuse::property::defines(llvm::ArrayRef<Statement> statements,
                             const Term &name) {
  return isName(name) && llvm::any_of(statements, [&](const Statement &each) {
           return llvm::is_contained(each.results, name);
         });
}

bool fuse::property::reads(llvm::ArrayRef<Statement> statements,
                           const Term &name) {
  return isName(name) && llvm::any_of(statements, [&](const Statement &each) {
           return llvm::is_contained(each.operands, name);
         });
}

template <typename Range, typename Spell>
static std::string join(const Range &range, Spell spell) {
  return llvm::join(llvm::map_to_vector(range, spell), ", ");
}

static std::string
printStatement(const Statement &statement,
               llvm::function_ref<std::string(const Term &)> spellResult,
               llvm::function_ref<std::string(const Term &)> spellOperand) {
  std::string text = statement.keep ? "    keep " : "    ";
  text += join(statement.results, spellResult) + " = ";
  if (statement.op.empty())
    return text + statement.operands.front() + "\n";
  text += statement.op + "(" + join(statement.operands, spellOperand) + ")";
  auto spellAttribute = [](const auto &entry) {
    return entry.first + " = " + entry.second;
  };
  if (!statement.attributes.empty())
    text += " {" + join(statement.attributes, spellAttribute) + "}";
  return text + "\n";
}

std::string SampleRule::print() const {
  auto plain = [](const Term &term) { return term; };
  auto withSize = [&](const Term &term) {
    return sizes.contains(term) ? term + ": [" + sizes.at(term) + "]" : term;
  };
  auto withType = [&](const Term &term) {
    return defines(source, term) ? term : term + ": like x0";
  };

  std::string text = "rule " + name;
  if (benefit)
    text += " benefit " + std::to_string(*benefit);
  text += " {\n  source {\n";
  for (const Statement &statement : source)
    text += printStatement(statement, withSize, withSize);
  text += "  }\n  where observe(x0)";
  text += nonzero ? ", " + *nonzero + " != 0\n" : "\n";
  text += "  result {\n";
  for (const Statement &statement : result)
    text += printStatement(statement, withType, plain);
  return text + "  }\n}\n";
}

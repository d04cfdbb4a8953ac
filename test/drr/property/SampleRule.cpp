// Spells a sample rule in the rule language, and lists its variants.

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
  std::string operands = "(" + join(statement.operands, spellOperand) + ")";
  if (statement.presence == "optional")
    text += "optional ";
  text += statement.op + operands;
  if (!statement.alternative.empty())
    text += " | " + statement.alternative + operands;
  if (!statement.presence.empty() && statement.presence != "optional")
    text += " if " + statement.presence;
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
  if (!flags.empty())
    text += " flags(" + join(flags, plain) + ")";
  text += " {\n  source {\n";
  for (const Statement &statement : source)
    text += printStatement(statement, withSize, withSize);
  text += "  }\n  where observe(x0)";
  text += nonzero ? ", " + *nonzero + " != 0\n" : "\n";
  text += "  result {\n";
  std::vector<Statement> built = result;
  for (const std::string &flag : flags)
    built.back().attributes[flag] = flag + " ? 1 : 0";
  for (const Statement &statement : built)
    text += printStatement(statement, withType, plain);
  return text + "  }\n}\n";
}

static void bypass(SampleRule &rule, size_t index) {
  Statement absent = rule.source[index];
  rule.source.erase(rule.source.begin() + index);
  for (Statement &statement : rule.source)
    llvm::replace(statement.operands, absent.results[0], absent.operands[0]);
}

/// Makes the first open choice both ways.
static void addVariants(SampleRule rule, std::vector<SampleRule> &variants) {
  SampleRule other = rule;
  auto open = llvm::find_if(rule.source, [](const Statement &statement) {
    return !statement.presence.empty() || !statement.alternative.empty();
  });
  size_t index = open - rule.source.begin();
  if (!rule.flags.empty()) {
    std::string flag = *rule.flags.begin();
    for (index = rule.source.size(); index-- != 0;) {
      if (rule.source[index].presence != flag)
        continue;
      rule.source[index].presence.clear();
      bypass(other, index);
    }
    rule.result.back().attributes[flag] = "1";
    other.result.back().attributes[flag] = "0";
    rule.flags.erase(flag);
    other.flags.erase(flag);
  } else if (open == rule.source.end()) {
    return variants.push_back(rule);
  } else if (!open->presence.empty()) {
    open->presence.clear();
    bypass(other, index);
  } else {
    open->alternative.clear();
    other.source[index].op = std::exchange(other.source[index].alternative, "");
  }
  addVariants(rule, variants);
  addVariants(other, variants);
}

std::vector<SampleRule>
fuse::property::expand(llvm::ArrayRef<SampleRule> rules) {
  std::vector<SampleRule> variants;
  for (const SampleRule &rule : rules)
    addVariants(rule, variants);
  return variants;
}

// Makes random rules that load without an error.

#include "Random.h"

using namespace fuse::property;

Statement fuse::property::makeRandomOp(Random &random) {
  struct Kind {
    const char *name;
    unsigned numResults, numOperands;
  };
  Kind kind = random.pick<Kind>({{"mock.f", 1, 1},
                                 {"mock.f", 1, 1},
                                 {"mock.f", 1, 2},
                                 {"mock.g", 1, 2},
                                 {"mock.split", 2, 1},
                                 {"mock.split", 2, 2},
                                 {"mock.add", 1, 2},
                                 {"mock.add", 1, 3},
                                 {"mock.multiply", 1, 2}});
  return {.op = kind.name,
          .results = std::vector<Term>(kind.numResults, "_"),
          .operands = std::vector<Term>(kind.numOperands, "_")};
}

namespace {

class RuleMaker {
public:
  RuleMaker(Random &random, llvm::ArrayRef<SampleRule> earlier)
      : random(random), earlier(earlier) {}

  SampleRule make() {
    rule.name = "R" + std::to_string(earlier.size());
    if (random.chance(50))
      rule.benefit = 1 + random.below(4);
    // Rules that begin alike share a path through the engine's decision tree.
    if (!earlier.empty() && random.chance(50))
      copySource(earlier[random.below(earlier.size())]);
    for (unsigned count =
             random.below(rule.source.empty() ? 4 : 2) + rule.source.empty();
         count != 0; --count)
      addSourceOp();
    for (Statement &statement : rule.source)
      addAttributes(statement);
    addConditions();
    addResult();
    return rule;
  }

private:
  void copySource(const SampleRule &other) {
    for (const Statement &statement : other.source) {
      rule.source.push_back({statement.op, statement.results,
                             statement.operands, /*attributes=*/{}});
      noteNames(statement);
    }
  }

  void noteNames(const Statement &statement) {
    for (const Term &term :
         llvm::concat<const Term>(statement.operands, statement.results))
      if (isName(term) && !llvm::is_contained(names, term))
        names.push_back(term);
      else if (isVariable(term))
        constants.push_back(term);
  }

  Term makeOperand() {
    if (random.chance(20))
      return random.chance(50) ? random.term("", 2) : random.term("$c", 2);
    if (random.chance(10))
      return "_";
    return random.chance(25) && !names.empty() ? random.pick(names)
                                               : random.term("x", 4);
  }

  void addSourceOp() {
    Statement statement = makeRandomOp(random);
    if (!earlier.empty() && random.chance(20)) {
      const Statement &built = earlier.back().result.back();
      if (!built.op.empty())
        statement = {built.op, built.results, built.operands, {}};
    }
    for (Term &operand : statement.operands)
      operand = makeOperand();
    // One operand connects the op to those before it.
    statement.operands[random.below(statement.operands.size())] =
        names.empty()       ? "x0"
        : random.chance(50) ? names.back()
                            : random.pick(names);
    for (auto [index, result] : llvm::enumerate(statement.results))
      result = "v" + std::to_string(rule.source.size()) + std::to_string(index);
    noteNames(statement);
    rule.source.push_back(statement);
  }

  void addAttributes(Statement &statement) {
    if (statement.isCommutative())
      return;
    if (random.chance(40)) {
      Term term = random.pick<Term>({"_", "0", "1", "$a0", "$a0", "$a1"});
      statement.attributes["axis"] = term;
      if (isVariable(term))
        variables.push_back(term);
    }
    if (random.chance(25))
      statement.attributes["ring_id"] = "0";
  }

  void addConditions() {
    for (const Term &name : names)
      if (random.chance(15))
        rule.sizes[name] = random.chance(70) ? "N" : "2";
    if (!constants.empty() && random.chance(50))
      rule.nonzero = random.pick(constants);
    llvm::append_range(variables, constants);
  }

  /// Decides each source op's fate, and returns the values to redefine. Those
  /// that the result may read go in `readable`.
  std::vector<Term> chooseReplaced() {
    std::vector<Term> replaced;
    std::vector<Statement> staying;
    for (Statement &statement : llvm::reverse(rule.source)) {
      auto isReadBy = [&](llvm::ArrayRef<Statement> readers) {
        return llvm::any_of(statement.results, [&](const Term &name) {
          return reads(readers, name);
        });
      };
      bool isRoot = !isReadBy(rule.source);
      if (!replaced.empty() && random.chance(isReadBy(staying) ? 70 : 20)) {
        statement.keep = isRoot || random.chance(50);
        llvm::append_range(readable, statement.results);
        staying.push_back(statement);
        continue;
      }
      if (isRoot || isReadBy(staying) || random.chance(25))
        for (const Term &name : statement.results)
          if (name == statement.results.back() || reads(staying, name) ||
              random.chance(70))
            replaced.push_back(name);
      erasesEffect |= statement.attributes.contains("ring_id");
    }
    for (const Term &name : names)
      if (!defines(rule.source, name))
        readable.push_back(name);
    return replaced;
  }

  void addResultOp(std::vector<Term> results) {
    Statement statement{.op = "mock.new_" + rule.name + "_" +
                              std::to_string(rule.result.size()),
                        .results = std::move(results)};
    for (unsigned count = 1 + random.below(3); count != 0; --count)
      statement.operands.push_back(random.chance(30) ? readable.back()
                                                     : random.pick(readable));
    if (!variables.empty() && random.chance(50))
      statement.attributes["axis"] = random.pick(variables);
    if (erasesEffect && random.chance(70)) {
      statement.attributes["ring_id"] = "0";
      erasesEffect = false;
    }
    llvm::append_range(readable, statement.results);
    rule.result.push_back(statement);
  }

  void addResult() {
    std::vector<Term> replaced = chooseReplaced();
    std::reverse(replaced.begin(), replaced.end());
    bool needsReader = random.chance(25);
    if (needsReader)
      addResultOp({"t"});
    for (llvm::ArrayRef<Term> rest = replaced; !rest.empty();) {
      size_t count = 1;
      if (!needsReader && random.chance(15)) {
        rule.result.push_back(
            {.results = {rest.front()}, .operands = {random.pick(readable)}});
      } else {
        count = random.chance(60) ? rest.size() : 1;
        addResultOp(rest.take_front(count));
        if (std::exchange(needsReader, false))
          rule.result.back().operands.front() = "t";
      }
      rest = rest.drop_front(count);
    }
  }

  Random &random;
  llvm::ArrayRef<SampleRule> earlier;
  SampleRule rule;
  std::vector<Term> names, readable, constants, variables;
  bool erasesEffect = false;
};

} // namespace

/// Puts an op that is optional, or has an alternative, on an edge of the
/// source.
static void addChoice(Random &random, SampleRule &rule) {
  auto user = rule.source.begin() + random.below(rule.source.size());
  Term &operand = *llvm::find_if(user->operands, isName);
  Statement choice{.op = "mock.f",
                   .results = {"o" + std::to_string(rule.source.size())},
                   .operands = {operand}};
  if (random.chance(50)) {
    choice.operands.emplace_back("_");
    choice.alternative = random.pick<Term>({"", "mock.g", "mock.multiply"});
  }
  if (random.chance(50) && !rule.result.back().op.empty())
    rule.flags.insert(choice.presence = random.chance(70) ? "flag0" : "flag1");
  else if (choice.alternative.empty() || random.chance(50))
    choice.presence = "optional";
  operand = choice.results[0];
  rule.source.insert(user, choice);
}

std::vector<SampleRule> fuse::property::makeRandomRules(Random &random) {
  std::vector<SampleRule> rules;
  for (unsigned count = 1 + random.below(4); count != 0; --count)
    rules.push_back(RuleMaker(random, rules).make());
  for (SampleRule &rule : rules)
    for (unsigned count = random.chance(35) ? 1 + random.below(2) : 0;
         count != 0; --count)
      addChoice(random, rule);
  return rules;
}

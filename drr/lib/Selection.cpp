// Lists the ways to settle a source's flags, alternatives and optional values.
// It walks the source once for each, turning the last choice like an odometer,
// and copies no statement, so that a rule past the limits is refused cheaply.
// A choice in a block that is not taken does not multiply the variants.

#include "Expansion.h"

#include "Spelling.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

static const Statement *findFirstOp(const Body &block) {
  const Statement *first = nullptr;
  walkStatements(block, [&](const Statement &statement) {
    if (!first && !statement.op.empty())
      first = &statement;
  });
  return first;
}

static size_t countTerms(const Statement &statement) {
  size_t count = 1;
  forEachExpr(statement, [&](const Expr &expr) { count += countTerms(expr); });
  return count;
}

namespace {

class Selector {
public:
  Selector(const Rule &rule, Expansion &expansion)
      : rule(rule), expansion(expansion) {
    walkStatements(rule.source, [&](const Statement &statement) {
      collectBinders(statement, binders);
    });
    walkStatements(rule.result, [&](const Statement &statement) {
      resultSize += countTerms(statement);
    });
    for (const Expr &flag : rule.flags)
      if (!flags.insert(flag.text).second || binders.contains(flag.text))
        expansion.fail(flag.loc, "'" + flag.text +
                                     "' is a flag, and names something else");
  }

  std::vector<Selection> run() {
    checkTestedNames();
    std::vector<Selection> selections;
    do {
      if (select())
        selections.push_back(std::move(current));
      if (selections.size() > maxVariants)
        expansion.fail(rule.loc, "this rule has more than " +
                                     Twine(maxVariants) + " variants");
      if (expansion.hasFailed())
        return {};
    } while (advance());

    if (selections.empty())
      expansion.fail(rule.loc, "no variant of this rule has an op in its "
                               "source and meets its 'where'");
    else
      for (const Expr &flag : rule.flags)
        if (!decisive.contains(flag.text) &&
            !StringRef(flag.text).contains(hiddenMark))
          expansion.fail(flag.loc,
                         "nothing in the source or 'where' settles '" +
                             flag.text + "'");
    llvm::stable_sort(selections, [](const auto &lhs, const auto &rhs) {
      return lhs.numOps > rhs.numOps;
    });
    return selections;
  }

private:
  struct Choice {
    unsigned taken, count;
  };

  /// A test for `none` folds away, and the compiler never sees a slip in it.
  void checkTestedNames() {
    llvm::StringSet<> known = binders;
    walkStatements(rule.result, [&](const Statement &statement) {
      for (const ValueRef &result : statement.results)
        walkExpr(result.expr,
                 [&](const Expr &name) { known.insert(name.text); });
    });
    forEachExprOfRule(rule, [&](const Expr &expr) {
      walkExpr(expr, [&](const Expr &test) {
        if (test.kind != Kind::Coalesce && test.kind != Kind::Equal &&
            test.kind != Kind::NotEqual)
          return;
        for (size_t side : {0, 1}) {
          const Expr &name = test.operands[side];
          bool isTested = test.kind == Kind::Coalesce
                              ? side == 0
                              : test.operands[1 - side].isNone();
          if (isTested && name.kind == Kind::Name && !known.contains(name.text))
            expansion.fail(name.loc, "unknown name '" + name.text + "'" +
                                         suggest(name.text, llvm::to_vector(
                                                                known.keys())));
        }
      });
    });
  }

  unsigned choose(unsigned count) {
    if (numChosen == choices.size())
      choices.push_back({0, count});
    return choices[numChosen++].taken;
  }

  bool advance() {
    while (!choices.empty() && ++choices.back().taken == choices.back().count)
      choices.pop_back();
    return !choices.empty();
  }

  void settleFlag(StringRef flag) {
    if (current.names.contains(flag))
      return;
    bool isSet = choose(2) == 1;
    current.names[flag] = makeLiteral(isSet);
    decisive.insert(flag);
    words.push_back(((isSet ? "" : "not ") + flag).str());
  }

  void settlePresence(const Expr &name) {
    std::string key = getKey(name);
    auto [entry, isNew] = isPresent.try_emplace(key);
    if (!isNew)
      return;
    entry->second = choose(2) == 0;
    if (!entry->second)
      current.names[key] = makeAbsent(key);
    words.push_back((entry->second ? "with " : "without ") + key);
  }

  /// Makes the choices that an expression depends on.
  void settle(const Expr &expr) {
    walkExpr(expr, [&](const Expr &part) {
      if (part.kind == Kind::Name && flags.contains(part.text))
        settleFlag(part.text);
      if (part.kind == Kind::Optional && isNamed(part.operands[0])) {
        settlePresence(part.operands[0]);
        optionals.insert(getKey(part.operands[0]));
      }
    });
  }

  Expr getFolded(Expr expr) const {
    substitute(expr, current.names);
    fold(expr);
    return expr;
  }

  bool holds(const Expr &condition) {
    settle(condition);
    walkExpr(condition, [&](const Expr &part) {
      if (part.kind == Kind::Name && binders.contains(part.text))
        settlePresence(part);
      else if (part.kind == Kind::Name && !flags.contains(part.text))
        expansion.fail(part.loc,
                       "'flags(...)' does not declare '" + part.text + "'" +
                           suggest(part.text, llvm::to_vector(flags.keys())));
    });
    std::optional<bool> known = getFolded(condition).getBool();
    if (!known && !expansion.hasFailed())
      expansion.fail(condition.loc, "a condition may only test flags, and "
                                    "compare values with 'none'");
    return known == true;
  }

  bool mayHold(const Expr &constraint) {
    settle(constraint);
    return expansion.charge(countTerms(constraint)) &&
           getFolded(constraint).getBool() != false;
  }

  unsigned chooseBlock(const Statement &either) {
    unsigned taken = choose(either.blocks.size());
    const Statement *op = findFirstOp(either.blocks[taken]);
    if (const Statement *shown = op ? op : findFirstOp(either.blocks[0]))
      words.push_back((op ? "" : "no ") + shown->op + " at line " +
                      std::to_string(shown->loc.line));
    return taken;
  }

  /// Returns false if the choices so far rule the variant out.
  bool visit(const Body &block, bool isRepeated) {
    return llvm::all_of(block, [&](const Statement &statement) {
      return expansion.charge(countTerms(statement)) &&
             visit(statement, isRepeated);
    });
  }

  bool visit(const Statement &statement, bool isRepeated) {
    if (statement.kind == Statement::Kind::If)
      return visit(statement.blocks[!holds(statement.operands[0].expr)],
                   isRepeated);
    if (statement.kind == Statement::Kind::Either)
      return visit(statement.blocks[chooseBlock(statement)], isRepeated);
    current.source.push_back({&statement, isRepeated});
    if (statement.kind == Statement::Kind::For)
      return visit(statement.blocks[0], /*isRepeated=*/true);
    if (statement.kind == Statement::Kind::Where)
      return mayHold(statement.operands[0].expr);
    current.numOps += !statement.op.empty();
    forEachExpr(statement, [&](const Expr &expr) { settle(expr); });
    return true;
  }

  /// Returns false if a condition guessed wrongly at what is present.
  bool markAbsent() {
    llvm::StringSet<> bound;
    for (const Selected &selected : current.source) {
      // `mask if flag` binds nothing without the flag.
      const Statement *statement = selected.statement;
      std::optional<Statement> folded;
      forEachExpr(*statement, [&](const Expr &expr) {
        if (expr.kind == Kind::Conditional && !folded)
          forEachExpr(folded.emplace(*statement),
                      [&](Expr &own) { own = getFolded(own); });
      });
      collectBinders(folded ? *folded : *statement, bound);
    }
    for (StringRef key : binders.keys())
      if (!bound.contains(key))
        current.names[key] = makeAbsent(key);
    return llvm::all_of(isPresent, [&](const auto &entry) {
      return optionals.contains(entry.first()) ||
             entry.second == bound.contains(entry.first());
    });
  }

  bool select() {
    current = {};
    numChosen = 0;
    words.clear();
    isPresent.clear();
    optionals.clear();
    if (!llvm::all_of(rule.constraints,
                      [&](const Expr &expr) { return mayHold(expr); }) ||
        !visit(rule.source, /*isRepeated=*/false) || current.numOps == 0 ||
        !markAbsent())
      return false;
    for (StringRef flag : flags.keys())
      current.names.try_emplace(flag, makeLiteral(false));
    current.description = llvm::join(words, ", ");
    return expansion.charge(resultSize + current.names.size());
  }

  const Rule &rule;
  Expansion &expansion;
  /// What any variant's source binds, the flags, and those that make a choice.
  llvm::StringSet<> binders, flags, decisive;
  size_t resultSize = 0;
  SmallVector<Choice> choices;

  // The walk under way.
  Selection current;
  size_t numChosen = 0;
  SmallVector<std::string> words;
  llvm::StringMap<bool> isPresent;
  llvm::StringSet<> optionals;
};

} // namespace

std::vector<Selection> fuse::drr::selectVariants(const Rule &rule,
                                                 Expansion &expansion) {
  return Selector(rule, expansion).run();
}

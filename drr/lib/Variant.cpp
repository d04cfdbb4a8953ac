// Writes out one variant of a rule as flat lists of statements.
//
// An absent op leaves two names for one value. In the source the later name
// gives way to the earlier, and the result follows: whatever it defines under
// either name replaces that one value.

#include "Expansion.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

static bool isWildcard(const Expr &expr) { return expr.kind == Kind::Wildcard; }

namespace {

class VariantWriter {
public:
  VariantWriter(const Rule &rule, Selection selection, Expansion &expansion)
      : rule(rule), selection(std::move(selection)), expansion(expansion),
        names(this->selection.names), variant{.name = rule.name,
                                              .file = rule.file,
                                              .loc = rule.loc,
                                              .phase = rule.phase,
                                              .benefit = rule.benefit,
                                              .errorBound = rule.errorBound} {}

  Rule run() {
    variant.variant = std::move(selection.description);
    writeSource();
    for (const Expr &constraint : rule.constraints)
      addConstraint(constraint);
    writeResult();
    checkRounds(variant, expansion);
    solveTypes(variant, std::move(typings), expansion);
    return std::move(variant);
  }

private:
  void resolve(Expr &expr) const {
    substitute(expr, names);
    fold(expr);
  }

  void resolve(ValueRef &ref) const {
    // The list of an absent part is empty.
    if (ref.expr.kind == Kind::Spread)
      resolve(ref.expr.operands[0]);
    else
      resolve(ref.expr);
    if (ref.expr.kind == Kind::Spread && ref.expr.operands[0].isNone())
      ref.expr = makeLiteral(None(), ref.expr.loc);
    for (std::optional<Expr> *part :
         {&ref.type.shape, &ref.type.element, &ref.type.whole}) {
      if (*part)
        resolve(**part);
      if (ref.expr.isNone() || (*part && (*part)->isNone()))
        part->reset();
    }
  }

  void addConstraint(Expr constraint) {
    resolve(constraint);
    checkPresent(constraint, expansion);
    if (constraint.getBool() != true)
      variant.constraints.push_back(std::move(constraint));
  }

  void add(Statement statement, bool isRepeated, Body &side) {
    forEachExpr(statement,
                [&](const Expr &expr) { checkPresent(expr, expansion); });
    if (isRepeated)
      statement.kind = Statement::Kind::Repeated;
    side.push_back(std::move(statement));
  }

  /// A second name suggests a second number of rounds, which no rule has.
  void checkIndex(const Expr &index) {
    if (indexName.empty())
      indexName = index.text;
    else if (!index.text.empty() && index.text != indexName)
      expansion.fail(index.loc, "a rule has one number of rounds, so '" +
                                    index.text + "' cannot run apart from '" +
                                    indexName +
                                    "'; use one name, or two rules");
  }

  void addBounds(const Statement &loop) {
    ArrayRef<ValueRef> bounds = ArrayRef(loop.operands).drop_front();
    if (!variant.rounds)
      variant.rounds = {.least = 0};
    if (bounds.empty())
      variant.rounds->least = std::max(variant.rounds->least, 1U);
    checkIndex(loop.operands[0].expr);
    for (auto [index, bound] : llvm::enumerate(bounds)) {
      unsigned count = *bound.expr.literal.getIf<int64_t>();
      if (index == 0)
        variant.rounds->least = std::max(variant.rounds->least, count);
      else
        variant.rounds->most = std::min(variant.rounds->most, count);
    }
  }

  /// Whether the statement only gives a second name, or a type, to a value.
  bool isAlias(const Statement &statement) const {
    if (!isForward(statement) || statement.results.size() != 1)
      return false;
    Expr value = statement.operands[0].expr;
    resolve(value);
    return isWildcard(statement.results[0].expr) || isWildcard(value) ||
           value.kind == Kind::Name || value.isNone();
  }

  void addAlias(const Statement &statement) {
    Expr name = statement.results[0].expr, value = statement.operands[0].expr;
    fold(name);
    resolve(value);
    if (name.kind != Kind::Name || isWildcard(value))
      return;
    if (value.text == name.text && value.kind == Kind::Name)
      return expansion.fail(name.loc, "'" + name.text + "' stands for itself");
    if (!defined.insert(name.text).second)
      return expansion.fail(name.loc, "'" + name.text + "' is defined twice");
    value.loc = {};
    for (auto &entry : names)
      if (entry.second.kind == Kind::Name && entry.second.text == name.text)
        entry.second = value;
    names.try_emplace(name.text, value);
    expansion.charge(names.size() / 16);
  }

  void writeSource() {
    SmallVector<const Statement *> aliases;
    std::vector<Selected> others;
    for (const Selected &selected : selection.source) {
      const Statement &statement = *selected.statement;
      if (isAlias(statement)) {
        aliases.push_back(&statement);
        continue;
      }
      others.push_back(selected);
      for (const ValueRef &result : statement.results) {
        walkExpr(result.expr, [&](const Expr &name) {
          defined.insert(name.text);
          if (!statement.op.empty() && !statement.keep)
            replaceable.insert(name.text);
        });
      }
    }
    for (const Statement *alias : aliases)
      addAlias(*alias);
    for (const Statement *alias : aliases) {
      for (ValueRef ref : {alias->results[0], alias->operands[0]}) {
        if (isWildcard(ref.expr))
          ref.expr = alias->results[0].expr;
        resolve(ref);
        if (hasType(ref) && !isWildcard(ref.expr))
          typings.push_back(std::move(ref));
      }
    }
    for (auto [statement, isRepeated] : others) {
      if (statement->kind == Statement::Kind::For) {
        addBounds(*statement);
      } else if (statement->kind == Statement::Kind::Where) {
        addConstraint(statement->operands[0].expr);
      } else {
        Statement copy = *statement;
        for (ValueRef &ref :
             llvm::concat<ValueRef>(copy.results, copy.operands))
          resolve(ref);
        for (NamedExpr &attribute : copy.attributes)
          resolve(attribute.value);
        collectBinders(copy, sourceNames);
        add(std::move(copy), isRepeated, variant.source);
      }
    }
  }

  void selectResult(const Body &block, bool isRepeated,
                    std::vector<Selected> &selected) {
    for (const Statement &statement : block) {
      if (statement.kind == Statement::Kind::Plain) {
        selected.push_back({&statement, isRepeated});
      } else if (statement.kind == Statement::Kind::Where) {
        addConstraint(statement.operands[0].expr);
      } else if (statement.kind == Statement::Kind::For) {
        if (statement.operands.size() > 1)
          expansion.fail(statement.loc, "a result repeats as often as its "
                                        "source, and takes no bounds");
        selectResult(statement.blocks[0], /*isRepeated=*/true, selected);
      } else if (statement.kind == Statement::Kind::Either) {
        expansion.fail(statement.loc,
                       "a result cannot leave a choice open; use 'if'");
      } else {
        Expr condition = statement.operands[0].expr;
        resolve(condition);
        if (std::optional<bool> known = condition.getBool())
          selectResult(statement.blocks[!*known], isRepeated, selected);
        else
          expansion.fail(condition.loc,
                         "a condition may only test declared "
                         "flags, and compare values with 'none'");
      }
    }
  }

  /// Returns the name in `y`, `y?`, `y if flag` or `*y`, or null if the op does
  /// not have this result.
  Expr *getDefinedName(Expr &result) const {
    if (result.kind == Kind::Conditional)
      resolve(result.operands[0]);
    if (result.kind == Kind::Optional) {
      Expr value = result.operands[0];
      resolve(value);
      if (value.isNone())
        result = value;
    }
    if (result.kind == Kind::Spread || result.kind == Kind::Rounds)
      return getDefinedName(result.operands[0]);
    fold(result);
    return result.kind == Kind::Name ? &result : nullptr;
  }

  /// Returns the source's value that a name in the result stands for, if any.
  StringRef getTarget(StringRef name) const {
    auto found = sourceView.find(name);
    if (found == sourceView.end())
      return sourceNames.contains(name) ? name : "";
    return found->second.kind == Kind::Name ? StringRef(found->second.text)
                                            : "";
  }

  /// Decides under which name a result is defined. Of several definitions of
  /// one source value, the last replaces it.
  void define(Expr &name, ValueRef &result) {
    std::string written = name.text, target = getTarget(written).str();
    bool isAliased = !target.empty() && target != written;
    if (!target.empty() && (!isAliased || replaceable.contains(target)) &&
        (lastDefinitions.lookup(target) == written)) {
      name.text = target;
    } else if (!target.empty() || sourceView.contains(written)) {
      name.text = hiddenMark + written;
      if (!target.empty() && !hasType(result) && &name == &result.expr)
        result.type.whole = fromKey(target, name.loc);
    }
    if (name.text != written || names.contains(written))
      names[written] = fromKey(name.text);
  }

  void addResultForward(Statement forward, bool isRepeated) {
    Expr *name = getDefinedName(forward.results[0].expr);
    const Expr &value = forward.operands[0].expr;
    if (!name)
      return;
    ValueRef unused;
    std::string written = name->text;
    define(*name, unused);
    if (name->text != value.text && sourceNames.contains(name->text)) {
      // Only an absent op brings types here.
      forward.results[0].type = forward.operands[0].type = {};
      return add(std::move(forward), isRepeated, variant.result);
    }
    if (name->text == written && name->text != value.text &&
        !mayBeRead(written))
      expansion.fail(name->loc,
                     "'" + written + "' replaces nothing in the source");
    names[written] = value;
  }

  void addResultStatement(Statement statement, bool isRepeated) {
    for (ValueRef &operand : statement.operands)
      resolve(operand);
    if (isForward(statement) && statement.results.size() == 1)
      return addResultForward(std::move(statement), isRepeated);
    // Only operands read the result's own values.
    auto resolveInSource = [&](Expr &expr) {
      substitute(expr, sourceView);
      fold(expr);
    };
    for (NamedExpr &attribute : statement.attributes)
      resolveInSource(attribute.value);
    for (ValueRef &result : statement.results) {
      forEachExprOfRef(result, [&](Expr &expr) {
        if (&expr != &result.expr)
          resolveInSource(expr);
      });
      if (Expr *name = getDefinedName(result.expr))
        define(*name, result);
    }
    add(std::move(statement), isRepeated, variant.result);
  }

  bool mayBeRead(StringRef name) const {
    return name.contains(hiddenMark) || readInAnyVariant.contains(name);
  }

  static void collectReads(const Body &result, llvm::StringSet<> &reads) {
    walkStatements(result, [&](const Statement &statement) {
      for (const ValueRef &operand : statement.operands)
        walkExpr(operand.expr,
                 [&](const Expr &part) { reads.insert(part.text); });
    });
  }

  /// A new value that only absent parts read needs no name.
  void dropUnreadNames() {
    llvm::StringSet<> reads;
    collectReads(variant.result, reads);
    for (Statement &statement : variant.result)
      for (ValueRef &result : statement.results)
        walkExpr(result.expr, [&](Expr &name) {
          if (name.kind == Kind::Name && mayBeRead(name.text) &&
              !reads.contains(name.text) && !sourceNames.contains(name.text))
            name = makeExpr(Kind::Wildcard, name.loc);
        });
  }

  void writeResult() {
    sourceView = names;
    std::vector<Selected> selected;
    selectResult(rule.result, /*isRepeated=*/false, selected);
    collectReads(rule.result, readInAnyVariant);

    llvm::StringSet<> definedHere;
    for (auto [statement, isRepeated] : selected) {
      for (ValueRef result : statement->results) {
        if (Expr *name = getDefinedName(result.expr)) {
          lastDefinitions[getTarget(name->text)] = name->text;
          definedHere.insert(name->text);
        }
      }
    }
    walkStatements(rule.result, [&](const Statement &statement) {
      for (const ValueRef &result : statement.results)
        walkExpr(result.expr, [&](const Expr &name) {
          if (name.kind == Kind::Name && !definedHere.contains(name.text) &&
              !sourceNames.contains(name.text))
            names.try_emplace(name.text, makeAbsent(name.text));
        });
    });
    for (auto [statement, isRepeated] : selected)
      addResultStatement(*statement, isRepeated);
    dropUnreadNames();
  }

  const Rule &rule;
  Selection selection;
  Expansion &expansion;
  /// What each name stands for so far, and what it did after the source.
  Substitution &names;
  Substitution sourceView;
  Rule variant;
  std::vector<ValueRef> typings;
  std::string indexName;
  llvm::StringSet<> defined, replaceable, sourceNames, readInAnyVariant;
  /// For a source value, the last of its names that the result defines.
  llvm::StringMap<std::string> lastDefinitions;
};

} // namespace

Rule fuse::drr::makeVariant(const Rule &rule, Selection selection,
                            Expansion &expansion) {
  return VariantWriter(rule, std::move(selection), expansion).run();
}

// Replaces each use of a fragment by its body. The body's own names get a
// prefix that no rule can spell, so that they meet neither the user's names nor
// those of another use.

#include "Expansion.h"

#include "Lambdas.h"
#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

namespace {

/// What the statements around one tell about it.
struct Frame {
  Substitution names;
  /// The types that a fragment's user states for its results.
  llvm::StringMap<TypeSpec> resultTypes;
  bool keep = false;
  bool isRepeated = false;
  bool isFragment = false;
  /// The fragment is used in a `for`, so that its names are one round's.
  bool isOneRound = false;
};

class Inliner {
public:
  Inliner(Rule &rule, Expansion &expansion)
      : rule(rule), expansion(expansion) {}

  Body run(const Body &side, bool isSourceSide) {
    isSource = isSourceSide;
    counts.clear();
    Body expanded;
    if (expansion.charge(countStatements(side, 1)))
      addBody(side, {}, expanded);
    return expanded;
  }

private:
  /// Counts ahead of the work, in time linear in the rule as written.
  size_t countStatements(const Body &body, unsigned level) {
    if (level > maxBlockDepth)
      return 0;
    if (auto found = counts.find(&body); found != counts.end())
      return found->second;
    size_t count = body.size();
    for (const Statement &statement : body) {
      for (const Body &block : statement.blocks)
        count += countStatements(block, level + 1);
      if (statement.fragment)
        count += countStatements(statement.fragment->body, level + 1);
    }
    return counts[&body] = std::min<size_t>(count, maxExpandedTerms + 1);
  }

  void addBody(const Body &body, const Frame &frame, Body &out) {
    llvm::SaveAndRestore nested(depth, depth + 1);
    for (const Statement &statement : body) {
      if (depth > maxBlockDepth)
        expansion.fail(statement.loc, "blocks and fragments nest more than " +
                                          Twine(maxBlockDepth) + " deep");
      if (depth > maxBlockDepth || !expansion.charge(getSize(statement, frame)))
        return;
      addStatement(statement, frame, out);
    }
  }

  static size_t getSize(const Statement &statement, const Frame &frame) {
    size_t size = 0;
    forEachExpr(statement, [&](const Expr &expr) {
      walkExpr(expr, [&](const Expr &part) {
        auto found = frame.names.find(getKey(part));
        size += found == frame.names.end() ? 1 : countTerms(found->second);
      });
    });
    return size;
  }

  void addStatement(const Statement &original, const Frame &frame, Body &out) {
    Statement statement{
        original.loc,        original.op,
        original.results,    original.operands,
        original.attributes, original.keep || (frame.keep && isSource),
        original.kind};
    for (ValueRef &result : statement.results)
      if (!hasType(result))
        result.type = frame.resultTypes.lookup(result.expr.text);
    if (statement.kind == Statement::Kind::For)
      return addLoop(std::move(statement), original.blocks[0], frame, out);
    forEachExpr(statement, [&](Expr &expr) {
      walkExpr(expr, [&](Expr &part) {
        if (frame.isOneRound && isLambda(part))
          markPerRound(part);
      });
      substitute(expr, frame.names);
    });
    if (statement.kind == Statement::Kind::Use)
      return addUse(statement, *original.fragment, frame.isRepeated, out);
    for (const Body &block : original.blocks)
      addBody(block, frame, statement.blocks.emplace_back());
    out.push_back(std::move(statement));
  }

  void addLoop(Statement loop, const Body &body, Frame frame, Body &out) {
    if (frame.isRepeated)
      return expansion.fail(loop.loc, "a 'for' cannot be inside another");
    frame.isRepeated = true;
    Expr &index = loop.operands[0].expr;
    frame.names[index.text] = fromKey(roundSuffix);
    // Only the rule's own indices are compared by name.
    index = {Kind::Wildcard, index.loc, frame.isFragment ? "" : index.text};
    addBody(body, frame, loop.blocks.emplace_back());
    out.push_back(std::move(loop));
  }

  bool checkCount(const Statement &use, size_t expected, size_t given,
                  StringRef what) {
    if (expected != given)
      expansion.fail(use.loc, "'" + use.op + "' has " + Twine(expected) + what +
                                  ", not " + Twine(given));
    return expected == given;
  }

  void bind(ArrayRef<Expr> formals, ArrayRef<ValueRef> actuals, Frame &frame,
            Body &out) const {
    for (auto [formal, actual] : llvm::zip_equal(formals, actuals)) {
      Expr &name = frame.names[getKey(formal)];
      if (actual.expr.kind != Kind::Wildcard)
        name = actual.expr;
      if (!isSource)
        frame.resultTypes[formal.text] = actual.type;
      else if (hasType(actual))
        out.push_back({.loc = actual.expr.loc,
                       .results = {{}},
                       .operands = {{name, actual.type}}});
    }
  }

  bool isType(const Expr &name) const {
    DiagnosticCapture silence(expansion.getContext());
    return name.kind == Kind::Name && !isTypeVariable(name) &&
           parseType(name.text, expansion.getContext());
  }

  /// Gives every name in the fragment a hidden one.
  Frame makeFrame(const Fragment &fragment, bool isRepeated) {
    Frame frame{
        .isRepeated = isRepeated, .isFragment = true, .isOneRound = isRepeated};
    std::string prefix = fragment.name + hiddenMark +
                         std::to_string(++numUses[fragment.name]) + ".";
    auto hide = [&](const Expr &name, bool isPerRound) {
      Expr hidden{name.kind, {}, prefix + name.text};
      if (isPerRound)
        hidden = makeExpr(Kind::Index, {}, hidden, fromKey(roundSuffix));
      frame.names.try_emplace(getKey(name), std::move(hidden));
    };
    for (const Expr &flag : fragment.flags) {
      hide(flag, /*isPerRound=*/false);
      rule.flags.push_back({Kind::Name, flag.loc, prefix + flag.text});
    }
    for (const Expr &formal :
         llvm::concat<const Expr>(fragment.results, fragment.parameters))
      hide(formal, isRepeated);
    walkStatements(fragment.body, [&](const Statement &statement) {
      forEachBinder(statement, [&](const Expr &binder) {
        if (isNamed(binder))
          hide(binder, isRepeated);
      });
    });
    walkStatements(fragment.body, [&](const Statement &statement) {
      forEachExpr(statement, [&](const Expr &expr) {
        walkExpr(expr, [&](const Expr &part) {
          if (isNamed(part) && !frame.names.contains(getKey(part)) &&
              !isType(part))
            hide(part, isRepeated);
        });
      });
    });
    return frame;
  }

  void addUse(const Statement &use, const Fragment &fragment, bool isRepeated,
              Body &out) {
    if (!checkCount(use, fragment.parameters.size(), use.operands.size(),
                    " parameter(s)") ||
        !checkCount(use, fragment.results.size(), use.results.size(),
                    " result(s)"))
      return;
    Frame frame = makeFrame(fragment, isRepeated);
    frame.keep = use.keep;
    bind(fragment.parameters, use.operands, frame, out);
    bind(fragment.results, use.results, frame, out);
    addBody(fragment.body, frame, out);
  }

  Rule &rule;
  Expansion &expansion;
  llvm::StringMap<unsigned> numUses;
  DenseMap<const Body *, size_t> counts;
  bool isSource = true;
  unsigned depth = 0;
};

} // namespace

void fuse::drr::inlineFragments(Rule &rule, Expansion &expansion) {
  Inliner inliner(rule, expansion);
  rule.source = inliner.run(rule.source, /*isSourceSide=*/true);
  rule.result = inliner.run(rule.result, /*isSourceSide=*/false);
}

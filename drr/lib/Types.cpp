// Brings a source's types within what the matcher binds, which is a variable or
// a dimension that stands alone. `of T` becomes `of $T`. A dimension that only
// arithmetic holds, as D in `x: [H * D]`, becomes `dimension(shape(x)[0] / H)`.

#include "Expansion.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

/// Keeps a chain of solved dimensions from growing without bound.
constexpr size_t maxSolutionTerms = 1000;

static bool isInvertible(const Expr &expr) {
  return llvm::is_contained({Kind::Add, Kind::Subtract, Kind::Multiply},
                            expr.kind);
}

static bool needsSolving(const ValueRef &ref) {
  const TypeSpec &type = ref.type;
  return (type.shape && llvm::any_of(type.shape->operands, isInvertible)) ||
         (type.element && isTypeVariable(*type.element)) ||
         (type.whole && isTypeVariable(*type.whole));
}

namespace {

/// Says that `pattern` fits `actual`, which reads a value's type.
struct Equation {
  Expr pattern, actual;
};

class Solver {
public:
  Solver(Rule &rule, Expansion &expansion) : rule(rule), expansion(expansion) {}

  void run(std::vector<ValueRef> typings) {
    for (Statement &statement : rule.source)
      for (ValueRef &ref :
           llvm::concat<ValueRef>(statement.results, statement.operands))
        refs.push_back(&ref);
    for (ValueRef &typing : typings)
      place(typing);
    for (const Statement &statement : rule.source)
      collectBinders(statement, bound);
    for (ValueRef *ref : refs)
      walkExpr(ref->expr, [&](const Expr &name) { values.insert(name.text); });

    for (const ValueRef *ref : refs)
      addStated(*ref);
    for (const ValueRef &typing : typings)
      addUnplaced(typing);
    while (llvm::count_if(equations, [&](const Equation &equation) {
      return expansion.charge(1) && solve(equation);
    }))
      ;
    forEachExprOfRule(rule, [&](Expr &expr) {
      if (!expansion.hasFailed()) {
        substitute(expr, solutions);
        expansion.charge(countTerms(expr));
      }
    });
  }

private:
  /// Moves a type to a mention of the same value that states none.
  void place(ValueRef &typing) {
    if (typing.expr.kind != Kind::Name)
      return expansion.fail(typing.expr.loc,
                            "only a named value can state its type here");
    for (ValueRef *ref : refs)
      if (ref->expr.kind == Kind::Name && ref->expr.text == typing.expr.text &&
          !hasType(*ref))
        return std::swap(ref->type, typing.type);
  }

  /// Pairs each item of a stated shape with what it stands for.
  static std::vector<Equation> getItems(const ValueRef &ref) {
    std::vector<Equation> items;
    if (!ref.type.shape)
      return items;
    SourceLoc loc = ref.type.shape->loc;
    int64_t size = ref.type.shape->operands.size(), index = 0;
    Expr shape = makeCall("shape", loc, ref.expr);
    for (const Expr &item : ref.type.shape->operands) {
      Expr position = makeLiteral(index, loc);
      if (item.kind != Kind::Spread) {
        items.push_back({item, makeExpr(Kind::Index, loc, shape, position)});
        ++index;
        continue;
      }
      index += 1 - size;
      items.push_back(
          {item.operands[0],
           makeCall("slice", loc, shape, position,
                    index ? makeLiteral(index, loc) : makeLiteral(None()))});
    }
    return items;
  }

  void addStated(const ValueRef &ref) {
    for (const std::optional<Expr> *part : {&ref.type.element, &ref.type.whole})
      if (*part && isTypeVariable(**part) && !values.contains((*part)->text))
        solutions[(*part)->text] = {Kind::Variable, {}, (*part)->text};
    if (ref.expr.kind == Kind::Name && needsSolving(ref))
      for (Equation &item : getItems(ref))
        if (isInvertible(item.pattern))
          equations.push_back(std::move(item));
  }

  void require(Equation equation, Kind comparison = Kind::Equal) {
    if (equation.pattern.kind == Kind::Wildcard)
      return;
    rule.constraints.push_back(makeExpr(comparison, equation.pattern.loc,
                                        equation.actual, equation.pattern));
    equations.push_back(std::move(equation));
  }

  /// A type that no statement has room for becomes constraints.
  void addUnplaced(const ValueRef &ref) {
    SourceLoc loc = ref.expr.loc;
    if (ref.type.shape) {
      ArrayRef<Expr> items = ref.type.shape->operands;
      bool isOpen = llvm::any_of(
          items, [](const Expr &item) { return item.kind == Kind::Spread; });
      require({makeLiteral<int64_t>(items.size() - isOpen, loc),
               makeCall("rank", loc, ref.expr)},
              isOpen ? Kind::GreaterEqual : Kind::Equal);
    }
    for (Equation &item : getItems(ref))
      require(std::move(item));
    auto requireType = [&](const Expr &pattern, StringRef native) {
      require({values.contains(pattern.text) && pattern.kind == Kind::Name
                   ? makeCall(native, loc, pattern)
                   : pattern,
               makeCall(native, loc, ref.expr)});
      if (pattern.kind == Kind::Name && !isTypeVariable(pattern))
        equations.pop_back();
    };
    if (ref.type.element)
      requireType(*ref.type.element, "element_type");
    if (ref.type.whole)
      requireType(*ref.type.whole, "type");
    if (ref.type.whole && values.contains(ref.type.whole->text))
      requireType(*ref.type.whole, "shape");
  }

  size_t countUnknowns(const Expr &expr) const {
    size_t count = 0;
    walkExpr(expr, [&](const Expr &part) {
      count += isNamed(part) && part.text != roundSuffix &&
               !bound.contains(getKey(part));
    });
    return count;
  }

  /// Undoes the arithmetic around an equation's one unknown.
  bool solve(const Equation &equation) {
    if (countUnknowns(equation.pattern) != 1)
      return false;
    const Expr *unknown = &equation.pattern;
    Expr solution = equation.actual;
    while (isInvertible(*unknown)) {
      bool isLeft = countUnknowns(unknown->operands[0]) == 1;
      Expr other = unknown->operands[isLeft];
      Kind inverse = unknown->kind == Kind::Multiply ? Kind::Divide
                     : unknown->kind == Kind::Subtract && isLeft
                         ? Kind::Add
                         : Kind::Subtract;
      if (unknown->kind == Kind::Subtract && !isLeft)
        std::swap(solution, other);
      solution = makeExpr(inverse, unknown->loc, std::move(solution),
                          std::move(other));
      unknown = &unknown->operands[!isLeft];
    }
    if (!isNamed(*unknown))
      return false;
    if (unknown != &equation.pattern)
      solution = makeCall("dimension", unknown->loc, std::move(solution));
    substitute(solution, solutions);
    if (countTerms(solution) > maxSolutionTerms)
      return false;
    bound.insert(getKey(*unknown));
    solutions[getKey(*unknown)] = std::move(solution);
    return true;
  }

  Rule &rule;
  Expansion &expansion;
  SmallVector<ValueRef *> refs;
  llvm::StringSet<> values, bound;
  std::vector<Equation> equations;
  Substitution solutions;
};

} // namespace

void fuse::drr::solveTypes(Rule &rule, std::vector<ValueRef> typings,
                           Expansion &expansion) {
  if (!typings.empty() ||
      llvm::any_of(rule.source, [](const Statement &statement) {
        return llvm::any_of(statement.results, needsSolving) ||
               llvm::any_of(statement.operands, needsSolving);
      }))
    Solver(rule, expansion).run(std::move(typings));
}

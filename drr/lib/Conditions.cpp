// Checks a found graph against the rest of its rule, cheapest checks first.

#include "Attributes.h"
#include "Evaluate.h"
#include "Matcher.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/SmallBitVector.h"

#include <cmath>

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;
using Why = Refusal::Kind;
using Aspect = ValueCondition::Aspect;

/// Whether the value vanishes, and has more uses than the source shows.
static bool mayHaveOutsideUser(const Match &match, unsigned slot) {
  const ValueSlot &info = match.rule->values[slot];
  return info.producer && match.rule->source[*info.producer].isErased &&
         !info.replacement &&
         match.values[slot].hasNUsesOrMore(info.numReads + 1);
}

/// No value may vanish while an input or an op that stays still needs it. An
/// unused op needs nothing, and goes with the value.
static bool checkUses(const Match &match) {
  const CompiledRule &rule = *match.rule;
  llvm::SmallPtrSet<Operation *, 32> rewritten;
  for (auto [pattern, op] : llvm::zip_equal(rule.source, match.ops))
    if (pattern.isRewritten)
      rewritten.insert(op);
  for (unsigned slot : llvm::seq(rule.numSourceValues)) {
    Value value = match.values[slot];
    if (!rule.values[slot].producer &&
        rewritten.contains(value.getDefiningOp()))
      return match.refuse({Why::InputIsRewritten, slot});
    if (mayHaveOutsideUser(match, slot))
      for (Operation *user : value.getUsers())
        if (!match.isErased(user) && !isOpTriviallyDead(user))
          return match.refuse({Why::OutsideUser, slot, {}, user});
  }
  return true;
}

static bool hasSegments(Operation *op, const OpInfo::Arity &arity,
                        ArrayRef<int32_t> sizes) {
  return sizes.empty() ||
         op->getAttrOfType<DenseI32ArrayAttr>(arity.segmentsName)
                 .asArrayRef() == sizes;
}

/// Nothing says which attributes of an unregistered op matter, so all do.
static bool mentionsAllAttributes(const SourceOp &pattern, Operation *op) {
  auto mentionsAll = [&](Attribute attrs) {
    auto dictionary = dyn_cast<DictionaryAttr>(attrs);
    return dictionary && llvm::all_of(dictionary, [&](NamedAttribute named) {
             return llvm::any_of(pattern.attributes,
                                 [&](const AttrExpr &entry) {
                                   return entry.attr.name == named.getName();
                                 });
           });
  };
  Attribute properties = op->getPropertiesAsAttribute();
  return mentionsAll(op->getRawDictionaryAttrs()) &&
         (!properties || mentionsAll(properties));
}

/// The op must hold nothing that the rule does not know of.
static bool checkUnmentioned(const Match &match, unsigned index) {
  const SourceOp &pattern = match.rule->source[index];
  Operation *op = match.ops[index];
  const OpInfo &info = *pattern.info;
  if (op->getNumSuccessors() != 0 ||
      !hasSegments(op, info.operands, pattern.operandSegments) ||
      !hasSegments(op, info.results, pattern.resultSegments))
    return match.refuse({Why::Segments, index});
  if (!op->isRegistered() && !mentionsAllAttributes(pattern, op))
    return match.refuse({Why::Unmentioned, index});
  for (const AttrInfo &attr : pattern.unmentioned)
    if (!info.isAtDefault(op, attr))
      return match.refuse({Why::Unmentioned, index, attr.name});
  return op->getNumRegions() == 0 ||
         (info.adapter && info.adapter->hasImplicitBody(op)) ||
         match.refuse({Why::Body, index});
}

namespace {

/// Fits data to patterns in two passes: the first binds variables, and the
/// second compares the expressions, which may read any of them.
class Unifier {
public:
  explicit Unifier(Match &match, bool isPart = false)
      : match(match), isPart(isPart),
        doubtful(isPart ? match.variables.size() : 0) {}

  /// Passes over a pattern whose datum a part lacks. The whole match would take
  /// the unbound variables from there, in a form that may differ.
  void skip(const Expr &pattern) {
    if (pattern.kind == Kind::Variable || pattern.kind == Kind::Dimension) {
      if (!match.variables[pattern.slot].isValid())
        doubtful.set(pattern.slot);
    } else if (pattern.kind == Kind::List || pattern.kind == Kind::Spread) {
      for (const Expr &item : pattern.operands)
        skip(item);
    }
  }

  /// Whether `holds`, which computes `expr`, is true or a part cannot tell.
  template <typename Check>
  bool mayHold(const Expr &expr, Check holds) const {
    if (!isPart)
      return holds();
    match.needsWhole = false;
    return !isKnown(expr) || holds() || match.needsWhole;
  }

  /// What the whole match would compute, or an invalid Datum.
  Datum evaluateIfKnown(const Expr &expr) const {
    match.needsWhole = false;
    Datum datum = isKnown(expr) ? evaluate(expr, match) : Datum();
    return match.needsWhole ? Datum() : datum;
  }

  bool bind(const Expr &pattern, const Datum &datum) {
    if (isPart && pattern.kind != Kind::List && lacksItem(datum)) {
      skip(pattern);
      return true;
    }
    if (!datum.isValid())
      return false;
    switch (pattern.kind) {
    case Kind::Wildcard:
      return true;
    case Kind::List:
      return bindList(pattern.operands, datum);
    case Kind::Variable:
    case Kind::Dimension: {
      Datum &variable = match.variables[pattern.slot];
      if (variable.isValid())
        return isPart && doubtful[pattern.slot]
                   ? match.areEqual(variable, datum) != false
                   : isSame(variable, datum);
      variable = datum;
      return true;
    }
    case Kind::Literal:
    case Kind::String:
      return isSame(evaluate(pattern, match), datum);
    default:
      deferred.push_back({&pattern, datum, match.refusal});
      return true;
    }
  }

  bool compareDeferred() const {
    return llvm::all_of(deferred, [&](const auto &entry) {
      auto holds = [&] {
        return isSame(evaluate(*entry.pattern, match), entry.datum);
      };
      return mayHold(*entry.pattern, holds) || match.refuse(entry.refusal);
    });
  }

private:
  /// A part's shapes lack the sizes that only the whole match can tell.
  static bool lacksItem(const Datum &datum) {
    const auto *items = datum.getIf<Datum::List>();
    return items && !llvm::all_of(*items, std::mem_fn(&Datum::isValid));
  }

  /// Whether a part gives an expression the inputs that the whole match would.
  bool isKnown(const Expr &expr) const {
    if (expr.kind == Kind::Value)
      return static_cast<bool>(match.values[expr.slot]);
    if (expr.kind == Kind::Variable || expr.kind == Kind::Dimension)
      return !doubtful[expr.slot];
    return (expr.kind != Kind::Call || !expr.native.readsMatch) &&
           llvm::all_of(expr.operands,
                        [&](const Expr &operand) { return isKnown(operand); });
  }

  /// Unlike `==`, this tells the two zeros apart.
  bool isSame(const Datum &lhs, const Datum &rhs) const {
    if (lhs.as<double>() == 0.0 && rhs.as<double>() == 0.0)
      return std::signbit(*lhs.as<double>()) == std::signbit(*rhs.as<double>());
    return match.areEqual(lhs, rhs) == true;
  }

  bool bindList(ArrayRef<Expr> patterns, const Datum &datum) {
    const auto *list = datum.getIf<Datum::List>();
    if (!list || list->size() + 1 < patterns.size())
      return false;
    Datum::List rest = *list;
    for (const Expr &pattern : patterns) {
      bool isSpread = pattern.kind == Kind::Spread;
      size_t count = isSpread ? list->size() + 1 - patterns.size() : 1;
      if (rest.size() < count)
        return false;
      Datum::List taken = rest.take_front(count);
      if (isPart && lacksItem(Datum::of(taken)))
        skip(pattern);
      else if (!(isSpread ? bind(pattern.operands[0], Datum::of(taken))
                          : bind(pattern, taken.front())))
        return false;
      rest = rest.drop_front(count);
    }
    return rest.empty();
  }

  Match &match;
  bool isPart;
  /// By variable.
  llvm::SmallBitVector doubtful;
  struct Comparison {
    const Expr *pattern;
    Datum datum;
    Refusal refusal;
  };
  SmallVector<Comparison, 16> deferred;
};

} // namespace

/// An op may fold to a wider number than its result holds. The result's type
/// decides the value, and how closely it must match.
Datum fuse::drr::readConstant(Value value, ReadCache *cache) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumOperands() != 0)
    return {};
  if (cache)
    return cache->constants.get(op, [&] { return readConstant(value); });
  TypedAttr constant;
  if (!matchPattern(value, m_Constant(&constant)))
    return {};
  Datum scalar = readScalar(constant);
  Type element = getElementTypeOrSelf(value);
  if (getElementTypeOrSelf(constant.getType()) == element)
    return scalar;
  return readScalar(makeTypedAttr(scalar, element));
}

static bool bindValue(const ValueCondition &condition, Unifier &unifier,
                      const Match &match) {
  Value value = match.values[condition.value];
  const Expr &pattern = *condition.pattern;
  Value model =
      pattern.kind == Kind::Value ? match.values[pattern.slot] : Value();
  switch (condition.aspect) {
  case Aspect::Constant:
    return unifier.bind(pattern, readConstant(value, match.cache));
  case Aspect::Shape:
    return unifier.bind(pattern, match.getShape(value));
  case Aspect::ElementType:
    if (model)
      return getElementTypeOrSelf(model) == getElementTypeOrSelf(value);
    return unifier.bind(pattern, Datum::of(getElementTypeOrSelf(value)));
  case Aspect::WholeType:
    if (model)
      return model.getType() == value.getType() &&
             match.areEqual(match.getShape(model), match.getShape(value)) ==
                 true;
    return unifier.bind(pattern, Datum::of(value.getType()));
  }
  llvm_unreachable("unknown aspect");
}

Datum fuse::drr::readAttribute(const OpInfo &info, Operation *op,
                               const AttrInfo &attr, DatumArena &arena) {
  Attribute stored = info.getAttribute(op, attr);
  // A constant's splat is a number here, as it is for an operand.
  if (info.isConstant && isa_and_present<SplatElementsAttr>(stored))
    if (Datum scalar = readScalar(stored); scalar.isValid())
      return scalar;
  return arena.read(stored);
}

/// The refusal is set before each binding, which may fail only later.
static bool bindAttributes(Match &match, unsigned index, Unifier &unifier) {
  if (!checkUnmentioned(match, index))
    return false;
  const SourceOp &pattern = match.rule->source[index];
  for (const auto &[attr, expr] : pattern.attributes) {
    match.refusal = {Why::Attribute, index, attr.name};
    if (expr->kind != Kind::Wildcard &&
        !unifier.bind(*expr, readAttribute(*pattern.info, match.ops[index],
                                           attr, match.getArena())))
      return false;
  }
  return true;
}

bool fuse::drr::checkConditions(Match &match) {
  const CompiledRule &rule = *match.rule;
  if (!checkUses(match))
    return false;

  match.unbindVariables();
  Unifier unifier(match);
  for (unsigned index : llvm::seq(rule.conditions.size())) {
    match.refusal = {Why::Condition, index};
    if (!bindValue(rule.conditions[index], unifier, match))
      return false;
  }
  for (unsigned index : llvm::seq(rule.source.size()))
    if (!bindAttributes(match, index, unifier))
      return false;
  if (!unifier.compareDeferred())
    return false;
  for (unsigned index : llvm::seq(rule.form.constraints.size()))
    if (evaluate(rule.form.constraints[index], match).as<bool>() != true)
      return match.refuse({Why::Constraint, index});
  return true;
}

bool fuse::drr::hasSurplusUses(const Match &match, unsigned slot) {
  if (!match.values[slot] || !mayHaveOutsideUser(match, slot))
    return false;
  unsigned numUses = 0;
  return llvm::any_of(match.values[slot].getUsers(), [&](Operation *user) {
    return !isOpTriviallyDead(user) &&
           ++numUses > match.rule->values[slot].numReads;
  });
}

static bool mayHold(const Expr &constraint, const Unifier &unifier,
                    const Match &match,
                    function_ref<void(const Datum &)> visitEqual) {
  if (constraint.kind == Kind::And)
    return mayHold(constraint.operands[0], unifier, match, visitEqual) &&
           mayHold(constraint.operands[1], unifier, match, visitEqual);
  if (constraint.kind == Kind::Equal) {
    Datum side = unifier.evaluateIfKnown(constraint.operands[0]);
    visitEqual(side.isValid()
                   ? side
                   : unifier.evaluateIfKnown(constraint.operands[1]));
  }
  return unifier.mayHold(constraint, [&] {
    return evaluate(constraint, match).as<bool>() == true;
  });
}

bool fuse::drr::checkFoundPart(Match &match,
                               function_ref<void(const Datum &)> visitEqual) {
  const CompiledRule &rule = *match.rule;
  for (unsigned slot : llvm::seq(rule.numSourceValues))
    if (hasSurplusUses(match, slot))
      return false;
  match.unbindVariables();
  Unifier unifier(match, /*isPart=*/true);
  for (const ValueCondition &condition : rule.conditions) {
    const Expr &pattern = *condition.pattern;
    auto bind = [&] { return bindValue(condition, unifier, match); };
    if (!match.values[condition.value])
      unifier.skip(pattern);
    else if (!(pattern.kind == Kind::Value ? unifier.mayHold(pattern, bind)
                                           : bind()))
      return false;
  }
  for (auto [index, pattern] : llvm::enumerate(rule.source)) {
    if (!match.ops[index]) {
      for (const AttrExpr &mention : pattern.attributes)
        unifier.skip(*mention.expr);
    } else if (!bindAttributes(match, index, unifier)) {
      return false;
    }
  }
  return unifier.compareDeferred() &&
         llvm::all_of(rule.form.constraints, [&](const Expr &constraint) {
           return mayHold(constraint, unifier, match, visitEqual);
         });
}

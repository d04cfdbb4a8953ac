// Proves that one rule applies wherever another does, by matching the general
// rule against the special rule's source as if that were IR.

#include "Subsumption.h"

#include "Expansion.h"
#include "Renaming.h"
#include "Repetition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <numeric>

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

/// Symmetric sources have exponentially many embeddings, so the search gives up
/// after so many steps for each op.
constexpr unsigned stepsPerOp = 64;

static const Expr *findAttribute(const RuleOp &op, StringAttr name) {
  for (const AttrExpr &entry : op.attributes)
    if (entry.attr.name == name)
      return entry.expr;
  return nullptr;
}

static bool hasNoEffect(const SourceOp &op) {
  return op.info->name.hasTrait<OpTrait::AlwaysSpeculatableImplTrait>();
}

/// Whether the expression computes nothing, and so always has a value.
static bool isPlain(const Expr &expr) {
  return expr.kind == Kind::List
             ? llvm::all_of(expr.operands, isPlain)
             : expr.operands.empty() && expr.kind != Kind::Call;
}

/// Whether ops that keep their operands' type lead from `from` to `to`.
static bool keepsType(const CompiledRule &rule, unsigned from, unsigned to) {
  SmallVector<bool> isAlike(rule.values.size());
  isAlike[to] = true;
  for (unsigned index : rule.usersFirst) {
    const SourceOp &op = rule.source[index];
    if (op.info->name.hasTrait<OpTrait::SameOperandsAndResultType>() &&
        llvm::any_of(op.results, [&](unsigned slot) { return isAlike[slot]; }))
      for (unsigned slot : op.operands)
        isAlike[slot] = true;
  }
  return isAlike[from];
}

/// Whether the result itself is a condition, for which a later rule may be the
/// fallback.
static bool mayRefuse(const CompiledRule &rule) {
  for (const ResultOp &op : rule.result)
    if (!llvm::all_of(
            op.attributes,
            [](const AttrExpr &attr) { return isPlain(*attr.expr); }) ||
        llvm::any_of(op.types, [](const ResultOp::Typing &type) {
          return type.stated->shape || (type.stated->whole && type.replaced);
        }))
      return true;

  unsigned numInputs = 0;
  llvm::SmallDenseSet<unsigned> replacedOps;
  for (auto [slot, value] : llvm::enumerate(
           ArrayRef(rule.values).take_front(rule.numSourceValues))) {
    numInputs += !value.producer;
    if (!value.replacement)
      continue;
    replacedOps.insert(*value.producer);
    if (*value.replacement < rule.numSourceValues &&
        !keepsType(rule, *value.replacement, slot))
      return true;
  }
  // One input may depend on what another op gives, which makes a cycle.
  if (replacedOps.size() > 1 && numInputs > 1)
    return true;

  // A rewrite that changes nothing is refused.
  auto erased =
      llvm::make_filter_range(rule.source, std::mem_fn(&SourceOp::isErased));
  return erased.empty() ||
         (llvm::hasSingleElement(erased) && rule.result.size() == 1 &&
          erased.begin()->info->name == rule.result.front().info->name);
}

namespace {

class Embedding {
public:
  Embedding(const CompiledRule &general, const MatchPlan &plan,
            const CompiledRule &special)
      : general(general), special(special), plan(plan),
        images(general.source.size()), isImage(special.source.size()),
        budget(stepsPerOp * general.source.size()) {}

  bool startAt(unsigned anchor) { return tryOp(0, anchor, Renaming(general)); }

private:
  bool runStep(size_t step, const Renaming &renaming) {
    if (step == plan.size())
      return areUsesCovered(renaming) && areEffectsAlike() &&
             areConditionsCovered(renaming);
    unsigned via = renaming.getValue(plan[step].via.front());
    if (plan[step].kind == MatchStep::Kind::Producer) {
      std::optional<unsigned> producer = special.values[via].producer;
      return producer && tryOp(step, *producer, renaming);
    }
    return llvm::any_of(llvm::enumerate(special.source), [&](auto user) {
      return llvm::is_contained(user.value().operands, via) &&
             tryOp(step, user.index(), renaming);
    });
  }

  bool tryOp(size_t step, unsigned index, const Renaming &before) {
    const SourceOp &op = general.source[plan[step].op];
    const SourceOp &image = special.source[index];
    if (isImage[index] || !isAlike(op, image))
      return false;
    images[plan[step].op] = index;
    isImage[index] = true;
    SmallVector<unsigned, 4> order(op.operands.size());
    std::iota(order.begin(), order.end(), 0);
    do {
      if (budget == 0)
        break;
      --budget;
      Renaming renaming = before;
      auto bind = [&](unsigned slot, unsigned other) {
        return renaming.bindValue(slot, other);
      };
      if (llvm::equal(op.results, image.results, bind) &&
          llvm::equal(op.operands, order,
                      [&](unsigned slot, unsigned position) {
                        return bind(slot, image.operands[position]);
                      }) &&
          areAttributesCovered(op, image, renaming) &&
          runStep(step + 1, renaming))
        return true;
    } while (op.isCommutative &&
             std::next_permutation(order.begin(), order.end()));
    isImage[index] = false;
    return false;
  }

  /// Rewritten ops and roots must be in the anchor's block, unlike the rest.
  static bool isAlike(const SourceOp &op, const SourceOp &image) {
    return op.info->name == image.info->name &&
           op.operands.size() == image.operands.size() &&
           op.operandSegments == image.operandSegments &&
           op.resultSegments == image.resultSegments &&
           (image.isRewritten ||
            (!op.isRewritten && (image.isRoot || !op.isRoot)));
  }

  static bool areAttributesCovered(const SourceOp &op, const SourceOp &image,
                                   Renaming &renaming) {
    return llvm::all_of(image.attributes,
                        [&](const AttrExpr &entry) {
                          return findAttribute(op, entry.attr.name);
                        }) &&
           llvm::all_of(op.attributes, [&](const AttrExpr &entry) {
             return renaming.covers(*entry.expr,
                                    findAttribute(image, entry.attr.name));
           });
  }

  /// The general rule erases no value that may have other users, and takes none
  /// that it rewrites as an input.
  bool areUsesCovered(const Renaming &renaming) const {
    SmallVector<bool> isErased(special.source.size()), isRewritten = isErased;
    for (auto [op, image] : llvm::zip_equal(general.source, images)) {
      isErased[image] = op.isErased;
      isRewritten[image] = op.isRewritten;
    }
    for (unsigned slot : llvm::seq(general.numSourceValues)) {
      const ValueSlot &value = general.values[slot];
      unsigned image = renaming.getValue(slot);
      std::optional<unsigned> producer = special.values[image].producer;
      if (!value.producer && producer && isRewritten[*producer])
        return false;
      if (!value.producer || !isErased[*producer] || value.replacement)
        continue;
      if (!special.source[*producer].isErased ||
          special.values[image].replacement)
        return false;
      for (auto [user, isGone] : llvm::zip_equal(special.source, isErased))
        if (!isGone && llvm::is_contained(user.operands, image))
          return false;
    }
    return true;
  }

  /// Ops with effects must come in the source's order, with no other between.
  bool areEffectsAlike() const {
    SmallVector<unsigned> effects;
    for (auto [op, image] : llvm::zip_equal(general.source, images))
      if (!hasNoEffect(op))
        effects.push_back(image);
    return effects.size() <= 1 ||
           (llvm::is_sorted(effects) &&
            effects.size() == special.source.size() -
                                  llvm::count_if(special.source, hasNoEffect));
  }

  bool areConditionsCovered(Renaming renaming) const {
    for (const ValueCondition &condition : general.conditions) {
      auto other =
          llvm::find_if(special.conditions, [&](const ValueCondition &other) {
            return other.aspect == condition.aspect &&
                   other.value == renaming.getValue(condition.value);
          });
      if (other == special.conditions.end() ||
          !renaming.covers(*condition.pattern, other->pattern))
        return false;
    }
    auto isImplied = [&](const Expr &constraint) {
      return llvm::any_of(special.form.constraints, [&](const Expr &other) {
        return renaming.isSame(constraint, other);
      });
    };
    return renaming.areComputedPartsSame() &&
           llvm::all_of(general.form.constraints, isImplied) &&
           (!mayRefuse(general) || isResultSame(renaming));
  }

  bool isResultSame(Renaming &renaming) const {
    auto isPartSame = [&](const auto &part, const auto &other) {
      return part && other ? renaming.isSame(*part, *other) : !part && !other;
    };
    auto isTypeSame = [&](ResultOp::Typing type, ResultOp::Typing other) {
      return isPartSame(type.stated->shape, other.stated->shape) &&
             isPartSame(type.stated->element, other.stated->element) &&
             isPartSame(type.stated->whole, other.stated->whole);
    };
    auto bind = [&](unsigned slot, unsigned other) {
      return renaming.bindValue(slot, other);
    };
    auto isOpSame = [&](const ResultOp &op, const ResultOp &other) {
      return op.info->name == other.info->name &&
             llvm::equal(op.operands, other.operands, bind) &&
             llvm::equal(op.results, other.results, bind) &&
             llvm::equal(op.types, other.types, isTypeSame) &&
             op.attributes.size() == other.attributes.size() &&
             llvm::all_of(op.attributes, [&](const AttrExpr &entry) {
               return isPartSame(entry.expr,
                                 findAttribute(other, entry.attr.name));
             });
    };
    return general.source.size() == special.source.size() &&
           llvm::equal(general.result, special.result, isOpSame) &&
           llvm::all_of(llvm::seq(general.numSourceValues), [&](unsigned slot) {
             auto own = general.values[slot].replacement;
             auto other = special.values[renaming.getValue(slot)].replacement;
             return own && other ? bind(*own, *other) : !own && !other;
           });
  }

  const CompiledRule &general, &special;
  const MatchPlan &plan;
  /// The special rule's op for each of the general rule's.
  SmallVector<unsigned> images;
  SmallVector<bool> isImage;
  size_t budget;
};

} // namespace

bool fuse::drr::subsumes(const CompiledRule &general,
                         const CompiledRule &special) {
  // A driver may meet any anchor of the special rule first.
  return general.source.size() <= special.source.size() &&
         llvm::all_of(special.plans, [&](const MatchPlan &own) {
           return llvm::any_of(general.plans, [&](const MatchPlan &plan) {
             return Embedding(general, plan, special).startAt(own.front().op);
           });
         });
}

/// Whether the rule gathers as many rounds as can join, and then tests them as
/// a whole. It may refuse a group of which a stricter rule takes a part.
static bool mayRefuseLargerGroup(const Rule &form) {
  bool hasList = false, testsWhole = false;
  auto visit = [&](const Expr &root) {
    walkExpr(root, [&](const Expr &expr) {
      testsWhole |= expr.kind == Kind::Rounds || expr.text == roundSuffix;
    });
  };
  for (const Statement &statement : form.source)
    forEachExpr(statement, [&](const Expr &root) {
      hasList |= root.kind == Kind::Spread;
      visit(root);
    });
  llvm::for_each(form.constraints, visit);
  return testsWhole && !hasList;
}

bool fuse::drr::subsumesRepeating(const CompiledRule &general,
                                  const CompiledRule &special) {
  const Rule &form = getRepeatingForm(general);
  RoundBounds wide = *form.rounds, narrow = *getRepeatingForm(special).rounds;
  bool needsSameGroup = mayRefuseLargerGroup(form);
  if (wide.least > narrow.least || wide.most < narrow.most ||
      (needsSameGroup && wide.most != narrow.most))
    return false;
  // Rounds are alike, so three sizes stand for all. One would confuse `w[0]`
  // with `w[-1]`, or a round's own value with a shared one.
  unsigned most = std::min(narrow.most, narrow.least + 2);
  return llvm::all_of(
      llvm::seq_inclusive(narrow.least, most), [&](unsigned count) {
        const CompiledRule *winner = getInstance(general, count);
        const CompiledRule *loser = getInstance(special, count);
        return winner && loser && subsumes(*winner, *loser) &&
               (!needsSameGroup || subsumes(*loser, *winner));
      });
}

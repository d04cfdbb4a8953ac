// Finds the rules that never get a turn, because another always goes first.

#include "SetChecks.h"

#include "Diagnostics.h"
#include "Renaming.h"
#include "Subsumption.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;
using Demands = ShadowChecker::Demands;

static void addDemand(Demands &demands, size_t hash) {
  demands.set(hash % demands.size())
      .set(hash / demands.size() % demands.size());
}

/// A `*` may stand for several items, so those after it have no position.
static void addPattern(Demands &demands, llvm::hash_code place,
                       const Expr &pattern) {
  if (pattern.kind == Kind::List) {
    addDemand(demands, place);
    for (auto [index, item] : llvm::enumerate(pattern.operands)) {
      if (item.kind == Kind::Spread)
        return;
      addPattern(demands, llvm::hash_combine(place, index), item);
    }
  } else if (!llvm::is_contained(
                 {Kind::Wildcard, Kind::Variable, Kind::Dimension},
                 pattern.kind)) {
    addDemand(demands, llvm::hash_combine(place, hashWithoutNames(pattern)));
  }
}

static Demands getDemands(const CompiledRule &rule) {
  Demands demands;
  for (const SourceOp &op : rule.source) {
    OperationName name = op.info->name;
    addDemand(demands, llvm::hash_combine(name));
    // The rest depends on the number of rounds.
    if (rule.repetition)
      continue;
    addDemand(demands, llvm::hash_combine(name, op.operands.size()));
    for (auto [index, slot] : llvm::enumerate(op.operands))
      if (std::optional<unsigned> producer = rule.values[slot].producer)
        addDemand(demands,
                  llvm::hash_combine(name, op.isCommutative ? 0 : index,
                                     rule.source[*producer].info->name));
    for (const AttrExpr &entry : op.attributes)
      addPattern(demands, llvm::hash_combine(name, entry.attr.name),
                 *entry.expr);
  }
  if (rule.repetition)
    return demands;
  for (const ValueCondition &condition : rule.conditions)
    addPattern(demands, llvm::hash_value(condition.aspect), *condition.pattern);
  for (const Expr &constraint : rule.form.constraints)
    addDemand(demands, hashWithoutNames(constraint));
  return demands;
}

/// A rule of an earlier phase still competes in the later one, by benefit.
bool ShadowChecker::shadows(size_t id, size_t otherId) const {
  if ((demands[id] & ~demands[otherId]).any())
    return false;
  const CompiledRule &rule = *rules[id].rule, &other = *rules[otherId].rule;
  return rules[id].phase <= rules[otherId].phase &&
         std::pair(rule.benefit, otherId) > std::pair(other.benefit, id) &&
         !rule.form.errorBound && !rule.repetition == !other.repetition &&
         (rule.repetition ? subsumesRepeating : subsumes)(rule, other);
}

/// Looks from `from` on, outside the variant's own group.
std::optional<size_t> ShadowChecker::findShadow(size_t variant, size_t from,
                                                Group group) const {
  for (size_t id = from; id < rules.size(); ++id)
    if ((id < group.begin || id >= group.end) && shadows(id, variant))
      return id;
  return std::nullopt;
}

/// A rule is of use as long as one of its variants is.
void ShadowChecker::check(Group group, size_t firstNew) const {
  bool isOld = group.begin < firstNew;
  auto variants = llvm::seq(group.begin, group.end);
  if (isOld && llvm::none_of(variants, [&](size_t variant) {
        return findShadow(variant, firstNew, group);
      }))
    return;
  size_t last = 0;
  for (size_t variant : variants) {
    std::optional<size_t> shadow = findShadow(variant, 0, group);
    if (!shadow)
      return;
    last = std::max(last, *shadow);
  }

  const Rule &rule = getForm(group.begin), &shadow = getForm(last);
  // A later file may override a rule, such as a built-in one, on purpose.
  if (isOld && (last < firstNew || shadow.file != rule.file))
    return;
  InFlightDiagnostic warning =
      ErrorReporter(context, rule.file).warning(rule.loc);
  warning << "rule '" << rule.name << "' is shadowed by '" << shadow.name
          << "', which goes first and matches whatever it matches";
  warning.attachNote(
      ErrorReporter(context, shadow.file).getLocation(shadow.loc))
      << "'" << shadow.name << "' is defined here";
}

void ShadowChecker::checkNewRules() {
  size_t firstNew = demands.size();
  for (size_t id : llvm::seq(firstNew, rules.size())) {
    demands.push_back(getDemands(*rules[id].rule));
    if (id == firstNew || getForm(id).name != getForm(id - 1).name ||
        getForm(id).file != getForm(id - 1).file)
      groups.push_back({id, id});
    ++groups.back().end;
  }
  for (Group group : groups)
    check(group, firstNew);
}

// Finds the rules that never get a turn, because another always goes first.

#include "SetChecks.h"

#include "Diagnostics.h"
#include "Renaming.h"
#include "Subsumption.h"

#include <bitset>

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

/// A Bloom filter of what a source demands. A rule subsumes another only if the
/// other has all of its bits, which settles nearly every pair at once.
using Demands = std::bitset<256>;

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
  for (const ValueCondition &condition : rule.conditions)
    addPattern(demands, llvm::hash_value(condition.aspect), *condition.pattern);
  for (const Expr &constraint : rule.form.constraints)
    addDemand(demands, hashWithoutNames(constraint));
  return demands;
}

namespace {

class ShadowFinder {
public:
  ShadowFinder(const RuleIndex &index, size_t firstNew, MLIRContext *context)
      : rules(index.rules), firstNew(firstNew), context(context) {
    for (const RuleIndex::Entry &entry : rules)
      demands.push_back(getDemands(*entry.rule));
  }

  void run() {
    for (size_t begin = 0, end = 0; begin < rules.size(); begin = end) {
      while (end < rules.size() && getForm(end).name == getForm(begin).name &&
             getForm(end).file == getForm(begin).file)
        ++end;
      // A later file may override a rule, such as a built-in one, on purpose.
      if (begin >= firstNew ||
          getForm(begin).file == getForm(rules.size() - 1).file)
        checkVariants(begin, end);
    }
  }

private:
  const Rule &getForm(size_t id) const { return rules[id].rule->form; }

  /// A rule of an earlier phase still competes in the later one, by benefit.
  bool shadows(size_t id, size_t otherId) const {
    if ((demands[id] & ~demands[otherId]).any())
      return false;
    const CompiledRule &rule = *rules[id].rule, &other = *rules[otherId].rule;
    return rules[id].phase <= rules[otherId].phase &&
           std::pair(rule.benefit, otherId) > std::pair(other.benefit, id) &&
           !rule.form.errorBound && !rule.repetition && !other.repetition &&
           subsumes(rule, other);
  }

  /// Looks from `from` on, outside the variants from `begin` to `end`.
  std::optional<size_t> findShadow(size_t variant, size_t from, size_t begin,
                                   size_t end) const {
    for (size_t id = from; id < rules.size(); ++id)
      if ((id < begin || id >= end) && shadows(id, variant))
        return id;
    return std::nullopt;
  }

  /// A rule is of use as long as one of its variants is.
  void checkVariants(size_t begin, size_t end) const {
    // An old rule can only be news if a new one shadows it.
    auto variants = llvm::seq(begin, end);
    if (begin < firstNew && llvm::none_of(
                                variants,
                                [&](size_t variant) {
                                  return findShadow(variant, firstNew, begin,
                                                    end);
                                }))
      return;
    std::optional<size_t> last;
    for (size_t variant : variants) {
      std::optional<size_t> shadow = findShadow(variant, 0, begin, end);
      if (!shadow)
        return;
      last = std::max(last, shadow);
    }
    if (begin >= firstNew || *last >= firstNew)
      report(getForm(begin), getForm(*last));
  }

  void report(const Rule &rule, const Rule &shadow) const {
    InFlightDiagnostic warning =
        ErrorReporter(context, rule.file).warning(rule.loc);
    warning << "rule '" << rule.name << "' is shadowed by '" << shadow.name
            << "', which goes first and matches whatever it matches";
    warning.attachNote(
        ErrorReporter(context, shadow.file).getLocation(shadow.loc))
        << "'" << shadow.name << "' is defined here";
  }

  ArrayRef<RuleIndex::Entry> rules;
  size_t firstNew;
  MLIRContext *context;
  std::vector<Demands> demands;
};

} // namespace

void fuse::drr::checkRuleSet(const RuleIndex &index, size_t firstNew,
                             MLIRContext *context) {
  ShadowFinder(index, firstNew, context).run();
}

// A rule's effects usually form one run. A rule for a forward op and its
// gradient has several, far apart, and each new op with effects then stands in
// for a run of its own. Which run that is depends on the rule, never on where
// other effects happen to be. Only ops such as collectives may stand apart like
// that: between two that touch memory, another op could change what they see.

#include "Effects.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace fuse::drr;

constexpr unsigned noOwner = ~0U;

/// For each old effect, finds the first new one that yields a replacement for
/// a value that the old one led to.
static SmallVector<unsigned> findOwners(const Match &match,
                                        const EffectRun &whole) {
  const CompiledRule &rule = *match.rule;
  // The last new effect that each op is or depends on.
  DenseMap<Operation *, unsigned> lastEffect;
  for (auto [index, op] : llvm::enumerate(whole.newOps))
    lastEffect[op] = index;
  Block *scratch = whole.newOps.front()->getBlock();
  for (Operation &op : *scratch)
    for (Value operand : op.getOperands())
      if (lastEffect.contains(operand.getDefiningOp())) {
        unsigned inherited = lastEffect.lookup(operand.getDefiningOp());
        lastEffect[&op] = std::max(lastEffect.lookup(&op), inherited);
      }

  SmallVector<unsigned> bySource(rule.source.size(), noOwner);
  DenseMap<Operation *, unsigned> byOp;
  for (unsigned index : rule.usersFirst) {
    unsigned &owner = bySource[index];
    for (unsigned slot : rule.source[index].results)
      if (std::optional<unsigned> replacement = rule.values[slot].replacement)
        owner = std::min(
            owner, lastEffect.lookup_or(
                       match.values[*replacement].getDefiningOp(), noOwner));
    for (unsigned slot : rule.source[index].operands)
      if (std::optional<unsigned> producer = rule.values[slot].producer)
        bySource[*producer] = std::min(bySource[*producer], owner);
    byOp[match.ops[index]] = owner;
  }
  return llvm::map_to_vector(whole.oldOps,
                             [&](Operation *op) { return byOp.lookup(op); });
}

/// Whether the op says that its effects are on no buffer or symbol.
static bool touchesNoMemory(Operation *op) {
  auto effects = getEffectsRecursively(op);
  return effects &&
         llvm::none_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>) &&
         llvm::none_of(*effects,
                       [](const MemoryEffects::EffectInstance &effect) {
                         return effect.getValue() || effect.getSymbolRef();
                       });
}

/// Gives each new effect its own run, if the rule tells which: by the values
/// that it replaces, or else by having one new effect for each old one.
static std::optional<EffectRuns> split(const Match &match,
                                       const EffectRun &whole) {
  if (whole.newOps.size() < 2 || whole.oldOps.size() < whole.newOps.size() ||
      !llvm::all_of(whole.oldOps, touchesNoMemory) ||
      !llvm::all_of(whole.newOps, touchesNoMemory))
    return std::nullopt;
  SmallVector<unsigned> owners = findOwners(match, whole);
  SmallVector<unsigned> known(owners);
  llvm::erase(known, noOwner);
  if (!llvm::is_sorted(known))
    return std::nullopt;

  bool isOneForOne = whole.oldOps.size() == whole.newOps.size();
  if (!isOneForOne && known.size() != owners.size())
    return std::nullopt;
  EffectRuns runs(whole.newOps.size());
  for (auto [index, op] : llvm::enumerate(whole.oldOps))
    runs[isOneForOne ? index : owners[index]].oldOps.push_back(op);
  for (auto [run, op] : llvm::zip_equal(runs, whole.newOps)) {
    if (run.oldOps.empty())
      return std::nullopt;
    run.newOps.push_back(op);
  }
  return runs;
}

static bool hasGap(const EffectRun &run) {
  for (size_t index = 1; index < run.oldOps.size(); ++index)
    for (Operation *op = run.oldOps[index - 1]->getNextNode();
         op != run.oldOps[index]; op = op->getNextNode())
      if (!isMemoryEffectFree(op))
        return true;
  return false;
}

std::optional<EffectRuns> fuse::drr::planEffects(const Match &match,
                                                 EffectRun whole,
                                                 const OpOrder &order) {
  if (!llvm::is_sorted(whole.oldOps, [&](Operation *lhs, Operation *rhs) {
        return order.getPosition(lhs) < order.getPosition(rhs);
      }))
    return std::nullopt;
  llvm::SmallPtrSet<Operation *, 8> kept;
  for (auto [pattern, op] : llvm::zip_equal(match.rule->source, match.ops))
    if (!pattern.isErased)
      kept.insert(op);
  auto stays = [&](Operation *op) { return kept.contains(op); };

  if (llvm::none_of(whole.oldOps, stays))
    if (std::optional<EffectRuns> runs = split(match, whole))
      return llvm::any_of(*runs, hasGap) ? std::nullopt : runs;
  // New effects stand for the erased ones, and come after all that stay.
  if (hasGap(whole) ||
      (!whole.newOps.empty() &&
       !std::is_partitioned(whole.oldOps.begin(), whole.oldOps.end(), stays)))
    return std::nullopt;
  return EffectRuns{std::move(whole)};
}

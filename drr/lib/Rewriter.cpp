// Applies one rule at one op. Everything that can refuse the match comes before
// the first change to the IR.

#include "Rewriter.h"

#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace fuse::drr;

bool RuleRewriter::canRewrite(Match &match, Operation *anchor) {
  bool isPossible = prepare(match, anchor).has_value();
  result.discard();
  return isPossible;
}

static bool isCopy(Operation *lhs, Operation *rhs) {
  return lhs->getName() == rhs->getName() &&
         llvm::equal(lhs->getOperands(), rhs->getOperands()) &&
         lhs->getNumResults() == rhs->getNumResults() &&
         lhs->getRawDictionaryAttrs() == rhs->getRawDictionaryAttrs() &&
         lhs->getName().compareOpProperties(lhs->getPropertiesStorage(),
                                            rhs->getPropertiesStorage());
}

/// Such a rewrite would match again for ever.
bool RuleRewriter::changesNothing(const Match &match) const {
  const CompiledRule &rule = *match.rule;
  SmallVector<Operation *> erased;
  for (auto [pattern, op] : llvm::zip_equal(rule.source, match.ops))
    if (pattern.isErased)
      erased.push_back(op);
  bool copiesOneOp = erased.size() == 1 && result.getOps().size() == 1 &&
                     isCopy(erased.front(), result.getOps().front());
  if (!erased.empty() && !copiesOneOp)
    return false;

  for (auto [slot, value] : llvm::zip_equal(rule.values, match.values)) {
    if (!slot.replacement || value.use_empty())
      continue;
    auto old = cast<OpResult>(value);
    if (!copiesOneOp || old.getOwner() != erased.front() ||
        match.values[*slot.replacement] !=
            result.getOps().front()->getResult(old.getResultNumber()))
      return false;
  }
  return true;
}

void RuleRewriter::replaceAndErase(const Match &match) {
  const CompiledRule &rule = *match.rule;
  for (unsigned index : rule.usersFirst) {
    const SourceOp &pattern = rule.source[index];
    Operation *op = match.ops[index];
    SmallVector<Value> from, to;
    for (unsigned slot : pattern.results) {
      if (std::optional<unsigned> replacement = rule.values[slot].replacement) {
        from.push_back(match.values[slot]);
        to.push_back(match.values[*replacement]);
      }
    }
    // Listeners that track ops hear only of whole replacements.
    if (!to.empty() && to.size() == op->getNumResults())
      rewriter.replaceAllOpUsesWith(op, to);
    else if (!to.empty())
      rewriter.replaceAllUsesWith(from, to);
    if (!pattern.isErased)
      continue;
    // Any user that is left is itself unused.
    while (!op->use_empty())
      rewriter.eraseOp(*op->user_begin());
    rewriter.eraseOp(op);
  }
}

std::optional<SmallVector<Move>> RuleRewriter::prepare(Match &match,
                                                       Operation *anchor) {
  match.refusal = {Refusal::Kind::Cycle};
  if (cycles.contains(match) || !result.build(match, anchor))
    return std::nullopt;
  match.refusal = {Refusal::Kind::NoChange};
  if (changesNothing(match))
    return std::nullopt;
  auto moves = planPlacement(match, result.getOps(), anchor->getBlock(), order);
  if (!moves && match.refusal.kind == Refusal::Kind::Cycle)
    cycles.noteRefused(match, anchor->getBlock());
  return moves;
}

bool RuleRewriter::rewrite(Match &match, Operation *anchor) {
  llvm::scope_exit discard([&] { result.discard(); });
  Block *block = anchor->getBlock();
  std::optional<SmallVector<Move>> moves = prepare(match, anchor);
  if (!moves)
    return false;

  cycles.clear();
  for (auto [op, before] : *moves) {
    if (op->getBlock() == block) {
      rewriter.moveOpBefore(op, block, before);
      continue;
    }
    op->remove();
    rewriter.setInsertionPoint(block, before);
    rewriter.insert(op);
  }
  rewriter.clearInsertionPoint();
  replaceAndErase(match);
  return true;
}

// Remembers why matches were refused as cycles.

#include "KnownCycles.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace fuse::drr;

/// The sets of a larger match would cost more than the walks that they save.
constexpr size_t maxValues = 64;

static DenseSet<Value> collect(Value start, Block *block, bool goesUp) {
  DenseSet<Value> found;
  SmallVector<Value> pending = {start};
  auto visit = [&](Operation *op) {
    if (op && op->getBlock() == block)
      for (Value value :
           goesUp ? ValueRange(op->getOperands()) : op->getResults())
        if (found.insert(value).second)
          pending.push_back(value);
  };
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (goesUp)
      visit(value.getDefiningOp());
    else
      llvm::for_each(value.getUsers(), visit);
  }
  return found;
}

void KnownCycles::noteRefused(const Match &match, Block *block) {
  const CompiledRule &rule = *match.rule;
  if (rule.numSourceValues > maxValues)
    return;
  ArrayRef<Value> values =
      ArrayRef(match.values).take_front(rule.numSourceValues);
  for (Value value : previous)
    if (!llvm::is_contained(values, value))
      relatives.erase(value);
  for (auto [slot, value] : llvm::zip(rule.values, values))
    if (llvm::is_contained(previous, value) && !relatives.contains(value))
      (slot.replacement ? relatives[value].downstream
                        : relatives[value].upstream) =
          collect(value, block, /*goesUp=*/!slot.replacement);
  previous.assign(values.begin(), values.end());
}

/// The source's slots on which every replacement depends.
static llvm::SmallBitVector getCommonReads(const CompiledRule &rule) {
  SmallVector<llvm::SmallBitVector, 16> reads(
      rule.values.size(), llvm::SmallBitVector(rule.numSourceValues));
  for (unsigned slot : llvm::seq(rule.numSourceValues))
    reads[slot].set(slot);
  for (const ResultOp &op : rule.result)
    for (unsigned result : op.results)
      for (unsigned operand : op.operands)
        reads[result] |= reads[operand];
  llvm::SmallBitVector common(rule.numSourceValues, true);
  for (const ValueSlot &slot : rule.values)
    if (slot.replacement)
      common &= reads[*slot.replacement];
  return common;
}

bool KnownCycles::contains(const Match &match) const {
  const CompiledRule &rule = *match.rule;
  if (relatives.empty() || rule.numSourceValues > maxValues)
    return false;
  auto has = [&](Value value, auto side, Value other) {
    auto found = relatives.find(value);
    return found != relatives.end() && (found->second.*side).contains(other);
  };
  llvm::SmallBitVector common = getCommonReads(rule);
  for (unsigned read : common.set_bits())
    for (auto [slot, value] : llvm::zip_equal(rule.values, match.values))
      if (slot.replacement && !rule.values[read].replacement &&
          (has(value, &Relatives::downstream, match.values[read]) ||
           has(match.values[read], &Relatives::upstream, value)))
        return true;
  return false;
}

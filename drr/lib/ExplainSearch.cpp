// Finds as much of a rule's source as there is around one op.

#include "ExplainSearch.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace fuse::drr;

/// Keeps a value with very many users, or a long chain of commutative ops, from
/// making one search slow.
constexpr int maxCandidates = 2000;

namespace {

class Search {
public:
  Search(const CompiledRule &rule, Block *block, Match &match,
         function_ref<void(const std::optional<Gap> &)> visit)
      : rule(rule), block(block), match(match), visit(visit),
        settled(rule.source.size()) {
    match.start(rule);
    llvm::fill(match.ops, nullptr);
    llvm::fill(match.values, Value());
  }

  /// Goes on with `op` in each order of its operands that fits. If none does,
  /// returns why.
  std::optional<Gap> tryOp(unsigned index, Operation *op) {
    const SourceOp &pattern = rule.source[index];
    Gap gap{.op = index, .candidate = op};
    if (std::optional<Gap::Kind> kind = checkOp(pattern, op)) {
      gap.kind = *kind;
      return gap;
    }
    gap.kind = Gap::Kind::OtherValue;
    bool fits = false;
    size_t mostBound = 0;
    auto order = llvm::to_vector(llvm::seq(op->getNumOperands()));
    do {
      SmallVector<Value> values = op->getResults();
      for (unsigned position : order)
        values.push_back(op->getOperand(position));
      SmallVector<unsigned> slots(pattern.results.begin(),
                                  pattern.results.end());
      slots.append(pattern.operands);

      SmallVector<unsigned> newSlots;
      size_t numBound = bind(slots, values, newSlots);
      if (numBound == slots.size()) {
        fits = true;
        descend(index, op);
      } else if (numBound >= mostBound) {
        mostBound = numBound;
        gap.slot = slots[numBound];
      }
      for (unsigned slot : newSlots)
        match.values[slot] = nullptr;
    } while (pattern.isCommutative && effort > 0 &&
             std::ranges::next_permutation(order).found);
    return fits ? std::nullopt : std::optional(gap);
  }

private:
  std::optional<Gap::Kind> checkOp(const SourceOp &pattern, Operation *op) {
    --effort;
    if (op->getName() != pattern.info->name)
      return Gap::Kind::NoOp;
    if ((pattern.isRewritten || pattern.isRoot) && op->getBlock() != block)
      return Gap::Kind::OtherBlock;
    for (auto [other, taken] : llvm::zip_equal(rule.source, match.ops))
      if (taken == op && (other.isRewritten || pattern.isRewritten))
        return Gap::Kind::Taken;
    if (op->getNumOperands() != pattern.operands.size() ||
        op->getNumResults() != pattern.results.size())
      return Gap::Kind::Arity;
    return std::nullopt;
  }

  /// Returns how many slots agree before one does not.
  size_t bind(ArrayRef<unsigned> slots, ArrayRef<Value> values,
              SmallVectorImpl<unsigned> &newSlots) {
    for (auto [position, slot, value] : llvm::enumerate(slots, values)) {
      if (!match.values[slot]) {
        match.values[slot] = value;
        newSlots.push_back(slot);
      } else if (match.values[slot] != value) {
        return position;
      }
    }
    return slots.size();
  }

  /// `op` is null to go on without it.
  void descend(unsigned index, Operation *op) {
    settled.set(index);
    match.ops[index] = op;
    step();
    match.ops[index] = nullptr;
    settled.reset(index);
  }

  /// An op next to those found, and the value that leads to it. A producer goes
  /// first, then a reader of a source op's result, then a reader of an input.
  std::optional<std::pair<unsigned, unsigned>> chooseNext() const {
    for (int preference : {0, 1, 2})
      for (auto [index, op] : llvm::enumerate(rule.source))
        for (unsigned slot : preference == 0 ? op.results : op.operands)
          if (!settled[index] && match.values[slot] &&
              rule.values[slot].producer.has_value() == (preference < 2))
            return std::pair(index, slot);
    return std::nullopt;
  }

  void step() {
    auto next = chooseNext();
    if (!next) {
      const auto *first = std::ranges::min_element(gaps, {}, &Gap::op);
      return visit(gaps.empty() ? std::nullopt : std::optional(*first));
    }
    auto [index, slot] = *next;
    Value value = match.values[slot];
    Gap best{.op = index, .slot = slot, .value = value};
    bool isFound = false;
    auto consider = [&, index = index](Operation *candidate) {
      std::optional<Gap> gap = tryOp(index, candidate);
      isFound |= !gap;
      if (gap && gap->kind > best.kind)
        best = *gap;
    };
    if (rule.values[slot].producer != index) {
      for (Operation *user : value.getUsers()) {
        consider(user);
        if (effort <= 0)
          break;
      }
    } else if (Operation *producer = value.getDefiningOp()) {
      consider(producer);
    }
    if (isFound)
      return;
    gaps.push_back(best);
    descend(index, nullptr);
    gaps.pop_back();
  }

  const CompiledRule &rule;
  Block *block;
  Match &match;
  function_ref<void(const std::optional<Gap> &)> visit;
  /// The source's ops that are found or given up.
  llvm::SmallBitVector settled;
  SmallVector<Gap> gaps;
  int effort = maxCandidates;
};

} // namespace

void fuse::drr::searchAround(
    const CompiledRule &rule, unsigned index, Operation *start, Match &match,
    function_ref<void(const std::optional<Gap> &)> visit) {
  Search(rule, start->getBlock(), match, visit).tryOp(index, start);
}

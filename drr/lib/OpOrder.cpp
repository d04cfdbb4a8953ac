// Positions of ops in their block.

#include "OpOrder.h"

using namespace mlir;
using namespace fuse::drr;

constexpr uint64_t spacing = uint64_t(1) << 24;

void OpOrder::cover(ArrayRef<Operation *> ops) {
  if (extent == Extent::Span)
    return coverSpan(ops);
  if (getPosition(ops.front()))
    return;
  uint64_t position = 0;
  for (Operation &op : *ops.front()->getBlock())
    positions[&op] = position += spacing;
}

void OpOrder::coverSpan(ArrayRef<Operation *> ops) {
  positions.clear();
  Operation *first = ops.front(), *last = first;
  uint64_t low = uint64_t(1) << 62, high = low;
  positions[first] = low;
  for (Operation *op : ops) {
    while (!getPosition(op)) {
      if (Operation *previous = first->getPrevNode())
        positions[first = previous] = --low;
      if (Operation *next = last->getNextNode())
        positions[last = next] = ++high;
    }
  }
}

/// Spreads out the ops that follow until there is room. As in Dietz and
/// Sleator's order maintenance, n ops must span more than n * n positions,
/// which costs O(log n) amortised.
void OpOrder::notifyInserted(Operation *op) {
  uint64_t position = getPosition(op->getPrevNode());
  if (!position && !getPosition(op->getNextNode()))
    return;
  uint64_t count = 1;
  Operation *end = op->getNextNode();
  for (; end && getPosition(end) - position <= count * count; ++count)
    end = end->getNextNode();
  uint64_t step = end ? (getPosition(end) - position) / (count + 1) : spacing;
  for (; op != end; op = op->getNextNode())
    positions[op] = position += step;
}

// Positions of ops in their block.

#include "OpOrder.h"

using namespace mlir;
using namespace fuse::drr;

constexpr uint64_t spacing = uint64_t(1) << 24;
/// What each match adds to the credit, which keeps all spans linear in sum.
constexpr size_t creditPerMatch = 64;
/// How many ops a span grows by in one direction before it turns.
constexpr unsigned stride = 32;

uint64_t OpOrder::getPositionInBlock(Operation *op) {
  if (uint64_t known = blocks.lookup(op))
    return known;
  uint64_t position = 0;
  for (Operation &other : *op->getBlock())
    blocks[&other] = position += spacing;
  return blocks.lookup(op);
}

void OpOrder::cover(ArrayRef<Operation *> ops) {
  credit += creditPerMatch;
  usesSpan = !blocks.contains(ops.front()) && coverSpan(ops);
  if (!usesSpan)
    getPositionInBlock(ops.front());
}

bool OpOrder::coverSpan(ArrayRef<Operation *> ops) {
  span.clear();
  Operation *first = ops.front(), *last = first;
  uint64_t low = uint64_t(1) << 62, high = low;
  span[first] = low;
  unsigned count = 0;
  for (Operation *op : ops) {
    for (bool isCovered = span.contains(op); !isCovered; ++count) {
      if (extent == Extent::Blocks && credit == 0)
        return false;
      --credit;
      bool goesUp = count / stride % 2 == 0;
      Operation *&end = goesUp ? first : last;
      if (Operation *next = goesUp ? end->getPrevNode() : end->getNextNode())
        span[end = next] = goesUp ? --low : ++high;
      isCovered = end == op;
    }
  }
  return true;
}

/// Spreads out the ops that follow until there is room. As in Dietz and
/// Sleator's order maintenance, n ops must span more than n * n positions,
/// which costs O(log n) amortised.
void OpOrder::notifyInserted(Operation *op) {
  if (blocks.empty())
    return;
  uint64_t position = blocks.lookup(op->getPrevNode());
  if (!position && !blocks.lookup(op->getNextNode()))
    return;
  uint64_t count = 1;
  Operation *end = op->getNextNode();
  for (; end && blocks.lookup(end) - position <= count * count; ++count)
    end = end->getNextNode();
  uint64_t step = end ? (blocks.lookup(end) - position) / (count + 1) : spacing;
  for (; op != end; op = op->getNextNode())
    blocks[op] = position += step;
}

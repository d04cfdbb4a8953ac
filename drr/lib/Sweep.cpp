// Walks over the ops of one isolated region.

#include "Sweep.h"

using namespace mlir;
using namespace fuse::drr;

static Operation *getLastOp(Region &region, Region::iterator end) {
  for (Block &block : llvm::reverse(llvm::make_range(region.begin(), end)))
    if (!block.empty())
      return &block.back();
  return nullptr;
}

static Operation *getLastOp(MutableArrayRef<Region> regions) {
  for (Region &region : llvm::reverse(regions))
    if (Operation *op = getLastOp(region, region.end()))
      return op;
  return nullptr;
}

Sweep::Sweep(Region &region)
    : region(&region), upcoming(getLastOp(region, region.end())) {}

Operation *Sweep::getBefore(Block *block, Block::iterator point) const {
  while (point == block->begin()) {
    Region *parent = block->getParent();
    Operation *op = getLastOp(*parent, block->getIterator());
    if (op || parent == region)
      return op;
    Operation *owner = parent->getParentOp();
    if ((op = getLastOp(
             owner->getRegions().take_front(parent->getRegionNumber()))))
      return op;
    block = owner->getBlock();
    point = owner->getIterator();
  }
  return &*std::prev(point);
}

Operation *Sweep::next() {
  Operation *op = upcoming;
  if (!op)
    return nullptr;
  upcoming = op->getNumRegions() == 0 || isIsolated(op)
                 ? nullptr
                 : getLastOp(op->getRegions());
  if (!upcoming)
    upcoming = getBefore(op->getBlock(), op->getIterator());
  return op;
}

void Sweep::notifyErased(Operation *op) {
  if (op == upcoming)
    upcoming = getBefore(op->getBlock(), op->getIterator());
}

void Sweep::notifyMoved(Operation *op, OpBuilder::InsertPoint previous) {
  if (upcoming && op->isAncestor(upcoming))
    upcoming = getBefore(previous.getBlock(), previous.getPoint());
}

// Describes IR so that two valid placements of the same ops compare equal.

#include "Listing.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace fuse;

void property::numberOps(Operation *root) {
  unsigned next = 0;
  root->walk([&](Operation *op) {
    op->setLoc(FileLineColLoc::get(op->getContext(), "op", next++, 0));
  });
}

unsigned property::getNumber(Operation *op) {
  return cast<FileLineColLoc>(op->getLoc()).getLine();
}

bool property::eraseDeadOps(Operation *root) {
  std::vector<Operation *> dead;
  root->walk([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      dead.push_back(op);
  });
  for (Operation *op : dead)
    op->erase();
  if (!dead.empty())
    eraseDeadOps(root);
  return !dead.empty();
}

static std::string identify(Operation *op) {
  std::set<unsigned> numbers;
  op->getLoc()->walk([&](Location loc) {
    if (auto numbered = dyn_cast<FileLineColLoc>(loc))
      numbers.insert(numbered.getLine());
    return WalkResult::advance();
  });
  std::string text = op->getName().getStringRef().str();
  for (unsigned number : numbers)
    text += "@" + std::to_string(number);
  return text;
}

static std::string identify(Value value) {
  if (auto result = dyn_cast<OpResult>(value))
    return identify(result.getOwner()) + "#" +
           std::to_string(result.getResultNumber());
  return identify(value.getParentBlock()->getParentOp()) + "^" +
         std::to_string(cast<BlockArgument>(value).getArgNumber());
}

property::Listing property::listOps(Operation *root) {
  std::vector<std::string> lines;
  root->walk([&](Block *block) {
    std::string lastEffect = "none";
    for (Operation &op : *block) {
      llvm::raw_string_ostream line(lines.emplace_back());
      line << identify(&op) << " in " << identify(block->getParentOp()) << ":";
      for (Value operand : op.getOperands())
        line << " " << identify(operand);
      for (NamedAttribute attr : op.getAttrs())
        if (auto integer = dyn_cast<IntegerAttr>(attr.getValue()))
          line << " " << attr.getName().strref() << "=" << integer.getInt();
      for (Type type : op.getResultTypes())
        line << " [" << cast<ShapedType>(type).getDimSize(0) << "]";
      if (!isMemoryEffectFree(&op))
        line << " after " << std::exchange(lastEffect, identify(&op));
    }
  });
  return {lines.begin(), lines.end()};
}

std::string property::listChanges(const Listing &before, const Listing &after) {
  std::string text;
  for (const std::string &line : before)
    text += after.contains(line) ? "" : "- " + line + "\n";
  for (const std::string &line : after)
    text += before.contains(line) ? "" : "+ " + line + "\n";
  return text;
}

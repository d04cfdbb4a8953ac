// Guesses what a mistyped name was meant to be.

#include "Spelling.h"

#include "mlir/IR/OperationSupport.h"

using namespace mlir;
using namespace fuse::drr;

/// Counts edits, where swapping two neighbours is one and case is free. Any
/// count above `limit` means just that.
static unsigned countEdits(StringRef typed, StringRef known, unsigned limit) {
  auto [left, right] =
      std::mismatch(typed.begin(), typed.end(), known.begin(), known.end());
  size_t at = left - typed.begin();
  if (typed.size() == known.size() && at + 1 < typed.size() &&
      left[0] == right[1] && left[1] == right[0] &&
      typed.drop_front(at + 2) == known.drop_front(at + 2))
    return 1;
  return typed.edit_distance_insensitive(known, /*AllowReplacements=*/true,
                                         limit);
}

/// A third of a name may be wrong.
static unsigned getEditLimit(StringRef typed) {
  return std::clamp<size_t>((typed.size() + 1) / 3, 1, 4);
}

/// Ties go to the first in the alphabet, whatever order `known` is in.
static StringRef findClosest(StringRef typed, ArrayRef<StringRef> known,
                             unsigned limit) {
  std::pair<unsigned, StringRef> best(limit + 1, "");
  for (StringRef name : known) {
    unsigned edits = countEdits(typed, name, limit);
    if (name != typed && edits < std::max(typed.size(), name.size()))
      best = std::min(best, {edits, name});
  }
  return best.second;
}

static std::string ask(StringRef sigil, StringRef name) {
  return name.empty() ? "" : ("; did you mean '" + sigil + name + "'?").str();
}

std::string fuse::drr::suggest(StringRef typed, ArrayRef<StringRef> known,
                               StringRef sigil) {
  return ask(sigil, findClosest(typed, known, getEditLimit(typed)));
}

std::string fuse::drr::suggestOp(StringRef typed, MLIRContext *context) {
  context->loadAllAvailableDialects();
  auto [dialect, mnemonic] = typed.split('.');
  SmallVector<StringRef> all, siblings, namesakes;
  for (RegisteredOperationName op : context->getRegisteredOperations()) {
    all.push_back(op.getStringRef());
    if (op.getDialectNamespace() == dialect)
      siblings.push_back(op.getStringRef());
    else if (op.stripDialect() == mnemonic)
      namesakes.push_back(op.getStringRef());
  }
  // The likeliest slip first: in the mnemonic, in the dialect, or in both.
  StringRef closest = findClosest(typed, siblings, getEditLimit(mnemonic));
  if (closest.empty())
    closest = findClosest(typed, namesakes, dialect.size());
  if (closest.empty() && siblings.empty())
    closest = findClosest(typed, all, getEditLimit(typed));
  return ask("", closest);
}

//===- Library.cpp - The built-in rules and their natives -----------------===//

#include "fuse/Rules/Library.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace fuse;
using drr::IntList;

static bool isLastAxis(Value x, int64_t axis) {
  auto type = dyn_cast<RankedTensorType>(x.getType());
  return type && (axis == -1 || axis == type.getRank() - 1);
}

/// The permutation that does `first` and then `second`.
static std::optional<IntList> compose(const IntList &first,
                                      const IntList &second) {
  if (first.size() != second.size() || !isPermutationVector(second))
    return std::nullopt;
  return IntList(applyPermutation(first, second));
}

drr::NativeRegistry fuse::getLibraryNatives() {
  drr::NativeRegistry natives;
  natives.add("is_last_axis", isLastAxis);
  natives.add("compose", compose);
  natives.add("is_identity",
              [](const IntList &perm) { return isIdentityPermutation(perm); });
  // An extreme factor is there to keep a product in range, and must not move.
  natives.add("is_moderate", [](double factor) {
    return std::abs(factor) >= 0x1p-24 && std::abs(factor) <= 0x1p24;
  });
  return natives;
}

LogicalResult fuse::addLibraryRules(drr::RuleSet &rules) {
  static constexpr struct {
    StringLiteral name, text;
  } files[] = {
#include "RuleFiles.inc"
  };
  return success(llvm::all_of(files, [&](const auto &file) {
    return succeeded(rules.addText(file.text, file.name));
  }));
}

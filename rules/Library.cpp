//===- Library.cpp - The built-in rules and their natives -----------------===//

#include "fuse/Rules/Library.h"

#include "AttentionNatives.h"
#include "BlockNatives.h"
#include "fuse/Dialect/PdOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/SetVector.h"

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

/// Whether `op` gives the same result in each run if its operands do. Ops that
/// check their data, such as a gather, belong to a run.
static bool canRunAtLoad(Operation *op) {
  using namespace pd;
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type || !type.hasStaticShape())
    return false;
  if (auto slice = dyn_cast<SliceOp>(op))
    return llvm::all_of(slice.getStarts().getValues(), [](const Dim &start) {
      return start.getConstant().has_value();
    });
  if (op->hasTrait<ElementwiseTrait>() && isa<FloatType>(type.getElementType()))
    return true;
  return isa<ParameterOp, FullOp, ConstantOp, CastOp, ReshapeOp, ExpandOp,
             TransposeOp, ConcatOp, MatmulOp, SumOp, MeanOp>(op);
}

static bool isWeight(Value x) {
  // The limit keeps a long chain from being walked for each of its users.
  constexpr size_t maxValues = 1024;
  llvm::SmallSetVector<Value, 8> values;
  values.insert(x);
  for (size_t next = 0; next < values.size(); ++next) {
    Operation *op = values[next].getDefiningOp();
    if (!op || !canRunAtLoad(op) || values.size() > maxValues)
      return false;
    values.insert_range(op->getOperands());
  }
  return true;
}

/// Exporters repeat small computations, such as a cast or `x - mean(x)`.
static bool isSameValue(Value x, Value y, int depth) {
  if (x == y)
    return true;
  Operation *first = x.getDefiningOp(), *second = y.getDefiningOp();
  if (!first || !second || depth == 0 || first->getNumResults() != 1 ||
      !isa_and_present<pd::PdDialect>(first->getDialect()) || !isPure(first))
    return false;
  return first->getName() == second->getName() && x.getType() == y.getType() &&
         first->getAttrDictionary() == second->getAttrDictionary() &&
         llvm::equal(
             first->getOperands(), second->getOperands(),
             [&](Value a, Value b) { return isSameValue(a, b, depth - 1); });
}

/// A list with one item for each dimension of `x`: `rest`, but for the last.
static std::optional<IntList> endWith(Value x, int64_t rest, int64_t last) {
  auto type = dyn_cast<RankedTensorType>(x.getType());
  if (!type)
    return std::nullopt;
  IntList list(type.getRank(), rest);
  if (!list.empty())
    list.back() = last;
  return list;
}

static Attribute getColumnStarts(Value x, int64_t column) {
  std::optional<IntList> starts = endWith(x, 0, column);
  if (!starts)
    return {};
  return pd::DimsAttr::get(x.getContext(),
                           pd::Shape(starts->begin(), starts->end()));
}

drr::NativeRegistry fuse::getLibraryNatives() {
  drr::NativeRegistry natives;
  natives.add("is_weight", isWeight);
  natives.add("has_uses_up_to", [](Value x, int64_t count) {
    return count >= 0 && !llvm::hasNItemsOrMore(x.getUses(), count + 1);
  });
  natives.add("same_value",
              [](Value x, Value y) { return isSameValue(x, y, /*depth=*/4); });
  natives.add("column_starts", getColumnStarts);
  natives.add("column_steps",
              [](Value x, int64_t step) { return endWith(x, 1, step); });
  natives.add("is_last_axis", isLastAxis);
  natives.add("compose", compose);
  natives.add("is_identity",
              [](const IntList &perm) { return isIdentityPermutation(perm); });
  // An extreme factor is there to keep a product in range, and must not move.
  natives.add("is_moderate", [](double factor) {
    return std::abs(factor) >= 0x1p-24 && std::abs(factor) <= 0x1p24;
  });
  addAttentionNatives(natives);
  addBlockNatives(natives);
  return natives;
}

/// expand.drr comes last.
static constexpr struct {
  StringLiteral name, text;
} files[] = {
#include "RuleFiles.inc"
};

LogicalResult fuse::addLibraryRules(drr::RuleSet &rules) {
  return success(llvm::all_of(llvm::drop_end(files), [&](const auto &file) {
    return succeeded(rules.addText(file.text, file.name));
  }));
}

LogicalResult fuse::addExpansionRules(drr::RuleSet &rules) {
  const auto &file = ArrayRef(files).back();
  return rules.addText(file.text, file.name);
}

LogicalResult fuse::addLibraryFilesOfPhase(drr::RuleSet &rules,
                                           StringRef phase) {
  std::string line = ("\nphase " + phase + "\n").str();
  return success(llvm::all_of(files, [&](const auto &file) {
    return !file.text.contains(line) ||
           succeeded(rules.addText(file.text, file.name));
  }));
}

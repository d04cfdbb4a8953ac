//===- BlockNatives.cpp - Natives for slices and permutations -------------===//

#include "BlockNatives.h"

#include "fuse/Dialect/PdAttributes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace fuse;
using drr::Datum;
using drr::IntList;

/// The one axis on which `part` has another size than `whole`.
static std::optional<int64_t> getCutAxis(Value whole, Value part) {
  if (!isa<RankedTensorType>(whole.getType()) ||
      !isa<RankedTensorType>(part.getType()) ||
      pd::getRank(whole) != pd::getRank(part))
    return std::nullopt;
  std::optional<int64_t> cut;
  for (auto [axis, before, after] :
       llvm::enumerate(pd::getShape(whole), pd::getShape(part))) {
    if (before.isUnknown() || (before != after && cut))
      return std::nullopt;
    if (before != after)
      cut = axis;
  }
  return cut;
}

/// A slice's static start on `axis`, if it starts at 0 on all others.
static std::optional<int64_t> getStartOn(Attribute attribute, int64_t axis) {
  auto dims = dyn_cast<pd::DimsAttr>(attribute);
  pd::Shape starts = dims ? dims.getValues() : pd::Shape();
  if (axis < 0 || axis >= std::ssize(starts))
    return std::nullopt;
  pd::Dim start = std::exchange(starts[axis], 0);
  return llvm::count(starts, 0) == std::ssize(starts) ? start.getConstant()
                                                      : std::nullopt;
}

static Attribute getStartsOn(Value x, int64_t axis, int64_t start) {
  auto type = dyn_cast<RankedTensorType>(x.getType());
  if (!type || axis < -type.getRank() || axis >= type.getRank())
    return {};
  pd::Shape starts(type.getRank(), 0);
  starts[pd::normalizeAxis(axis, type.getRank())] = start;
  return pd::DimsAttr::get(x.getContext(), starts);
}

static std::optional<IntList> invert(const IntList &perm) {
  if (!isPermutationVector(perm))
    return std::nullopt;
  return IntList(invertPermutationVector(perm));
}

static std::optional<SmallVector<Datum>> permute(Datum::List list,
                                                 const IntList &perm) {
  if (list.size() != perm.size() || !isPermutationVector(perm))
    return std::nullopt;
  return applyPermutation(list, perm);
}

/// What `perm` does to the other axes of its operand.
static std::optional<IntList> dropAxis(const IntList &perm, int64_t axis) {
  if (!isPermutationVector(perm) || !llvm::is_contained(perm, axis))
    return std::nullopt;
  return IntList(dropDims(perm, axis));
}

void fuse::addBlockNatives(drr::NativeRegistry &natives) {
  natives.add("cut_axis", getCutAxis);
  natives.add("start_on", getStartOn);
  natives.add("starts_on", getStartsOn);
  natives.add("inverse", invert);
  natives.add("permuted", permute);
  natives.add("without_axis", dropAxis);
}

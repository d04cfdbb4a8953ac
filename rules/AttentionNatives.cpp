//===- AttentionNatives.cpp - What the attention rules call ---------------===//
//
// The searches for a product only steer the rules towards attention. Each rule
// is right whatever they answer.
//
//===----------------------------------------------------------------------===//

#include "AttentionNatives.h"

#include "fuse/Dialect/PdOps.h"
#include "fuse/Dialect/Scores.h"
#include "fuse/Rules/Library.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;
using drr::Datum;

/// Keeps a search short in a long run of elementwise ops.
constexpr size_t maxVisited = 64;

static bool isTensor(Value x) { return isa<RankedTensorType>(x.getType()); }

/// How many values a search upstream sees before a product. It passes only
/// what may become a mask step, and only operands that `mayBeScores` accepts.
static std::optional<size_t>
searchProduct(Value scores, function_ref<bool(Value, Value)> mayBeScores) {
  llvm::SmallSetVector<Value, 16> seen;
  seen.insert(scores);
  for (size_t next = 0; next < std::min(seen.size(), maxVisited); ++next) {
    Operation *op = seen[next].getDefiningOp();
    if (isa_and_present<MatmulOp>(op))
      return next;
    if (isa_and_present<ReshapeOp, TransposeOp, CastOp, TanhOp>(op))
      seen.insert(op->getOperand(0));
    if (isa_and_present<AddOp, SubtractOp, MultiplyOp, DivideOp, MaximumOp,
                        MinimumOp, WhereOp>(op))
      for (Value operand : op->getOperands())
        if (mayBeScores(operand, seen[next]))
          seen.insert(operand);
  }
  return std::nullopt;
}

static bool haveSameType(Value x, Value y) {
  return x.getType() == y.getType();
}

/// Whether at most the batch dimensions differ.
static bool haveSameMatrices(Value x, Value y) {
  return getElementType(x) == getElementType(y) &&
         ArrayRef<Dim>(getShape(x)).take_back(2) ==
             ArrayRef<Dim>(getShape(y)).take_back(2);
}

/// A product that broadcasts is more likely a bias, so it counts as farther
/// than any other.
static std::optional<size_t> findProduct(Value scores) {
  if (std::optional<size_t> distance = searchProduct(scores, haveSameType))
    return distance;
  if (std::optional<size_t> distance = searchProduct(scores, haveSameMatrices))
    return maxVisited + *distance;
  return std::nullopt;
}

static bool isNearerToProduct(Value scores, Value other) {
  std::optional<size_t> distance = findProduct(scores);
  return distance && (!haveSameType(scores, other) ||
                      distance <= findProduct(other).value_or(2 * maxVisited));
}

static bool feedsProduct(Value weights) {
  llvm::SmallSetVector<Value, 8> seen;
  seen.insert(weights);
  for (size_t next = 0; next < std::min(seen.size(), maxVisited); ++next) {
    for (Operation *user : seen[next].getUsers()) {
      if (isa<MatmulOp>(user))
        return true;
      if (isa<CastOp, ReshapeOp, TransposeOp, WhereOp, MultiplyOp>(user))
        seen.insert(user->getResult(0));
    }
  }
  return false;
}

/// The narrowest float type that holds the elements of both.
static Type getCommonType(Value x, Value y) {
  auto lhs = dyn_cast<FloatType>(getElementTypeOrSelf(x));
  auto rhs = dyn_cast<FloatType>(getElementTypeOrSelf(y));
  if (!lhs || !rhs)
    return {};
  if (lhs != rhs && lhs.getWidth() == rhs.getWidth())
    return Float32Type::get(x.getContext());
  return lhs.getWidth() > rhs.getWidth() ? lhs : rhs;
}

static std::optional<drr::IntList> swapAxes(int64_t rank, int64_t first,
                                            int64_t second) {
  first = normalizeAxis(first, rank);
  second = normalizeAxis(second, rank);
  if (std::min(first, second) < 0 || std::max(first, second) >= rank)
    return std::nullopt;
  auto perm = llvm::to_vector<8>(llvm::seq(rank));
  std::swap(perm[first], perm[second]);
  return perm;
}

static Attribute getScoreDims(Value q, Value k) {
  if (!isTensor(q) || !isTensor(k) || getRank(q) < 3 || getRank(k) < 3)
    return {};
  return DimsAttr::get(q.getContext(), getScoreShape(q, k));
}

bool fuse::shouldHaveTaken(const drr::Rule &rule, Operation *op) {
  if (auto apply = dyn_cast<ApplyMaskOp>(op))
    return !apply.getScores().getDefiningOp<MatmulOp>() &&
           StringRef(rule.name).ends_with("Step");
  auto softmax = dyn_cast<SoftmaxOp>(op);
  return softmax && (softmax.getX().getDefiningOp<ApplyMaskOp>()
                         ? StringRef(rule.name).ends_with("Attention")
                         : rule.name == "AttentionSoftmax");
}

void fuse::addAttentionNatives(drr::NativeRegistry &natives) {
  natives.add("comes_from_product",
              [](Value scores) { return findProduct(scores).has_value(); });
  natives.add("is_nearer_to_product", isNearerToProduct);
  natives.add("feeds_product", feedsProduct);
  natives.add("common_type", getCommonType);
  natives.add("swap_axes", swapAxes);
  natives.add("score_dims", getScoreDims);
  natives.add("dims", [](Value x) {
    return isTensor(x) ? DimsAttr::get(x.getContext(), getShape(x))
                       : DimsAttr();
  });
  natives.add("has_named_sizes", [](Value x) {
    return isTensor(x) && !llvm::is_contained(getShape(x), Dim::unknown());
  });
  natives.add("with_rank", [](Datum::List shape, int64_t rank) {
    SmallVector<Datum> raised(std::max<int64_t>(rank - std::ssize(shape), 0),
                              Datum::of<int64_t>(1));
    llvm::append_range(raised, shape);
    return raised;
  });
}

//===- Checks.cpp - Validation of the kernels' arguments ------------------===//

#include "common/Checks.h"

#include "common/Backend.h"
#include "common/Failure.h"
#include "common/Views.h"

namespace fuse::kernels {
namespace {

bool isKernelType(FuseElementType type) {
  return type == FUSE_F32 || type == FUSE_F16 || type == FUSE_BF16;
}

/// A view whose own fields are valid. The methods check what a kernel needs.
class Operand {
public:
  /// A view of floats. Unless `isRead`, only the type and the sizes matter.
  Operand(const char *name, const FuseView &view, FuseElementType type,
          bool isRead = true)
      : name(name), view(view) {
    if (!isKernelType(view.type))
      reject(name, " must have type float32, float16 or bfloat16");
    if (view.type != type)
      reject(name, " has type ", runtime::elementInfos[view.type].name,
             ", expected ", runtime::elementInfos[type].name);
    checkLayout(isRead);
  }

  /// A view of booleans.
  Operand(const char *name, const FuseView &view) : name(name), view(view) {
    if (view.type != FUSE_BOOL)
      reject(name, " must have type bool");
    checkLayout(/*isRead=*/true);
  }

  Operand &hasRank(int rank) {
    if (view.rank != rank)
      reject(name, " has rank ", view.rank, ", expected ", rank);
    return *this;
  }

  Operand &hasSizes(std::span<const int64_t> sizes) {
    if (!std::ranges::equal(getSizes(view), sizes))
      reject(name, " has shape ", formatList(getSizes(view)), ", expected ",
             formatList(sizes));
    return *this;
  }

  Operand &hasSizes(std::initializer_list<int64_t> sizes) {
    return hasSizes(std::span(sizes.begin(), sizes.size()));
  }

  Operand &hasContiguousRows() {
    int last = view.rank - 1;
    return hasStrides(view.sizes[last] == 1 || view.strides[last] == 1,
                      "a last stride of 1");
  }

  Operand &isContiguous() {
    if (isEmpty(view))
      return *this;
    int64_t expected = 1;
    for (int i = view.rank - 1; i >= 0; --i) {
      hasStrides(view.sizes[i] == 1 || view.strides[i] == expected,
                 "contiguous ones");
      expected *= view.sizes[i];
    }
    return *this;
  }

  Operand &isMatrix() {
    if (view.rank < 2)
      reject(name, " has rank ", view.rank, ", expected at least 2");
    return hasStrides(getMatrixLayout(view).has_value(),
                      "a row-major or column-major matrix");
  }

  /// Of any two dimensions, one must step over the whole of the other.
  Operand &isWritable() {
    if (isEmpty(view))
      return *this;
    auto stepsOver = [&](int outer, int inner) {
      return view.strides[outer] / view.sizes[inner] >= view.strides[inner];
    };
    for (int i = 0; i < view.rank; ++i) {
      if (view.sizes[i] == 1)
        continue;
      bool distinct = view.strides[i] != 0;
      for (int j = 0; j < i; ++j)
        distinct &= view.sizes[j] == 1 || stepsOver(i, j) || stepsOver(j, i);
      hasStrides(distinct, "no two elements to overlap");
    }
    return *this;
  }

private:
  void checkLayout(bool isRead) const {
    if (view.rank < 1 || view.rank > FUSE_MAX_RANK)
      reject(name, " has rank ", view.rank, ", expected 1 to ", +FUSE_MAX_RANK);
    if (!isRead)
      return;
    if (getSpannedBytes(view) < 0)
      reject(name, " has a negative or too large size or stride");
    if (!view.data && !isEmpty(view))
      reject(name, " has no data");
    if (reinterpret_cast<uintptr_t>(view.data) % getElementBytes(view.type))
      reject(name, " is not aligned to its element's size");
  }

  Operand &hasStrides(bool valid, const char *expected) {
    if (!valid && !isEmpty(view))
      reject(name, " has strides ",
             formatList(std::span(view.strides, view.rank)), " for shape ",
             formatList(getSizes(view)), ", expected ", expected);
    return *this;
  }

  const char *name;
  const FuseView &view;
};

/// `scores` has the type of q and the sizes of the scores.
void checkMaskOperand(const std::string &name, const FuseView &view,
                      const FuseView &scores) {
  if (isPresent(view))
    Operand(name.c_str(), view, view.type == FUSE_F32 ? FUSE_F32 : scores.type)
        .hasSizes(getSizes(scores));
}

void checkMaskStep(int index, const FuseMaskStep &step,
                   const FuseView &scores) {
  std::string name = "attention: step " + std::to_string(index);
  if (static_cast<uint32_t>(step.op) > FUSE_MASK_ROUND)
    reject(name, " has the unknown op ", +step.op);
  if (!isKernelType(step.roundTo))
    reject(name, " must round to float32, float16 or bfloat16");
  if (isPresent(step.addend) && !isPresent(step.value))
    reject(name, " has an addend but no value");
  checkMaskOperand(name + "'s value", step.value, scores);
  checkMaskOperand(name + "'s addend", step.addend, scores);
  if (isPresent(step.condition))
    Operand((name + "'s condition").c_str(), step.condition)
        .hasSizes(getSizes(scores));
}

} // namespace

int64_t getSpannedBytes(const FuseView &view) {
  auto isNegative = [](int64_t value) { return value < 0; };
  if (std::ranges::any_of(getSizes(view), isNegative) ||
      std::any_of(view.strides, view.strides + view.rank, isNegative))
    return -1;
  if (isEmpty(view))
    return 0;
  // Doubles cannot overflow here, and are exact below the limit.
  double span = 1, elements = 1;
  for (int i = 0; i < view.rank; ++i) {
    elements *= view.sizes[i];
    span += (view.sizes[i] - 1.0) * view.strides[i];
  }
  int64_t bytes = getElementBytes(view.type);
  if (std::max(span, elements) * bytes > maxTensorBytes)
    return -1;
  return static_cast<int64_t>(span) * bytes;
}

void checkArguments(const FuseGemmArgs &args) {
  FuseElementType type = args.a.type;
  Operand("gemm: a", args.a, type).isMatrix();
  int rank = args.a.rank, row = rank - 2, column = rank - 1;

  Operand b("gemm: b", args.b, type, /*isRead=*/!args.packedB);
  b.hasRank(rank);
  if (const FusePackedMatrix *packed = args.packedB) {
    b.hasSizes({packed->origin.rows, packed->origin.columns});
    if (packed->origin.type != type)
      reject("gemm: packedB has type ",
             runtime::elementInfos[packed->origin.type].name, ", expected ",
             runtime::elementInfos[type].name);
  } else {
    b.isMatrix();
  }

  int64_t n = args.b.sizes[column];
  FuseView expected = args.a;
  expected.sizes[row] = args.a.sizes[column];
  expected.sizes[column] = n;
  b.hasSizes(getSizes(expected));
  expected.sizes[row] = args.a.sizes[row];
  Operand("gemm: out", args.out, type)
      .hasSizes(getSizes(expected))
      .isContiguous();

  if (isPresent(args.bias))
    Operand("gemm: bias", args.bias, type).hasSizes({n}).isContiguous();
  if (static_cast<uint32_t>(args.activation) > FUSE_ACTIVATION_GELU_TANH)
    reject("gemm: unknown activation ", +args.activation);
}

void checkArguments(const FuseAttentionArgs &args) {
  FuseElementType type = args.q.type;
  Operand("attention: q", args.q, type).hasContiguousRows();
  int rank = args.q.rank, batchRank = rank - 3;
  if (rank != 4 && rank != 5)
    reject("attention: q has rank ", rank, ", expected 4 or 5");
  const int64_t *qSizes = args.q.sizes + batchRank;
  int64_t queries = qSizes[0], heads = qSizes[1], headSize = qSizes[2];
  int64_t keys = args.k.sizes[batchRank], groups = args.k.sizes[batchRank + 1];
  int64_t valueSize = args.v.sizes[rank - 1];
  auto afterBatch = [&](std::initializer_list<int64_t> sizes) {
    FuseView shape = args.q;
    std::ranges::copy(sizes, shape.sizes + batchRank);
    return shape;
  };

  Operand("attention: k", args.k, type)
      .hasRank(rank)
      .hasSizes(getSizes(afterBatch({keys, groups, headSize})))
      .hasContiguousRows();
  if (groups ? heads % groups != 0 : heads != 0)
    reject("attention: q has ", heads, " heads, expected a multiple of k's ",
           groups);
  Operand("attention: v", args.v, type)
      .hasRank(rank)
      .hasSizes(getSizes(afterBatch({keys, groups, valueSize})))
      .hasContiguousRows();
  Operand("attention: out", args.out, type)
      .hasSizes(getSizes(afterBatch({queries, heads, valueSize})))
      .hasContiguousRows()
      .isWritable();

  FuseView scores = afterBatch({heads, queries, keys});
  checkMaskOperand("attention: bias", args.bias, scores);
  int maxSteps = FUSE_MAX_MASK_STEPS - isPresent(args.bias);
  if (args.numSteps < 0 || args.numSteps > maxSteps)
    reject("attention: there are ", args.numSteps, " steps, expected 0 to ",
           maxSteps);
  if (args.numSteps && !args.steps)
    reject("attention: steps is null");
  for (int i = 0; i < args.numSteps; ++i)
    checkMaskStep(i, args.steps[i], scores);
  if (int64_t largest = std::max(headSize, valueSize);
      largest > FUSE_MAX_HEAD_SIZE)
    reject("attention: the head size is ", largest, ", expected at most ",
           +FUSE_MAX_HEAD_SIZE);
}

void checkArguments(const FuseLayerNormArgs &args) {
  FuseElementType type = args.x.type;
  Operand("layer norm: x", args.x, type).hasRank(2).hasContiguousRows();
  auto checkLikeX = [&](const char *name, const FuseView &view) {
    return Operand(name, view, type)
        .hasSizes(getSizes(args.x))
        .hasContiguousRows();
  };
  auto checkLikeRow = [&](const char *name, const FuseView &view) {
    if (isPresent(view))
      Operand(name, view, type).hasSizes({args.x.sizes[1]}).isContiguous();
  };
  checkLikeX("layer norm: out", args.out).isWritable();
  if (isPresent(args.residual))
    checkLikeX("layer norm: residual", args.residual);
  if (isPresent(args.sum))
    checkLikeX("layer norm: sum", args.sum).isWritable();
  checkLikeRow("layer norm: bias", args.bias);
  checkLikeRow("layer norm: scale", args.scale);
  checkLikeRow("layer norm: shift", args.shift);
}

void checkMatrixToPack(const FuseView &matrix) {
  Operand("the matrix to pack", matrix, matrix.type).hasRank(2).isMatrix();
}

} // namespace fuse::kernels

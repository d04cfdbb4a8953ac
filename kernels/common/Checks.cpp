//===- Checks.cpp - Validation of the kernels' arguments ------------------===//

#include "common/Checks.h"

#include "common/Backend.h"
#include "common/Failure.h"
#include "common/Views.h"

namespace fuse::kernels {
namespace {

/// A view whose own fields are valid. The methods check what a kernel needs.
class Operand {
public:
  /// Unless `isRead`, only the type and the sizes matter.
  Operand(const char *name, const FuseView &view, FuseElementType type,
          bool isRead = true)
      : name(name), view(view) {
    if (view.type != FUSE_F32 && view.type != FUSE_F16 &&
        view.type != FUSE_BF16)
      reject(name, " must have type float32, float16 or bfloat16");
    if (view.type != type)
      reject(name, " has type ", runtime::elementInfos[view.type].name,
             ", expected ", runtime::elementInfos[type].name);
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
  Operand("attention: q", args.q, type).hasRank(4).hasContiguousRows();
  int64_t batch = args.q.sizes[0], queries = args.q.sizes[1];
  int64_t heads = args.q.sizes[2], headSize = args.q.sizes[3];
  int64_t keys = args.k.sizes[1], valueSize = args.v.sizes[3];

  Operand("attention: k", args.k, type)
      .hasRank(4)
      .hasSizes({batch, keys, heads, headSize})
      .hasContiguousRows();
  Operand("attention: v", args.v, type)
      .hasRank(4)
      .hasSizes({batch, keys, heads, valueSize})
      .hasContiguousRows();
  Operand("attention: out", args.out, type)
      .hasSizes({batch, queries, heads, valueSize})
      .hasContiguousRows()
      .isWritable();
  if (isPresent(args.bias))
    Operand("attention: bias", args.bias, type)
        .hasSizes({batch, heads, queries, keys});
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

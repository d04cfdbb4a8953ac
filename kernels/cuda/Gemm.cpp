//===- Gemm.cpp - Strided, batched GEMMs with an epilogue -----------------===//
//
// cuBLASLt takes one batch dimension. The others merge with their neighbours
// where the strides allow, and what is left becomes a loop of calls.
//
//===----------------------------------------------------------------------===//

#include "cuda/Gemm.h"

#include "cuda/Kernels.h"
#include "cuda/Support.h"

#include <algorithm>
#include <vector>

namespace fuse::kernels::cuda {
namespace {

/// A dimension of the output, with each operand's stride along it.
struct Dimension {
  int64_t size, a, b, out;
};

/// The output's rows and then its batch dimensions, innermost first.
std::vector<Dimension> mergeDimensions(const FuseGemmArgs &args,
                                       const MatmulOperand &a) {
  int rowAxis = args.out.rank - 2;
  int64_t rows = args.out.sizes[rowAxis];
  int64_t outStride = args.out.sizes[rowAxis + 1];
  std::vector<Dimension> merged = {
      {rows, a.isRowMajor ? a.leadingStride : 1, 0, outStride}};
  outStride *= rows;

  for (int axis = rowAxis - 1; axis >= 0; --axis) {
    Dimension outer{args.out.sizes[axis], args.a.strides[axis],
                    args.b.strides[axis], outStride};
    outStride *= outer.size;
    if (outer.size == 1)
      continue;
    Dimension &inner = merged.back();
    // More rows would make the columns of a column-major `a` overlap.
    bool canGrow = merged.size() > 1 || a.isRowMajor;
    if (canGrow && outer.a == inner.a * inner.size &&
        outer.b == inner.b * inner.size)
      inner.size *= outer.size;
    else
      merged.push_back(outer);
  }
  return merged;
}

MatmulOperand describeOperand(const FuseView &view) {
  MatrixLayout layout = *getMatrixLayout(view);
  return {.isRowMajor = !layout.columnMajor,
          .leadingStride = layout.leadingStride,
          .alignment = sliceAlignment(view, view.rank - 2)};
}

/// Calls `visit` with the operands' offsets at each index of `loops`.
template <typename Visitor>
void forEachIndex(std::span<const Dimension> loops, Visitor visit,
                  int64_t a = 0, int64_t b = 0, int64_t out = 0) {
  if (loops.empty())
    return visit(a, b, out);
  const Dimension &loop = loops.back();
  for (int64_t i = 0; i < loop.size; ++i)
    forEachIndex(loops.first(loops.size() - 1), visit, a + i * loop.a,
                 b + i * loop.b, out + i * loop.out);
}

void *elementAt(const FuseView &view, int64_t offset) {
  return static_cast<char *>(view.data) + offset * getElementBytes(view.type);
}

} // namespace

void launchGemm(const FuseGemmArgs &args, Matmul &matmul, cudaStream_t stream) {
  if (args.a.sizes[args.a.rank - 1] == 0) {
    if (isPresent(args.bias))
      return launchActivation(args.bias, args.out, args.activation, stream);
    // Every activation of zero is zero.
    size_t bytes = elementCount(args.out) * getElementBytes(args.out.type);
    return check(cudaMemsetAsync(args.out.data, 0, bytes, stream),
                 "clear memory");
  }

  MatmulProblem problem{.type = args.out.type,
                        .n = args.out.sizes[args.out.rank - 1],
                        .k = args.a.sizes[args.a.rank - 1],
                        .batch = 1,
                        .a = describeOperand(args.a),
                        .b = describeOperand(args.b),
                        .out = describeOperand(args.out),
                        .biasAlignment =
                            args.bias.data ? sliceAlignment(args.bias, 0) : 0,
                        .activation = args.activation};

  std::vector<Dimension> loops = mergeDimensions(args, problem.a);
  problem.m = loops.front().size;
  loops.erase(loops.begin());
  if (!loops.empty()) {
    auto longest = std::ranges::max_element(loops, {}, &Dimension::size);
    // Some of cuBLASLt's kernels put the batch in a grid dimension of 16 bits.
    int64_t batch = std::min<int64_t>(longest->size, 65535);
    while (longest->size % batch)
      --batch;
    problem.batch = static_cast<int32_t>(batch);
    problem.a.batchStride = longest->a;
    problem.b.batchStride = longest->b;
    problem.out.batchStride = longest->out;
    *longest = {longest->size / batch, longest->a * batch, longest->b * batch,
                longest->out * batch};
  }

  MatmulPlan &plan = matmul.plan(problem, args.bias.data);
  if (plan.bias == MatmulPlan::Bias::InOutput)
    launchActivation(args.bias, args.out, FUSE_ACTIVATION_NONE, stream);
  forEachIndex(loops, [&](int64_t a, int64_t b, int64_t out) {
    matmul.run(plan, elementAt(args.a, a), elementAt(args.b, b), args.bias.data,
               elementAt(args.out, out));
  });
  if (args.activation != FUSE_ACTIVATION_NONE && !plan.activates)
    launchActivation(args.out, args.out, args.activation, stream);
}

} // namespace fuse::kernels::cuda

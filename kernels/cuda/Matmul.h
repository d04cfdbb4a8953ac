//===- Matmul.h - One call of cuBLASLt --------------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_CUDA_MATMUL_H
#define FUSE_KERNELS_CUDA_MATMUL_H

#include "common/Backend.h"

#include <cublasLt.h>

#include <map>

namespace fuse::kernels::cuda {

/// A batch of matrices. In cuBLAS's column-major terms, a row-major matrix is
/// its own transpose.
struct MatmulOperand {
  bool isRowMajor;
  int64_t leadingStride;
  int64_t batchStride;
  /// In bytes, of every matrix that the operand is used for.
  uint32_t alignment;

  auto operator<=>(const MatmulOperand &) const = default;
};

/// All that the choice of an algorithm depends on. `out` is row-major.
struct MatmulProblem {
  FuseElementType type;
  int64_t m, n, k;
  int32_t batch;
  MatmulOperand a, b, out;
  /// Zero if there is no bias.
  uint32_t biasAlignment;
  FuseActivation activation;

  auto operator<=>(const MatmulProblem &) const = default;
};

/// cuBLASLt's descriptors and algorithm for one problem.
struct MatmulPlan {
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t a, b, out;
  cublasLtMatmulAlgo_t algorithm;

  enum class Bias {
    None,
    InEpilogue,
    /// The caller fills the output with it, and the product is added to that.
    /// Adding it afterwards would round the product first.
    InOutput,
  } bias;
  /// If not, the activation is left to the caller.
  bool activates;
};

class Matmul {
public:
  /// Hopper's fastest algorithms want this much.
  static constexpr size_t workspaceBytes = 32 << 20;

  Matmul(Allocation workspace, cudaStream_t stream);

  /// Fuses as much of the epilogue as cuBLASLt has an algorithm for. The plan
  /// is valid until the next call.
  MatmulPlan &plan(const MatmulProblem &problem, const void *bias);

  void run(MatmulPlan &plan, const void *a, const void *b, const void *bias,
           void *out);

  /// Other kernels on the stream may use it between products.
  std::span<std::byte> getWorkspace() const {
    return {static_cast<std::byte *>(workspace.get()), workspaceBytes};
  }

private:
  MatmulPlan makePlan(const MatmulProblem &problem, const void *bias);

  std::unique_ptr<cublasLtContext, decltype(&cublasLtDestroy)> handle;
  Allocation workspace;
  cudaStream_t stream;
  std::map<MatmulProblem, MatmulPlan> plans;
};

} // namespace fuse::kernels::cuda

#endif // FUSE_KERNELS_CUDA_MATMUL_H

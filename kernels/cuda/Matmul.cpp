//===- Matmul.cpp - One call of cuBLASLt ----------------------------------===//
//
// cuBLASLt has no epilogues for a row-major result. So every matrix is declared
// column-major, and it computes out^T = b^T * a^T on the same memory.
//
//===----------------------------------------------------------------------===//

#include "cuda/Matmul.h"

#include "cuda/Support.h"

namespace fuse::kernels::cuda {

using Bias = MatmulPlan::Bias;

static void check(cublasStatus_t status, std::string_view action) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw runtime::Error(status == CUBLAS_STATUS_ALLOC_FAILED
                             ? FUSE_OUT_OF_MEMORY
                             : FUSE_DEVICE_ERROR,
                         "cuBLASLt failed to " + std::string(action) + ": " +
                             cublasLtGetStatusString(status));
}

// cuBLASLt checks each attribute's size, so callers give the exact type.
template <typename T>
static void set(cublasLtMatmulDescOpaque_t &operation,
                cublasLtMatmulDescAttributes_t name, T value) {
  check(cublasLtMatmulDescSetAttribute(&operation, name, &value, sizeof(T)),
        "describe a GEMM");
}

template <typename T>
static void set(cublasLtMatrixLayoutOpaque_t &layout,
                cublasLtMatrixLayoutAttribute_t name, T value) {
  check(cublasLtMatrixLayoutSetAttribute(&layout, name, &value, sizeof(T)),
        "describe a matrix");
}

template <typename T>
static void set(cublasLtMatmulPreferenceOpaque_t &preference,
                cublasLtMatmulPreferenceAttributes_t name, T value) {
  check(cublasLtMatmulPreferenceSetAttribute(&preference, name, &value,
                                             sizeof(T)),
        "set a preference");
}

static void describeMatrix(cublasLtMatrixLayoutOpaque_t &layout,
                           const MatmulProblem &problem,
                           const MatmulOperand &operand, int64_t rows,
                           int64_t columns) {
  // cuBLAS before CUDA 13.2 gives wrong results on Hopper beyond this.
  narrow(operand.leadingStride * getElementBytes(problem.type),
         "bytes between a matrix's rows");
  cudaDataType type = problem.type == FUSE_F16    ? CUDA_R_16F
                      : problem.type == FUSE_BF16 ? CUDA_R_16BF
                                                  : CUDA_R_32F;
  if (operand.isRowMajor)
    std::swap(rows, columns);
  check(cublasLtMatrixLayoutInit(&layout, type, rows, columns,
                                 operand.leadingStride),
        "describe a matrix");
  set<int32_t>(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, problem.batch);
  set<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
               operand.batchStride);
}

static void describeProduct(MatmulPlan &plan, const MatmulProblem &problem) {
  // Unlike its FAST variants, this compute type never rounds f32 to TF32.
  check(cublasLtMatmulDescInit(&plan.operation, CUBLAS_COMPUTE_32F, CUDA_R_32F),
        "describe a GEMM");
  set<int32_t>(plan.operation, CUBLASLT_MATMUL_DESC_TRANSA,
               problem.b.isRowMajor ? CUBLAS_OP_N : CUBLAS_OP_T);
  set<int32_t>(plan.operation, CUBLASLT_MATMUL_DESC_TRANSB,
               problem.a.isRowMajor ? CUBLAS_OP_N : CUBLAS_OP_T);
  describeMatrix(plan.a, problem, problem.a, problem.m, problem.k);
  describeMatrix(plan.b, problem, problem.b, problem.k, problem.n);
  describeMatrix(plan.out, problem, problem.out, problem.m, problem.n);
}

static void describePreference(cublasLtMatmulPreferenceOpaque_t &preference,
                               const MatmulProblem &problem) {
  check(cublasLtMatmulPreferenceInit(&preference), "set a preference");
  set<uint64_t>(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                Matmul::workspaceBytes);
  // The other split-K schemes keep partial sums in the output's type.
  set<uint32_t>(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  set<uint32_t>(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                problem.b.alignment);
  set<uint32_t>(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                problem.a.alignment);
  set<uint32_t>(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
                problem.out.alignment);
  set<uint32_t>(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
                problem.out.alignment);
}

static cublasLtEpilogue_t epilogueOf(const MatmulPlan &plan,
                                     FuseActivation activation) {
  bool addsBias = plan.bias == Bias::InEpilogue;
  if (!plan.activates)
    return addsBias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  if (activation == FUSE_ACTIVATION_RELU)
    return addsBias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  return addsBias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
}

static cublasLtHandle_t createHandle() {
  cublasLtHandle_t handle;
  check(cublasLtCreate(&handle), "start");
  return handle;
}

Matmul::Matmul(Allocation workspace, cudaStream_t stream)
    : handle(createHandle(), cublasLtDestroy), workspace(std::move(workspace)),
      stream(stream) {}

MatmulPlan Matmul::makePlan(const MatmulProblem &problem, const void *bias) {
  MatmulPlan plan;
  describeProduct(plan, problem);
  cublasLtMatmulPreferenceOpaque_t preference;
  describePreference(preference, problem);

  // cuBLASLt documents no alignment for the bias and has missed such checks, so
  // its epilogue gets only one that suits any access.
  plan.bias = !bias                                  ? Bias::None
              : problem.biasAlignment >= vectorBytes ? Bias::InEpilogue
                                                     : Bias::InOutput;
  // Its GELU is the tanh form, and must not stand in for the erf form.
  plan.activates = problem.activation == FUSE_ACTIVATION_RELU ||
                   problem.activation == FUSE_ACTIVATION_GELU_TANH;
  while (true) {
    set<uint32_t>(plan.operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                  epilogueOf(plan, problem.activation));
    // The heuristic takes the bias's alignment from its address.
    set(plan.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
        plan.bias == Bias::InEpilogue ? bias : nullptr);
    cublasLtMatmulHeuristicResult_t best;
    int found = 0;
    cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle.get(), &plan.operation, &plan.b, &plan.a, &plan.out, &plan.out,
        &preference, 1, &best, &found);
    if (status == CUBLAS_STATUS_SUCCESS)
      status = found ? best.state : CUBLAS_STATUS_NOT_SUPPORTED;

    if (status != CUBLAS_STATUS_SUCCESS && plan.activates) {
      plan.activates = false;
    } else if (status != CUBLAS_STATUS_SUCCESS &&
               plan.bias == Bias::InEpilogue) {
      plan.bias = Bias::InOutput;
    } else {
      check(status, "find an algorithm for a GEMM with M = " +
                        std::to_string(problem.m) +
                        ", N = " + std::to_string(problem.n) +
                        ", K = " + std::to_string(problem.k));
      plan.algorithm = best.algo;
      return plan;
    }
  }
}

MatmulPlan &Matmul::plan(const MatmulProblem &problem, const void *bias) {
  if (auto known = plans.find(problem); known != plans.end())
    return known->second;
  // A server with dynamic shapes must not grow for ever.
  constexpr size_t maxPlans = 16384;
  if (plans.size() == maxPlans)
    plans.clear();
  return plans.emplace(problem, makePlan(problem, bias)).first->second;
}

void Matmul::run(MatmulPlan &plan, const void *a, const void *b,
                 const void *bias, void *out) {
  if (plan.bias == Bias::InEpilogue)
    set(plan.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  const float alpha = 1, beta = plan.bias == Bias::InOutput ? 1 : 0;
  check(cublasLtMatmul(handle.get(), &plan.operation, &alpha, b, &plan.b, a,
                       &plan.a, &beta, out, &plan.out, out, &plan.out,
                       &plan.algorithm, workspace.get(), workspaceBytes,
                       stream),
        "run a GEMM");
}

} // namespace fuse::kernels::cuda

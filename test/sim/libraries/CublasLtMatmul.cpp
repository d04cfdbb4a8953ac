//===- CublasLtMatmul.cpp - libcublasLt: the heuristic and the product ----===//
//
// The heuristic picks the worst algorithm that the preference allows: one that
// needs all the alignment and workspace on offer, and keeps split-K's partial
// sums in the output's type. So a wrong preference always shows.
//
//===----------------------------------------------------------------------===//

#include "device/Memory.h"
#include "libraries/CublasLtDescriptors.h"
#include "libraries/Library.h"
#include "ptx/Type.h"

#include <cmath>
#include <cstring>
#include <numbers>
#include <vector>

using namespace fuse::sim;

namespace {

struct Algorithm {
  Preference needs;
  uint32_t epilogue;
  uint32_t biasAlignment;
};

Type elementType(const Layout &layout) {
  if (layout.type == CUDA_R_16F)
    return f16;
  if (layout.type == CUDA_R_16BF)
    return bf16;
  if (layout.type != CUDA_R_32F)
    fault("unknown data type ", layout.type);
  return f32;
}

const char *epilogueName(uint32_t epilogue) {
  switch (epilogue) {
  case CUBLASLT_EPILOGUE_DEFAULT:
    return "DEFAULT";
  case CUBLASLT_EPILOGUE_BIAS:
    return "BIAS";
  case CUBLASLT_EPILOGUE_RELU:
    return "RELU";
  case CUBLASLT_EPILOGUE_RELU_BIAS:
    return "RELU_BIAS";
  case CUBLASLT_EPILOGUE_GELU:
    return "GELU";
  case CUBLASLT_EPILOGUE_GELU_BIAS:
    return "GELU_BIAS";
  default:
    fault("unknown epilogue ", epilogue);
  }
}

/// D = epilogue(alpha * op(A) * op(B) + beta * C), with the descriptors
/// checked.
struct Problem {
  Operation operation;
  Layout a, b, d;
  bool transposesA, transposesB;
  uint64_t m, n, k;

  Problem(cublasLtMatmulDesc_t desc, cublasLtMatrixLayout_t aDesc,
          cublasLtMatrixLayout_t bDesc, cublasLtMatrixLayout_t cDesc,
          cublasLtMatrixLayout_t dDesc)
      : operation(stateOf<Operation>(desc)), a(stateOf<Layout>(aDesc)),
        b(stateOf<Layout>(bDesc)), d(stateOf<Layout>(dDesc)),
        transposesA(operation.transposeA != CUBLAS_OP_N),
        transposesB(operation.transposeB != CUBLAS_OP_N), m(d.rows),
        n(d.columns), k(transposesA ? a.rows : a.columns) {
    for (const Layout &layout : {a, b, d}) {
      if (!layout.rows || !layout.columns || layout.batchCount < 1)
        fault("a matrix or a batch is empty");
      if (layout.leadingDimension < int64_t(layout.rows))
        fault("the leading dimension ", layout.leadingDimension,
              " is less than the ", layout.rows, " rows");
      if (layout.type != d.type || layout.batchCount != d.batchCount)
        fault("the matrices differ in type or in batch count");
    }
    if ((transposesA ? a.columns : a.rows) != m ||
        (transposesB ? b.columns : b.rows) != k ||
        (transposesB ? b.rows : b.columns) != n)
      fault("the matrices' sizes do not agree");
    if (stateOf<Layout>(cDesc) != d)
      fault("C and D have different layouts");
    if (d.batchCount > 1 &&
        d.batchStride < int64_t((n - 1) * d.leadingDimension + m))
      fault("the matrices of D overlap");
    if (has(CUBLASLT_EPILOGUE_BIAS) && !operation.bias)
      fault("epilogue ", epilogueName(operation.epilogue), " has no bias");
  }

  bool has(cublasLtEpilogue_t part) const { return operation.epilogue & part; }

  float activate(float x) const {
    if (has(CUBLASLT_EPILOGUE_RELU))
      return x < 0 ? 0 : x;
    if (!has(CUBLASLT_EPILOGUE_GELU))
      return x;
    double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
    return 0.5 * x * (1 + std::tanh(inner));
  }
};

/// One matrix of a batch in device memory.
class Matrix {
public:
  Matrix(const Layout &layout, const void *data, int64_t batch,
         uint32_t alignment)
      : layout(layout), type(elementType(layout)),
        address(addressOf(data) + batch * layout.batchStride * type.bytes()) {
    checkAlignment(address, std::max<uint32_t>(alignment, type.bytes()));
  }

  /// Returns the elements, or those of the transpose, in column-major order.
  std::vector<float> read(bool transposes) const {
    std::vector<float> values(layout.rows * layout.columns);
    for (uint64_t j = 0; j < layout.columns; ++j) {
      const std::byte *from = column(j, Access::Read);
      for (uint64_t i = 0; i < layout.rows; ++i) {
        uint64_t bits = 0;
        std::memcpy(&bits, from + i * type.bytes(), type.bytes());
        values[transposes ? i * layout.columns + j : j * layout.rows + i] =
            type.decode(bits);
      }
    }
    return values;
  }

  void writeColumn(uint64_t j, const std::vector<float> &values) const {
    std::byte *to = column(j, Access::Write);
    for (uint64_t i = 0; i < layout.rows; ++i) {
      uint64_t bits = type.encode(values[i]);
      std::memcpy(to + i * type.bytes(), &bits, type.bytes());
    }
  }

private:
  std::byte *column(uint64_t j, Access access) const {
    return GlobalMemory::get().access(address + j * layout.leadingDimension *
                                                    type.bytes(),
                                      layout.rows * type.bytes(), access);
  }

  Layout layout;
  Type type;
  uint64_t address;
};

std::vector<float> readBias(const Problem &problem, uint32_t alignment) {
  if (!problem.has(CUBLASLT_EPILOGUE_BIAS))
    return std::vector<float>(problem.m);
  Layout vector{.type = problem.d.type, .rows = problem.m, .columns = 1};
  return Matrix(vector, problem.operation.bias, 0, alignment).read(false);
}

void multiply(const Problem &problem, const Algorithm &algorithm, float alpha,
              float beta, const Matrix &aMatrix, const Matrix &bMatrix,
              const Matrix &cMatrix, const Matrix &d) {
  std::vector<float> a = aMatrix.read(problem.transposesA);
  std::vector<float> b = bMatrix.read(problem.transposesB);
  std::vector<float> c = beta == 0 ? std::vector<float>(problem.m * problem.n)
                                   : cMatrix.read(false);
  std::vector<float> bias = readBias(problem, algorithm.biasAlignment);
  Type type = elementType(problem.d);
  bool roundsPartialSums = algorithm.needs.reductionSchemes &
                           (CUBLASLT_REDUCTION_SCHEME_INPLACE |
                            CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE);
  constexpr uint64_t splitDepth = 16;

  for (uint64_t j = 0; j < problem.n; ++j) {
    std::vector<float> sums(problem.m);
    for (uint64_t depth = 0; depth < problem.k; ++depth) {
      float factor = b[j * problem.k + depth];
      for (uint64_t i = 0; i < problem.m; ++i)
        sums[i] += a[depth * problem.m + i] * factor;
      if (roundsPartialSums && depth % splitDepth == splitDepth - 1)
        for (float &sum : sums)
          sum = type.decode(type.encode(sum));
    }
    for (uint64_t i = 0; i < problem.m; ++i)
      sums[i] = problem.activate(alpha * sums[i] + beta * c[j * problem.m + i] +
                                 bias[i]);
    d.writeColumn(j, sums);
  }
}

/// Whether FUSE_SIM_NO_ALGORITHM covers this problem.
bool isRefused(const Problem &problem) {
  std::string_view refused = setting("FUSE_SIM_NO_ALGORITHM");
  if (refused == "activations")
    return problem.has(CUBLASLT_EPILOGUE_RELU) ||
           problem.has(CUBLASLT_EPILOGUE_GELU);
  if (refused == "epilogues")
    return !problem.has(CUBLASLT_EPILOGUE_DEFAULT);
  if (refused != "all" && !refused.empty())
    fault("FUSE_SIM_NO_ALGORITHM must be activations, epilogues or all");
  return refused == "all";
}

} // namespace

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t, cublasLtMatmulDesc_t desc, cublasLtMatrixLayout_t a,
    cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
    cublasLtMatrixLayout_t d, cublasLtMatmulPreference_t preference,
    int requested, cublasLtMatmulHeuristicResult_t results[], int *found) {
  return serve(__func__, [&] {
    Problem problem(desc, a, b, c, d);
    if (requested < 1)
      fault("no algorithm is requested");
    trace(std::string("heuristic ") + epilogueName(problem.operation.epilogue));
    results[0] = {};
    *found = 1;
    if (isRefused(problem)) {
      // Refusals take turns among the three documented forms.
      static unsigned refusals = 0;
      unsigned form = refusals++ % 3;
      results[0].state =
          form == 2 ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS;
      *found = form == 2;
      return form == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS;
    }

    auto &needs = stateOf<Preference>(preference);
    uint32_t biasAlignment =
        1u << std::countr_zero(addressOf(problem.operation.bias) | 256);
    new (&results[0].algo)
        Algorithm{needs, problem.operation.epilogue, biasAlignment};
    results[0].workspaceSize = needs.workspaceBytes;
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t desc,
                              const void *alpha, const void *a,
                              cublasLtMatrixLayout_t aDesc, const void *b,
                              cublasLtMatrixLayout_t bDesc, const void *beta,
                              const void *c, cublasLtMatrixLayout_t cDesc,
                              void *d, cublasLtMatrixLayout_t dDesc,
                              const cublasLtMatmulAlgo_t *algo, void *workspace,
                              size_t workspaceBytes, cudaStream_t stream) {
  return serve(__func__, [&] {
    checkStream(stream);
    Problem problem(desc, aDesc, bDesc, cDesc, dDesc);
    if (!algo)
      fault("only a given algorithm is simulated");
    const auto &algorithm = stateOf<const Algorithm>(algo);
    if (algorithm.epilogue != problem.operation.epilogue)
      fault("the heuristic did not offer this algorithm for this epilogue");
    if (workspaceBytes < algorithm.needs.workspaceBytes)
      fault("the workspace is smaller than the preference promised");
    if (workspaceBytes) {
      checkAlignment(addressOf(workspace), 256);
      GlobalMemory::get().access(addressOf(workspace) + workspaceBytes - 1, 1,
                                 Access::Write);
    }

    std::ostringstream line;
    line << "matmul " << epilogueName(algorithm.epilogue) << " m=" << problem.m
         << " n=" << problem.n << " k=" << problem.k
         << " batch=" << problem.d.batchCount;
    trace(line.str());

    const uint32_t *alignments = algorithm.needs.alignments;
    for (int64_t batch = 0; batch < problem.d.batchCount; ++batch)
      multiply(problem, algorithm, *static_cast<const float *>(alpha),
               *static_cast<const float *>(beta),
               Matrix(problem.a, a, batch, alignments[0]),
               Matrix(problem.b, b, batch, alignments[1]),
               Matrix(problem.d, c, batch, alignments[2]),
               Matrix(problem.d, d, batch, alignments[3]));
    return CUBLAS_STATUS_SUCCESS;
  });
}

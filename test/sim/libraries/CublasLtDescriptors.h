//===- CublasLtDescriptors.h - What cuBLASLt's handles hold ----*- C++ -*-===//
//
// Each struct lives in the caller's opaque storage, and starts with the
// defaults that cublasLt.h documents.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_TEST_SIM_LIBRARIES_CUBLASLTDESCRIPTORS_H
#define FUSE_TEST_SIM_LIBRARIES_CUBLASLTDESCRIPTORS_H

#include <cublasLt.h>

#include <new>

namespace fuse::sim {

/// Always column-major: there is no attribute for the order here.
struct Layout {
  cudaDataType type;
  int32_t batchCount = 1;
  uint64_t rows, columns;
  int64_t leadingDimension;
  int64_t batchStride = 0;

  bool operator==(const Layout &) const = default;
};

struct Operation {
  int32_t transposeA = CUBLAS_OP_N, transposeB = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void *bias = nullptr;
};

struct Preference {
  uint64_t workspaceBytes = 0;
  uint32_t reductionSchemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  /// Of A, B, C and D.
  uint32_t alignments[4] = {256, 256, 256, 256};
};

template <typename State, typename Opaque>
State &stateOf(Opaque *opaque) {
  static_assert(sizeof(State) <= sizeof(Opaque));
  return *std::launder(reinterpret_cast<State *>(opaque));
}

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_LIBRARIES_CUBLASLTDESCRIPTORS_H

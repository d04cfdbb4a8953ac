//===- CublasLtDescriptors.cpp - libcublasLt: handles and attributes ------===//

#include "libraries/CublasLtDescriptors.h"

#include "libraries/Library.h"

#include <cstring>

using namespace fuse::sim;

struct cublasLtContext {}; // NOLINT(readability-identifier-naming)

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  *handle = new cublasLtContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

const char *cublasLtGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED
             ? "the requested functionality is not supported"
             : "<unknown>";
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout,
                                                 size_t, cudaDataType type,
                                                 uint64_t rows,
                                                 uint64_t columns,
                                                 int64_t leadingDimension) {
  new (layout) Layout{.type = type,
                      .rows = rows,
                      .columns = columns,
                      .leadingDimension = leadingDimension};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t operation,
                                               size_t,
                                               cublasComputeType_t computeType,
                                               cudaDataType_t scaleType) {
  return serve(__func__, [&] {
    if (computeType != CUBLAS_COMPUTE_32F || scaleType != CUDA_R_32F)
      fault("only CUBLAS_COMPUTE_32F with f32 scalars is simulated");
    new (operation) Operation;
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t
cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t preference,
                                      size_t) {
  new (preference) Preference;
  return CUBLAS_STATUS_SUCCESS;
}

namespace {

/// The value given to a SetAttribute function.
struct Value {
  int attribute;
  const void *data;
  size_t bytes;

  template <typename Field>
  cublasStatus_t assignTo(Field &field) const {
    if (bytes != sizeof(Field))
      fault("attribute ", attribute, " takes ", sizeof(Field), " bytes, not ",
            bytes);
    std::memcpy(&field, data, bytes);
    return CUBLAS_STATUS_SUCCESS;
  }
};

} // namespace

cublasStatus_t
cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t opaque,
                                 cublasLtMatrixLayoutAttribute_t attribute,
                                 const void *data, size_t bytes) {
  return serve(__func__, [&, value = Value{attribute, data, bytes}] {
    auto &layout = stateOf<Layout>(opaque);
    switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT:
      return value.assignTo(layout.batchCount);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
      return value.assignTo(layout.batchStride);
    default:
      fault("unknown attribute ", attribute);
    }
  });
}

cublasStatus_t
cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t opaque,
                               cublasLtMatmulDescAttributes_t attribute,
                               const void *data, size_t bytes) {
  return serve(__func__, [&, value = Value{attribute, data, bytes}] {
    auto &operation = stateOf<Operation>(opaque);
    switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA:
      return value.assignTo(operation.transposeA);
    case CUBLASLT_MATMUL_DESC_TRANSB:
      return value.assignTo(operation.transposeB);
    case CUBLASLT_MATMUL_DESC_EPILOGUE:
      return value.assignTo(operation.epilogue);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
      return value.assignTo(operation.bias);
    default:
      fault("unknown attribute ", attribute);
    }
  });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(
    cublasLtMatmulPreference_t opaque,
    cublasLtMatmulPreferenceAttributes_t attribute, const void *data,
    size_t bytes) {
  return serve(__func__, [&, value = Value{attribute, data, bytes}] {
    auto &preference = stateOf<Preference>(opaque);
    switch (attribute) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
      return value.assignTo(preference.workspaceBytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
      return value.assignTo(preference.reductionSchemes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
      return value.assignTo(
          preference.alignments[attribute -
                                CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES]);
    default:
      fault("unknown attribute ", attribute);
    }
  });
}

//===- kernels.h - The C ABI of Fuse's kernels --------------------*- C -*-===//
//
// One interface for every device. A kernel takes a context, which selects the
// device, and one struct of strided views and options. All data pointers are
// memory of that device. Outputs must not overlap inputs.
//
// The kernels take f32, f16 and bf16, and accumulate in f32. All views of one
// call have the same element type, masks aside. Views may be empty.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_KERNELS_H
#define FUSE_KERNELS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum FuseStatus {
  FUSE_OK = 0,
  FUSE_INVALID_ARGUMENT = 1,
  /// The inputs' sizes break what a program was compiled for.
  FUSE_SHAPE_MISMATCH = 2,
  FUSE_OUT_OF_MEMORY = 3,
  /// The device is missing, or it or one of its libraries failed.
  FUSE_DEVICE_ERROR = 4,
} FuseStatus;

/// Describes this thread's last failure. Valid until its next one.
const char *fuseLastError(void);

typedef enum FuseDevice { FUSE_CPU = 0, FUSE_CUDA = 1 } FuseDevice;

/// Compiled programs store these numbers.
typedef enum FuseElementType {
  FUSE_F32 = 0,
  FUSE_F16 = 1,
  FUSE_BF16 = 2,
  FUSE_F64 = 3,
  FUSE_I8 = 4,
  FUSE_I16 = 5,
  FUSE_I32 = 6,
  FUSE_I64 = 7,
  FUSE_U8 = 8,
  FUSE_U16 = 9,
  FUSE_U32 = 10,
  FUSE_U64 = 11,
  /// One byte, 0 or 1.
  FUSE_BOOL = 12,
} FuseElementType;

enum { FUSE_MAX_RANK = 8 };

/// A strided tensor. Strides count elements and are not negative; a stride of
/// zero broadcasts an input. `data` is aligned to the element's size. An
/// optional view is absent when it is all zeros.
typedef struct FuseView {
  void *data;
  FuseElementType type;
  int32_t rank;
  int64_t sizes[FUSE_MAX_RANK];
  int64_t strides[FUSE_MAX_RANK];
} FuseView;

//===----------------------------------------------------------------------===//
// Context
//===----------------------------------------------------------------------===//

/// A device with its scratch memory and caches, for one thread at a time.
typedef struct FuseContext FuseContext;

typedef struct FuseContextOptions {
  FuseDevice device;
  /// CPU threads; 0 takes OpenMP's default.
  int32_t threads;
  /// The cudaStream_t on which CUDA kernels are queued; null makes a new one.
  void *stream;
} FuseContextOptions;

FuseStatus fuseContextCreate(const FuseContextOptions *options,
                             FuseContext **context);
void fuseContextDestroy(FuseContext *context);

//===----------------------------------------------------------------------===//
// GEMM: out = activation(a * b + bias)
//===----------------------------------------------------------------------===//

/// Compiled programs store these numbers.
typedef enum FuseActivation {
  FUSE_ACTIVATION_NONE = 0,
  FUSE_ACTIVATION_RELU = 1,
  FUSE_ACTIVATION_GELU_ERF = 2,
  FUSE_ACTIVATION_GELU_TANH = 3,
} FuseActivation;

/// A copy of a constant [K, N] matrix in the layout that the device prefers.
typedef struct FusePackedMatrix FusePackedMatrix;

FuseStatus fusePackMatrix(FuseContext *context, const FuseView *matrix,
                          FusePackedMatrix **packed);
void fusePackedMatrixDestroy(FusePackedMatrix *packed);

/// `a`, `b` and `out` have one rank and equal batch sizes. In `a` and `b`, one
/// of the last two strides is 1 and the other spans that dimension; the stride
/// of a dimension of size 1 means nothing.
typedef struct FuseGemmArgs {
  FuseView a; ///< [..., M, K]
  FuseView b; ///< [..., K, N]
  /// If set, the ranks are 2 and `b`'s data and strides are not read.
  const FusePackedMatrix *packedB;
  FuseView bias; ///< Optional, [N], contiguous.
  FuseView out;  ///< [..., M, N], contiguous.
  FuseActivation activation;
} FuseGemmArgs;

FuseStatus fuseGemm(FuseContext *context, const FuseGemmArgs *args);

//===----------------------------------------------------------------------===//
// Attention: out = softmax(steps(scale * q * k^T + bias)) * v
//===----------------------------------------------------------------------===//

enum { FUSE_MAX_HEAD_SIZE = 256, FUSE_MAX_MASK_STEPS = 12 };

/// What a step makes of a score `s` and its operand `x`. Compiled programs
/// store these numbers.
typedef enum FuseMaskOp {
  FUSE_MASK_ADD = 0,      ///< s + x
  FUSE_MASK_SUBTRACT = 1, ///< s - x
  FUSE_MASK_MULTIPLY = 2, ///< s * x
  FUSE_MASK_DIVIDE = 3,   ///< s / x
  FUSE_MASK_MAXIMUM = 4,  ///< The larger, or NaN
  FUSE_MASK_MINIMUM = 5,  ///< The smaller, or NaN
  FUSE_MASK_FILL = 6,     ///< x
  FUSE_MASK_TANH = 7,     ///< tanh(s)
  FUSE_MASK_ROUND = 8,    ///< s, for the sake of `roundTo`
} FuseMaskOp;

/// One elementwise op between the product and the softmax. Its views have the
/// scores' sizes, [..., heads, queries, keys], and any strides: a padding
/// vector has a stride of 0 for heads and queries.
typedef struct FuseMaskStep {
  FuseMaskOp op;
  /// The operand is `value + addend`, or `constant` if `value` is absent. Both
  /// views are optional, and each is f32 or of the type of `q`.
  FuseView value;
  FuseView addend;
  float constant;
  /// Optional, FUSE_BOOL. The step leaves a score alone where this is false or,
  /// if `negated` is not zero, where it is true.
  FuseView condition;
  int32_t negated;
  /// If not zero, the step also leaves a score alone unless
  /// first <= key - query <= last. Future keys are 1 to INT64_MAX.
  int32_t banded;
  int64_t first;
  int64_t last;
  /// FUSE_F32, FUSE_F16 or FUSE_BF16: the type to which `value + addend` and
  /// the new score are rounded. Rounding may be left out where `x` adds zero.
  FuseElementType roundTo;
} FuseMaskStep;

/// `q`, `k`, `v` and `out` have one or two batch dimensions, and a last stride
/// of 1. `heads` is a multiple of `groups`, and head h reads the keys and
/// values of group h / (heads / groups).
///
/// A score is rounded after scaling, after the bias and after each step, so a
/// row that a huge finite mask hides entirely comes out as it does op by op.
/// Tiles of keys whose weights are provably zero may be skipped.
typedef struct FuseAttentionArgs {
  FuseView q;    ///< [..., queries, heads, D]
  FuseView k;    ///< [..., keys, groups, D]
  FuseView v;    ///< [..., keys, groups, Dv]
  FuseView bias; ///< Optional: short for a first step that adds it in f32.
  FuseView out;  ///< [..., queries, heads, Dv]
  float scale;
  /// If not zero, a row whose scores are all -inf has weights of zero, and one
  /// with a score of NaN or +inf gives zeros.
  int32_t nanGuard;
  /// In host memory. With the bias, at most FUSE_MAX_MASK_STEPS.
  const FuseMaskStep *steps;
  int32_t numSteps;
} FuseAttentionArgs;

FuseStatus fuseAttention(FuseContext *context, const FuseAttentionArgs *args);

//===----------------------------------------------------------------------===//
// Layer norm: out = normalize(x + bias + residual) * scale + shift
//===----------------------------------------------------------------------===//

/// Each row is normalized on its own. Every view's last stride is 1.
typedef struct FuseLayerNormArgs {
  FuseView x;        ///< [rows, N]
  FuseView residual; ///< Optional, [rows, N].
  FuseView scale;    ///< Optional, [N].
  FuseView shift;    ///< Optional, [N].
  FuseView out;      ///< [rows, N]
  FuseView sum;      ///< Optional output, [rows, N]: x + bias + residual.
  float epsilon;
  /// If not zero, no mean is subtracted: this is RMS norm.
  int32_t rms;
  FuseView bias; ///< Optional, [N].
} FuseLayerNormArgs;

FuseStatus fuseLayerNorm(FuseContext *context, const FuseLayerNormArgs *args);

#ifdef __cplusplus
}
#endif

#endif // FUSE_KERNELS_H

//===- Backend.h - What each device implements ------------------*- C++ -*-===//
//
// The C ABI and the runtime check their arguments once and then call a
// backend. Every method throws runtime::Error on failure.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_KERNELS_COMMON_BACKEND_H
#define FUSE_KERNELS_COMMON_BACKEND_H

#include "fuse/kernels.h"
#include "fuse/runtime/Error.h"

#include <memory>
#include <span>
#include <string>
#include <string_view>

/// Each backend derives its own.
struct FusePackedMatrix {
  virtual ~FusePackedMatrix() = default;

  /// What was packed and where. The C ABI records this to check later calls.
  struct {
    FuseDevice device;
    FuseElementType type;
    int64_t rows, columns;
  } origin = {};
};

namespace fuse::kernels {

/// Device memory, aligned to 256 bytes.
using Allocation = std::unique_ptr<void, void (*)(void *)>;

/// One run of a generated function. Plan.proto gives the calling convention.
struct Launch {
  std::span<void *const> pointers;
  std::span<const int64_t> scalars;
  /// The function covers the indices [0, count).
  int64_t count;
  /// Roughly how many operations one index costs.
  int64_t cost;
};

/// The generated functions of one program.
class Code {
public:
  virtual ~Code() = default;
  virtual void launch(size_t function, const Launch &launch) = 0;
};

class Backend {
public:
  virtual ~Backend() = default;

  /// The arguments are valid, and the output is not empty.
  virtual void gemm(const FuseGemmArgs &args) = 0;
  virtual void attention(const FuseAttentionArgs &args) = 0;
  virtual void layerNorm(const FuseLayerNormArgs &args) = 0;

  virtual std::unique_ptr<FusePackedMatrix> pack(const FuseView &matrix) = 0;

  /// Loads a shared object (CPU) or PTX (CUDA), which must not outlive this.
  virtual std::unique_ptr<Code>
  load(std::string_view code, std::span<const std::string> functions) = 0;

  /// Whether kernels can use host pointers.
  virtual bool sharesHostMemory() const = 0;
  virtual Allocation allocate(size_t bytes) = 0;
  virtual void zero(void *device, size_t bytes) = 0;
  /// Both are ordered with the kernels, and are done with `host` on return.
  virtual void upload(void *device, const void *host, size_t bytes) = 0;
  virtual void download(void *host, const void *device, size_t bytes) = 0;
};

} // namespace fuse::kernels

/// The one export of libFuseKernelsCuda.so. That library is loaded on demand,
/// so that the CPU path needs nothing of CUDA.
extern "C" fuse::kernels::Backend *
fuseCreateCudaBackend(const FuseContextOptions *options);

#endif // FUSE_KERNELS_COMMON_BACKEND_H

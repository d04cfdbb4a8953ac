//===- CudaBackend.cpp - The CUDA device: its memory and its stream -------===//

#include "common/Backend.h"
#include "cuda/Gemm.h"
#include "cuda/GeneratedCode.h"
#include "cuda/Kernels.h"
#include "cuda/Support.h"

namespace fuse::kernels::cuda {
namespace {

/// Checks that the calling thread's current device can run the kernels.
void checkDevice() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "query the driver");
  if (driver == 0)
    throw runtime::Error(FUSE_DEVICE_ERROR, "no NVIDIA driver is installed");

  int count, device, major, minor;
  check(cudaGetDeviceCount(&count), "find a device");
  check(cudaGetDevice(&device), "find a device");
  check(
      cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device),
      "query the device");
  check(
      cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device),
      "query the device");
  if (major < 8)
    throw runtime::Error(
        FUSE_DEVICE_ERROR,
        "CUDA device " + std::to_string(device) + " has compute capability " +
            std::to_string(major) + "." + std::to_string(minor) +
            ", and Fuse needs 8.0 or later");
}

using Stream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;

Stream borrowOrCreateStream(void *given) {
  auto stream = static_cast<cudaStream_t>(given);
  if (stream)
    return {stream, [](cudaStream_t) { return cudaSuccess; }};
  // A blocking stream, so that a caller's plain cudaMemcpy is ordered with it.
  check(cudaStreamCreate(&stream), "create a stream");
  return {stream, cudaStreamDestroy};
}

/// Stored [N, K] with aligned rows: tensor cores read both operands along K.
struct PackedMatrix final : FusePackedMatrix {
  PackedMatrix(Allocation memory, const FuseView &layout)
      : memory(std::move(memory)), view(layout) {
    view.data = this->memory.get();
  }

  Allocation memory;
  FuseView view;
};

class CudaBackend final : public Backend {
public:
  explicit CudaBackend(const FuseContextOptions &options)
      : stream(borrowOrCreateStream(options.stream)),
        matmul(allocate(Matmul::workspaceBytes), stream.get()) {}

  void gemm(const FuseGemmArgs &args) override {
    FuseGemmArgs unpacked = args;
    if (args.packedB)
      unpacked.b = static_cast<const PackedMatrix *>(args.packedB)->view;
    launchGemm(unpacked, matmul, stream.get());
  }

  void attention(const FuseAttentionArgs &args) override {
    launchAttention(args, matmul.getWorkspace(), stream.get());
  }

  void layerNorm(const FuseLayerNormArgs &args) override {
    launchLayerNorm(args, stream.get());
  }

  std::unique_ptr<FusePackedMatrix> pack(const FuseView &matrix) override {
    int64_t bytes = getElementBytes(matrix.type);
    int64_t pitch = ceilDiv(matrix.sizes[0] * bytes, vectorBytes) * vectorBytes;
    FuseView layout = matrix;
    layout.strides[0] = 1;
    layout.strides[1] = pitch / bytes;
    auto packed = std::make_unique<PackedMatrix>(
        allocate(pitch * matrix.sizes[1]), layout);
    if (elementCount(matrix) > 0)
      launchPack(matrix, packed->view, stream.get());
    // The caller may now change the source, or use the copy on another stream.
    synchronize();
    return packed;
  }

  std::unique_ptr<Code> load(std::string_view code,
                             std::span<const std::string> functions) override {
    return loadPtx(code, functions, stream.get());
  }

  bool sharesHostMemory() const override { return false; }

  Allocation allocate(size_t bytes) override {
    void *memory = nullptr;
    check(cudaMalloc(&memory, bytes),
          "allocate " + std::to_string(bytes) + " bytes");
    // cudaFree waits for queued kernels.
    return {memory, [](void *pointer) { cudaFree(pointer); }};
  }

  void zero(void *device, size_t bytes) override {
    check(cudaMemsetAsync(device, 0, bytes, stream.get()), "clear memory");
  }

  void upload(void *device, const void *host, size_t bytes) override {
    copy(device, host, bytes, cudaMemcpyHostToDevice);
  }

  void download(void *host, const void *device, size_t bytes) override {
    copy(host, device, bytes, cudaMemcpyDeviceToHost);
  }

private:
  void synchronize() {
    check(cudaStreamSynchronize(stream.get()), "finish its queued work");
  }

  void copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    check(cudaMemcpyAsync(to, from, bytes, kind, stream.get()), "copy memory");
    synchronize();
  }

  Stream stream;
  Matmul matmul;
};

} // namespace
} // namespace fuse::kernels::cuda

extern "C" fuse::kernels::Backend *
fuseCreateCudaBackend(const FuseContextOptions *options) {
  fuse::kernels::cuda::checkDevice();
  return new fuse::kernels::cuda::CudaBackend(*options);
}

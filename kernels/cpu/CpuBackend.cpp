//===- CpuBackend.cpp - The CPU as a device -------------------------------===//

#include "cpu/CpuBackend.h"

#include "cpu/Gemm.h"
#include "cpu/Kernels.h"
#include "cpu/SharedObject.h"

namespace fuse::kernels::cpu {
namespace {

class CpuBackend final : public Backend {
public:
  explicit CpuBackend(int threads) : team(threads) {}

  void gemm(const FuseGemmArgs &args) override { products.run(args); }
  void attention(const FuseAttentionArgs &args) override {
    cpu::attention(args, team);
  }
  void layerNorm(const FuseLayerNormArgs &args) override {
    cpu::layerNorm(args, team);
  }

  std::unique_ptr<FusePackedMatrix> pack(const FuseView &matrix) override {
    return products.pack(matrix);
  }

  std::unique_ptr<Code> load(std::string_view code,
                             std::span<const std::string> functions) override {
    return loadSharedObject(code, functions, team);
  }

  bool sharesHostMemory() const override { return true; }
  Allocation allocate(size_t bytes) override { return allocateHost(bytes); }
  void zero(void *device, size_t bytes) override {
    std::fill_n(static_cast<char *>(device), bytes, 0);
  }
  void upload(void *device, const void *host, size_t bytes) override {
    copy(device, host, bytes);
  }
  void download(void *host, const void *device, size_t bytes) override {
    copy(host, device, bytes);
  }

private:
  void copy(void *to, const void *from, int64_t bytes) {
    team.run({bytes, 0.25}, [&](Share share) {
      const auto *source = static_cast<const char *>(from);
      std::copy(source + share.begin, source + share.end,
                static_cast<char *>(to) + share.begin);
    });
  }

  Team team;
  Gemm products{team};
};

} // namespace

std::unique_ptr<Backend> createBackend(int threads) {
  return std::make_unique<CpuBackend>(threads);
}

} // namespace fuse::kernels::cpu

//===- GeneratedCode.cpp - Kernels that the compiler generated ------------===//

#include "cuda/GeneratedCode.h"

#include "cuda/Support.h"

#include <vector>

namespace fuse::kernels::cuda {
namespace {

class GeneratedCode final : public Code {
public:
  GeneratedCode(std::string_view code, std::span<const std::string> functions,
                cudaStream_t stream)
      : ptx(code), stream(stream) {
    if (functions.empty())
      return;
    cudaLibrary_t loaded;
    check(cudaLibraryLoadData(&loaded, ptx.c_str(), nullptr, nullptr, 0,
                              nullptr, nullptr, 0),
          "load the generated PTX");
    library.reset(loaded);
    for (const std::string &name : functions)
      check(cudaLibraryGetKernel(&kernels.emplace_back(), loaded, name.c_str()),
            "find the generated kernel '" + name + "'");
  }

  /// Queued kernels still need the library. A destructor cannot report failure.
  ~GeneratedCode() override { cudaStreamSynchronize(stream); }

  void launch(size_t function, const Launch &launch) override {
    if (launch.count == 0)
      return;
    arguments.clear();
    for (void *const &pointer : launch.pointers)
      arguments.push_back(const_cast<void **>(&pointer));
    for (const int64_t &scalar : launch.scalars)
      arguments.push_back(const_cast<int64_t *>(&scalar));
    arguments.push_back(const_cast<int64_t *>(&launch.count));

    // Small enough to launch however many registers the kernel takes.
    constexpr int blockThreads = 256;
    launchKernel(kernels[function], ceilDiv(launch.count, blockThreads),
                 blockThreads, arguments.data(), 0, stream);
  }

private:
  /// Ends in the null that CUDA needs, and outlives a lazy load.
  std::string ptx;
  cudaStream_t stream;
  std::unique_ptr<CUlib_st, decltype(&cudaLibraryUnload)> library{
      nullptr, cudaLibraryUnload};
  std::vector<cudaKernel_t> kernels;
  /// Kept between launches, so that they do not allocate.
  std::vector<void *> arguments;
};

} // namespace

std::unique_ptr<Code> loadPtx(std::string_view ptx,
                              std::span<const std::string> functions,
                              cudaStream_t stream) {
  return std::make_unique<GeneratedCode>(ptx, functions, stream);
}

} // namespace fuse::kernels::cuda

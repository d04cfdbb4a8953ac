//===- PtxTest.cpp - Runs a few lines of PTX on the simulator -------------===//

#include "tests/PtxTest.h"

namespace fuse::sim {

constexpr const char *prologue = R"(
.version 7.0
.target sm_80
.address_size 64
.visible .entry test(.param .u64 first, .param .u64 second) {
  .reg .b32 %r<10>, %thread, %mine;
  .reg .b16 %h<10>;
  .reg .b64 %d<10>, %buffer, %unwritten;
  .reg .pred %p<10>;
  .shared .align 16 .b8 tile[1024];
  ld.param.u64 %buffer, [first];
  ld.param.u64 %unwritten, [second];
  mov.u32 %thread, %tid.x;
  mov.u32 %mine, tile;
  mad.lo.u32 %mine, %thread, 16, %mine;
)";

static void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(status));
}

std::vector<uint64_t> runPtx(const std::string &body, const PtxLaunch &launch) {
  cudaLibrary_t library;
  cudaKernel_t kernel;
  check(cudaLibraryLoadData(&library, (prologue + body + "}").c_str(), nullptr,
                            nullptr, 0, nullptr, nullptr, 0));
  check(cudaLibraryGetKernel(&kernel, library, "test"));

  constexpr size_t bytes = 256;
  void *buffer, *unwritten;
  check(cudaMalloc(&buffer, bytes));
  check(cudaMalloc(&unwritten, bytes));
  check(cudaMemsetAsync(buffer, 0, bytes));
  void *pointer = launch.pointer ? launch.pointer : buffer;
  void *arguments[] = {&pointer, &unwritten};
  check(cudaLaunchKernel(kernel, 1, launch.threads, arguments,
                         launch.dynamicSharedBytes, nullptr));

  std::vector<uint64_t> words(bytes / sizeof(uint64_t));
  check(cudaMemcpyAsync(words.data(), buffer, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(buffer));
  check(cudaFree(unwritten));
  check(cudaLibraryUnload(library));
  return words;
}

} // namespace fuse::sim

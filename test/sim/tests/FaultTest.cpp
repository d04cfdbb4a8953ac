//===- FaultTest.cpp - The simulator catches seeded faults ----------------===//

#include "tests/PtxTest.h"

#include <cublasLt.h>

namespace fuse::sim {
namespace {

/// Each thread copies 16 bytes to shared memory, reads those of a thread in the
/// other warp, and clears its own.
const std::string exchange = R"(
  cp.async.cg.shared.global [%mine], [%buffer+240], 16;
  cp.async.commit_group;
  cp.async.wait_group 0;
  bar.sync 0;
  xor.b32 %r0, %mine, 512;
  ld.shared.u32 %r1, [%r0+12];
  ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r2}, [%r0];
  shfl.sync.bfly.b32 %r3, %r2, 1, 31, -1;
  bar.sync 1;
  st.shared.v4.u32 [%mine], {0, 0, 0, 0};
  bar.warp.sync -1;
  xor.b32 %r4, %mine, 16;
  ld.shared.u32 %r5, [%r4];
  ld.global.u32 %r6, [%buffer+252];
  st.global.u32 [%buffer+8], %r6;
)";

struct SeededFault {
  std::string correct, wrong, message;
};

TEST(FaultDeathTest, SeededInACorrectKernel) {
  runPtx(exchange, {.threads = 64});
  const SeededFault faults[] = {
      {"buffer+252", "buffer+256",
       "out-of-bounds read of 4 bytes at offset 256"},
      {"buffer+8", "buffer+256", "out-of-bounds write"},
      {"buffer+8", "buffer+-4", "out-of-bounds"},
      {"buffer+240", "buffer+256", "out-of-bounds read of 16 bytes"},
      {"r0+12", "r0+1024", "out-of-bounds read .* shared memory"},
      {"buffer+252", "buffer+250", "misaligned access of 4 bytes"},
      {"buffer+240", "buffer+232", "misaligned access of 16 bytes"},
      {"[%r0];", "[%r0+8];", "misaligned.*ldmatrix"},
      {"buffer+252", "unwritten",
       "uninitialised memory at offset 0 of a device"},
      {"cg.shared.global [%mine], [%buffer+240], 16",
       "ca.shared.global [%mine], [%buffer+240], 8",
       "uninitialised .* shared memory"},
      {"wait_group 0", "wait_group 1", "before the wait for the cp.async"},
      {"cp.async.commit_group;", "", "before the wait for the cp.async"},
      {"cp.async.wait_group 0;\n  bar.sync 0;",
       "bar.sync 0; cp.async.wait_group 0;",
       "before the wait for the cp.async"},
      {"xor.b32 %r0", "st.shared.u32 [%mine+12], 1; xor.b32 %r0",
       "race.*writes what"},
      {"bar.sync 1;", "bar.warp.sync -1;",
       "race.*thread 32 reads what thread 0 wrote"},
      {"bar.warp.sync -1;", "", "race.*thread 0 reads what thread 1 wrote"},
      {"v4.u32 [%mine]", "v4.u32 [tile]",
       "race.*thread 1 writes what thread 0 wrote"},
      {"bar.sync 1;", "shr.u32 %r9, %thread, 5; bar.sync %r9;",
       "deadlock.*warp 0.*warp 1"},
      {"bar.sync 1;", "bar.sync 1, 96;", "deadlock"},
      {"shfl.sync", "setp.lt.u32 %p0, %thread, 5; @%p0 shfl.sync", "deadlock"},
      {"shfl.sync.bfly.b32 %r3, %r2, 1, 31, -1;",
       "setp.lt.u32 %p0, %thread, 5; @%p0 bra SKIP; "
       "shfl.sync.bfly.b32 %r3, %r2, 1, 31, -1; SKIP:",
       "deadlock.*lanes 0xffffffe0 of warp 0 wait at 'shfl"},
      {"ldmatrix", "setp.eq.u32 %p0, %thread, 9; @%p0 exit; ldmatrix",
       "for a whole warp"},
      {"xor.b32 %r4", "frobnicate.b32 %r4", "unknown instruction.*frobnicate"},
      {"xor.b32 %r4", "xor.sat.b32 %r4", "unknown modifier .sat"},
      {"%mine, 16;", "%mine, 16, 0;", "too many operands"},
      {"%r6;", "%r10;", "unknown name '%r10'"},
      {"%r6;", "%r6; ret; frobnicate;", "unknown instruction"},
  };
  for (const auto &[correct, wrong, message] : faults) {
    std::string body = exchange;
    body.replace(body.find(correct), correct.size(), wrong);
    EXPECT_FAULT(runPtx(body, {.threads = 64}), message) << body;
  }
}

// Every thread reads the word, and then one overwrites it.
TEST(FaultDeathTest, WriteAfterAnotherThreadsRead) {
  auto body = [](const std::string &barrier, const std::string &writer) {
    return "setp.eq.u32 %p0, %thread, " + writer +
           "; @%p0 st.shared.u32 [tile], 1; bar.sync 0; ld.shared.u32 %r0, "
           "[tile];" +
           barrier + "@%p0 st.shared.u32 [tile], 2;";
  };
  runPtx(body("bar.sync 0;", "63"), {.threads = 64});
  runPtx(body("bar.warp.sync -1;", "31"), {.threads = 32});
  EXPECT_FAULT(runPtx(body("bar.warp.sync -1;", "63"), {.threads = 64}),
               "writes what warp 0 read");
  EXPECT_FAULT(runPtx(body("", "31"), {.threads = 32}),
               "writes what warp 0 read");
}

TEST(FaultDeathTest, HostAndFreedPointers) {
  const std::string store = "st.u32 [%buffer], 1;";
  int host;
  EXPECT_FAULT(runPtx(store, {.pointer = &host}),
               "host pointer.*in kernel test");
  void *device;
  ASSERT_EQ(cudaMalloc(&device, 4), cudaSuccess);
  EXPECT_FAULT(cudaMemcpyAsync(&host, device, 4, cudaMemcpyDeviceToHost),
               "uninitialised");
  runPtx(store, {.pointer = device});
  ASSERT_EQ(cudaFree(device), cudaSuccess);
  EXPECT_FAULT(runPtx(store, {.pointer = device}), "use after free");
  EXPECT_FAULT(cudaFree(device), "not a live allocation");
}

TEST(FaultDeathTest, LaunchLimits) {
  runPtx("", {.threads = 1024, .dynamicSharedBytes = 47 << 10});
  EXPECT_FAULT(runPtx("", {.threads = 1025}), "invalid block");
  EXPECT_FAULT(runPtx("", {.dynamicSharedBytes = 48 << 10}),
               "too much shared memory");
}

/// Squares an 8 x 8 matrix that starts `offset` bytes into an allocation.
void square(int64_t leadingDimension, int offset, uint32_t epilogue) {
  void *in, *out;
  cudaMalloc(&in, 512);
  cudaMalloc(&out, 256);
  cudaMemsetAsync(in, 0, 512);
  in = static_cast<char *>(in) + offset;

  cublasLtHandle_t handle;
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t layout;
  cublasLtMatmulPreferenceOpaque_t preference;
  cublasLtMatmulHeuristicResult_t result;
  int found;
  float alpha = 1, beta = 0;
  cublasLtCreate(&handle);
  cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                                 &epilogue, sizeof(epilogue));
  cublasLtMatrixLayoutInit(&layout, CUDA_R_32F, 8, 8, leadingDimension);
  cublasLtMatmulPreferenceInit(&preference);
  cublasLtMatmulAlgoGetHeuristic(handle, &operation, &layout, &layout, &layout,
                                 &layout, &preference, 1, &result, &found);
  cublasLtMatmul(handle, &operation, &alpha, in, &layout, in, &layout, &beta,
                 out, &layout, out, &layout, &result.algo, nullptr, 0, nullptr);
  cublasLtDestroy(handle);
}

TEST(FaultDeathTest, CublasLtRules) {
  square(8, 0, CUBLASLT_EPILOGUE_RELU);
  EXPECT_FAULT(square(7, 0, CUBLASLT_EPILOGUE_RELU), "leading dimension 7");
  EXPECT_FAULT(square(9, 0, CUBLASLT_EPILOGUE_RELU), "out-of-bounds write");
  EXPECT_FAULT(square(8, 16, CUBLASLT_EPILOGUE_RELU),
               "misaligned access of 256");
  EXPECT_FAULT(square(8, 0, CUBLASLT_EPILOGUE_BIAS), "has no bias");
  EXPECT_FAULT(square(8, 0, CUBLASLT_EPILOGUE_DGELU), "unknown epilogue");
}

} // namespace
} // namespace fuse::sim

//===- PtxTest.h - Runs a few lines of PTX on the simulator -----*- C++ -*-===//

#ifndef FUSE_TEST_SIM_TESTS_PTXTEST_H
#define FUSE_TEST_SIM_TESTS_PTXTEST_H

#include "Fault.h"

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

namespace fuse::sim {

struct PtxLaunch {
  unsigned threads = 1;
  size_t dynamicSharedBytes = 0;
  /// Replaces the address of the buffer.
  void *pointer = nullptr;
};

/// Runs `body` in a kernel that has:
///   %r0-9, %h0-9, %d0-9, %p0-9   registers of 32, 16, 64 and 1 bits
///   %thread, %buffer             the thread's index, and 256 bytes of zeros
///   %unwritten                   256 bytes that are only allocated
///   tile, %mine                  1 KiB of shared memory, and tile + 16 *
///   thread
/// Returns the buffer's words.
std::vector<uint64_t> runPtx(const std::string &body,
                             const PtxLaunch &launch = {});

#define EXPECT_FAULT(statement, message)                                       \
  EXPECT_EXIT(statement, testing::ExitedWithCode(fuse::sim::faultStatus),      \
              message)

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_TESTS_PTXTEST_H

//===- ArenaTest.cpp - The arena's layout ---------------------------------===//

#include "runtime/Arena.h"

#include <gtest/gtest.h>
#include <random>

namespace fuse::runtime {
namespace {

TEST(Arena, LiveBuffersNeverOverlap) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<ArenaRequest> requests(random() % 60);
    for (ArenaRequest &request : requests) {
      int first = random() % 30;
      request = {static_cast<int64_t>(random() % 9 * 200), first,
                 first + static_cast<int>(random() % 8)};
    }
    auto [offsets, bytes] = layOutArena(requests);
    for (size_t i = 0; i < requests.size(); ++i) {
      const ArenaRequest &a = requests[i];
      ASSERT_EQ(offsets[i] % 256, 0);
      ASSERT_LE(offsets[i] + a.bytes, bytes);
      for (size_t j = 0; j < i; ++j) {
        const ArenaRequest &b = requests[j];
        if (a.first <= b.last && b.first <= a.last) {
          ASSERT_GE(std::max(offsets[i], offsets[j]),
                    std::min(offsets[i] + a.bytes, offsets[j] + b.bytes));
        }
      }
    }
  }
}

TEST(Arena, AChainNeedsTwoBuffers) {
  std::vector<ArenaRequest> requests;
  for (int i = 0; i < 100000; ++i)
    requests.push_back({1024, i, i + 1});
  EXPECT_EQ(layOutArena(requests).bytes, 2048);
}

TEST(Arena, MergesNeighboringHolesAndGrowsTheLast) {
  ArenaRequest requests[] = {
      {256, 0, 0}, {256, 0, 1}, {256, 0, 0}, {1024, 2, 2}};
  EXPECT_EQ(layOutArena(requests).bytes, 1024);
}

TEST(Arena, PrefersTheMemoryFreedLast) {
  ArenaRequest requests[] = {{256, 0, 1}, {256, 0, 9}, {256, 0, 3},
                             {256, 0, 9}, {256, 0, 2}, {256, 4, 4}};
  std::vector<int64_t> offsets = layOutArena(requests).offsets;
  EXPECT_EQ(offsets[5], offsets[2]);
}

} // namespace
} // namespace fuse::runtime

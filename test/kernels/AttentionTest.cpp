//===- AttentionTest.cpp - Attention against an f64 reference -------------===//

#include "AttentionFixture.h"

namespace fuse::test {
namespace {

class Attention : public AttentionFixture {};

TEST_P(Attention, RaggedAndStrided) {
  for (int i = 0; i < (isCpu() ? 40 : 8) && !HasFailure(); ++i)
    check(
        Problem(type, {randomInt(1, 2), randomInt(1, 3), randomInt(1, 70),
                       randomInt(1, 90), randomInt(1, 40), randomInt(1, 40)}));
}

TEST_P(Attention, HeadSizes) {
  for (auto [headSize, valueSize] : {std::pair{1, 1},
                                     {32, 32},
                                     {64, 64},
                                     {80, 48},
                                     {7, 129},
                                     {128, 128},
                                     {255, 33},
                                     {256, 256}})
    check(Problem(type, {1, 2, 19, 37, headSize, valueSize}));
}

// The stride of a single row says nothing about alignment.
TEST_P(Attention, OneRowOfOddSize) {
  for (int i = 0; i < 8; ++i)
    check(Problem(type, {1, 1, 1, 1 + i % 2, 3, 5}));
}

TEST_P(Attention, ManyBlocks) {
  check(Problem(type, {1, 2, 133, getManyKeys(), 16, 24}));
  check(Problem(type, {2, 2, 1, getManyKeys(), 32, 32}));
}

TEST_P(Attention, KeysAndValuesSharedByHeadsAndBatch) {
  Problem problem(type, {2, 3, 9, 21, 16, 16});
  for (Tensor *tensor : {&problem.k, &problem.v})
    tensor->view.strides[0] = tensor->view.strides[2] = 0;
  check(problem);
}

TEST_P(Attention, GroupedHeads) {
  for (int64_t groups : {1, 2, 3})
    check(Problem(type, {2, 6, 27, 21, 9, 16, groups}));
}

TEST_P(Attention, TwoBatchDimensions) {
  for (const std::vector<int> &broadcast :
       {std::vector<int>{}, {0}, {1, 2, 3}}) {
    Problem problem(type, {3, 2, 9, 21, 8, 5, /*groups=*/1, /*outer=*/2});
    problem.addBias({.broadcast = broadcast}).fillRandom(-3, 3);
    check(problem);
  }
}

TEST_P(Attention, BiasWithAnyStrides) {
  forEachIndex({2, 2, 2, 2}, [&](const Index &isBroadcast) {
    Problem problem(type, {2, 2, 27, 35, 8, 8});
    Layout layout{{0, 1, 2, 3}, randomInt(0, 3)};
    std::swap(layout.order[randomInt(1, 3)], layout.order[3]);
    for (int i = 0; i < 4; ++i)
      if (isBroadcast[i])
        layout.broadcast.push_back(i);
    problem.addBias(layout).fillRandom(-3, 3);
    check(problem);
  });
}

// Sequence 1 is live only in the last block, and sequence 2 is all padding.
TEST_P(Attention, PaddingMask) {
  int64_t keys = getManyKeys();
  for (double hidden : {-double{INFINITY}, getLowest(), -1e4}) {
    Problem problem(type, {3, 1, 5, keys, 16, 16});
    problem.makeProductsExact();
    problem.addBias({.broadcast = {1, 2}}).fill([&](const Index &index) {
      bool isLive =
          index[0] == 0 ? index[3] < 9 : index[0] == 1 && index[3] >= keys - 7;
      return isLive ? 0 : hidden;
    });
    checkWithAndWithoutGuard(problem);
  }
}

// The first queries see no key at all.
TEST_P(Attention, CausalMaskWithLeftPadding) {
  int64_t keys = getManyKeys(), queries = 30, padding = keys - 20;
  for (double hidden : {-double{INFINITY}, getLowest()}) {
    Problem problem(type, {1, 2, queries, keys, 16, 16});
    problem.makeProductsExact();
    problem.addBias({.broadcast = {1}}).fill([&](const Index &index) {
      int64_t key = index[3], position = keys - queries + index[2];
      return key >= padding && key <= position ? 0 : hidden;
    });
    checkWithAndWithoutGuard(problem);
  }
}

// Such a row is uniform over the keys that have the finite bias.
TEST_P(Attention, RowHiddenByBothKindsOfMask) {
  Problem problem(type, {1, 1, 6, getManyKeys(), 8, 8});
  problem.makeProductsExact();
  problem.addBias().fill([&](const Index &index) {
    return index[3] % 3 && index[3] > 30 * index[2] ? getLowest() : -INFINITY;
  });
  checkWithAndWithoutGuard(problem);
}

TEST_P(Attention, NanAndInfinityStayInTheirRow) {
  int64_t keys = getManyKeys();
  for (double others : {0.0f, -INFINITY}) {
    Problem problem(type, {1, 1, 12, keys, 8, 8});
    problem.addBias().fill([&](const Index &index) -> double {
      int64_t row = index[2],
              key = std::array{int64_t{0}, keys / 2, keys - 1}[row / 4];
      if (row % 2)
        return 0;
      return index[3] != key ? others : row % 4 ? INFINITY : NAN;
    });
    checkWithAndWithoutGuard(problem);
  }
}

TEST_P(Attention, ScoresBeyondTheRangeOfExp) {
  for (float scale : {64.0f, -64.0f, 0.0f}) {
    Problem problem(type, {1, 1, 20, getManyKeys(), 16, 16});
    problem.makeProductsExact();
    problem.scale = scale;
    check(problem);
  }
}

TEST_P(Attention, Empty) {
  for (int64_t Shape::*size :
       {&Shape::batch, &Shape::heads, &Shape::queries, &Shape::keys,
        &Shape::headSize, &Shape::valueSize}) {
    Shape shape = {2, 2, 3, 5, 4, 4};
    shape.*size = 0;
    Problem problem(type, shape);
    check(problem);
    problem.addBias().fillRandom();
    check(problem);
  }
}

FUSE_TEST_EACH_TYPE(Attention);

} // namespace
} // namespace fuse::test

//===- AttentionTest.cpp - Attention against an f64 reference -------------===//

#include "Tensor.h"

#include <cfloat>
#include <cmath>
#include <optional>

namespace fuse::test {
namespace {

struct Shape {
  int64_t batch, heads, queries, keys, headSize, valueSize;
};

/// Heads inside or outside the sequence, with or without gaps.
Layout randomLayout() {
  Layout layout{{0, 1, 2, 3}, randomInt(0, 1) * randomInt(1, 8)};
  if (randomInt(0, 1))
    std::swap(layout.order[1], layout.order[2]);
  return layout;
}

struct Problem {
  Problem(FuseElementType type, Shape s)
      : shape(s),
        q(type, {s.batch, s.queries, s.heads, s.headSize}, randomLayout()),
        k(type, {s.batch, s.keys, s.heads, s.headSize}, randomLayout()),
        v(type, {s.batch, s.keys, s.heads, s.valueSize}, randomLayout()),
        scale(2 / std::sqrt(s.headSize + 1.0)) {
    for (Tensor *tensor : {&q, &k, &v})
      tensor->fillRandom();
  }

  Tensor &addBias(const Layout &layout = {}) {
    return bias.emplace(
        q.view.type, Index{shape.batch, shape.heads, shape.queries, shape.keys},
        layout);
  }

  /// Makes q * k^T exact in f32. Next to a huge bias, its last bit could
  /// otherwise decide which way a score rounds.
  void makeProductsExact() {
    for (Tensor *tensor : {&q, &k})
      tensor->fill([](const Index &) { return randomInt(-16, 16) / 16.0; });
  }

  /// The softmax of one row.
  std::vector<double> getWeights(int64_t batch, int64_t query,
                                 int64_t head) const {
    std::vector<double> weights;
    double maximum = -INFINITY, sum = 0;
    Index left = {batch, query, head, 0}, right = left;
    for (int64_t key = 0; key < shape.keys; ++key) {
      double product = 0;
      right[1] = key;
      for (int64_t i = 0; i < shape.headSize; ++i) {
        left[3] = right[3] = i;
        product += q.at(left) * k.at(right);
      }
      float score = product * scale;
      if (bias)
        score += static_cast<float>(bias->at({batch, head, query, key}));
      weights.push_back(score);
      maximum = std::max<double>(maximum, score);
    }
    for (double &weight : weights)
      sum += weight = std::exp(weight - maximum);
    for (double &weight : weights)
      weight = nanGuard && std::isnan(sum) ? 0 : weight / sum;
    return weights;
  }

  Shape shape;
  Tensor q, k, v;
  std::optional<Tensor> bias;
  float scale;
  bool nanGuard = false;
};

class Attention : public KernelTest {
protected:
  double getLowest() const {
    return type == FUSE_F16    ? -65504
           : type == FUSE_BF16 ? -0x1.fep127
                               : -FLT_MAX;
  }

  /// More keys than one block of the device's kernel holds.
  static int64_t getManyKeys() { return isCpu() ? 700 : 200; }

  void check(const Problem &problem) {
    const Shape &shape = problem.shape;
    Tensor out(type, {shape.batch, shape.queries, shape.heads, shape.valueSize},
               randomLayout());
    FuseAttentionArgs args = {
        problem.q.view,  problem.k.view,
        problem.v.view,  problem.bias ? problem.bias->view : FuseView{},
        out.view,        problem.scale,
        problem.nanGuard};
    ASSERT_OK(fuseAttention(getContext(), &args));

    std::vector<double> weights;
    ASSERT_TRUE(out.matches([&](Index index) {
      if (index[3] == 0)
        weights = problem.getWeights(index[0], index[1], index[2]);
      double sum = 0, magnitude = 0;
      for (index[1] = 0; index[1] < shape.keys; ++index[1]) {
        double term = weights[index[1]] * problem.v.at(index);
        sum += term;
        magnitude += std::abs(term);
      }
      // The weights may be rounded to the type, and the result is.
      return Expected{sum, (4e-6 + 2 * getRoundoff()) * magnitude};
    })) << shape.keys
        << " keys of size " << shape.headSize << ", guard " << problem.nanGuard;
  }

  void checkWithAndWithoutGuard(Problem &problem) {
    for (bool nanGuard : {false, true}) {
      problem.nanGuard = nanGuard;
      check(problem);
    }
  }
};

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

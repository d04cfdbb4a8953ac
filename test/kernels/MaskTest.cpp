//===- MaskTest.cpp - Mask steps against the op-by-op reference -----------===//

#include "AttentionFixture.h"
#include "common/MaskBounds.h"

#include <algorithm>
#include <numeric>

namespace fuse::test {
namespace {

template <typename T>
T pick(std::initializer_list<T> choices) {
  return choices.begin()[randomInt(0, choices.size() - 1)];
}

bool oneIn(int64_t count) { return randomInt(1, count) == 1; }

class Mask : public AttentionFixture {
protected:
  /// An operand that leaves scores alone, moves them a little, or hides them.
  float pickOperand(FuseMaskOp op) const {
    if (oneIn(40))
      return pick<float>({NAN, INFINITY});
    if (op == FUSE_MASK_MULTIPLY || op == FUSE_MASK_DIVIDE)
      return pick<float>(
          {1, 1, 0.7, -2, 300, op == FUSE_MASK_DIVIDE ? 3.f : 0});
    float operand =
        pick<float>({0, 0, 1.3, -3, -1e4, -1e9, float(getLowest()), -INFINITY});
    return op == FUSE_MASK_SUBTRACT ? -operand : operand;
  }

  /// Any strides, and two kinds of element: in random places, or on the sides
  /// of a line, so that whole tiles are alike.
  static Tensor makeRandomView(const Problem &problem, FuseElementType type,
                               double inside, double outside, double noise) {
    int rank = problem.q.view.rank;
    Layout layout{std::vector<int>(rank), randomInt(0, 1) * 3};
    std::iota(layout.order.begin(), layout.order.end(), 0);
    if (oneIn(4))
      std::swap(layout.order[randomInt(0, rank - 1)], layout.order.back());
    for (int i = 0; i < rank; ++i)
      if (oneIn(i + 1 < rank ? 2 : 6))
        layout.broadcast.push_back(i);

    Tensor view = problem.makeScores(type, layout);
    bool isScattered = oneIn(5);
    int64_t slope = randomInt(0, 1), edge = randomInt(0, problem.shape.keys);
    view.fill([&](const Index &index) {
      int64_t shift = slope * index.end()[-2] + 7 * index[0] - index[1];
      bool isInside = isScattered ? oneIn(2) : index.back() - shift < edge;
      return (isInside ? inside : outside) + noise * randomReal(-1, 1);
    });
    return view;
  }

  void addRandomStep(Problem &problem) const {
    auto op = pick({FUSE_MASK_ADD, FUSE_MASK_ADD, FUSE_MASK_ADD,
                    FUSE_MASK_SUBTRACT, FUSE_MASK_MULTIPLY, FUSE_MASK_DIVIDE,
                    FUSE_MASK_MAXIMUM, FUSE_MASK_MINIMUM, FUSE_MASK_FILL,
                    FUSE_MASK_FILL, FUSE_MASK_ROUND});
    Step &step =
        problem.addStep(op, pickOperand(op),
                        pick({FUSE_F32, FUSE_F32, type, FUSE_F16, FUSE_BF16}));
    auto makeOperand = [&] {
      FuseElementType viewType = pick({FUSE_F32, type});
      float inside = pickOperand(op), outside = pickOperand(op);
      return makeRandomView(problem, viewType, inside, outside, oneIn(4));
    };
    if (oneIn(2))
      step.value.emplace(makeOperand());
    if (step.value && oneIn(3))
      step.addend.emplace(makeOperand());
    if (oneIn(2))
      step.condition.emplace(makeRandomView(problem, FUSE_BOOL, 0, 1, 0));
    step.options.negated = 5 * randomInt(0, 1);
    int64_t edge = randomInt(-problem.shape.queries, problem.shape.keys);
    if (oneIn(2)) {
      auto [first, last] =
          pick<std::pair<int64_t, int64_t>>({{INT64_MIN, edge},
                                             {edge, INT64_MAX},
                                             {edge, edge + randomInt(-2, 90)}});
      step.inBand(first, last);
    }
  }

  /// Puts a value in one random element, if not in none.
  static void poison(Tensor &tensor, double value) {
    Index target;
    for (int i = 0; i < tensor.view.rank; ++i)
      target.push_back(randomInt(0, tensor.view.sizes[i] - 1));
    if (oneIn(8))
      tensor.fill([&](const Index &index) {
        return index == target ? value : tensor.at(index);
      });
  }
};

TEST_P(Mask, RandomSteps) {
  for (int i = 0; i < (isCpu() ? 250 : 40) && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    int64_t groups = randomInt(1, 2);
    Problem problem(type, {pick({1, 1, 2}), groups * pick({1, 1, 2}),
                           randomInt(1, pick({5, 30, 70})),
                           randomInt(1, pick({40, 200, isCpu() ? 400 : 200})),
                           randomInt(1, 9), randomInt(1, 5), groups,
                           pick({0, 0, 0, 1, 2})});
    problem.makeProductsExact();
    problem.nanGuard = oneIn(2);
    if (oneIn(8))
      problem.addBias().fillRandom();
    for (int count = randomInt(1, oneIn(10) ? 11 : 3); count > 0; --count)
      addRandomStep(problem);
    poison(problem.q, pick({NAN, INFINITY}));
    poison(problem.k, pick({NAN, -INFINITY}));
    poison(problem.v, NAN);
    check(problem);
  }
}

// Each size of CUDA kernel has its own number of keys in a tile.
TEST_P(Mask, EveryWidthOfHead) {
  for (int64_t size : {33, 127, 255}) {
    Problem problem(type, {1, 2, 20, 90, size, size, /*groups=*/1});
    problem.makeProductsExact();
    Step &padding = problem.addStep(FUSE_MASK_ADD, 0, type);
    padding.value.emplace(problem.makeScores(type, {.broadcast = {1, 2}}))
        .fill([&](const Index &index) {
          return index[3] < 25 ? getLowest() : 0;
        });
    problem.addStep(FUSE_MASK_FILL, -INFINITY).inBand(21);
    check(problem);
  }
}

// On CUDA, more than 64 tiles make segments of several.
TEST_P(Mask, SlidingWindowOverManyKeys) {
  Problem problem(type, {1, 1, 17, 4300, 3, 2});
  problem.addStep(FUSE_MASK_ADD, -1e9).inBand(INT64_MIN, 3900);
  problem.addStep(FUSE_MASK_ADD, -1e9).inBand(4230);
  check(problem);
}

// Rows of whole vectors take a shorter path on the CPU.
TEST_P(Mask, LargeSumsOverWholeTiles) {
  for (int64_t keys : {64, 288}) {
    Problem problem(type, {1, 2, 30, keys, 8, 8});
    problem.makeProductsExact();
    problem.addBias().fillRandom(900, 904);
    check(problem);
    problem.addStep(FUSE_MASK_ADD)
        .value.emplace(problem.makeScores(FUSE_F32, {.broadcast = {2}}))
        .fillRandom(-604, -600);
    check(problem);
  }
}

TEST_P(Mask, SoftCapping) {
  for (float scale : {0.5f, 40.0f, NAN}) {
    Problem problem(type, {1, 2, 30, 150, 8, 8});
    problem.makeProductsExact();
    problem.scale = scale;
    problem.addStep(FUSE_MASK_DIVIDE, 3);
    problem.addStep(FUSE_MASK_TANH);
    problem.addStep(FUSE_MASK_MULTIPLY, 3);
    problem.addStep(FUSE_MASK_ADD, getLowest()).inBand(10);
    checkWithAndWithoutGuard(problem);
  }
}

TEST_P(Mask, EveryTileIsHidden) {
  Problem problem(type, {1, 2, 30, 150, 8, 8});
  problem.addStep(FUSE_MASK_FILL, -INFINITY);
  checkWithAndWithoutGuard(problem);
}

TEST_P(Mask, ScalarRounding) {
  for (int i = 0; i < 20000; ++i) {
    // Few digits make many ties.
    float value = std::ldexp(randomInt(-8200, 8200), randomInt(-40, 116));
    ASSERT_EQ(kernels::roundToType(type, value), roundTo(type, value)) << value;
  }
}

TEST_P(Mask, BoundsHoldEveryResult) {
  auto pickNumber = [] {
    return pick({-1, 1}) *
           pick<float>({0, 1e-30, 0.3, 1, 7.01, 4e4, 3e38, INFINITY});
  };
  auto pickInterval = [&](float &inside) {
    std::array<float, 3> numbers = {pickNumber(), pickNumber(), pickNumber()};
    std::ranges::sort(numbers);
    inside = numbers[1];
    return kernels::Interval{numbers[0], numbers[2]};
  };
  int known = 0;
  for (int i = 0; i < 20000; ++i) {
    auto op = static_cast<FuseMaskOp>(randomInt(0, FUSE_MASK_ROUND));
    float score;
    Step step = {{.op = op, .roundTo = type}};
    kernels::Interval scores = pickInterval(score);
    kernels::Interval bounds = kernels::boundStep(
        {op, type},
        {kernels::Coverage::All, pickInterval(step.options.constant)}, scores);
    if (!bounds.isKnown())
      continue;
    ++known;
    float result = step.apply(score, {0, 0});
    ASSERT_TRUE(bounds.low <= result && result <= bounds.high)
        << "op " << op << " of " << score << " and " << step.options.constant;
  }
  EXPECT_GT(known, 15000);
}

FUSE_TEST_EACH_TYPE(Mask);

} // namespace
} // namespace fuse::test

//===- LayerNormTest.cpp - Layer norm against an f64 reference ------------===//

#include "Tensor.h"

#include <cmath>

namespace fuse::test {
namespace {

struct Options {
  bool residual, scale, shift, sum, bias, rms;
  float epsilon = 1e-5;
};

Layout randomLayout() { return {.gap = randomInt(0, 1) * randomInt(1, 8)}; }

class LayerNorm : public KernelTest {
protected:
  void check(const Tensor &x, const Options &options) {
    int64_t rows = x.view.sizes[0], count = x.view.sizes[1];
    Layout residualLayout = randomLayout();
    if (randomInt(0, 3) == 0)
      residualLayout.broadcast = {0};
    Tensor residual(type, {rows, count}, residualLayout);
    Tensor scale(type, {count}, randomLayout());
    Tensor shift(type, {count}, randomLayout());
    Tensor bias(type, {count}, randomLayout());
    for (Tensor *tensor : {&residual, &scale, &shift, &bias})
      tensor->fillRandom();
    Tensor out(type, {rows, count}, randomLayout());
    Tensor sum(type, {rows, count}, randomLayout());
    auto viewIf = [](bool isUsed, const Tensor &tensor) {
      return isUsed ? tensor.view : FuseView{};
    };
    FuseLayerNormArgs args = {x.view,
                              viewIf(options.residual, residual),
                              viewIf(options.scale, scale),
                              viewIf(options.shift, shift),
                              out.view,
                              viewIf(options.sum, sum),
                              options.epsilon,
                              options.rms,
                              viewIf(options.bias, bias)};
    ASSERT_OK(fuseLayerNorm(getContext(), &args));

    auto getInput = [&](const Index &index) -> double {
      float biased = x.at(index) + (options.bias ? bias.at({index[1]}) : 0);
      return static_cast<float>(biased +
                                (options.residual ? residual.at(index) : 0));
    };
    ASSERT_TRUE(sum.matches([&](const Index &index) {
      return Expected{options.sum ? getInput(index) : NAN, 0};
    }));

    double mean = 0, variance = 0;
    ASSERT_TRUE(out.matches([&](const Index &index) {
      if (index[1] == 0) {
        mean = variance = 0;
        for (int64_t i = 0; i < count; ++i)
          mean += getInput({index[0], i});
        mean = options.rms ? 0 : mean / count;
        for (int64_t i = 0; i < count; ++i)
          variance += std::pow(getInput({index[0], i}) - mean, 2) / count;
      }
      double normal =
          (getInput(index) - mean) / std::sqrt(variance + options.epsilon);
      double value = normal * (options.scale ? scale.at({index[1]}) : 1) +
                     (options.shift ? shift.at({index[1]}) : 0);
      return Expected{value, 2e-6 * (1 + std::abs(normal)) +
                                 getRoundoff() * std::abs(value)};
    }));
  }
};

TEST_P(LayerNorm, EachCombinationOfOperands) {
  forEachIndex({2, 2, 2, 2, 2, 2}, [&](const Index &has) {
    Tensor x(type, {randomInt(1, 9), randomInt(1, 200)}, randomLayout());
    x.fillRandom(-2, 3);
    check(x, {has[0] != 0, has[1] != 0, has[2] != 0, has[3] != 0, has[4] != 0,
              has[5] != 0});
  });
}

TEST_P(LayerNorm, Sizes) {
  for (auto [rows, count] : {std::pair{0, 8},
                             {3, 0},
                             {3, 1},
                             {3, 2},
                             {301, 64},
                             {13, 768},
                             {2, 4096},
                             {2, 20011}}) {
    Tensor x(type, {rows, count});
    x.fillRandom();
    for (bool rms : {false, true})
      check(x, {true, true, true, true, true, rms});
  }
}

// The spread is a few units in the last place of the mean.
TEST_P(LayerNorm, LargeMean) {
  for (int64_t count : {100, 768}) {
    Tensor x(type, {4, count});
    x.fillRandom(3000, 3000 * (1 + 64 * getRoundoff()));
    check(x, {.epsilon = 1e-12});
  }
}

TEST_P(LayerNorm, ConstantRows) {
  Tensor x(type, {3, 77});
  x.fill([](const Index &index) { return index[0] * 1000.1; });
  check(x, {.shift = true, .epsilon = 1e-12});
}

TEST_P(LayerNorm, EpsilonIsAddedToTheVariance) {
  Tensor x(type, {3, 40});
  x.fillRandom();
  check(x, {.epsilon = 0.5});
}

TEST_P(LayerNorm, NanAndInfinityStayInTheirRow) {
  Tensor x(type, {5, 37});
  x.fill([](const Index &index) -> double {
    if (index[0] % 2 == 0 || index[1] != 11 * index[0])
      return randomReal(-1, 1);
    return index[0] == 1 ? NAN : -INFINITY;
  });
  for (bool rms : {false, true})
    check(x, {.sum = true, .rms = rms});
}

// `sum` shows each conversion exactly: ties, subnormals and overflow.
TEST_P(LayerNorm, SumRoundsToNearestEven) {
  Tensor x(type, {40, 67}), residual(type, {40, 67});
  for (Tensor *tensor : {&x, &residual})
    tensor->fill([](const Index &index) {
      return std::ldexp(randomReal(-1, 1), index[0] - 23);
    });
  Tensor out(type, {40, 67}), sum(type, {40, 67});
  FuseLayerNormArgs args = {x.view,   residual.view, {}, {},
                            out.view, sum.view,      1};
  ASSERT_OK(fuseLayerNorm(getContext(), &args));
  EXPECT_TRUE(sum.matches([&](const Index &index) {
    return Expected{static_cast<float>(x.at(index) + residual.at(index)), 0};
  }));
}

FUSE_TEST_EACH_TYPE(LayerNorm);

} // namespace
} // namespace fuse::test

//===- GemmTest.cpp - GEMM against an f64 reference -----------------------===//

#include "Tensor.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <omp.h>

namespace fuse::test {
namespace {

double activate(FuseActivation activation, double x) {
  using std::numbers::pi;
  switch (activation) {
  case FUSE_ACTIVATION_RELU:
    return std::max(x, 0.0);
  case FUSE_ACTIVATION_GELU_ERF:
    return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
  case FUSE_ACTIVATION_GELU_TANH:
    return x / 2 *
           (1 + std::tanh(std::sqrt(2 / pi) * (x + 0.044715 * x * x * x)));
  default:
    return x;
  }
}

FuseActivation randomActivation() {
  return static_cast<FuseActivation>(randomInt(0, FUSE_ACTIVATION_GELU_TANH));
}

/// Row-major or column-major, with or without gaps.
Layout randomLayout(int rank) {
  Layout layout{std::vector<int>(rank), randomInt(0, 1) * randomInt(1, 9)};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  if (randomInt(0, 1))
    std::swap(layout.order[rank - 1], layout.order[rank - 2]);
  return layout;
}

Index join(Index batch, int64_t row, int64_t column) {
  batch.insert(batch.end(), {row, column});
  return batch;
}

using Packed = std::unique_ptr<FusePackedMatrix>;

class Gemm : public KernelTest {
protected:
  Tensor makeRandom(const Index &sizes, const Layout &layout = {}) {
    Tensor tensor(type, sizes, layout);
    tensor.fillRandom();
    return tensor;
  }

  static Packed pack(const Tensor &matrix) {
    FusePackedMatrix *packed = nullptr;
    EXPECT_EQ(fusePackMatrix(getContext(), &matrix.view, &packed), FUSE_OK)
        << fuseLastError();
    return Packed(packed);
  }

  void check(const Tensor &a, const Tensor &b, bool hasBias,
             FuseActivation activation, const Packed &packed = nullptr) {
    int row = a.view.rank - 2, column = row + 1;
    int64_t depth = a.view.sizes[column], n = b.view.sizes[column];
    Tensor bias = makeRandom({n}, {.gap = randomInt(0, 1)});
    Tensor out(type,
               join({a.view.sizes, a.view.sizes + row}, a.view.sizes[row], n));
    FuseGemmArgs args = {a.view,       b.view,
                         packed.get(), hasBias ? bias.view : FuseView{},
                         out.view,     activation};
    if (packed)
      args.b.data = nullptr;
    ASSERT_OK(fuseGemm(getContext(), &args));

    ASSERT_TRUE(out.matches([&](const Index &index) {
      double sum = hasBias ? bias.at({index[column]}) : 0;
      double magnitude = std::abs(sum);
      Index left = index, right = index;
      for (int64_t k = 0; k < depth; ++k) {
        left[column] = right[row] = k;
        sum += a.at(left) * b.at(right);
        magnitude += std::abs(a.at(left) * b.at(right));
      }
      // The sum may be rounded to the type before the activation and after it.
      return Expected{activate(activation, sum),
                      1e-6 * magnitude + 2.2 * getRoundoff() * std::abs(sum)};
    })) << "depth "
        << depth << ", activation " << activation;
  }
};

TEST_P(Gemm, RaggedStridedAndTransposed) {
  for (int i = 0; i < 40 && !HasFailure(); ++i) {
    int64_t m = randomInt(1, 40), n = randomInt(1, 70), k = randomInt(1, 70);
    Tensor a = makeRandom({m, k}, randomLayout(2));
    Tensor b = makeRandom({k, n}, randomLayout(2));
    check(a, b, i % 2, randomActivation());
  }
}

TEST_P(Gemm, StridesOfUnitDimensionsMeanNothing) {
  forEachIndex({2, 2, 2, 2}, [&](const Index &choice) {
    int64_t m = 1 + 4 * choice[0], n = 1 + 6 * choice[1], k = 1 + 2 * choice[2];
    Tensor a = makeRandom({m, k}, randomLayout(2));
    Tensor b = makeRandom({k, n}, randomLayout(2));
    for (FuseView *view : {&a.view, &b.view})
      for (int i : {0, 1})
        if (view->sizes[i] == 1)
          view->strides[i] = 1000 * choice[3];
    check(a, b, /*hasBias=*/true, FUSE_ACTIVATION_NONE);
    check(a, b, /*hasBias=*/true, FUSE_ACTIVATION_NONE, pack(b));
  });
}

TEST_P(Gemm, BroadcastAndPermutedBatches) {
  for (int i = 0; i < 24 && !HasFailure(); ++i) {
    Index batch(randomInt(1, 3));
    for (int64_t &size : batch)
      size = randomInt(1, 3);
    auto makeOperand = [&](int64_t rows, int64_t columns) {
      Layout layout = randomLayout(batch.size() + 2);
      // As with heads: a batch dimension lies between rows and columns.
      std::swap(layout.order[randomInt(0, batch.size())],
                layout.order[batch.size()]);
      for (size_t dimension = 0; dimension < batch.size(); ++dimension)
        if (randomInt(0, 2) == 0)
          layout.broadcast.push_back(dimension);
      return makeRandom(join(batch, rows, columns), layout);
    };
    int64_t m = randomInt(1, 20), n = randomInt(1, 20), k = randomInt(1, 40);
    Tensor a = makeOperand(m, k), b = makeOperand(k, n);
    check(a, b, i % 2, randomActivation());
  }
}

TEST_P(Gemm, PackedMatrixServesEveryM) {
  for (int i = 0; i < 8 && !HasFailure(); ++i) {
    int64_t n = randomInt(1, 100), k = randomInt(1, 50);
    Tensor b = makeRandom({k, n}, randomLayout(2));
    Packed packed = pack(b);
    for (int64_t m : {1, 2, 17, 70})
      check(makeRandom({m, k}, randomLayout(2)), b, i % 2, randomActivation(),
            packed);
  }
}

TEST_P(Gemm, PackedMatrixIsACopy) {
  Tensor a = makeRandom({3, 8}), b = makeRandom({8, 16}), source(type, {8, 16});
  source.fill([&](const Index &index) { return b.at(index); });
  Packed packed = pack(source);
  source.fillRandom();
  check(a, b, /*hasBias=*/false, FUSE_ACTIVATION_NONE, packed);
}

// In f32, the two GELUs differ by far more than the tolerance.
TEST_P(Gemm, ActivationsOverTheirWholeRange) {
  Tensor a(type, {2, 1}), b(type, {1, 256});
  a.fill([](const Index &index) { return index[0] ? 4096 : 1; });
  b.fill([](const Index &index) { return (index[1] - 128) / 16.0; });
  for (FuseActivation activation :
       {FUSE_ACTIVATION_RELU, FUSE_ACTIVATION_GELU_ERF,
        FUSE_ACTIVATION_GELU_TANH}) {
    check(a, b, /*hasBias=*/false, activation);
    check(a, b, /*hasBias=*/false, activation, pack(b));
  }
}

TEST_P(Gemm, ActivationsKeepNaN) {
  Tensor a(type, {3, 1}), b(type, {1, 40});
  a.fill([](const Index &index) {
    return std::array<double, 3>{NAN, -NAN, 1}[index[0]];
  });
  b.fill([](const Index &index) { return index[1] - 20; });
  for (FuseActivation activation :
       {FUSE_ACTIVATION_RELU, FUSE_ACTIVATION_GELU_ERF,
        FUSE_ACTIVATION_GELU_TANH})
    check(a, b, /*hasBias=*/true, activation);
}

TEST_P(Gemm, MoreMatricesThanOneLaunchTakes) {
  if (type != FUSE_F32)
    GTEST_SKIP();
  check(makeRandom({70000, 1, 2}), makeRandom({70000, 2, 1}), /*hasBias=*/false,
        FUSE_ACTIVATION_NONE);
}

TEST_P(Gemm, Empty) {
  for (auto [m, n, k] : {std::array{0, 3, 4}, {3, 0, 4}, {3, 5, 0}}) {
    Tensor a = makeRandom({m, k}), b = makeRandom({k, n});
    for (bool hasBias : {false, true}) {
      check(a, b, hasBias, FUSE_ACTIVATION_GELU_ERF);
      check(a, b, hasBias, FUSE_ACTIVATION_RELU, pack(b));
      for (int64_t batch : {0, 2})
        check(makeRandom({batch, m, k}), makeRandom({batch, k, n}), hasBias,
              FUSE_ACTIVATION_NONE);
    }
  }
}

// A sum kept in a 16-bit type would lose the small terms.
TEST_P(Gemm, AccumulatesInF32) {
  Tensor a(type, {2, 4200}), b(type, {4200, 3});
  a.fill([](const Index &index) { return index[1] ? 1 : 4096; });
  b.fill([](const Index &) { return 1; });
  check(a, b, /*hasBias=*/true, FUSE_ACTIVATION_NONE);
  check(a, b, /*hasBias=*/true, FUSE_ACTIVATION_NONE, pack(b));
}

TEST_P(Gemm, LargeEnoughForThreads) {
  if (!isCpu())
    GTEST_SKIP();
  for (auto [m, n, k] : {std::array{131, 200, 300}, {37, 70, 1100}}) {
    Tensor a = makeRandom({m, k}, {.gap = 3}), b = makeRandom({k, n});
    check(a, b, /*hasBias=*/true, FUSE_ACTIVATION_GELU_TANH);
    check(a, b, /*hasBias=*/true, FUSE_ACTIVATION_GELU_ERF, pack(b));
  }
  for (int64_t batch : {2, 3, 13})
    check(makeRandom({batch, 40, 50}), makeRandom({batch, 50, 41}),
          /*hasBias=*/true, FUSE_ACTIVATION_RELU);
}

TEST_P(Gemm, MoreShapesThanTheCacheHolds) {
  if (!isCpu() || type != FUSE_F32)
    GTEST_SKIP();
  Tensor b = makeRandom({1, 2});
  for (int64_t m = 1; m <= 600 && !HasFailure(); ++m)
    for (int64_t rows : {m, 1 + m / 2})
      check(makeRandom({rows, 1}), b, /*hasBias=*/false, FUSE_ACTIVATION_NONE);
}

TEST_P(Gemm, InsideTheHostsOwnOpenMp) {
  if (!isCpu())
    GTEST_SKIP();
  Tensor a = makeRandom({60, 70}), b = makeRandom({70, 80});
  omp_set_num_threads(5);
  Packed packed = pack(b);
  check(a, b, /*hasBias=*/true, FUSE_ACTIVATION_NONE, packed);
  EXPECT_EQ(omp_get_max_threads(), 5);
#pragma omp parallel num_threads(2)
#pragma omp single
  check(a, b, /*hasBias=*/true, FUSE_ACTIVATION_NONE, packed);
}

FUSE_TEST_EACH_TYPE(Gemm);

} // namespace
} // namespace fuse::test

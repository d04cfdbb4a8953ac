//===- BackendTest.cpp - What only the CUDA back end does -----------------===//
//
// The kernels' results are checked by the tests that all devices share.
//
//===----------------------------------------------------------------------===//

#include "kernels/Tensor.h"

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

namespace fuse::test {

static const FuseContextOptions cudaOptions = {FUSE_CUDA};
static std::unique_ptr<FuseContext> context;

FuseContext *getContext() { return context.get(); }

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Each test has a new context, so that it starts with no cached plans.
class Cuda : public testing::Test {
protected:
  Cuda() { context = std::make_unique<FuseContext>(cudaOptions); }

  ~Cuda() override {
    context.reset();
    for (const char *name :
         {"FUSE_SIM_TRACE", "FUSE_SIM_NO_ALGORITHM", "FUSE_SIM_DEVICE"})
      unsetenv(name);
  }

  /// What the device runs for a GEMM.
  static std::vector<std::string> trace(const FuseGemmArgs &args,
                                        bool withHeuristics = false) {
    setenv("FUSE_SIM_TRACE", "1", 1);
    testing::internal::CaptureStderr();
    FuseStatus status = fuseGemm(getContext(), &args);
    std::istringstream log(testing::internal::GetCapturedStderr());
    EXPECT_EQ(status, FUSE_OK) << fuseLastError();
    std::vector<std::string> lines;
    for (std::string line; std::getline(log, line);)
      if (withHeuristics || !line.starts_with("sim: heuristic"))
        lines.push_back(line);
    return lines;
  }
};

auto matmul(const std::string &details) {
  return HasSubstr("matmul " + details);
}
auto ourKernel() { return HasSubstr("activationKernel"); }

struct Linear {
  Tensor a{FUSE_BF16, {5, 16}}, b{FUSE_BF16, {16, 8}};
  Tensor bias{FUSE_BF16, {8}}, out{FUSE_BF16, {5, 8}};

  FuseGemmArgs with(FuseActivation activation) const {
    return {a.view, b.view, nullptr, bias.view, out.view, activation};
  }
};

TEST_F(Cuda, EpiloguesRunInCublasLt) {
  Linear linear;
  EXPECT_THAT(trace(linear.with(FUSE_ACTIVATION_NONE)),
              ElementsAre(matmul("BIAS")));
  EXPECT_THAT(trace(linear.with(FUSE_ACTIVATION_RELU)),
              ElementsAre(matmul("RELU_BIAS")));
  EXPECT_THAT(trace(linear.with(FUSE_ACTIVATION_GELU_TANH)),
              ElementsAre(matmul("GELU_BIAS")));
  EXPECT_THAT(trace(linear.with(FUSE_ACTIVATION_GELU_ERF)),
              ElementsAre(matmul("BIAS"), ourKernel()));
}

TEST_F(Cuda, FallsBackWithoutAnAlgorithm) {
  Linear linear;
  setenv("FUSE_SIM_NO_ALGORITHM", "activations", 1);
  EXPECT_THAT(trace(linear.with(FUSE_ACTIVATION_RELU)),
              ElementsAre(matmul("BIAS"), ourKernel()));
  setenv("FUSE_SIM_NO_ALGORITHM", "epilogues", 1);
  EXPECT_THAT(trace(linear.with(FUSE_ACTIVATION_GELU_TANH)),
              ElementsAre(ourKernel(), matmul("DEFAULT"), ourKernel()));
  setenv("FUSE_SIM_NO_ALGORITHM", "all", 1);
  FuseGemmArgs args = linear.with(FUSE_ACTIVATION_NONE);
  EXPECT_EQ(fuseGemm(getContext(), &args), FUSE_DEVICE_ERROR);
  EXPECT_THAT(fuseLastError(),
              HasSubstr("find an algorithm for a GEMM with M = 5"));
}

TEST_F(Cuda, LayersShareAPlanButNotABias) {
  Linear first, second;
  for (Tensor *zeros : {&second.a, &second.b})
    zeros->fillRandom(0, 0);
  second.bias.fillRandom();
  EXPECT_THAT(trace(first.with(FUSE_ACTIVATION_NONE), true),
              ElementsAre(HasSubstr("heuristic"), matmul("BIAS")));
  EXPECT_THAT(trace(second.with(FUSE_ACTIVATION_NONE), true),
              ElementsAre(matmul("BIAS")));
  EXPECT_TRUE(second.out.matches([&](const Index &index) {
    return Expected{second.bias.at({index[1]}), 0};
  }));
}

TEST_F(Cuda, BatchDimensionsMerge) {
  auto calls = [](const std::vector<int> &broadcast) {
    Tensor a(FUSE_F32, {2, 3, 4, 5}), out(FUSE_F32, {2, 3, 4, 6});
    Tensor b(FUSE_F32, {2, 3, 5, 6}, {.broadcast = broadcast});
    return trace({.a = a.view, .b = b.view, .out = out.view});
  };
  EXPECT_THAT(calls({}), ElementsAre(HasSubstr("n=4 k=5 batch=6")));
  EXPECT_THAT(calls({0, 1}), ElementsAre(HasSubstr("n=24 k=5 batch=1")));
  EXPECT_THAT(calls({1}), ElementsAre(HasSubstr("n=12 k=5 batch=2")));
  EXPECT_THAT(calls({0}),
              ElementsAre(HasSubstr("batch=3"), HasSubstr("batch=3")));
}

TEST_F(Cuda, SaysWhyThereIsNoDevice) {
  for (auto [device, message] :
       {std::pair{"no-driver", "no NVIDIA driver"},
        {"none", "no CUDA-capable device"},
        {"sm_75", "capability 7.5, and Fuse needs 8.0"}}) {
    setenv("FUSE_SIM_DEVICE", device, 1);
    FuseContext *created;
    EXPECT_EQ(fuseContextCreate(&cudaOptions, &created), FUSE_DEVICE_ERROR);
    EXPECT_THAT(fuseLastError(), HasSubstr(message));
  }
}

TEST_F(Cuda, OutOfMemory) {
  Tensor small(FUSE_F32, {1});
  FuseView huge = {
      small.view.data, FUSE_F32, 2, {1 << 20, 1 << 20}, {1 << 20, 1}};
  FusePackedMatrix *packed;
  EXPECT_EQ(fusePackMatrix(getContext(), &huge, &packed), FUSE_OUT_OF_MEMORY);
  EXPECT_THAT(fuseLastError(), HasSubstr("allocate 4398046511104 bytes"));
}

// Only the rows that are used take memory on the host.
TEST_F(Cuda, OffsetsBeyond32Bits) {
  constexpr int64_t rows = 3, stride = (1 << 30) + 4;
  kernels::Allocation memory =
      context->backend->allocate(((rows - 1) * stride + 4) * sizeof(float));
  for (int row = 0; row < rows; ++row) {
    float values[4] = {3.0f * row, 3.0f * row, -3.0f * row, -3.0f * row};
    context->backend->upload(static_cast<float *>(memory.get()) + row * stride,
                             values, sizeof(values));
  }
  auto sign = [](int64_t column) { return column < 2 ? 1.0 : -1.0; };

  Tensor normalized(FUSE_F32, {rows, 4});
  FuseLayerNormArgs norm = {
      .x = {memory.get(), FUSE_F32, 2, {rows, 4}, {stride, 1}},
      .out = normalized.view,
      .epsilon = 1e-9f};
  ASSERT_OK(fuseLayerNorm(getContext(), &norm));
  EXPECT_TRUE(normalized.matches([&](const Index &index) {
    return Expected{index[0] ? sign(index[1]) : 0, 1e-6};
  }));

  // With a scale of zero, each result is the mean of the values.
  FuseView far = {
      memory.get(), FUSE_F32, 4, {1, rows, 1, 4}, {0, stride, 0, 1}};
  Tensor out(FUSE_F32, {1, rows, 1, 4});
  FuseAttentionArgs attention = {.q = far, .k = far, .v = far, .out = out.view};
  ASSERT_OK(fuseAttention(getContext(), &attention));
  EXPECT_TRUE(out.matches(
      [&](const Index &index) { return Expected{3 * sign(index[3]), 1e-6}; }));
}

// Aligned rows move in vectors, of which the last is partly beyond the head.
// The tensors are wider than their views, and NaN there.
TEST_F(Cuda, OddHeadsInAlignedRows) {
  constexpr int64_t queries = 17, keys = 131, width = FUSE_MAX_HEAD_SIZE;
  for (auto [type, tolerance] : {std::pair{FUSE_F32, 1e-6}, {FUSE_F16, 1e-3}}) {
    for (int64_t size : {29, 61, 99, 251}) {
      Tensor q(type, {1, queries, 1, width}), k(type, {1, keys, 1, width});
      Tensor v(type, {1, keys, 1, width}), out(type, {1, queries, 1, width});
      for (Tensor *input : {&q, &k, &v})
        input->fill([&](const Index &index) {
          return index[3] < size ? randomReal(-1, 1) : NAN;
        });
      FuseAttentionArgs args = {q.view, k.view, v.view, {}, out.view, 0.25f};
      for (FuseView *view : {&args.q, &args.k, &args.v, &args.out})
        view->sizes[3] = size;
      ASSERT_OK(fuseAttention(getContext(), &args));

      std::vector<double> weights(keys);
      EXPECT_TRUE(out.matches([&](const Index &index) {
        double weighted = 0, total = 0;
        Index query = index, key = index;
        for (key[1] = 0; key[1] < keys; ++key[1]) {
          if (index[3] == 0) {
            double product = 0;
            for (int64_t i = 0; i < size; ++i) {
              query[3] = key[3] = i;
              product += q.at(query) * k.at(key);
            }
            weights[key[1]] = std::exp(args.scale * product);
            key[3] = 0;
          }
          weighted += weights[key[1]] * v.at(key);
          total += weights[key[1]];
        }
        return Expected{weighted / total, tolerance};
      })) << "heads of "
          << size;
    }
  }
}

// Plain TF32 would be wrong by 1e-4, and so would a sum kept in the tensor
// cores. An infinite value must not become NaN when it is split.
TEST_F(Cuda, F32AttentionKeepsItsAccuracyOverManyKeys) {
  constexpr int64_t keys = 8192;
  Tensor q(FUSE_F32, {1, 1, 1, 4}), k(FUSE_F32, {1, keys, 1, 4});
  Tensor v(FUSE_F32, {1, keys, 1, 4}), out(FUSE_F32, {1, 1, 1, 4});
  q.fillRandom();
  k.fillRandom();
  auto value = [](const Index &index) {
    return std::array{1.0002, -7.001, 1e-20, double(INFINITY)}[index[3]];
  };
  v.fill(value);
  FuseAttentionArgs args = {
      .q = q.view, .k = k.view, .v = v.view, .out = out.view, .scale = 1};
  ASSERT_OK(fuseAttention(getContext(), &args));
  EXPECT_TRUE(out.matches([&](const Index &index) {
    double exact = value(index);
    return Expected{exact, std::isinf(exact) ? 0 : 2e-6 * std::abs(exact)};
  }));
}

TEST_F(Cuda, GeneratedCodeWithLibdevice) {
  std::ostringstream ptx;
  ptx << std::ifstream(MATH_LIBRARY_PTX).rdbuf();
  const std::string names[] = {"evaluate"};
  auto code = context->backend->load(ptx.str(), names);

  // More than a block, with arguments that need the long reduction of sin.
  constexpr int64_t count = 300;
  Tensor in(FUSE_F32, {count}), singles(FUSE_F32, {count}),
      doubles(FUSE_F32, {count});
  in.fill([](const Index &index) {
    return randomReal(0, 5) *
           (index[0] % 3 ? 1 : std::ldexp(1, randomInt(-20, 60)));
  });
  double (*references[])(double) = {std::exp,
                                    std::log,
                                    std::erf,
                                    std::tanh,
                                    [](double x) { return std::pow(x, 1.5); },
                                    std::sin,
                                    std::cos};
  for (int64_t function = 0; function < std::ssize(references); ++function) {
    void *pointers[] = {in.view.data, singles.view.data, doubles.view.data};
    code->launch(0, {pointers, {&function, 1}, count});
    for (auto [out, ulps] : {std::pair{&singles, 4}, {&doubles, 0}})
      EXPECT_TRUE(out->matches([&, ulps = ulps](const Index &index) {
        double exact = references[function](in.at(index));
        return Expected{
            exact, std::isinf(exact) ? 0 : ulps * 0x1p-23 * std::abs(exact)};
      })) << "function "
          << function;
  }

  const std::string missing[] = {"absent"};
  EXPECT_THAT(
      [&] { context->backend->load(ptx.str(), missing); },
      testing::ThrowsMessage<runtime::Error>(HasSubstr("kernel 'absent'")));
  EXPECT_THAT([&] { context->backend->load("damaged", names); },
              testing::ThrowsMessage<runtime::Error>(
                  HasSubstr("load the generated PTX")));
}

} // namespace
} // namespace fuse::test

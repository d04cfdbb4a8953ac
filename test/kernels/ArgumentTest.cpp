//===- ArgumentTest.cpp - The C ABI's errors ------------------------------===//

#include "Tensor.h"

#include <gmock/gmock.h>

namespace fuse::test {
namespace {

void expectInvalid(FuseStatus status, const char *message) {
  EXPECT_EQ(status, FUSE_INVALID_ARGUMENT) << message;
  EXPECT_THAT(fuseLastError(), testing::HasSubstr(message));
}

/// Valid arguments, which each case breaks in one way.
template <typename Args>
struct Cases {
  FuseStatus (*kernel)(FuseContext *, const Args *);
  Args valid;

  void expect(const char *message, void (*change)(Args &)) const {
    Args args = valid;
    change(args);
    expectInvalid(kernel(getContext(), &args), message);
  }
};

TEST(Arguments, Context) {
  FuseContext *context;
  FuseContextOptions options = {FUSE_CPU, -1};
  expectInvalid(fuseContextCreate(&options, &context), "threads is -1");
  options.threads = 1000000;
  expectInvalid(fuseContextCreate(&options, &context), "expected 0 to 1024");
  expectInvalid(fuseContextCreate(nullptr, &context), "options is null");
  expectInvalid(fuseGemm(getContext(), nullptr), "args is null");
  FuseAttentionArgs args = {};
  expectInvalid(fuseAttention(nullptr, &args), "context is null");
}

TEST(Arguments, Gemm) {
  Tensor a(FUSE_F32, {2, 3}), b(FUSE_F32, {3, 4}), bias(FUSE_F32, {4});
  Tensor out(FUSE_F32, {2, 4});
  Cases<FuseGemmArgs> cases{fuseGemm,
                            {a.view, b.view, nullptr, bias.view, out.view}};
  ASSERT_OK(fuseGemm(getContext(), &cases.valid));
  cases.expect("a must have type float32, float16 or bfloat16",
               [](auto &args) { args.a.type = FUSE_I32; });
  cases.expect("b has type float16, expected float32",
               [](auto &args) { args.b.type = FUSE_F16; });
  cases.expect("a has rank 9", [](auto &args) { args.a.rank = 9; });
  cases.expect("a has rank 1", [](auto &args) { args.a.rank = 1; });
  cases.expect("a has no data", [](auto &args) { args.a.data = nullptr; });
  cases.expect("a is not aligned", [](auto &args) {
    args.a.data = static_cast<char *>(args.a.data) + 2;
  });
  cases.expect("a has a negative", [](auto &args) { args.a.strides[0] = -3; });
  cases.expect("too large", [](auto &args) { args.a.sizes[0] = INT64_MAX; });
  cases.expect("b has shape [2, 4], expected [3, 4]",
               [](auto &args) { args.b.sizes[0] = 2; });
  cases.expect("b has strides [3, 1] for shape [3, 4]",
               [](auto &args) { args.b.strides[0] = 3; });
  cases.expect("out has strides [5, 1]",
               [](auto &args) { args.out.strides[0] = 5; });
  cases.expect("bias has shape [3], expected [4]",
               [](auto &args) { args.bias.sizes[0] = 3; });

  FusePackedMatrix *packed;
  expectInvalid(fusePackMatrix(getContext(), &bias.view, &packed),
                "has rank 1, expected 2");
  ASSERT_OK(fusePackMatrix(getContext(), &out.view, &packed));
  cases.valid.packedB = packed;
  cases.expect("b has shape [3, 4], expected [2, 4]", [](auto &) {});
  cases.expect("packedB has type float32, expected float16", [](auto &args) {
    args.b.sizes[0] = 2;
    args.a.type = args.b.type = FUSE_F16;
  });
  fusePackedMatrixDestroy(packed);
}

TEST(Arguments, Attention) {
  Tensor in(FUSE_F32, {1, 2, 3, 4}), out(FUSE_F32, {1, 2, 3, 4});
  Cases<FuseAttentionArgs> cases{fuseAttention,
                                 {in.view, in.view, in.view, {}, out.view, 1}};
  ASSERT_OK(fuseAttention(getContext(), &cases.valid));
  cases.expect("v has shape [1, 1, 3, 4], expected [1, 2, 3, 4]",
               [](auto &args) { args.v.sizes[1] = 1; });
  cases.expect("expected a last stride of 1",
               [](auto &args) { args.k.strides[3] = 2; });
  cases.expect("bias has shape [1, 2, 3, 4], expected [1, 3, 2, 2]",
               [](auto &args) { args.bias = args.q; });
  cases.expect("expected no two elements to overlap",
               [](auto &args) { args.out.strides[1] = 11; });
  cases.expect("the head size is 257, expected at most 256",
               [](auto &args) { args.q.sizes[3] = args.k.sizes[3] = 257; });
}

TEST(Arguments, AttentionHeadsAndSteps) {
  Tensor q(FUSE_F16, {1, 2, 4, 8}), k(FUSE_F16, {1, 3, 2, 8});
  Tensor out(FUSE_F16, {1, 2, 4, 8});
  Tensor value(FUSE_F32, {1, 4, 2, 3}), condition(FUSE_BOOL, {1, 4, 2, 3});
  const FuseMaskStep validStep = {
      .value = value.view, .addend = value.view, .condition = condition.view};
  FuseMaskStep steps[FUSE_MAX_MASK_STEPS];
  std::ranges::fill(steps, validStep);
  Cases<FuseAttentionArgs> cases{fuseAttention,
                                 {.q = q.view,
                                  .k = k.view,
                                  .v = k.view,
                                  .out = out.view,
                                  .steps = steps,
                                  .numSteps = FUSE_MAX_MASK_STEPS}};
  ASSERT_OK(fuseAttention(getContext(), &cases.valid));
  cases.expect("q has rank 3, expected 4 or 5", [](auto &args) {
    args.q.rank = 3;
    args.q.strides[2] = 1;
  });
  cases.expect("k has rank 5, expected 4", [](auto &args) { args.k.rank = 5; });
  cases.expect("q has 4 heads, expected a multiple of k's 3",
               [](auto &args) { args.k.sizes[2] = 3; });
  cases.expect("q has 4 heads, expected a multiple of k's 0",
               [](auto &args) { args.k.sizes[2] = 0; });
  cases.expect("v has shape [1, 3, 1, 8], expected [1, 3, 2, 8]",
               [](auto &args) { args.v.sizes[2] = 1; });
  cases.expect("there are -1 steps", [](auto &args) { args.numSteps = -1; });
  cases.expect("there are 13 steps, expected 0 to 12",
               [](auto &args) { ++args.numSteps; });
  cases.expect("there are 12 steps, expected 0 to 11",
               [](auto &args) { args.bias = args.steps[0].value; });
  cases.expect("steps is null", [](auto &args) { args.steps = nullptr; });

  auto expect = [&](const char *message, void (*change)(FuseMaskStep &)) {
    change(steps[1] = validStep);
    cases.expect(message, [](auto &) {});
  };
  expect("step 1 has the unknown op 9",
         [](auto &step) { step.op = static_cast<FuseMaskOp>(9); });
  expect("step 1 must round to", [](auto &step) { step.roundTo = FUSE_F64; });
  expect("step 1 has an addend but no value",
         [](auto &step) { step.value = {}; });
  expect("step 1's value has type bfloat16, expected float16",
         [](auto &step) { step.value.type = FUSE_BF16; });
  expect("step 1's addend has shape [1, 4, 1, 3], expected [1, 4, 2, 3]",
         [](auto &step) { step.addend.sizes[2] = 1; });
  expect("step 1's condition must have type bool",
         [](auto &step) { step.condition = step.value; });
  expect("step 1's condition has no data",
         [](auto &step) { step.condition.data = nullptr; });
}

TEST(Arguments, LayerNorm) {
  Tensor x(FUSE_F32, {2, 3}), out(FUSE_F32, {2, 3});
  Cases<FuseLayerNormArgs> cases{fuseLayerNorm, {.x = x.view, .out = out.view}};
  ASSERT_OK(fuseLayerNorm(getContext(), &cases.valid));
  cases.expect("scale has shape [2, 3], expected [3]",
               [](auto &args) { args.scale = args.x; });
  cases.expect("bias has shape [2, 3], expected [3]",
               [](auto &args) { args.bias = args.x; });
  cases.expect("residual has no data", [](auto &args) {
    args.residual = args.x;
    args.residual.data = nullptr;
  });
  cases.expect("out has strides [0, 1]",
               [](auto &args) { args.out.strides[0] = 0; });
}

} // namespace
} // namespace fuse::test

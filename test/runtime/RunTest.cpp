//===- RunTest.cpp - Running plans ----------------------------------------===//

#include "PlanBuilder.h"

#include <cmath>
#include <numeric>

namespace fuse::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

HostTensor asTensor(const Floats &values, std::vector<int64_t> sizes = {}) {
  if (sizes.empty())
    sizes = {std::ssize(values)};
  return {FUSE_F32, sizes, values.data()};
}

Floats countFrom(float first, size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

struct Running : testing::Test, PlanBuilder {
  /// "y" is "x" after `steps` increments.
  void addChain(int steps) {
    uint32_t n = symbol("n");
    View value = input("x", {n});
    for (int i = 1; i <= steps; ++i) {
      View next = i < steps ? buffer(Buffer::TEMPORARY, {n}) : output("y", {n});
      call(Increment, {value, next}, n);
      value = next;
    }
  }
};

TEST_F(Running, ShapesAndAddressesChangeBetweenRuns) {
  addChain(5);
  Program program = load();
  EXPECT_THAT(program.getInputNames(), ElementsAre("x"));
  EXPECT_THAT(program.getOutputNames(), ElementsAre("y"));
  std::vector<Floats> inputs;
  for (size_t size : {3, 3, 200001, 1, 1, 200001}) {
    float first = inputs.size();
    inputs.push_back(countFrom(first, size));
    EXPECT_EQ(getValues(run(program, {asTensor(inputs.back())})[0]),
              countFrom(first + 5, size));
  }
}

TEST_F(Running, AnOutputCanBeTheNextInput) {
  uint32_t n = symbol("n"), twice = combine(Size::ADD, n, n);
  View x = input("x", {n}), y = output("y", {twice}), upper = y;
  upper.set_offset(n);
  call(Increment, {x, y}, n);
  call(Increment, {x, upper}, n);
  Program program = load();

  // The arena grows with each of these runs.
  Floats start(100, 0);
  std::vector<HostTensor> values = {asTensor(start)};
  for (int i = 0; i < 3; ++i)
    values = program.run(values);
  EXPECT_EQ(getValues(values[0]), Floats(800, 3));
  values[0].sizes = {400};
  EXPECT_EQ(getValues(program.run(values)[0]), Floats(800, 4));
}

TEST_F(Running, AnEarlyOutputSurvivesLaterSteps) {
  addChain(1);
  uint32_t n = plan.inputs(0).sizes(0);
  View value = plan.steps(0).generated().pointers(1);
  for (int i = 0; i < 3; ++i) {
    View next = buffer(Buffer::TEMPORARY, {n});
    call(Increment, {value, next}, n);
    value = next;
  }
  Program program = load();
  EXPECT_THAT(getValues(run(program, {asTensor({1, 2})})[0]),
              ElementsAre(2, 3));
}

TEST_F(Running, EachProgramKeepsItsOwnCode) {
  std::vector<std::unique_ptr<Program>> programs;
  for (int i = 0; i < 6; ++i) {
    PlanBuilder other(i % 2 ? TEST_CODE_2 : TEST_CODE_1);
    uint32_t one = other.constant(1);
    other.call(Increment, {other.input("x", {one}), other.output("y", {one})},
               one);
    programs.push_back(std::make_unique<Program>(other.getImage(), 1));
  }
  for (int i = 0; i < 6; ++i)
    EXPECT_THAT(getValues(run(*programs[i], {asTensor({0})})[0]),
                ElementsAre(1 + i % 2));
}

TEST_F(Running, Gemm) {
  uint32_t m = symbol("m"), two = constant(2);
  View x = input("x", {m, two}), hidden = buffer(Buffer::TEMPORARY, {m, two});
  plan::Gemm &first = gemm(x, weight({two, two}, {1, 2, 3, 4}), hidden);
  *first.mutable_bias() = weight({two}, {-10, 1});
  first.set_activation(FUSE_ACTIVATION_RELU);
  View transposed = x;
  transposed.mutable_sizes()->SwapElements(0, 1);
  transposed.mutable_strides()->SwapElements(0, 1);
  gemm(hidden, transposed, output("y", {m, m}));

  Program program = load();
  HostTensor y = run(program, {asTensor({1, 0, 2, 3}, {2, 2})})[0];
  EXPECT_THAT(y.sizes, ElementsAre(2, 2));
  EXPECT_THAT(getValues(y), ElementsAre(0, 9, 1, 53));
}

TEST_F(Running, Attention) {
  uint32_t one = constant(1), two = constant(2);
  plan::Attention &step = *addStep().mutable_attention();
  *step.mutable_q() = input("q", {one, two, one, one});
  *step.mutable_k() = weight({one, two, one, one}, {0, 1});
  *step.mutable_v() = weight({one, two, one, one}, {0, 10});
  *step.mutable_bias() =
      weight({one, one, two, two}, {0, -1, -INFINITY, -INFINITY});
  *step.mutable_out() = output("out", {one, two, one, one});
  step.set_scale(0.5);
  step.set_nan_guard(true);
  Program program = load();
  EXPECT_THAT(getValues(run(program, {asTensor({2, 2}, {1, 2, 1, 1})})[0]),
              ElementsAre(5, 0));
}

// With a scale of zero, a result is the mean of the values that it sees.
TEST_F(Running, AttentionWithMaskSteps) {
  uint32_t zero = constant(0), one = constant(1), two = constant(2);
  uint32_t keys = symbol("keys");
  auto asKeyVector = [&](View view) {
    Shape sizes = {one, one, two, keys}, strides = {zero, zero, zero, one};
    view.mutable_sizes()->Assign(sizes.begin(), sizes.end());
    view.mutable_strides()->Assign(strides.begin(), strides.end());
    return view;
  };
  // The arena must not give these two the same memory.
  View value = buffer(Buffer::TEMPORARY, {keys});
  View addend = buffer(Buffer::TEMPORARY, {keys});
  View v = input("v", {one, keys, one, one});
  call(Increment, {input("value", {keys}), value}, keys);
  call(Increment, {input("addend", {keys}), addend}, keys);

  plan::Attention &step = *addStep().mutable_attention();
  *step.mutable_q() = weight({one, two, one, one}, {0, 0});
  *step.mutable_k() = *step.mutable_v() = v;
  *step.mutable_out() = output("out", {one, two, one, one});
  plan::MaskStep &sum = *step.add_steps(), &padding = *step.add_steps();
  *sum.mutable_value() = asKeyVector(value);
  *sum.mutable_addend() = asKeyVector(addend);
  *padding.mutable_condition() = asKeyVector(input("live", {keys}, FUSE_BOOL));
  padding.set_negated(true);
  plan::MaskStep &future = *step.add_steps();
  future.set_first(combine(Size::ADD, keys, constant(-1)));
  for (plan::MaskStep *fill : {&padding, &future}) {
    fill->set_op(FUSE_MASK_FILL);
    fill->set_constant(-INFINITY);
  }

  Program program = load();
  Floats values = {2, 4, 8, 16, 32};
  Floats first = {-INFINITY, -1, -1, -1, -1},
         second = {-1, -INFINITY, -1, -1, -1};
  auto attend = [&](const bool *live) {
    return getValues(run(program, {asTensor(values, {1, 5, 1, 1}),
                                   asTensor(first),
                                   asTensor(second),
                                   {FUSE_BOOL, {5}, live}})[0]);
  };
  bool all[] = {true, true, true, true, true};
  bool some[] = {true, true, false, true, true};
  EXPECT_THAT(attend(all), Pointwise(FloatNear(1e-5), Floats{12, 56.0 / 3}));
  EXPECT_THAT(attend(some), ElementsAre(16, 24));

  auto expectInvalid = [&](const char *message) {
    expectError(FUSE_INVALID_ARGUMENT, message, [&] { load(); });
  };
  future.set_last(999);
  expectInvalid("size 999 is out of range");
  padding.set_round_to(13);
  expectInvalid("element type 13 is out of range");
  sum.set_op(9);
  expectInvalid("mask op 9 is out of range");
  sum.mutable_addend()->set_buffer(99);
  expectInvalid("buffer 99 is out of range");
}

TEST_F(Running, LayerNorm) {
  uint32_t one = constant(1), two = constant(2);
  plan::LayerNorm &step = *addStep().mutable_layer_norm();
  *step.mutable_x() = input("x", {one, two});
  *step.mutable_residual() = weight({one, two}, {1, 2});
  *step.mutable_scale() = weight({two}, {2, 4});
  *step.mutable_shift() = weight({two}, {10, 20});
  *step.mutable_out() = output("out", {one, two});
  *step.mutable_sum() = output("sum", {one, two});
  step.set_epsilon(3);
  Program program = load();
  std::vector<HostTensor> outputs = run(program, {asTensor({0, 1}, {1, 2})});
  EXPECT_THAT(getValues(outputs[0]), Pointwise(FloatNear(1e-5), Floats{9, 22}));
  EXPECT_THAT(getValues(outputs[1]), ElementsAre(1, 3));
}

TEST_F(Running, RmsNormWithBias) {
  uint32_t one = constant(1), two = constant(2);
  plan::LayerNorm &step = *addStep().mutable_layer_norm();
  *step.mutable_x() = input("x", {one, two});
  *step.mutable_bias() = weight({two}, {1, 6});
  *step.mutable_out() = output("out", {one, two});
  step.set_rms(true);
  Program program = load();
  EXPECT_THAT(getValues(run(program, {asTensor({0, 1}, {1, 2})})[0]),
              Pointwise(FloatNear(1e-6), Floats{0.2, 1.4}));
}

TEST_F(Running, EmptyTensors) {
  uint32_t zero = constant(0), two = constant(2);
  View x = input("x", {two, zero});
  gemm(x, weight({zero, two}, {}), output("zeros", {two, two}));
  gemm(weight({two, two}, {1, 2, 3, 4}), x, output("empty", {two, zero}));
  call(GetAddress, {x, x}, zero);
  Program program = load();
  std::vector<HostTensor> outputs = run(program, {{FUSE_F32, {2, 0}, nullptr}});
  EXPECT_EQ(getValues(outputs[0]), Floats(4, 0));
  EXPECT_THAT(outputs[1].sizes, ElementsAre(2, 0));
}

TEST_F(Running, SizeArithmetic) {
  uint32_t n = symbol("n"), minusTwo = constant(-2), five = constant(5);
  input("x", {n});
  uint32_t product = combine(Size::MULTIPLY, n, minusTwo);
  call(CopyScalars, {output("y", {five}, FUSE_I64)}, five,
       {combine(Size::ADD, n, minusTwo), combine(Size::MIN, n, five),
        combine(Size::FLOOR_DIVIDE, n, minusTwo),
        combine(Size::FLOOR_DIVIDE, product, five),
        combine(Size::FLOOR_DIVIDE, product, minusTwo)});
  Program program = load();
  EXPECT_THAT(getValues<int64_t>(run(program, {asTensor(Floats(7))})[0]),
              ElementsAre(5, 5, -4, -3, 7));
}

TEST_F(Running, AFaultFailsOnlyItsOwnRun) {
  uint32_t n = symbol("n"), two = constant(2);
  plan.add_faults("another fault");
  plan.add_faults("an index is out of range");
  call(Gather,
       {weight({two}, {10, 20}), input("ids", {n}, FUSE_I64), output("y", {n}),
        buffer(Buffer::FAULTS, {two}, FUSE_I32)},
       n, {two});
  Program program = load();
  int64_t ids[] = {1, 0, 2};
  expectError(FUSE_INVALID_ARGUMENT, "an index is out of range",
              [&] { run(program, {{FUSE_I64, {3}, ids}}); });
  EXPECT_THAT(getValues(run(program, {{FUSE_I64, {2}, ids}})[0]),
              ElementsAre(20, 10));
}

TEST_F(Running, EachRunAdvancesTheRandomState) {
  uint32_t two = constant(2);
  call(GetAddress,
       {buffer(Buffer::RANDOM_STATE, {two}, FUSE_I64),
        output("address", {}, FUSE_I64)},
       constant(1));
  Program program = load();
  auto runForState = [&] {
    const auto *state = getValues<const uint64_t *>(run(program, {})[0])[0];
    return std::vector(state, state + 2);
  };
  EXPECT_THAT(runForState(), ElementsAre(0, 0));
  EXPECT_THAT(runForState(), ElementsAre(0, 1));
  program.setRandomState({.seed = 5, .step = 9});
  EXPECT_THAT(runForState(), ElementsAre(5, 9));
  EXPECT_THAT(runForState(), ElementsAre(5, 10));
}

TEST_F(Running, WrongInputs) {
  uint32_t batch = symbol("batch"), sequence = symbol("sequence");
  input("ids", {batch, sequence}, FUSE_I64);
  input("mask", {batch, sequence});
  input("past", {combine(Size::ADD, sequence, constant(1)), constant(4)});
  plan::Check &check = *plan.add_checks();
  check.set_text("sequence <= 512");
  check.set_size(combine(Size::ADD, constant(512),
                         combine(Size::MULTIPLY, sequence, constant(-1))));
  Program program = load();

  int64_t data[1];
  std::vector<HostTensor> valid = {{FUSE_I64, {2, 11}, data},
                                   {FUSE_F32, {2, 11}, data},
                                   {FUSE_F32, {12, 4}, data}};
  auto expect = [&](FuseStatus status, const char *message, size_t index,
                    const HostTensor &input) {
    program.run(valid);
    std::vector<HostTensor> inputs = valid;
    inputs[index] = input;
    expectError(status, message, [&] { program.run(inputs); });
  };
  expect(FUSE_INVALID_ARGUMENT, "input 'ids' has type float32, expected int64",
         0, valid[1]);
  expect(FUSE_INVALID_ARGUMENT, "input 'mask' has no data", 1,
         {FUSE_F32, {2, 11}, nullptr});
  expect(FUSE_INVALID_ARGUMENT, "input 'mask' is not aligned", 1,
         {FUSE_F32, {2, 11}, reinterpret_cast<char *>(data) + 1});
  expect(FUSE_SHAPE_MISMATCH,
         "input 'ids' has shape [22], expected [batch, sequence]", 0,
         {FUSE_I64, {22}, data});
  expect(FUSE_SHAPE_MISMATCH,
         "expected [batch, sequence] with batch at least 1", 0,
         {FUSE_I64, {0, 11}, data});
  expect(FUSE_SHAPE_MISMATCH,
         "input 'mask' has shape [2, 12], expected [batch, sequence] with "
         "sequence = 11 from input 'ids'",
         1, {FUSE_F32, {2, 12}, data});
  expect(FUSE_SHAPE_MISMATCH, "has shape [12, 5], expected [sequence + 1, 4]",
         2, {FUSE_F32, {12, 5}, data});
  expectError(FUSE_INVALID_ARGUMENT,
              "got 1 inputs, expected 3: [ids, mask, past]",
              [&] { run(program, {valid[0]}); });

  auto runWith = [&](int64_t batch, int64_t sequence) {
    valid[0].sizes = valid[1].sizes = {batch, sequence};
    valid[2].sizes[0] = sequence + 1;
    program.run(valid);
  };
  runWith(1, 512);
  expectError(FUSE_SHAPE_MISMATCH,
              "the program needs sequence <= 512, which fails with sequence = "
              "513 from input 'ids'",
              [&] { runWith(1, 513); });
  expectError(FUSE_SHAPE_MISMATCH, "overflows", [&] { runWith(INT64_MAX, 2); });
  expectError(FUSE_OUT_OF_MEMORY, "a tensor would take",
              [&] { runWith(int64_t{1} << 50, 2); });
  runWith(1, 512);
}

} // namespace
} // namespace fuse::test

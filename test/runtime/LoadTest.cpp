//===- LoadTest.cpp - Program files, weights and invalid plans ------------===//

#include "PlanBuilder.h"

#include <filesystem>

namespace fuse::test {
namespace {

using testing::ElementsAre;

struct Loading : testing::Test, PlanBuilder {
  ~Loading() override { std::filesystem::remove(path); }

  /// y = x * b
  void addProduct(const View &b) {
    uint32_t m = symbol("m");
    gemm(input("x", {m, two}), b, output("y", {m, two}));
  }

  static std::vector<HostTensor> runProduct(Program &program) {
    float x[] = {1, 10};
    return run(program, {{FUSE_F32, {1, 2}, x}});
  }

  void addAddressOutput(const View &view) {
    call(GetAddress, {view, output("address", {}, FUSE_I64)}, constant(1));
  }

  std::string serialize() const {
    std::string bytes;
    writeImage(getImage(), [&](std::string_view piece) { bytes += piece; });
    return bytes;
  }

  runtime::Image readBack(const std::string &bytes) const {
    std::filesystem::remove(path);
    std::ofstream(path, std::ios::binary) << bytes;
    return runtime::readImage(path);
  }

  const uint32_t two = constant(2);
  const std::string path =
      testing::TempDir() + "fuse-program-" + std::to_string(getpid());
};

TEST_F(Loading, AProgramFileRunsWithItsWeightsInPlace) {
  addProduct(weight({two, two}, {1, 2, 3, 4}, /*misalignment=*/1));
  addAddressOutput(weight({two}, {5, 6}, /*misalignment=*/3));
  EXPECT_TRUE(runtime::isImage(serialize()));
  runtime::Image image = readBack(serialize());
  EXPECT_EQ(getDevice(image), FUSE_CPU);
  EXPECT_EQ(image.weights, weights);
  const void *mapped = image.weights[1].data();

  Program program(std::move(image), /*threads=*/0);
  std::vector<HostTensor> outputs = runProduct(program);
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(31, 42));
  const float *used = getValues<const float *>(outputs[1])[0];
  EXPECT_EQ(used, mapped);
  EXPECT_EQ(used[1], 6);
}

TEST_F(Loading, BadFiles) {
  plan.clear_functions();
  plan.clear_code();
  addProduct(weight({two, two}, {1, 2, 3, 4}));
  std::string bytes = serialize();
  auto expect = [&](const char *message, const std::string &file) {
    expectError(FUSE_INVALID_ARGUMENT, message, [&] { readBack(file); });
  };
  size_t planEnd = bytes.find(getImage().plan) + getImage().plan.size();
  for (size_t i = 0; i < bytes.size(); ++i) {
    expect(i < 8 ? "is not a Fuse program" : "is truncated",
           bytes.substr(0, i));
    std::string damaged = bytes;
    damaged[i] ^= 2;
    if (i == 8)
      expect("has format version 0, expected 1 to 2", damaged);
    else if (i >= 16 && i < planEnd)
      expect("damaged", damaged);
  }
  expect("goes on after its last weight", bytes + "x");
  expectError(FUSE_INVALID_ARGUMENT, "No such file",
              [&] { runtime::readImage(path + "-missing"); });
  expectError(FUSE_INVALID_ARGUMENT, "is not a Fuse program",
              [&] { runtime::readImage(testing::TempDir()); });
}

// Version 2 only adds fields to the plan, and the checksum omits the version.
TEST_F(Loading, FormatVersions) {
  addProduct(weight({two, two}, {1, 2, 3, 4}));
  std::string bytes = serialize();
  char &version = bytes[8];
  EXPECT_EQ(version, 2);
  version = 1;
  Program program(readBack(bytes), /*threads=*/0);
  EXPECT_THAT(getValues(runProduct(program)[0]), ElementsAre(31, 42));
  version = 3;
  expectError(FUSE_INVALID_ARGUMENT, "has format version 3, expected 1 to 2",
              [&] { readBack(bytes); });
}

TEST_F(Loading, MisalignedWeights) {
  addProduct(weight({two, two}, {1, 2, 3, 4}, /*misalignment=*/1));
  addAddressOutput(weight({two}, {5, 6}, /*misalignment=*/2));
  Program program = load();
  EXPECT_EQ(storage.use_count(), 1);
  std::vector<HostTensor> outputs = runProduct(program);
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(31, 42));
  const float *copy = getValues<const float *>(outputs[1])[0];
  EXPECT_EQ(reinterpret_cast<uintptr_t>(copy) % sizeof(float), 0u);
  EXPECT_EQ(copy[1], 6);
}

TEST_F(Loading, InitRunsOnceAndItsSourcesAreDropped) {
  isInit = true;
  View source = weight({two, two}, {1, 2, 3, 4});
  View middle = buffer(Buffer::CONSTANT, {two, two});
  View last = buffer(Buffer::CONSTANT, {two, two});
  call(Increment, {source, middle}, constant(4));
  gemm(middle, source, last);
  isInit = false;
  addProduct(last);
  Program program = load();
  EXPECT_EQ(storage.use_count(), 1);
  storage->clear();
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(getValues(runProduct(program)[0]), ElementsAre(201, 296));
}

TEST_F(Loading, OneWeightPackedInTwoWaysAndReadDirectly) {
  View b = weight({two, two}, {1, 2, 3, 4}), transposed = b;
  transposed.mutable_strides()->SwapElements(0, 1);
  addProduct(b);
  gemm(b, transposed, output("gram", {two, two}));
  Program program = load();
  EXPECT_EQ(storage.use_count(), 2);
  std::vector<HostTensor> outputs = runProduct(program);
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(31, 42));
  EXPECT_THAT(getValues(outputs[1]), ElementsAre(5, 11, 11, 25));
}

TEST_F(Loading, AWeightWhoseViewDependsOnTheShape) {
  View b = weight({two, two}, {1, 2, 3, 4});
  b.set_sizes(0, symbol("k"));
  gemm(input("x", {constant(1), b.sizes(0)}), b,
       output("y", {constant(1), two}));
  Program program = load();
  EXPECT_THAT(getValues(runProduct(program)[0]), ElementsAre(31, 42));
  float x[] = {2, 0, 0};
  EXPECT_THAT(getValues(run(program, {{FUSE_F32, {1, 1}, x}})[0]),
              ElementsAre(2, 4));
  expectError(FUSE_INVALID_ARGUMENT, "a view of shape [3, 2] does not fit",
              [&] { run(program, {{FUSE_F32, {1, 3}, x}}); });
}

TEST_F(Loading, InvalidPlans) {
  addProduct(weight({two, two}, {1, 2, 3, 4}));
  addAddressOutput(weight({two}, {5, 6}));
  auto expect = [&](const char *message, const std::function<void()> &change,
                    FuseStatus status = FUSE_INVALID_ARGUMENT) {
    plan::Plan valid = plan;
    change();
    expectError(status, message, [&] {
      Program program = load();
      runProduct(program);
    });
    plan = valid;
  };
  auto product = [&] { return plan.mutable_steps(0)->mutable_gemm(); };
  auto generated = [&] { return plan.mutable_steps(1)->mutable_generated(); };

  expect("device 2 is out of range", [&] { plan.set_device(2); });
  expect("size operand 999", [&] { combine(Size::ADD, 999, two); });
  expect("no input gives the symbol 'free'", [&] { symbol("free"); });
  expect("buffer 99 is", [&] { product()->mutable_a()->set_buffer(99); });
  expect("element type 13", [&] { product()->mutable_a()->set_type(13); });
  expect("size 999 is", [&] { generated()->add_scalars(999); });
  expect("function 4 is", [&] { generated()->set_function(4); });
  expect("activation 9", [&] { product()->set_activation(9); });
  expect("2 sizes and 0 strides",
         [&] { product()->mutable_a()->clear_strides(); });
  expect("unknown kind", [&] { addStep(); });
  expect("2 weights, expected 3", [&] { buffer(Buffer::WEIGHT, {two}); });
  expect("random state is too small",
         [&] { buffer(Buffer::RANDOM_STATE, {two}); });
  expect("more than one buffer for the random state", [&] {
    buffer(Buffer::RANDOM_STATE, {two}, FUSE_I64);
    buffer(Buffer::RANDOM_STATE, {two}, FUSE_I64);
  });
  expect("buffer kind 7 is out of range",
         [&] { buffer(static_cast<Buffer::Kind>(7), {two}); });
  expect("has 16 bytes, expected 2",
         [&] { plan.mutable_buffers(product()->b().buffer())->set_size(two); });
  expect("writes to a WEIGHT buffer",
         [&] { *product()->mutable_out() = product()->b(); });
  expect("an init step uses", [&] { *plan.add_init() = plan.steps(0); });
  expect("no init step writes", [&] {
    *product()->mutable_b() = buffer(Buffer::CONSTANT, {two, two});
  });
  expect("does not fit buffer",
         [&] { product()->mutable_a()->set_offset(two); });
  expect("starts outside",
         [&] { generated()->mutable_pointers(0)->set_offset(constant(-1)); });
  expect("'y' of shape [1, 2, 2] does not fit",
         [&] { plan.mutable_outputs(0)->add_sizes(two); });
  expect("gemm: b has type float16",
         [&] { product()->mutable_b()->set_type(FUSE_F16); });
  expect("no function 'missing'", [&] { plan.add_functions("missing"); });
  expect(
      "divides by zero",
      [&] {
        generated()->set_count(combine(Size::FLOOR_DIVIDE, two, constant(0)));
      },
      FUSE_SHAPE_MISMATCH);
  expect(
      "compiled for 'sm_80', which this CPU cannot run",
      [&] { plan.set_target("sm_80"); }, FUSE_DEVICE_ERROR);
  expect(
      "cannot load the generated code", [&] { plan.set_code("no code"); },
      FUSE_DEVICE_ERROR);
  expectError(FUSE_INVALID_ARGUMENT, "cannot be decoded",
              [] { Program({.plan = "\xff"}, 1); });
}

} // namespace
} // namespace fuse::test

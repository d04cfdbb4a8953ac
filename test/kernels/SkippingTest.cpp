//===- SkippingTest.cpp - Hidden tiles cost nothing and change nothing ----===//

#include "AttentionFixture.h"
#include "cpu/Kernels.h"

namespace fuse::test {
namespace {

/// The scores that the CPU computes, or the matrix products that the simulated
/// device executes. A real GPU gives zero.
int64_t countWork(const Problem &problem) {
  Tensor out = problem.makeOutput();
  std::vector<FuseMaskStep> steps;
  FuseAttentionArgs args = problem.getArgs(out, steps);
  if (isCpu()) {
    kernels::cpu::Team team(3);
    return kernels::cpu::attention(args, team);
  }
  setenv("FUSE_SIM_TRACE", "1", 1);
  testing::internal::CaptureStderr();
  EXPECT_EQ(fuseAttention(getContext(), &args), FUSE_OK);
  std::string log = testing::internal::GetCapturedStderr();
  unsetenv("FUSE_SIM_TRACE");
  std::string_view label = "sim: mma ";
  size_t found = log.find(label);
  return found == log.npos ? 0 : std::stoll(log.substr(found + label.size()));
}

constexpr int64_t length = 256;

class Skipping : public AttentionFixture {
protected:
  Problem makeProblem() const {
    Problem problem(type, {1, 1, length, length, 4, 2});
    problem.makeProductsExact();
    return problem;
  }

  /// A vector that is `live` for the keys in [begin, end).
  static Tensor makeKeyVector(const Problem &problem, FuseElementType type,
                              int64_t begin, int64_t end, double live,
                              double hidden) {
    Tensor vector = problem.makeScores(type, {.broadcast = {1, 2}});
    vector.fill([&](const Index &index) {
      return index[3] >= begin && index[3] < end ? live : hidden;
    });
    return vector;
  }

  /// `causal` is the share of a triangle, with the tiles on its diagonal.
  static constexpr double causal = 0.625;

  void expectShareOfWork(const Problem &problem, double most) {
    check(problem);
    if (!unmaskedWork)
      unmaskedWork = countWork(makeProblem());
    if (!unmaskedWork && !isCpu())
      GTEST_SKIP() << "only the simulated device counts its instructions";
    int64_t work = countWork(problem);
    EXPECT_GT(work, 0);
    EXPECT_LE(work, most * unmaskedWork);
  }

private:
  int64_t unmaskedWork = 0;
};

TEST_P(Skipping, CausalConstant) {
  for (float hidden : {-INFINITY, float(getLowest()), -1e4f}) {
    Problem problem = makeProblem();
    problem.addStep(FUSE_MASK_ADD, hidden, type).inBand(1);
    expectShareOfWork(problem, causal);
  }
}

TEST_P(Skipping, PaddingOnBothSides) {
  Problem problem = makeProblem();
  problem.bias.emplace(makeKeyVector(problem, type, 130, 190, 0, -1e4));
  expectShareOfWork(problem, 0.25);
}

// The first rows see no key, and are uniform over all of them.
TEST_P(Skipping, CausalWithLeftPadding) {
  Problem problem = makeProblem();
  problem.addStep(FUSE_MASK_ADD)
      .inBand(INT64_MIN, 0)
      .value.emplace(makeKeyVector(problem, FUSE_F32, 64, length, 0, -1e30));
  problem.addStep(FUSE_MASK_ADD, -1e30).inBand(1);
  expectShareOfWork(problem, causal);
}

TEST_P(Skipping, BooleanPaddingAndTriangle) {
  Problem problem = makeProblem();
  problem.addStep(FUSE_MASK_FILL, -INFINITY).inBand(1);
  problem.addStep(FUSE_MASK_FILL, -INFINITY)
      .condition.emplace(makeKeyVector(problem, FUSE_BOOL, 128, length, 0, 1));
  problem.nanGuard = true;
  expectShareOfWork(problem, causal / 3);
}

TEST_P(Skipping, DenseMaskThatMultipliesAndSubtracts) {
  Problem problem = makeProblem();
  auto addTriangle = [&](FuseMaskOp op, double past, double future) {
    problem.addStep(op, 0, type)
        .value.emplace(problem.makeScores(type))
        .fill([&](const Index &index) {
          return index[3] <= index[2] ? past : future;
        });
  };
  addTriangle(FUSE_MASK_MULTIPLY, 1, 0);
  addTriangle(FUSE_MASK_SUBTRACT, 0, 1e4);
  expectShareOfWork(problem, causal);
}

TEST_P(Skipping, RelativeBiasPlusPadding) {
  Problem problem = makeProblem();
  Step &step = problem.addStep(FUSE_MASK_ADD, 0, type);
  step.value.emplace(problem.makeScores(type)).fillRandom(-5, 5);
  step.addend.emplace(makeKeyVector(problem, type, 0, 128, 0, getLowest()));
  expectShareOfWork(problem, 0.5);
}

// Each of these makes one key count in a tile that looks hidden.
TEST_P(Skipping, KeysThatOnlyLookHidden) {
  struct Case {
    Tensor Problem::*tensor;
    double element, hidden;
  };
  for (Case next : {Case{&Problem::k, 32768, -1e4},
                    {&Problem::q, 32768, -1e4},
                    {&Problem::k, NAN, -INFINITY},
                    {&Problem::k, INFINITY, -INFINITY},
                    {&Problem::v, NAN, -INFINITY},
                    {&Problem::v, INFINITY, -1e4},
                    {&Problem::v, 32768, -16}}) {
    // The second head must not inherit the first one's bounds.
    Problem problem(type, {1, 2, 150, 150, 1, 2});
    problem.makeProductsExact();
    Tensor &tensor = problem.*next.tensor;
    tensor.fill([&](const Index &index) {
      return index == Index{0, 149, 1, 0} ? next.element : tensor.at(index);
    });
    problem.bias.emplace(
        makeKeyVector(problem, FUSE_F32, 0, 5, 0, next.hidden));
    // An f16 weight of e^-16 has no digits left.
    if (type != FUSE_F16 || next.hidden != -16)
      check(problem);
  }
}

FUSE_TEST_EACH_TYPE(Skipping);

} // namespace
} // namespace fuse::test

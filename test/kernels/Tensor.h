//===- Tensor.h - Tensors on the device under test --------------*- C++ -*-===//

#ifndef FUSE_TEST_KERNELS_TENSOR_H
#define FUSE_TEST_KERNELS_TENSOR_H

#include "common/Context.h"

#include <functional>
#include <gtest/gtest.h>

namespace fuse::test {

FuseContext *getContext();

/// Larger problems take too long on the simulated CUDA device.
inline bool isCpu() { return getContext()->device == FUSE_CPU; }

/// Runs once for each floating-point type, with the same random numbers
/// whichever other tests run.
class KernelTest : public testing::TestWithParam<FuseElementType> {
protected:
  KernelTest();

  /// The largest relative error of rounding to the type.
  double getRoundoff() const;

  const FuseElementType type = GetParam();
};

std::string getTypeName(const testing::TestParamInfo<FuseElementType> &info);

#define FUSE_TEST_EACH_TYPE(Suite)                                             \
  INSTANTIATE_TEST_SUITE_P(                                                    \
      , Suite, testing::Values(FUSE_F32, FUSE_F16, FUSE_BF16), getTypeName)

#define ASSERT_OK(call) ASSERT_EQ(call, FUSE_OK) << fuseLastError()

/// Both bounds are included.
int64_t randomInt(int64_t low, int64_t high);
double randomReal(double low, double high);

/// Rounds to the nearest value of f32, f16 or bf16.
double roundTo(FuseElementType type, double value);

using Index = std::vector<int64_t>;

void forEachIndex(const Index &sizes,
                  const std::function<void(const Index &)> &body);

struct Layout {
  /// The dimensions from outermost to innermost. Empty means in order.
  std::vector<int> order;
  /// Unused elements before the first one and after each innermost line.
  int64_t gap = 0;
  /// The dimensions whose stride is 0.
  std::vector<int> broadcast;
};

struct Expected {
  double value, tolerance;
};

/// A view with its memory on the device and a copy on the host. All of it,
/// gaps included, starts as NaN, so that stray reads and writes show. Booleans
/// can only be inputs.
class Tensor {
public:
  Tensor(FuseElementType type, const Index &sizes, const Layout &layout = {});

  /// Rounds the values to the element type.
  void fill(const std::function<double(const Index &)> &value);
  void fillRandom(double low = -1, double high = 1);

  double at(const Index &index) const { return values[getOffset(index)]; }

  /// Compares the device's elements, and checks that the gaps are untouched.
  /// NaN matches only NaN.
  testing::AssertionResult
  matches(const std::function<Expected(const Index &)> &reference) const;

  FuseView view;

private:
  size_t getOffset(const Index &index) const;
  void upload();

  Index sizes;
  int64_t start;
  std::vector<double> values;
  kernels::Allocation memory{nullptr, nullptr};
};

} // namespace fuse::test

#endif // FUSE_TEST_KERNELS_TENSOR_H

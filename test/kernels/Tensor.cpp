//===- Tensor.cpp - Tensors on the device under test ----------------------===//

#include "Tensor.h"

#include "common/Failure.h"
#include "common/Views.h"

#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <utility>

namespace fuse::test {
namespace {

/// An IEEE 754 format, by arithmetic that shares nothing with the kernels.
class Format {
public:
  explicit Format(FuseElementType type)
      : bytes(kernels::getElementBytes(type)),
        exponentBits(type == FUSE_F16 ? 5 : 8),
        fractionBits(8 * bytes - 1 - exponentBits),
        minExponent(2 - (1 << (exponentBits - 1))),
        infinity(((1 << exponentBits) - 1) << fractionBits),
        sign(1u << (8 * bytes - 1)) {}

  uint32_t encode(double value) const {
    if (std::isnan(value))
      return sign - 1;
    double magnitude = std::min(std::abs(value), 1e300);
    int exponent = std::max(std::ilogb(magnitude), minExponent);
    double bits =
        std::ldexp(exponent - minExponent, fractionBits) +
        std::nearbyint(std::ldexp(magnitude, fractionBits - exponent));
    return static_cast<uint32_t>(std::min<double>(bits, infinity)) |
           (std::signbit(value) ? sign : 0);
  }

  double decode(uint32_t bits) const {
    uint32_t magnitude = bits & ~sign;
    int steps = std::max<int>((magnitude >> fractionBits) - 1, 0);
    double value = std::ldexp(magnitude - (steps << fractionBits),
                              minExponent + steps - fractionBits);
    if (magnitude >= infinity)
      value = magnitude == infinity ? INFINITY : NAN;
    return bits & sign ? -value : value;
  }

  const int bytes, exponentBits, fractionBits, minExponent;
  const uint32_t infinity, sign;
};

std::mt19937 generator;

} // namespace

KernelTest::KernelTest() { generator.seed(type); }

double KernelTest::getRoundoff() const {
  return std::ldexp(0.5, -Format(type).fractionBits);
}

std::string getTypeName(const testing::TestParamInfo<FuseElementType> &info) {
  return std::string(runtime::elementInfos[info.param].name);
}

int64_t randomInt(int64_t low, int64_t high) {
  return low + generator() % (high - low + 1);
}

double randomReal(double low, double high) {
  return low + (high - low) * std::ldexp(generator(), -32);
}

double roundTo(FuseElementType type, double value) {
  Format format(type);
  return format.decode(format.encode(value));
}

void forEachIndex(const Index &sizes,
                  const std::function<void(const Index &)> &body) {
  if (std::ranges::count(sizes, 0))
    return;
  Index index(sizes.size());
  for (int i = 0; i >= 0;) {
    body(index);
    for (i = sizes.size() - 1; i >= 0 && ++index[i] == sizes[i]; --i)
      index[i] = 0;
  }
}

Tensor::Tensor(FuseElementType type, const Index &sizes, const Layout &layout)
    : view{nullptr, type, static_cast<int32_t>(sizes.size())}, sizes(sizes),
      start(layout.gap) {
  std::ranges::copy(sizes, view.sizes);
  int64_t extent = 1;
  for (int i = view.rank - 1; i >= 0; --i) {
    int dimension = layout.order.empty() ? i : layout.order[i];
    if (std::ranges::count(layout.broadcast, dimension))
      continue;
    view.strides[dimension] = extent;
    extent = extent * sizes[dimension] + (i == view.rank - 1 ? layout.gap : 0);
  }
  values.assign(start + extent, NAN);
  if (values.empty())
    return;
  int64_t bytes = kernels::getElementBytes(type);
  memory = getContext()->backend->allocate(values.size() * bytes);
  view.data = static_cast<char *>(memory.get()) + start * bytes;
  upload();
}

size_t Tensor::getOffset(const Index &index) const {
  return std::inner_product(index.begin(), index.end(), view.strides, start);
}

void Tensor::upload() {
  std::vector<char> bytes(values.size() * kernels::getElementBytes(view.type));
  for (size_t i = 0; i < values.size(); ++i) {
    if (view.type == FUSE_BOOL) {
      bytes[i] = values[i] != 0;
      continue;
    }
    Format format(view.type);
    uint32_t bits = format.encode(values[i]);
    values[i] = format.decode(bits);
    std::memcpy(&bytes[i * format.bytes], &bits, format.bytes);
  }
  if (memory)
    getContext()->backend->upload(memory.get(), bytes.data(), bytes.size());
}

void Tensor::fill(const std::function<double(const Index &)> &value) {
  forEachIndex(sizes, [&](const Index &index) {
    values[getOffset(index)] = value(index);
  });
  upload();
}

void Tensor::fillRandom(double low, double high) {
  fill([&](const Index &) { return randomReal(low, high); });
}

testing::AssertionResult
Tensor::matches(const std::function<Expected(const Index &)> &reference) const {
  Format format(view.type);
  std::vector<char> bytes(values.size() * format.bytes);
  if (memory)
    getContext()->backend->download(bytes.data(), memory.get(), bytes.size());
  std::vector<uint32_t> words(values.size());
  for (size_t i = 0; i < words.size(); ++i)
    std::memcpy(&words[i], &bytes[i * format.bytes], format.bytes);

  testing::AssertionResult result = testing::AssertionSuccess();
  uint32_t untouched = format.encode(NAN);
  // Below the smallest normal number, rounding errors stop shrinking.
  double underflow = format.decode(1) / 2;
  forEachIndex(sizes, [&](const Index &index) {
    double actual =
        format.decode(std::exchange(words[getOffset(index)], untouched));
    auto [value, tolerance] = reference(index);
    bool isClose = std::isnan(value)
                       ? std::isnan(actual)
                       : actual == format.decode(format.encode(value)) ||
                             (tolerance > 0 && std::abs(actual - value) <=
                                                   tolerance + underflow);
    if (result && !isClose)
      result = testing::AssertionFailure()
               << "element " << kernels::formatList(index) << " of "
               << kernels::formatList(sizes) << " is " << actual
               << ", expected " << value << " within " << tolerance;
  });
  if (result && std::ranges::count(words, untouched) != std::ssize(words))
    return testing::AssertionFailure() << "a gap was overwritten";
  return result;
}

} // namespace fuse::test

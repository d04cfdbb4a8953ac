//===- Sizes.cpp - The values of a plan's sizes ---------------------------===//

#include "runtime/Sizes.h"

#include "common/Checks.h"
#include "fuse/runtime/ElementType.h"
#include "runtime/Steps.h"

#include <algorithm>

namespace fuse::runtime {

using kernels::fail;
using kernels::formatList;
using plan::Size;

/// Sizes share operands, so the text could be huge without a limit on `depth`.
static std::string formatSize(const plan::Plan &plan, uint32_t index,
                              int depth = 0) {
  const Size &size = plan.sizes(index);
  if (size.kind() == Size::CONSTANT)
    return std::to_string(size.value());
  if (size.kind() == Size::SYMBOL)
    return plan.symbols(size.value());
  if (depth == 6)
    return "...";
  std::string lhs = formatSize(plan, size.lhs(), depth + 1);
  std::string rhs = formatSize(plan, size.rhs(), depth + 1);
  if (size.kind() == Size::MIN)
    return "min(" + lhs + ", " + rhs + ")";
  const char *sign = size.kind() == Size::ADD        ? " + "
                     : size.kind() == Size::MULTIPLY ? " * "
                                                     : " floordiv ";
  return depth ? "(" + lhs + sign + rhs + ")" : lhs + sign + rhs;
}

Sizes::Sizes(const plan::Plan &plan)
    : plan(plan), symbols(plan.symbols_size()) {
  evaluate();
}

Sizes::Sizes(const plan::Plan &plan, std::span<const HostTensor> inputs)
    : plan(plan), symbols(plan.symbols_size()) {
  for (size_t i = 0; i < inputs.size(); ++i)
    bind(plan.inputs(i), inputs[i]);
  evaluate();

  for (size_t i = 0; i < inputs.size(); ++i) {
    const plan::Tensor &input = plan.inputs(i);
    std::vector<uint32_t> wrong;
    for (int axis = 0; axis < input.sizes_size(); ++axis)
      if (values[input.sizes(axis)] != inputs[i].sizes[axis])
        wrong.push_back(input.sizes(axis));
    if (!wrong.empty())
      rejectShape(input, inputs[i], describeSymbols(wrong));
  }
  for (const plan::Check &check : plan.checks())
    if ((*this)[check.size()] < 0)
      fail(FUSE_SHAPE_MISMATCH, "the program needs ", check.text(),
           ", which fails", describeSymbols(std::array{check.size()}));
}

void Sizes::bind(const plan::Tensor &input, const HostTensor &tensor) {
  if (input.sizes_size() != std::ssize(tensor.sizes))
    rejectShape(input, tensor, "");
  for (int axis = 0; axis < input.sizes_size(); ++axis) {
    const Size &size = plan.sizes(input.sizes(axis));
    if (size.kind() != Size::SYMBOL || symbols[size.value()])
      continue;
    if (tensor.sizes[axis] < 1)
      rejectShape(input, tensor,
                  " with " + plan.symbols(size.value()) + " at least 1");
    symbols[size.value()] = {tensor.sizes[axis], &input};
  }
}

void Sizes::evaluate() {
  values.reserve(plan.sizes_size());
  for (const Size &size : plan.sizes())
    values.push_back(evaluate(size));
}

std::optional<int64_t> Sizes::evaluate(const Size &size) const {
  if (size.kind() == Size::CONSTANT)
    return size.value();
  if (size.kind() == Size::SYMBOL) {
    const std::optional<Binding> &binding = symbols[size.value()];
    return binding ? std::optional(binding->value) : std::nullopt;
  }
  if (!isKnown(size.lhs()) || !isKnown(size.rhs()))
    return std::nullopt;

  int64_t lhs = *values[size.lhs()], rhs = *values[size.rhs()], result;
  switch (size.kind()) {
  case Size::ADD:
    if (__builtin_add_overflow(lhs, rhs, &result))
      return std::nullopt;
    return result;
  case Size::MULTIPLY:
    if (__builtin_mul_overflow(lhs, rhs, &result))
      return std::nullopt;
    return result;
  case Size::FLOOR_DIVIDE:
    if (rhs == 0 || (lhs == INT64_MIN && rhs == -1))
      return std::nullopt;
    return lhs / rhs - (lhs % rhs != 0 && (lhs < 0) != (rhs < 0));
  default:
    return std::min(lhs, rhs);
  }
}

int64_t Sizes::operator[](uint32_t size) const {
  if (isKnown(size))
    return *values[size];
  if (std::ranges::none_of(symbols, &std::optional<Binding>::has_value))
    rejectPlan("the size ", formatSize(plan, size), " is not a constant");
  fail(FUSE_SHAPE_MISMATCH, "the size ", formatSize(plan, size),
       " overflows or divides by zero", describeSymbols(std::array{size}));
}

std::vector<int64_t> Sizes::getShape(const plan::Tensor &tensor) const {
  std::vector<int64_t> shape;
  for (uint32_t size : tensor.sizes())
    shape.push_back((*this)[size]);
  return shape;
}

int64_t Sizes::getBufferBytes(uint32_t buffer) const {
  uint32_t size = plan.buffers(buffer).size();
  int64_t bytes = (*this)[size];
  if (bytes < 0 || bytes > kernels::maxTensorBytes)
    fail(bytes < 0 ? FUSE_SHAPE_MISMATCH : FUSE_OUT_OF_MEMORY,
         "a tensor would take ", bytes, " bytes",
         describeSymbols(std::array{size}));
  return bytes;
}

int64_t Sizes::getTensorBytes(const plan::Tensor &tensor) const {
  std::vector<int64_t> shape = getShape(tensor);
  // Exact for every tensor that can fit a buffer.
  double bytes = elementInfos[tensor.type()].bytes;
  for (int64_t size : shape)
    bytes *= size;
  if (!(bytes <= getBufferBytes(tensor.buffer())) ||
      std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    rejectPlan("'", tensor.name(), "' of shape ", formatList(shape),
               " does not fit its buffer");
  return static_cast<int64_t>(bytes);
}

void Sizes::rejectShape(const plan::Tensor &input, const HostTensor &tensor,
                        const std::string &detail) const {
  std::vector<std::string> expected;
  for (uint32_t size : input.sizes())
    expected.push_back(formatSize(plan, size));
  fail(FUSE_SHAPE_MISMATCH, "input '", input.name(), "' has shape ",
       formatList(tensor.sizes), ", expected ", formatList(expected), detail);
}

/// Gives " with a = 1 from input 'x' and ...", for the symbols in `sizes`.
std::string Sizes::describeSymbols(std::span<const uint32_t> sizes) const {
  std::vector<bool> isNeeded(values.size()), isNamed(symbols.size());
  for (uint32_t size : sizes)
    isNeeded[size] = true;
  for (int i = plan.sizes_size() - 1; i >= 0; --i) {
    const Size &size = plan.sizes(i);
    if (isNeeded[i] && size.kind() == Size::SYMBOL)
      isNamed[size.value()] = true;
    else if (isNeeded[i] && size.kind() != Size::CONSTANT)
      isNeeded[size.lhs()] = isNeeded[size.rhs()] = true;
  }

  std::ostringstream text;
  const char *separator = " with ";
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (!isNamed[i])
      continue;
    text << separator << plan.symbols(i) << " = " << symbols[i]->value
         << " from input '" << symbols[i]->input->name() << "'";
    separator = " and ";
  }
  return text.str();
}

} // namespace fuse::runtime

//===- Sizes.h - The values of a plan's sizes -------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_RUNTIME_SIZES_H
#define FUSE_KERNELS_RUNTIME_SIZES_H

#include "Plan.pb.h"
#include "fuse/runtime/Program.h"

#include <optional>

namespace fuse::runtime {

class Sizes {
public:
  /// Knows only the sizes that hold no symbol.
  explicit Sizes(const plan::Plan &plan);
  /// Takes the symbols from the inputs. Throws FUSE_SHAPE_MISMATCH if their
  /// shapes are not ones that the plan allows.
  Sizes(const plan::Plan &plan, std::span<const HostTensor> inputs);

  bool isKnown(uint32_t size) const { return values[size].has_value(); }
  /// Fails unless the size is known.
  int64_t operator[](uint32_t size) const;

  std::vector<int64_t> getShape(const plan::Tensor &tensor) const;
  int64_t getBufferBytes(uint32_t buffer) const;
  /// Also checks that the tensor fits its buffer.
  int64_t getTensorBytes(const plan::Tensor &tensor) const;

private:
  struct Binding {
    int64_t value;
    const plan::Tensor *input;
  };

  void bind(const plan::Tensor &input, const HostTensor &tensor);
  void evaluate();
  std::optional<int64_t> evaluate(const plan::Size &size) const;
  [[noreturn]] void rejectShape(const plan::Tensor &input,
                                const HostTensor &tensor,
                                const std::string &detail) const;
  std::string describeSymbols(std::span<const uint32_t> sizes) const;

  const plan::Plan &plan;
  std::vector<std::optional<Binding>> symbols;
  /// Absent after an unbound symbol, an overflow or a division by zero. That is
  /// an error only on use, so that a failed check can be reported first.
  std::vector<std::optional<int64_t>> values;
};

} // namespace fuse::runtime

#endif // FUSE_KERNELS_RUNTIME_SIZES_H

//===- Schedule.h - Steps with their sizes filled in ------------*- C++ -*-===//

#ifndef FUSE_KERNELS_RUNTIME_SCHEDULE_H
#define FUSE_KERNELS_RUNTIME_SCHEDULE_H

#include "common/Backend.h"
#include "runtime/Sizes.h"

#include <deque>
#include <variant>

namespace fuse::runtime {

/// Turns a plan's views into addresses.
struct Resolver {
  const plan::Plan &plan;
  const Sizes &sizes;
  /// Indexed by buffer.
  std::span<std::byte *const> buffers;

  /// The bytes before the first element. Checks the bounds of that element.
  int64_t getOffset(const plan::View &view) const;
  /// Checks the bounds of the whole view.
  FuseView getView(const plan::View &view) const;
};

/// Checked calls that are ready to run, any number of times.
class Schedule {
public:
  /// Leaves out a step whose output is empty. `packedB` is for a GEMM.
  void append(const plan::Step &step, const Resolver &resolver,
              const FusePackedMatrix *packedB);

  /// Follows the INPUT buffers to their new addresses.
  void moveInputs(std::span<std::byte *const> buffers);

  void run(kernels::Backend &backend, kernels::Code *code) const;

private:
  struct GeneratedCall {
    uint32_t function;
    int64_t count, cost;
    std::vector<void *> pointers;
    std::vector<int64_t> scalars;
  };
  using Call = std::variant<FuseGemmArgs, FuseAttentionArgs, FuseLayerNormArgs,
                            GeneratedCall>;

  /// A pointer in `calls` or `masks` that points into an input.
  struct InputUse {
    void **pointer;
    uint32_t buffer;
    int64_t offset;
  };

  void appendGenerated(const plan::Generated &step, const Resolver &resolver);
  void track(void *&pointer, const plan::View &view, const Resolver &resolver);

  /// A deque, since its elements never move.
  std::deque<Call> calls;
  /// The steps to which each attention call points.
  std::deque<std::vector<FuseMaskStep>> masks;
  std::vector<InputUse> inputUses;
};

} // namespace fuse::runtime

#endif // FUSE_KERNELS_RUNTIME_SCHEDULE_H

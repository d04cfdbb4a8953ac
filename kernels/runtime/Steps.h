//===- Steps.h - The operands of a plan's steps -----------------*- C++ -*-===//

#ifndef FUSE_KERNELS_RUNTIME_STEPS_H
#define FUSE_KERNELS_RUNTIME_STEPS_H

#include "Plan.pb.h"
#include "common/Failure.h"

namespace fuse::runtime {

using Steps = google::protobuf::RepeatedPtrField<plan::Step>;

/// For faults of the plan itself, as opposed to those of a run's inputs.
template <typename... Parts>
[[noreturn]] void rejectPlan(const Parts &...parts) {
  kernels::reject("invalid plan: ", parts...);
}

/// A plan does not say what generated code does with a pointer.
enum class Access { Read, Write, Unknown };

/// Calls `visit(view, access)` for each view that the step has.
template <typename Visit>
void forEachView(const plan::Step &step, const Visit &visit) {
  if (step.has_gemm()) {
    const plan::Gemm &gemm = step.gemm();
    visit(gemm.a(), Access::Read);
    visit(gemm.b(), Access::Read);
    if (gemm.has_bias())
      visit(gemm.bias(), Access::Read);
    visit(gemm.out(), Access::Write);
  } else if (step.has_attention()) {
    const plan::Attention &attention = step.attention();
    visit(attention.q(), Access::Read);
    visit(attention.k(), Access::Read);
    visit(attention.v(), Access::Read);
    if (attention.has_bias())
      visit(attention.bias(), Access::Read);
    for (const plan::MaskStep &mask : attention.steps()) {
      if (mask.has_value())
        visit(mask.value(), Access::Read);
      if (mask.has_addend())
        visit(mask.addend(), Access::Read);
      if (mask.has_condition())
        visit(mask.condition(), Access::Read);
    }
    visit(attention.out(), Access::Write);
  } else if (step.has_layer_norm()) {
    const plan::LayerNorm &norm = step.layer_norm();
    visit(norm.x(), Access::Read);
    if (norm.has_bias())
      visit(norm.bias(), Access::Read);
    if (norm.has_residual())
      visit(norm.residual(), Access::Read);
    if (norm.has_scale())
      visit(norm.scale(), Access::Read);
    if (norm.has_shift())
      visit(norm.shift(), Access::Read);
    visit(norm.out(), Access::Write);
    if (norm.has_sum())
      visit(norm.sum(), Access::Write);
  } else {
    for (const plan::View &view : step.generated().pointers())
      visit(view, Access::Unknown);
  }
}

/// The steps that use a buffer lie in [first, last].
struct Lifetime {
  int first = -1, last = -1;

  bool isUsed() const { return first >= 0; }
};

/// Indexed by buffer.
inline std::vector<Lifetime> getLifetimes(const plan::Plan &plan,
                                          const Steps &steps) {
  std::vector<Lifetime> lifetimes(plan.buffers_size());
  for (int i = 0; i < steps.size(); ++i)
    forEachView(steps[i], [&](const plan::View &view, Access) {
      Lifetime &lifetime = lifetimes[view.buffer()];
      lifetime = {lifetime.isUsed() ? lifetime.first : i, i};
    });
  return lifetimes;
}

} // namespace fuse::runtime

#endif // FUSE_KERNELS_RUNTIME_STEPS_H

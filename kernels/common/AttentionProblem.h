//===- AttentionProblem.h - Attention's arguments in one form ---*- C++ -*-===//

#ifndef FUSE_KERNELS_COMMON_ATTENTIONPROBLEM_H
#define FUSE_KERNELS_COMMON_ATTENTIONPROBLEM_H

#include "common/Mask.h"
#include "common/Views.h"

namespace fuse::kernels {

/// Valid arguments, with two batch dimensions and with the bias as a step.
struct AttentionProblem {
  explicit AttentionProblem(const FuseAttentionArgs &args)
      : q(withBothBatches(args.q)), k(withBothBatches(args.k)),
        v(withBothBatches(args.v)), out(withBothBatches(args.out)),
        batches(q.sizes[0] * q.sizes[1]), queries(q.sizes[2]), keys(k.sizes[2]),
        heads(q.sizes[3]), groups(k.sizes[3]), headSize(q.sizes[4]),
        valueSize(v.sizes[4]), scale(args.scale),
        zeroesDeadRows(args.nanGuard || keys == 0) {
    if (isPresent(args.bias))
      addStep({.op = FUSE_MASK_ADD, .value = args.bias, .roundTo = FUSE_F32});
    for (int i = 0; i < args.numSteps; ++i)
      addStep(args.steps[i]);
  }

  /// Skipping needs a pass over K and V, which a few queries do not repay.
  bool isWorthSkipping() const {
    return mask.size && queries * (heads / groups) >= 16;
  }

  FuseView q, k, v, out;
  /// `batches` is the product of both batch dimensions.
  int64_t batches, queries, keys, heads, groups, headSize, valueSize;
  float scale;
  /// Whether a row whose weights have no positive sum gives zeros, or NaN.
  bool zeroesDeadRows;
  Mask mask = {};

private:
  static FuseView withBothBatches(const FuseView &view) {
    if (view.rank != 4)
      return view;
    FuseView result = {view.data, view.type, 5, {1}, {0}};
    std::copy_n(view.sizes, 4, result.sizes + 1);
    std::copy_n(view.strides, 4, result.strides + 1);
    return result;
  }

  static ScoreView getScoreView(const FuseView &given) {
    FuseView view = withBothBatches(given);
    auto stride = [&](int i) {
      return view.sizes[i] > 1 ? view.strides[i] : 0;
    };
    return {view.data, view.type, stride(0), stride(1),
            stride(2), stride(3), stride(4)};
  }

  void addStep(const FuseMaskStep &step) {
    int64_t first = step.banded ? step.first : -queries;
    int64_t last = step.banded ? step.last : keys;
    if (first > last)
      return;
    mask.steps[mask.size++] = {step.op,
                               step.roundTo,
                               getScoreView(step.value),
                               getScoreView(step.addend),
                               getScoreView(step.condition),
                               step.constant,
                               step.negated != 0,
                               std::clamp(first, -queries, keys),
                               std::clamp(last, -queries, keys)};
  }
};

} // namespace fuse::kernels

#endif // FUSE_KERNELS_COMMON_ATTENTIONPROBLEM_H

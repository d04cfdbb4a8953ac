//===- AttentionFixture.h - Attention, op by op -----------------*- C++ -*-===//

#ifndef FUSE_TEST_KERNELS_ATTENTIONFIXTURE_H
#define FUSE_TEST_KERNELS_ATTENTIONFIXTURE_H

#include "Tensor.h"

#include <cmath>
#include <deque>
#include <optional>

namespace fuse::test {

struct Shape {
  int64_t batch, heads, queries, keys, headSize, valueSize;
  int64_t groups = heads;
  /// If not zero, a batch dimension before `batch`.
  int64_t outer = 0;

  Index afterBatch(Index sizes) const;
};

/// A mask step and its tensors. The views in `options` are not used.
struct Step {
  FuseMaskStep options;
  std::optional<Tensor> value, addend, condition;

  Step &inBand(int64_t first, int64_t last = INT64_MAX);
  /// `index` ends with the query and the key.
  float apply(float score, const Index &index) const;
};

struct Problem {
  Problem(FuseElementType type, Shape shape);

  /// A tensor of the scores' sizes.
  Tensor makeScores(FuseElementType type, const Layout &layout = {}) const;
  Tensor makeOutput() const;
  Tensor &addBias(const Layout &layout = {});
  Step &addStep(FuseMaskOp op, float constant = 0,
                FuseElementType roundTo = FUSE_F32);

  /// Makes q * k^T exact in f32. Next to a huge bias, its last bit could
  /// otherwise decide which way a score rounds.
  void makeProductsExact();

  /// The result points into `storage`.
  FuseAttentionArgs getArgs(const Tensor &out,
                            std::vector<FuseMaskStep> &storage) const;

  /// The softmax for one row of q. It is empty if the guard replaces it.
  std::vector<double> getWeights(Index row) const;

  Shape shape;
  Tensor q, k, v;
  std::optional<Tensor> bias;
  std::deque<Step> steps;
  float scale;
  bool nanGuard = false;
};

class AttentionFixture : public KernelTest {
protected:
  double getLowest() const;

  /// More keys than one block of the device's kernel holds.
  static int64_t getManyKeys() { return isCpu() ? 700 : 200; }

  void check(const Problem &problem);
  void checkWithAndWithoutGuard(Problem &problem);
};

} // namespace fuse::test

#endif // FUSE_TEST_KERNELS_ATTENTIONFIXTURE_H

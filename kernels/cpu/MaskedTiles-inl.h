//===- MaskedTiles-inl.h - What a mask does to each tile --------*- C++ -*-===//

#if defined(FUSE_KERNELS_CPU_MASKEDTILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSE_KERNELS_CPU_MASKEDTILES_INL_H
#undef FUSE_KERNELS_CPU_MASKEDTILES_INL_H
#else
#define FUSE_KERNELS_CPU_MASKEDTILES_INL_H
#endif

#include "common/AttentionProblem.h"
#include "cpu/MaskSteps-inl.h"

#include <vector>

HWY_BEFORE_NAMESPACE();
namespace fuse::kernels::cpu::HWY_NAMESPACE {

/// Cuts the keys into tiles, and knows each step's effect on each of them for
/// one block of queries. MaskBounds.h says how a kernel uses that.
class MaskedTiles {
public:
  explicit MaskedTiles(const AttentionProblem &problem)
      : mask(problem.mask), keys(problem.keys),
        maySkip(problem.isWorthSkipping()), tileKeys(maySkip ? 32 : blockKeys),
        count(ceilDivide(keys, tileKeys)), effects(count * mask.size),
        levels(count) {
    for (const MaskStep &step : std::span(mask.steps, mask.size))
      dependsOnQuery |= step.first > -problem.queries || step.last < keys ||
                        step.value.queryStride || step.addend.queryStride ||
                        step.condition.queryStride;
  }

  HWY_NOINLINE void survey(HeadIndex head, int64_t firstQuery,
                           int64_t queries) {
    bool isKnown = !dependsOnQuery && block.queries && head == block.head;
    block = {head, firstQuery, queries};
    if (isKnown)
      return;
    topLevel = -INFINITY;
    for (int64_t tile = 0; tile < count; ++tile) {
      ScoreRegion region = getRegion(tile, tile + 1);
      for (int i = 0; i < mask.size; ++i)
        effects[tile * mask.size + i] =
            getEffect(mask.steps[i], region,
                      [&](const ScoreView &view)
                          HWY_ATTR { return getRange(view, region); });
      levels[tile] = getHighest(tile, {0, 0});
      topLevel = std::max(topLevel, levels[tile]);
    }
  }

  bool looksHidden(int64_t tile) const {
    return maySkip && isNegligible(levels[tile], topLevel);
  }

  /// Bounds a tile's scores, given a bound on its scaled products.
  float getHighest(int64_t tile, Interval scores) const {
    for (int i = 0; i < mask.size; ++i)
      scores = boundStep(mask.steps[i], effects[tile * mask.size + i], scores);
    return scores.high;
  }

  /// Calls `visit(region)` on the tiles that `isWanted(tile)` accepts, joining
  /// neighbours up to `blockKeys`.
  template <typename IsWanted, typename Visit>
  HWY_INLINE void forEachRun(const IsWanted &isWanted,
                             const Visit &visit) const {
    for (int64_t first = 0; first < count;) {
      int64_t limit = std::min(count, first + blockKeys / tileKeys),
              end = first;
      while (end < limit && isWanted(end))
        ++end;
      if (end > first)
        visit(getRegion(first, end));
      first = end + (end < limit);
    }
  }

  /// Applies the steps to the scaled products of a run, where they do anything.
  /// Returns whether that has also raised `maxima` to each row's maximum.
  bool applySteps(const ScoreRegion &run, Rows scores, float *maxima) const {
    bool hasMaxima = false;
    int64_t begin = run.firstKey / tileKeys;
    int64_t limit = begin + ceilDivide(run.keys, tileKeys);
    for (int i = 0; i < mask.size; ++i) {
      auto getCoverage = [&](int64_t tile) {
        return effects[tile * mask.size + i].coverage;
      };
      for (int64_t first = begin, end = begin; first < limit; first = end) {
        while (end < limit && getCoverage(end) == getCoverage(first))
          ++end;
        bool isFinal = i + 1 == mask.size && first == begin && end == limit;
        if (getCoverage(first) != Coverage::None)
          hasMaxima = applyStep(mask.steps[i], getCoverage(first),
                                getRegion(first, end),
                                scores.from(0, (first - begin) * tileKeys),
                                isFinal ? maxima : nullptr);
      }
    }
    return hasMaxima;
  }

private:
  ScoreRegion getRegion(int64_t firstTile, int64_t endTile) const {
    ScoreRegion region = block;
    region.firstKey = firstTile * tileKeys;
    region.keys = std::min(keys, endTile * tileKeys) - region.firstKey;
    return region;
  }

  const Mask &mask;
  const int64_t keys;
  const bool maySkip;
  const int64_t tileKeys, count;
  bool dependsOnQuery = false;
  ScoreRegion block = {};
  /// Indexed by tile, then by step.
  std::vector<StepEffect> effects;
  /// Each tile's highest score if the products were zero, and their maximum.
  std::vector<float> levels;
  float topLevel = 0;
};

} // namespace fuse::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // FUSE_KERNELS_CPU_MASKEDTILES_INL_H

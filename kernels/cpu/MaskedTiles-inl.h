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
        // With few queries, looking at a small tile costs more than it saves.
        tileKeys(mask.size && problem.queries >= tileRows ? 32 : blockKeys),
        count(ceilDivide(keys, tileKeys)), effects(count * mask.size),
        levels(count) {}

  void survey(HeadIndex head, int64_t firstQuery, int64_t queries) {
    block = {head, firstQuery, queries};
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
    return isNegligible(levels[tile], topLevel);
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
  void applySteps(const ScoreRegion &run, Rows scores) const {
    int64_t begin = run.firstKey / tileKeys;
    int64_t limit = begin + ceilDivide(run.keys, tileKeys);
    for (int i = 0; i < mask.size; ++i) {
      auto getCoverage = [&](int64_t tile) {
        return effects[tile * mask.size + i].coverage;
      };
      for (int64_t first = begin, end = begin; first < limit; first = end) {
        while (end < limit && getCoverage(end) == getCoverage(first))
          ++end;
        if (getCoverage(first) != Coverage::None)
          applyStep(mask.steps[i], getCoverage(first), getRegion(first, end),
                    scores.from(0, (first - begin) * tileKeys));
      }
    }
  }

private:
  ScoreRegion getRegion(int64_t firstTile, int64_t endTile) const {
    ScoreRegion region = block;
    region.firstKey = firstTile * tileKeys;
    region.keys = std::min(keys, endTile * tileKeys) - region.firstKey;
    return region;
  }

  const Mask &mask;
  const int64_t keys, tileKeys, count;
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

//===- Attention.cpp - Flash attention on the CPU -------------------------===//
//
// A task is one block of one head's queries. A thread copies a head's keys
// (transposed) and values to f32 once for all its tasks on that group of heads.
// Each task then walks over blocks of keys with a running maximum and sum for
// each query, so that only one block of scores exists at a time.
//
//===----------------------------------------------------------------------===//

#include "cpu/Kernels.h"

#include <atomic>
#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/Attention.cpp"
#include <hwy/foreach_target.h>

#include "cpu/MaskedTiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fuse::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t blockQueries = 4 * tileRows;
static_assert(blockKeys % tileColumns == 0);

/// e^x for x <= 0, within 1e-7 plus rounding. It is exactly 1 at 0 and 0 at
/// -inf, and it keeps NaN.
HWY_INLINE Vector expOfNonPositive(Vector x) {
  Vector exponent = Mul(x, Set(floats, std::numbers::log2e_v<float>));
  // The sum's low bits hold the nearest integer, with an f32's exponent bias.
  Vector shifter = Set(floats, 0x1.8p23f + 127);
  Vector shifted = Add(exponent, shifter);
  Vector fraction = Sub(exponent, Sub(shifted, shifter));
  Vector whole = BitCast(floats, hn::ShiftLeft<23>(BitCast(
                                     hn::RebindToUnsigned<Floats>(), shifted)));

  // A minimax fit of 2^fraction on [-0.5, 0.5].
  constexpr float coefficients[] = {0.00132647273f, 0.00967151277f,
                                    0.0555073374f,  0.240222421f,
                                    0.693146978f,   1};
  Vector power = Set(floats, coefficients[0]);
  for (float coefficient : std::span(coefficients).subspan<1>())
    power = MulAdd(power, fraction, Set(floats, coefficient));
  return IfThenZeroElse(Lt(exponent, Set(floats, -125.0f)), Mul(power, whole));
}

/// The largest magnitude in whole vectors, or NaN.
float getLargestMagnitude(const float *values, int64_t count) {
  // As integers, magnitudes keep their order, and NaN is above them.
  hn::RebindToSigned<Floats> ints;
  auto largest = Zero(ints);
  for (int64_t i = 0; i < count; i += lanes)
    largest = Max(largest, BitCast(ints, Abs(Load(floats, values + i))));
  return GetLane(BitCast(floats, MaxOfLanes(ints, largest)));
}

/// A worker's rows for one block of queries. They are too large for a small
/// thread's stack.
struct alignas(cacheLineBytes) Blocks {
  /// Not a power of two, so that the rows spread over the cache's sets.
  static constexpr int64_t scoreStride = blockKeys + 16;

  float queries[blockQueries * FUSE_MAX_HEAD_SIZE];
  float scores[blockQueries * scoreStride];
  float results[blockQueries * FUSE_MAX_HEAD_SIZE];
  float sums[blockQueries][lanes];
  float maxima[blockQueries], oldMaxima[blockQueries];
};

/// One thread's work. Rows of its buffers are padded to whole vectors.
class Worker {
public:
  Worker(const AttentionProblem &problem, std::byte *scratch)
      : problem(problem), type(problem.q.type), keys(problem.keys),
        queryStride(roundUp(problem.headSize, lanes)),
        valueStride(roundUp(problem.valueSize, lanes)),
        blocks(*new (scratch) Blocks), queries{blocks.queries, queryStride},
        scores{blocks.scores, Blocks::scoreStride},
        results{blocks.results, valueStride},
        keyPanels(reinterpret_cast<float *>(scratch + sizeof(Blocks))),
        values{keyPanels + roundUp(keys, tileColumns) * queryStride,
               valueStride},
        tiles(problem) {}

  /// How many floats of the scratch memory follow the Blocks.
  static int64_t getGroupFloats(const AttentionProblem &problem) {
    return roundUp(problem.keys, tileColumns) *
           (roundUp(problem.headSize, lanes) +
            roundUp(problem.valueSize, lanes));
  }

  /// `index` counts the heads of all batches.
  void selectHead(int64_t index) {
    if (index == headNumber)
      return;
    headNumber = index;
    HeadIndex oldGroup = group;
    head = locate(index);
    group = getGroup(head);
    nextHead = locate(std::min(index + 1, problem.batches * problem.heads - 1));
    nextGroup = getGroup(nextHead);
    if (group != oldGroup)
      loadGroup();
  }

  /// Returns how many scores it computed.
  int64_t attend(int64_t firstQuery, int64_t rows) {
    loadRows(problem.q, head, firstQuery, rows, queries);
    std::fill_n(blocks.maxima, rows, -INFINITY);
    tiles.survey(head, firstQuery, rows);

    int64_t visited = 0;
    auto visit = [&](const ScoreRegion &run) HWY_ATTR {
      addKeys(run, /*isFirst=*/visited == 0);
      visited += run.keys;
    };
    tiles.forEachRun([&](int64_t tile) { return !tiles.looksHidden(tile); },
                     visit);
    if (visited < keys) {
      if (!groupBounds)
        groupBounds = measureGroup();
      Interval products = boundProducts(
          getLargestQuerySum(rows), groupBounds->keyMagnitude, problem.scale);
      float maximum = *std::min_element(blocks.maxima, blocks.maxima + rows);
      tiles.forEachRun(
          [&](int64_t tile) HWY_ATTR {
            return tiles.looksHidden(tile) &&
                   !(groupBounds->hasFiniteValues &&
                     isNegligible(tiles.getHighest(tile, products), maximum));
          },
          visit);
    }

    for (int64_t row = 0; row < rows; ++row) {
      // The sum is 0 if every score is -inf, and NaN if one is NaN or +inf.
      float sum = visited ? sumLanes(Load(floats, blocks.sums[row])) : 0;
      // Weights of zero have left zeros, or NaN where a value is not finite.
      bool isReady = visited && sum == 0 && problem.zeroesDeadRows;
      if (sum > 0)
        scaleRow(results[row], Set(floats, 1 / sum));
      else if (!isReady)
        std::fill_n(results[row], valueStride,
                    problem.zeroesDeadRows ? 0.0f : NAN);
      narrowRow(results[row], type, getRow(problem.out, head, firstQuery + row),
                problem.valueSize);
    }
    return visited * rows;
  }

private:
  struct GroupBounds {
    float keyMagnitude;
    bool hasFiniteValues;
  };

  HeadIndex locate(int64_t index) const {
    int64_t batch = index / problem.heads, inner = problem.q.sizes[1];
    return {batch / inner, batch % inner, index % problem.heads};
  }

  HeadIndex getGroup(HeadIndex index) const {
    index.head /= problem.heads / problem.groups;
    return index;
  }

  static std::byte *getRow(const FuseView &view, HeadIndex index, int64_t row) {
    return getAddress(view, index.outer, index.inner, row, index.head);
  }

  /// The transposed keys are cut into panels as wide as a tile, which the
  /// product then reads in order. The result starts at `key`.
  Rows getKeyPanel(int64_t key) const {
    int64_t column = key % tileColumns;
    return {keyPanels + (key - column) * queryStride + column, tileColumns};
  }

  void loadRows(const FuseView &view, HeadIndex index, int64_t first,
                int64_t count, Rows to) const {
    int64_t size = view.sizes[4];
    int64_t rowBytes = view.strides[2] * getElementBytes(type);
    const std::byte *from = getRow(view, index, first);
    for (int64_t row = 0; row < count; ++row) {
      if (size != to.stride)
        Store(Zero(floats), floats, to[row + 1] - lanes);
      widenRow(type, from + row * rowBytes, to[row], size);
    }
  }

  HWY_NOINLINE void loadGroup() {
    Rows staged = queries;
    static_assert(lanes <= blockQueries);
    for (int64_t key = 0; key < keys; key += lanes) {
      int64_t count = std::min(lanes, keys - key);
      loadRows(problem.k, group, key, count, staged);
      std::fill(staged[count], staged[lanes], 0.0f);
      for (int64_t i = 0; i < queryStride; i += lanes)
        transposeSquare(staged.from(0, i), getKeyPanel(key).from(i, 0));
    }
    loadRows(problem.v, group, 0, keys, values);
    groupBounds.reset();
  }

  HWY_NOINLINE GroupBounds measureGroup() const {
    // Only the last panel has columns that loadGroup leaves unwritten.
    int64_t end = roundUp(keys, lanes), panelsEnd = roundUp(keys, tileColumns);
    for (int64_t i = 0; i < queryStride && end < panelsEnd; ++i)
      std::fill_n(getKeyPanel(end)[i], panelsEnd - end, 0.0f);
    return {
        getLargestMagnitude(keyPanels, panelsEnd * queryStride),
        std::isfinite(getLargestMagnitude(values.data, keys * valueStride))};
  }

  float getLargestQuerySum(int64_t rows) const {
    float largest = 0;
    for (int64_t row = 0; row < rows; ++row) {
      Vector sum = Zero(floats);
      for (int64_t i = 0; i < queryStride; i += lanes)
        sum = Add(sum, Abs(Load(floats, queries[row] + i)));
      largest = applyMaskOp(FUSE_MASK_MAXIMUM, largest, sumLanes(sum));
    }
    return largest;
  }

  /// Adds a run of keys to each row's maximum, sum and result.
  HWY_NOINLINE void addKeys(const ScoreRegion &run, bool isFirst) {
    int64_t rows = run.queries, count = run.keys;
    for (int64_t i = 0, width = 0; i < count; i += width) {
      width =
          std::min(count - i, tileColumns - (run.firstKey + i) % tileColumns);
      multiplyPanel({queries, getKeyPanel(run.firstKey + i), scores.from(0, i),
                     problem.headSize, /*accumulate=*/false, problem.scale},
                    rows, ceilDivide(width, lanes));
    }

    float *maxima = blocks.maxima, *oldMaxima = blocks.oldMaxima;
    std::copy_n(maxima, rows, oldMaxima);
    if (!tiles.applySteps(run, scores, maxima))
      for (int64_t row = 0; row < rows; ++row)
        maxima[row] =
            std::max(maxima[row], padAndGetMaximum(scores[row], count));
    for (int64_t row = 0; row < rows; ++row) {
      if (isFirst)
        prefetchNextHead(run.firstQuery + row);
      // While every score is -inf, there is no maximum to subtract.
      float offset = maxima[row] == -INFINITY ? 0 : maxima[row];
      Vector sum = exponentiate(scores[row], count, offset);
      if (!isFirst) {
        Vector decay = expOfNonPositive(Set(floats, oldMaxima[row] - offset));
        sum = MulAdd(Load(floats, blocks.sums[row]), decay, sum);
        scaleRow(results[row], decay);
      }
      Store(sum, floats, blocks.sums[row]);
    }

    for (int64_t i = 0; i < valueStride; i += tileColumns)
      multiplyPanel({scores, values.from(run.firstKey, i), results.from(0, i),
                     count, /*accumulate=*/!isFirst},
                    rows, (valueStride - i) / lanes);
  }

  /// A head's rows are short and far apart, which the CPU does not foresee.
  HWY_INLINE void prefetchNextHead(int64_t row) const {
    prefetchRow(problem.q, nextHead, row);
    prefetchRow(problem.out, nextHead, row);
    if (row < keys) {
      prefetchRow(problem.k, nextGroup, row);
      prefetchRow(problem.v, nextGroup, row);
    }
  }

  /// Unless it is inlined, GCC drops a function that only prefetches.
  HWY_INLINE void prefetchRow(const FuseView &view, HeadIndex index,
                              int64_t row) const {
    const std::byte *data = getRow(view, index, row);
    int64_t bytes = view.sizes[4] * getElementBytes(type);
    for (int64_t i = 0; i < bytes; i += cacheLineBytes)
      __builtin_prefetch(data + i, /*rw=*/0, /*locality=*/2);
  }

  /// The padding is -inf, which hides the keys past the end.
  static HWY_INLINE float padAndGetMaximum(float *scores, int64_t count) {
    Vector maximum = Set(floats, -INFINITY);
    int64_t whole = count - count % lanes;
    if (whole < count) {
      maximum = IfThenElse(FirstN(floats, count - whole),
                           Load(floats, scores + whole), maximum);
      Store(maximum, floats, scores + whole);
    }
    for (int64_t i = 0; i < whole; i += lanes)
      maximum = Max(maximum, Load(floats, scores + i));
    return GetLane(MaxOfLanes(floats, maximum));
  }

  /// Turns scores into weights, and returns their sums by lane.
  static HWY_INLINE Vector exponentiate(float *scores, int64_t count,
                                        float offset) {
    Vector sum = Zero(floats);
    for (int64_t i = 0; i < count; i += lanes) {
      Vector weight =
          expOfNonPositive(Sub(Load(floats, scores + i), Set(floats, offset)));
      Store(weight, floats, scores + i);
      sum = Add(sum, weight);
    }
    return sum;
  }

  HWY_INLINE void scaleRow(float *result, Vector factor) const {
    for (int64_t i = 0, count = valueStride; i < count; i += lanes)
      Store(Mul(Load(floats, result + i), factor), floats, result + i);
  }

  const AttentionProblem &problem;
  const FuseElementType type;
  const int64_t keys, queryStride, valueStride;
  Blocks &blocks;
  const Rows queries, scores, results;
  float *const keyPanels;
  const Rows values;
  MaskedTiles tiles;

  int64_t headNumber = -1;
  HeadIndex head = {}, group = {-1}, nextHead = {}, nextGroup = {};
  /// Measured once a tile looks hidden.
  std::optional<GroupBounds> groupBounds;
};

int64_t runAttention(const AttentionProblem &problem, Team &team) {
  int64_t queries = problem.queries;
  int64_t blocks = ceilDivide(queries, blockQueries);
  int64_t groupFloats = Worker::getGroupFloats(problem);
  Job job{problem.batches * problem.heads * blocks,
          static_cast<double>(groupFloats) * std::min(queries, blockQueries),
          static_cast<int64_t>(sizeof(Blocks) + groupFloats * sizeof(float))};
  std::atomic<int64_t> total = 0;
  team.run(job, [&](Share share) HWY_ATTR {
    Worker worker(problem, share.scratch);
    int64_t computed = 0;
    for (int64_t task = share.begin; task < share.end; ++task) {
      // Early and late blocks alternate, which evens out a causal mask's work.
      int64_t turn = task % blocks;
      int64_t first =
          (turn % 2 ? blocks - 1 - turn / 2 : turn / 2) * blockQueries;
      worker.selectHead(task / blocks);
      computed += worker.attend(first, std::min(blockQueries, queries - first));
    }
    total += computed;
  });
  return total;
}

} // namespace
} // namespace fuse::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fuse::kernels::cpu {

HWY_EXPORT(runAttention);

int64_t attention(const FuseAttentionArgs &args, Team &team) {
  return HWY_DYNAMIC_DISPATCH(runAttention)(AttentionProblem(args), team);
}

} // namespace fuse::kernels::cpu
#endif

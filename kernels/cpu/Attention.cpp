//===- Attention.cpp - Flash attention on the CPU -------------------------===//
//
// A task is one block of one head's queries. A thread copies a head's keys
// (transposed) and values to f32 once for all its tasks on that head. Each task
// then walks over blocks of keys with a running maximum and sum for each query,
// so that only one block of scores exists at a time.
//
//===----------------------------------------------------------------------===//

#include "cpu/Kernels.h"

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/Attention.cpp"
#include <hwy/foreach_target.h>

#include "cpu/TileProduct-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fuse::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t blockQueries = 4 * tileRows;
constexpr int64_t blockKeys = 256;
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

/// One thread's work. Rows of its buffers are padded to whole vectors.
class Worker {
public:
  Worker(const FuseAttentionArgs &args, float *scratch)
      : args(args), type(args.q.type), keys(args.k.sizes[1]),
        headSize(args.q.sizes[3]), valueSize(args.v.sizes[3]),
        queryStride(roundUp(headSize, lanes)),
        valueStride(roundUp(valueSize, lanes)), keyPanels(scratch),
        values{scratch + roundUp(keys, tileColumns) * queryStride,
               valueStride} {}

  static int64_t getScratchFloats(const FuseAttentionArgs &args) {
    return roundUp(args.k.sizes[1], tileColumns) *
           (roundUp(args.q.sizes[3], lanes) + roundUp(args.v.sizes[3], lanes));
  }

  void loadHead(int64_t newBatch, int64_t newHead) {
    if (batch == newBatch && head == newHead)
      return;
    batch = newBatch;
    head = newHead;

    Rows staged{queryBlock, queryStride};
    static_assert(lanes <= blockQueries);
    for (int64_t key = 0; key < keys; key += lanes) {
      int64_t count = std::min(lanes, keys - key);
      loadRows(args.k, key, count, staged);
      std::fill(staged[count], staged[lanes], 0.0f);
      Rows panel = getKeyPanel(key);
      for (int64_t i = 0; i < queryStride; i += lanes)
        transposeSquare(staged.from(0, i), panel.from(i, key % tileColumns));
    }
    loadRows(args.v, 0, keys, values);
  }

  void attend(int64_t firstQuery, int64_t rows) {
    Rows queries{queryBlock, queryStride}, scores{scoreBlock, scoreStride};
    Rows results{resultBlock, valueStride};
    loadRows(args.q, firstQuery, rows, queries);
    std::fill_n(maxima, rows, -INFINITY);

    for (int64_t firstKey = 0; firstKey < keys; firstKey += blockKeys) {
      int64_t count = std::min(blockKeys, keys - firstKey);
      bool isFirst = firstKey == 0;
      for (int64_t i = 0; i < count; i += tileColumns)
        multiplyPanel({queries, getKeyPanel(firstKey + i), scores.from(0, i),
                       headSize, /*accumulate=*/false},
                      rows, ceilDivide(count - i, lanes));

      std::copy_n(maxima, rows, oldMaxima);
      for (int64_t row = 0; row < rows; ++row) {
        if (row == 0 || (isPresent(args.bias) && args.bias.strides[2] != 0))
          loadBias(firstQuery + row, firstKey, count);
        maxima[row] = std::max(maxima[row], finishScores(scores[row], count));
      }
      for (int64_t row = 0; row < rows; ++row) {
        if (isFirst)
          prefetchNextHead(firstQuery + row);
        // While every score is -inf, there is no maximum to subtract.
        float offset = maxima[row] == -INFINITY ? 0 : maxima[row];
        Vector sum = exponentiate(scores[row], count, offset);
        if (!isFirst) {
          Vector decay = expOfNonPositive(Set(floats, oldMaxima[row] - offset));
          sum = MulAdd(Load(floats, sums[row]), decay, sum);
          scaleRow(results[row], decay);
        }
        Store(sum, floats, sums[row]);
      }

      for (int64_t i = 0; i < valueStride; i += tileColumns)
        multiplyPanel({scores, values.from(firstKey, i), results.from(0, i),
                       count, /*accumulate=*/!isFirst},
                      rows, (valueStride - i) / lanes);
    }

    for (int64_t row = 0; row < rows; ++row) {
      // The sum is 0 if every score is -inf, and NaN if one is NaN or +inf.
      float sum = keys ? sumLanes(Load(floats, sums[row])) : 0;
      if (keys == 0 || (args.nanGuard && !(sum > 0)))
        std::fill_n(results[row], valueStride, 0.0f);
      else
        scaleRow(results[row], Set(floats, 1 / sum));
      narrowRow(results[row], type,
                getAddress(args.out, batch, firstQuery + row, head), valueSize);
    }
  }

private:
  /// The transposed keys are cut into panels as wide as a tile, which the
  /// product then reads in order.
  Rows getKeyPanel(int64_t key) const {
    return {keyPanels + (key - key % tileColumns) * queryStride, tileColumns};
  }

  void loadRows(const FuseView &view, int64_t first, int64_t count, Rows to) {
    int64_t size = view.sizes[3];
    for (int64_t row = 0; row < count; ++row) {
      if (size != to.stride)
        Store(Zero(floats), floats, to[row + 1] - lanes);
      widenRow(type, getAddress(view, batch, first + row, head), to[row], size);
    }
  }

  /// A head's rows are short and far apart, which the CPU does not foresee.
  HWY_INLINE void prefetchNextHead(int64_t row) const {
    bool isLast = head + 1 == args.q.sizes[2];
    if (isLast && batch + 1 == args.q.sizes[0])
      return;
    for (const FuseView *view : {&args.q, &args.k, &args.v, &args.out}) {
      if (row >= view->sizes[1])
        continue;
      const std::byte *data =
          getAddress(*view, batch + isLast, row, isLast ? 0 : head + 1);
      int64_t bytes = view->sizes[3] * getElementBytes(type);
      for (int64_t i = 0; i < bytes; i += cacheLineBytes)
        __builtin_prefetch(data + i, /*rw=*/0, /*locality=*/2);
    }
  }

  /// The padding is -inf, which hides the keys past the end.
  void loadBias(int64_t query, int64_t firstKey, int64_t count) {
    auto at = [&](int64_t i) {
      return getAddress(args.bias, batch, head, query, firstKey + i);
    };
    if (!isPresent(args.bias))
      std::fill_n(bias, count, 0.0f);
    else if (args.bias.strides[3] == 1)
      widenRow(type, at(0), bias, count);
    else
      for (int64_t i = 0; i < count; ++i)
        widenRow(type, at(i), bias + i, 1);
    std::fill(bias + count, bias + roundUp(count, lanes), -INFINITY);
  }

  /// Applies the scale and the bias, rounding after each. Returns the maximum.
  HWY_INLINE float finishScores(float *scores, int64_t count) const {
    Vector scale = Set(floats, args.scale), maximum = Set(floats, -INFINITY);
    for (int64_t i = 0; i < count; i += lanes) {
      Vector score =
          Add(Mul(Load(floats, scores + i), scale), Load(floats, bias + i));
      Store(score, floats, scores + i);
      maximum = Max(maximum, score);
    }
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
    for (int64_t i = 0; i < valueStride; i += lanes)
      Store(Mul(Load(floats, result + i), factor), floats, result + i);
  }

  /// Not a power of two, so that the rows spread over the cache's sets.
  static constexpr int64_t scoreStride = blockKeys + 16;

  const FuseAttentionArgs &args;
  const FuseElementType type;
  const int64_t keys, headSize, valueSize, queryStride, valueStride;
  float *const keyPanels;
  const Rows values;
  int64_t batch = -1, head = -1;

  HWY_ALIGN float queryBlock[blockQueries * FUSE_MAX_HEAD_SIZE];
  HWY_ALIGN float scoreBlock[blockQueries * scoreStride];
  HWY_ALIGN float resultBlock[blockQueries * FUSE_MAX_HEAD_SIZE];
  HWY_ALIGN float bias[blockKeys];
  HWY_ALIGN float sums[blockQueries][lanes];
  float maxima[blockQueries], oldMaxima[blockQueries];
};

void runAttention(const FuseAttentionArgs &args, Team &team) {
  int64_t queries = args.q.sizes[1], heads = args.q.sizes[2];
  int64_t blocks = ceilDivide(queries, blockQueries);
  int64_t headFloats = Worker::getScratchFloats(args);
  Job job{args.q.sizes[0] * heads * blocks,
          static_cast<double>(headFloats) * std::min(queries, blockQueries),
          static_cast<int64_t>(sizeof(Worker) + headFloats * sizeof(float))};
  team.run(job, [&](Share share) HWY_ATTR {
    // The worker's blocks are too large for a small thread's stack.
    auto *worker = new (share.scratch)
        Worker(args, reinterpret_cast<float *>(share.scratch + sizeof(Worker)));
    for (int64_t task = share.begin; task < share.end; ++task) {
      int64_t first = task % blocks * blockQueries;
      worker->loadHead(task / blocks / heads, task / blocks % heads);
      worker->attend(first, std::min(blockQueries, queries - first));
    }
  });
}

} // namespace
} // namespace fuse::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fuse::kernels::cpu {

HWY_EXPORT(runAttention);

void attention(const FuseAttentionArgs &args, Team &team) {
  HWY_DYNAMIC_DISPATCH(runAttention)(args, team);
}

} // namespace fuse::kernels::cpu
#endif

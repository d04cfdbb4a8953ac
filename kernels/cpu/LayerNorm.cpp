//===- LayerNorm.cpp - Layer norm and RMS norm on the CPU -----------------===//

#include "cpu/Kernels.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/LayerNorm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/Vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fuse::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Adds up the vectors and the single elements that forEachVector yields.
struct Total {
  Vector vectors;
  float elements = 0;

  template <typename V>
  HWY_INLINE void add(V value) {
    if constexpr (std::is_same_v<V, Vector>)
      vectors = Add(vectors, value);
    else
      elements += GetLane(value);
  }

  HWY_INLINE float get() const { return sumLanes(vectors) + elements; }
};

/// A row as f32, in place or else in `buffer`. Null if the view is absent.
const float *readRow(const FuseView &view, int64_t row, float *buffer) {
  if (!isPresent(view))
    return nullptr;
  const void *data = getAddress(view, row);
  if (view.type == FUSE_F32)
    return static_cast<const float *>(data);
  widenRow(view.type, data, buffer, view.sizes[view.rank - 1]);
  return buffer;
}

/// The means of the deviations from `center`, and of their squares.
HWY_INLINE std::pair<float, float> getMoments(const float *x, int64_t count,
                                              float center) {
  // One f32 sum over a long row would drift.
  constexpr int64_t part = 64 * lanes;
  double first = 0, second = 0;
  for (int64_t start = 0; start < count; start += part) {
    Total deviations{Zero(floats)}, squares{Zero(floats)};
    forEachVector(
        std::min(part, count - start), [&](auto tag, int64_t i) HWY_ATTR {
          auto deviation = Sub(LoadU(tag, x + start + i), Set(tag, center));
          deviations.add(deviation);
          squares.add(Mul(deviation, deviation));
        });
    first += deviations.get();
    second += squares.get();
  }
  return {first / count, second / count};
}

void normalizeRow(const float *x, const float *scale, const float *shift,
                  float *out, int64_t count, float epsilon, bool rms) {
  float roughMean = rms ? 0 : getMoments(x, count, 0).first;

  // A large mean has lost digits that matter next to a small spread. The mean
  // of the deviations recovers them.
  auto [meanDeviation, meanSquare] = getMoments(x, count, roughMean);
  float correction = rms ? 0 : meanDeviation;
  float variance = meanSquare - correction * correction;
  float factor = 1 / std::sqrt(std::max(variance, 0.0f) + epsilon);

  forEachVector(count, [=](auto tag, int64_t i) HWY_ATTR {
    auto value = Sub(LoadU(tag, x + i), Set(tag, roughMean));
    value = Mul(Sub(value, Set(tag, correction)), Set(tag, factor));
    if (scale)
      value = Mul(value, LoadU(tag, scale + i));
    if (shift)
      value = Add(value, LoadU(tag, shift + i));
    StoreU(value, tag, out + i);
  });
}

void runLayerNorm(const FuseLayerNormArgs &args, Team &team) {
  FuseElementType type = args.x.type;
  int64_t count = args.x.sizes[1], stride = roundUp(count, lanes);
  Job job{args.x.sizes[0], 8.0 * count, 5 * stride * int64_t{sizeof(float)}};
  team.run(job, [&](Share share) HWY_ATTR {
    auto *work = reinterpret_cast<float *>(share.scratch);
    const float *scale = readRow(args.scale, 0, work + 2 * stride);
    const float *shift = readRow(args.shift, 0, work + 3 * stride);
    const float *bias = readRow(args.bias, 0, work + 4 * stride);
    for (int64_t row = share.begin; row < share.end; ++row) {
      const float *x = readRow(args.x, row, work);
      for (const float *term :
           {bias, readRow(args.residual, row, work + stride)}) {
        if (!term)
          continue;
        forEachVector(count, [=](auto tag, int64_t i) HWY_ATTR {
          StoreU(Add(LoadU(tag, x + i), LoadU(tag, term + i)), tag, work + i);
        });
        x = work;
      }
      if (isPresent(args.sum))
        narrowRow(x, type, getAddress(args.sum, row), count);

      void *out = getAddress(args.out, row);
      float *result = type == FUSE_F32 ? static_cast<float *>(out) : work;
      normalizeRow(x, scale, shift, result, count, args.epsilon, args.rms);
      if (result != out)
        narrowRow(result, type, out, count);
    }
  });
}

} // namespace
} // namespace fuse::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fuse::kernels::cpu {

HWY_EXPORT(runLayerNorm);

void layerNorm(const FuseLayerNormArgs &args, Team &team) {
  HWY_DYNAMIC_DISPATCH(runLayerNorm)(args, team);
}

} // namespace fuse::kernels::cpu
#endif

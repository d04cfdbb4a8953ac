//===- Vectors-inl.h - Vectors of f32 and rows of any type ------*- C++ -*-===//
//
// Like every -inl.h, this is included once for each of Highway's targets.
//
// The conversions are spelled out because Highway 1.0 truncates to bf16, and
// its portable f16 code has no infinities.
//
//===----------------------------------------------------------------------===//

#if defined(FUSE_KERNELS_CPU_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSE_KERNELS_CPU_VECTORS_INL_H
#undef FUSE_KERNELS_CPU_VECTORS_INL_H
#else
#define FUSE_KERNELS_CPU_VECTORS_INL_H
#endif

#include "fuse/kernels.h"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fuse::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats floats;
inline constexpr int64_t lanes = hn::MaxLanes(floats);

/// Calls `body(tag, index)` on whole vectors, then on each element left over.
template <typename Body>
HWY_INLINE void forEachVector(int64_t count, const Body &body) {
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes)
    body(floats, i);
  for (; i < count; ++i)
    body(hn::CappedTag<float, 1>(), i);
}

HWY_INLINE float sumLanes(Vector vector) {
  return hn::GetLane(hn::SumOfLanes(floats, vector));
}

/// The gap between the exponent biases of f32 and f16, in an f32's bits.
inline constexpr int32_t halfBiasGap = (127 - 15) << 23;

template <typename Tag>
HWY_INLINE hn::Vec<Tag> loadHalves(Tag tag, FuseElementType type,
                                   const uint16_t *from) {
  hn::RebindToSigned<Tag> ints;
  auto bits = PromoteTo(ints, LoadU(hn::Rebind<uint16_t, Tag>(), from));
  auto bfloat = BitCast(tag, hn::ShiftLeft<16>(bits));
  if (type == FUSE_BF16)
    return bfloat;

  auto magnitude = And(bits, Set(ints, 0x7fff));
  auto gap = IfThenElse(Gt(magnitude, Set(ints, 0x7bff)),
                        Set(ints, 2 * halfBiasGap), Set(ints, halfBiasGap));
  auto normal = Add(hn::ShiftLeft<13>(magnitude), gap);
  auto subnormal = Mul(ConvertTo(tag, magnitude), Set(tag, 0x1p-24f));
  auto result = IfThenElse(Lt(magnitude, Set(ints, 0x400)),
                           BitCast(ints, subnormal), normal);
  return CopySignToAbs(BitCast(tag, result), bfloat);
}

/// Drops the low `Count` bits, rounding to nearest even.
template <int Count, typename Ints>
HWY_INLINE hn::Vec<Ints> roundOff(Ints ints, hn::Vec<Ints> bits) {
  auto odd = And(hn::ShiftRight<Count>(bits), Set(ints, 1));
  auto almostHalf = Set(ints, (1 << (Count - 1)) - 1);
  return hn::ShiftRight<Count>(Add(Add(bits, almostHalf), odd));
}

template <typename Tag>
HWY_INLINE void storeHalves(hn::Vec<Tag> value, Tag tag, FuseElementType type,
                            uint16_t *to) {
  hn::RebindToSigned<Tag> ints;
  auto magnitude = BitCast(ints, Abs(value));
  auto isNan = Gt(magnitude, Set(ints, 0x7f800000));
  magnitude = IfThenZeroElse(isNan, magnitude);
  auto bits = roundOff<16>(ints, magnitude);
  if (type == FUSE_F16) {
    auto normal = roundOff<13>(ints, Sub(magnitude, Set(ints, halfBiasGap)));
    // The last place of 0.5 is worth the smallest f16, so this sum rounds.
    auto half = Set(tag, 0.5f);
    auto subnormal =
        Sub(BitCast(ints, Add(Abs(value), half)), BitCast(ints, half));
    bits = IfThenElse(Lt(normal, Set(ints, 0x400)), subnormal,
                      Min(normal, Set(ints, 0x7c00)));
  }
  bits = IfThenElse(isNan, Set(ints, 0x7fff), bits);
  auto sign = And(hn::ShiftRight<16>(BitCast(ints, value)), Set(ints, 0x8000));
  hn::Rebind<uint16_t, Tag> halves;
  StoreU(DemoteTo(halves, Or(bits, sign)), halves, to);
}

HWY_INLINE void widenRow(FuseElementType type, const void *from, float *to,
                         int64_t count) {
  forEachVector(count, [&](auto tag, int64_t i) HWY_ATTR {
    StoreU(type == FUSE_F32
               ? LoadU(tag, static_cast<const float *>(from) + i)
               : loadHalves(tag, type, static_cast<const uint16_t *>(from) + i),
           tag, to + i);
  });
}

HWY_INLINE void narrowRow(const float *from, FuseElementType type, void *to,
                          int64_t count) {
  forEachVector(count, [&](auto tag, int64_t i) HWY_ATTR {
    auto value = LoadU(tag, from + i);
    if (type == FUSE_F32)
      StoreU(value, tag, static_cast<float *>(to) + i);
    else
      storeHalves(value, tag, type, static_cast<uint16_t *>(to) + i);
  });
}

} // namespace fuse::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // FUSE_KERNELS_CPU_VECTORS_INL_H

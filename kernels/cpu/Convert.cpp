//===- Convert.cpp - Copies between element types -------------------------===//

#include "cpu/Kernels.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/Convert.cpp"
#include <hwy/foreach_target.h>

#include "cpu/Vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fuse::kernels::cpu::HWY_NAMESPACE {

static void convertRow(FuseElementType fromType, const void *from,
                       FuseElementType toType, void *to, int64_t count) {
  if (fromType == toType)
    std::memcpy(to, from, count * getElementBytes(toType));
  else if (toType == FUSE_F32)
    widenRow(fromType, from, static_cast<float *>(to), count);
  else
    narrowRow(static_cast<const float *>(from), toType, to, count);
}

} // namespace fuse::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fuse::kernels::cpu {

HWY_EXPORT(convertRow);

void convert(FuseElementType fromType, const void *from, FuseElementType toType,
             void *to, int64_t count) {
  HWY_DYNAMIC_DISPATCH(convertRow)(fromType, from, toType, to, count);
}

} // namespace fuse::kernels::cpu
#endif

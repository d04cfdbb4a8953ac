//===- ElementType.h - Sizes and names of element types ---------*- C++ -*-===//

#ifndef FUSE_RUNTIME_ELEMENTTYPE_H
#define FUSE_RUNTIME_ELEMENTTYPE_H

#include "fuse/kernels.h"

#include <array>
#include <string_view>

namespace fuse::runtime {

struct ElementInfo {
  std::string_view name;
  int64_t bytes;
};

/// Indexed by FuseElementType. The names are NumPy's.
inline constexpr std::array<ElementInfo, FUSE_BOOL + 1> elementInfos = {{
    {"float32", 4},
    {"float16", 2},
    {"bfloat16", 2},
    {"float64", 8},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1},
}};

} // namespace fuse::runtime

#endif // FUSE_RUNTIME_ELEMENTTYPE_H

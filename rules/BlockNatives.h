//===- BlockNatives.h - Natives for slices and permutations -----*- C++ -*-===//

#ifndef FUSE_RULES_BLOCKNATIVES_H
#define FUSE_RULES_BLOCKNATIVES_H

#include "fuse/drr/Natives.h"

namespace fuse {

void addBlockNatives(drr::NativeRegistry &natives);

} // namespace fuse

#endif // FUSE_RULES_BLOCKNATIVES_H

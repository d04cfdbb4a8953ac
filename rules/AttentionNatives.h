//===- AttentionNatives.h - What the attention rules call -------*- C++ -*-===//

#ifndef FUSE_RULES_ATTENTIONNATIVES_H
#define FUSE_RULES_ATTENTIONNATIVES_H

#include "fuse/drr/Natives.h"

namespace fuse {

void addAttentionNatives(drr::NativeRegistry &natives);

} // namespace fuse

#endif // FUSE_RULES_ATTENTIONNATIVES_H

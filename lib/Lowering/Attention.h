//===- Attention.h - Lowers attention and its masks ------------*- C++ -*-===//

#ifndef FUSE_LOWERING_ATTENTION_H
#define FUSE_LOWERING_ATTENTION_H

#include "Steps.h"
#include "fuse/Dialect/PdOps.h"
#include "fuse/Dialect/Scores.h"

namespace fuse {

/// In order. `mask` is null or a `!pd.mask`.
llvm::SmallVector<pd::MaskStepOp> getSteps(mlir::Value mask);

/// The meaning of these ops, as primitive pd ops.
Values decomposeAttention(LocBuilder &b, pd::FlashAttnOp op);
Values decomposeApplyMask(LocBuilder &b, pd::ApplyMaskOp op);

/// Leaves every `pd.flash_attn` with steps for a mask, whose operands are rows
/// and not matrices wherever that can be.
void splitMasks(mlir::Block &block);

/// Follows `splitMasks`. Returns nothing if the kernel does not cover the op.
Values lowerAttention(LocBuilder &b, pd::FlashAttnOp op);

} // namespace fuse

#endif // FUSE_LOWERING_ATTENTION_H

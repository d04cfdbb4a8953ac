//===- AttentionCall.cpp - pd.flash_attn as a call of the kernel ----------===//

#include "Attention.h"

#include "KernelCalls.h"
#include "fuse/Dialect/FuseOps.h"
#include "fuse/kernels.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

Values fuse::lowerAttention(LocBuilder &b, FlashAttnOp op) {
  Shape q = getShape(op.getQ()), v = getShape(op.getV());
  Dim limit = FUSE_MAX_HEAD_SIZE;
  if (!limit.isAtLeast(q[3]) || !limit.isAtLeast(v[3]))
    return {};
  Value bias =
      conform(b, op.getAttnMask(), [](const Layout &) { return true; });
  if (bias)
    bias = expandView(b, bias, {q[0], q[2], q[1], v[1]});
  return Values(
      buildCall(b, "attention",
                {{"q", asRows(b, op.getQ())},
                 {"k", asRows(b, op.getK())},
                 {"v", asRows(b, op.getV())},
                 {"bias", bias}},
                Field("out", EmptyOp::create(b, op.getType())),
                {b.getNamedAttr("scale", op.getScaleAttr()),
                 b.getNamedAttr("nanGuard", b.getBoolAttr(op.getNanGuard()))}));
}

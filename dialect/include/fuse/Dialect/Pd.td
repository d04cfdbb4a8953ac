//===- Pd.td - The whole pd dialect ---------------------------------------===//

include "fuse/Dialect/PdAttentionOps.td"
include "fuse/Dialect/PdBlockOps.td"
include "fuse/Dialect/PdFusedOps.td"
include "fuse/Dialect/PdGradOps.td"
include "fuse/Dialect/PdOps.td"

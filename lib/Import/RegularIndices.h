//===- RegularIndices.h - Gathers and scatters that need no index -*- C++
//-*-===//
//
// Exporters write slicing and broadcasting as gathers and scatters whose
// indices they build from ranges. As views these cost nothing, and hide no
// mask.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_IMPORT_REGULARINDICES_H
#define FUSE_IMPORT_REGULARINDICES_H

#include "GraphBuilder.h"

namespace fuse {

/// Each returns the result of the ONNX op, or null if the indices are not
/// provably regular. That they stay below a symbolic size is checked at entry.
mlir::Value buildRegularGather(GraphBuilder &b, mlir::Value x,
                               mlir::Value indices, int64_t axis);
mlir::Value buildRegularGatherNd(GraphBuilder &b, mlir::Value x,
                                 mlir::Value indices);
mlir::Value buildRegularScatterNd(GraphBuilder &b, mlir::Value x,
                                  mlir::Value indices, mlir::Value updates);

} // namespace fuse

#endif // FUSE_IMPORT_REGULARINDICES_H

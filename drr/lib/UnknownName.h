// What happens when C++ asks a match for a name that its rule lacks.

#ifndef FUSE_DRR_UNKNOWNNAME_H
#define FUSE_DRR_UNKNOWNNAME_H

#include "fuse/drr/Rule.h"

namespace fuse::drr {

/// Thrown by the look-up, since no answer would be safe for the caller to use.
/// Rules compute only before they change the IR, so no rewrite is cut short.
struct UnknownName {
  /// Such as "source value".
  llvm::StringRef what;
  std::string name;
  std::vector<std::string> known;
  /// The rule has the name, but it stands for an expression.
  bool isComputed = false;
  /// Added on the way out: the rule, and the place of the call in it.
  std::string rule, file;
  SourceLoc loc;
};

/// Runs `body`, and turns an UnknownName into an error. Every entry point that
/// evaluates rules goes through this.
mlir::LogicalResult catchUnknownName(mlir::MLIRContext *context,
                                     llvm::function_ref<void()> body);

} // namespace fuse::drr

#endif // FUSE_DRR_UNKNOWNNAME_H

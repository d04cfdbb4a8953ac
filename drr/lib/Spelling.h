// Guesses what a mistyped name was meant to be.

#ifndef FUSE_DRR_SPELLING_H
#define FUSE_DRR_SPELLING_H

#include "mlir/IR/MLIRContext.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace fuse::drr {

/// Returns "; did you mean 'x'?" to end a message with, or nothing if no known
/// name is close. `sigil` goes before the name.
std::string suggest(llvm::StringRef typed,
                    llvm::ArrayRef<llvm::StringRef> known,
                    llvm::StringRef sigil = "");

/// The same among the ops of every available dialect, which this loads.
std::string suggestOp(llvm::StringRef typed, mlir::MLIRContext *context);

} // namespace fuse::drr

#endif // FUSE_DRR_SPELLING_H

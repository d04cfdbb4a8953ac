//===- ActualInputs.h - The tensors that a model will run on ----*- C++ -*-===//

#ifndef FUSE_IMPORT_ACTUALINPUTS_H
#define FUSE_IMPORT_ACTUALINPUTS_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace fuse {

/// What is known of the tensors that a model will run on, by the inputs' names.
struct ActualInputs {
  /// An input that has a default value is that constant, unless it is given.
  llvm::function_ref<bool(llvm::StringRef)> isGiven;
  /// With this, every size is static. That also imports models whose shape
  /// arithmetic cannot be done on symbols.
  llvm::function_ref<llvm::Expected<std::vector<int64_t>>(llvm::StringRef)>
      getShape;
};

} // namespace fuse

#endif // FUSE_IMPORT_ACTUALINPUTS_H

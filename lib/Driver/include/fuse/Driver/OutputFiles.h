//===- OutputFiles.h - Writes files whole or not at all ---------*- C++ -*-===//

#ifndef FUSE_DRIVER_OUTPUTFILES_H
#define FUSE_DRIVER_OUTPUTFILES_H

#include "llvm/Support/Error.h"

#include <functional>

namespace fuse {

struct OutputFile {
  /// "-" is standard output.
  std::string path;
  std::function<void(llvm::raw_ostream &)> write;
};

/// No file is replaced until all are written.
llvm::Error writeFiles(llvm::ArrayRef<OutputFile> files);

} // namespace fuse

#endif // FUSE_DRIVER_OUTPUTFILES_H

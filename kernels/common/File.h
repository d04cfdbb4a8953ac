//===- File.h - An open file descriptor -------------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_COMMON_FILE_H
#define FUSE_KERNELS_COMMON_FILE_H

#include <unistd.h>

namespace fuse::kernels {

/// Closes the result of a system call, unless that failed.
struct File {
  explicit File(int descriptor) : descriptor(descriptor) {}
  File(const File &) = delete;
  ~File() {
    if (descriptor >= 0)
      close(descriptor);
  }

  const int descriptor;
};

} // namespace fuse::kernels

#endif // FUSE_KERNELS_COMMON_FILE_H

//===- Error.h - Failures inside the kernels library ------------*- C++ -*-===//

#ifndef FUSE_RUNTIME_ERROR_H
#define FUSE_RUNTIME_ERROR_H

#include "fuse/kernels.h"

#include <stdexcept>
#include <string>

namespace fuse::runtime {

/// What the library's C++ code throws. The C ABI turns it into a status.
class Error : public std::runtime_error {
public:
  Error(FuseStatus status, const std::string &message)
      : std::runtime_error(message), status(status) {}

  FuseStatus getStatus() const { return status; }

private:
  FuseStatus status;
};

} // namespace fuse::runtime

#endif // FUSE_RUNTIME_ERROR_H

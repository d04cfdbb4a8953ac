//===- Failure.h - Building error messages ----------------------*- C++ -*-===//

#ifndef FUSE_KERNELS_COMMON_FAILURE_H
#define FUSE_KERNELS_COMMON_FAILURE_H

#include "fuse/runtime/Error.h"

#include <sstream>

namespace fuse::kernels {

/// Throws an error whose message is the concatenation of `parts`.
template <typename... Parts>
[[noreturn, gnu::cold]] void fail(FuseStatus status, const Parts &...parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw runtime::Error(status, message.str());
}

template <typename... Parts>
[[noreturn]] void reject(const Parts &...parts) {
  fail(FUSE_INVALID_ARGUMENT, parts...);
}

/// Gives "[a, b, c]".
template <typename Range>
std::string formatList(const Range &items) {
  std::ostringstream text;
  text << '[';
  const char *separator = "";
  for (const auto &item : items) {
    text << separator << item;
    separator = ", ";
  }
  text << ']';
  return text.str();
}

} // namespace fuse::kernels

#endif // FUSE_KERNELS_COMMON_FAILURE_H

//===- Library.h - What the stand-in libraries share ------------*- C++ -*-===//

#ifndef FUSE_TEST_SIM_LIBRARIES_LIBRARY_H
#define FUSE_TEST_SIM_LIBRARIES_LIBRARY_H

#include "Fault.h"

#include <cuda_runtime_api.h>

#include <mutex>
#include <string_view>

namespace fuse::sim {

/// Held during every call, since a program's threads share the device.
std::mutex &deviceMutex();

/// Runs the body of a library function. A fault ends the process.
template <typename Body>
auto serve(const char *function, Body body) {
  std::scoped_lock lock(deviceMutex());
  try {
    return body();
  } catch (const Fault &fault) {
    stopRun(function, fault);
  }
}

/// Work runs as soon as it is queued, so a stream only has to exist.
void checkStream(cudaStream_t stream);

/// An environment variable, read anew for each call. Empty if it is not set.
inline std::string_view setting(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

/// Reports a launch or a matmul, if FUSE_SIM_TRACE is set.
inline void trace(const std::string &line) {
  if (!setting("FUSE_SIM_TRACE").empty())
    std::fprintf(stderr, "sim: %s\n", line.c_str());
}

inline uint64_t addressOf(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_LIBRARIES_LIBRARY_H

//===- Fault.h - What stops a simulated run ---------------------*- C++ -*-===//

#ifndef FUSE_TEST_SIM_FAULT_H
#define FUSE_TEST_SIM_FAULT_H

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

namespace fuse::sim {

/// A broken rule, or something that the simulator does not know.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Hex {
  uint64_t value;
};

inline std::ostream &operator<<(std::ostream &out, Hex hex) {
  return out << "0x" << std::hex << hex.value << std::dec;
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fault(Parts... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Fault(message.str());
}

/// The exit status after a fault. The process ends, so that no caller can
/// overlook one.
constexpr int faultStatus = 70;

[[noreturn]] inline void stopRun(const char *function, const Fault &fault) {
  std::fprintf(stderr, "simulated CUDA device: %s: %s\n", function,
               fault.what());
  std::fflush(nullptr);
  std::_Exit(faultStatus);
}

} // namespace fuse::sim

#endif // FUSE_TEST_SIM_FAULT_H

//===- SpinCount.cpp - Keeps OpenMP's threads from spinning for long ------===//
//
// By default a waiting thread of libgomp spins for milliseconds, and on a busy
// machine that keeps the thread that it waits for off a core. libgomp has no
// function to change this, and reads the environment as it loads, before
// main(). So this is a shared library that the loader initializes earlier.
//
//===----------------------------------------------------------------------===//

#include <cstdlib>

[[gnu::constructor]] static void limitSpinning() {
  // A spin count would override the user's policy.
  if (!std::getenv("OMP_WAIT_POLICY"))
    setenv("GOMP_SPINCOUNT", "10000", /*replace=*/0);
}

//===- Program.h - Loads and runs a launch plan -----------------*- C++ -*-===//
//
// Immediate and ahead-of-time runs both go through this interface. Everything
// here throws runtime::Error on failure.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_RUNTIME_PROGRAM_H
#define FUSE_RUNTIME_PROGRAM_H

#include "fuse/runtime/Error.h"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fuse::runtime {

/// A compiled model that is not yet on a device.
struct Image {
  /// A serialized fuse.plan.Plan.
  std::string plan;
  /// The bytes of the WEIGHT buffers, in order, at any alignment.
  std::vector<std::string_view> weights;
  /// Keeps `weights` alive.
  std::shared_ptr<const void> storage;
};

/// Gives `write` the bytes of a program file, piece by piece.
void writeImage(const Image &image,
                const std::function<void(std::string_view)> &write);
/// Whether a file that starts with `bytes` claims to be a program file.
bool isImage(std::string_view bytes);
/// Maps a program file into memory.
Image readImage(const std::string &path);
FuseDevice getDevice(const Image &image);

/// A contiguous tensor in host memory, aligned to its element's size.
struct HostTensor {
  FuseElementType type;
  std::vector<int64_t> sizes;
  const void *data;
};

/// What the masks of a run's dropouts follow from.
struct RandomState {
  uint64_t seed = 0;
  /// Each run that succeeds adds 1.
  uint64_t step = 0;
};

/// A model that is ready to run, for one thread at a time.
class Program {
public:
  /// Loads the code, runs the init steps and packs the weights. `threads` is
  /// as in FuseContextOptions.
  Program(Image image, int threads);
  ~Program();

  const std::vector<std::string> &getInputNames() const;
  const std::vector<std::string> &getOutputNames() const;

  /// For the next run.
  void setRandomState(RandomState state);

  /// Inputs and outputs are in the order of their names, and the outputs stay
  /// valid until the next run. Sizes that the plan does not allow give
  /// FUSE_SHAPE_MISMATCH before any work is done.
  std::vector<HostTensor> run(std::span<const HostTensor> inputs);

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace fuse::runtime

#endif // FUSE_RUNTIME_PROGRAM_H

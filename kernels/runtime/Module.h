//===- Module.h - What a program keeps on its device ------------*- C++ -*-===//

#ifndef FUSE_KERNELS_RUNTIME_MODULE_H
#define FUSE_KERNELS_RUNTIME_MODULE_H

#include "common/Context.h"
#include "runtime/Schedule.h"

namespace fuse::runtime {

/// All that does not depend on the inputs: code, weights and constants.
class Module {
public:
  /// Loads the code, runs the init steps and packs the weights.
  Module(Image image, int threads);

  const plan::Plan &getPlan() const { return plan; }
  kernels::Backend &getBackend() const { return *context.backend; }

  /// Indexed by buffer. Null for the buffers of a run, and for those that are
  /// no longer needed.
  const std::vector<std::byte *> &getBuffers() const { return buffers; }
  /// The packed `b` of one of Plan.steps, or null.
  const FusePackedMatrix *getPackedB(int step) const { return packedB[step]; }

  /// Does nothing unless the program draws random numbers.
  void upload(const RandomState &state);

  /// Throws if generated code reports a fault.
  void run(const Schedule &schedule);

private:
  class Loader;

  const plan::Plan plan;
  FuseContext context;
  std::unique_ptr<kernels::Code> code;

  std::vector<std::byte *> buffers;
  /// Indexed by buffer. Absent where a weight is read in place.
  std::vector<std::optional<kernels::Allocation>> allocations;
  /// Held only if some weight is read in place.
  std::shared_ptr<const void> weightStorage;

  std::vector<std::unique_ptr<FusePackedMatrix>> packedMatrices;
  std::vector<const FusePackedMatrix *> packedB;

  std::byte *deviceRandomState = nullptr;
  std::byte *deviceFaults = nullptr;
  std::vector<int32_t> faults;
};

} // namespace fuse::runtime

#endif // FUSE_KERNELS_RUNTIME_MODULE_H

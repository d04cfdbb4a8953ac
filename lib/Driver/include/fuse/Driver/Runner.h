//===- Runner.h - Runs a model's file on a folder of tensors ----*- C++ -*-===//

#ifndef FUSE_DRIVER_RUNNER_H
#define FUSE_DRIVER_RUNNER_H

#include "fuse/Driver/Model.h"
#include "fuse/Import/Npy.h"

#include <map>

namespace fuse {

/// The median time of `count` further runs.
double measureMilliseconds(runtime::Program &program,
                           llvm::ArrayRef<runtime::HostTensor> inputs,
                           unsigned count);

/// Failures of the runtime leave as its exceptions.
class Runner {
public:
  Runner(llvm::StringRef inputFolder, int threads, uint64_t seed = 0)
      : inputFolder(inputFolder), threads(threads), seed(seed) {}

  llvm::Error runImage(runtime::Image image);
  /// If the symbolic sizes of an imported model cannot describe these inputs,
  /// it is compiled again for their actual shapes.
  llvm::Error runModel(llvm::StringRef path, mlir::MLIRContext &context,
                       const CompileOptions &options);

  /// These three follow a run that succeeded. The first gives the tensors in
  /// the input folder that are neither inputs nor outputs.
  std::vector<std::string> getIgnoredFiles() const;
  double measure(unsigned count);
  llvm::Error writeOutputs(llvm::StringRef folder) const;

private:
  llvm::Expected<const NpyArray &> getInput(llvm::StringRef name);

  std::string inputFolder;
  int threads;
  uint64_t seed;
  std::map<std::string, NpyArray> arrays;
  std::optional<runtime::Program> program;
  std::vector<runtime::HostTensor> inputs, outputs;
};

} // namespace fuse

#endif // FUSE_DRIVER_RUNNER_H

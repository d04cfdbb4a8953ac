//===- CommandLine.h - What Fuse's tools share ------------------*- C++ -*-===//

#ifndef FUSE_DRIVER_COMMANDLINE_H
#define FUSE_DRIVER_COMMANDLINE_H

#include "fuse/Driver/Model.h"
#include "llvm/Support/CommandLine.h"

namespace fuse {

/// `--help` shows only the options in this category.
llvm::cl::OptionCategory &getToolCategory();

/// Making one of these registers the flags.
struct CompileFlags {
  CompileFlags();
  llvm::Expected<CompileOptions> getOptions() const;

  llvm::cl::opt<FuseDevice> device;
  llvm::cl::opt<bool> noFuse, allowApproximate;
  llvm::cl::list<std::string> ruleFiles;
  llvm::cl::opt<std::string> weightsFile;
};

/// Parses the command line, runs `body`, and prints any failure, the runtime's
/// exceptions included. Returns the exit status.
int runTool(int argc, char **argv, llvm::StringRef overview,
            llvm::function_ref<llvm::Error(mlir::MLIRContext &)> body);

} // namespace fuse

#endif // FUSE_DRIVER_COMMANDLINE_H

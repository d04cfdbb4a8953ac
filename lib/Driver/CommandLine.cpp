//===- CommandLine.cpp - What Fuse's tools share --------------------------===//

#include "fuse/Driver/CommandLine.h"

#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

#include <csignal>
#include <mutex>

using namespace llvm;
using namespace fuse;

char DiagnosedError::ID;

cl::OptionCategory &fuse::getToolCategory() {
  // Every flag asks for this before it registers. So this is the time to drop
  // the options of LLVM's passes, one of which is called --threads.
  static std::once_flag dropped;
  std::call_once(dropped, cl::ResetCommandLineParser);
  static cl::OptionCategory category("Fuse options");
  return category;
}

CompileFlags::CompileFlags()
    : device("device", cl::desc("Where the model runs"), cl::init(FUSE_CPU),
             cl::values(clEnumValN(FUSE_CPU, "cpu", "This CPU (the default)"),
                        clEnumValN(FUSE_CUDA, "cuda", "The current GPU")),
             cl::cat(getToolCategory())),
      noFuse("no-fuse", cl::desc("Apply no rules"), cl::cat(getToolCategory())),
      allowApproximate("allow-approximate",
                       cl::desc("Also apply rules that are marked approximate"),
                       cl::cat(getToolCategory())),
      ruleFiles("rules", cl::desc("Add these rules to the built-in ones"),
                cl::value_desc("file.drr"), cl::cat(getToolCategory())),
      weightsFile("weights", cl::desc("The weights of a .mlir model"),
                  cl::value_desc("file.safetensors"),
                  cl::cat(getToolCategory())) {}

Expected<CompileOptions> CompileFlags::getOptions() const {
  if (noFuse && (allowApproximate || !ruleFiles.empty()))
    return createStringError("--no-fuse applies no rules, so it cannot go with "
                             "--rules or --allow-approximate");
  return CompileOptions{.device = device,
                        .fuse = !noFuse,
                        .allowApproximate = allowApproximate,
                        .ruleFiles = {ruleFiles.begin(), ruleFiles.end()},
                        .weightsFile = weightsFile};
}

int fuse::runTool(int argc, char **argv, StringRef overview,
                  function_ref<Error(mlir::MLIRContext &)> body) {
  InitLLVM init(argc, argv);
  // LLVM would report a write past the limit on file sizes as a crash.
  std::signal(SIGXFSZ, SIG_IGN);
  cl::HideUnrelatedOptions(getToolCategory());
  cl::SetVersionPrinter(
      [](raw_ostream &stream) { stream << "Fuse " FUSE_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, overview);

  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  SourceMgr sources;
  mlir::SourceMgrDiagnosticHandler handler(sources, &context);
  auto report = [&](StringRef message) {
    WithColor::error(errs(), sys::path::filename(argv[0])) << message << '\n';
  };
  try {
    Error error = body(context);
    if (!error)
      return EXIT_SUCCESS;
    handleAllErrors(
        std::move(error), [](const DiagnosedError &) {},
        [&](const ErrorInfoBase &info) { report(info.message()); });
  } catch (const runtime::Error &error) {
    report(error.what());
  }
  return EXIT_FAILURE;
}

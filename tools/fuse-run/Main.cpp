//===- Main.cpp - fuse-run ------------------------------------------------===//

#include "fuse/Driver/CommandLine.h"
#include "fuse/Driver/Runner.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace fuse;

static cl::opt<std::string> modelFile(cl::Positional, cl::Required,
                                      cl::desc("<model>"),
                                      cl::cat(getToolCategory()));
static cl::opt<std::string> inputs("inputs", cl::init("."),
                                   cl::desc("Holds NAME.npy for each input"),
                                   cl::value_desc("folder"),
                                   cl::cat(getToolCategory()));
static cl::opt<std::string> outputs("outputs",
                                    cl::desc("Gets NAME.npy for each output"),
                                    cl::value_desc("folder"),
                                    cl::cat(getToolCategory()));
static cl::opt<unsigned> threads("threads",
                                 cl::desc("CPU threads (default: all cores)"),
                                 cl::cat(getToolCategory()));
static cl::opt<unsigned>
    repeat("repeat", cl::desc("Time this many more runs, and print the median"),
           cl::cat(getToolCategory()));
static cl::opt<uint64_t>
    seed("seed", cl::desc("Seeds the masks of dropout (default: 0)"),
         cl::cat(getToolCategory()));
static CompileFlags flags;

static bool isCompiled(StringRef path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  return file && runtime::isImage((*file)->getBuffer());
}

static Error runCompiled(Runner &runner, const CompileOptions &options) {
  if (!options.fuse || options.allowApproximate || !options.ruleFiles.empty() ||
      !options.weightsFile.empty())
    return createStringError("'" + modelFile + "' is already compiled; give " +
                             "options for rules and weights to fuse-compile");
  runtime::Image image = runtime::readImage(modelFile);
  if (flags.device.getNumOccurrences() &&
      options.device != runtime::getDevice(image))
    return createStringError("'" + modelFile + "' was compiled for --device " +
                             (options.device == FUSE_CPU ? "cuda" : "cpu"));
  return runner.runImage(std::move(image));
}

static Error run(mlir::MLIRContext &context) {
  constexpr unsigned maxThreads = 4096;
  if (threads > maxThreads)
    return createStringError("--threads is at most " + Twine(maxThreads));
  if (outputs.empty() && !repeat)
    return createStringError(
        "give --outputs FOLDER, or --repeat N to only time");
  Expected<CompileOptions> options = flags.getOptions();
  if (!options)
    return options.takeError();

  Runner runner(inputs, static_cast<int>(threads), seed);
  if (Error error = isCompiled(modelFile)
                        ? runCompiled(runner, *options)
                        : runner.runModel(modelFile, context, *options))
    return error;
  // One may be meant for an input whose default value has been built in.
  if (std::vector<std::string> files = runner.getIgnoredFiles(); !files.empty())
    WithColor::warning(errs(), "fuse-run") << "ignoring " << join(files, ", ")
                                           << ": the model has no such input\n";
  if (repeat)
    outs() << format("median: %.3f ms\n", runner.measure(repeat));
  return outputs.empty() ? Error::success() : runner.writeOutputs(outputs);
}

int main(int argc, char **argv) {
  return runTool(
      argc, argv,
      "Runs a .onnx, Paddle .json or .mlir model, or a compiled program.\n\n"
      "  fuse-run model.onnx --inputs in --outputs out\n",
      run);
}

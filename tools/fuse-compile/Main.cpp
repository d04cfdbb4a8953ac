//===- Main.cpp - fuse-compile --------------------------------------------===//

#include "fuse/Driver/CommandLine.h"
#include "fuse/Driver/OutputFiles.h"

using namespace llvm;
using namespace fuse;

static cl::opt<std::string> modelFile(cl::Positional, cl::Required,
                                      cl::desc("<model>"),
                                      cl::cat(getToolCategory()));
static cl::opt<std::string> outputFile("o", cl::Required,
                                       cl::desc("The program to write"),
                                       cl::value_desc("file"),
                                       cl::cat(getToolCategory()));
static CompileFlags flags;

static Error compile(mlir::MLIRContext &context) {
  Expected<CompileOptions> options = flags.getOptions();
  if (!options)
    return options.takeError();
  options->outputFile = outputFile;
  Expected<runtime::Image> image = compileFile(modelFile, context, *options);
  if (!image)
    return image.takeError();
  return writeFiles(
      OutputFile{outputFile, [&](raw_ostream &stream) {
                   runtime::writeImage(
                       *image, [&](std::string_view part) { stream << part; });
                 }});
}

int main(int argc, char **argv) {
  return runTool(argc, argv,
                 "Compiles a .onnx, Paddle .json or .mlir model, with its "
                 "weights, into one program file.\n\n"
                 "  fuse-compile model.onnx -o model.fuse\n",
                 compile);
}

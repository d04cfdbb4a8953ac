//===- Main.cpp - fuse-translate ------------------------------------------===//

#include "fuse/Dialect/PdAttributes.h"
#include "fuse/Driver/CommandLine.h"
#include "fuse/Driver/OutputFiles.h"
#include "fuse/Import/Paddle.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace fuse;

static cl::opt<std::string> modelFile(cl::Positional, cl::Required,
                                      cl::desc("<model>"),
                                      cl::cat(getToolCategory()));
static cl::opt<bool> fromOnnx("import-onnx", cl::desc("Read an ONNX model"),
                              cl::cat(getToolCategory()));
static cl::opt<bool>
    fromPaddle("import-paddle",
               cl::desc("Read a Paddle program M.json, and M.pdiparams"),
               cl::cat(getToolCategory()));
static cl::opt<std::string>
    outputFile("o", cl::init("-"),
               cl::desc("The IR to write; its weights go beside it"),
               cl::value_desc("file.mlir"), cl::cat(getToolCategory()));

static Error translate(mlir::MLIRContext &context) {
  if (fromOnnx == fromPaddle)
    return createStringError("give either --import-onnx or --import-paddle");
  Weights weights;
  auto module = fromOnnx ? importOnnx(modelFile, context, weights)
                         : importPaddle(modelFile, context, weights);
  if (!module)
    return module.takeError();

  std::vector<OutputFile> files;
  bool isStream = outputFile == "-" || (sys::fs::exists(outputFile) &&
                                        !sys::fs::is_regular_file(outputFile));
  if (!weights.empty() && !isStream) {
    // Not M.safetensors, which beside a model is often its original checkpoint.
    std::string path = outputFile + ".safetensors";
    (**module)->setAttr(
        pd::weightsAttrName,
        mlir::StringAttr::get(&context, sys::path::filename(path)));
    files.push_back(
        {path, [&](raw_ostream &stream) { weights.writeSafetensors(stream); }});
  }
  // The importer has verified each op.
  files.push_back({outputFile, [&](raw_ostream &stream) {
                     (*module)->print(stream,
                                      mlir::OpPrintingFlags().assumeVerified());
                   }});
  for (const OutputFile &file : files)
    if (Error error = weights.checkOutput(file.path))
      return error;
  return writeFiles(files);
}

int main(int argc, char **argv) {
  return runTool(argc, argv,
                 "Imports a model into the pd dialect.\n\n"
                 "  fuse-translate --import-onnx model.onnx -o model.mlir\n"
                 "  fuse-translate --import-paddle model.json -o model.mlir\n",
                 translate);
}

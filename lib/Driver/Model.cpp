//===- Model.cpp - From a model's file to a program -----------------------===//

#include "fuse/Driver/Model.h"

#include "fuse/Dialect/PdOps.h"
#include "fuse/Import/Paddle.h"
#include "fuse/Lowering/Plan.h"
#include "fuse/Pipelines/Passes.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace fuse;
using llvm::createStringError;

bool Model::isMlirFile(StringRef path) {
  StringRef extension = llvm::sys::path::extension(path);
  return extension.equals_insensitive(".mlir") ||
         extension.equals_insensitive(".mlirbc");
}

/// Paddle's other files count too, so that the error says what is needed.
static bool isPaddleFile(StringRef path) {
  return llvm::is_contained({".json", ".pdmodel", ".pdiparams", ".pdparams"},
                            llvm::sys::path::extension(path).lower());
}

static llvm::Error parseMlir(StringRef path, MLIRContext &context,
                             Model &model) {
  llvm::Expected<StringRef> file = model.weights->mapFile(path);
  if (!file)
    return file.takeError();
  // The parser needs a terminating NUL, and takes no byte-order mark.
  StringRef text = *file;
  text.consume_front("\xEF\xBB\xBF");
  model.module = parseSourceString<ModuleOp>(text.str(), &context, path);
  return model.module ? llvm::Error::success()
                      : llvm::make_error<DiagnosedError>();
}

static llvm::Error readWeights(StringRef path, StringRef weightsFile,
                               Model &model) {
  SmallString<128> file = weightsFile;
  auto named = (*model.module)->getAttrOfType<StringAttr>(pd::weightsAttrName);
  if (file.empty() && named) {
    if (llvm::sys::path::is_relative(named.getValue()))
      file = llvm::sys::path::parent_path(path);
    llvm::sys::path::append(file, named.getValue());
  }
  if (!file.empty())
    return model.weights->readSafetensors(file, *model.module->getContext());
  return llvm::Error::success();
}

llvm::Expected<Model> Model::load(StringRef path, MLIRContext &context,
                                  const CompileOptions &options,
                                  ActualInputs actual) {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);

  Model model;
  if (isMlirFile(path)) {
    if (llvm::Error error = parseMlir(path, context, model))
      return error;
    if (llvm::Error error = readWeights(path, options.weightsFile, model))
      return error;
    return model;
  }
  if (!options.weightsFile.empty())
    return createStringError("only a .mlir model takes a weights file");
  auto *import = isPaddleFile(path) ? importPaddle : importOnnx;
  if (llvm::Error error =
          import(path, context, *model.weights, actual).moveInto(model.module))
    return error;
  return model;
}

static llvm::Error runPass(Operation *op, std::unique_ptr<Pass> pass) {
  PassManager passes(op->getName());
  passes.addPass(std::move(pass));
  return succeeded(passes.run(op)) ? llvm::Error::success()
                                   : llvm::make_error<DiagnosedError>();
}

llvm::Error Model::applyRules(const CompileOptions &options) {
  if (!options.fuse)
    return llvm::Error::success();
  return runPass(*module,
                 createFusePass(options.ruleFiles, options.allowApproximate));
}

llvm::Expected<runtime::Image> Model::compile(const CompileOptions &options) {
  auto functions = module->getOps<func::FuncOp>();
  auto function = llvm::hasSingleElement(functions)
                      ? *functions.begin()
                      : module->lookupSymbol<func::FuncOp>("main");
  if (!function)
    return createStringError("the model needs one function, or one named main");
  if (llvm::Error error = runPass(function, createSelectKernelsPass()))
    return error;
  return buildImage(function, weights, options.device);
}

llvm::Expected<runtime::Image> fuse::compileFile(StringRef path,
                                                 MLIRContext &context,
                                                 const CompileOptions &options,
                                                 ActualInputs actual) {
  llvm::Expected<Model> model = Model::load(path, context, options, actual);
  if (!model)
    return model.takeError();
  if (llvm::Error error = model->weights->checkOutput(options.outputFile))
    return error;
  if (llvm::Error error = model->applyRules(options))
    return error;
  return model->compile(options);
}

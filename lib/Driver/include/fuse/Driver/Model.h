//===- Model.h - From a model's file to a program ---------------*- C++ -*-===//

#ifndef FUSE_DRIVER_MODEL_H
#define FUSE_DRIVER_MODEL_H

#include "fuse/Import/Onnx.h"
#include "fuse/runtime/Program.h"

namespace fuse {

/// A failure that the context's diagnostics have described.
class DiagnosedError : public llvm::ErrorInfo<DiagnosedError> {
public:
  static char ID; // NOLINT: ErrorInfo looks for this name.
  void log(llvm::raw_ostream &stream) const override {
    stream << "see the diagnostics";
  }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }
};

struct CompileOptions {
  FuseDevice device = FUSE_CPU;
  bool fuse = true;
  bool allowApproximate = false;
  /// Added to the built-in rules.
  std::vector<std::string> ruleFiles;
  /// For a .mlir model: replaces the safetensors file that it names.
  std::string weightsFile;
  /// Where the program will go, which must be none of the model's files.
  std::string outputFile;
};

struct Model {
  /// Reads a .mlir file, Paddle's .json, or else ONNX. The first ignores
  /// `actual`.
  static llvm::Expected<Model> load(llvm::StringRef path,
                                    mlir::MLIRContext &context,
                                    const CompileOptions &options,
                                    ActualInputs actual = {});
  static bool isMlirFile(llvm::StringRef path);

  /// Applies the rules, unless the options turn them off.
  llvm::Error applyRules(const CompileOptions &options);
  /// Compiles the function `main`, or the only one. This uses the IR up.
  llvm::Expected<runtime::Image> compile(const CompileOptions &options);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::shared_ptr<Weights> weights = std::make_shared<Weights>();
};

/// Does all three steps.
llvm::Expected<runtime::Image> compileFile(llvm::StringRef path,
                                           mlir::MLIRContext &context,
                                           const CompileOptions &options,
                                           ActualInputs actual = {});

} // namespace fuse

#endif // FUSE_DRIVER_MODEL_H

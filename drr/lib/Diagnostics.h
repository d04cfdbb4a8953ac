// Reports errors in rules, and holds back MLIR's own where they are expected.

#ifndef FUSE_DRR_DIAGNOSTICS_H
#define FUSE_DRR_DIAGNOSTICS_H

#include "fuse/drr/Rule.h"
#include "mlir/IR/Diagnostics.h"

#include <thread>

namespace fuse::drr {

class ErrorReporter {
public:
  ErrorReporter(mlir::MLIRContext *context, llvm::StringRef file,
                SourceLoc fallback = {})
      : context(context), file(file), fallback(fallback) {}

  /// Parts of a C++ rule have no place of their own, and get the fallback.
  mlir::Location getLocation(SourceLoc loc) const {
    loc = loc.line ? loc : fallback;
    return mlir::FileLineColLoc::get(
        context, loc.file ? loc.file.getValue() : file, loc.line, loc.column);
  }

  mlir::InFlightDiagnostic error(SourceLoc loc) {
    anyError = true;
    return mlir::emitError(getLocation(loc));
  }

  /// For a rule that loads, but cannot do what it seems to.
  mlir::InFlightDiagnostic warning(SourceLoc loc) const {
    return mlir::emitWarning(getLocation(loc));
  }

  bool hadError() const { return anyError; }
  mlir::MLIRContext *getContext() const { return context; }

private:
  mlir::MLIRContext *context;
  llvm::StringRef file;
  SourceLoc fallback;
  bool anyError = false;
};

/// Swallows this thread's diagnostics while it lives, and keeps the first.
class DiagnosticCapture {
public:
  explicit DiagnosticCapture(mlir::MLIRContext *context)
      : handler(context, [this, owner = std::this_thread::get_id()](
                             mlir::Diagnostic &diagnostic) {
          if (std::this_thread::get_id() != owner)
            return mlir::failure();
          if (message.empty())
            message = diagnostic.str();
          return mlir::success();
        }) {}

  llvm::StringRef getMessage() const { return message; }

private:
  std::string message;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace fuse::drr

#endif // FUSE_DRR_DIAGNOSTICS_H

// Reads rule files with what they include, and finds the fragments that they
// use.

#ifndef FUSE_DRR_LOADER_H
#define FUSE_DRR_LOADER_H

#include "Parser.h"

#include <map>

namespace fuse::drr {

/// The fragments that a file may use. A faulty one is null.
using FragmentTable = llvm::StringMap<std::shared_ptr<const Fragment>>;

class Loader {
public:
  /// Takes each file's phases and rules, an included file's first.
  using AddFile = llvm::function_ref<mlir::LogicalResult(RuleFile &)>;

  Loader(mlir::MLIRContext *context, const NativeRegistry &natives)
      : context(context), natives(natives) {}

  mlir::LogicalResult loadText(llvm::StringRef text, llvm::StringRef fileName,
                               AddFile add);
  mlir::LogicalResult loadFile(llvm::StringRef path, AddFile add);
  /// Takes a rule from C++, whose fragments no file has checked.
  mlir::LogicalResult loadRule(Rule rule, AddFile add);

  /// Looks in all files if `file` is empty. Reports a failure at `loc`.
  std::shared_ptr<const Fragment> findFragment(llvm::StringRef name,
                                               llvm::StringRef file,
                                               mlir::Location loc) const;

private:
  struct File {
    std::string name;
    FragmentTable fragments;
    bool isLoading = true;
    bool isIncluded = false;
    bool hasErrors = false;
  };

  void load(llvm::StringRef text, File &file, AddFile add);
  /// Reports a file that cannot be read at `loc`, and returns null.
  File *read(llvm::StringRef path, mlir::Location loc, bool isIncluded,
             AddFile add);

  mlir::MLIRContext *context;
  const NativeRegistry &natives;
  /// By real path.
  llvm::StringMap<File> files;
  /// The sound fragments, by the name of the file or text that defines them.
  std::map<std::string, FragmentTable> definitions;
  /// The files being loaded, outermost first.
  llvm::SmallVector<const File *> stack;
};

} // namespace fuse::drr

#endif // FUSE_DRR_LOADER_H

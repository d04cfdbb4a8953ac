// Turns rule text into the rule form.

#ifndef FUSE_DRR_PARSER_H
#define FUSE_DRR_PARSER_H

#include "fuse/drr/Rule.h"

namespace fuse::drr {

struct RuleFile {
  struct Include {
    std::string path;
    SourceLoc loc;
  };

  std::vector<Include> includes;
  std::vector<std::string> phases;
  /// Their uses have only the fragment's name, as their `op`.
  std::vector<Fragment> fragments;
  std::vector<Rule> rules;
  bool hasErrors = false;
};

/// Checks syntax only. It reports the first error in each rule or fragment, and
/// leaves that one out. `natives` tells a computed constant from a fragment.
RuleFile parseRules(llvm::StringRef text, llvm::StringRef fileName,
                    mlir::MLIRContext *context, const NativeRegistry &natives);

} // namespace fuse::drr

#endif // FUSE_DRR_PARSER_H

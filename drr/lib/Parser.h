// Turns rule text into the rule form.

#ifndef FUSE_DRR_PARSER_H
#define FUSE_DRR_PARSER_H

#include "fuse/drr/Rule.h"

namespace fuse::drr {

struct RuleFile {
  std::vector<std::string> phases;
  std::vector<Rule> rules;
};

/// Checks syntax only, and reports the first error.
std::optional<RuleFile> parseRules(llvm::StringRef text,
                                   llvm::StringRef fileName,
                                   mlir::MLIRContext *context);

} // namespace fuse::drr

#endif // FUSE_DRR_PARSER_H

//===- RuleCommands.h - What fuse-rules does --------------------*- C++ -*-===//
//
// With no files, each command works on the built-in rules. Output goes to the
// standard output.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_DRIVER_RULECOMMANDS_H
#define FUSE_DRIVER_RULECOMMANDS_H

#include "fuse/drr/Describe.h"
#include "llvm/Support/Error.h"

namespace fuse {

using RulePrinter = llvm::function_ref<void(llvm::ArrayRef<drr::RuleSummary>,
                                            llvm::raw_ostream &)>;

/// Prints the rules called `name`, or all if that is empty.
llvm::Error showRules(llvm::ArrayRef<std::string> files, llvm::StringRef name,
                      RulePrinter print, mlir::MLIRContext &context);

/// Fails on any error or warning. Files that use pd load after the built-in
/// rules, as they would under --fuse.
llvm::Error checkRules(llvm::ArrayRef<std::string> files,
                       mlir::MLIRContext &context);

} // namespace fuse

#endif // FUSE_DRIVER_RULECOMMANDS_H

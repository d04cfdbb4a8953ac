//===- Library.h - The built-in rules for the pd dialect --------*- C++ -*-===//

#ifndef FUSE_RULES_LIBRARY_H
#define FUSE_RULES_LIBRARY_H

#include "fuse/drr/RuleSet.h"

namespace fuse {

/// Registers pd, with the adapter that shows its symbolic sizes to the engine.
void registerPdDialect(mlir::DialectRegistry &registry);

/// Lets rules match and build the named ops of linalg, such as `linalg.matmul`.
void registerLinalgAdapter(mlir::DialectRegistry &registry);

/// The engine's natives and those that the built-in rules call.
drr::NativeRegistry getLibraryNatives();

/// `rules` must have those natives.
mlir::LogicalResult addLibraryRules(drr::RuleSet &rules);

/// Only the library's files that have rules in `phase`, which load much faster.
mlir::LogicalResult addLibraryFilesOfPhase(drr::RuleSet &rules,
                                           llvm::StringRef phase);

/// The rules that replace each block op and dropout by its meaning.
mlir::LogicalResult addExpansionRules(drr::RuleSet &rules);

/// Whether users expect this built-in rule to say why it left `op`.
bool shouldHaveTaken(const drr::Rule &rule, mlir::Operation *op);

} // namespace fuse

#endif // FUSE_RULES_LIBRARY_H

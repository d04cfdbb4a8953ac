// The same rules, written for Fuse, for PDL and as C++ patterns.

#ifndef FUSE_BENCH_ENGINE_ENGINES_H
#define FUSE_BENCH_ENGINE_ENGINES_H

#include "Workload.h"

namespace mlir {
class RewritePatternSet;
} // namespace mlir

namespace fuse::bench {

void loadDialects(mlir::MLIRContext &context);

std::string writeFuseRules(llvm::ArrayRef<Chain> rules);

/// Both do by hand what Fuse does unasked: they try both orders of a sum,
/// refuse a value with a user outside, fuse locations and erase the old ops.
/// Neither verifies its new op.
void addPdlPatterns(llvm::ArrayRef<Chain> rules,
                    mlir::RewritePatternSet &patterns);
void addCppPatterns(llvm::ArrayRef<Chain> rules,
                    mlir::RewritePatternSet &patterns);

} // namespace fuse::bench

#endif // FUSE_BENCH_ENGINE_ENGINES_H

// Applies one rule at one op. Both drivers go through this.

#ifndef FUSE_DRR_REWRITER_H
#define FUSE_DRR_REWRITER_H

#include "KnownCycles.h"
#include "Placement.h"
#include "ResultBuilder.h"
#include "mlir/IR/PatternMatch.h"

namespace fuse::drr {

class RuleRewriter {
public:
  RuleRewriter(mlir::RewriterBase &rewriter, OpOrder &order)
      : rewriter(rewriter), order(order) {}

  /// Rewrites a match that passes checkConditions, or leaves the IR untouched.
  bool rewrite(Match &match, mlir::Operation *anchor);

  /// Whether a match that passes checkConditions could be rewritten. If not,
  /// its refusal says why. This leaves the IR as it is.
  bool canRewrite(Match &match, mlir::Operation *anchor);
  llvm::StringRef getVerifierMessage() const { return result.getMessage(); }

  /// The owner has erased ops, other than straight after a rewrite.
  void notifyErased() { cycles.clear(); }

private:
  std::optional<llvm::SmallVector<Move>> prepare(Match &match,
                                                 mlir::Operation *anchor);
  bool changesNothing(const Match &match) const;
  void replaceAndErase(const Match &match);

  mlir::RewriterBase &rewriter;
  OpOrder &order;
  ResultBuilder result;
  KnownCycles cycles;
};

} // namespace fuse::drr

#endif // FUSE_DRR_REWRITER_H

// Applies one rule at one op. Both drivers go through this.

#ifndef FUSE_DRR_REWRITER_H
#define FUSE_DRR_REWRITER_H

#include "OpOrder.h"
#include "ResultBuilder.h"
#include "mlir/IR/PatternMatch.h"

namespace fuse::drr {

class RuleRewriter {
public:
  RuleRewriter(mlir::RewriterBase &rewriter, OpOrder &order)
      : rewriter(rewriter), order(order) {}

  /// Rewrites the first match that can be, or leaves the IR untouched.
  bool apply(const CompiledRule &rule, const MatchPlan &plan,
             mlir::Operation *anchor);

private:
  bool rewrite(mlir::Operation *anchor);
  bool changesNothing() const;
  void replaceAndErase();

  mlir::RewriterBase &rewriter;
  OpOrder &order;
  Match match;
  ResultBuilder result;
};

} // namespace fuse::drr

#endif // FUSE_DRR_REWRITER_H

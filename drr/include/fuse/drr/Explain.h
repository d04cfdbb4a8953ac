// Says why rules do not match, and reports that through MLIR's remarks.

#ifndef FUSE_DRR_EXPLAIN_H
#define FUSE_DRR_EXPLAIN_H

#include "fuse/drr/RuleSet.h"
#include "mlir/IR/Remarks.h"

namespace fuse::drr {

/// A place where at least half of a rule's ops are found, but it cannot fire.
struct NearMiss {
  const Rule *rule;
  /// The last of the ops that were found.
  mlir::Operation *op;
  unsigned numFound, numOps;
  /// The first obstacle, in the rule's own names.
  std::string reason;
};

/// Returns the best miss at each site under `root`, in the order of the ops. A
/// rule competes with `numFound` ops only if `isNear`, when given, says so. An
/// op for which `isExpected` names rules gets their best miss too, however far.
std::vector<NearMiss> findNearMisses(
    const RuleSet &rules, mlir::Operation *root,
    const ApplyOptions &options = {},
    llvm::function_ref<bool(const Rule &, unsigned numFound)> isNear = nullptr,
    llvm::function_ref<bool(const Rule &, mlir::Operation *)> isExpected =
        nullptr);

/// Emits remarks in the categories `drr/RULE`. If the context's remark engine
/// has no filter that lets any of those through, they are plain diagnostics.
class RemarkEmitter {
public:
  RemarkEmitter(const RuleSet &rules, mlir::MLIRContext *context);

  void emitMiss(const NearMiss &miss) const;
  void emitMatch(const Rule &rule, mlir::Location loc) const;
  void emitCount(const Rule &rule, uint64_t count, mlir::Location loc) const;

private:
  bool usesEngine = false;
};

} // namespace fuse::drr

#endif // FUSE_DRR_EXPLAIN_H

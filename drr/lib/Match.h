// The bindings of one attempt to match a rule.

#ifndef FUSE_DRR_MATCH_H
#define FUSE_DRR_MATCH_H

#include "CompiledRule.h"
#include "ReadCache.h"
#include "Refusal.h"

namespace fuse::drr {

class UserIndex;

/// Whether a literal is a whole number, and so must match exactly.
bool isWhole(double literal);

/// How far, relatively, a number from the IR may be from any other literal.
double getTolerance(const Datum &stored);

/// Holds a usual rule's bindings inline, so that a failed match allocates
/// nothing. One object serves attempt after attempt.
class Match final : public MatchContext {
public:
  // User-provided, so that nothing zeroes the arena's buffer.
  Match() {}

  void start(const CompiledRule &newRule) {
    rule = &newRule;
    ops.resize_for_overwrite(rule->source.size());
    values.resize_for_overwrite(rule->values.size());
  }

  void unbindVariables() {
    arena.clear();
    variables.assign(rule->variables.size(), Datum());
  }

  mlir::Value tensor(llvm::StringRef name) const override;
  Datum attr(llvm::StringRef name) const override;
  Datum dim(llvm::StringRef name) const override;
  Datum getShape(mlir::Value value) const override;
  std::optional<bool> areEqual(const Datum &lhs,
                               const Datum &rhs) const override;
  DatumArena &getArena() const override { return arena; }

  bool isErased(mlir::Operation *op) const;

  /// Records the reason, and returns false.
  bool refuse(Refusal reason) const {
    refusal = reason;
    return false;
  }

  /// Why the last check that failed did.
  mutable Refusal refusal;
  /// Set on reading a size that only the ops which are still null could tell.
  mutable bool needsWhole = false;
  const CompiledRule *rule = nullptr;
  /// These speed up the search, if the owner keeps them.
  UserIndex *users = nullptr;
  ReadCache *cache = nullptr;
  /// Indexed like the rule's `source`, `values` and `variables`.
  llvm::SmallVector<mlir::Operation *, 32> ops;
  llvm::SmallVector<mlir::Value, 64> values;
  llvm::SmallVector<Datum, 32> variables;

private:
  Datum getVariable(llvm::StringRef name, bool isDimension) const;

  mutable DatumArena arena;
};

} // namespace fuse::drr

#endif // FUSE_DRR_MATCH_H

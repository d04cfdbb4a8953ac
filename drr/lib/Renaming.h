// Compares the expressions of two rules, up to the names that they use.

#ifndef FUSE_DRR_RENAMING_H
#define FUSE_DRR_RENAMING_H

#include "CompiledRule.h"

namespace fuse::drr {

/// Maps the values and variables of a general rule to those of a special one.
/// Every answer errs towards false.
class Renaming {
public:
  explicit Renaming(const CompiledRule &general)
      : values(general.values.size(), unbound),
        variables(general.variables.size(), unbound) {}

  /// Fails if the value already stands for another.
  bool bindValue(unsigned general, unsigned special);
  unsigned getValue(unsigned general) const { return values[general]; }

  /// Whether `general` fits all that `special` fits, where null fits anything.
  /// Binds variables, and leaves computed parts for `areComputedPartsSame`.
  bool covers(const Expr &general, const Expr *special);
  bool areComputedPartsSame() const;

  /// Whether the two always have the same value.
  bool isSame(const Expr &general, const Expr &special) const;

private:
  bool coversList(llvm::ArrayRef<Expr> general, llvm::ArrayRef<Expr> special);

  /// `unnamed` is for a variable whose value the special rule has no name for.
  static constexpr unsigned unbound = -1, unnamed = -2;
  llvm::SmallVector<unsigned, 16> values, variables;
  llvm::SmallVector<std::pair<const Expr *, const Expr *>> computed;
};

/// Agrees on expressions that are the same under some renaming.
llvm::hash_code hashWithoutNames(const Expr &expr);

} // namespace fuse::drr

#endif // FUSE_DRR_RENAMING_H

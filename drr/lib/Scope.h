// A rule's names, and their resolution in expressions.

#ifndef FUSE_DRR_SCOPE_H
#define FUSE_DRR_SCOPE_H

#include "CompiledRule.h"
#include "Diagnostics.h"

namespace fuse::drr {

class Scope {
public:
  Scope(CompiledRule &rule, const NativeRegistry &natives,
        ErrorReporter &errors)
      : rule(rule), natives(natives), errors(errors) {}

  /// Makes a slot for a name or `_`. Expressions see the first of each name.
  unsigned addValue(const Expr &name);
  std::optional<unsigned> findValue(llvm::StringRef name) const;

  /// Declares what a pattern binds: variables, and in a shape, dimensions.
  void declare(const Expr &pattern, bool isShape);

  /// Fills in slots and natives. Only a pattern may hold `_`.
  void resolvePattern(Expr &pattern) { resolve(pattern, true, 1); }
  void resolveExpr(Expr &expr) { resolve(expr, false, 1); }

private:
  void declareDimension(const Expr &name, bool isPack);
  void resolve(Expr &expr, bool isPattern, unsigned depth);
  void resolveName(Expr &name);
  void resolveCall(Expr &call);

  CompiledRule &rule;
  const NativeRegistry &natives;
  ErrorReporter &errors;
  llvm::StringMap<unsigned> values, variables, dimensions;
};

} // namespace fuse::drr

#endif // FUSE_DRR_SCOPE_H

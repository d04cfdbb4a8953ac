// Expands a rule as written into the plain rules that the compiler takes:
//
//   inlineFragments   puts in each fragment's body, under names of its own
//   markRounds        tells the names of one round from the shared ones
//   selectVariants    lists the ways to settle flags and alternatives
//   makeVariant       writes out one of them
//   solveTypes        binds type variables and dimensions under arithmetic
//
// What remains of a repetition is left to Repetition.h.

#ifndef FUSE_DRR_EXPANSION_H
#define FUSE_DRR_EXPANSION_H

#include "Diagnostics.h"
#include "Forms.h"

namespace fuse::drr {

/// The errors and the work of expanding one rule.
class Expansion {
public:
  /// `numTerms` counts for all the rules of one load.
  Expansion(const Rule &rule, ErrorReporter &errors, size_t &numTerms)
      : loc(rule.loc), errors(errors), numTerms(numTerms) {}

  /// Reports one error for each place, however many variants share it.
  void fail(SourceLoc place, const llvm::Twine &message);
  bool hasFailed() const { return !reported.empty(); }

  /// Accounts for work that is about to be done. False means stop.
  bool charge(size_t terms);

  mlir::MLIRContext *getContext() const { return errors.getContext(); }

private:
  SourceLoc loc;
  ErrorReporter &errors;
  size_t &numTerms;
  llvm::DenseSet<mlir::Location> reported;
};

/// Returns the variants, fullest first, or none after an error.
std::vector<Rule> expandRule(Rule rule, Expansion &expansion);

/// Ends the name of a value or variable that each round has one of. Alone, it
/// names the round's index.
constexpr llvm::StringLiteral roundSuffix = "[]";

/// Is part of each name that expansion makes up.
constexpr char hiddenMark = '#';

void inlineFragments(Rule &rule, Expansion &expansion);
void markRounds(Rule &rule);
/// Checks where a variant has lists, and sets its `rounds` if it has any.
void checkRounds(Rule &variant, Expansion &expansion);

/// A statement that is in a variant, and whether it is inside a `for`.
struct Selected {
  const Statement *statement;
  bool isRepeated;
};

/// One way to settle all that a source leaves open.
struct Selection {
  std::vector<Selected> source;
  /// The flags' values, and `none` for what is absent.
  Substitution names;
  std::string description;
  size_t numOps = 0;
};

std::vector<Selection> selectVariants(const Rule &rule, Expansion &expansion);
Rule makeVariant(const Rule &rule, Selection selection, Expansion &expansion);

/// `typings` are further types of the source's values, which no statement of
/// `rule` states.
void solveTypes(Rule &rule, std::vector<ValueRef> typings,
                Expansion &expansion);

/// A `none` that remembers whose place it takes.
Expr makeAbsent(llvm::StringRef key);

/// Computes what flags and absent names settle.
void fold(Expr &expr);

/// Reports where a folded expression still computes with something absent.
void checkPresent(const Expr &expr, Expansion &expansion);

} // namespace fuse::drr

#endif // FUSE_DRR_EXPANSION_H

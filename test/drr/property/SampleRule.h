// The property test's own form of a rule, so that the naive matcher depends on
// nothing in the engine.

#ifndef FUSE_TEST_DRR_PROPERTY_SAMPLERULE_H
#define FUSE_TEST_DRR_PROPERTY_SAMPLERULE_H

#include "llvm/ADT/StringExtras.h"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace fuse::property {

/// A value's name, `_`, a `$variable` or a whole number, as a rule spells it.
using Term = std::string;

inline bool isVariable(const Term &term) { return term.front() == '$'; }
inline bool isNumber(const Term &term) { return llvm::isDigit(term.front()); }
inline bool isName(const Term &term) { return llvm::isAlpha(term.front()); }

struct Statement {
  /// Empty if the statement forwards its one operand.
  std::string op;
  std::vector<Term> results, operands;
  std::map<std::string, Term> attributes;
  bool keep = false;
  /// A flag, or "optional". An absent op passes on its first operand.
  std::string presence;
  /// Another op that may stand here, with the same operands.
  std::string alternative;

  bool isCommutative() const {
    return op == "mock.add" || op == "mock.multiply";
  }
};

/// Every value is a tensor of rank 1. A new value has the type of `x0`.
struct SampleRule {
  std::string name;
  std::optional<int> benefit;
  std::vector<Statement> source, result;
  /// The sizes of some source values: a number, or the dimension `N`.
  std::map<Term, Term> sizes;
  /// A constant's variable that `where` requires not to be 0.
  std::optional<Term> nonzero;
  /// The result's last op has an attribute for each, which is 1 or 0.
  std::set<std::string> flags;

  std::string print() const;
};

/// Returns the plain rules that `rules` stand for, under the same names.
std::vector<SampleRule> expand(llvm::ArrayRef<SampleRule> rules);

/// Whether one of `statements` has `name` as a result, or as an operand.
bool defines(llvm::ArrayRef<Statement> statements, const Term &name);
bool reads(llvm::ArrayRef<Statement> statements, const Term &name);

} // namespace fuse::property

#endif // FUSE_TEST_DRR_PROPERTY_SAMPLERULE_H

//===- Dim.h - Symbolic sizes -----------------------------------*- C++ -*-===//
//
// A Dim is an integer polynomial in a canonical form, so two Dims that compare
// equal are the same number for every input. Its variables are the symbols that
// name the inputs' dimensions, and `floordiv` and `min` terms that are opaque.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_DIALECT_DIM_H
#define FUSE_DIALECT_DIM_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"

#include <memory>
#include <optional>
#include <string>

namespace fuse::pd {

struct DimAtom;

class Dim {
public:
  /// A coefficient times a product of atoms.
  struct Term {
    int64_t coefficient;
    llvm::SmallVector<std::shared_ptr<const DimAtom>, 2> factors;
  };

  Dim(int64_t value = 0);
  /// A symbol stands for a size of at least 1.
  static Dim symbol(llvm::StringRef name);
  /// A plain `?`. It is also the result of arithmetic that overflows.
  static Dim unknown();
  static Dim floorDiv(const Dim &lhs, const Dim &rhs);
  static Dim min(const Dim &lhs, const Dim &rhs);
  static Dim max(const Dim &lhs, const Dim &rhs);

  friend Dim operator+(const Dim &lhs, const Dim &rhs);
  friend Dim operator-(const Dim &lhs, const Dim &rhs);
  friend Dim operator*(const Dim &lhs, const Dim &rhs);
  /// Compares spellings, so it proves nothing about two unknown sizes.
  friend bool operator==(const Dim &lhs, const Dim &rhs);

  bool isUnknown() const { return !known; }
  std::optional<int64_t> getConstant() const;
  /// The name, if this is just one symbol.
  std::optional<llvm::StringRef> getSymbol() const;
  bool hasOpaqueTerms() const;
  llvm::ArrayRef<Term> getTerms() const { return terms; }
  Dim getPositiveTerms() const;

  /// True only if that is proved for all inputs.
  bool isAtLeast(const Dim &other) const;
  /// The quotient, if the polynomial `divisor` leaves no remainder.
  std::optional<Dim> divideExactly(const Dim &divisor) const;
  Dim substitute(llvm::StringRef symbol, const Dim &value) const;

  std::string str() const;

private:
  static Dim fromAtom(DimAtom atom);
  static Dim fromTerms(llvm::SmallVector<Term, 1> terms);

  /// Highest degree first, then by the atoms' text; no coefficient is zero.
  llvm::SmallVector<Term, 1> terms;
  bool known = true;
};

struct DimAtom {
  enum class Kind { Symbol, FloorDiv, Min };
  Kind kind;
  /// How the atom prints. This also identifies and orders atoms.
  std::string text;
  /// Only for a symbol.
  std::string name;
  /// Only for the other kinds.
  Dim lhs, rhs;
};

llvm::hash_code hash_value(const Dim &dim); // NOLINT: LLVM looks for this name.

} // namespace fuse::pd

#endif // FUSE_DIALECT_DIM_H

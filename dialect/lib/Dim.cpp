//===- Dim.cpp - Symbolic sizes -------------------------------------------===//

#include "fuse/Dialect/Dim.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace fuse::pd;

using Term = Dim::Term;
using AtomRef = std::shared_ptr<const DimAtom>;

/// Products of sums grow exponentially. Past this, a size is just unknown.
static constexpr size_t maxTerms = 256;
/// So does the text of nested opaque terms, and the parser takes none deeper.
static constexpr int64_t maxOpaqueTerms = 64;

static bool atomBefore(const AtomRef &lhs, const AtomRef &rhs) {
  return lhs->text < rhs->text;
}

/// The graded lexicographic order, which long division relies on.
static bool termBefore(const Term &lhs, const Term &rhs) {
  if (lhs.factors.size() != rhs.factors.size())
    return lhs.factors.size() > rhs.factors.size();
  return std::ranges::lexicographical_compare(lhs.factors, rhs.factors,
                                              atomBefore);
}

static bool sameFactors(const Term &lhs, const Term &rhs) {
  return std::ranges::equal(
      lhs.factors, rhs.factors,
      [](const AtomRef &a, const AtomRef &b) { return a->text == b->text; });
}

Dim::Dim(int64_t value) {
  if (value)
    terms.push_back({value, {}});
}

Dim Dim::unknown() {
  Dim dim;
  dim.known = false;
  return dim;
}

Dim Dim::fromAtom(DimAtom atom) {
  if (atom.kind != DimAtom::Kind::Symbol &&
      count(atom.text, '(') > maxOpaqueTerms)
    return unknown();
  Dim dim;
  dim.terms.push_back({1, {std::make_shared<DimAtom>(std::move(atom))}});
  return dim;
}

Dim Dim::fromTerms(SmallVector<Term, 1> terms) {
  llvm::sort(terms, termBefore);
  Dim dim;
  for (Term &term : terms) {
    if (dim.terms.empty() || !sameFactors(dim.terms.back(), term)) {
      dim.terms.push_back(std::move(term));
      continue;
    }
    int64_t &sum = dim.terms.back().coefficient;
    if (AddOverflow(sum, term.coefficient, sum))
      return unknown();
  }
  erase_if(dim.terms, [](const Term &term) { return !term.coefficient; });
  return dim.terms.size() <= maxTerms ? dim : unknown();
}

Dim Dim::symbol(StringRef name) {
  bool bare = !name.empty() && !isDigit(name.front()) && name != "min" &&
              name != "floordiv" &&
              all_of(name, [](char c) { return isAlnum(c) || c == '_'; });
  std::string text = name.str();
  if (!bare) {
    text = "\"";
    raw_string_ostream stream(text);
    printEscapedString(name, stream);
    stream << '"';
  }
  return fromAtom({DimAtom::Kind::Symbol, text, name.str(), {}, {}});
}

Dim Dim::floorDiv(const Dim &lhs, const Dim &rhs) {
  if (lhs.isUnknown() || rhs.isUnknown() || rhs == 0)
    return unknown();
  if (rhs == -1)
    return 0 - lhs;
  if (std::optional<Dim> quotient = lhs.divideExactly(rhs))
    return *quotient;
  if (lhs.getConstant() && rhs.getConstant())
    return divideFloorSigned(*lhs.getConstant(), *rhs.getConstant());
  std::string text = "floordiv(" + lhs.str() + ", " + rhs.str() + ")";
  return fromAtom({DimAtom::Kind::FloorDiv, text, {}, lhs, rhs});
}

Dim Dim::min(const Dim &lhs, const Dim &rhs) {
  if (lhs.isUnknown() || rhs.isUnknown())
    return unknown();
  if (lhs.isAtLeast(rhs))
    return rhs;
  if (rhs.isAtLeast(lhs))
    return lhs;
  if (rhs.str() > lhs.str())
    return min(rhs, lhs);
  std::string text = "min(" + lhs.str() + ", " + rhs.str() + ")";
  return fromAtom({DimAtom::Kind::Min, text, {}, lhs, rhs});
}

Dim Dim::max(const Dim &lhs, const Dim &rhs) {
  return lhs - min(lhs, rhs) + rhs;
}

namespace fuse::pd {

Dim operator+(const Dim &lhs, const Dim &rhs) {
  if (lhs.isUnknown() || rhs.isUnknown())
    return Dim::unknown();
  SmallVector<Term, 1> terms = lhs.terms;
  terms.append(rhs.terms);
  return Dim::fromTerms(std::move(terms));
}

Dim operator-(const Dim &lhs, const Dim &rhs) { return lhs + rhs * -1; }

Dim operator*(const Dim &lhs, const Dim &rhs) {
  if (lhs.isUnknown() || rhs.isUnknown())
    return Dim::unknown();
  SmallVector<Term, 1> terms;
  for (const Term &a : lhs.terms) {
    for (const Term &b : rhs.terms) {
      Term &product = terms.emplace_back();
      if (MulOverflow(a.coefficient, b.coefficient, product.coefficient) ||
          a.factors.size() + b.factors.size() > maxTerms)
        return Dim::unknown();
      std::ranges::merge(a.factors, b.factors,
                         std::back_inserter(product.factors), atomBefore);
    }
  }
  return Dim::fromTerms(std::move(terms));
}

bool operator==(const Dim &lhs, const Dim &rhs) {
  return lhs.known == rhs.known &&
         std::ranges::equal(
             lhs.terms, rhs.terms, [](const Term &a, const Term &b) {
               return a.coefficient == b.coefficient && sameFactors(a, b);
             });
}

hash_code hash_value(const Dim &dim) { // NOLINT: LLVM looks for this name.
  hash_code hash = llvm::hash_value(dim.isUnknown());
  for (const Term &term : dim.getTerms()) {
    hash = hash_combine(hash, term.coefficient);
    for (const AtomRef &atom : term.factors)
      hash = hash_combine(hash, atom->text);
  }
  return hash;
}

} // namespace fuse::pd

std::optional<int64_t> Dim::getConstant() const {
  if (known && terms.empty())
    return 0;
  if (known && terms.front().factors.empty())
    return terms.front().coefficient;
  return std::nullopt;
}

std::optional<StringRef> Dim::getSymbol() const {
  if (terms.size() != 1 || terms[0].coefficient != 1 ||
      terms[0].factors.size() != 1 || hasOpaqueTerms())
    return std::nullopt;
  return terms[0].factors[0]->name;
}

bool Dim::hasOpaqueTerms() const {
  return any_of(terms, [](const Term &term) {
    return any_of(term.factors, [](const AtomRef &atom) {
      return atom->kind != DimAtom::Kind::Symbol;
    });
  });
}

Dim Dim::getPositiveTerms() const {
  Dim positive = *this;
  erase_if(positive.terms,
           [](const Term &term) { return term.coefficient < 0; });
  return positive;
}

namespace {
/// Remembers each atom's bound, or nested atoms would take exponential time.
class Prover {
public:
  bool isAtLeast(const Dim &lhs, const Dim &rhs);

private:
  /// 1 or 0 if the atom is proved to be at least that.
  std::optional<int64_t> getLowerBound(const DimAtom &atom);
  std::optional<int64_t> findLowerBound(const DimAtom &opaque);

  SmallDenseMap<const DimAtom *, std::optional<int64_t>> bounds;
};
} // namespace

std::optional<int64_t> Prover::getLowerBound(const DimAtom &atom) {
  if (atom.kind == DimAtom::Kind::Symbol)
    return 1;
  if (auto found = bounds.find(&atom); found != bounds.end())
    return found->second;
  std::optional<int64_t> bound = findLowerBound(atom);
  return bounds[&atom] = bound;
}

std::optional<int64_t> Prover::findLowerBound(const DimAtom &opaque) {
  if (opaque.kind == DimAtom::Kind::FloorDiv) {
    if (!isAtLeast(opaque.rhs, 1) || !isAtLeast(opaque.lhs, 0))
      return std::nullopt;
    return isAtLeast(opaque.lhs, opaque.rhs);
  }
  for (int64_t bound : {1, 0})
    if (isAtLeast(opaque.lhs, bound) && isAtLeast(opaque.rhs, bound))
      return bound;
  return std::nullopt;
}

bool Prover::isAtLeast(const Dim &lhs, const Dim &rhs) {
  if (lhs.getConstant() && rhs.getConstant())
    return *lhs.getConstant() >= *rhs.getConstant();
  // Write each atom as its lower bound plus something non-negative. The
  // difference is non-negative if then no coefficient is negative.
  Dim difference = lhs - rhs, shifted;
  for (const Term &term : difference.getTerms()) {
    Dim product = term.coefficient;
    for (const AtomRef &atom : term.factors) {
      std::optional<int64_t> bound = getLowerBound(*atom);
      if (!bound)
        return false;
      product = product * (Dim::symbol(atom->text) + *bound);
    }
    shifted = shifted + product;
  }
  return !difference.isUnknown() && !shifted.isUnknown() &&
         shifted == shifted.getPositiveTerms();
}

bool Dim::isAtLeast(const Dim &other) const {
  return Prover().isAtLeast(*this, other);
}

std::optional<Dim> Dim::divideExactly(const Dim &divisor) const {
  if (divisor.terms.empty())
    return std::nullopt;
  const Term &lead = divisor.terms.front();
  Dim quotient, rest = *this;
  while (!rest.terms.empty()) {
    const Term &top = rest.terms.front();
    if (top.coefficient == INT64_MIN || top.coefficient % lead.coefficient ||
        !std::ranges::includes(top.factors, lead.factors, atomBefore))
      return std::nullopt;
    Term term = {top.coefficient / lead.coefficient, {}};
    std::ranges::set_difference(top.factors, lead.factors,
                                std::back_inserter(term.factors), atomBefore);
    Dim part = fromTerms({term});
    quotient = quotient + part;
    rest = rest - part * divisor;
  }
  if (!rest.known || !quotient.known)
    return std::nullopt;
  return quotient;
}

Dim Dim::substitute(StringRef symbol, const Dim &value) const {
  Dim sum = known ? Dim(0) : unknown();
  for (const Term &term : terms) {
    Dim product = term.coefficient;
    for (const AtomRef &atom : term.factors) {
      if (atom->kind == DimAtom::Kind::Symbol) {
        product = product * (atom->name == symbol ? value : fromAtom(*atom));
        continue;
      }
      auto combine = atom->kind == DimAtom::Kind::Min ? min : floorDiv;
      product = product * combine(atom->lhs.substitute(symbol, value),
                                  atom->rhs.substitute(symbol, value));
    }
    sum = sum + product;
  }
  return sum;
}

std::string Dim::str() const {
  if (terms.empty())
    return known ? "0" : "?";
  std::string text;
  raw_string_ostream stream(text);
  // Positive terms go first: "512 - seq" reads better than "-seq + 512".
  SmallVector<Term, 1> ordered = terms;
  std::ranges::stable_partition(
      ordered, [](const Term &term) { return term.coefficient > 0; });
  for (const Term &term : ordered) {
    if (term.coefficient < 0)
      stream << (text.empty() ? "-" : " - ");
    else if (!text.empty())
      stream << " + ";
    ListSeparator times(" * ");
    uint64_t magnitude = AbsoluteValue(term.coefficient);
    // The parser reads the digits apart from their sign, so they must fit.
    if (term.coefficient == INT64_MIN)
      stream << times << 2 << times << magnitude / 2;
    else if (magnitude != 1 || term.factors.empty())
      stream << times << magnitude;
    for (const AtomRef &atom : term.factors)
      stream << times << atom->text;
  }
  return text;
}

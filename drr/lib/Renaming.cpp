// Compares the expressions of two rules, up to the names that they use.

#include "Renaming.h"

#include "Lambdas.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

static bool isVariable(const Expr &expr) {
  return expr.kind == Kind::Variable || expr.kind == Kind::Dimension;
}

static bool isSpread(const Expr &expr) { return expr.kind == Kind::Spread; }

/// Tells a literal from all others by its kind and its bits.
static std::pair<unsigned, uint64_t> identify(const Datum &literal) {
  if (Attribute origin = literal.getOrigin())
    return {0, llvm::bit_cast<uintptr_t>(origin.getAsOpaquePointer())};
  if (const auto *type = literal.getIf<Type>())
    return {1, llvm::bit_cast<uintptr_t>(type->getAsOpaquePointer())};
  if (const auto *flag = literal.getIf<bool>())
    return {2, *flag};
  if (const auto *integer = literal.getIf<int64_t>())
    return {3, *integer};
  if (const auto *real = literal.getIf<double>())
    return {4, llvm::bit_cast<uint64_t>(*real)};
  return {5, literal.getIf<None>() != nullptr};
}

bool Renaming::bindValue(unsigned general, unsigned special) {
  if (values[general] == unbound)
    values[general] = special;
  return values[general] == special;
}

bool Renaming::covers(const Expr &general, const Expr *special) {
  if (general.kind == Kind::Wildcard)
    return true;
  if (isVariable(general)) {
    unsigned image = special && isVariable(*special) ? special->slot : unnamed;
    unsigned before = std::exchange(variables[general.slot], image);
    return before == unbound || (before == image && image != unnamed);
  }
  if (!special)
    return false;
  if (general.kind == Kind::List)
    return special->kind == Kind::List &&
           coversList(general.operands, special->operands);
  computed.emplace_back(&general, special);
  return general.kind == special->kind;
}

bool Renaming::coversList(ArrayRef<Expr> general, ArrayRef<Expr> special) {
  auto coversItem = [&](const Expr &item, const Expr &other) {
    return !isSpread(other) && covers(item, &other);
  };
  auto coversItems = [&](ArrayRef<Expr> items, ArrayRef<Expr> others) {
    return llvm::equal(items, others, coversItem);
  };
  const Expr *spread = llvm::find_if(general, isSpread);
  if (spread == general.end())
    return coversItems(general, special);

  size_t before = spread - general.begin(), after = general.end() - spread - 1;
  if (special.size() < before + after)
    return false;
  ArrayRef<Expr> middle = special.drop_front(before).drop_back(after);
  bool isSpreadToo = middle.size() == 1 && isSpread(middle.front());
  return coversItems(general.take_front(before), special.take_front(before)) &&
         coversItems(general.take_back(after), special.take_back(after)) &&
         covers(spread->operands.front(),
                isSpreadToo ? &middle.front().operands.front() : nullptr);
}

bool Renaming::areComputedPartsSame() const {
  return llvm::all_of(
      computed, [&](auto pair) { return isSame(*pair.first, *pair.second); });
}

bool Renaming::isSame(const Expr &general, const Expr &special) const {
  if (isVariable(general))
    return isVariable(special) && variables[general.slot] == special.slot;
  if (general.kind != special.kind)
    return false;
  if (general.kind == Kind::Value)
    return values[general.slot] == special.slot;
  // A lambda, or a native with no arguments, reads the match by its own names.
  if (isLambda(general) ||
      (general.kind == Kind::Call && general.operands.empty()))
    return false;
  return general.text == special.text &&
         identify(general.literal) == identify(special.literal) &&
         llvm::equal(general.operands, special.operands,
                     [&](const Expr &lhs, const Expr &rhs) {
                       return isSame(lhs, rhs);
                     });
}

llvm::hash_code fuse::drr::hashWithoutNames(const Expr &expr) {
  if (isVariable(expr) || expr.kind == Kind::Value)
    return 0;
  llvm::hash_code hash =
      llvm::hash_combine(expr.kind, expr.text, identify(expr.literal));
  for (const Expr &operand : expr.operands)
    hash = llvm::hash_combine(hash, hashWithoutNames(operand));
  return hash;
}

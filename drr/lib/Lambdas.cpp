// Shows a match to a C++ lambda under the names that it was written with.

#include "Lambdas.h"

#include "Expansion.h"
#include "UnknownName.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

namespace {

/// Returns what a key now stands for, or nothing if it is unchanged.
using Rename = function_ref<std::optional<Expr>(StringRef key)>;

class RenamedMatch final : public MatchContext {
public:
  RenamedMatch(const MatchContext &match, Rename rename)
      : match(match), rename(rename) {}

  Value tensor(StringRef name) const override {
    std::optional<Expr> target = rename(name);
    if (!target)
      return match.tensor(name);
    return target->kind == Kind::Name ? match.tensor(target->text) : Value();
  }
  Datum attr(StringRef name) const override {
    std::optional<Expr> target = rename(("$" + name).str());
    if (target)
      return read(name, *target);
    // A flag reads as an attribute variable.
    target = rename(name);
    if (target && target->getBool())
      return target->literal;
    bool isRenamed = target && target->kind == Kind::Name;
    return match.attr(isRenamed ? StringRef(target->text) : name);
  }
  Datum dim(StringRef name) const override {
    std::optional<Expr> target = rename(name);
    return target ? read(name, *target) : match.dim(name);
  }
  Datum getShape(Value value) const override { return match.getShape(value); }
  std::optional<bool> areEqual(const Datum &lhs,
                               const Datum &rhs) const override {
    return match.areEqual(lhs, rhs);
  }
  DatumArena &getArena() const override { return match.getArena(); }

private:
  Datum read(StringRef name, const Expr &target) const {
    switch (target.kind) {
    case Kind::Name:
      return match.dim(target.text);
    case Kind::Variable:
      return match.attr(target.text);
    case Kind::Literal:
      return target.literal;
    case Kind::String:
      return getArena().make(target.text);
    case Kind::Attribute:
      return getArena().read(target.literal.getOrigin());
    default:
      throw UnknownName{.name = name.str(), .isComputed = true};
    }
  }

  const MatchContext &match;
  Rename rename;
};

} // namespace

static Expr appendToName(const Expr &name, StringRef suffix) {
  return {name.kind, name.loc, (name.text + suffix).str()};
}

static std::optional<Expr> findTarget(const Substitution &substitution,
                                      StringRef key) {
  if (auto found = substitution.find(key); found != substitution.end()) {
    const Expr &target = found->second;
    if (target.kind == Kind::Index && isNamed(target.operands[0]) &&
        target.operands[1].text == roundSuffix)
      return appendToName(target.operands[0], roundSuffix);
    return target;
  }
  // `w[2]` follows `w` before rounds are marked, and `w[]` after.
  StringRef stem = key.split('[').first, index = key.drop_front(stem.size());
  if (index.empty())
    return std::nullopt;
  auto found = substitution.find(stem);
  if (found == substitution.end())
    found = substitution.find((stem + roundSuffix).str());
  if (found == substitution.end())
    return std::nullopt;
  Expr target = found->second;
  if (!isNamed(target))
    return target;
  bool isMarked = found->first().ends_with(roundSuffix);
  if (StringRef(target.text).ends_with(roundSuffix))
    target.text.resize(target.text.size() - roundSuffix.size());
  else if (isMarked)
    return target;
  return appendToName(target, index);
}

void fuse::drr::renameInLambda(Expr &lambda, const Substitution &substitution) {
  lambda.native.call = [call = std::move(lambda.native.call), substitution](
                           const MatchContext &match, Datum::List arguments) {
    auto rename = [&](StringRef key) { return findTarget(substitution, key); };
    try {
      return call(RenamedMatch(match, rename), arguments);
    } catch (UnknownName &fault) {
      for (StringRef key : substitution.keys())
        fault.known.push_back(key.ltrim('$').str());
      throw;
    }
  };
}

void fuse::drr::setRoundOfLambda(Expr &lambda, unsigned round) {
  lambda.native.call = [call = std::move(lambda.native.call), round](
                           const MatchContext &match, Datum::List arguments) {
    auto rename = [&](StringRef key) -> std::optional<Expr> {
      if (!key.consume_back(roundSuffix))
        return std::nullopt;
      return fromKey((key + "[" + Twine(round) + "]").str());
    };
    return call(RenamedMatch(match, rename), arguments);
  };
}

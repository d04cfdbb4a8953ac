// The C++ way to write a rule:
//
//   RuleBuilder rule("DoubleNegation");
//   SourcePattern source = rule.source();
//   Op negate = source.op("arith.negf");
//   source.tensor("out") = negate(negate(source.tensor("x")));
//   ResultPattern result = rule.result();
//   result.tensor("out") = result.tensor("x");
//   rules.add(rule.build());
//
// Every handle refers to its RuleBuilder and must not outlive it.

#ifndef FUSE_DRR_RULEBUILDER_H
#define FUSE_DRR_RULEBUILDER_H

#include "fuse/drr/Rule.h"

#include <source_location>

namespace fuse::drr {

using CallSite = std::source_location;

/// An attribute, a dimension or a native's argument: a literal, or what a
/// pattern's `attr`, `dim`, `call` or `computeAttr` returns.
class Attr {
public:
  explicit Attr(Expr expr) : expr(std::move(expr)) {}
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Attr(Number number)
      : expr{.kind = Expr::Kind::Literal,
             .literal = DatumArena().make(number)} {}
  Attr(llvm::StringRef text);
  Attr(const char *text) : Attr(llvm::StringRef(text)) {}
  Attr(const std::string &text) : Attr(llvm::StringRef(text)) {}
  Attr(mlir::Attribute attr);
  Attr(mlir::Type type);

  static Attr list(llvm::ArrayRef<Attr> items);
  /// `_`
  static Attr any() { return Attr(Expr()); }

  /// `none`
  static Attr none();

  /// `list[index]`, `*list`, `this ?? other` and `this ? ifTrue : ifFalse`.
  Attr operator[](const Attr &index) const;
  Attr all() const;
  Attr orElse(const Attr &other) const;
  Attr select(const Attr &ifTrue, const Attr &ifFalse) const;

  /// `list[from:to]`, where `none` is the end.
  Attr slice(const Attr &from, const Attr &to = none()) const;

  /// The operators build expressions, as they do in rule text.
  Attr operator!() const;
  Attr operator-() const;
#define FUSE_DRR_OPERATOR(spelling, kind)                                      \
  friend Attr operator spelling(const Attr &lhs, const Attr &rhs) {            \
    return combine(Expr::Kind::kind, {lhs, rhs});                              \
  }
  FUSE_DRR_OPERATOR(||, Or)
  FUSE_DRR_OPERATOR(&&, And)
  FUSE_DRR_OPERATOR(==, Equal)
  FUSE_DRR_OPERATOR(!=, NotEqual)
  FUSE_DRR_OPERATOR(<, Less)
  FUSE_DRR_OPERATOR(<=, LessEqual)
  FUSE_DRR_OPERATOR(>, Greater)
  FUSE_DRR_OPERATOR(>=, GreaterEqual)
  FUSE_DRR_OPERATOR(+, Add)
  FUSE_DRR_OPERATOR(-, Subtract)
  FUSE_DRR_OPERATOR(*, Multiply)
  FUSE_DRR_OPERATOR(/, Divide)
  FUSE_DRR_OPERATOR(%, Remainder)
#undef FUSE_DRR_OPERATOR

  const Expr &getExpr() const { return expr; }

private:
  static Attr combine(Expr::Kind kind, llvm::ArrayRef<Attr> operands);

  Expr expr;
};

/// A source, a result or a fragment's body under construction.
struct RuleSide {
  llvm::StringRef name;
  Body statements;
  std::vector<Expr> constraints;
  unsigned numTemporaries = 0;
  /// How many blocks are open, and whether one of them repeats.
  unsigned depth = 0;
  bool isRepeating = false;
};

/// A value of the source or of the result.
class Tensor {
public:
  Tensor(const Tensor &) = default;

  /// Gives this name to an op's result. In a result pattern, assigning a named
  /// tensor forwards it.
  void operator=(const Tensor &value) const;

  /// `: [dims]`, `of element` and `: like whole`. They apply where the returned
  /// tensor is used.
  Tensor withShape(llvm::ArrayRef<Attr> dims) const;
  Tensor of(const Attr &element) const;
  Tensor like(const Attr &whole) const;

  /// `x?`, `x if condition`, `x[round]` and `*x`.
  Tensor optional() const;
  Tensor when(const Attr &condition) const;
  Tensor operator[](const Attr &round) const;
  Tensor all() const;

  operator Attr() const { return Attr(getRef().expr); }

private:
  friend class Op;
  friend class PatternSide;
  Tensor(RuleSide *side, Expr expr) : side(side), ref{std::move(expr)} {}
  ValueRef getRef() const;
  Tensor withExpr(Expr expr) const;

  RuleSide *side;
  ValueRef ref;
  /// The current name of a result that began without one.
  std::shared_ptr<Expr> name;
};

/// An op with its attributes, or a fragment. Each call adds one to the pattern.
class Op {
public:
  void operator()(llvm::ArrayRef<Tensor> operands,
                  llvm::ArrayRef<Tensor> results) const;

  /// Adds an op with one result.
  template <std::same_as<Tensor>... Tensors>
  Tensor operator()(const Tensors &...operands) const {
    return addWithOneResult({operands...});
  }

  /// Marks a source op as only looked through.
  Op keep() const;
  /// `optional op(...)` and `op(...) if condition`. If the op is absent, its
  /// first result is its first operand.
  Op optional() const;
  Op when(const Attr &condition) const;
  /// `a(...) | b(...)`, on the same operands. If either side is optional, the
  /// whole choice is.
  Op operator|(const Op &other) const;

private:
  friend class PatternSide;
  Op(RuleSide *side, Statement prototype)
      : side(side), alternatives{std::move(prototype)} {}
  Tensor addWithOneResult(llvm::ArrayRef<Tensor> operands) const;

  RuleSide *side;
  Body alternatives;
  bool mayBeAbsent = false;
  std::optional<Expr> condition;
};

/// What the two sides of a rule have in common.
class PatternSide {
public:
  /// Adds the statements of a block.
  using Builder = llvm::function_ref<void()>;

  Op op(llvm::StringRef name,
        llvm::ArrayRef<std::pair<llvm::StringRef, Attr>> attributes = {},
        CallSite site = CallSite::current()) const;

  /// A fragment is called like an op. It comes from a FragmentBuilder, or from
  /// RuleSet::getFragment.
  Op use(std::shared_ptr<const Fragment> fragment,
         CallSite site = CallSite::current()) const;

  /// `if condition { ... } else { ... }`
  void when(const Attr &condition, Builder present, Builder absent = {},
            CallSite site = CallSite::current()) const;
  /// `for i { ... }`, where `body` gets `i`. Only a source has bounds.
  void repeat(llvm::function_ref<void(const Attr &)> body,
              std::optional<RoundBounds> bounds = {},
              CallSite site = CallSite::current()) const;

  /// The name `_` gives a result or a source operand that is not used again.
  Tensor tensor(llvm::StringRef name,
                CallSite site = CallSite::current()) const;
  /// An absent optional operand.
  Tensor none() const;
  /// In a source, a scalar or splat constant that equals `value` or binds to
  /// it. Also any argument of a fragment that is no value.
  Tensor constant(const Attr &value) const { return {side, value.getExpr()}; }

  /// `$name`, `N`, `*B` and `native(arguments)`.
  Attr attr(llvm::StringRef name, CallSite site = CallSite::current()) const;
  Attr dim(llvm::StringRef name, CallSite site = CallSite::current()) const;
  Attr dims(llvm::StringRef name, CallSite site = CallSite::current()) const;
  Attr call(llvm::StringRef native, llvm::ArrayRef<Attr> arguments,
            CallSite site = CallSite::current()) const;

  /// Calls a lambda as if it were a native; see Native::wrap. Given a round's
  /// value or index, it runs for each round.
  template <typename Function>
  Attr computeAttr(Function function, llvm::ArrayRef<Attr> arguments = {},
                   CallSite site = CallSite::current()) const {
    return callLambda(Native::wrap(std::move(function)), arguments, site);
  }

  /// Inside a block, a constraint applies only with that block.
  void addConstraint(const Attr &condition) const;
  template <typename Function>
    requires(!std::convertible_to<Function, Attr>)
  void addConstraint(Function function, llvm::ArrayRef<Attr> arguments = {},
                     CallSite site = CallSite::current()) const {
    addConstraint(computeAttr(std::move(function), arguments, site));
  }

protected:
  explicit PatternSide(RuleSide &side) : side(&side) {}
  Body buildBlock(Builder build) const;
  static Attr callLambda(Native lambda, llvm::ArrayRef<Attr> arguments,
                         CallSite site);

  RuleSide *side;
};

class SourcePattern : public PatternSide {
public:
  /// `either { ... } or { ... }` and `optional { ... }`
  void either(llvm::ArrayRef<Builder> alternatives,
              CallSite site = CallSite::current()) const;
  void optional(Builder present, CallSite site = CallSite::current()) const;

private:
  friend class RuleBuilder;
  friend class FragmentBuilder;
  explicit SourcePattern(RuleSide &side) : PatternSide(side) {}
};

class ResultPattern : public PatternSide {
  friend class RuleBuilder;
  explicit ResultPattern(RuleSide &side) : PatternSide(side) {}
};

class RuleBuilder {
public:
  explicit RuleBuilder(llvm::StringRef name,
                       CallSite site = CallSite::current());
  RuleBuilder(const RuleBuilder &) = delete;

  RuleBuilder &setPhase(llvm::StringRef phase);
  RuleBuilder &setBenefit(unsigned benefit);
  RuleBuilder &setApproximate(double errorBound);

  /// Declares a flag.
  Attr flag(llvm::StringRef name, CallSite site = CallSite::current());

  SourcePattern source() { return SourcePattern(sourceSide); }
  ResultPattern result() { return ResultPattern(resultSide); }

  Rule build() const;

private:
  Rule rule;
  RuleSide sourceSide{"source"}, resultSide{"result"};
};

class FragmentBuilder {
public:
  /// `fragment results = name(parameters)`. A variable is written with its `$`.
  FragmentBuilder(llvm::StringRef name,
                  llvm::ArrayRef<llvm::StringRef> parameters,
                  llvm::ArrayRef<llvm::StringRef> results,
                  CallSite site = CallSite::current());
  FragmentBuilder(const FragmentBuilder &) = delete;

  /// Declares a flag that each use has its own of.
  Attr flag(llvm::StringRef name, CallSite site = CallSite::current());
  SourcePattern body() { return SourcePattern(side); }

  std::shared_ptr<const Fragment> build() const;

private:
  Fragment fragment;
  RuleSide side{.name = "body", .depth = 1};
};

} // namespace fuse::drr

#endif // FUSE_DRR_RULEBUILDER_H

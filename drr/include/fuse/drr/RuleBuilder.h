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
  Attr(const char *text);
  Attr(mlir::Attribute attr);
  Attr(mlir::Type type);

  static Attr list(llvm::ArrayRef<Attr> items);
  /// `_`
  static Attr any() { return Attr(Expr()); }

  const Expr &getExpr() const { return expr; }

private:
  Expr expr;
};

/// The source or the result of a rule under construction.
struct RuleSide {
  std::vector<Statement> *statements;
  llvm::StringRef name;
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

  operator Attr() const { return Attr(getRef().expr); }

private:
  friend class Op;
  friend class PatternSide;
  Tensor(RuleSide side, Expr expr) : side(side), ref{std::move(expr)} {}
  ValueRef getRef() const;

  RuleSide side;
  ValueRef ref;
  /// The statement of a result that began without a name.
  std::optional<size_t> definition;
};

/// An op with its attributes. Each call adds one such op to the pattern.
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

private:
  friend class PatternSide;
  Op(RuleSide side, Statement prototype)
      : side(side), prototype(std::move(prototype)) {}
  Tensor addWithOneResult(llvm::ArrayRef<Tensor> operands) const;

  RuleSide side;
  Statement prototype;
};

/// What the two sides of a rule have in common.
class PatternSide {
public:
  Op op(llvm::StringRef name,
        llvm::ArrayRef<std::pair<llvm::StringRef, Attr>> attributes = {},
        CallSite site = CallSite::current()) const;

  /// The name `_` gives a result or a source operand that is not used again.
  Tensor tensor(llvm::StringRef name,
                CallSite site = CallSite::current()) const;
  /// An absent optional operand.
  Tensor none() const;

  /// `$name`, `N`, `*B` and `native(arguments)`.
  Attr attr(llvm::StringRef name, CallSite site = CallSite::current()) const;
  Attr dim(llvm::StringRef name, CallSite site = CallSite::current()) const;
  Attr dims(llvm::StringRef name, CallSite site = CallSite::current()) const;
  Attr call(llvm::StringRef native, llvm::ArrayRef<Attr> arguments,
            CallSite site = CallSite::current()) const;

protected:
  explicit PatternSide(RuleSide side) : side(side) {}
  Tensor makeTensor(Expr expr) const { return {side, std::move(expr)}; }

  template <std::invocable<const MatchContext &> Function>
  static Attr wrap(Function function) {
    return Attr(Expr{.kind = Expr::Kind::Call,
                     .native = Native::wrap(std::move(function))});
  }

private:
  RuleSide side;
};

class SourcePattern : public PatternSide {
public:
  /// A scalar or splat constant that equals `value` or binds to it.
  Tensor constant(const Attr &value) const {
    return makeTensor(value.getExpr());
  }

  void addConstraint(const Attr &condition) const {
    rule->constraints.push_back(condition.getExpr());
  }
  template <std::predicate<const MatchContext &> Function>
  void addConstraint(Function function) const {
    addConstraint(wrap(std::move(function)));
  }

private:
  friend class RuleBuilder;
  explicit SourcePattern(Rule &rule)
      : PatternSide({&rule.source, "source"}), rule(&rule) {}

  Rule *rule;
};

class ResultPattern : public PatternSide {
public:
  /// `function` returns anything that DatumArena::make takes.
  template <std::invocable<const MatchContext &> Function>
  Attr computeAttr(Function function) const {
    return wrap(std::move(function));
  }

private:
  friend class RuleBuilder;
  explicit ResultPattern(Rule &rule) : PatternSide({&rule.result, "result"}) {}
};

class RuleBuilder {
public:
  explicit RuleBuilder(llvm::StringRef name,
                       CallSite site = CallSite::current());
  RuleBuilder(const RuleBuilder &) = delete;

  RuleBuilder &setPhase(llvm::StringRef phase);
  RuleBuilder &setBenefit(unsigned benefit);
  RuleBuilder &setApproximate(double errorBound);

  SourcePattern source() { return SourcePattern(rule); }
  ResultPattern result() { return ResultPattern(rule); }

  Rule build() const { return rule; }

private:
  Rule rule;
};

} // namespace fuse::drr

#endif // FUSE_DRR_RULEBUILDER_H

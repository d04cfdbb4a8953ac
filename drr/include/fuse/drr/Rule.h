// The one rule form. The text parser and the C++ builder both produce it, and
// everything downstream reads only this.

#ifndef FUSE_DRR_RULE_H
#define FUSE_DRR_RULE_H

#include "fuse/drr/Natives.h"

#include <string>
#include <vector>

namespace fuse::drr {

/// Limits that keep the engine's recursion shallow.
constexpr unsigned maxExprDepth = 100;
constexpr unsigned maxStatements = 256;

/// A place in the rule's file, counted from 1.
struct SourceLoc {
  unsigned line = 0;
  unsigned column = 0;
};

/// An expression. In a source it is also a pattern: variables and dimensions
/// bind, alone or inside lists, and anything else is computed and compared.
struct Expr {
  enum class Kind {
    Literal,   ///< `literal`: a number, a boolean, `none` or a type
    Attribute, ///< The origin of `literal`
    String,    ///< `text`
    Wildcard,  ///< `_`
    Name,      ///< `text`; loading makes it a Value, a Dimension or a type
    Value,
    Dimension,
    Variable, ///< `$text`
    List,
    Spread, ///< `*operand`, in a list
    Index,
    Call, ///< The native named `text`, or `native` if that is already set
    Conditional,
    Or,
    And,
    Not,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Negate,
  };

  Kind kind = Kind::Wildcard;
  SourceLoc loc;
  std::string text;
  std::vector<Expr> operands;
  Datum literal;
  Native native;
  /// Where a match keeps a Value, Dimension or Variable. Set by loading.
  unsigned slot = 0;

  bool isNone() const { return kind == Kind::Literal && literal.getIf<None>(); }
};

/// `[shape] of element`, or `like whole`. Any part may be missing.
struct TypeSpec {
  std::optional<Expr> shape;
  std::optional<Expr> element;
  std::optional<Expr> whole;
};

/// An operand or a result: a name or `_`. An operand may also be `none`, and in
/// a source any other expression stands for a scalar constant.
struct ValueRef {
  Expr expr;
  TypeSpec type;
};

struct NamedExpr {
  std::string name;
  Expr value;
  SourceLoc loc;
};

/// `results = op(operands) {attributes}`. Without an op it has one operand and
/// one result, and names a constant in a source or forwards in a result.
struct Statement {
  SourceLoc loc;
  std::string op;
  std::vector<ValueRef> results;
  std::vector<ValueRef> operands;
  std::vector<NamedExpr> attributes;
  /// The op is only looked through, and may have users outside the match.
  bool keep = false;
};

struct Rule {
  std::string name;
  std::string file;
  SourceLoc loc;
  /// Empty for the unnamed phase, which comes before all others.
  std::string phase;
  /// By default, the number of source ops.
  std::optional<unsigned> benefit;
  /// Set if the result only approximates the source.
  std::optional<double> errorBound;
  std::vector<Statement> source;
  std::vector<Expr> constraints;
  std::vector<Statement> result;
  /// The choices that gave this variant of the rule, such as "masked, not
  /// guarded". Empty if it has no others.
  std::string variant;
};

} // namespace fuse::drr

#endif // FUSE_DRR_RULE_H

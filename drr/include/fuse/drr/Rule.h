// The one rule form. The text parser and the C++ builder both produce it, and
// everything downstream reads only this. Loading expands flags, alternatives,
// fragments and repetition, and compiles the plain rules that they stand for.

#ifndef FUSE_DRR_RULE_H
#define FUSE_DRR_RULE_H

#include "fuse/drr/Natives.h"
#include "mlir/IR/BuiltinAttributes.h"

#include <limits>
#include <memory>
#include <string>
#include <vector>

namespace fuse::drr {

/// Limits that keep the engine's recursion shallow.
constexpr unsigned maxExprDepth = 100;
constexpr unsigned maxStatements = 256;
constexpr unsigned maxBlockDepth = 32;
constexpr unsigned maxIncludeDepth = 16;

/// Limits on what a rule may expand to, and all the rules of one load.
constexpr unsigned maxVariants = 1024;
constexpr unsigned maxExpandedTerms = 1'000'000;

/// A place in the rule's file, counted from 1.
struct SourceLoc {
  unsigned line = 0;
  unsigned column = 0;
  /// If set, the file of an included fragment, in place of the rule's.
  mlir::StringAttr file;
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
    Spread, ///< `*operand`, in a list or among an op's values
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
    Coalesce, ///< `a ?? b`
    Optional, ///< `operand?`, among an op's values; expanded at load
    Rounds,   ///< The list of `operand` over all rounds; made by loading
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
  std::optional<bool> getBool() const {
    return kind == Kind::Literal ? literal.as<bool>() : std::nullopt;
  }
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

struct Statement;
struct Fragment;
using Body = std::vector<Statement>;

/// `results = op(operands) {attributes}`. Without an op it has one operand and
/// one result, and names a constant in a source or forwards in a result.
struct Statement {
  /// The compiler sees only plain statements.
  enum class Kind {
    Plain,
    If,     ///< The first of two `blocks` if the operand holds, else the other
    Either, ///< Whichever of `blocks` matches
    Where,  ///< The operand must hold
    Use,    ///< Like an op, but stands for `fragment`
    For,    ///< One block. The operands: an index, then up to two bounds
    Repeated, ///< A plain statement from a `for`; made by loading
  };

  SourceLoc loc;
  std::string op;
  std::vector<ValueRef> results;
  std::vector<ValueRef> operands;
  std::vector<NamedExpr> attributes;
  /// The op is only looked through, and may have users outside the match.
  bool keep = false;
  Kind kind = Kind::Plain;
  std::vector<Body> blocks;
  std::shared_ptr<const Fragment> fragment;
};

/// A part of a graph, for use in the source or the result of many rules.
struct Fragment {
  std::string name;
  SourceLoc loc;
  /// Names. A parameter may also be a variable.
  std::vector<Expr> results, parameters, flags;
  Body body;
};

/// How often a rule's repeated statements may occur.
struct RoundBounds {
  unsigned least = 1;
  unsigned most = std::numeric_limits<unsigned>::max();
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
  /// The names of its flags.
  std::vector<Expr> flags;
  /// Set by loading, if the rule repeats.
  std::optional<RoundBounds> rounds;
};

} // namespace fuse::drr

#endif // FUSE_DRR_RULE_H

// The binary operators of rule text, for the parser and the printer.

#ifndef FUSE_DRR_OPERATORS_H
#define FUSE_DRR_OPERATORS_H

#include "fuse/drr/Rule.h"

namespace fuse::drr {

/// A higher precedence binds tighter. `?:` has 0.
struct BinaryOperator {
  llvm::StringLiteral spelling;
  Expr::Kind kind;
  unsigned precedence;
};

inline constexpr BinaryOperator binaryOperators[] = {
    {"||", Expr::Kind::Or, 1},        {"&&", Expr::Kind::And, 2},
    {"==", Expr::Kind::Equal, 3},     {"!=", Expr::Kind::NotEqual, 3},
    {"<", Expr::Kind::Less, 3},       {"<=", Expr::Kind::LessEqual, 3},
    {">", Expr::Kind::Greater, 3},    {">=", Expr::Kind::GreaterEqual, 3},
    {"?\?", Expr::Kind::Coalesce, 4}, {"+", Expr::Kind::Add, 5},
    {"-", Expr::Kind::Subtract, 5},   {"*", Expr::Kind::Multiply, 6},
    {"/", Expr::Kind::Divide, 6},     {"%", Expr::Kind::Remainder, 6},
};

} // namespace fuse::drr

#endif // FUSE_DRR_OPERATORS_H

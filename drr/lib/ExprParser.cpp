// Reads tokens, expressions and types.

#include "ExprParser.h"

#include "Forms.h"
#include "Operators.h"
#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

ExprParser::ExprParser(StringRef text, StringAttr file, ErrorReporter &errors)
    : errors(errors), lexer(text, file), following(lexer.next()) {
  advance();
}

void ExprParser::fail(SourceLoc loc, const Twine &message) {
  if (interrupted)
    return;
  errors.error(loc) << message;
  interrupted = {std::exchange(token, {}), std::exchange(following, {})};
}

void ExprParser::recover(function_ref<bool()> canResume) {
  if (!interrupted)
    return;
  std::tie(token, following) = *std::exchange(interrupted, std::nullopt);
  while (!atEnd() && !canResume())
    token = std::exchange(following, lexer.next());
}

Token ExprParser::advance() {
  Token taken = token;
  if (interrupted)
    return taken;
  token = std::exchange(following, lexer.next());
  if (token.kind == Token::Kind::Error)
    fail(token.loc, token.text);
  return taken;
}

bool ExprParser::atOptionalMark() const {
  return token.is("?") && (following.is(",") || following.is(")") ||
                           following.is(":") || following.is("="));
}

/// Tells the next statement's `*list =` from a product.
bool ExprParser::atListDefinition() const {
  return token.is("*") && Lexer(lexer).next().is("=");
}

void ExprParser::failExpecting(const Twine &what) {
  if (atEnd())
    return fail(token.loc, "expected " + what + " before the file ends");
  fail(token.loc, "expected " + what + ", found '" + token.text + "'");
}

bool ExprParser::consume(StringRef spelling) {
  if (!token.is(spelling))
    return false;
  advance();
  return true;
}

void ExprParser::expect(StringRef spelling) {
  if (!consume(spelling))
    failExpecting("'" + spelling + "'");
}

void ExprParser::parseCommaList(StringRef close,
                                function_ref<void()> parseItem) {
  if (consume(close))
    return;
  do
    parseItem();
  while (consume(","));
  if (!consume(close))
    failExpecting("',' or '" + close + "'");
}

std::string ExprParser::parseName(StringRef what) {
  if (token.kind != Token::Kind::Name)
    failExpecting(what);
  return advance().text.str();
}

TypeSpec ExprParser::parseOptionalType() {
  TypeSpec type;
  if (!consume(":"))
    return type;
  if (consume("like")) {
    type.whole = parseUnary();
    return type;
  }
  if (!token.is("["))
    failExpecting("a shape or 'like'");
  type.shape = parseAtom();
  if (consume("of"))
    type.element = parseUnary();
  return type;
}

void ExprParser::nest() {
  if (++depth > maxExprDepth)
    fail(token.loc,
         "this expression nests more than " + Twine(maxExprDepth) + " deep");
}

Expr ExprParser::parseExpr() {
  llvm::SaveAndRestore restore(depth);
  nest();
  Expr condition = parseBinary(1);
  SourceLoc loc = token.loc;
  if (atOptionalMark() || !consume("?"))
    return condition;
  Expr ifTrue = parseExpr();
  expect(":");
  return makeExpr(Kind::Conditional, loc, std::move(condition),
                  std::move(ifTrue), parseExpr());
}

Expr ExprParser::parseBinary(unsigned minPrecedence) {
  llvm::SaveAndRestore restore(depth);
  Expr lhs = parseUnary();
  while (true) {
    const auto *op = llvm::find_if(binaryOperators, [&](const auto &entry) {
      return token.is(entry.spelling) && entry.precedence >= minPrecedence;
    });
    if (op == std::end(binaryOperators) || atListDefinition())
      return lhs;
    nest();
    SourceLoc loc = advance().loc;
    lhs = makeExpr(op->kind, loc, std::move(lhs),
                   parseBinary(op->precedence + 1));
  }
}

Expr ExprParser::parseUnary() {
  llvm::SaveAndRestore restore(depth);
  SourceLoc loc = token.loc;
  if (token.is("!") || token.is("-")) {
    nest();
    Kind kind = advance().is("!") ? Kind::Not : Kind::Negate;
    return makeExpr(kind, loc, parseUnary());
  }
  Expr expr = parseAtom();
  while (token.is("[")) {
    nest();
    expr = parseSubscript(std::move(expr));
  }
  return expr;
}

Expr ExprParser::parseSubscript(Expr list) {
  SourceLoc loc = advance().loc;
  Expr index = token.is(":") ? makeLiteral<int64_t>(0, loc) : parseExpr();
  Expr expr =
      consume(":")
          ? makeCall("slice", loc, std::move(list), std::move(index),
                     token.is("]") ? makeLiteral(None(), loc) : parseExpr())
          : makeExpr(Kind::Index, loc, std::move(list), std::move(index));
  expect("]");
  return expr;
}

Expr ExprParser::parseAtom() {
  SourceLoc loc = token.loc;
  switch (token.kind) {
  case Token::Kind::Number:
    return parseNumber();
  case Token::Kind::Attribute:
    return parseDialectAttribute();
  case Token::Kind::String:
    return {Kind::String, loc, advance().text.drop_front().drop_back().str()};
  case Token::Kind::Variable:
    return {Kind::Variable, loc, advance().text.drop_front().str()};
  case Token::Kind::Name:
    return following.is("(") ? parseCall() : makeNamedAtom(advance());
  default:
    break;
  }
  if (consume("["))
    return parseListItems(loc);
  if (!consume("(")) {
    failExpecting("an expression");
    return {};
  }
  Expr inner = parseExpr();
  expect(")");
  return inner;
}

Expr ExprParser::parseListItems(SourceLoc loc) {
  Expr list = makeExpr(Kind::List, loc);
  parseCommaList("]", [&] {
    SourceLoc itemLoc = token.loc;
    list.operands.push_back(consume("*")
                                ? makeExpr(Kind::Spread, itemLoc, parseExpr())
                                : parseExpr());
  });
  return list;
}

Expr ExprParser::parseCall() {
  if (atOp())
    fail(token.loc, "ops do not nest; give this one a statement of its own");
  Token name = advance();
  Expr call{Kind::Call, name.loc, name.text.str()};
  expect("(");
  parseCommaList(")", [&] { call.operands.push_back(parseExpr()); });
  return call;
}

Expr ExprParser::makeNamedAtom(Token name) {
  if (name.is("_"))
    return makeExpr(Kind::Wildcard, name.loc);
  if (name.is("true") || name.is("false"))
    return makeLiteral(name.is("true"), name.loc);
  if (name.is("none"))
    return makeLiteral(None(), name.loc);
  if (name.is("inf"))
    return makeLiteral(std::numeric_limits<double>::infinity(), name.loc);
  return {Kind::Name, name.loc, name.text.str()};
}

Expr ExprParser::parseNumber() {
  Token number = advance();
  int64_t integer = 0;
  double real = 0;
  if (llvm::all_of(number.text, llvm::isDigit)) {
    if (!number.text.getAsInteger(10, integer))
      return makeLiteral(integer, number.loc);
  } else if (!number.text.getAsDouble(real) && std::isfinite(real)) {
    return makeLiteral(real, number.loc);
  }
  fail(number.loc, "'" + number.text + "' is not a 64-bit number");
  return {};
}

Expr ExprParser::parseDialectAttribute() {
  Token spelling = advance();
  std::optional<DiagnosticCapture> capture(errors.getContext());
  Attribute attr = parseAttribute(spelling.text, errors.getContext());
  std::string reason = capture->getMessage().str();
  capture.reset();
  if (!attr)
    fail(spelling.loc, "malformed attribute: " + reason);
  return {.kind = Kind::Attribute,
          .loc = spelling.loc,
          .literal = Datum::of(attr, attr)};
}

// A recursive-descent parser for the grammar in docs/rules.md. After an error
// it sees only the end of the file, so every loop ends and no caller checks.

#include "Parser.h"

#include "Diagnostics.h"
#include "Lexer.h"
#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

namespace {

struct BinaryOperator {
  llvm::StringLiteral spelling;
  Kind kind;
  unsigned precedence;
};

constexpr BinaryOperator binaryOperators[] = {
    {"||", Kind::Or, 1},       {"&&", Kind::And, 2},
    {"==", Kind::Equal, 3},    {"!=", Kind::NotEqual, 3},
    {"<", Kind::Less, 3},      {"<=", Kind::LessEqual, 3},
    {">", Kind::Greater, 3},   {">=", Kind::GreaterEqual, 3},
    {"+", Kind::Add, 4},       {"-", Kind::Subtract, 4},
    {"*", Kind::Multiply, 5},  {"/", Kind::Divide, 5},
    {"%", Kind::Remainder, 5},
};

template <typename... Operands>
Expr makeExpr(Kind kind, SourceLoc loc, Operands... operands) {
  Expr expr{.kind = kind, .loc = loc};
  (expr.operands.push_back(std::move(operands)), ...);
  return expr;
}

template <typename T>
Expr makeLiteral(T content, SourceLoc loc) {
  return {.kind = Kind::Literal, .loc = loc, .literal = Datum::of(content)};
}

class Parser {
public:
  Parser(StringRef text, StringRef fileName, MLIRContext *context)
      : lexer(text), fileName(fileName), errors(context, fileName),
        following(lexer.next()) {
    advance();
  }

  std::optional<RuleFile> parseFile() {
    RuleFile file;
    while (!atEnd()) {
      if (consume("phase"))
        file.phases.push_back(parseName("a phase's name"));
      else if (consume("rule"))
        file.rules.push_back(
            parseRule(file.phases.empty() ? "" : file.phases.back()));
      else
        failExpecting("'rule' or 'phase'");
    }
    if (errors.hadError())
      return std::nullopt;
    return file;
  }

private:
  bool atEnd() const { return token.kind == Token::Kind::End; }

  void fail(SourceLoc loc, const Twine &message) {
    if (!errors.hadError())
      errors.error(loc) << message;
    token = following = Token();
  }

  void failExpecting(const Twine &what) {
    if (atEnd())
      return fail(token.loc, "expected " + what + " before the file ends");
    fail(token.loc, "expected " + what + ", found '" + token.text + "'");
  }

  Token advance() {
    Token taken = token;
    if (errors.hadError())
      return taken;
    token = std::exchange(following, lexer.next());
    if (token.kind == Token::Kind::Error)
      fail(token.loc, token.text);
    return taken;
  }

  bool consume(StringRef spelling) {
    if (!token.is(spelling))
      return false;
    advance();
    return true;
  }

  void expect(StringRef spelling) {
    if (!consume(spelling))
      failExpecting("'" + spelling + "'");
  }

  /// Parses `item, item, ... close`, which may be empty.
  void parseCommaList(StringRef close, function_ref<void()> parseItem) {
    if (consume(close))
      return;
    do
      parseItem();
    while (consume(","));
    if (!consume(close))
      failExpecting("',' or '" + close + "'");
  }

  std::string parseName(StringRef what) {
    if (token.kind != Token::Kind::Name)
      failExpecting(what);
    return advance().text.str();
  }

  Rule parseRule(std::string phase) {
    Rule rule{.file = fileName.str(), .loc = token.loc};
    rule.phase = std::move(phase);
    rule.name = parseName("a rule's name");
    parseRuleOptions(rule);
    expect("{");
    expect("source");
    rule.source = parseBlock();
    if (consume("where") && !(token.is("result") && following.is("{"))) {
      do
        rule.constraints.push_back(parseExpr());
      while (consume(","));
    }
    expect("result");
    rule.result = parseBlock();
    expect("}");
    return rule;
  }

  void parseRuleOptions(Rule &rule) {
    while (true) {
      if (consume("benefit")) {
        if (token.text.getAsInteger(10, rule.benefit.emplace()))
          failExpecting("a whole number");
      } else if (consume("approximate")) {
        if (token.kind != Token::Kind::Number ||
            token.text.getAsDouble(rule.errorBound.emplace()))
          failExpecting("an error bound");
      } else {
        return;
      }
      advance();
    }
  }

  std::vector<Statement> parseBlock() {
    std::vector<Statement> statements;
    expect("{");
    while (!atEnd() && !token.is("}"))
      statements.push_back(parseStatement());
    expect("}");
    return statements;
  }

  bool atOp() const {
    return token.kind == Token::Kind::Name && token.text.contains('.');
  }

  Statement parseStatement() {
    Statement statement;
    if (token.is("keep") && following.kind == Token::Kind::Name)
      statement.keep = consume("keep");
    if (!atOp()) {
      do
        statement.results.push_back(parseDefinition());
      while (consume(","));
      expect("=");
    }
    statement.loc = token.loc;
    if (!atOp()) {
      statement.operands.push_back({parseExpr()});
      return statement;
    }

    statement.op = advance().text.str();
    expect("(");
    parseCommaList(")", [&] {
      statement.operands.push_back({parseExpr(), parseOptionalType()});
    });
    if (consume("{")) {
      parseCommaList("}", [&] {
        NamedExpr attribute{.loc = token.loc};
        attribute.name = parseName("an attribute's name");
        expect("=");
        attribute.value = parseExpr();
        statement.attributes.push_back(std::move(attribute));
      });
    }
    return statement;
  }

  ValueRef parseDefinition() {
    if (token.kind != Token::Kind::Name)
      failExpecting("a value's name");
    return {makeNamedAtom(advance()), parseOptionalType()};
  }

  TypeSpec parseOptionalType() {
    TypeSpec type;
    if (!consume(":"))
      return type;
    if (consume("like")) {
      type.whole = parseAtom();
      return type;
    }
    if (!token.is("["))
      failExpecting("a shape or 'like'");
    type.shape = parseAtom();
    if (consume("of"))
      type.element = parseAtom();
    return type;
  }

  void nest() {
    if (++depth > maxExprDepth)
      fail(token.loc,
           "this expression nests more than " + Twine(maxExprDepth) + " deep");
  }

  Expr parseExpr() {
    llvm::SaveAndRestore restore(depth);
    nest();
    Expr condition = parseBinary(1);
    SourceLoc loc = token.loc;
    if (!consume("?"))
      return condition;
    Expr ifTrue = parseExpr();
    expect(":");
    return makeExpr(Kind::Conditional, loc, std::move(condition),
                    std::move(ifTrue), parseExpr());
  }

  Expr parseBinary(unsigned minPrecedence) {
    llvm::SaveAndRestore restore(depth);
    Expr lhs = parseUnary();
    while (true) {
      const auto *op = llvm::find_if(binaryOperators, [&](const auto &entry) {
        return token.is(entry.spelling) && entry.precedence >= minPrecedence;
      });
      if (op == std::end(binaryOperators))
        return lhs;
      nest();
      SourceLoc loc = advance().loc;
      lhs = makeExpr(op->kind, loc, std::move(lhs),
                     parseBinary(op->precedence + 1));
    }
  }

  Expr parseUnary() {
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
      loc = advance().loc;
      expr = makeExpr(Kind::Index, loc, std::move(expr), parseExpr());
      expect("]");
    }
    return expr;
  }

  Expr parseAtom() {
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

  Expr parseListItems(SourceLoc loc) {
    Expr list = makeExpr(Kind::List, loc);
    parseCommaList("]", [&] {
      SourceLoc itemLoc = token.loc;
      list.operands.push_back(consume("*")
                                  ? makeExpr(Kind::Spread, itemLoc, parseExpr())
                                  : parseExpr());
    });
    return list;
  }

  Expr parseCall() {
    if (atOp())
      fail(token.loc, "ops do not nest; give this one a statement of its own");
    Token name = advance();
    Expr call{Kind::Call, name.loc, name.text.str()};
    expect("(");
    parseCommaList(")", [&] { call.operands.push_back(parseExpr()); });
    return call;
  }

  static Expr makeNamedAtom(Token name) {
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

  Expr parseNumber() {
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

  Expr parseDialectAttribute() {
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

  Lexer lexer;
  StringRef fileName;
  ErrorReporter errors;
  Token token;
  Token following;
  unsigned depth = 0;
};

} // namespace

std::optional<RuleFile> fuse::drr::parseRules(StringRef text,
                                              StringRef fileName,
                                              MLIRContext *context) {
  return Parser(text, fileName, context).parseFile();
}

// A recursive-descent parser for the grammar in docs/rules.md. No word is
// reserved: the token after it tells a keyword from a name.

#include "Parser.h"

#include "ExprParser.h"
#include "Forms.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace fuse::drr;
using Kind = Expr::Kind;

namespace {

class Parser : ExprParser {
public:
  Parser(StringRef text, StringAttr fileName, ErrorReporter &errors,
         const NativeRegistry &natives)
      : ExprParser(text, fileName, errors), fileName(fileName),
        natives(natives) {}

  RuleFile parseFile() {
    while (true) {
      recover([&] { return atDeclaration(); });
      if (atEnd())
        break;
      parseDeclaration();
    }
    file.hasErrors = errors.hadError();
    return std::move(file);
  }

private:
  bool atDeclaration() const {
    if (token.is("include"))
      return following.kind == Token::Kind::String;
    return (token.is("rule") || token.is("fragment") || token.is("phase")) &&
           following.kind == Token::Kind::Name;
  }

  void parseDeclaration() {
    if (consume("phase")) {
      file.phases.push_back(parseName("a phase's name"));
    } else if (consume("rule")) {
      parseRule();
    } else if (consume("fragment")) {
      parseFragment();
    } else if (!consume("include")) {
      failExpecting("'rule', 'fragment', 'phase' or 'include'");
    } else if (token.kind != Token::Kind::String) {
      failExpecting("a path in quotes");
    } else {
      Token path = advance();
      file.includes.push_back(
          {path.text.drop_front().drop_back().str(), path.loc});
    }
  }

  void parseRule() {
    Rule rule{.file = fileName.str(), .loc = token.loc};
    rule.phase = file.phases.empty() ? "" : file.phases.back();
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
    llvm::SaveAndRestore restore(isInResult, true);
    rule.result = parseBlock();
    expect("}");
    if (!hasFailed())
      file.rules.push_back(std::move(rule));
  }

  void parseRuleOptions(Rule &rule) {
    while (true) {
      if (consume("benefit")) {
        if (token.text.getAsInteger(10, rule.benefit.emplace()))
          failExpecting("a whole number");
        advance();
      } else if (consume("approximate")) {
        if (token.kind != Token::Kind::Number ||
            token.text.getAsDouble(rule.errorBound.emplace()))
          failExpecting("an error bound");
        advance();
      } else if (!parseFlags(rule.flags)) {
        return;
      }
    }
  }

  Expr parseFormal(StringRef what) {
    if (token.kind != Token::Kind::Name ||
        makeNamedAtom(token).kind != Kind::Name)
      failExpecting(what);
    return makeNamedAtom(advance());
  }

  bool parseFlags(std::vector<Expr> &flags) {
    if (!consume("flags"))
      return false;
    expect("(");
    parseCommaList(")", [&] { flags.push_back(parseFormal("a flag's name")); });
    return true;
  }

  void parseFragment() {
    Fragment fragment;
    if (!following.is("(")) {
      do
        fragment.results.push_back(parseFormal("a result's name"));
      while (consume(","));
      expect("=");
    }
    fragment.loc = token.loc;
    if (atOp() || natives.lookup(token.text))
      fail(token.loc, "a fragment cannot be named like an op or a native");
    fragment.name = parseName("a fragment's name");
    expect("(");
    parseCommaList(")", [&] {
      SourceLoc loc = token.loc;
      fragment.parameters.push_back(token.kind == Token::Kind::Variable
                                        ? fromKey(advance().text, loc)
                                        : parseFormal("a parameter's name"));
    });
    parseFlags(fragment.flags);
    fragment.body = parseBlock();
    if (!hasFailed())
      file.fragments.push_back(std::move(fragment));
  }

  void nestBlock() {
    if (++blockDepth > maxBlockDepth)
      fail(token.loc,
           "blocks nest more than " + Twine(maxBlockDepth) + " deep");
  }

  Body parseBlock() {
    llvm::SaveAndRestore restore(blockDepth);
    nestBlock();
    Body body;
    expect("{");
    while (!atEnd() && !token.is("}"))
      parseStatement(body);
    expect("}");
    return body;
  }

  /// Takes a word, unless it is the name that a statement defines.
  bool consumeKeyword(StringRef word) {
    return token.is(word) && !following.is("=") && !following.is(",") &&
           !following.is(":") && !following.is("?") && consume(word);
  }

  void parseStatement(Body &body) {
    SourceLoc loc = token.loc;
    if (consumeKeyword("if")) {
      body.push_back(parseIf(loc, parseExpr()));
    } else if (consumeKeyword("either")) {
      body.push_back(parseEither(loc));
    } else if (consumeKeyword("for")) {
      body.push_back(parseFor(loc));
    } else if (token.is("optional") && following.is("{")) {
      advance();
      body.push_back(makeChoice(loc, std::nullopt, parseBlock(), {}));
    } else if (consumeKeyword("where")) {
      do
        body.push_back({.loc = loc,
                        .operands = {{parseExpr()}},
                        .kind = Statement::Kind::Where});
      while (consume(","));
    } else {
      parseDefinitions(body);
    }
  }

  Statement parseIf(SourceLoc loc, Expr condition) {
    llvm::SaveAndRestore restore(blockDepth);
    Body present = parseBlock(), absent;
    if (consumeKeyword("else")) {
      nestBlock();
      SourceLoc next = token.loc;
      if (consume("if"))
        absent.push_back(parseIf(next, parseExpr()));
      else
        absent = parseBlock();
    }
    return makeChoice(loc, std::move(condition), std::move(present),
                      std::move(absent));
  }

  Statement parseEither(SourceLoc loc) {
    Statement either{.loc = loc, .kind = Statement::Kind::Either};
    do
      either.blocks.push_back(parseBlock());
    while (consumeKeyword("or"));
    if (either.blocks.size() == 1)
      failExpecting("'or'");
    return either;
  }

  ValueRef parseBound() {
    unsigned bound = 0;
    if (token.text.getAsInteger(10, bound))
      failExpecting("a whole number");
    return {makeLiteral<int64_t>(bound, advance().loc)};
  }

  Statement parseFor(SourceLoc loc) {
    Statement loop{.loc = loc, .kind = Statement::Kind::For};
    loop.operands.push_back({parseFormal("an index's name")});
    if (consume("in")) {
      loop.operands.push_back(parseBound());
      expect("..");
      if (!token.is("{"))
        loop.operands.push_back(parseBound());
    }
    loop.blocks.push_back(parseBlock());
    return loop;
  }

  /// Whether an op or a fragment starts here.
  bool atUse() const {
    return atOp() || (token.kind == Token::Kind::Name && following.is("(") &&
                      !natives.lookup(token.text));
  }

  /// In a result, `out = optional` forwards a value of that name.
  bool consumeOptional(bool isAfterResults) {
    return token.is("optional") && following.kind == Token::Kind::Name &&
           !(isInResult && isAfterResults) && consume("optional");
  }

  void parseDefinitions(Body &body) {
    Statement head;
    if (token.is("keep") &&
        (following.kind == Token::Kind::Name || following.is("*")))
      head.keep = consume("keep");
    bool isOptional = consumeOptional(/*isAfterResults=*/false);
    if (!isOptional && !atUse()) {
      do
        head.results.push_back(parseDefinition());
      while (consume(","));
      expect("=");
      isOptional = consumeOptional(/*isAfterResults=*/true);
    }
    parseChoices(std::move(head), isOptional, body);
  }

  /// Parses `a | b [if condition] [else c]`, where each gives `head` its value.
  void parseChoices(Statement head, bool isOptional, Body &body) {
    llvm::SaveAndRestore restore(blockDepth);
    SourceLoc loc = token.loc;
    parseOperation(body.emplace_back(std::move(head)));
    if (!isOptional && !token.is("|") && !token.is("if"))
      return;

    Statement present = std::move(body.back());
    body.pop_back();
    Statement other{.results = present.results, .keep = present.keep};
    if (token.is("|")) {
      present = {.loc = loc,
                 .kind = Statement::Kind::Either,
                 .blocks = {{std::move(present)}}};
      while (consume("|"))
        parseOperation(present.blocks.emplace_back().emplace_back(other));
    }
    std::optional<Expr> condition;
    SourceLoc conditionLoc = token.loc;
    if (!isOptional && consumeKeyword("if"))
      condition = parseExpr();
    if (!isOptional && (!condition || token.is("{"))) {
      body.push_back(std::move(present));
      if (condition)
        body.push_back(parseIf(conditionLoc, std::move(*condition)));
      return;
    }
    Body absent;
    if (consumeKeyword("else")) {
      nestBlock();
      parseChoices(std::move(other), /*isOptional=*/false, absent);
    } else {
      absent = makeBypass(present);
    }
    body.push_back(makeChoice(loc, std::move(condition), {std::move(present)},
                              std::move(absent)));
  }

  void parseOperation(Statement &statement) {
    statement.loc = token.loc;
    if (!atUse()) {
      statement.operands.push_back({parseExpr()});
      if (statement.results.empty())
        fail(statement.loc, "expected an op");
      return;
    }
    if (!atOp())
      statement.kind = Statement::Kind::Use;
    statement.op = advance().text.str();
    expect("(");
    parseCommaList(")", [&] {
      SourceLoc loc = token.loc;
      statement.operands.push_back(
          finishValue(consume("*") ? makeExpr(Kind::Spread, loc, parseExpr())
                                   : parseExpr()));
    });
    if (statement.kind == Statement::Kind::Plain && consume("{")) {
      parseCommaList("}", [&] {
        NamedExpr attribute{.loc = token.loc};
        attribute.name = parseName("an attribute's name");
        expect("=");
        attribute.value = parseExpr();
        statement.attributes.push_back(std::move(attribute));
      });
    }
  }

  ValueRef parseDefinition() {
    SourceLoc loc = token.loc;
    bool isList = consume("*");
    if (token.kind != Token::Kind::Name)
      failExpecting("a value's name");
    Expr name = makeNamedAtom(advance());
    if (isList)
      name = makeExpr(Kind::Spread, loc, std::move(name));
    else if (token.is("["))
      name = parseSubscript(std::move(name));
    return finishValue(std::move(name));
  }

  /// Parses the `?`, the type and the `if` after an operand or a result.
  ValueRef finishValue(Expr value) {
    if (atOptionalMark()) {
      if (value.kind != Kind::Name && value.kind != Kind::Index)
        fail(token.loc, "only a name can be marked '?'");
      value = makeExpr(Kind::Optional, advance().loc, std::move(value));
    }
    ValueRef ref{std::move(value), parseOptionalType()};
    if (consume("if"))
      ref.expr = makeGuarded(std::move(ref.expr), parseExpr());
    return ref;
  }

  StringAttr fileName;
  const NativeRegistry &natives;
  RuleFile file;
  unsigned blockDepth = 0;
  bool isInResult = false;
};

} // namespace

RuleFile fuse::drr::parseRules(StringRef text, StringRef fileName,
                               MLIRContext *context,
                               const NativeRegistry &natives) {
  ErrorReporter errors(context, fileName);
  return Parser(text, StringAttr::get(context, fileName), errors, natives)
      .parseFile();
}

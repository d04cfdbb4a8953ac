// Splits rule text into tokens.

#include "Lexer.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace fuse::drr;

static bool isNameChar(char c) {
  return llvm::isAlnum(c) || c == '_' || c == '.';
}

static size_t getNameLength(StringRef text) {
  return text.take_while(isNameChar).size();
}

/// Takes trailing letters too, so that `1x` is one malformed number.
static size_t getNumberLength(StringRef text) {
  size_t length = getNameLength(text);
  if (size_t dots = text.take_front(length).find(".."); dots != StringRef::npos)
    return dots;
  StringRef tail = text.drop_front(length);
  if (llvm::toLower(text[length - 1]) == 'e' &&
      (tail.consume_front("-") || tail.consume_front("+")))
    length += 1 + getNameLength(tail);
  return length;
}

Lexer::Lexer(StringRef text, StringAttr file) : rest(text), loc{1, 1, file} {
  rest.consume_front("\xEF\xBB\xBF"); // A byte-order mark.
}

Token Lexer::take(Token::Kind kind, size_t length) {
  Token token{kind, rest.take_front(length), loc};
  rest = rest.drop_front(length);
  for (char c : token.text) {
    loc.line += c == '\n';
    loc.column = c == '\n' ? 1 : loc.column + 1;
  }
  return token;
}

/// Moves on, so that the parser can look for the next rule.
Token Lexer::fail(StringRef message) {
  return {Token::Kind::Error, message, take(Token::Kind::Error, 1).loc};
}

void Lexer::skipSpace() {
  while (true) {
    size_t length = rest.starts_with("//")
                        ? std::min(rest.find_first_of("\r\n"), rest.size())
                        : rest.take_while(llvm::isSpace).size();
    if (length == 0)
      return;
    take(Token::Kind::End, length);
  }
}

/// Finds the end of `#name<...>`; MLIR parses the inside.
Token Lexer::takeAttribute() {
  size_t length = 1 + getNameLength(rest.drop_front());
  if (!rest.drop_front(length).starts_with("<"))
    return take(Token::Kind::Attribute, length);
  for (unsigned depth = 0; length < rest.size(); ++length) {
    char c = rest[length];
    bool isArrow = c == '>' && rest[length - 1] == '-';
    if (StringRef("<[({").contains(c) && ++depth > maxExprDepth)
      return fail("this attribute nests too deeply");
    if (StringRef(">])}").contains(c) && !isArrow && --depth == 0)
      return take(Token::Kind::Attribute, length + 1);
  }
  return fail("this attribute has no closing '>'");
}

Token Lexer::next() {
  skipSpace();
  if (rest.empty())
    return take(Token::Kind::End, 0);

  char first = rest.front();
  if (llvm::isDigit(first))
    return take(Token::Kind::Number, getNumberLength(rest));
  if (llvm::isAlpha(first) || first == '_')
    return take(Token::Kind::Name, getNameLength(rest));
  if (first == '#')
    return takeAttribute();
  if (first == '$') {
    size_t length = getNameLength(rest.drop_front());
    return length ? take(Token::Kind::Variable, length + 1)
                  : fail("expected a name after '$'");
  }
  if (first == '"') {
    size_t end = rest.find_first_of("\"\r\n", 1);
    return end != StringRef::npos && rest[end] == '"'
               ? take(Token::Kind::String, end + 1)
               : fail("this string has no closing quote");
  }
  for (StringRef pair : {"==", "!=", "<=", ">=", "&&", "||", "?\?", ".."})
    if (rest.starts_with(pair))
      return take(Token::Kind::Punctuation, 2);
  if (StringRef("{}[](),:=?!<>+-*/%|").contains(first))
    return take(Token::Kind::Punctuation, 1);
  return fail("unexpected character");
}

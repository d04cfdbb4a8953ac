//===- Lexer.cpp - Splits PTX into tokens ---------------------------------===//

#include "ptx/Lexer.h"

#include "Fault.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace fuse::sim::syntax {

static bool isWordCharacter(unsigned char c) {
  return std::isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.';
}

void Lexer::skipBlanks() {
  auto skipPast = [&](std::string_view end) {
    size_t found = text.find(end, position + 2);
    position = found == text.npos ? text.size() : found + end.size();
  };
  while (position < text.size()) {
    if (std::isspace(static_cast<unsigned char>(text[position])))
      ++position;
    else if (text.substr(position).starts_with("//"))
      position = std::min(text.find('\n', position), text.size());
    else if (text.substr(position).starts_with("/*"))
      skipPast("*/");
    else
      return;
  }
}

std::string_view Lexer::next() {
  skipBlanks();
  size_t start = position;
  while (position < text.size()) {
    if (isWordCharacter(text[position]))
      ++position;
    else if (text.substr(position).starts_with("::"))
      position += 2;
    else
      break;
  }
  if (position == start && position < text.size()) {
    if (text[position] == '"')
      position = std::min(text.find('"', position + 1), text.size() - 1);
    ++position;
  }
  return std::exchange(token, text.substr(start, position - start));
}

bool Lexer::take(std::string_view expected) {
  if (token != expected)
    return false;
  next();
  return true;
}

void Lexer::expect(std::string_view expected) {
  if (!take(expected))
    failExpecting("'" + std::string(expected) + "'");
}

void Lexer::failExpecting(std::string_view what) const {
  auto line = 1 + std::count(text.begin(), text.begin() + position, '\n');
  fault("line ", line, " of the PTX: expected ", what, ", found '", token, "'");
}

} // namespace fuse::sim::syntax

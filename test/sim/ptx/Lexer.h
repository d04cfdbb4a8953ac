//===- Lexer.h - Splits PTX into tokens -------------------------*- C++ -*-===//

#ifndef FUSE_TEST_SIM_PTX_LEXER_H
#define FUSE_TEST_SIM_PTX_LEXER_H

#include <string_view>

namespace fuse::sim::syntax {

/// A token is a word, a string or one character. A word keeps its inner dots,
/// as `ld.param.u64` and `%tid.x` do. The end of the text is an empty token.
class Lexer {
public:
  explicit Lexer(std::string_view text) : text(text) { next(); }

  std::string_view peek() const { return token; }
  /// Returns the current token and moves past it.
  std::string_view next();
  /// Moves past the current token if it is `expected`.
  bool take(std::string_view expected);
  void expect(std::string_view expected);

  [[noreturn]] void failExpecting(std::string_view what) const;

private:
  void skipBlanks();

  std::string_view text;
  size_t position = 0;
  std::string_view token;
};

} // namespace fuse::sim::syntax

#endif // FUSE_TEST_SIM_PTX_LEXER_H

// Splits rule text into tokens.

#ifndef FUSE_DRR_LEXER_H
#define FUSE_DRR_LEXER_H

#include "fuse/drr/Rule.h"

namespace fuse::drr {

struct Token {
  enum class Kind {
    End,
    Error, ///< `text` is the message
    Name,  ///< May hold dots, as an op's name does
    Variable,
    Number,
    String,
    Attribute,
    Punctuation,
  };

  Kind kind = Kind::End;
  llvm::StringRef text;
  SourceLoc loc;

  /// Whether this is the given keyword or punctuation.
  bool is(llvm::StringRef spelling) const {
    return (kind == Kind::Name || kind == Kind::Punctuation) &&
           text == spelling;
  }
};

class Lexer {
public:
  Lexer(llvm::StringRef text, mlir::StringAttr file);

  Token next();

private:
  void skipSpace();
  Token take(Token::Kind kind, size_t length);
  Token fail(llvm::StringRef message);
  Token takeAttribute();

  llvm::StringRef rest;
  SourceLoc loc;
};

} // namespace fuse::drr

#endif // FUSE_DRR_LEXER_H

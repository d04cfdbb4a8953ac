// Reads tokens, expressions and types. After an error it sees only the end of
// the file until it is told to recover, so every loop ends and no caller
// checks.

#ifndef FUSE_DRR_EXPRPARSER_H
#define FUSE_DRR_EXPRPARSER_H

#include "Diagnostics.h"
#include "Lexer.h"

namespace fuse::drr {

class ExprParser {
protected:
  ExprParser(llvm::StringRef text, mlir::StringAttr file,
             ErrorReporter &errors);

  bool atEnd() const { return token.kind == Token::Kind::End; }
  bool atOp() const {
    return token.kind == Token::Kind::Name && token.text.contains('.');
  }
  /// Whether this is the `?` of `bias?`.
  bool atOptionalMark() const;

  void fail(SourceLoc loc, const llvm::Twine &message);
  void failExpecting(const llvm::Twine &what);
  bool hasFailed() const { return interrupted.has_value(); }
  /// After an error, skips tokens until `canResume`.
  void recover(llvm::function_ref<bool()> canResume);

  Token advance();
  bool consume(llvm::StringRef spelling);
  void expect(llvm::StringRef spelling);
  /// Parses `item, item, ... close`, which may be empty.
  void parseCommaList(llvm::StringRef close,
                      llvm::function_ref<void()> parseItem);

  std::string parseName(llvm::StringRef what);
  Expr parseExpr();
  Expr parseSubscript(Expr list);
  TypeSpec parseOptionalType();
  static Expr makeNamedAtom(Token name);

  ErrorReporter &errors;
  Lexer lexer;
  Token token;
  Token following;

private:
  bool atListDefinition() const;
  void nest();
  Expr parseBinary(unsigned minPrecedence);
  Expr parseUnary();
  Expr parseAtom();
  Expr parseListItems(SourceLoc loc);
  Expr parseCall();
  Expr parseNumber();
  Expr parseDialectAttribute();

  /// The two tokens at which an error struck.
  std::optional<std::pair<Token, Token>> interrupted;
  unsigned depth = 0;
};

} // namespace fuse::drr

#endif // FUSE_DRR_EXPRPARSER_H

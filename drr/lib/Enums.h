// The cases of an op's enum attribute. MLIR keeps no record of them at run
// time, so this asks the printers and parsers that ODS generates.

#ifndef FUSE_DRR_ENUMS_H
#define FUSE_DRR_ENUMS_H

#include "OpInfo.h"
#include "fuse/drr/Rule.h"

namespace fuse::drr {

struct Enum {
  /// Empty if the attribute is no enum, or its dialect does not tell.
  std::vector<std::string> names;
  /// One for each name, if the op stores an integer.
  std::vector<int64_t> numbers;
  /// Otherwise, what MLIR's syntax has around a name.
  std::string prefix, suffix;
  /// The attribute is a list of cases.
  bool isList = false;

  /// Returns null if there is no such case. Flags may be joined, as in MLIR.
  mlir::Attribute find(llvm::StringRef name, mlir::MLIRContext *context) const;
  /// Gives a number its name, and leaves anything else as it is.
  Datum spell(const Datum &stored) const;
};

/// The first call for an attribute is slow.
const Enum &getEnum(const OpInfo &info, const AttrInfo &attr);

/// Whether loading made this literal from a case's name. Its `text` is then
/// that name, in quotes.
inline bool isEnumCase(const Expr &expr) {
  return expr.literal.isValid() && expr.text.starts_with('"');
}

/// Splits "nnan, ninf" or "nnan|ninf".
llvm::SmallVector<llvm::StringRef> splitFlags(llvm::StringRef name);

} // namespace fuse::drr

#endif // FUSE_DRR_ENUMS_H

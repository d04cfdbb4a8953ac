// What an op demands of its attributes and operands. ODS knows, but MLIR keeps
// no record at run time, so this asks the code that ODS generates.

#ifndef FUSE_DRR_OPSIGNATURE_H
#define FUSE_DRR_OPSIGNATURE_H

#include "OpInfo.h"

namespace fuse::drr {

/// Empty if the op does not keep its attributes as properties.
llvm::SmallVector<mlir::StringAttr> getRequiredAttributes(const OpInfo &info);

/// Whether the dialect's adapter gives the attribute a default, on a stand-in
/// op with so many operands and results.
bool hasAdapterDefault(const OpInfo &info, mlir::StringAttr name,
                       size_t numOperands, size_t numResults);

struct ValueCount {
  /// How many are neither optional nor variadic.
  unsigned least = 0;
  bool isFixed = false;
};
ValueCount countOperands(const OpInfo &info);
ValueCount countResults(const OpInfo &info);

/// How many values one of the operands that an op declares may stand for.
enum class OperandKind { Unknown, Required, Optional, Variadic };

/// One kind for each operand that the op declares. Without segment sizes it is
/// taken to declare just one that is optional or variadic.
llvm::SmallVector<OperandKind> getOperandKinds(const OpInfo &info);

} // namespace fuse::drr

#endif // FUSE_DRR_OPSIGNATURE_H

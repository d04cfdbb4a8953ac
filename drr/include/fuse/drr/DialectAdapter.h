// What a dialect can tell the engine beyond MLIR's own interfaces.

#ifndef FUSE_DRR_DIALECTADAPTER_H
#define FUSE_DRR_DIALECTADAPTER_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/DialectInterface.h"
#include "mlir/IR/Operation.h"

namespace fuse::drr {

/// A static size, or ShapedType::kDynamic with the dialect's symbol for it. A
/// plain `?` has a null symbol.
struct Dim {
  int64_t size = mlir::ShapedType::kDynamic;
  mlir::Attribute symbol;
};

/// One dimension of one value.
struct ValueDim {
  mlir::Value value;
  unsigned index = 0;

  bool operator==(const ValueDim &) const = default;
};

/// Rules work on a dialect that has no adapter. Attach one before rules load.
class DialectAdapter : public mlir::DialectInterface::Base<DialectAdapter> {
public:
  explicit DialectAdapter(mlir::Dialect *dialect) : Base(dialect) {}

  /// Names a dynamic dimension, or returns null. Equal symbols prove equal
  /// sizes. `value` is ranked, but may come from any dialect.
  virtual mlir::Attribute getDimSymbol(mlir::Value value,
                                       unsigned index) const {
    return {};
  }

  /// Builds the type that a result value states. Null gives a plain tensor.
  virtual mlir::Type getTensorType(llvm::ArrayRef<Dim> dims,
                                   mlir::Type elementType) const {
    return {};
  }

  /// Computes `lhs op rhs` for `+`, `-`, `*` or an exact `/`. Each side is
  /// static or has a symbol, and at least one has a symbol.
  virtual std::optional<Dim> combineDims(char op, Dim lhs, Dim rhs) const {
    return std::nullopt;
  }

  /// Reports the dimensions of operands and results that `op` requires to be
  /// equal, such as a product's inner ones. This proves plain `?` sizes equal.
  virtual void
  getEqualDims(mlir::Operation *op,
               llvm::function_ref<void(ValueDim, ValueDim)> report) const {}

  /// Returns the default of an attribute that ODS gives none, or null.
  virtual mlir::Attribute getDefault(mlir::Operation *op,
                                     mlir::StringAttr name) const {
    return {};
  }

  /// Spells an attribute of this dialect, such as an enum, as a string that
  /// outlives the match. An empty string leaves the attribute opaque.
  virtual llvm::StringRef stringifyEnum(mlir::Attribute attr) const {
    return {};
  }

  /// The reverse, for attribute `name` of a new op. Null if it is no enum.
  virtual mlir::Attribute symbolizeEnum(mlir::OperationName op,
                                        mlir::StringAttr name,
                                        llvm::StringRef spelling) const {
    return {};
  }

  /// Whether an op of this name can have an implicit body at all. A rule with
  /// any other op that has regions does not load.
  virtual bool mayHaveImplicitBody(mlir::OperationName op) const {
    return true;
  }

  /// Whether the regions of `op` hold just what its name and attributes imply.
  /// No other op with regions matches.
  virtual bool hasImplicitBody(mlir::Operation *op) const { return false; }

  /// Fills the empty region of a new op with that body.
  virtual void buildImplicitBody(mlir::Operation *op) const {}
};

} // namespace fuse::drr

MLIR_DECLARE_EXPLICIT_TYPE_ID(fuse::drr::DialectAdapter)

#endif // FUSE_DRR_DIALECTADAPTER_H

// What the engine learns about a kind of op, once, from a blank instance.

#ifndef FUSE_DRR_OPINFO_H
#define FUSE_DRR_OPINFO_H

#include "fuse/drr/Datum.h"
#include "fuse/drr/DialectAdapter.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/StringMap.h"

#include <memory>

namespace fuse::drr {

/// An inherent attribute, or a property that converts to an attribute.
struct AttrInfo {
  mlir::StringAttr name;
  mlir::Attribute defaultValue;
  bool isUnit = false;
  bool isProperty = false;
};

/// The sizes of an op's operand or result segments. Empty if it has none.
using Segments = llvm::SmallVector<int32_t, 4>;

class OpInfo {
public:
  explicit OpInfo(mlir::OperationName name);

  /// An unregistered op has every attribute that a rule names.
  std::optional<AttrInfo> findAttribute(llvm::StringRef attrName) const;

  /// Returns the attribute, else its default, else null.
  mlir::Attribute getAttribute(mlir::Operation *op, const AttrInfo &attr) const;
  bool isAtDefault(mlir::Operation *op, const AttrInfo &attr) const;

  /// The opposite of isMemoryEffectFree, without its look-ups.
  bool hasEffects(mlir::Operation *op) const;

  /// Sets an attribute in whichever kind the op declares, if there is one.
  bool setAttribute(mlir::Operation *op, const AttrInfo &attr,
                    const Datum &datum) const;

  /// Makes a detached op with default attributes and no body.
  mlir::Operation *create(mlir::Location loc, mlir::TypeRange types,
                          mlir::ValueRange operands) const;

  mlir::OperationName name;
  const DialectAdapter *adapter = nullptr;
  bool isConstant = false;
  /// All but the segment sizes.
  llvm::SmallVector<AttrInfo> attributes;

  struct Arity {
    /// Set if a trait fixes the count.
    std::optional<unsigned> count;
    mlir::StringAttr segmentsName;
    unsigned numSegments = 0;
  };
  Arity operands, results;

private:
  mlir::Attribute getDefault(mlir::Operation *op, const AttrInfo &attr) const;
  bool accepts(mlir::StringAttr attrName, mlir::Attribute value) const;
  bool trySet(mlir::Operation *op, const AttrInfo &attr,
              mlir::Attribute value) const;

  const mlir::MemoryEffectOpInterface::Concept *effects = nullptr;
};

class OpInfoCache {
public:
  /// Loads the op's dialect. Returns null if there is no such op.
  std::shared_ptr<const OpInfo> get(llvm::StringRef name,
                                    mlir::MLIRContext *context);

private:
  llvm::StringMap<std::shared_ptr<const OpInfo>> infos;
};

} // namespace fuse::drr

#endif // FUSE_DRR_OPINFO_H

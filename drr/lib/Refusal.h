// Why a graph that was found is not rewritten. Recording it costs a few stores;
// the words are made only if someone asks for an explanation.

#ifndef FUSE_DRR_REFUSAL_H
#define FUSE_DRR_REFUSAL_H

#include "mlir/IR/BuiltinAttributes.h"

namespace fuse::drr {

struct Refusal {
  /// Each says what `index` counts. Those from NewType on come after the whole
  /// source and `where` have matched.
  enum class Kind {
    InputIsRewritten, ///< A value slot
    OutsideUser,      ///< A value slot; `op` is the user
    Condition,        ///< The rule's conditions
    Segments,         ///< The source's ops
    Unmentioned,  ///< The source's ops; `name` is null if it is unregistered
    Body,         ///< The source's ops
    Attribute,    ///< The source's ops, with `name`
    Constraint,   ///< The rule's constraints
    NewType,      ///< The result's ops
    NewAttribute, ///< The result's ops, with `name`
    NewOpInvalid, ///< The result's ops
    ReplacedType, ///< A value slot of the source
    SymbolUse,
    InvalidUser, ///< A value slot of the source; `op` is the user
    NoChange,
    EffectOrder,
    Cycle,
  };

  Kind kind = Kind::NoChange;
  unsigned index = 0;
  mlir::StringAttr name;
  mlir::Operation *op = nullptr;
};

} // namespace fuse::drr

#endif // FUSE_DRR_REFUSAL_H

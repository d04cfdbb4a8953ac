// What native constraints and attribute functions can ask about a match.

#ifndef FUSE_DRR_MATCHCONTEXT_H
#define FUSE_DRR_MATCHCONTEXT_H

#include "fuse/drr/Datum.h"

namespace fuse::drr {

class MatchContext {
public:
  /// Looks up a source value, an attribute variable (without its `$`) or a
  /// dimension. Given a name that the rule lacks, these unwind to the driver,
  /// which reports an error; so their caller must not be `noexcept`.
  virtual mlir::Value tensor(llvm::StringRef name) const = 0;
  virtual Datum attr(llvm::StringRef name) const = 0;
  virtual Datum dim(llvm::StringRef name) const = 0;

  template <typename T>
  std::optional<T> attr(llvm::StringRef name) const {
    return attr(name).as<T>();
  }

  /// Returns a list of integers and DynamicSizes, which is empty for a scalar,
  /// or an invalid Datum if the rank is unknown.
  virtual Datum getShape(mlir::Value value) const = 0;

  /// Returns nothing if that cannot be decided, as for unrelated dynamic sizes.
  virtual std::optional<bool> areEqual(const Datum &lhs,
                                       const Datum &rhs) const = 0;

  virtual DatumArena &getArena() const = 0;

protected:
  ~MatchContext() = default;
};

} // namespace fuse::drr

#endif // FUSE_DRR_MATCHCONTEXT_H

// Remembers why matches were refused as cycles. Where the users of a value form
// a chain, each pair of them would otherwise walk the ops between the two.

#ifndef FUSE_DRR_KNOWNCYCLES_H
#define FUSE_DRR_KNOWNCYCLES_H

#include "Match.h"
#include "llvm/ADT/DenseSet.h"

namespace fuse::drr {

class KnownCycles {
public:
  /// The values that this match shares with the last such one are likely to be
  /// in the next too, so what they depend on and feed is worth keeping.
  void noteRefused(const Match &match, mlir::Block *block);

  /// Whether a value that all replacements read is known to depend on a value
  /// that they replace.
  bool contains(const Match &match) const;

  /// For any change to the IR.
  void clear() {
    previous.clear();
    relatives.clear();
  }

private:
  struct Relatives {
    llvm::DenseSet<mlir::Value> upstream, downstream;
  };

  llvm::SmallVector<mlir::Value> previous;
  llvm::DenseMap<mlir::Value, Relatives> relatives;
};

} // namespace fuse::drr

#endif // FUSE_DRR_KNOWNCYCLES_H

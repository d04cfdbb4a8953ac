// A checked set of rules, and the two greedy drivers that apply it.

#ifndef FUSE_DRR_RULESET_H
#define FUSE_DRR_RULESET_H

#include "fuse/drr/ApplyOptions.h"

#include <memory>
#include <source_location>

namespace mlir {
class RewritePatternSet;
} // namespace mlir

namespace fuse::drr {

struct RuleIndex;

/// Loading reports errors as MLIR diagnostics at their place in the rule's
/// file, and loads the dialects that the rules name. A loaded set may be
/// applied on several threads at once.
class RuleSet {
public:
  explicit RuleSet(mlir::MLIRContext *context, NativeRegistry natives = {});
  ~RuleSet();

  /// Puts a phase after those already named. Rules name phases the same way.
  void addPhase(llvm::StringRef name);

  mlir::LogicalResult add(Rule rule);
  mlir::LogicalResult addText(llvm::StringRef text, llvm::StringRef fileName);
  mlir::LogicalResult addFile(llvm::StringRef path);

  /// Returns a fragment of a loaded file or text, for PatternSide::use, or
  /// reports an error and returns null. If several files define the name,
  /// `file` says which, spelled as it was loaded.
  std::shared_ptr<const Fragment> getFragment(
      llvm::StringRef name, llvm::StringRef file = {},
      std::source_location site = std::source_location::current()) const;

  /// Reports each disabled name that no rule has, with a suggestion. Applying
  /// ignores those, so that several sets may share their options.
  mlir::LogicalResult check(const ApplyOptions &options) const;

  /// Rewrites the ops nested in `root` to a fixed point, phase by phase.
  /// Fails, naming the rules, if they loop or a lambda asks for an unknown
  /// name. Returns the number of rewrites.
  mlir::FailureOr<uint64_t> apply(mlir::Operation *root,
                                  const ApplyOptions &options = {}) const;

  /// Adds the rules of all phases as patterns, which may outlive this set.
  void populatePatterns(mlir::RewritePatternSet &patterns,
                        const ApplyOptions &options = {}) const;

  /// Every variant of every rule, in the order of loading.
  std::vector<const Rule *> getRules() const;
  /// The compiled rules, which only the engine can read.
  const RuleIndex &getIndex() const;

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace fuse::drr

#endif // FUSE_DRR_RULESET_H

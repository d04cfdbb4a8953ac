// What a user may choose when rules are applied, under either driver.

#ifndef FUSE_DRR_APPLYOPTIONS_H
#define FUSE_DRR_APPLYOPTIONS_H

#include "fuse/drr/Rule.h"

namespace fuse::drr {

struct ApplyOptions {
  bool allowApproximate = false;
  /// The names of rules to switch off. RuleSet::check finds wrong ones.
  std::vector<std::string> disabled;
  /// If set, called after each rewrite, with the location of its anchor op.
  /// A rule that repeats comes written out, with the `rounds` that matched.
  std::function<void(const Rule &, mlir::Location)> onRewrite;

  /// This compares names, so ask once for each rule.
  bool enables(const Rule &rule) const {
    return (!rule.errorBound || allowApproximate) &&
           !llvm::is_contained(disabled, rule.name);
  }
};

} // namespace fuse::drr

#endif // FUSE_DRR_APPLYOPTIONS_H

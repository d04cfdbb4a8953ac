// The rule language's meaning by brute force, as docs/rules.md states it. It
// shares no code with the engine.

#ifndef FUSE_TEST_DRR_PROPERTY_NAIVEMATCHER_H
#define FUSE_TEST_DRR_PROPERTY_NAIVEMATCHER_H

#include "Listing.h"
#include "SampleRule.h"

namespace fuse::property {

/// How often each reason for a refusal, or each kind of rewrite, came up.
using Tally = std::map<std::string, unsigned>;

struct Rewrite {
  std::string rule;
  /// The IR afterwards.
  Listing listing;
  /// What is notable about the match, such as "several roots".
  std::vector<std::string> traits;
  /// The engine need not look in other blocks for a root that stays.
  bool isPromised = true;
};

/// Returns every rewrite that may come next. A rule with several roots may be
/// tried at any of them and may match in several ways, so there can be more
/// than one. `rules` are plain, and `root` must have been through numberOps.
/// Where a driver goes on after a rewrite is its own affair, so only the first
/// must be at the last op.
std::vector<Rewrite> predictRewrites(llvm::ArrayRef<SampleRule> rules,
                                     mlir::Operation *root, bool isFirst,
                                     Tally &refusals);

} // namespace fuse::property

#endif // FUSE_TEST_DRR_PROPERTY_NAIVEMATCHER_H

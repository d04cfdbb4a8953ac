// The checks that compare a set's rules with one another.

#ifndef FUSE_DRR_SETCHECKS_H
#define FUSE_DRR_SETCHECKS_H

#include "RuleIndex.h"

#include <bitset>

namespace fuse::drr {

/// Warns of each rule that never gets a turn, as another always goes first.
class ShadowChecker {
public:
  /// A Bloom filter of what a source demands. A rule subsumes another only if
  /// the other has all of its bits, which settles nearly every pair at once.
  using Demands = std::bitset<256>;

  ShadowChecker(const RuleIndex &index, mlir::MLIRContext *context)
      : rules(index.rules), context(context) {}

  /// Checks what the index has gained since the last call.
  void checkNewRules();

private:
  /// The variants of one rule, as indices into `rules`.
  struct Group {
    size_t begin, end;
  };

  const Rule &getForm(size_t id) const { return rules[id].rule->form; }
  bool shadows(size_t id, size_t otherId) const;
  std::optional<size_t> findShadow(size_t variant, size_t from,
                                   Group group) const;
  void check(Group group, size_t firstNew) const;

  const std::vector<RuleIndex::Entry> &rules;
  mlir::MLIRContext *context;
  std::vector<Demands> demands;
  std::vector<Group> groups;
};

} // namespace fuse::drr

#endif // FUSE_DRR_SETCHECKS_H

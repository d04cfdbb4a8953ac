// Studies the graph of a rule's source.

#ifndef FUSE_DRR_SOURCEANALYSIS_H
#define FUSE_DRR_SOURCEANALYSIS_H

#include "CompiledRule.h"
#include "Diagnostics.h"

namespace fuse::drr {

/// Orders the source's ops, decides which of them stay, and plans the search.
/// Reports a cycle.
void analyzeSource(CompiledRule &rule, ErrorReporter &errors);

} // namespace fuse::drr

#endif // FUSE_DRR_SOURCEANALYSIS_H

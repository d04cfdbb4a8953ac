// Reports what rules did, and did not do, through MLIR's remark engine.

#include "fuse/drr/Explain.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuse::drr;
using remark::detail::InFlightRemark;

using Start = InFlightRemark (*)(Location, remark::RemarkOpts);

static std::string getCategory(const Rule &rule) { return "drr/" + rule.name; }

static std::string getTitle(const Rule &rule) {
  return rule.variant.empty() ? rule.name
                              : rule.name + " (" + rule.variant + ")";
}

/// A remark refers to its strings until it is reported, so they are interned.
static InFlightRemark start(Start kind, const Rule &rule, Location loc,
                            StringRef function = {}) {
  auto intern = [&](StringRef text) {
    return StringAttr::get(loc.getContext(), text).getValue();
  };
  return kind(loc, remark::RemarkOpts::name(intern(rule.name))
                       .category(intern(getCategory(rule)))
                       .function(function));
}

RemarkEmitter::RemarkEmitter(const RuleSet &rules, MLIRContext *context) {
  // The engine does not tell its filters. A remark that is overwritten before
  // it ends asks them, and is never reported.
  for (const Rule *rule : rules.getRules()) {
    for (Start kind : {remark::missed, remark::passed, remark::analysis}) {
      InFlightRemark probe = start(kind, *rule, UnknownLoc::get(context));
      usesEngine |= static_cast<bool>(probe);
      probe = InFlightRemark();
    }
  }
}

void RemarkEmitter::emitMiss(const NearMiss &miss) const {
  std::string progress =
      llvm::formatv("{0} of {1} op{2}", miss.numFound, miss.numOps,
                    miss.numOps == 1 ? "" : "s");
  if (!usesEngine) {
    emitRemark(miss.op->getLoc()) << getTitle(*miss.rule) << " found "
                                  << progress << ", but " << miss.reason;
    return;
  }
  auto function = miss.op->getParentOfType<FunctionOpInterface>();
  start(remark::missed, *miss.rule, miss.op->getLoc(),
        function ? function.getName() : "")
      << remark::metric("Rule", getTitle(*miss.rule))
      << remark::metric("Found", progress)
      << remark::metric("Reason", miss.reason);
}

void RemarkEmitter::emitMatch(const Rule &rule, Location loc) const {
  unsigned rounds = rule.rounds ? rule.rounds->least : 0;
  if (usesEngine) {
    InFlightRemark remark = start(remark::passed, rule, loc);
    remark << remark::metric("Rule", getTitle(rule));
    if (rounds)
      remark << remark::metric("Rounds", rounds);
    return;
  }
  InFlightDiagnostic remark = emitRemark(loc) << getTitle(rule) << " matches";
  if (rounds)
    remark << " with " << rounds << (rounds == 1 ? " round" : " rounds");
}

void RemarkEmitter::emitCount(const Rule &rule, uint64_t count,
                              Location loc) const {
  if (usesEngine)
    start(remark::analysis, rule, loc) << remark::metric("Fired", count);
  else
    emitRemark(loc) << rule.name << " fired " << count
                    << (count == 1 ? " time" : " times");
}

//===- RulePass.cpp - The passes that apply rules -------------------------===//

#include "fuse/Pipelines/Passes.h"

#include "fuse/Rules/Library.h"
#include "fuse/drr/Explain.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

#include <mutex>

using namespace mlir;
using namespace fuse;

namespace {

/// What the copies of one pass share, on all threads.
struct LoadedRules {
  explicit LoadedRules(MLIRContext *context)
      : set(context, getLibraryNatives()) {}

  bool isBuiltIn(const drr::Rule &rule) const {
    return builtInFiles.contains(rule.file);
  }

  drr::RuleSet set;
  llvm::StringSet<> builtInFiles;
  /// MLIR's remark engine takes no lock of its own.
  std::mutex remarkMutex;
};

using Firing = std::pair<const drr::Rule *, Location>;

template <bool WithLibrary>
struct RulePass : PassWrapper<RulePass<WithLibrary>, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RulePass)

  RulePass() = default;
  /// Options belong to one pass; MLIR copies their values when it clones.
  RulePass(const RulePass &other)
      : RulePass::PassWrapper(other), rules(other.rules) {}

  StringRef getArgument() const override {
    return WithLibrary ? "fuse" : "drr-apply";
  }
  StringRef getName() const override { return getArgument(); }
  StringRef getDescription() const override {
    return WithLibrary ? "Apply the built-in rules and those in the given files"
                       : "Apply only the rules in the given files";
  }

  LogicalResult initialize(MLIRContext *context) override {
    rules = std::make_shared<LoadedRules>(context);
    bool loaded = !WithLibrary || succeeded(addLibraryRules(rules->set));
    for (const drr::Rule *rule : rules->set.getRules())
      rules->builtInFiles.insert(rule->file);
    for (const std::string &file : ruleFiles)
      loaded &= succeeded(rules->set.addFile(file));
    return loaded ? rules->set.check(getOptions()) : failure();
  }

  drr::ApplyOptions getOptions() const {
    return {allowApproximate, {disabled.begin(), disabled.end()}};
  }

  void runOnOperation() override {
    // A dry run rewrites a copy, so it also lists the matches that others
    // enable.
    OwningOpRef<Operation *> copy =
        dryRun ? this->getOperation()->clone() : nullptr;
    Operation *root = dryRun ? *copy : this->getOperation();

    drr::ApplyOptions options = getOptions();
    std::vector<Firing> firings;
    if (dryRun || statistics)
      options.onRewrite = [&](const drr::Rule &rule, Location loc) {
        firings.emplace_back(&rule, loc);
      };
    FailureOr<uint64_t> numRewrites = rules->set.apply(root, options);
    if (failed(numRewrites))
      return this->signalPassFailure();
    if (dryRun || *numRewrites == 0)
      this->markAllAnalysesPreserved();
    if (dryRun || statistics || explain)
      report(root, options, firings);
  }

  void report(Operation *root, const drr::ApplyOptions &options,
              ArrayRef<Firing> firings) const {
    std::scoped_lock lock(rules->remarkMutex);
    drr::RemarkEmitter emitter(rules->set, root->getContext());
    if (dryRun)
      for (auto [rule, loc] : firings)
        emitter.emitMatch(*rule, loc);
    // A few ops of a built-in rule, such as two reshapes, are no news to a
    // user.
    auto isNear = [&](const drr::Rule &rule, unsigned numFound) {
      unsigned numOps =
          llvm::count_if(rule.source, [](const drr::Statement &statement) {
            return !statement.op.empty();
          });
      return !rules->isBuiltIn(rule) || numFound >= std::clamp(numOps, 2U, 5U);
    };
    auto isExpected = [&](const drr::Rule &rule, Operation *op) {
      return rules->isBuiltIn(rule) && shouldHaveTaken(rule, op);
    };
    if (explain)
      for (const drr::NearMiss &miss :
           drr::findNearMisses(rules->set, root, options, isNear, isExpected))
        emitter.emitMiss(miss);
    if (statistics)
      reportCounts(emitter, firings, root->getLoc());
  }

  /// The variants of a rule count as one.
  void reportCounts(const drr::RemarkEmitter &emitter, ArrayRef<Firing> firings,
                    Location loc) const {
    llvm::MapVector<std::pair<StringRef, StringRef>,
                    std::pair<const drr::Rule *, uint64_t>>
        counts;
    for (const drr::Rule *rule : rules->set.getRules())
      counts.insert({{rule->file, rule->name}, {rule, 0}});
    for (auto [rule, where] : firings)
      ++counts[{rule->file, rule->name}].second;
    for (auto [rule, count] : llvm::make_second_range(counts))
      if (count || !rules->isBuiltIn(*rule))
        emitter.emitCount(*rule, count, loc);
  }

  Pass::ListOption<std::string> ruleFiles{*this, "rules",
                                          llvm::cl::desc("Rule files to load")};
  Pass::Option<bool> allowApproximate{
      *this, "allow-approximate",
      llvm::cl::desc("Also apply rules that are marked approximate")};
  Pass::ListOption<std::string> disabled{
      *this, "disable", llvm::cl::desc("The names of rules to switch off")};
  Pass::Option<bool> explain{
      *this, "explain",
      llvm::cl::desc("Say why each near miss was not rewritten")};
  Pass::Option<bool> statistics{
      *this, "statistics", llvm::cl::desc("Say how often each rule fired")};
  Pass::Option<bool> dryRun{
      *this, "dry-run",
      llvm::cl::desc("List the matches, and leave the IR as it is")};
  std::shared_ptr<LoadedRules> rules;
};

} // namespace

std::unique_ptr<Pass> fuse::createFusePass(ArrayRef<std::string> ruleFiles,
                                           bool allowApproximate) {
  auto pass = std::make_unique<RulePass<true>>();
  pass->ruleFiles = ruleFiles;
  pass->allowApproximate = allowApproximate;
  return pass;
}

std::unique_ptr<Pass> fuse::createApplyRulesPass() {
  return std::make_unique<RulePass<false>>();
}

// Loads rules, and hands them to either driver.

#include "fuse/drr/RuleSet.h"

#include "Diagnostics.h"
#include "Parser.h"
#include "Rewriter.h"
#include "RuleIndex.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace fuse::drr;

void RuleIndex::add(Entry entry) {
  const CompiledRule &rule = *entry.rule;
  unsigned id = rules.size();
  rules.push_back(std::move(entry));
  for (const MatchPlan &plan : rule.plans) {
    auto &list = candidates[rule.getAnchor(plan).info->name];
    auto *place = llvm::partition_point(list, [&](Candidate candidate) {
      return rules[candidate.rule].rule->benefit >= rule.benefit;
    });
    list.insert(place, {id, &plan});
  }
  for (const SourceOp &op : rule.source)
    if (!op.isRoot)
      innerOps.insert(op.info->name);
  maxSourceSize = std::max(maxSourceSize, rule.source.size());
}

namespace {

/// One of a rule's plans, for MLIR's drivers. Other patterns change the IR
/// unseen, so nothing is kept between calls.
class RulePattern : public RewritePattern {
public:
  RulePattern(std::shared_ptr<const CompiledRule> rule, const MatchPlan &plan,
              MLIRContext *context)
      : RewritePattern(rule->getAnchor(plan).info->name.getStringRef(),
                       rule->benefit, context),
        rule(std::move(rule)), plan(plan) {
    setDebugName(this->rule->form.name);
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    OpOrder order(OpOrder::Extent::Span);
    return success(RuleRewriter(rewriter, order).apply(*rule, plan, op));
  }

private:
  std::shared_ptr<const CompiledRule> rule;
  const MatchPlan &plan;
};

} // namespace

struct RuleSet::Impl {
  Impl(MLIRContext *context, NativeRegistry natives)
      : context(context), natives(std::move(natives)) {}

  unsigned getPhase(StringRef name) {
    return phases.try_emplace(name, phases.size()).first->second;
  }

  MLIRContext *context;
  NativeRegistry natives;
  OpInfoCache ops;
  llvm::StringMap<unsigned> phases = {{"", 0}};
  /// By file, so that a user need not know the built-in rules' names.
  llvm::StringMap<llvm::StringSet<>> ruleNames;
  RuleIndex index;
};

RuleSet::RuleSet(MLIRContext *context, NativeRegistry natives)
    : impl(std::make_unique<Impl>(context, std::move(natives))) {}

RuleSet::~RuleSet() = default;

void RuleSet::addPhase(StringRef name) { impl->getPhase(name); }

LogicalResult RuleSet::add(Rule rule) {
  llvm::StringSet<> &names = impl->ruleNames[rule.file];
  if (names.contains(rule.name))
    return ErrorReporter(impl->context, rule.file).error(rule.loc)
           << "there is already a rule '" << rule.name << "'";
  std::shared_ptr<const CompiledRule> compiled =
      compileRule(std::move(rule), impl->context, impl->natives, impl->ops);
  if (!compiled)
    return failure();
  names.insert(compiled->form.name);
  impl->index.add({compiled, impl->getPhase(compiled->form.phase)});
  return success();
}

LogicalResult RuleSet::addText(StringRef text, StringRef fileName) {
  std::optional<RuleFile> file = parseRules(text, fileName, impl->context);
  if (!file)
    return failure();
  for (StringRef phase : file->phases)
    addPhase(phase);
  bool allAdded = true;
  for (Rule &rule : file->rules)
    allAdded &= succeeded(add(std::move(rule)));
  return success(allAdded);
}

LogicalResult RuleSet::addFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return emitError(UnknownLoc::get(impl->context))
           << "cannot read the rule file '" << path
           << "': " << buffer.getError().message();
  return addText((*buffer)->getBuffer(), path);
}

FailureOr<uint64_t> RuleSet::apply(Operation *root,
                                   ApplyOptions options) const {
  return applyToFixedPoint(root, impl->index, options);
}

void RuleSet::populatePatterns(RewritePatternSet &patterns,
                               ApplyOptions options) const {
  for (const RuleIndex::Entry &entry : impl->index.rules)
    if (entry.isEnabled(options))
      for (const MatchPlan &plan : entry.rule->plans)
        patterns.add<RulePattern>(entry.rule, plan, impl->context);
}

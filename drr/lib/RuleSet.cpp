// Loads rules, and hands them to either driver.

#include "fuse/drr/RuleSet.h"

#include "Diagnostics.h"
#include "Parser.h"
#include "SetChecks.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace fuse::drr;

struct RuleSet::Impl {
  Impl(MLIRContext *context, NativeRegistry natives)
      : context(context), natives(std::move(natives)) {}

  unsigned getPhase(StringRef name) {
    return phases.try_emplace(name, phases.size()).first->second;
  }

  LogicalResult add(Rule rule);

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

LogicalResult RuleSet::Impl::add(Rule rule) {
  llvm::StringSet<> &names = ruleNames[rule.file];
  if (names.contains(rule.name))
    return ErrorReporter(context, rule.file).error(rule.loc)
           << "there is already a rule '" << rule.name << "'";
  std::shared_ptr<const CompiledRule> compiled =
      compileRule(std::move(rule), context, natives, ops);
  if (!compiled)
    return failure();
  names.insert(compiled->form.name);
  index.add({compiled, getPhase(compiled->form.phase)});
  return success();
}

LogicalResult RuleSet::add(Rule rule) {
  size_t firstNew = impl->index.rules.size();
  LogicalResult added = impl->add(std::move(rule));
  checkRuleSet(impl->index, firstNew, impl->context);
  return added;
}

LogicalResult RuleSet::addText(StringRef text, StringRef fileName) {
  std::optional<RuleFile> file = parseRules(text, fileName, impl->context);
  if (!file)
    return failure();
  for (StringRef phase : file->phases)
    addPhase(phase);
  size_t firstNew = impl->index.rules.size();
  bool allAdded = true;
  for (Rule &rule : file->rules)
    allAdded &= succeeded(impl->add(std::move(rule)));
  checkRuleSet(impl->index, firstNew, impl->context);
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
                                   const ApplyOptions &options) const {
  return applyToFixedPoint(root, impl->index, options);
}

void RuleSet::populatePatterns(RewritePatternSet &patterns,
                               const ApplyOptions &options) const {
  addPatterns(patterns, impl->index, options);
}

std::vector<const Rule *> RuleSet::getRules() const {
  std::vector<const Rule *> rules;
  for (const RuleIndex::Entry &entry : impl->index.rules)
    rules.push_back(&entry.rule->form);
  return rules;
}

const RuleIndex &RuleSet::getIndex() const { return impl->index; }

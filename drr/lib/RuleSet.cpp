// Loads rules, and hands them to either driver.

#include "fuse/drr/RuleSet.h"

#include "DiagnosticBatch.h"
#include "Expansion.h"
#include "Loader.h"
#include "Repetition.h"
#include "SetChecks.h"
#include "Spelling.h"
#include "UnknownName.h"

using namespace mlir;
using namespace fuse::drr;

struct RuleSet::Impl {
  Impl(MLIRContext *context, NativeRegistry natives)
      : context(context), natives(std::move(natives)),
        loader(context, this->natives) {}

  unsigned getPhase(StringRef name) {
    return phases.try_emplace(name, phases.size()).first->second;
  }

  LogicalResult add(Rule rule, size_t &numTerms, DiagnosticBatch &batch);
  /// Runs a load that hands each file to its argument.
  LogicalResult load(function_ref<LogicalResult(Loader::AddFile)> run);

  MLIRContext *context;
  NativeRegistry natives;
  Loader loader;
  OpInfoCache ops;
  llvm::StringMap<unsigned> phases = {{"", 0}};
  /// By file, so that a user need not know the built-in rules' names.
  llvm::StringMap<llvm::StringSet<>> ruleNames;
  RuleIndex index;
  ShadowChecker shadows{index, context};
};

RuleSet::RuleSet(MLIRContext *context, NativeRegistry natives)
    : impl(std::make_unique<Impl>(context, std::move(natives))) {}

RuleSet::~RuleSet() = default;

void RuleSet::addPhase(StringRef name) { impl->getPhase(name); }

LogicalResult RuleSet::Impl::add(Rule rule, size_t &numTerms,
                                 DiagnosticBatch &batch) {
  std::string file = rule.file;
  ErrorReporter errors(context, file, rule.loc);
  llvm::StringSet<> &names = ruleNames[file];
  if (names.contains(rule.name))
    return errors.error(rule.loc)
           << "there is already a rule '" << rule.name << "'";

  Expansion expansion(rule, errors, numTerms);
  SmallVector<std::shared_ptr<const CompiledRule>> variants;
  std::vector<Rule> forms = expandRule(std::move(rule), expansion);
  batch.checkVariants(forms, [&](Rule &variant) {
    auto compile = variant.rounds ? compileRepeating : compileRule;
    variants.push_back(compile(std::move(variant), context, natives, ops));
  });
  if (variants.empty() || llvm::is_contained(variants, nullptr))
    return failure();
  names.insert(variants.front()->form.name);
  for (const std::shared_ptr<const CompiledRule> &variant : variants)
    index.add({variant, getPhase(variant->form.phase)});
  return success();
}

LogicalResult
RuleSet::Impl::load(function_ref<LogicalResult(Loader::AddFile)> run) {
  DiagnosticBatch batch(context);
  size_t numTerms = 0;
  LogicalResult loaded = run([&](RuleFile &file) {
    for (StringRef phase : file.phases)
      getPhase(phase);
    bool allAdded = true;
    for (Rule &rule : file.rules)
      allAdded &= numTerms <= maxExpandedTerms &&
                  succeeded(add(std::move(rule), numTerms, batch));
    return success(allAdded);
  });
  shadows.checkNewRules();
  return loaded;
}

LogicalResult RuleSet::add(Rule rule) {
  return impl->load([&](Loader::AddFile add) {
    return impl->loader.loadRule(std::move(rule), add);
  });
}

std::shared_ptr<const Fragment>
RuleSet::getFragment(StringRef name, StringRef file,
                     std::source_location site) const {
  return impl->loader.findFragment(
      name, file,
      FileLineColLoc::get(impl->context, site.file_name(), site.line(),
                          site.column()));
}

LogicalResult RuleSet::addText(StringRef text, StringRef fileName) {
  return impl->load([&](Loader::AddFile add) {
    return impl->loader.loadText(text, fileName, add);
  });
}

LogicalResult RuleSet::addFile(StringRef path) {
  return impl->load(
      [&](Loader::AddFile add) { return impl->loader.loadFile(path, add); });
}

LogicalResult RuleSet::check(const ApplyOptions &options) const {
  auto names = llvm::map_to_vector(
      getRules(), [](const Rule *rule) { return StringRef(rule->name); });
  LogicalResult checked = success();
  for (StringRef name : options.disabled)
    if (!llvm::is_contained(names, name))
      checked = emitError(UnknownLoc::get(impl->context))
                << "there is no rule '" << name << "' to disable"
                << suggest(name, names);
  return checked;
}

FailureOr<uint64_t> RuleSet::apply(Operation *root,
                                   const ApplyOptions &options) const {
  FailureOr<uint64_t> numRewrites;
  if (failed(catchUnknownName(impl->context, [&] {
        numRewrites = applyToFixedPoint(root, impl->index, options);
      })))
    return failure();
  return numRewrites;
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

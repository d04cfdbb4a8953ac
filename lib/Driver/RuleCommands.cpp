//===- RuleCommands.cpp - What fuse-rules does ----------------------------===//

#include "fuse/Driver/RuleCommands.h"

#include "fuse/Driver/Model.h"
#include "fuse/Rules/Library.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace fuse;

/// Each file is read once, as it may be a pipe.
using Texts = std::vector<std::unique_ptr<MemoryBuffer>>;

static Expected<Texts> readFiles(ArrayRef<std::string> files) {
  Texts texts;
  for (const std::string &file : files) {
    auto text = MemoryBuffer::getFile(file);
    if (!text)
      return createStringError("cannot read the rule file '" + file +
                               "': " + text.getError().message());
    texts.push_back(std::move(*text));
  }
  return texts;
}

static bool load(drr::RuleSet &rules, const Texts &texts) {
  bool loaded = true;
  for (const std::unique_ptr<MemoryBuffer> &text : texts)
    loaded &= succeeded(
        rules.addText(text->getBuffer(), text->getBufferIdentifier()));
  return loaded;
}

/// The library's own files stand alone, or their built-in copies would shadow
/// them.
static bool extendsLibrary(const Texts &texts, mlir::MLIRContext &context) {
  mlir::ScopedDiagnosticHandler silence(&context, [](mlir::Diagnostic &) {});
  drr::RuleSet own(&context, getLibraryNatives());
  load(own, texts);
  std::vector<const drr::Rule *> rules = own.getRules();
  auto usesPd = [](const drr::Rule *rule) {
    return any_of(rule->source, [](const drr::Statement &statement) {
      return statement.op.starts_with("pd.");
    });
  };
  drr::RuleSet library(&context, getLibraryNatives());
  if (none_of(rules, usesPd) || failed(addLibraryRules(library)))
    return false;
  return none_of(library.getRules(), [&](const drr::Rule *builtIn) {
    return any_of(rules, [&](const drr::Rule *rule) {
      return rule->name == builtIn->name &&
             sys::path::filename(rule->file) ==
                 sys::path::filename(builtIn->file);
    });
  });
}

Error fuse::showRules(ArrayRef<std::string> files, StringRef name,
                      RulePrinter print, mlir::MLIRContext &context) {
  Expected<Texts> texts = readFiles(files);
  if (!texts)
    return texts.takeError();
  drr::RuleSet rules(&context, getLibraryNatives());
  if (files.empty() ? failed(addLibraryRules(rules)) : !load(rules, *texts))
    return make_error<DiagnosedError>();

  std::vector<drr::RuleSummary> summaries = drr::summarize(rules);
  if (!name.empty()) {
    erase_if(summaries, [&](const drr::RuleSummary &summary) {
      return summary.variants.front()->name != name;
    });
    if (summaries.empty())
      return createStringError("there is no rule '" + name +
                               "'; 'fuse-rules list' shows the names");
  }
  print(summaries, outs());
  return Error::success();
}

Error fuse::checkRules(ArrayRef<std::string> files,
                       mlir::MLIRContext &context) {
  Expected<Texts> texts = readFiles(files);
  if (!texts)
    return texts.takeError();
  bool withLibrary = files.empty() || extendsLibrary(*texts, context);

  bool isClean = true;
  mlir::ScopedDiagnosticHandler watch(&context, [&](mlir::Diagnostic &) {
    isClean = false;
    return failure(); // The tool's own handler prints it.
  });
  drr::RuleSet rules(&context, getLibraryNatives());
  if (withLibrary && failed(addLibraryRules(rules)))
    return make_error<DiagnosedError>();
  size_t numOthers = files.empty() ? 0 : drr::summarize(rules).size();
  if (!load(rules, *texts) || !isClean)
    return make_error<DiagnosedError>();
  size_t numRules = drr::summarize(rules).size() - numOthers;
  outs() << numRules << (numRules == 1 ? " rule" : " rules")
         << ", no problems\n";
  return Error::success();
}

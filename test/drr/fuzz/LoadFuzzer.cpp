// Feeds libFuzzer's input to the rule parser, the checks at load, and whatever
// prints a loaded rule.

#include "fuse/drr/Describe.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/InitAllDialects.h"

using namespace mlir;
using namespace fuse::drr;

/// libMLIR is not instrumented, so it neither undoes the poisoning of LLVM's
/// inline allocators nor keeps containers' annotations up to date.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0:detect_container_overflow=0";
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  // A context keeps every name that it has seen, so it is renewed now and then.
  static std::optional<MLIRContext> context;
  static unsigned numRuns = 0;
  if (numRuns++ % 20'000 == 0) {
    context.emplace(MLIRContext::Threading::DISABLED);
    registerAllDialects(*context);
    context->allowUnregisteredDialects();
  }

  bool sawError = false;
  ScopedDiagnosticHandler handler(&*context, [&](Diagnostic &diagnostic) {
    sawError |= diagnostic.getSeverity() == DiagnosticSeverity::Error;
  });
  RuleSet rules(&*context);
  if (failed(rules.addText({data, size}, "input.drr")) != sawError)
    llvm::report_fatal_error("loading must fail just when it reports an error");
  printTable(summarize(rules), llvm::nulls());
  printGraph(summarize(rules), llvm::nulls());
  return 0;
}

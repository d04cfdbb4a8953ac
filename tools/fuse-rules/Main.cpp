//===- Main.cpp - fuse-rules ----------------------------------------------===//

#include "fuse/Driver/CommandLine.h"
#include "fuse/Driver/RuleCommands.h"
#include "fuse/Pipelines/Passes.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"

using namespace llvm;
using namespace fuse;

static cl::opt<std::string> command(cl::Positional, cl::desc("list|check|draw"),
                                    cl::cat(getToolCategory()));
static cl::list<std::string> files(cl::Positional, cl::desc("[file.drr...]"),
                                   cl::cat(getToolCategory()));
static cl::opt<std::string> ruleName("rule",
                                     cl::desc("List or draw only this rule"),
                                     cl::value_desc("name"),
                                     cl::cat(getToolCategory()));
static cl::opt<bool>
    allowUnregistered("allow-unregistered-dialect",
                      cl::desc("Let rules name ops of unknown dialects"),
                      cl::cat(getToolCategory()));

static Error run(mlir::MLIRContext &context) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.allowUnregisteredDialects(allowUnregistered);

  if (command == "list")
    return showRules(files, ruleName, drr::printTable, context);
  if (command == "draw")
    return showRules(files, ruleName, drr::printGraph, context);
  if (command != "check")
    return createStringError(
        "expected the command list, check or draw" +
        (command.empty() ? "" : ", not '" + command + "'") + "; see --help");
  if (ruleName.getNumOccurrences())
    return createStringError("check reads whole files, and takes no --rule");
  return checkRules(files, context);
}

int main(int argc, char **argv) {
  return runTool(
      argc, argv,
      "Inspects rule files, or with none the built-in rules.\n\n"
      "  fuse-rules list my.drr     Each rule's phase, benefit, variants and "
      "error bound\n"
      "  fuse-rules check my.drr    The checks at load. Warnings fail too\n"
      "  fuse-rules draw my.drr --rule Name | dot -Tpng -o rule.png\n",
      run);
}

// A context with the upstream dialects, and short ways to apply rules in it.

#ifndef FUSE_TEST_DRR_FIXTURE_H
#define FUSE_TEST_DRR_FIXTURE_H

#include "fuse/drr/RuleSet.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <gmock/gmock.h>

namespace fuse::drr {

class RuleTest : public testing::Test {
protected:
  RuleTest() {
    mlir::registerAllDialects(context);
    context.allowUnregisteredDialects();
    context.getDiagEngine().registerHandler([this](mlir::Diagnostic &error) {
      llvm::raw_string_ostream(errors)
          << error.getLocation() << ": " << error << "\n";
    });
  }

  void load(RuleSet &rules, llvm::StringRef text) {
    EXPECT_TRUE(succeeded(rules.addText(text, "test.drr"))) << errors;
  }

  mlir::OwningOpRef<mlir::ModuleOp> parse(llvm::StringRef text) {
    auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
    if (!module)
      llvm::reportFatalUsageError(llvm::StringRef(errors));
    return module;
  }

  static std::string print(mlir::Operation *op) {
    std::string text;
    llvm::raw_string_ostream(text) << *op;
    return text;
  }

  /// Returns the number of rewrites.
  uint64_t applyOwn(const RuleSet &rules, mlir::ModuleOp module,
                    ApplyOptions options = {}) {
    uint64_t numRewrites = rules.apply(module, options).value_or(0);
    EXPECT_TRUE(succeeded(mlir::verify(module)));
    EXPECT_EQ(errors, "");
    return numRewrites;
  }

  /// Runs MLIR's driver, without the changes that it makes of its own accord.
  void applyStock(const RuleSet &rules, mlir::ModuleOp module,
                  ApplyOptions options = {}) {
    mlir::RewritePatternSet patterns(&context);
    rules.populatePatterns(patterns, options);
    EXPECT_TRUE(succeeded(mlir::applyPatternsGreedily(
        module, std::move(patterns),
        mlir::GreedyRewriteConfig().enableFolding(false).enableConstantCSE(
            false))));
    EXPECT_TRUE(succeeded(mlir::verify(module)));
    EXPECT_EQ(errors, "");
  }

  /// Returns the rewritten IR, on which the two drivers must agree.
  std::string rewrite(const RuleSet &rules, llvm::StringRef text,
                      ApplyOptions options = {}) {
    auto own = parse(text), stock = parse(text);
    applyOwn(rules, *own, options);
    applyStock(rules, *stock, options);
    EXPECT_EQ(print(*own), print(*stock));
    return print(*own);
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::string errors;
};

} // namespace fuse::drr

#endif // FUSE_TEST_DRR_FIXTURE_H

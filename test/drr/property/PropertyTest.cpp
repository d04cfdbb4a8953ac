// On random rules and graphs, each rewrite of each driver is one that the naive
// matcher predicts, and leaves valid IR. The drivers stop when it finds none.
//
// FUSE_SEEDS sets the number of seeds, and FUSE_FIRST_SEED the first.

#include "Listing.h"
#include "MockDialect.h"
#include "NaiveMatcher.h"
#include "Random.h"
#include "fuse/drr/RuleSet.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <gmock/gmock.h>

using namespace mlir;
using namespace fuse;
using namespace fuse::property;

static unsigned getSetting(const char *name, unsigned otherwise) {
  const char *text = std::getenv(name);
  return text ? std::stoul(text) : otherwise;
}

static std::string print(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().assumeVerified());
  return text;
}

static size_t countOps(Operation *root) {
  size_t count = 0;
  root->walk([&](Operation *) { ++count; });
  return count;
}

namespace {

/// Follows one driver through one graph.
class Referee {
public:
  Referee(ArrayRef<SampleRule> rules, ModuleOp graph, Tally &tally)
      : rules(rules), module(graph.clone()), tally(tally) {
    predict();
  }

  ModuleOp getModule() { return *module; }

  drr::ApplyOptions getOptions() {
    return {.onRewrite = [this](const drr::Rule &rule, auto &&...) {
      if (!testing::Test::HasFailure())
        checkRewrite(rule.name);
    }};
  }

  /// Drivers erase unused ops between rewrites, which may free further matches.
  void catchUp() {
    if (countOps(*module) != countOps(*before))
      predict();
  }

  void checkEnd() {
    if (testing::Test::HasFailure())
      return;
    catchUp();
    EXPECT_TRUE(llvm::none_of(predicted, std::mem_fn(&Rewrite::isPromised)))
        << "nothing fired on\n"
        << print(*before) << describePredicted();
    EXPECT_FALSE(eraseDeadOps(*module)) << "dead ops are left beside\n"
                                        << print(*module);
  }

private:
  void predict() {
    numberOps(*module);
    before = module->clone();
    predicted = predictRewrites(rules, *before, isFirst, tally);
  }

  std::string describePredicted() {
    std::string text;
    for (const Rewrite &rewrite : predicted)
      text += "\nexpected of " + rewrite.rule + ":\n" +
              listChanges(listOps(*before), rewrite.listing);
    return text;
  }

  void checkRewrite(const std::string &rule) {
    auto describe = [&] {
      return rule + " turned\n" + print(*before) + "into\n" + print(*module);
    };
    ASSERT_TRUE(succeeded(verify(*module))) << describe();
    OwningOpRef<ModuleOp> live = module->clone();
    eraseDeadOps(*live);
    Listing listing = listOps(*live);
    auto same = llvm::find_if(predicted, [&](const Rewrite &rewrite) {
      return rewrite.rule == rule && rewrite.listing == listing;
    });
    ASSERT_TRUE(same != predicted.end())
        << describe() << listChanges(listOps(*before), listing)
        << describePredicted();
    ++tally["rewrite"];
    for (const std::string &trait : same->traits)
      ++tally[trait];
    isFirst = false;
    predict();
  }

  ArrayRef<SampleRule> rules;
  OwningOpRef<ModuleOp> module, before;
  std::vector<Rewrite> predicted;
  bool isFirst = true;
  Tally &tally;
};

} // namespace

static void checkSeed(unsigned seed, MLIRContext *context, Tally &tally) {
  Random random(seed);
  std::vector<SampleRule> samples = makeRandomRules(random);
  std::vector<SampleRule> variants = expand(samples);
  OwningOpRef<ModuleOp> graph = makeRandomGraph(random, variants, context);
  std::string text, errors;
  for (const SampleRule &sample : samples)
    text += sample.print();
  SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + text);
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      ADD_FAILURE() << diagnostic.str();
  });
  // Every rule calls this, so the referee sees the IR just before a rewrite.
  Referee *current = nullptr;
  drr::NativeRegistry natives;
  natives.add("observe", [&](Value) {
    current->catchUp();
    return true;
  });
  drr::RuleSet rules(context, natives);
  ASSERT_TRUE(succeeded(verify(*graph)));
  ASSERT_TRUE(succeeded(rules.addText(text, "random.drr")));

  Referee own(variants, *graph, tally);
  current = &own;
  ASSERT_TRUE(succeeded(rules.apply(own.getModule(), own.getOptions())));
  own.checkEnd();

  Tally unread;
  Referee stock(variants, *graph, unread);
  current = &stock;
  RewritePatternSet patterns(context);
  rules.populatePatterns(patterns, stock.getOptions());
  ASSERT_TRUE(succeeded(applyPatternsGreedily(
      stock.getModule(), std::move(patterns),
      GreedyRewriteConfig()
          .enableFolding(false)
          .enableConstantCSE(false)
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled))));
  stock.checkEnd();
  if (testing::Test::HasFailure())
    return;
  EXPECT_EQ(print(own.getModule()), print(stock.getModule())) << print(*graph);
}

TEST(PropertyTest, TheEngineAgreesWithANaiveMatcher) {
  DialectRegistry registry;
  mock::registerMockDialect(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  unsigned first = getSetting("FUSE_FIRST_SEED", 0);
  unsigned count = getSetting("FUSE_SEEDS", 400);
  Tally tally;
  for (unsigned seed = first; seed != first + count && !HasFailure(); ++seed)
    checkSeed(seed, &context, tally);
  if (HasFailure() || count < 100)
    return;

  // A generator that stopped producing some case would prove nothing about it.
  for (const char *kind : {"rewrite",
                           "several roots",
                           "several results",
                           "operands commuted",
                           "an op stays",
                           "effects erased",
                           "variables",
                           "in a loop",
                           "constant",
                           "attribute",
                           "unmentioned attribute",
                           "shape",
                           "where",
                           "erased input",
                           "outside user",
                           "block",
                           "effects",
                           "type",
                           "cycle",
                           "a better rule at the same op",
                           "a fuller variant"}) {
    std::cout << kind << ": " << tally[kind] << "\n";
    EXPECT_GE(tally[kind], count / 100) << kind;
  }
}

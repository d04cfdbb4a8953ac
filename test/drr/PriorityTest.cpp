// Which of several matches wins, under each driver and direction of travel.

#include "Fixture.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuse::drr;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

class PriorityTest : public RuleTest {
protected:
  static std::string makeFunction(StringRef body) {
    return ("func.func @f(%x: f32) -> (f32, f32) {" + body + " : f32, f32 }")
        .str();
  }

  LogicalResult applyGreedily(ModuleOp module, RewritePatternSet patterns,
                              bool isTopDown = false) {
    rules.populatePatterns(patterns);
    return applyPatternsGreedily(module, std::move(patterns),
                                 GreedyRewriteConfig()
                                     .enableFolding(false)
                                     .enableConstantCSE(false)
                                     .setUseTopDownTraversal(isTopDown));
  }

  static std::vector<std::string> listOps(ModuleOp module) {
    std::vector<std::string> names;
    for (Operation &op : module.getBody()->front().getRegion(0).getOps())
      names.push_back(op.getName().stripDialect().str());
    names.pop_back();
    return names;
  }

  /// Returns the ops that are left, on which all drivers must agree.
  std::vector<std::string> run(StringRef body) {
    auto own = parse(makeFunction(body));
    applyOwn(rules, *own);
    EXPECT_EQ(applyOwn(rules, *own), 0U);
    for (bool isTopDown : {false, true}) {
      auto stock = parse(makeFunction(body));
      EXPECT_TRUE(succeeded(applyGreedily(*stock, &context, isTopDown)));
      EXPECT_EQ(print(*own), print(*stock));
    }
    return listOps(*own);
  }

  RuleSet rules{&context};
};

/// A host's pattern that gives an op another name.
struct Rename : RewritePattern {
  Rename(MLIRContext *context, StringRef from, StringRef to, unsigned benefit)
      : RewritePattern(from, benefit, context),
        to(StringAttr::get(context, to)) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    rewriter.replaceOp(op, rewriter.create(op->getLoc(), to, op->getOperands(),
                                           op->getResultTypes()));
    return success();
  }

  StringAttr to;
};

} // namespace

TEST_F(PriorityTest, ALongChainBeatsItsPrefix) {
  load(rules, R"(
    rule Short { source { e = math.exp(x) } result { e = math.tan(x) } }
    rule Long { source { e = math.exp(x)  s = math.sqrt(e) } result { s = math.exp2(x) } })");
  EXPECT_THAT(run("%e = math.exp %x : f32  %s = math.sqrt %e : f32 "
                  "return %s, %x"),
              ElementsAre("exp2"));
}

TEST_F(PriorityTest, ASmallRuleWaitsForAMatchThatARewriteHasCompleted) {
  load(rules, R"(
    rule Unlock { source { y = math.expm1(x) } result { y = math.log(x) } }
    rule Small { source { y = math.exp(x) } result { y = math.tan(x) } }
    rule Large {
      source { e = math.exp(x)  l = math.log(z)  y = arith.subf(e, l) }
      result { y = math.powf(x, z) } })");
  EXPECT_THAT(run("%e = math.exp %x : f32  %l = math.expm1 %x : f32 "
                  "%y = arith.subf %e, %l : f32  return %y, %x"),
              ElementsAre("powf"));
}

TEST_F(PriorityTest, ASecondRootBeatsOneRoot) {
  load(rules, R"(
    rule Sin { source { s = math.sin(x) } result { s = math.tan(x) } }
    rule Both { source { s = math.sin(x)  c = math.cos(x) } result { s, c = math.sincos(x) } })");
  EXPECT_THAT(run("%s = math.sin %x : f32  %c = math.cos %x : f32 "
                  "return %s, %c"),
              ElementsAre("sincos"));
  EXPECT_THAT(run("%c = math.cos %x : f32  %s = math.sin %x : f32 "
                  "return %s, %c"),
              ElementsAre("sincos"));
}

TEST_F(PriorityTest, PhasesHoldUnderEveryDriver) {
  load(rules, R"(
    phase first
    rule Unlock { source { y = math.expm1(x) } result { y = math.exp(x) } }
    rule Large { source { e = math.exp(x)  s = math.sqrt(e) } result { s = math.exp2(x) } }
    phase second
    rule Small { source { y = math.sqrt(x) } result { y = math.cbrt(x) } })");
  EXPECT_THAT(run("%e = math.expm1 %x : f32  %s = math.sqrt %e : f32 "
                  "%t = math.sqrt %s : f32  return %t, %x"),
              ElementsAre("exp2", "cbrt"));
}

TEST_F(PriorityTest, AnUnusedOpDoesNotBlock) {
  load(rules, R"(
    rule Long { source { e = math.exp(x)  s = math.sqrt(e) } result { s = math.exp2(x) } })");
  EXPECT_THAT(run("%e = math.exp %x : f32  %unused = math.tan %e : f32 "
                  "%s = math.sqrt %e : f32  return %s, %x"),
              ElementsAre("exp2"));
  EXPECT_THAT(run("%e = math.exp %x : f32  \"t.effect\"(%e) : (f32) -> () "
                  "%s = math.sqrt %e : f32  return %s, %x"),
              ElementsAre("exp", "effect", "sqrt"));
}

TEST_F(PriorityTest, RulesTakeTurnsWithTheHostsPatterns) {
  load(rules, "rule R benefit 5 { source { y = math.exp(x) } "
              "result { y = math.tan(x) } }");
  auto runBeside = [&](StringRef from, StringRef to, unsigned benefit) {
    auto module =
        parse(makeFunction("%y = " + from.str() + " %x : f32  return %y, %x"));
    RewritePatternSet patterns(&context);
    patterns.add<Rename>(&context, from, to, benefit);
    EXPECT_TRUE(succeeded(applyGreedily(*module, std::move(patterns))));
    return listOps(*module);
  };
  EXPECT_THAT(runBeside("math.exp", "math.cos", 6), ElementsAre("cos"));
  EXPECT_THAT(runBeside("math.exp", "math.cos", 4), ElementsAre("tan"));
  EXPECT_THAT(runBeside("math.log", "math.exp", 1), ElementsAre("tan"));
}

TEST_F(PriorityTest, ALoopEndsUnderTheStockDriver) {
  load(rules, R"(
    rule There { source { y = math.erf(x) } result { y = math.tanh(x) } }
    rule Back { source { y = math.tanh(x) } result { y = math.erf(x) } })");
  auto module = parse(makeFunction("%y = math.erf %x : f32  return %y, %x"));
  (void)applyGreedily(*module, &context);
  EXPECT_THAT(errors, HasSubstr("rewrites: There, Back"));
}

TEST_F(PriorityTest, RootsPairUpAmongManyUsers) {
  load(rules, R"(
    rule Late { source { y = math.acos(x) } result { y = math.cos(x) } }
    rule Both { source { s = math.sin(x)  c = math.cos(x) } result { s, c = math.sincos(x) } })");
  std::string body;
  const char *ops[] = {"sin %x", "cos %x fastmath<fast>", "acos %x", "sin %x",
                       "cos %x"};
  for (unsigned index = 0; index < 200; ++index)
    body += llvm::formatv("%{0} = math.{1} : f32 \"t.use\"(%{0}) : (f32) -> ()",
                          index, ops[index % std::size(ops)]);
  std::vector<std::string> left = run(body + " return %x, %x");
  EXPECT_EQ(llvm::count(left, "sincos"), 80);
  EXPECT_EQ(llvm::count(left, "cos"), 40);
}

// C++ lambdas in repetitions and fragments, and names that they get wrong.

#include "LanguageFixture.h"
#include "fuse/drr/Explain.h"
#include "fuse/drr/RuleBuilder.h"

using namespace mlir;
using namespace fuse::drr;
using testing::HasSubstr;

namespace {

struct LambdaTest : LanguageTest {
  void addRule() { ASSERT_TRUE(succeeded(rules.add(rule.build()))) << errors; }

  /// Adds the rule, with `t.b` in place of `t.a`.
  void addRenaming(const Attr &value = 1) {
    source.tensor("out") = source.op("t.a", {{"axis", source.attr("axis")}})(
        source.tensor("input").withShape({source.dim("Rows")}));
    result.tensor("out") =
        result.op("t.b", {{"n", value}})(result.tensor("input"));
    addRule();
  }

  void expectOneError(const std::string &message) {
    EXPECT_THAT(errors, HasSubstr(message));
    EXPECT_EQ(llvm::count(errors, '\n'), 1) << errors;
    errors.clear();
  }

  /// Both drivers and the explainer must report it, and leave the IR alone.
  void expectFault(const std::string &message) {
    auto module = parse(makeGraph("x : tensor<2xf32>; y = a x {axis = 0}; "
                                  "z = a x {axis = 1}; use y z"));
    std::string before = print(*module);
    EXPECT_TRUE(failed(rules.apply(*module)));
    expectOneError(message);
    RewritePatternSet patterns(&context);
    rules.populatePatterns(patterns);
    (void)applyPatternsGreedily(*module, std::move(patterns));
    expectOneError(message);
    EXPECT_TRUE(findNearMisses(rules, *module).empty());
    expectOneError(message);
    EXPECT_EQ(print(*module), before);
    auto function = module->getBody()->begin();
    EXPECT_EQ(function->getRegion(0).getArgument(0).getNumUses(), 2U);
  }

  /// The middle divisor is the only one that is not an argument.
  static constexpr const char *quotients =
      "v = other; a = arith.divf x u; b = arith.divf x v; c = arith.divf x w; "
      "use a b c";
  static constexpr const char *mergedQuotients =
      "v = other; a c = merged x u w; b = arith.divf x v; use a b c";

  void addMerge() {
    result.op("t.merged")({x, w.all()}, {y.all()});
    addRule();
  }

  RuleBuilder rule{"R"};
  SourcePattern source = rule.source();
  ResultPattern result = rule.result();
  Tensor x = source.tensor("x"), w = source.tensor("w"), y = source.tensor("y");
};

} // namespace

TEST_F(LambdaTest, AWrongValueInAConstraint) {
  auto isFloat = [](const MatchContext &match) {
    return match.tensor("inptu").getType().isF32();
  };
  std::string line = std::to_string(__LINE__ + 1);
  source.addConstraint(isFloat);
  addRenaming();
  expectFault("rule 'R' has no source value 'inptu'; did you mean 'input'?");
  expectFault("LambdaTest.cpp\":" + line + ":");
}

TEST_F(LambdaTest, AWrongVariableWhileTheResultIsBuilt) {
  addRenaming(result.computeAttr([](const MatchContext &match) {
    return match.attr<int64_t>("axs").value();
  }));
  expectFault("no attribute variable 'axs'; did you mean 'axis'?");
}

TEST_F(LambdaTest, AWrongDimensionThatOrWouldDiscard) {
  source.addConstraint(source.computeAttr([](const MatchContext &match) {
    return match.dim("Row");
  }) || source.attr("axis") >= 0);
  addRenaming();
  expectFault("no dimension 'Row'; did you mean 'Rows'?");
}

TEST_F(LambdaTest, AWrongFlag) {
  source.addConstraint(rule.flag("scaled"));
  source.addConstraint(
      [](const MatchContext &match) { return *match.attr<bool>("scaeld"); });
  addRenaming();
  expectFault("'scaeld'; did you mean 'scaled'?");
}

TEST_F(LambdaTest, AWrongNameInANamedNative) {
  NativeRegistry natives;
  natives.add("peek", [](const MatchContext &match) {
    return match.tensor("z").getType().isF32();
  });
  RuleSet set(&context, natives);
  load(set, "rule T { source { y = t.a(x) }\nwhere peek() result { y = x } }");
  EXPECT_TRUE(failed(set.apply(*parse(makeGraph("y = a x")))));
  expectOneError("\"test.drr\":2:7): rule 'T' has no source value 'z'");
}

TEST_F(LambdaTest, AComputedNameMustBeAnArgument) {
  FragmentBuilder fragment("Check", {"$n"}, {});
  fragment.body().addConstraint(
      [](const MatchContext &match) { return *match.attr<int64_t>("n") > 0; });
  source.use(fragment.build())({source.constant(source.attr("axis") + 1)}, {});
  addRenaming();
  expectFault("rule 'R' computes 'n', so a lambda must take it as an argument");
}

TEST_F(LambdaTest, TheWrongNumberOfArguments) {
  y = source.op("t.a")(x);
  source.addConstraint([](Value, Value) { return true; }, {x});
  result.tensor("y") = x;
  EXPECT_TRUE(failed(rules.add(rule.build())));
  expectOneError("this lambda takes 2 argument(s), not 1");
}

TEST_F(LambdaTest, AConstraintLeavesOutOneRound) {
  source.repeat(
      [&](const Attr &i) {
        y[i] = source.op("arith.divf")(x, w[i]);
        source.addConstraint(
            [](Value divisor) { return isa<BlockArgument>(divisor); }, {w[i]});
      },
      RoundBounds{.least = 2});
  addMerge();
  expectRewrite(quotients, mergedQuotients);
}

TEST_F(LambdaTest, AFragmentsLambdaSeesItsRound) {
  FragmentBuilder fragment("Quotient", {"top", "bottom"}, {"out"});
  SourcePattern body = fragment.body();
  body.tensor("out") =
      body.op("arith.divf")(body.tensor("top"), body.tensor("bottom"));
  body.addConstraint([](const MatchContext &match) {
    return isa<BlockArgument>(match.tensor("bottom"));
  });
  source.repeat(
      [&](const Attr &i) { y[i] = source.use(fragment.build())(x, w[i]); },
      RoundBounds{.least = 2});
  addMerge();
  expectRewrite(quotients, mergedQuotients);
}

TEST_F(LambdaTest, AFragmentsLambdaSeesItsOwnList) {
  FragmentBuilder fragment("Join", {"parts"}, {"out"});
  SourcePattern body = fragment.body();
  body.tensor("out") = body.op("t.join")(body.tensor("parts").all());
  body.addConstraint([](const MatchContext &match) {
    return isa<BlockArgument>(match.tensor("parts[0]"));
  });
  y = source.use(fragment.build())(w);
  result.tensor("y") = result.op("t.new")(w.all());
  addRule();
  expectRewrite("v = other; y = join u v", "v = other; y = new u v");
  expectNoMatch("v = other; y = join v u");
}

TEST_F(LambdaTest, AnAttributeForEachRound) {
  source.op("t.split")({x}, {y.all()});
  result.repeat([&](const Attr &i) {
    Attr label = result.computeAttr(
        [](int64_t round, Value part) {
          return 10 * round + (part.use_empty() ? 0 : 1);
        },
        {i, y[i]});
    result.tensor("y")[i] = result.op("t.part", {{"n", label}})(x);
  });
  addRule();
  expectRewrite("a b c = split x; use a c",
                "a = part x {n = 1}; b = part x {n = 10}; "
                "c = part x {n = 21}; use a c");
}

TEST_F(LambdaTest, WithoutArgumentsALambdaSeesAllRounds) {
  source.repeat(
      [&](const Attr &i) {
        y[i] = source.op("arith.divf")(x, w[i]);
        source.addConstraint([](const MatchContext &match) {
          return match.tensor("w[0]") != match.tensor("w[1]");
        });
      },
      RoundBounds{.least = 2});
  addMerge();
  expectRewrite("a = arith.divf x u; b = arith.divf x v; use a b",
                "a b = merged x u v; use a b");
  expectNoMatch("a = arith.divf x u; b = arith.divf x u; use a b");
}

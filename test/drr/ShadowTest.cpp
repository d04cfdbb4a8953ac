// Which rules shadow which.

#include "Fixture.h"
#include "fuse/drr/RuleBuilder.h"

using namespace fuse::drr;
using testing::HasSubstr;

namespace {

struct ShadowTest : RuleTest {
  /// Each rule is given from just after its name.
  bool shadows(const std::string &first, const std::string &second) {
    errors.clear();
    RuleSet rules(&context);
    load(rules, "rule A " + first + "\nrule B " + second);
    bool isShadowed =
        llvm::StringRef(errors).contains("'B' is shadowed by 'A'");
    EXPECT_EQ(isShadowed, !errors.empty()) << errors;
    return isShadowed;
  }

  static std::string makeRule(const std::string &source,
                              const std::string &constraint = "",
                              const std::string &result = "y = t.new(x)") {
    return "{ source { " + source + " } where " + constraint + " result { " +
           result + " } }";
  }

  /// The first is strictly more general.
  void expectOneWay(const std::string &general, const std::string &special) {
    EXPECT_TRUE(shadows(general, special)) << general << "\n" << special;
    EXPECT_FALSE(shadows(special, general)) << general << "\n" << special;
  }

  void expectUnrelated(const std::string &one, const std::string &other) {
    EXPECT_FALSE(shadows(one, other)) << one << "\n" << other;
    EXPECT_FALSE(shadows(other, one)) << one << "\n" << other;
  }
};

} // namespace

TEST_F(ShadowTest, UpToRenamingAndCommutativity) {
  auto rule = [](const std::string &op, const std::string &operands) {
    return makeRule("p = math.sin(x)  y = " + op + "(" + operands + ")");
  };
  EXPECT_TRUE(shadows(rule("arith.addf", "p, z"), rule("arith.addf", "z, p")));
  expectUnrelated(rule("arith.subf", "p, z"), rule("arith.subf", "z, p"));
  EXPECT_TRUE(shadows(
      makeRule("y = t.op(x: [N]) {a = $a}", "$a < N"),
      makeRule("v = t.op(u: [M]) {a = $b}", "$b < M", "v = t.other(u)")));
}

TEST_F(ShadowTest, AGeneralPatternShadowsASpecialOne) {
  for (auto [general, special] : {
           std::pair{"(x, z)", "(x, x)"},
           {"(x, z)", "(x, 2)"},
           {"(x, $c)", "(x, 2)"},
           {"(x)", "(x: [_])"},
           {"(x: [*B, K])", "(x: [2, *C, 8])"},
           {"(x: [M, N])", "(x: [N, N])"},
           {"(x: [N])", "(x: [N] of f32)"},
           {"(x) {a = _}", "(x)"},
           {"(x) {a = $a}", "(x) {a = [1]}"},
           {"(x) {a = $a, b = $b}", "(x) {a = $a, b = $a}"},
       })
    expectOneWay(makeRule(std::string("y = t.op") + general),
                 makeRule(std::string("y = t.op") + special));
  expectOneWay(makeRule("y = t.op(x)", "is_float(x)"),
               makeRule("y = t.op(x)", "rank(x) == 1, is_float(x)"));
}

TEST_F(ShadowTest, OverlapIsNotShadowing) {
  for (auto [one, other] : {
           std::pair{"(x, 0.0)", "(x, -0.0)"},
           {"(x) {a = 1}", "(x) {a = 2}"},
           {"(x) {a = 1}", "(x)"},
           {"(x: [N, *_])", "(x: [*B] of f32)"},
           {"(x: [N], z: [N])", "(x: [_], z: [2])"},
           {"(x, z: like x)", "(x: [N], z: [N])"},
           // Both constants may be near 0.1, and yet differ.
           {"(x, $c, $c)", "(x, 0.1, 0.1)"},
       })
    expectUnrelated(makeRule(std::string("y = t.op") + one),
                    makeRule(std::string("y = t.op") + other));
  expectUnrelated(makeRule("y = t.op(x, z)", "is_float(x)"),
                  makeRule("y = t.op(x, z)", "is_float(z)"));
}

TEST_F(ShadowTest, OnlyWhatGoesFirstShadows) {
  std::string small = makeRule("y = math.cos(x)");
  std::string large = makeRule("s = math.sin(x)  y = math.cos(s)");
  EXPECT_FALSE(shadows(small, large));
  EXPECT_TRUE(shadows("benefit 2" + small, large));
  // The driver meets the cosine first.
  EXPECT_FALSE(shadows("benefit 9" + makeRule("y = math.sin(x)"), large));
  EXPECT_FALSE(shadows("approximate 0.1" + small, small));
  EXPECT_TRUE(shadows(small, "approximate 0.1" + small));
  EXPECT_TRUE(shadows(small + " phase late", small));
  // B wins on the ops that the late phase makes.
  EXPECT_FALSE(shadows(small + " phase late", "benefit 2" + small));
}

TEST_F(ShadowTest, OutsideUsersCount) {
  expectOneWay(makeRule("keep s = math.sin(x)  y = math.cos(s)"),
               makeRule("s = math.sin(x)  y = math.cos(s)"));
  EXPECT_FALSE(shadows(
      "benefit 9" + makeRule("s = math.sin(x)  y = arith.addf(s, z)"),
      makeRule("s = math.sin(x)  t = math.tan(s)  y = arith.addf(s, t)")));
}

TEST_F(ShadowTest, AFallbackForAResultThatRefusesIsNotShadowed) {
  std::string source = "y = t.op(x) {a = $a}";
  for (const char *result : {"y = x", "y = t.new(x) {a = 1 / $a}",
                             "y: [2] of x = t.new(x)", "y = t.op(x) {a = 0}"}) {
    std::string rule = makeRule(source, "", result);
    EXPECT_FALSE(shadows(rule, makeRule(source))) << result;
    EXPECT_TRUE(shadows(rule, rule)) << result;
  }
  EXPECT_TRUE(shadows(makeRule("y = arith.negf(x)", "", "y = x"),
                      makeRule("y = arith.negf(x)")));
}

TEST_F(ShadowTest, CppRulesAreCheckedAsTheyAreAdded) {
  RuleSet rules(&context);
  auto add = [&](llvm::StringRef name, unsigned benefit, bool hasLambda) {
    RuleBuilder rule(name);
    SourcePattern source = rule.setBenefit(benefit).source();
    source.tensor("y") = source.op("t.old")(source.tensor("x"));
    if (hasLambda)
      source.addConstraint([](const MatchContext &) { return true; });
    rule.result().tensor("y") = rule.result().op("t.new")(source.tensor("x"));
    EXPECT_TRUE(succeeded(rules.add(rule.build())));
  };
  add("One", 1, /*hasLambda=*/true);
  add("Other", 1, /*hasLambda=*/true);
  EXPECT_EQ(errors, "");
  add("Eager", 2, /*hasLambda=*/false);
  EXPECT_THAT(errors, HasSubstr("'One' is shadowed by 'Eager'"));
  EXPECT_THAT(errors, HasSubstr("'Other' is shadowed by 'Eager'"));

  errors.clear();
  load(rules, "rule Override benefit 3" + makeRule("y = t.old(x)"));
  EXPECT_EQ(errors, "");
}

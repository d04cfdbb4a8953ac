// Flags, optional ops and values, alternatives, fragments and solved types.

#include "LanguageFixture.h"
#include "fuse/drr/RuleBuilder.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <fstream>

using namespace fuse::drr;
using testing::HasSubstr;

using ChoiceTest = LanguageTest;

TEST_F(ChoiceTest, TheFullestVariantWinsWhateverTheBenefit) {
  load(rules, R"(rule R benefit 1 flags(scaled) {
    source { a = t.scale(x) {by = $c} if scaled
             b = optional t.mask(a, mask)
             y = t.soft(b) }
    result { y = t.fused(x, mask) {by = $c ?? 1, scaled = scaled} } })");
  EXPECT_EQ(rules.getRules().size(), 4U);
  expectRewrite("a = scale x {by = 3}; b = mask a m; y = soft b; use y",
                "y = fused x m {by = 3, scaled = true}; use y");
  expectRewrite("b = mask x m; y = soft b",
                "y = fused x m {by = 1, scaled = false}");
  expectRewrite("a = scale x {by = 3}; y = soft a; use a",
                "a = scale x {by = 3}; y = fused a {by = 1, scaled = false}; "
                "use a");
}

TEST_F(ChoiceTest, AFlagTiesForwardToBackward) {
  load(rules, R"(rule R flags(parallel) {
    source { p = t.f(x)
             y = t.reduce(p) if parallel
             if parallel { g = t.reduce_grad(y) } else { g = y }
             dx = t.f_grad(x, g) }
    result { y, saved: like x = t.fused(x)
             if parallel { dx = t.grad(saved) } else { dx = t.grad(x) } } })");
  expectRewrite("p = f x; y = reduce p; g = reduce_grad y; d = f_grad x g",
                "y s = fused x; d = grad s");
  expectRewrite("y = f x; d = f_grad x y; use y",
                "y s = fused x; d = grad x; use y");
  expectNoMatch("p = f x; y = reduce p; d = f_grad x y");
}

TEST_F(ChoiceTest, AnAbsentRootPassesItsNameAndTypeOn) {
  load(rules, R"(rule R {
    source { sum: [_, N] = t.add(x)  out: [*B, 2] = optional t.relu(sum: [M, _]) }
    result { sum = t.first(x) {sizes = [*B, M, N]}  out = t.second(sum) } })");
  expectRewrite("s = add x : tensor<3x2xf32>; use s",
                "s = first x {sizes = array<i64: 3, 3, 2>} : tensor<3x2xf32>; "
                "o = second s : tensor<3x2xf32>; use o");
  expectNoMatch("s = add x : tensor<3x4xf32>; use s");
}

TEST_F(ChoiceTest, AnAbsentHeadLeavesItsInputAlone) {
  load(rules, R"(rule R {
    source { d = optional t.drop(x)  y = t.norm(d) }
    result { y, d = t.fused(x) } })");
  expectRewrite("d = drop x; y = norm d; use d", "y d = fused x; use d");
  expectRewrite("y = norm x; use x", "y d = fused x; use x");
}

TEST_F(ChoiceTest, OptionalOperandsAndResults) {
  load(rules, R"(rule R {
    source { y, mean? = t.norm(x, bias?) }
    result { z: like y, mean? = t.new(x)  y = t.add(z, bias) if bias != none } })");
  expectRewrite("y m = norm x b; use y m", "z m = new x; y = add z b; use y m");
  EXPECT_EQ(rules.getRules().size(), 4U);
}

TEST_F(ChoiceTest, AlternativesKeepTheirOwnConstraints) {
  load(rules, R"(rule R {
    source { s = t.mul(x) {by = $c} | t.div(x) {by = $d}
             either { y = t.a(s) {n = $n}  where $n > 0 } or { y = t.b(s) } }
    result { y = t.new(x) {by = $c ?? 12 / $d} } })");
  expectRewrite("s = mul x {by = 2}; y = b s", "y = new x {by = 2}");
  expectRewrite("s = div x {by = 2}; y = a s {n = 1}", "y = new x {by = 6}");
  expectNoMatch("s = div x {by = 2}; y = a s {n = 0}");
}

TEST_F(ChoiceTest, WherePrunesAndSettlesFlags) {
  load(rules, R"(rule R flags(a, b, big) {
    source { p = t.a(x) if a  q = t.b(p) if b  y = t.c(q) {n = $n} }
    where a || !b, big == ($n > 9)
    result { y = t.big(x) if big else t.small(x) } })");
  EXPECT_EQ(rules.getRules().size(), 6U);
  EXPECT_EQ(rules.getRules()[0]->variant, "a, b, not big");
  expectRewrite("p = a x; y = c p {n = 10}", "y = big x");
  expectRewrite("q = b x; y = c q {n = 1}", "q = b x; y = small q");
}

TEST_F(ChoiceTest, NewWordsAreStillNames) {
  load(rules, R"(rule flags {
    source { if, else = t.a(optional)  for: [] = t.b(if, else)
             either = t.c(for)  or = t.d(either)  where = t.e(or)
             fragment, include = t.f(where) }
    result { fragment = optional  t.g(optional)  include = optional } })");
  EXPECT_EQ(rules.getRules().size(), 1U);
}

TEST_F(ChoiceTest, FragmentsAreHygienic) {
  load(rules, R"(
    rule R flags(biased) {
      source { q: [N] = Linear(x, $n, biased)  product = Linear(q, 2, false) }
      result { product = Twice(x, [$n, N], biased) } }
    fragment out = Linear(x, $size, has_bias) {
      product = t.mul(x) {size = $size}
      out = t.bias(product) if has_bias
      where $size < 9 }
    fragment out = Twice(x, $sizes, again) {
      product: like x = t.new(x) {sizes = $sizes}
      out = t.new(product) {again = again} })");
  expectRewrite(
      "p = mul x {size = 5}; q = bias p : tensor<7xf32>; y = mul q {size = 2}",
      "p = new x {sizes = array<i64: 5, 7>}; y = new p {again = true}");
  expectNoMatch("q = mul x {size = 9} : tensor<7xf32>; y = mul q {size = 2}");
}

TEST_F(ChoiceTest, TypeVariablesAndSolvedDimensions) {
  load(rules, R"(rule R {
    source { y = t.old(x: [*_, H * D + 1] of T, w: [H] of T) }
    result { z: [D, H] of T = t.new(x, w)  y = t.end(z) } })");
  expectRewrite("x : tensor<7xf16>; w : tensor<2xf16>; y = old x w",
                "x : tensor<7xf16>; w : tensor<2xf16>; "
                "z = new x w : tensor<3x2xf16>; y = end z");
  expectNoMatch("x : tensor<8xf16>; w : tensor<2xf16>; y = old x w");
  expectNoMatch("x : tensor<7xf16>; w : tensor<2xf32>; y = old x w");
}

TEST_F(ChoiceTest, MistakesAreReportedOnce) {
  auto makeRule = [](const char *source, const char *result = "y = x") {
    return llvm::formatv("rule R flags(f) {{ source {{ a = t.a(x, $c) if f {0} "
                         "} result {{ {1} } }",
                         source, result)
        .str();
  };
  expectError(makeRule("y = t.b(a) if g"), "does not declare 'g'");
  expectError(makeRule("y = t.b(a, mask)", "y = t.c(x) if msak != none"),
              "unknown name 'msak'; did you mean 'mask'?");
  expectError(makeRule("y = math.sine(a)"), "unknown op 'math.sine'");
  expectError(makeRule("y = t.b(a) if 1 < 2"), "may only test flags");
  expectError(makeRule("y = t.b(a) where $c > 0"), "'$c' may be absent");
  expectError(makeRule("y = t.b(a)", "y = t.c(x) {n = 2 * $c}"),
              "'$c' may be absent");
  expectError(makeRule("y = t.b(a)", "y = t.c(x) | t.d(x)"), "use 'if'");
  expectError(makeRule("y = t.b(f)"), "'f' is a flag");
  expectError(makeRule("y = t.b(a) where f && !f"), "no variant");
  expectError(makeRule("y = F(a)"), "unknown native or fragment 'F'");
  expectError(makeRule("y = F(a, a)") + "fragment y = F(x) { y = t.f(x) }",
              "'F' has 1 parameter(s), not 2");
  expectError("rule R flags(f) { source { y = t.a(x) } result { y = x } }",
              "nothing in the source or 'where' settles 'f'");
  expectError("fragment y = F(x) { y = G(x) } fragment y = G(x) { y = F(x) }",
              "'F' uses itself: F -> G -> F");
  expectError("fragment y = F(x) { z = t.a(x) }", "never defines");
}

TEST_F(ChoiceTest, LimitsAreRefused) {
  std::string chain, nested, fragments = "fragment F0(x) { t.a(x) }";
  for (int index = 0; index < 100; ++index) {
    chain += llvm::formatv(" x{0} = optional t.a(x{1})", index + 1, index);
    nested += "optional { ";
    if (index < 30)
      fragments += llvm::formatv(" fragment F{0}(x) {{ F{1}(x) F{1}(x) }",
                                 index + 1, index);
  }
  expectError("rule R { source {" + chain + "} result { x100 = x0 } }",
              "more than 1024 variants");
  expectError("rule R { source {" + nested, "blocks nest more than 32 deep");
  expectError(fragments + " rule R { source { F30(x) } result {} }",
              "expands to more than");
}

TEST_F(ChoiceTest, IncludesNestOnlySoDeep) {
  llvm::SmallString<128> folder;
  ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("includes", folder));
  auto getPath = [&](unsigned index) {
    return (folder + "/" + llvm::Twine(index)).str();
  };
  for (unsigned index = 0; index <= maxIncludeDepth + 1; ++index) {
    std::ofstream file(getPath(index));
    if (index > 0)
      file << "include \"" << index - 1 << "\"";
  }
  EXPECT_TRUE(succeeded(rules.addFile(getPath(maxIncludeDepth)))) << errors;
  EXPECT_TRUE(failed(RuleSet(&context).addFile(getPath(maxIncludeDepth + 1))));
  EXPECT_THAT(errors, HasSubstr("includes nest more than 16 deep"));
  EXPECT_FALSE(llvm::sys::fs::remove_directories(folder));
}

TEST_F(ChoiceTest, ParsingResumesAtTheNextRule) {
  EXPECT_TRUE(failed(
      rules.addText("rule A { source { y = t.a(x x) } result { y = x } }\n"
                    "rule B { source { y = t.a(~) } result { y = x } }\n"
                    "rule C { source { y = t.a(x) } result { y = z } }",
                    "test.drr")));
  for (const char *place : {":1:29", ":2:27", ":3:45"})
    EXPECT_THAT(errors, HasSubstr(place));
}

TEST_F(ChoiceTest, TheBuilderHasChoicesAndFragments) {
  FragmentBuilder scale("Scale", {"in", "$by"}, {"out"});
  SourcePattern body = scale.body();
  auto define = [&](const char *op) {
    body.tensor("out") =
        body.op(op, {{"by", body.attr("by")}})(body.tensor("in"));
  };
  body.either({[&] { define("t.mul"); }, [&] { define("t.div"); }});
  body.addConstraint(
      [](const MatchContext &match) { return match.attr<int64_t>("by") > 1; });

  RuleBuilder rule("R");
  Attr masked = rule.flag("masked");
  SourcePattern source = rule.source();
  Tensor x = source.tensor("x"), mask = source.tensor("mask");
  Tensor scaled =
      source.use(scale.build())(x, source.constant(source.attr("c")));
  source.tensor("y") = source.op("t.mask").when(masked)(scaled, mask);
  ResultPattern result = rule.result();
  Attr agrees = result.computeAttr([](const MatchContext &match) {
    return match.attr<bool>("masked") == bool(match.tensor("mask"));
  });
  result.tensor("y") =
      result.op("t.new", {{"by", masked.select(source.attr("c") * 2, 0)},
                          {"agrees", agrees}})(x, mask);
  ASSERT_TRUE(succeeded(rules.add(rule.build()))) << errors;

  expectRewrite("s = div x {by = 2}; y = mask s m",
                "y = new x m {by = 4, agrees = true}");
  expectRewrite("s = mul x {by = 2}", "y = new x {by = 0, agrees = true}");
  expectNoMatch("s = mul x {by = 1}");
}

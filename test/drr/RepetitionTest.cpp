// Rules that match any number of rounds, and lists of operands and results.

#include "LanguageFixture.h"
#include "fuse/drr/RuleBuilder.h"
#include "llvm/Support/FormatVariadic.h"

using namespace fuse::drr;
using testing::HasSubstr;

namespace {

struct RepetitionTest : LanguageTest {
  /// `arith.divf` is pure, so that its users may move.
  static constexpr const char *mergeQuotients = R"(rule Merge {
    source { for i in 2.. { y[i] = arith.divf(x, w[i]) } }
    result { *y = t.merged(x, *w) } })";
};

} // namespace

TEST_F(RepetitionTest, AnyNumberOfSiblings) {
  load(rules, mergeQuotients);
  expectNoMatch("a = arith.divf x u; use a");
  expectRewrite("a = arith.divf x u; b = arith.divf x v; use a b",
                "a b = merged x u v; use a b");
  expectRewrite("a = arith.divf x u; b = arith.divf x v; c = arith.divf x w; "
                "use c a b",
                "a b c = merged x u v w; use c a b");
}

TEST_F(RepetitionTest, ManyRoundsWithOffsets) {
  load(rules, R"(rule Merge {
    source { for i in 2.. { y[i] = tensor.concat(x, w[i]: [N[i]]) {dim = 0} } }
    result { all: [sum(N)] of x = t.join(x, *w) {count = len(w)}
             for i { y[i] = t.slice(all) {from = sum(N[:i])} } } })");
  constexpr int count = 1000;
  std::string graph = "x : tensor<1xf32>; w : tensor<3xf32>", use = "; use";
  for (int round = 0; round < count; ++round) {
    graph += llvm::formatv(
        "; y{0} = tensor.concat x w {{dim = 0} : tensor<4xf32>", round);
    use += llvm::formatv(" y{0}", round);
  }
  std::string ir = rewrite(rules, makeGraph(graph + use));
  EXPECT_THAT(ir, HasSubstr(llvm::formatv("count = {0} ", count)));
  EXPECT_THAT(ir, HasSubstr(llvm::formatv("-> tensor<{0}xf32>", 3 * count)));
  EXPECT_THAT(ir, HasSubstr(llvm::formatv("from = {0} ", 3 * (count - 1))));
  EXPECT_THAT(ir, testing::Not(HasSubstr("concat")));
}

TEST_F(RepetitionTest, ARoundThatWouldMakeACycleIsLeftOut) {
  load(rules, mergeQuotients);
  expectRewrite("a = arith.divf x u; n = math.sin a; b = arith.divf x n; "
                "c = arith.divf x v; use b c",
                "a = arith.divf x u; n = math.sin a; b c = merged x n v; "
                "use b c");
  expectNoMatch("a = arith.divf x u; b = arith.divf x a; use b");
}

TEST_F(RepetitionTest, ARoundThatDoesNotFitIsLeftOut) {
  load(rules, R"(rule R {
    source { for i in 2..3 {
      p[i] = arith.divf(x, w[i]) {fastmath = $flags}
      y[i] = math.sin(p[i])
      where !is_constant(w[i]) } }
    result { *y = t.merged(x, *w) } })");
  std::string two = "p = arith.divf x u; a = math.sin p; q = arith.divf x v; "
                    "b = math.sin q; ";
  for (std::string odd : {"r = arith.divf x w {fastmath = "
                          "#arith.fastmath<fast>}; c = math.sin r; "
                          "use a b c",
                          "r = arith.divf x w; c = math.sin r; use a b c r"})
    expectRewrite(two + odd, "a b = merged x u v; " + odd);
  expectRewrite(two + "r = arith.divf x w; c = math.sin r; "
                      "s = arith.divf x z; d = math.sin s; use a b c d",
                "p = arith.divf x u; a = math.sin p; b c d = merged x v w z; "
                "use a b c d");
}

TEST_F(RepetitionTest, ListsWithFixedValuesAround) {
  load(rules, R"(rule R {
    source { head, *pieces = t.split(x)  y = t.join(*pieces, tail) }
    result { head, y = t.new(x, tail) {count = len(pieces)} } })");
  expectRewrite("h a = split x; y = join a t; use h y",
                "h y = new x t {count = 1}; use h y");
  expectRewrite("h a b c = split x; y = join a b c t",
                "h y = new x t {count = 3}");
  expectNoMatch("h a b c = split x; y = join a c b t");
  expectNoMatch("h a b = split x; y = join a t");
}

TEST_F(RepetitionTest, APatternForEachItem) {
  load(rules, R"(
    fragment out = Wave(in) { twice = arith.addf(in, shift)  out = math.sin(twice)
                              where is_constant(shift) }
    rule R { source { for i { w[i] = Wave(x[i]) }  y = t.join(*w) }
             result { y = t.new(*x, x[-1]) } })");
  std::string ir = rewrite(rules, R"(func.func @f(%a: f32, %b: f32) {
      %c = arith.constant 1.0 : f32
      %0 = arith.addf %a, %c : f32
      %1 = arith.addf %c, %b : f32
      %2 = math.sin %0 : f32
      %3 = math.sin %1 : f32
      %4 = "t.join"(%3, %2) : (f32, f32) -> f32
      return })");
  EXPECT_THAT(ir, HasSubstr(R"("t.new"(%arg1, %arg0, %arg0))"));
}

TEST_F(RepetitionTest, Mistakes) {
  auto expectRefused = [&](std::string source, std::string result,
                           const char *message) {
    expectError("rule R { source { " + source + " } result { " + result +
                    " } }",
                message);
  };
  expectRefused("y = t.a(*p)", "y = t.b(p)", "write '*' before it");
  expectRefused("y = t.a(*p, *q)", "y = t.b()", "only one '*'");
  expectRefused("y = t.a(x)", "for i { t.b(x) } y = x", "the source does not");
  expectRefused("for i in 0.. { t.a(x) }", "", "least number of rounds");
  expectRefused("for i in 257.. { t.a(x) }", "", "at most 256 statements");
  expectRefused("for i {} t.a(x)", "", "holds no op");
  expectRefused("for i { for j { t.a(x) } }", "", "inside another");
}

TEST_F(RepetitionTest, TheBuilderRepeats) {
  RuleBuilder rule("R");
  SourcePattern source = rule.source();
  Tensor x = source.tensor("x"), w = source.tensor("w");
  source.repeat(
      [&](const Attr &i) {
        source.tensor("y")[i] =
            source.op("math.sin")(source.op("arith.divf")(x, w[i]));
      },
      RoundBounds{.least = 2});
  ResultPattern result = rule.result();
  result.op("t.merged")({x, w.all()}, {result.tensor("y").all()});
  ASSERT_TRUE(succeeded(rules.add(rule.build()))) << errors;
  expectRewrite("p = arith.divf x u; a = math.sin p; q = arith.divf x v; "
                "b = math.sin q; use a b",
                "a b = merged x u v; use a b");
}

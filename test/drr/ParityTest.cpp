// What text and C++ must both be able to say.

#include "LanguageFixture.h"
#include "fuse/drr/RuleBuilder.h"

using namespace mlir;
using namespace fuse::drr;
using testing::HasSubstr;

namespace {

struct ParityTest : LanguageTest {
  void addRule() { ASSERT_TRUE(succeeded(rules.add(rule.build()))) << errors; }

  RuleBuilder rule{"R"};
  SourcePattern source = rule.source();
  ResultPattern result = rule.result();
  Tensor x = source.tensor("x"), y = source.tensor("y");
};

} // namespace

TEST_F(ParityTest, FragmentsFromText) {
  load(rules, R"(fragment out = Twice(in) { mid = t.a(in) out = t.a(mid) }
                 fragment out = New(in, $n) { out = t.b(in) {n = $n} })");
  FragmentBuilder outer("Outer", {"in"}, {"out"});
  SourcePattern body = outer.body();
  body.tensor("out") =
      body.op("t.c")(body.use(rules.getFragment("Twice"))(body.tensor("in")));
  y = source.use(outer.build())(x);
  result.tensor("y") =
      result.use(rules.getFragment("New"))(x, result.constant(2));
  addRule();
  expectRewrite("p = a x; q = a p; y = c q; use y", "y = b x {n = 2}; use y");
}

TEST_F(ParityTest, AFragmentThatIsUnknownOrAmbiguous) {
  for (const char *file : {"a.drr", "b.drr"})
    ASSERT_TRUE(succeeded(
        rules.addText("fragment y = Linear(x) { y = t.a(x) }", file)));
  EXPECT_EQ(rules.getFragment("Linear", "b.drr")->loc.file, "b.drr");
  EXPECT_EQ(rules.getFragment("Linear"), nullptr);
  EXPECT_THAT(errors, HasSubstr("name one of them: a.drr, b.drr"));
  y = source.use(rules.getFragment("Linaer"))(x);
  EXPECT_THAT(errors, HasSubstr("'Linaer'; did you mean 'Linear'?"));
  EXPECT_TRUE(failed(rules.add(rule.build())));
  EXPECT_THAT(errors, HasSubstr("this uses a fragment that is null"));
}

TEST_F(ParityTest, BuiltFragmentsAreChecked) {
  FragmentBuilder fragment("F", {"in", "in"}, {"out"});
  y = source.use(fragment.build())(x, x);
  EXPECT_TRUE(failed(rules.add(rule.build())));
  EXPECT_THAT(errors, HasSubstr("'in' is declared twice"));
  EXPECT_THAT(errors, HasSubstr("'out' is a result that the fragment never"));
}

TEST_F(ParityTest, AlternativeOps) {
  auto either = source.op("t.a") | source.op("t.b") | source.op("t.c");
  y = source.op("t.end")(either.optional()(x));
  result.tensor("y") = result.op("t.new")(x);
  addRule();
  for (std::string name : {"a", "b", "c"})
    expectRewrite("p = " + name + " x; y = end p; use y", "y = new x; use y");
  expectRewrite("p = d x; y = end p; use y", "p = d x; y = new p; use y");
}

TEST_F(ParityTest, NegationSlicesAndStrings) {
  Attr list = source.attr("list");
  std::string mode = "fast";
  y = source.op("t.a", {{"list", list}, {"mode", StringRef(mode)}})(x);
  result.tensor("y") = result.op("t.b", {{"first", -list[0]},
                                         {"inner", list.slice(1, -1)},
                                         {"rest", list.slice(2)},
                                         {"mode", mode + "er"}})(x);
  result.addConstraint(list[0] > 0);
  addRule();
  expectRewrite(R"(y = a x {list = [1, 2, 3, 4], mode = "fast"})",
                R"(y = b x {first = -1, inner = array<i64: 2, 3>,
                            rest = array<i64: 3, 4>, mode = "faster"})");
  expectNoMatch(R"(y = a x {list = [1, 2, 3, 4], mode = "slow"})");
  expectNoMatch(R"(y = a x {list = [0, 2, 3, 4], mode = "fast"})");
}

TEST_F(ParityTest, AnEmptyListOnlyWhereTheRuleAllowsIt) {
  load(rules, R"(
    rule Any { source { for i in 0.. { p[i] = t.relu(w[i]) }  y = t.a(x, *p, z) }
               result { y = t.b(x, *w, z) {n = len(w)} } }
    rule Some { source { y = t.c(x, *p) } result { y = t.d(*p) } })");
  expectRewrite("y = a x z", "y = b x z {n = 0}");
  expectRewrite("p = relu w; y = a x p z", "w; y = b x w z {n = 1}");
  expectNoMatch("p = other w; y = a x p z");
  expectNoMatch("y = a x");
  expectNoMatch("y = c x");
}

TEST_F(ParityTest, EmptyListsInCpp) {
  Tensor in = source.tensor("in"), out = source.tensor("out");
  source.repeat([](const Attr &) {}, RoundBounds{.least = 0});
  source.op("t.a")({x, in.all()}, {y, out.all()});
  result.op("t.b")({in.all(), x}, {out.all(), y});
  addRule();
  expectRewrite("y = a x; use y", "y = b x; use y");
  expectRewrite("y o = a x i; use y o", "x; o y = b i x; use y o");
}

TEST_F(ParityTest, AnEmptyListOfARegisteredOp) {
  load(rules, R"(rule R {
    source { for i in 0.. {}  y = tensor.extract(x, *at) }
    result { y = t.read(x, *at) } })");
  expectRewrite("x : tensor<f32>; y = tensor.extract x; use y",
                "x : tensor<f32>; y = read x; use y");
}

TEST_F(ParityTest, AnEmptyListKeepsItsSegment) {
  load(rules, R"(rule R {
    source { for i in 0.. {}  y = memref.alloca(*sizes, symbol) }
    result { y = memref.alloc(*sizes, symbol) } })");
  EXPECT_THAT(rewrite(rules, R"(
    !strided = memref<2xf32, strided<[1], offset: ?>>
    func.func @f(%s: index) -> !strided {
      %0 = memref.alloca()[%s] : !strided
      return %0 : !strided })"),
              HasSubstr("memref.alloc()[%arg0]"));
}

TEST_F(ParityTest, MistakesWithNoRounds) {
  expectError("rule R { source { for i in 0.. { p[i] = t.a(x) } y = t.b(*p) }"
              "result { y = t.c(x) } }",
              "(in the variant 'no rounds')");
  expectError("rule R { source { for i in 0.. {} y = t.b(*p) }"
              "result { y = p[0] } }",
              "past the least number of rounds, 0");
  expectError("rule R { source { for i in 0..0 {} y = t.b(*p) }"
              "result { y = t.c() } }",
              "the most rounds must be at least 1");
}

TEST_F(ParityTest, TwoNumbersOfRoundsAreRefused) {
  expectError(
      "rule R { source { for i { t.a(x) } for j { t.b(x) } } result {}}",
      "one number of rounds, so 'j' cannot run apart from 'i'");
}

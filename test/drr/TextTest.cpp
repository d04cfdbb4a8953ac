// Rule text: encodings, limits, and what expressions evaluate to.

#include "Fixture.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace fuse::drr;
using testing::HasSubstr;

namespace {

struct TextTest : RuleTest {
  static std::string makeRule(const std::string &constraint) {
    return "rule R { source { y = t.old(x) } where " + constraint +
           " result { y = t.new(x) } }";
  }

  bool holds(const std::string &constraint) {
    RuleSet rules(&context);
    load(rules, makeRule(constraint));
    return applyOwn(rules, *parse(R"(
      func.func @f(%x: tensor<2x?xf16>) {
        %0 = "t.old"(%x) : (tensor<2x?xf16>) -> f32
        return
      })")) == 1;
  }

  std::string getErrors(StringRef text) {
    errors.clear();
    bool loaded = succeeded(RuleSet(&context).addText(text, "test.drr"));
    EXPECT_EQ(loaded, errors.empty()) << text.str();
    return errors;
  }
};

std::string repeat(StringRef text, size_t count) {
  return llvm::join(SmallVector<StringRef>(count, text), "");
}

} // namespace

TEST_F(TextTest, Expressions) {
  for (const char *fact : {
           "1 + 2 * 3 == 7 && (1 + 2) * 3 == 9 && 8 - 2 - 1 == 5",
           "7 / 2 == 3.5 && [1, 2, 3][4 / 2] == 3 && 2.5e-1 == 1 / 4",
           "-7 % 3 == 2 && 7 % -3 == -2 && abs(-2) == 2 && abs(-0.5) == 0.5",
           "1 < 2 && 2 <= 2 && 3 > 2.5 && 3 >= 3 && -inf < 0 && 1 != 2",
           "(false ? 1 : true ? 2 : 3) == 2 && !(true && false)",
           "[*[1, 2], 3] == [1, 2, 3] && [1] != [1, 1] && len([]) == 0",
           "\"a\" != \"b\" && none == none && none != 0 && true != 1",
           "1 / 0 == 1 || true",
           "!(1 / 0 == 1 && false)",
           "is_float(x) && !is_integer(x) && !is_constant(x) && rank(y) == 0",
           "element_type(x) == f16 && type(y) == f32 && shape(x)[0] == 2",
           "is_static(shape(x)[0]) && !is_static(shape(x))",
           "same_shape(x, x) && !same_shape(x, y)",
           "same_type(x, x) && !same_type(x, y) && !same_element_type(x, y)",
       })
    EXPECT_TRUE(holds(fact)) << fact;
}

TEST_F(TextTest, AnExpressionWithNoValueRefusesEitherWay) {
  for (std::string undefined :
       {"1 / 0", "1.5 / 0", "1 % 0", "9223372036854775807 + 1", "1e308 * 10",
        "(-9223372036854775807 - 1) / -1", "[1][1]", "[1][-2]", "[*1]",
        "sqrt(-1)", "rank(1)", "\"a\" + 1", "shape(x)[1]", "(1 ? 1 : 1)"}) {
    EXPECT_FALSE(holds(undefined + " == 1")) << undefined;
    EXPECT_FALSE(holds("!(" + undefined + " == 1)")) << undefined;
  }
}

TEST_F(TextTest, WindowsFilesLoadLikeCleanOnes) {
  EXPECT_EQ(getErrors("\xEF\xBB\xBF// Größe\r\n\t" + makeRule("true") + "\r\n"),
            "");
  EXPECT_THAT(getErrors("\xEF\xBB\xBFrule 1"), HasSubstr(":1:6"));
  EXPECT_THAT(getErrors("// é\r\n\r\n\trule é"),
              HasSubstr(":3:7): unexpected character"));
}

TEST_F(TextTest, NestingPastTheLimitIsRefused) {
  EXPECT_TRUE(holds(repeat("(", 90) + "true" + repeat(")", 90)));
  for (StringRef opener : {"(", "[", "!", "1 + ", "abs(", "x[", "true ? 1 : "})
    EXPECT_THAT(getErrors(makeRule(repeat(opener, 100'000))),
                HasSubstr("nests more than 100 deep"));
  EXPECT_THAT(getErrors(makeRule("#t.a<" + repeat("[", 100'000))),
              HasSubstr("nests too deeply"));
  EXPECT_THAT(
      getErrors("rule R { source {" + repeat(" t.a(x)", 257) + "} result {} }"),
      HasSubstr("at most 256 statements"));
}

TEST_F(TextTest, EveryTruncationIsAnErrorAndNoDeletionCrashes) {
  std::string text = R"(rule R benefit 2 approximate 1e-3 {
    source { keep a, _ = t.a(x: [*B, 2] of f32, none, $c) {p = [$i, "s"]}
             k: [] = 0.5  y = arith.addf(a, k) {fastmath = #arith.fastmath<fast>} }
    where rank(x) > 1 ? B[0] == $i : !true
    result { z: like x = t.b(x) {q = -$c}  y = z } })";
  EXPECT_EQ(getErrors(text), "");
  for (size_t length = 1; length < text.size(); ++length) {
    EXPECT_NE(getErrors(text.substr(0, length)), "");
    getErrors(std::string(text).erase(length, 1));
  }
}

TEST_F(TextTest, FilesMayReuseARuleName) {
  RuleSet rules(&context);
  load(rules, makeRule("true"));
  EXPECT_TRUE(succeeded(rules.addText(makeRule("false"), "other.drr")));
}

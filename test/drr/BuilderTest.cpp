// Rules written in C++, and natives, under both drivers.

#include "Fixture.h"
#include "fuse/drr/RuleBuilder.h"

using namespace fuse::drr;
using testing::HasSubstr;
using testing::Not;

using BuilderTest = RuleTest;

TEST_F(BuilderTest, SeveralRootsWithAConstraint) {
  RuleBuilder rule("SinCos");
  SourcePattern source = rule.source();
  Attr flags = source.attr("flags");
  Tensor x = source.tensor("x");
  source.tensor("s") = source.op("math.sin", {{"fastmath", flags}})(x);
  source.tensor("c") = source.op("math.cos", {{"fastmath", flags}})(x);
  source.addConstraint([](const MatchContext &match) {
    return match.tensor("x").getType().isF32();
  });
  ResultPattern result = rule.result();
  result.op("math.sincos", {{"fastmath", flags}})(
      {x}, {result.tensor("s"), result.tensor("c")});
  RuleSet rules(&context);
  ASSERT_TRUE(succeeded(rules.add(rule.build()))) << errors;

  std::string ir = rewrite(rules, R"(
    func.func @f(%x: f32, %y: f64) -> (f32, f32, f64, f64) {
      %0 = math.sin %x fastmath<afn> : f32
      %1 = math.cos %x fastmath<afn> : f32
      %2 = math.sin %y : f64
      %3 = math.cos %y : f64
      return %0, %1, %2, %3 : f32, f32, f64, f64
    })");
  EXPECT_THAT(ir, HasSubstr("math.sincos %arg0 fastmath<afn>"));
  EXPECT_THAT(ir, HasSubstr("math.sin %arg1"));
}

TEST_F(BuilderTest, ShapesConstantsAndComputedAttributes) {
  RuleBuilder rule("Scale");
  SourcePattern source = rule.source();
  Tensor x = source.tensor("x");
  Tensor turned = source.op("tosa.transpose", {{"perms", Attr::list({1, 0})}})
                      .keep()(x.withShape({Attr::any(), source.dim("N")}));
  source.tensor("y") =
      source.op("arith.mulf")(turned, source.constant(source.attr("c")));
  source.addConstraint(source.call("is_float", {x}));
  ResultPattern result = rule.result();
  Attr scale = result.computeAttr([](const MatchContext &match) {
    return *match.attr<double>("c") * *match.dim("N").as<int64_t>();
  });
  Attr label = result.computeAttr(
      [](const MatchContext &) { return std::string("computed"); });
  result.tensor("flat").withShape({6}).of(x) = result.op("t.flatten")(turned);
  result.tensor("y") = result.op("t.scale", {{"by", scale}, {"label", label}})(
      result.tensor("flat"), result.none());
  RuleSet rules(&context);
  ASSERT_TRUE(succeeded(rules.add(rule.build()))) << errors;

  std::string ir = rewrite(rules, R"(
    func.func @f(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
      %c = arith.constant dense<0.5> : tensor<3x2xf32>
      %t = tosa.transpose %x {perms = array<i32: 1, 0>}
          : (tensor<2x3xf32>) -> tensor<3x2xf32>
      %y = arith.mulf %c, %t : tensor<3x2xf32>
      return %y : tensor<3x2xf32>
    })");
  EXPECT_THAT(ir, HasSubstr(R"({by = 1.500000e+00 : f64, label = "computed"})"
                            " : (tensor<6xf32>)"));
}

TEST_F(BuilderTest, AHandleFollowsItsName) {
  RuleBuilder rule("Square");
  rule.setPhase("late").setBenefit(5).setApproximate(1e-6);
  SourcePattern source = rule.source();
  Tensor root = source.op("math.sqrt")(source.tensor("x"));
  Tensor magnitude = source.op("math.absf")(root);
  source.tensor("root") = root;
  source.tensor("y") = source.op("arith.divf")(magnitude, root);
  rule.result().tensor("y") = source.tensor("x");
  RuleSet rules(&context);
  ASSERT_TRUE(succeeded(rules.add(rule.build()))) << errors;

  const char *text = R"(
    func.func @f(%x: f32) -> (f32, f32) {
      %0 = math.sqrt %x : f32
      %1 = math.absf %0 : f32
      %2 = arith.divf %1, %0 : f32
      %3 = math.sqrt %x : f32
      %4 = math.absf %3 : f32
      %5 = arith.divf %4, %x : f32
      return %2, %5 : f32, f32
    })";
  EXPECT_THAT(rewrite(rules, text), Not(HasSubstr("return %arg0")));
  EXPECT_THAT(rewrite(rules, text, {.allowApproximate = true}),
              HasSubstr("return %arg0, %2"));
}

TEST_F(BuilderTest, ErrorsPointAtTheCall) {
  RuleBuilder rule("Typo");
  SourcePattern source = rule.source();
  std::string place = "BuilderTest.cpp\":" + std::to_string(__LINE__ + 1);
  source.tensor("y") = source.op("math.sine")(source.tensor("x"));
  rule.result().tensor("y") = source.tensor("x");
  EXPECT_TRUE(failed(RuleSet(&context).add(rule.build())));
  EXPECT_THAT(errors, HasSubstr(place));
  EXPECT_THAT(errors, HasSubstr("unknown op 'math.sine'"));
}

TEST_F(BuilderTest, NativesRefuseWhatTheyCannotTake) {
  NativeRegistry natives;
  natives.add("reversed", [](const IntList &list) -> std::optional<IntList> {
    if (list.empty())
      return std::nullopt;
    return IntList(llvm::reverse(list));
  });
  RuleSet rules(&context, natives);
  load(rules, R"(rule Reverse {
    source { y = t.old(x) {order = $order} }
    result { y = t.new(x) {order = reversed($order)} } })");

  std::string ir = rewrite(rules, R"(
    func.func @f(%x: f32) {
      %0 = "t.old"(%x) {order = [1, 2]} : (f32) -> f32
      %1 = "t.old"(%x) {order = []} : (f32) -> f32
      %2 = "t.old"(%x) {order = "text"} : (f32) -> f32
      return
    })");
  EXPECT_THAT(ir, HasSubstr(R"("t.new"(%arg0) {order = array<i64: 2, 1>})"));
  EXPECT_THAT(ir, HasSubstr(R"("t.old"(%arg0) {order = []})"));
  EXPECT_THAT(ir, HasSubstr(R"("t.old"(%arg0) {order = "text"})"));
}

// A value with many users costs work in proportion to their number, and is
// rewritten as one with few users is.

#include "LanguageFixture.h"
#include "fuse/drr/DialectAdapter.h"
#include "fuse/drr/Explain.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace mlir;
using namespace fuse::drr;
using llvm::formatv;

namespace {

/// The rules begin with the shape of a value of dynamic size, so each check of
/// a match, or of a part of one, asks this for the size's name.
struct CheckCounter : DialectAdapter {
  using DialectAdapter::DialectAdapter;

  Attribute getDimSymbol(Value value, unsigned) const override {
    count += isa<BlockArgument>(value);
    return {};
  }

  mutable size_t count = 0;
};

class ManyUsersTest : public LanguageTest {
protected:
  using MakeUser = std::function<std::string(unsigned)>;

  /// `source` and `makeUser` have the much-used value as `x`.
  void expectLinear(StringRef source, StringRef rest, const MakeUser &makeUser,
                    bool explains = false) {
    RuleSet set(&context);
    load(set, ("rule R { source { keep x = math.exp(_: [_]) " + source + "}" +
               rest + "}")
                  .str());
    auto expectGrowth = [&](StringRef what, function_ref<void(ModuleOp)> run) {
      auto countChecks = [&](unsigned numUsers) {
        std::string graph = "v : tensor<?xf32>; x = math.exp v : tensor<?xf32>";
        for (unsigned index : llvm::seq(numUsers))
          graph += "; " + makeUser(index);
        auto module = parse(makeGraph(graph));
        counter.count = 0;
        run(*module);
        return counter.count;
      };
      size_t few = countChecks(300), many = countChecks(1200);
      EXPECT_GT(few, 0U) << what.str();
      EXPECT_LE(many, 5 * few) << what.str() << ": " << source.str();
    };
    expectGrowth("own", [&](ModuleOp op) { EXPECT_EQ(applyOwn(set, op), 0U); });
    expectGrowth("stock", [&](ModuleOp op) { applyStock(set, op); });
    if (explains)
      expectGrowth("explain", [&](ModuleOp op) { findNearMisses(set, op); });
  }

  static StringRef getName(unsigned index) { return index % 2 ? "a" : "b"; }

  static std::string makeNumbered(unsigned index) {
    return formatv("y{0} = {1} x {{n = {0}}", index, getName(index));
  }

  static std::string makeSized(unsigned index) {
    return formatv("y{0} = {1} x : tensor<?x{0}xf32>", index, getName(index));
  }

  static std::string makeTyped(unsigned index) {
    return formatv("y{0} = {1} x : tensor<2xi{2}>", index, getName(index),
                   index + 1);
  }

  static constexpr StringLiteral fusePair = "result { a, b = t.fused(x) }";
  static constexpr StringLiteral fuseAll = "result { *a = t.fused(x) }";
  CheckCounter &counter = context.getOrLoadDialect<math::MathDialect>()
                              ->addInterface<CheckCounter>();
};

} // namespace

TEST_F(ManyUsersTest, PairsFailOnASharedAttribute) {
  expectLinear("a = t.a(x) {n = $n}  b = t.b(x) {n = $n}", fusePair,
               makeNumbered);
}

TEST_F(ManyUsersTest, PairsFailOnAnEqualityInWhere) {
  expectLinear("a = t.a(x) {n = $n}  b = t.b(x) {n = $m}",
               ("where $n == $m + 2 " + fusePair).str(), makeNumbered);
}

TEST_F(ManyUsersTest, PairsFailOnASizeBesideADynamicOne) {
  expectLinear("a: [B, N] = t.a(x)  b: [B, N] = t.b(x)", fusePair, makeSized);
}

TEST_F(ManyUsersTest, PairsFailOnAType) {
  for (StringRef source :
       {"a: [_] of T = t.a(x)  b: [_] of T = t.b(x)",
        "a = t.a(x)  b: [_] of a = t.b(x)", "a = t.a(x)  b: like a = t.b(x)"})
    expectLinear(source, fusePair, makeTyped);
}

TEST_F(ManyUsersTest, OneRootFailsAlone) {
  for (StringRef constraint : {"$n < 0", "$m < 0", "$n != $m && rank(b) == 7"})
    expectLinear("a = t.a(x) {n = $n}  b = t.b(x) {n = $m}",
                 ("where " + constraint + " " + fusePair).str(), makeNumbered);
}

TEST_F(ManyUsersTest, AThirdRootIsMissing) {
  expectLinear("c = t.c(x)  a = t.a(x) {n = _}  b = t.b(x) {n = _}",
               "result { a, b, c = t.fused(x) }", makeNumbered);
}

TEST_F(ManyUsersTest, NoTwoRoundsAgree) {
  expectLinear("for i in 2.. { a[i] = t.a(x) {n = $n} }", fuseAll,
               makeNumbered);
}

TEST_F(ManyUsersTest, TheGroupOfAllRoundsIsRefused) {
  expectLinear("for i in 2.. { a[i] = t.a(x) {n = _} }",
               ("where len(a) < 3 " + fuseAll).str(), makeNumbered,
               /*explains=*/true);
}

TEST_F(ManyUsersTest, OnePairAmongManyIsFound) {
  load(rules, R"(rule R {
    source { a = t.a(x) {n = $n}  b = t.b(x) {n = $n} }
    result { a, b = t.fused(x) } })");
  std::string graph = "x";
  for (unsigned index : llvm::seq(600U)) {
    graph += "; " + makeNumbered(index);
    if (index == 199)
      graph += "; z = a x {n = 200.0}";
  }
  EXPECT_EQ(StringRef(rewrite(rules, makeGraph(graph))).count("t.fused"), 1U);
}

/// Unrelated users make the engine index a value, which must change nothing.
TEST_F(ManyUsersTest, TheIndexChangesNoResult) {
  constexpr StringLiteral texts[] = {
      R"(source { a = t.a(x, _) {n = $n}  b = t.b(x, _) {n = $n} }
         result { a, b = t.fused(x) })",
      R"(source { a = t.a(x, _) {n = $n}  b = t.b(x, _) {n = $n} }
         where $n % 2 == 1  result { a, b = t.fused(x) })",
      R"(source { a = t.a(x, _) {n = $n}  b = t.b(x, _) {n = $n + 1} }
         result { a, b = t.fused(x) })",
      R"(source { a = t.a(x, _) {n = $n}  b = t.b(x, _) {n = $m} }
         where $n == $m + 1  result { a, b = t.fused(x) })",
      R"(source { a = t.a(x, p: [N]) {n = _}  b = t.b(x, q: [N]) {n = _} }
         where is_static(N)  result { a, b = t.fused(p, q) })",
      R"(source { a = t.a(x, p) {n = _}  b = t.b(x, q: like p) {n = _} }
         where shape(q)[0] != 2  result { a, b = t.fused(p, q) })",
      R"(source { keep p = t.w(w)  a = t.a(x, p) {n = _}
                  keep q = t.w(w)  b = t.b(x, q) {n = _} }
         result { a, b = t.fused(x, w) })",
      R"(source { for i in 2.. { a[i] = t.a(x, w[i]: [N]) {n = $n} } }
         result { *a = t.fused(*w) })",
      R"(source { for i in 2..3 { a[i] = t.a(x, w) {n = $n[i]}
                                  where $n[i] != 2 } }
         result { *a = t.fused(w) })"};
  std::mt19937 random(1);
  auto pick = [&](std::vector<StringRef> from) {
    return from[random() % from.size()];
  };
  for (StringRef text : texts) {
    RuleSet set(&context);
    load(set, ("rule R {" + text + "}").str());
    unsigned numRewritten = 0;
    for (unsigned turn = 0; turn < 20; ++turn) {
      std::string graph = "p = w u : tensor<2xf32>; q = w u : tensor<3xf32>;"
                          "r = w v : tensor<?xf32>; s = w v : tensor<3xf32>";
      for (unsigned index : llvm::seq(12U))
        graph += formatv("; y{0} = {1} x {2} {{n = {3}}", index,
                         pick({"a", "b"}), pick({"p", "q", "r", "s"}),
                         pick({"1", "1.0", "1: i32", "2", "3"}));
      std::string plain = rewrite(set, makeGraph(graph + "; pad x"));
      graph += "; pad";
      for (unsigned count = 0; count < 300; ++count)
        graph += " x";
      std::string padded = rewrite(set, makeGraph(graph));
      EXPECT_EQ(StringRef(plain).split("\"t.pad").first.str(),
                StringRef(padded).split("\"t.pad").first.str())
          << text.str();
      numRewritten += StringRef(plain).contains("t.fused");
    }
    EXPECT_GT(numRewritten, 0U) << text.str();
  }
}

/// In both, the first search files the second root as unfit. Another rule then
/// makes it fit, before `Small` gets its turn.
TEST_F(ManyUsersTest, TheIndexSeesChangesNearAUser) {
  load(rules, R"(
    rule Pair {
      source { a = t.a(x) {n = $n}  q = t.exp(z)  p = t.tanh(q)  b = t.b(x, p) }
      where $n == 1 || rank(b) == 7
      result { a, b = t.fused(x, z) } }
    rule Small { source { a = t.a(x) {n = 1} } result { a = t.small(x) } }
    rule Rename { source { q = t.exp2(z) } result { q = t.exp(z) } }
    rule Drop { source { u = t.log(p, z) } result { u = z } })");
  for (StringRef middle :
       {"q = exp2 z; p = tanh q", "q = exp z; p = tanh q; u = log p z"}) {
    std::string graph = formatv(
        "a = a x {{n = 1}; {0}; b = b x p; c = a x {{n = 0}; pad", middle);
    for (unsigned count = 0; count < 20; ++count)
      graph += " x";
    EXPECT_THAT(rewrite(rules, makeGraph(graph)), testing::HasSubstr("t.fused"))
        << middle.str();
  }
}

/// What is remembered of the cycles must not refuse the one pair without.
TEST_F(ManyUsersTest, OnePairBesideAChainIsFound) {
  for (StringRef text :
       {"source { a = arith.divf(x, v)  b = arith.divf(x, w) }"
        "result { a, b = t.fused(x, v, w) }",
        "source { for i in 2.. { a[i] = arith.divf(x, w[i]) } }"
        "result { *a = t.fused(x, *w) }"}) {
    RuleSet set(&context);
    load(set, ("rule R {" + text + "}").str());
    std::string graph = "x; y0";
    for (unsigned index : llvm::seq(40U)) {
      graph += formatv("; d{0} = arith.divf x y{0}", index);
      if (index == 20)
        graph += "; twin = arith.divf x y20; y21 = math.atan2 d20 twin";
      else
        graph += formatv("; y{0} = math.exp d{1}", index + 1, index);
    }
    std::string result = rewrite(set, makeGraph(graph + "; use y40"));
    EXPECT_EQ(StringRef(result).count("t.fused"), 1U) << text.str();
  }
}

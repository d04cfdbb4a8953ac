// Each hook of DialectAdapter, through an adapter for a few upstream dialects.

#include "Fixture.h"
#include "fuse/drr/DialectAdapter.h"
#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;
using namespace fuse::drr;
using testing::HasSubstr;

namespace {

/// Keeps symbols as an array of strings in a tensor's encoding.
struct TestAdapter : DialectAdapter {
  using DialectAdapter::DialectAdapter;

  Attribute getDimSymbol(Value value, unsigned index) const override {
    auto symbols = cast_if_present<ArrayAttr>(
        cast<RankedTensorType>(value.getType()).getEncoding());
    return symbols ? symbols[index] : Attribute();
  }

  Type getTensorType(ArrayRef<Dim> dims, Type element) const override {
    auto sizes = llvm::map_to_vector(dims, [](Dim dim) { return dim.size; });
    auto symbols =
        llvm::map_to_vector(dims, [](Dim dim) { return dim.symbol; });
    return RankedTensorType::get(sizes, element,
                                 ArrayAttr::get(getContext(), symbols));
  }

  std::optional<Dim> combineDims(char op, Dim lhs, Dim rhs) const override {
    return Dim{.symbol = StringAttr::get(
                   getContext(), cast<StringAttr>(lhs.symbol).getValue() +
                                     Twine(op) + Twine(rhs.size))};
  }

  void
  getEqualDims(Operation *op,
               function_ref<void(ValueDim, ValueDim)> report) const override {
    if (op->getName().getStringRef() == "tensor.concat")
      report({op->getOperand(0), 1}, {op->getOperand(1), 1});
  }

  Attribute getDefault(Operation *op, StringAttr name) const override {
    return name == "alignment" ? Builder(op).getI64IntegerAttr(16)
                               : Attribute();
  }

  StringRef stringifyEnum(Attribute attr) const override {
    return attr == parseFlags("fast") ? "fast" : "";
  }

  Attribute symbolizeEnum(OperationName op, StringAttr name,
                          StringRef spelling) const override {
    return parseFlags(spelling);
  }

  /// The implicit body of scf.execute_region is to yield at once.
  bool hasImplicitBody(Operation *op) const override {
    return llvm::hasSingleElement(op->getRegion(0).getOps());
  }

  void buildImplicitBody(Operation *op) const override {
    op->getRegion(0).emplaceBlock().push_back(
        Operation::create(OperationState(op->getLoc(), "scf.yield")));
  }

  Attribute parseFlags(StringRef spelling) const {
    return parseAttribute(("#arith.fastmath<" + spelling + ">").str(),
                          getContext());
  }
};

struct AdapterTest : RuleTest {
  AdapterTest() {
    for (StringRef name : {"arith", "memref", "scf", "tensor"})
      context.getOrLoadDialect(name)->addInterface<TestAdapter>();
  }

  std::string rewrite(StringRef rule, StringRef text) {
    RuleSet rules(&context);
    load(rules, rule);
    return RuleTest::rewrite(rules, text);
  }
};

} // namespace

TEST_F(AdapterTest, SymbolsProveSizesAndBuildTypes) {
  std::string ir = rewrite(R"(rule R {
    source { y = t.pair(a: [N], b: [N]) }
    result { wide: [N * 2] of a = tensor.cast(b)  y = t.same(wide) } })",
                           R"(
    !seq = tensor<?xf32, ["seq"]>
    !past = tensor<?xf32, ["past"]>
    func.func @f(%a: !seq, %b: !seq, %c: !past) {
      %0 = "t.pair"(%a, %b) : (!seq, !seq) -> f32
      %1 = "t.pair"(%a, %c) : (!seq, !past) -> f32
      return
    })");
  EXPECT_THAT(ir, HasSubstr(R"(to tensor<?xf32, ["seq*2"]>)"));
  EXPECT_THAT(ir, HasSubstr(R"("t.pair"(%arg0, %arg2))"));
}

TEST_F(AdapterTest, AnOpsSemanticsProveSizes) {
  std::string ir = rewrite(R"(
    rule Rows {
      source { y = tensor.concat(a: [M, _], b: [M, _]) {dim = 0} }
      result { y = t.rows(a, b) } }
    rule Columns {
      source { y = tensor.concat(a: [_, N], b: [_, N]) {dim = 0} }
      result { y = t.columns(a, b) } })",
                           R"(
    !any = tensor<?x?xf32>
    func.func @f(%a: !any, %b: !any) -> !any {
      %0 = tensor.concat dim(0) %a, %b : (!any, !any) -> !any
      return %0 : !any
    })");
  EXPECT_THAT(ir, HasSubstr("t.columns"));
}

TEST_F(AdapterTest, DefaultsAndEnums) {
  std::string ir = rewrite(R"(
    rule Unmentioned {
      source { y = memref.alloc() } result { y = t.plain() } }
    rule Read {
      source { y = memref.alloca() {alignment = $a} }
      result { y = t.aligned() {to = $a} } }
    rule Enum {
      source { y = arith.negf(x) {fastmath = "fast"} }
      result { y = arith.subf(x, x) {fastmath = "nnan"} } })",
                           R"(
    !m = memref<f32>
    func.func @f(%x: f32) -> (!m, !m, !m, f32) {
      %0 = memref.alloc() {alignment = 16} : !m
      %1 = memref.alloc() {alignment = 32} : !m
      %2 = memref.alloca() : !m
      %3 = arith.negf %x fastmath<fast> : f32
      %4 = arith.negf %3 : f32
      return %0, %1, %2, %4 : !m, !m, !m, f32
    })");
  EXPECT_THAT(ir, HasSubstr("t.plain"));
  EXPECT_THAT(ir, HasSubstr("alignment = 32"));
  EXPECT_THAT(ir, HasSubstr("{to = 16 : i64}"));
  EXPECT_THAT(ir, HasSubstr("arith.subf %arg0, %arg0 fastmath<nnan>"));
  EXPECT_THAT(ir, HasSubstr("arith.negf"));
}

TEST_F(AdapterTest, OnlyAnImplicitBodyMatches) {
  RuleSet rules(&context);
  load(rules, R"(rule R {
    source { scf.execute_region() {no_inline = true} }
    result { t.was_empty()  scf.execute_region() } })");
  auto module = parse(R"(
    func.func @f() {
      scf.execute_region no_inline { scf.yield }
      scf.execute_region no_inline { "t.work"() : () -> ()  scf.yield }
      return
    })");
  EXPECT_EQ(applyOwn(rules, *module), 1U);
  EXPECT_THAT(print(*module), HasSubstr("t.was_empty"));
  EXPECT_THAT(print(*module), HasSubstr("t.work"));
}

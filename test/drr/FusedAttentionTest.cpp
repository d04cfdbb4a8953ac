// One rule, Inputs/fused-attention.drr, fuses all 32 forms of an attention
// block together with their gradients.

#include "Fixture.h"
#include "MockDialect.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/FormatVariadic.h"

#include <bitset>

using namespace mlir;
using namespace fuse;

namespace {

enum Flag { PreNorm, Masked, Dropped, Residual, Parallel, NumFlags };
using Flags = std::bitset<NumFlags>;

struct Layer {
  Flags forward, backward;
};

/// Writes a training step: layers of attention, each followed by another op.
class ModelBuilder {
public:
  ModelBuilder(MLIRContext *context, bool sharesWeights)
      : builder(context), sharesWeights(sharesWeights) {}

  /// With `fused`, writes what the rule should make of the same layers.
  OwningOpRef<ModuleOp> build(ArrayRef<Layer> layers, bool fused) {
    Location loc = builder.getUnknownLoc();
    OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
    builder.setInsertionPointToEnd(module->getBody());
    auto function = func::FuncOp::create(builder, loc, "step",
                                         builder.getFunctionType({}, {}));
    builder.setInsertionPointToEnd(function.addEntryBlock());

    Value x = add("data", {}, {{2, 5, 8}})[0];
    mask = add("data", {}, {{2, 1, 5, 5}})[0];
    SmallVector<Names> saved(layers.size());
    for (Names &names : saved)
      for (auto &[name, shape] : parameters)
        names[name] = sharesWeights && &names != &saved[0]
                          ? saved[0][name]
                          : add("parameter", {}, {shape})[0];
    for (auto [layer, names] : llvm::zip(layers, saved)) {
      names["x"] = x;
      x = fused ? addFused(layer.forward, names)
                : addForward(layer.forward, names);
      x = map("feed_forward", {x});
    }
    SmallVector<Value> gradients = {map("loss_grad", {x})};
    for (auto [layer, names] : llvm::reverse(llvm::zip(layers, saved))) {
      Value dOut = map("feed_forward_grad", {gradients[0]});
      gradients[0] = fused ? addFusedGrad(layer.backward, names, dOut)
                           : addBackward(layer.backward, names, dOut);
      for (auto &[name, shape] : parameters)
        gradients.push_back(names["d_" + name]);
    }
    function.setType(builder.getFunctionType({}, TypeRange(gradients)));
    func::ReturnOp::create(builder, loc, gradients);
    return module;
  }

private:
  using Shape = SmallVector<int64_t>;
  using Names = std::map<std::string, Value>;

  static Shape getShape(Value value) {
    return Shape(cast<ShapedType>(value.getType()).getShape());
  }

  ResultRange add(StringRef name, ArrayRef<Value> operands,
                  ArrayRef<Shape> shapes, StringRef attributes = "") {
    OperationState state(builder.getUnknownLoc(), ("mock." + name).str());
    state.addOperands(operands);
    for (const Shape &shape : shapes)
      state.addTypes(RankedTensorType::get(shape, builder.getF32Type()));
    state.addAttributes(
        cast<DictionaryAttr>(parseAttribute(("{" + attributes + "}").str(),
                                            builder.getContext()))
            .getValue());
    return builder.create(state)->getResults();
  }

  /// An op with the shape of its first operand.
  Value map(StringRef name, ArrayRef<Value> operands,
            StringRef attributes = "") {
    return add(name, operands, {getShape(operands[0])}, attributes)[0];
  }

  /// Returns the gradient of `a`, and keeps that of `b`.
  Value addGrad(StringRef name, Value d, Names &names, const std::string &a,
                const std::string &b, StringRef attributes = "") {
    ResultRange results =
        add(name, {d, names[a], names[b]},
            {getShape(names[a]), getShape(names[b])}, attributes);
    names["d_" + b] = results[1];
    return results[0];
  }

  Value addNorm(Value x, Names &names) {
    ResultRange results =
        add("layer_norm", {x, names["ln_scale"], names["ln_bias"]},
            {getShape(x), {10}, {10}}, epsilon);
    names["mean"] = results[1];
    names["variance"] = results[2];
    return results[0];
  }

  Value addNormGrad(Value d, Value x, Names &names) {
    ResultRange results =
        add("layer_norm_grad",
            {d, x, names["ln_scale"], names["mean"], names["variance"]},
            {getShape(x), {8}, {8}}, epsilon);
    names["d_ln_scale"] = results[1];
    names["d_ln_bias"] = results[2];
    return results[0];
  }

  Value addDropout(Value x, Value &kept, StringRef rate) {
    ResultRange results = add("dropout", {x}, {getShape(x), getShape(x)}, rate);
    kept = results[1];
    return results[0];
  }

  Value addForward(Flags flags, Names &n) {
    Value y = flags[PreNorm] ? addNorm(n["x"], n) : n["x"];
    n["shared"] = y = flags[Parallel] ? map("c_identity", {y}, ring) : y;
    n["product"] = y = add("matmul", {y, n["qkv_weight"]}, {{2, 5, 24}})[0];
    n["qkv"] = y = map("add", {y, n["qkv_bias"]});
    y = add("reshape", {y}, {{2, 5, 6, 4}})[0];
    y = add("transpose", {y}, {{2, 6, 5, 4}}, perm)[0];
    ResultRange qkv = add("split", {y}, {heads, heads, heads}, "axis = 1");
    n["k"] = qkv[1];
    n["v"] = qkv[2];

    n["scaled"] = y = map("scale", {qkv[0]}, scale);
    n["scores"] = y = add("matmul", {y, n["k"]}, {scores}, transposed)[0];
    y = flags[Masked] ? add("add", {mask, y}, {scores})[0] : y;
    n["attn_kept"] = n["weights"] = y = map("softmax", {y}, "axis = -1");
    n["thinned"] = y =
        flags[Dropped] ? addDropout(y, n["attn_kept"], attnRate) : y;
    y = add("matmul", {y, n["v"]}, {heads})[0];

    n["gathered"] = y = add("transpose", {y}, {{2, 5, 2, 4}}, perm)[0];
    n["merged"] = y = add("reshape", {y}, {{2, 5, 8}})[0];
    y = map("matmul", {y, n["out_weight"]});
    n["reduced"] = y = flags[Parallel] ? map("mp_allreduce_sum", {y}, ring) : y;
    y = map("add", {y, n["out_bias"]});
    n["update"] = y = addDropout(y, n["kept"], rate);
    n["summed"] = y = flags[Residual] ? map("add", {n["x"], y}) : y;
    return flags[PreNorm] ? y : addNorm(y, n);
  }

  Value addBackward(Flags flags, Names &n, Value d) {
    n["mask"] = mask;
    d = flags[PreNorm] ? d : addNormGrad(d, n["summed"], n);
    d = flags[Residual] ? addGrad("add_grad", d, n, "update", "x") : d;
    d = map("dropout_grad", {d, n["kept"]}, rate);
    d = addGrad("add_grad", d, n, "reduced", "out_bias");
    d = flags[Parallel] ? map("c_identity", {d}, ring) : d;
    d = addGrad("matmul_grad", d, n, "merged", "out_weight");
    d = add("reshape_grad", {d, n["gathered"]}, {{2, 5, 2, 4}})[0];
    d = add("transpose_grad", {d}, {heads}, perm)[0];

    d = addGrad("matmul_grad", d, n, "thinned", "v");
    d = flags[Dropped] ? map("dropout_grad", {d, n["attn_kept"]}, attnRate) : d;
    d = map("softmax_grad", {d, n["weights"]}, "axis = -1");
    d = flags[Masked] ? addGrad("add_grad", d, n, "scores", "mask") : d;
    d = addGrad("matmul_grad", d, n, "scaled", "k", transposed);
    d = map("scale", {d}, scale);

    d = add("concat", {d, n["d_k"], n["d_v"]}, {{2, 6, 5, 4}}, "axis = 1")[0];
    d = add("transpose_grad", {d}, {{2, 5, 6, 4}}, perm)[0];
    d = add("reshape_grad", {d, n["qkv"]}, {{2, 5, 24}})[0];
    d = addGrad("add_grad", d, n, "product", "qkv_bias");
    d = addGrad("matmul_grad", d, n, "shared", "qkv_weight");
    d = flags[Parallel] ? map("c_allreduce_sum", {d}, ring) : d;
    d = flags[PreNorm] ? addNormGrad(d, n["x"], n) : d;
    return flags[Residual] ? map("add", {n["d_x"], d}) : d;
  }

  ResultRange addFusedOp(StringRef name, SmallVector<Value> operands,
                         ArrayRef<Shape> shapes, Flags flags, Names &names) {
    operands.push_back(names["x"]);
    for (auto &[parameter, shape] : parameters)
      operands.push_back(names[parameter]);
    if (flags[Masked])
      operands.push_back(mask);
    return add(name, operands, shapes,
               llvm::formatv(
                   "num_heads = 2, pre_layer_norm = {0}, {1}, "
                   "add_residual = {2}, attn_dropout_rate = {3}, "
                   "dropout_rate = 0.25, ring_id = {4}",
                   bool(flags[PreNorm]), epsilon, bool(flags[Residual]),
                   flags[Dropped] ? "0.125" : "0.0", flags[Parallel] ? 3 : -1)
                   .str());
  }

  Value addFused(Flags flags, Names &names) {
    ResultRange results = addFusedOp(
        "fused_attention", {}, {{2, 5, 8}, {2, 6, 5, 4}, scores}, flags, names);
    names["heads"] = results[1];
    names["weights"] = results[2];
    return results[0];
  }

  Value addFusedGrad(Flags flags, Names &names, Value d) {
    SmallVector<Shape> shapes = {getShape(d)};
    llvm::append_range(shapes, llvm::make_second_range(parameters));
    ResultRange results =
        addFusedOp("fused_attention_grad",
                   {d, names["heads"], names["weights"]}, shapes, flags, names);
    for (auto [parameter, result] : llvm::zip(parameters, results.drop_front()))
      names["d_" + parameter.first] = result;
    return results[0];
  }

  // A batch of 2, 5 tokens, and 2 heads of size 4.
  const Shape heads = {2, 2, 5, 4}, scores = {2, 2, 5, 5};
  const std::vector<std::pair<std::string, Shape>> parameters = {
      {"ln_scale", {8}},  {"ln_bias", {8}},       {"qkv_weight", {8, 24}},
      {"qkv_bias", {24}}, {"out_weight", {8, 8}}, {"out_bias", {8}}};
  const StringRef epsilon = "epsilon = 1.0e-5", ring = "ring_id = 3",
                  perm = "perm = [0, 2, 1, 3]", scale = "scale = 0.5",
                  transposed = "transpose_y = true", rate = "p = 0.25",
                  attnRate = "p = 0.125";

  OpBuilder builder;
  bool sharesWeights;
  Value mask;
};

class FusedAttentionTest : public drr::RuleTest {
protected:
  void SetUp() override {
    DialectRegistry registry;
    mock::registerMockDialect(registry);
    context.appendDialectRegistry(registry);
    context.loadDialect<func::FuncDialect>();
    ASSERT_TRUE(succeeded(rules.addFile(FUSE_INPUTS "/fused-attention.drr")))
        << errors;
  }

  std::string write(ArrayRef<Layer> layers, bool sharesWeights, bool fused) {
    return print(*ModelBuilder(&context, sharesWeights).build(layers, fused));
  }

  void expectFused(ArrayRef<Layer> layers) {
    for (bool sharesWeights : {false, true})
      EXPECT_EQ(rewrite(rules, write(layers, sharesWeights, /*fused=*/false)),
                write(layers, sharesWeights, /*fused=*/true));
  }

  drr::RuleSet rules{&context};
};

} // namespace

constexpr unsigned numForms = 1 << NumFlags;

TEST_F(FusedAttentionTest, EachFormFusesWithItsOwnFlags) {
  for (unsigned form = 0; form != numForms && !HasFailure(); ++form) {
    SCOPED_TRACE(Flags(form));
    expectFused(SmallVector<Layer>(3, {form, form}));
  }
}

TEST_F(FusedAttentionTest, AllFormsFuseInOneModel) {
  SmallVector<Layer> layers;
  for (unsigned form = 0; form != numForms; ++form)
    layers.push_back({form, form});
  expectFused(layers);
}

TEST_F(FusedAttentionTest, TheHalvesMustAgreeOnEveryFlag) {
  for (unsigned form = 0; form != numForms && !HasFailure(); ++form) {
    for (unsigned flag = 0; flag != NumFlags; ++flag) {
      Layer layer{form, Flags(form).flip(flag)};
      SCOPED_TRACE(testing::Message()
                   << layer.forward << " " << layer.backward);
      std::string before = write(layer, false, /*fused=*/false);
      std::string after = rewrite(rules, before);
      // After a pre-norm block the residual is outermost. What it goes around
      // is a whole block of its own.
      if (flag == Residual && layer.forward[PreNorm])
        EXPECT_THAT(after, testing::HasSubstr("add_residual = false"));
      else
        EXPECT_EQ(after, before);
    }
  }
}

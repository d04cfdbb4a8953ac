//===- PdBlockOps.cpp - Verifiers and type inference of the block ops -----===//

#include "Inference.h"

using namespace mlir;
using namespace fuse::pd;

using Types = SmallVectorImpl<Type>;

namespace {

/// An operand, which may be null, and its name in messages.
struct Operand {
  StringRef name;
  Value value;
};

/// Reports only the first fault, and then passes over the remaining checks.
class BlockChecker {
public:
  /// `required` lists the segments that are not optional. The op's accessors
  /// are safe only if this leaves the checker valid.
  template <typename Adaptor>
  BlockChecker(Adaptor op, ArrayRef<size_t> required, EmitError emitError)
      : emitError(emitError) {
    ArrayRef<int32_t> segments = op.getProperties().operandSegmentSizes;
    for (size_t index : required)
      require(segments[index] == 1, "needs exactly one operand in segment ",
              index);
    if (!valid)
      return;
    Value mask = op.getSrcMask();
    ValueRange tensors =
        op.getOperands().drop_back(mask && isa<MaskType>(mask.getType()));
    require(llvm::all_of(tensors.getTypes(), llvm::IsaPred<RankedTensorType>),
            "takes ranked tensors");
    valid = valid && succeeded(checkElementTypes(tensors, emitError));
  }

  bool isValid() const { return valid; }

  template <typename... Parts>
  bool require(bool holds, Parts &&...parts) {
    if (valid && !holds)
      valid = succeeded(fail(emitError, std::forward<Parts>(parts)...));
    return valid;
  }

  bool shape(Operand operand, ArrayRef<Dim> expected) {
    valid = valid &&
            (!operand.value || succeeded(checkShape(operand.name, operand.value,
                                                    expected, emitError)));
    return valid;
  }

  /// `form` names the dimensions, of which there must be `least` or more.
  bool rank(Operand operand, int64_t least, StringRef form) {
    return valid &&
           require(getRank(operand.value) >= least, operand.name, " is ",
                   toString(getShape(operand.value)), ", expected ", form);
  }

  /// The operands must be there if `wanted`, and otherwise absent.
  bool presence(ArrayRef<Operand> operands, bool wanted, StringRef when) {
    for (auto [name, value] : operands)
      require(!!value == wanted, wanted ? "needs " : "cannot have ", name, " ",
              when);
    return valid;
  }

  /// `x` is the input that gives the queries.
  bool mask(Value mask, ArrayRef<Dim> x, const Dim &heads, const Dim &keys) {
    Shape scores(x.drop_back(2));
    scores.append({heads, x.end()[-2], keys});
    valid = valid && succeeded(checkMask(mask, scores, emitError));
    return valid;
  }

  /// Returns the size of a head.
  Dim split(const Dim &columns, int64_t parts, int64_t heads) {
    int64_t count = columns.getConstant().value_or(0);
    bool divides = heads > 0 && count > 0 && count % parts == 0 &&
                   count / parts % heads == 0;
    require(divides, "cannot split ", columns.str(), " columns into ",
            parts == 1 ? "" : "Q, K and V of ", heads, " heads");
    return divides ? count / parts / heads : 0;
  }

  /// Checks a packed projection of `x`, and returns the size of a head.
  template <typename Adaptor>
  Dim packedProjection(Adaptor op) {
    if (!rank({"x", op.getX()}, 2, "[..., sequence, width]") ||
        !rank({"qkv_weight", op.getQkvWeight()}, 2, "a matrix"))
      return 0;
    Dim columns = getShape(op.getQkvWeight()).back();
    shape({"qkv_weight", op.getQkvWeight()},
          {getShape(op.getX()).back(), columns});
    shape({"qkv_bias", op.getQkvBias()}, columns);
    return split(columns, 3, op.getNumHeads());
  }

  /// Checks the output projection of `rows`, and returns its width.
  template <typename Adaptor>
  Dim outputProjection(Adaptor op, Shape rows) {
    Operand weight{"out_linear_weight", op.getOutLinearWeight()};
    if (!rank(weight, 2, "the heads and then the width"))
      return 0;
    rows.push_back(getShape(weight.value).back());
    shape(weight, rows);
    shape({"out_linear_bias", op.getOutLinearBias()}, rows.back());
    return rows.back();
  }

private:
  EmitError emitError;
  bool valid = true;
};

} // namespace

static Type withWidth(Value x, const Dim &width) {
  Shape shape = getShape(x);
  shape.back() = width;
  return getTensorType(shape, getElementType(x));
}

LogicalResult fuse::pd::checkDropout(const APFloat &rate, StringRef mode,
                                     EmitError emitError) {
  double p = rate.convertToDouble();
  if (std::isnan(p) || p < 0 || p > 1)
    return fail(emitError, "has dropout rate ", p, ", expected 0 to 1");
  if (mode != "upscale_in_train" && mode != "downgrade_in_infer")
    return fail(emitError, "has dropout mode '", mode,
                "', expected 'upscale_in_train' or 'downgrade_in_infer'");
  return success();
}

LogicalResult DropoutOp::verify() {
  return checkDropout(getP(), getMode(), [&] { return emitOpError(); });
}

LogicalResult FusedAttentionOp::inferTypes(Adaptor op, EmitError emitError,
                                           Types &types) {
  BlockChecker check(op, {0, 3, 5}, emitError);
  if (!check.isValid())
    return failure();
  Dim size = check.packedProjection(op);
  if (!check.isValid())
    return failure();
  Shape x = getShape(op.getX());
  Dim heads = static_cast<int64_t>(op.getNumHeads());
  Dim width = check.outputProjection(op, {heads * size});
  check.mask(op.getSrcMask(), x, heads, x.end()[-2]);
  check.require(!op.getAddResidual() || isCompatible(width, x.back()),
                "cannot add a residual of width ", x.back().str(),
                " to an output of width ", width.str());
  check.require(!op.getPostLayerNorm() ||
                    (op.getAddResidual() && !op.getPreLayerNorm()),
                "needs add_residual and no pre_layer_norm for post_layer_norm");
  auto checkAffine = [&](ArrayRef<Operand> operands, bool hasNorm,
                         StringRef otherwise) {
    if (!hasNorm)
      check.presence(operands, false, otherwise);
    for (Operand operand : operands)
      check.shape(operand, x.back());
  };
  checkAffine({{"ln_scale", op.getLnScale()}, {"ln_bias", op.getLnBias()}},
              op.getPreLayerNorm(), "without pre_layer_norm");
  checkAffine(
      {{"ln_scale_2", op.getLnScale_2()}, {"ln_bias_2", op.getLnBias_2()}},
      op.getPostLayerNorm(), "without post_layer_norm");
  if (!check.isValid() ||
      failed(checkDropout(op.getAttnDropoutRate(),
                          op.getAttnDropoutImplementation(), emitError)) ||
      failed(checkDropout(op.getDropoutRate(), op.getDropoutImplementation(),
                          emitError)))
    return failure();
  types.push_back(withWidth(op.getX(), width));
  return success();
}

LogicalResult AttentionWithPastOp::inferTypes(Adaptor op, EmitError emitError,
                                              Types &types) {
  BlockChecker check(op, {0, 1, 3}, emitError);
  if (!check.isValid())
    return failure();
  Dim size = check.packedProjection(op);
  Shape x = getShape(op.getX());
  StringRef layout = op.getCacheLayout();
  check.require(x.size() == 3, "x is ", toString(x),
                ", expected [batch, sequence, width]");
  check.require(layout == "BHSD" || layout == "BSHD", "has cache_layout '",
                layout, "', expected 'BHSD' or 'BSHD'");
  if (!check.rank({"past", op.getPast()}, 4, "a cache of rank 4 or 5"))
    return failure();

  Dim heads = static_cast<int64_t>(op.getNumHeads());
  bool stacked = !op.getPastValue();
  auto getCache = [&](const Dim &length) {
    Shape cache = {x[0], heads, length, size};
    if (layout == "BSHD")
      std::swap(cache[1], cache[2]);
    if (stacked)
      cache.insert(cache.begin(), 2);
    return cache;
  };
  Dim length = getShape(op.getPast()).end()[layout == "BSHD" ? -3 : -2];
  check.shape({"past", op.getPast()}, getCache(length));
  check.shape({"past_value", op.getPastValue()}, getCache(length));
  if (!check.mask(op.getSrcMask(), x, heads, length + x[1]))
    return failure();
  types.push_back(withWidth(op.getX(), heads * size));
  types.append(stacked ? 1 : 2, getTensorType(getCache(length + x[1]),
                                              getElementType(op.getX())));
  return success();
}

LogicalResult FlashMultiheadMatmulOp::inferTypes(Adaptor op,
                                                 EmitError emitError,
                                                 Types &types) {
  BlockChecker check(op, {0}, emitError);
  if (!check.isValid())
    return failure();
  Operand packed{"qkv_weight", op.getQkvWeight()};
  SmallVector<Operand> apart = {{"weight_query", op.getWeightQuery()},
                                {"weight_key", op.getWeightKey()},
                                {"weight_value", op.getWeightValue()}};
  Operand first = packed.value ? packed : apart.front();
  if (!check.presence(apart, !packed.value,
                      packed.value ? "with qkv_weight"
                                   : "without qkv_weight") ||
      !check.rank({"x", op.getX()}, 2, "[..., sequence, width]") ||
      !check.rank(first, 2, "the width and then the heads"))
    return failure();
  Shape x = getShape(op.getX());
  Dim columns = getShape(first.value).back();
  auto heads = static_cast<int64_t>(op.getHeadNumber());
  check.shape(packed, {x.back(), 3, columns});
  for (Operand weight : apart)
    check.shape(weight, {x.back(), columns});
  check.split(columns, 1, heads);
  if (!check.mask(op.getSrcMask(), x, heads, x.end()[-2]))
    return failure();
  types.push_back(withWidth(op.getX(), columns));
  return success();
}

LogicalResult FusedGateAttentionOp::inferTypes(Adaptor op, EmitError emitError,
                                               Types &types) {
  BlockChecker check(op, {0, 8}, emitError);
  if (!check.isValid())
    return failure();
  bool merged = op.getMergeQkv(), gated = op.getHasGating();
  Operand key{"key", op.getKey()}, packed{"qkv_weight", op.getQkvWeight()},
      queryWeight{"query_weight", op.getQueryWeight()},
      keyWeight{"key_weight", op.getKeyWeight()},
      valueWeight{"value_weight", op.getValueWeight()},
      gateWeight{"gate_weight", op.getGateWeight()},
      gateBias{"gate_bias", op.getGateBias()};
  StringRef when = merged ? "with merge_qkv" : "without merge_qkv";
  check.presence(packed, merged, when);
  check.presence({key, queryWeight, keyWeight, valueWeight}, !merged, when);
  if (gated)
    check.presence(gateWeight, true, "with has_gating");
  else
    check.presence({gateWeight, gateBias}, false, "without has_gating");
  if (!check.rank({"query", op.getQuery()}, 2, "[..., queries, width]") ||
      (!merged && !check.rank(key, 2, "[..., keys, width]")) ||
      !check.rank(merged ? packed : queryWeight, 3, "heads and their size"))
    return failure();

  Shape query = getShape(op.getQuery());
  Shape source = merged ? query : getShape(key.value);
  Shape weight = getShape(merged ? packed.value : queryWeight.value);
  Dim heads = weight[1], size = weight[2], keys = source.end()[-2];
  Shape batched(query.begin(), query.end() - 2);
  batched.append({keys, source.back()});
  check.shape(key, batched);
  check.shape(packed, {3, heads, size, query.back()});
  for (Operand operand : {queryWeight, gateWeight})
    check.shape(operand, {query.back(), heads, size});
  for (Operand operand : {keyWeight, valueWeight})
    check.shape(operand, {source.back(), heads, size});
  check.shape(gateBias, {heads, size});
  Dim width = check.outputProjection(op, {heads, size});
  check.mask(op.getSrcMask(), query, heads, keys);
  if (Value pair = op.getNonbatchedBias()) {
    Value mask = op.getSrcMask();
    check.require(mask && isa<RankedTensorType>(mask.getType()),
                  "needs a tensor as src_mask with nonbatched_bias");
    Shape shared(query.begin(), query.end() - 2);
    if (!shared.empty())
      shared.back() = 1;
    shared.append({heads, query.end()[-2], keys});
    check.require(broadcastsTo(getShape(pair), shared), "nonbatched_bias is ",
                  toString(getShape(pair)), ", which does not broadcast to ",
                  toString(shared));
  }
  if (!check.isValid())
    return failure();
  types.push_back(withWidth(op.getQuery(), width));
  return success();
}

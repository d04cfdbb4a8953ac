//===- OnnxAttentionOps.cpp - Attention and RotaryEmbedding ---------------===//
//
// Both become the primitive ops of an eager export, which the rules recompose.
//
//===----------------------------------------------------------------------===//

#include "OnnxNode.h"
#include "Patterns.h"

using namespace mlir;
using namespace fuse;
using namespace fuse::pd;

static constexpr std::array<int64_t, 4> swapHeads = {0, 2, 1, 3};

/// Gives [batch, heads, sequence, size], which an input of rank 4 already is.
static Value splitHeads(OnnxNode &node, GraphBuilder &b, Value x,
                        StringRef countName) {
  int64_t heads = node.getInt(countName, 0);
  Shape shape = getShape(x);
  if (shape.size() == 4)
    return x;
  if (shape.size() != 3 || heads < 1)
    return b.fail("needs inputs of rank 4, or of rank 3 and " + countName);
  return b.transpose(
      b.regroup(x, 2, 1, {heads, Dim::floorDiv(shape[2], heads)}), swapHeads);
}

static Value joinHeads(OnnxNode &node, GraphBuilder &b, Value x) {
  if (!x || getRank(node[0]) == 4)
    return x;
  Shape shape = getShape(x);
  return b.regroup(b.transpose(x, swapHeads), 2, 2, shape[1] * shape[3]);
}

static Value repeatHeads(GraphBuilder &b, Value x, const Dim &heads) {
  Shape shape = getShape(x);
  std::optional<Dim> copies = heads.divideExactly(shape[1]);
  if (!copies)
    return b.fail("cannot share " + shape[1].str() + " heads among " +
                  heads.str());
  if (*copies == 1)
    return x;
  shape.insert(shape.begin() + 2, *copies);
  return b.regroup(b.expand(b.regroup(x, 2, 0, {1}), shape), 1, 2, heads);
}

namespace {
enum AttentionInput : uint8_t { Q, K, V, Mask, PastKey, PastValue, Lengths };

/// The scores of Attention, step by step.
class Scores {
public:
  Scores(OnnxNode &node, GraphBuilder &b, Value q, Value k)
      : node(node), b(b), q(q), k(k), queries(getShape(q)[2]),
        keys(getShape(k)[2]) {}

  /// Returns what each `qk_matmul_output_mode` asks for. The last is the
  /// weights.
  std::array<Value, 4> build();

private:
  Value multiply();
  Value cap(Value scores);
  Value hide(Value scores, Value isVisible);
  Value addGivenMask(Value scores);
  Value hideByPosition(Value scores);
  Value normalize(Value scores);
  void refuseTwoMeanings(bool isCapped, bool isMasked);

  OnnxNode &node;
  GraphBuilder &b;
  Value q, k;
  Dim queries, keys;
  bool mayHideWholeRows = false;
};
} // namespace

Value Scores::multiply() {
  std::optional<int64_t> size = getShape(q).back().getConstant();
  Value left = q, right = b.transpose(k, {0, 1, 3, 2});
  double scale = node.getFloat("scale", NAN);
  if (std::isnan(scale) && !size) {
    Value root =
        b.unary<SqrtOp>(b.cast(b.index(getShape(q).back()), getElementType(q)));
    return b.matmul(b.infer<DivideOp>(left, root), right);
  }
  if (std::isnan(scale))
    scale = 1 / std::sqrt(*size);
  // In f16 the product could overflow before it is scaled down.
  if (getElementType(q).isF16() && scale > 0) {
    left = b.withScalar<MultiplyOp>(left, std::sqrt(scale));
    return b.matmul(left, b.withScalar<MultiplyOp>(right, std::sqrt(scale)));
  }
  return b.withScalar<MultiplyOp>(b.matmul(left, right), scale);
}

Value Scores::cap(Value scores) {
  double limit = node.getFloat("softcap", 0);
  if (limit <= 0)
    return scores;
  return b.withScalar<MultiplyOp>(
      b.unary<TanhOp>(b.withScalar<DivideOp>(scores, limit)), limit);
}

Value Scores::hide(Value scores, Value isVisible) {
  Value zero = b.scalarLike(q, 0);
  return b.broadcasting<AddOp>(
      scores, b.infer<WhereOp>(isVisible, zero, b.scalarLike(q, -INFINITY)));
}

Value Scores::addGivenMask(Value scores) {
  Value mask = node[Mask];
  if (!mask)
    return scores;
  mayHideWholeRows = true;
  bool isBool = getElementType(mask).isInteger(1);
  if (!isBool)
    mask = b.cast(mask, getElementType(q));
  // A mask that is too short hides the remaining keys.
  Shape shape = getShape(node[Mask]);
  if (!shape.empty() && keys.isAtLeast(shape.back()))
    mask = b.pad(mask, shape.size() - 1, 0, keys - shape.back(),
                 b.scalarLike(mask, isBool ? 0 : -INFINITY));
  return isBool ? hide(scores, mask) : b.broadcasting<AddOp>(scores, mask);
}

Value Scores::hideByPosition(Value scores) {
  int64_t left = node.getInt("left_window_size", -1);
  int64_t right = node.getInt("right_window_size", -1);
  if (node.getInt("is_causal", 0))
    right = 0;
  // The position of the first query among the keys.
  Value offset = b.index(node[PastKey] ? getShape(node[PastKey])[2] : 0);
  if (node[Lengths]) {
    Value lengths = b.reshape(
        node[Lengths], {getNumElements(getShape(node[Lengths])), 1, 1, 1});
    scores = hide(scores, b.infer<LessThanOp>(b.positions(keys), lengths));
    if (!node[PastKey])
      offset = b.infer<SubtractOp>(lengths, b.index(queries));
  }
  mayHideWholeRows |= node[Lengths] || left >= 0;
  if (left < 0 && right < 0)
    return scores;
  // A wider window than this could overflow, and hides as little.
  constexpr int64_t widest = int64_t(1) << 61;
  Value low, high;
  if (left >= 0)
    low = b.infer<SubtractOp>(offset, b.index(std::min(left, widest)));
  if (right >= 0)
    high = b.infer<AddOp>(offset, b.index(std::min(right, widest)));
  return hide(scores, buildBand(b, queries, keys, low, high));
}

Value Scores::normalize(Value scores) {
  Type type = getElementType(q);
  if (node.getInt("softmax_precision", 0))
    scores = b.cast(scores, node.getElementType("softmax_precision"));
  Value weights = b.cast(b.infer<SoftmaxOp>(scores, 3), type);
  if (!mayHideWholeRows)
    return weights;
  Value isHidden = b.infer<IsnanOp>(weights);
  return b.infer<WhereOp>(isHidden, b.scalarLike(q, 0), weights);
}

/// ONNX 1.22, whose opset is 27, moved the cap in front of the mask without a
/// new version of the op. A cap on keys hidden by -inf was plainly a fault, but
/// in these cases an older model could mean either.
void Scores::refuseTwoMeanings(bool isCapped, bool isMasked) {
  constexpr int64_t settledOpset = 27;
  if (node.getOpset() >= settledOpset)
    return;
  auto refuse = [&](StringRef what) {
    b.fail(what + " has two meanings before opset " + Twine(settledOpset) +
           ", as ONNX 1.22 changed it; export with that opset or a newer one");
  };
  if (isCapped && node[Mask] && !getElementType(node[Mask]).isInteger(1))
    refuse("softcap with an added attn_mask");
  if ((isCapped || isMasked) && node.getNumOutputs() > 3 &&
      node.getInt("qk_matmul_output_mode", 0) == 1)
    refuse("qk_matmul_output_mode 1");
}

std::array<Value, 4> Scores::build() {
  Value scaled = multiply(), capped = cap(scaled);
  Value masked = hideByPosition(addGivenMask(capped));
  if (masked && masked.getType() != scaled.getType())
    b.fail("the mask does not broadcast to " + toString(getShape(scaled)));
  refuseTwoMeanings(capped != scaled, masked != capped);
  return {scaled, capped, masked, normalize(masked)};
}

static Value convertAttention(OnnxNode &node, GraphBuilder &b) {
  uint64_t shown = node.getInt("qk_matmul_output_mode", 0);
  if (shown > 3)
    return b.fail("qk_matmul_output_mode must be from 0 to 3");
  if (!node[PastKey] != !node[PastValue])
    return b.fail("needs both past_key and past_value, or neither");
  Value q = splitHeads(node, b, node[Q], "q_num_heads");
  Value k = splitHeads(node, b, node[K], "kv_num_heads");
  Value v = splitHeads(node, b, node[V], "kv_num_heads");
  if (node[PastKey]) {
    k = b.concat({node[PastKey], k}, 2);
    v = b.concat({node[PastValue], v}, 2);
  }
  if (b.getError())
    return {};
  node.moreResults = {k, v};
  Dim heads = getShape(q)[1];
  k = repeatHeads(b, k, heads);
  v = repeatHeads(b, v, heads);
  if (b.getError())
    return {};
  std::array<Value, 4> steps = Scores(node, b, q, k).build();
  node.moreResults.push_back(steps[shown]);
  Value weights = b.cast(steps.back(), getElementType(v));
  return joinHeads(node, b, b.cast(b.matmul(weights, v), getElementType(q)));
}

static Value convertRotaryEmbedding(OnnxNode &node, GraphBuilder &b) {
  bool interleaved = node.getInt("interleaved", 0);
  int64_t stated = node.getInt("rotary_embedding_dim", 0);
  Value x = splitHeads(node, b, node[0], "num_heads");
  if (!x)
    return {};
  Dim size = getShape(x).back(), turned = stated ? Dim(stated) : size;
  Dim half = Dim::floorDiv(turned, 2);
  b.assumeAtLeast(size, turned);
  b.requireEqual(turned, 2 * half);

  // Joins two tensors of `half` columns, one after the other or alternating.
  auto join = [&](Value first, Value second, int64_t last) {
    if (!interleaved)
      return b.concat({first, second}, last);
    first = b.regroup(first, last + 1, 0, {1});
    second = b.regroup(second, last + 1, 0, {1});
    return b.regroup(b.concat({first, second}, last + 1), last, 2, turned);
  };
  auto getTable = [&](Value cache) -> Value {
    if (node[3])
      cache = b.infer<GatherOp>(cache, node[3], 0);
    if (!cache || getRank(cache) != 3)
      return b.fail("needs caches of rank 3, or of rank 2 and position_ids");
    b.requireEqual(half, getShape(cache).back());
    return b.regroup(join(cache, cache, 2), 1, 0, {1});
  };
  Value cos = getTable(node[1]), sin = getTable(node[2]);
  Value part = b.slice(x, 3, 0, turned);
  int64_t step = interleaved ? 2 : 1;
  Value first = b.slice(part, 3, 0, half, step);
  Value second = b.slice(part, 3, interleaved ? 1 : half, half, step);
  Value straight = b.broadcasting<MultiplyOp>(part, cos);
  Value crossed =
      b.broadcasting<MultiplyOp>(join(b.negate(second), first, 3), sin);
  Value out = b.infer<AddOp>(straight, crossed);
  if (turned != size)
    out = b.concat({out, b.slice(x, 3, turned, size - turned)}, 3);
  return joinHeads(node, b, out);
}

void fuse::addOnnxAttentionOps(OnnxConverters &converters) {
  converters.insert({
      {"Attention", {3, 7, convertAttention}},
      {"RotaryEmbedding", {3, 4, convertRotaryEmbedding}},
  });
}

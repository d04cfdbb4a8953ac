"""Rounding, remainders, activations, reductions, norms and attention."""

import numpy as np
import pytest
from graph import Graph, random
from harness import assert_close
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator


def test_elementwise(fuse):
    g = Graph()
    x, y = g.input("x", ["n"]), g.input("y", ["m", 1])
    for op in [
        "Ceil",
        "Floor",
        "Round",
        "Sign",
        "Softplus",
        "Elu",
        "LeakyRelu",
        "HardSigmoid",
        "HardSwish",
        "Mish",
    ]:
        g.output(g.node(op, x))
    g.output(g.Clip(x, -1.0, 2.0), g.Clip(x, "", 0.5), g.Clip(x, 2.0, 1.0), g.PRelu(x, 0.25))
    g.output(g.Mod(x, y, fmod=1), g.Sum(x, y, x), g.Mean(x, y, x), g.CastLike(x, 1))
    g.output(g.Xor(g.Less(x, y), g.Less(x, 0.0)), *g.Dropout(x, 0.5, False, results=2))
    g.output(g.IsInf(g.Div(x, 0.0)), g.IsInf(g.Div(x, 0.0), detect_positive=0))
    values = np.array([-100, -2.5, -1.5, -0.3, 0, 0.5, 1.5, 2.7, 30, 1e9], "f4")
    fuse.check(g, [{"x": values, "y": np.array([[0.7], [-2]], "f4")}])


@pytest.mark.parametrize("dtype", [np.int64, np.int8, np.uint8])
def test_integers(fuse, dtype):
    g, info = Graph(dtype), np.iinfo(dtype)
    x = np.array([info.min, -7, -1, 0, 1, 3, info.max]).astype(dtype)
    y = np.array([[-3], [-1], [2], [5]]).astype(dtype)
    g.input("x", [7]), g.input("y", [4, 1])
    exponents = np.array([[0], [1], [5], [39]], dtype)
    expected = {
        g.Mod("x", "y"): np.mod(x, y),
        g.Mod("x", "y", fmod=1): np.fmod(x, y),
        g.Pow("x", exponents): x**exponents,
        g.Sign("x"): np.sign(x),
        g.ReduceMin("x", keepdims=0): x.min(),
        g.ReduceMax("x", keepdims=0): x.max(),
        g.ReduceProd("y", keepdims=0): y.prod(dtype=dtype),
        g.ArgMax("x", keepdims=0): x.argmax(),
    }
    assert_close(fuse.run(g.output(*expected), {"x": x, "y": y}), expected)


def test_powers_of_integers_that_may_be_fractions(fuse):
    g = Graph(np.int64)
    x = g.input("x", ["n"])
    g.output(g.Pow(x, -3), g.Pow(x, np.float32(3)), g.Pow(g.Abs(x), np.float32(0.5)))
    fuse.check(g, [{"x": np.array([-3, -1, 1, 2, 5, 49, 50])}])


def test_reductions(fuse, rng):
    g = Graph()
    x = g.input("x", ["n", 3, 4])
    for kind in ("Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"):
        g.output(g.node(f"Reduce{kind}", x, [0, -1], keepdims=0))
    g.output(g.ReduceLogSum(g.Abs(x), [1]), g.ReduceLogSumExp(g.Mul(x, 500.0), [2]))
    g.output(g.ReduceMax(g.Less(x, 0.0), [1]), g.ReduceMin(g.Less(x, 0.0), [1]))
    g.output(g.LogSoftmax(x, axis=1), g.Reshape(x, g.ReduceProd(g.Shape(x))))
    ties = g.Round(x)
    g.output(g.ReduceMean(g.cast(g.Mul(x, 9.0), np.int32), [2]))
    g.output(g.ArgMax(ties, axis=1), g.ArgMin(ties, axis=-1, keepdims=0, select_last_index=1))
    fuse.check(g, [g.feed(rng, n=2)])


def test_position_buckets(fuse):
    """T5's formula lands exactly on an integer at each power of two."""
    g = Graph()
    ratio = g.Div(g.cast(g.input("distance", ["n"], np.int64), np.float32), 8.0)
    g.output(g.cast(g.Mul(g.Div(g.Log(ratio), np.float32(np.log(16))), 8.0), np.int64))
    distance = np.arange(8, 129)
    (buckets,) = fuse.run(g, {"distance": distance}).values()
    assert buckets.tolist() == [int(n**2 // 64).bit_length() - 1 for n in distance]


def test_norms(fuse, rng):
    g = Graph(opset=23)
    x, skip = g.input("x", ["n", 4, 6]), g.input("skip", ["n", 4, 6])
    scale, shift, bias = (random(rng, [6]) for _ in range(3))
    channels = [random(rng, [4]) for _ in range(3)]
    g.output(*g.LayerNormalization(x, scale, shift, results=3))
    g.output(g.RMSNormalization(x, scale), g.RMSNormalization(x, random(rng, [4, 6]), axis=1))
    g.output(g.InstanceNormalization(x, *channels[:2]))
    g.output(g.GroupNormalization(x, *channels[:2], num_groups=2))
    g.output(g.BatchNormalization(x, *channels, np.full(4, 2, "f4")))
    contrib = {"domain": "com.microsoft", "results": 4}
    g.output(*g.SkipLayerNormalization(x, skip, scale, shift, bias, **contrib)[::3])
    g.output(*g.SkipSimplifiedLayerNormalization(x, skip, scale, bias, **contrib)[::3])
    g.nodes[-1].output[1:3] = ["", ""]
    g.output(g.BiasGelu(x, bias, domain="com.microsoft"), g.FastGelu(x, domain="com.microsoft"))
    fuse.check(g, [g.feed(rng, n=2)])


def test_rotary_embedding(fuse, rng):
    g = Graph(opset=23)
    x, ids = g.input("x", ["b", 2, "s", 8]), g.input("ids", ["b", "s"], np.int64)
    whole, part = random(rng, [2, 9, 4]), random(rng, [2, 9, 2])
    g.output(g.RotaryEmbedding(x, *whole, ids), g.RotaryEmbedding(x, *whole, ids, interleaved=1))
    flat, table = g.input("flat", ["b", "s", 16]), g.input("table", ["b", "s", 2])
    g.output(g.RotaryEmbedding(x, *part, ids, rotary_embedding_dim=4))
    g.output(g.RotaryEmbedding(flat, table, g.Cos(table), num_heads=2, rotary_embedding_dim=4))
    fuse.check(g, [g.feed(rng, b=2, s=3)])


@pytest.mark.parametrize("options", [[], ["--no-fuse"]])
def test_attention(fuse, rng, options):
    g = Graph(opset=27)
    q, k, v = g.input("q", ["b", 4, "s", 8]), *(g.input(n, ["b", 2, "s", 8]) for n in "kv")
    past = [g.input(name, ["b", 2, "p", 8]) for name in ("past_k", "past_v")]
    visible = g.input("visible", ["b", 1, "s", "total"], bool)
    lengths = g.Add(g.input("lengths", ["b"], np.int64), 1)
    flat = g.input("flat", ["b", "s", 16])
    g.output(
        g.Attention(q, k, v, is_causal=1),
        g.Attention(q, k, v, g.input("bias", ["s", "s"]), scale=0.2, softcap=1.5),
        g.Attention(q, k, v, "", "", "", lengths, is_causal=1),
        g.Attention(q, k, v, left_window_size=1, right_window_size=0),
        g.Attention(flat, flat, flat, q_num_heads=2, kv_num_heads=2),
        g.Attention(q, k, v, softmax_precision=TensorProto.DOUBLE),
        *g.Attention(q, k, v, visible, *past, is_causal=1, results=3),
        *g.Attention(q, k, v, "", *past, qk_matmul_output_mode=3, results=4),
    )
    inputs = g.feed(rng, b=2, s=3, p=2, total=5)
    inputs["visible"][0, 0, 1] = False
    expected = ReferenceEvaluator(g.model()).run(None, inputs)
    actual = fuse.run(fuse.compile(g, *options), inputs)
    assert_close(actual, dict(zip(g.outputs, expected, strict=True)))


@pytest.mark.host
@pytest.mark.parametrize(("name", "value"), [("softcap", 2.0), ("qk_matmul_output_mode", 1)])
def test_attention_that_onnx_redefined(fuse, rng, name, value):
    g = Graph(opset=23)
    x, mask = g.input("x", [1, 1, 2, 4]), g.input("mask", [2, 2])
    g.output(*g.Attention(x, x, x, mask, results=4, **{name: value}))
    error = fuse.run_error(g, g.feed(rng))
    assert name in error and "has two meanings before opset 27" in error


@pytest.mark.host
def test_standard_ops_are_recomposed(fuse, rng):
    g = Graph(opset=23)
    x = g.RMSNormalization(g.input("x", ["b", "s", 32]), random(rng, [32]))
    ids, tables = g.input("ids", ["b", "s"], np.int64), random(rng, [2, 9, 4])
    q = g.RotaryEmbedding(x, *tables, ids, num_heads=4)
    k = g.RotaryEmbedding(g.input("k", ["b", "s", 16]), *tables, ids, num_heads=2, interleaved=1)
    v, visible = g.input("v", ["b", "s", 16]), g.input("visible", ["b", 1, 1, "s"], bool)
    g.output(g.Attention(q, k, v, visible, q_num_heads=4, kv_num_heads=2, is_causal=1))
    fused = fuse.fused_text(g)
    assert "pd.rms_norm" in fused and fused.count("pd.fused_rotary_position_embedding") == 2
    assert "pd.softmax" not in fused

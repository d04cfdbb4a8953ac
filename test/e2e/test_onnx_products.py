"""Convolution, pooling, Einsum and running sums."""

import numpy as np
import pytest
from graph import Graph, random
from harness import assert_close


def test_conv_1d(fuse, rng):
    g = Graph()
    x = g.input("x", ["n", 4, "t"])
    w, bias = random(rng, [6, 4, 3]), random(rng, [6])
    g.output(
        g.Conv(x, w, bias, pads=[1, 1]),
        g.Conv(x, w, pads=[1, 1], strides=[2]),
        g.Conv(x, w, bias, dilations=[2], pads=[3, 0]),
        g.Conv(x, w, auto_pad="SAME_UPPER", strides=[2]),
        g.Conv(x, w[..., :1], strides=[2]),
        g.Conv(x, w[:, :2], bias, group=2),
        g.Conv(x, w[:4, :1], group=4, pads=[2, 0]),
    )
    fuse.check(g, [g.feed(rng, n=2, t=7), g.feed(rng, n=1, t=4)])


def test_conv_2d(fuse, rng):
    g = Graph()
    x, w = g.input("x", ["n", 2, "h", 7]), random(rng, [4, 2, 2, 3])
    g.output(
        g.Conv(x, w, random(rng, [4]), strides=[2, 3]),
        g.Conv(x, w, strides=[1, 2], dilations=[2, 1], pads=[0, 1, 2, 0]),
        g.Conv(x, w[:, :1], group=2, auto_pad="SAME_LOWER"),
    )
    fuse.check(g, [g.feed(rng, n=2, h=5), g.feed(rng, n=1, h=4)])


def test_pooling(fuse, rng):
    g = Graph()
    x = g.input("x", [1, 2, "h", 5])
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1], "ceil_mode": 1}
    g.output(
        g.MaxPool(x, **window),
        g.AveragePool(x, **window),
        g.AveragePool(x, count_include_pad=1, **window),
        g.AveragePool(x, kernel_shape=[2, 2], strides=[2, 2]),
        g.GlobalAveragePool(x),
        g.GlobalMaxPool(x),
    )
    fuse.check(g, [g.feed(rng, h=5), g.feed(rng, h=6)])


EQUATIONS = [
    "bqhc,bkhc->bhqk",
    "bhqk,bkhc->bqhc",
    "bgqhc,bkgc->bghqk",
    "bqc,chk->bqhk",
    "hck,bqhc->kbq",
    "...qc, ...kc -> ...qk",
    "qc,ck",
    "c,c",
    "q,k->kq",
    "bqc,ck,kh->hb",
    "cbc->bc",
    "cc",
    "bq...->...b",
]


def test_einsum(fuse, rng):
    sizes = {"b": "b", "q": "q", "k": 5, "h": 2, "c": 3, "g": 2, "*": 4}
    g, expected = Graph(), {}
    for i, equation in enumerate(EQUATIONS):
        terms = equation.replace(" ", "").replace("...", "*").split("->")[0].split(",")
        names = [g.input(f"x{i}_{j}", [sizes[c] for c in term]) for j, term in enumerate(terms)]
        expected[g.Einsum(*names, equation=equation)] = equation, names
    inputs = g.feed(rng, b=2, q=3)
    expected = {
        out: np.einsum(equation, *map(inputs.get, names))
        for out, (equation, names) in expected.items()
    }
    assert_close(fuse.run(fuse.compile(g.output(*expected)), inputs), expected)


@pytest.mark.host
def test_products_with_weights_fuse_with_their_bias(fuse, rng):
    g = Graph()
    x = g.input("x", ["n", 4, "t"])
    product = g.Einsum(random(rng, [4, 6]), x, equation="ck,nct->ntk")
    g.output(g.Add(product, random(rng, [6])))
    g.output(g.Conv(x, random(rng, [6, 4, 3]), random(rng, [6])))
    assert fuse.fused_text(g).count("pd.fused_gemm_epilogue") == 2


def test_gemm_of_any_rank(fuse, rng):
    g, w, bias = Graph(opset=29), random(rng, [3, 4]), random(rng, [4])
    vector = g.Gemm(g.input("v", [3]), w, bias, transA=1)
    stack = g.Gemm(g.input("x", [2, 3, 5]), w, transA=1)
    inputs = g.feed(rng)
    expected = {vector: inputs["v"] @ w + bias, stack: inputs["x"].transpose(0, 2, 1) @ w}
    assert_close(fuse.run(g.output(*expected), inputs), expected)


def test_cumsum(fuse, rng):
    g = Graph()
    x, i = g.input("x", ["n", 3, "t"]), g.input("i", ["t"], np.int64)
    g.output(g.CumSum(x, 0), g.CumSum(x, 1, reverse=1), g.CumSum(i, -1, exclusive=1))
    g.output(g.CumSum(x, -1, exclusive=1, reverse=1), g.Add(x, g.CumSum([[1.0], [2.0], [4.0]], 0)))
    fuse.check(g, [g.feed(rng, n=2, t=9), g.feed(rng, n=1, t=1)])

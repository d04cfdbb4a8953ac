"""Attention in the forms that exporters write: it must fuse, and agree with the unfused graph."""

import re

import numpy as np
import pytest
from graph import BF16, END, Graph
from harness import assert_close

LOWEST = float(np.finfo(np.float32).min)
HEADS, DEPTH = 2, 8


class Block:
    """Queries stand after `past` keys, and `live` says which keys are no padding."""

    def __init__(self, dtype=np.float32, groups=HEADS, depth=DEPTH):
        g = self.g = Graph(dtype)
        self.q = g.input("q", ["batch", HEADS, "seq", depth])
        self.k, self.v = (
            g.Concat(
                g.input(f"past_{name}", ["batch", groups, "past", depth]),
                g.input(name, ["batch", groups, "seq", depth]),
                axis=2,
            )
            for name in "kv"
        )
        past, total = (g.Gather(g.Shape(x), 2) for x in ("past_k", self.k))
        self.keys = g.Range(0, total, 1)
        self.queries = g.Unsqueeze(g.Range(past, total, 1), [1])
        flags = [g.input(name, ["batch", n], bool) for name, n in [("old", "past"), ("new", "seq")]]
        self.live = g.Unsqueeze(g.Concat(*flags, axis=1), [1, 2])
        self.causal = g.LessOrEqual(self.keys, self.queries)
        self.allowed = g.And(self.causal, self.live)

    def product(self, q=None, k=None):
        return self.g.MatMul(q or self.q, self.g.Transpose(k or self.k, perm=[0, 1, 3, 2]))

    def finish(self, scores, v=None, guard=False):
        weights = self.g.Softmax(scores, axis=-1)
        if guard:
            weights = self.g.Where(self.g.IsNaN(weights), 0.0, weights)
        return self.g.output(self.g.MatMul(weights, v or self.v))

    def bias(self, allowed, hidden=LOWEST):
        return self.g.Where(allowed, 0.0, hidden)

    def feeds(self, rng):
        """One sequence is whole, one is padded on the left, and one is all padding."""
        for seq, past in [(1, 6), (70, 3)]:
            inputs = self.g.feed(rng, batch=3, seq=seq, past=past)
            live = np.arange(past + seq) >= np.array([[0], [(past + seq) // 2], [past + seq]])
            yield inputs | {"old": live[:, :past], "new": live[:, past:]}


def window(b):
    return b.g.And(b.allowed, b.g.Greater(b.keys, b.g.Sub(b.queries, 5)))


def distance(b):
    return b.g.Sub(b.keys, b.queries)


def as_float(b, x):
    return b.g.cast(x, b.g.dtype)


def slopes(b):
    return b.g.constant(np.array([0.5, 0.125], b.g.dtype).reshape(HEADS, 1, 1))


def alibi(b):
    return b.g.Mul(slopes(b), as_float(b, b.keys))


def replace_by_product(b, s):
    m = as_float(b, b.allowed)
    return b.g.Sub(b.g.Mul(s, m), b.g.Mul(b.g.Sub(1.0, m), 1e4))


def flatten_around(b, s):
    flat = b.g.Reshape(s, b.g.Concat([-1], b.g.Slice(b.g.Shape(s), [2], [END]), axis=0))
    return b.g.Add(b.g.Reshape(b.g.Max(flat, -2.0), b.g.Shape(s)), b.bias(b.allowed))


# These are made of key vectors and triangles alone.
THIN_MASKS = {
    "lowest": lambda b, s: b.g.Add(s, b.bias(b.allowed)),
    "minus_infinity": lambda b, s: b.g.Add(b.bias(b.allowed, -np.inf), s),
    "one_after_the_other": lambda b, s: b.g.Add(b.g.Add(s, b.bias(b.causal)), b.bias(b.live)),
    "summed": lambda b, s: b.g.Add(s, b.g.Add(b.bias(b.causal, -1e12), b.bias(b.live, -1e12))),
    "clamped": lambda b, s: b.g.Max(b.g.Add(s, b.g.Add(b.bias(b.causal), b.bias(b.live))), LOWEST),
    "replacing": lambda b, s: b.g.Where(b.allowed, s, -1e9),
    "filled": lambda b, s: b.g.Where(b.g.Not(b.allowed), LOWEST, s),
    "replacing_then_added": lambda b, s: b.g.Add(b.g.Where(b.causal, s, LOWEST), b.bias(b.live)),
    "multiplied": replace_by_product,
    "window": lambda b, s: b.g.Add(s, b.bias(window(b))),
    "both_sides": lambda b, s: b.g.Where(b.g.Less(b.g.Abs(distance(b)), 3), s, LOWEST),
    "far_keys": lambda b, s: b.g.Where(b.g.Less(4, b.g.Abs(distance(b))), -1e9, s),
    "not_itself": lambda b, s: b.g.Where(b.g.Equal(b.keys, b.queries), -1e9, s),
    "always_true": lambda b, s: b.g.Add(
        s, b.bias(b.g.And(b.g.GreaterOrEqual(b.queries, 0), b.live))
    ),
    "alibi": lambda b, s: b.g.Add(b.g.Add(s, alibi(b)), b.bias(b.allowed)),
    "scale_after_mask": lambda b, s: b.g.Div(b.g.Add(s, b.bias(b.allowed, -1e12)), 3.0),
    "soft_cap": lambda b, s: b.g.Add(b.g.Mul(b.g.Tanh(b.g.Div(s, 2.0)), 2.0), b.bias(b.allowed)),
    "flattened": flatten_around,
}


def relative(b):
    return b.g.Mul(slopes(b), b.g.Sin(as_float(b, distance(b))))


DENSE_MASKS = {
    "relative_plus_mask": lambda b, s: b.g.Add(s, b.g.Add(relative(b), b.bias(b.allowed))),
    "relative_or_hidden": lambda b, s: b.g.Add(s, b.g.Where(b.allowed, relative(b), LOWEST)),
    "steep_triangle": lambda b, s: b.g.Where(b.g.Less(b.g.Mul(b.keys, 2), b.queries), s, -1e9),
    "some_queries": lambda b, s: b.g.Where(b.g.And(b.g.Less(b.queries, 9), b.live), s, -1e9),
}


def check(fuse, graph, feeds):
    text = fuse.fused_text(graph)
    assert "pd.softmax" not in text
    fuse.check(graph, feeds)


def lower(fuse, graph):
    return fuse.call("fuse-opt", "--fuse", "--fuse-select-kernels", fuse.translate(graph))


def matrices(lowered):
    """The sizes of the computed tensors that grow with the square of the sequence."""
    shapes = re.findall(r"fuse\.empty : .*#pd\.dims<(.*)>>", lowered)
    return [shape for shape in shapes if shape.count("seq") > 1]


@pytest.mark.parametrize("name", THIN_MASKS | DENSE_MASKS)
def test_mask(fuse, rng, name):
    b = Block()
    graph = b.finish((THIN_MASKS | DENSE_MASKS)[name](b, b.product()))
    check(fuse, graph, b.feeds(rng))
    large = matrices(lower(fuse, graph))
    assert bool(large) == (name in DENSE_MASKS)
    if name.startswith("relative"):
        assert not any("batch" in shape for shape in large)


def test_nan_guard(fuse, rng):
    b = Block()
    graph = b.finish(b.g.Add(b.product(), b.bias(b.allowed, -np.inf)), guard=True)
    check(fuse, graph, b.feeds(rng))


def test_nan_guard_does_not_hide_a_nan_among_the_values(fuse, rng):
    b = Block()
    graph = b.finish(b.g.Add(b.product(), b.bias(b.allowed, -np.inf)), guard=True)
    feeds = list(b.feeds(rng))
    for inputs in feeds:
        inputs["v"][:, 0, -1, 2] = np.nan
    check(fuse, graph, feeds)


def test_cache_whose_sizes_have_no_names(fuse, rng):
    g = Graph()
    q = g.input("q", [HEADS, None, DEPTH])
    k, v = (
        g.Concat(*(g.input(name + age, [HEADS, None, DEPTH]) for age in ("_old", "_new")), axis=1)
        for name in "kv"
    )
    graph = g.output(g.MatMul(g.Softmax(g.MatMul(q, g.Transpose(k, perm=[0, 2, 1])), axis=2), v))
    lengths = {"q": 2, "k_old": 5, "k_new": 2, "v_old": 5, "v_new": 2}
    inputs = {name: rng.standard_normal([HEADS, n, DEPTH], "f4") for name, n in lengths.items()}
    check(fuse, graph, [inputs])
    assert "v_" in fuse.run_error(graph, inputs | {"v_old": inputs["q"]})


def test_more_steps_than_the_kernel_takes(fuse, rng):
    b = Block()
    scores = b.product()
    for offset in range(14):
        scores = b.g.Where(b.g.Equal(distance(b), -offset), offset / 4, scores)
    check(fuse, b.finish(scores), b.feeds(rng))


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.float64])
@pytest.mark.parametrize("wide_softmax", [False, True])
def test_wholly_masked_rows_round_as_the_graph_does(fuse, rng, dtype, wide_softmax):
    b = Block(dtype)
    g = b.g
    scores = g.Add(g.Mul(b.product(), 0.125), b.bias(b.allowed, -6e4))
    weights = g.Softmax(g.cast(scores, np.float32) if wide_softmax else scores, axis=-1)
    graph = g.output(g.MatMul(g.cast(weights, dtype), b.v))
    assert "pd.softmax" not in fuse.fused_text(graph)
    for inputs in b.feeds(rng):
        expected = fuse.run(graph, inputs, "--no-fuse")
        # The graph's own softmax is only as exact as f32.
        tolerance = 1e-5 if wide_softmax and dtype == np.float64 else None
        assert_close(fuse.run(graph, inputs), expected, tolerance)


def test_product_in_a_wider_type_than_the_values(fuse, rng):
    b = Block(np.float16)
    g = b.g
    scores = b.product(g.cast(b.q, np.float32), g.cast(b.k, np.float32))
    weights = g.Softmax(g.Where(b.allowed, scores, np.float32(LOWEST)), axis=-1)
    check(fuse, g.output(g.MatMul(g.cast(weights, np.float16), b.v)), b.feeds(rng))


@pytest.mark.parametrize("depth", [1, 7, 80, 256, 257])
def test_head_size(fuse, rng, depth):
    b = Block(depth=depth)
    graph = b.finish(b.g.Where(b.allowed, b.g.Mul(b.product(), depth**-0.5), LOWEST))
    check(fuse, graph, b.feeds(rng))
    assert ('"attention"' in lower(fuse, graph)) == (depth <= 256)


@pytest.mark.parametrize(("spelling", "groups"), [("interleaved", 3), ("tiled", 3), ("shared", 1)])
def test_grouped_heads(fuse, rng, spelling, groups):
    g = Graph()
    q = g.input("q", ["batch", 6, "seq", DEPTH])
    k, v = (g.input(name, ["batch", groups, "keys", DEPTH]) for name in "kv")

    def repeat(x):
        if spelling == "shared":
            return x
        # Tiling gives head h the group h % 3, which is not what the kernel's groups do.
        axis, times = (2, [1, 1, 2, 1, 1]) if spelling == "interleaved" else (1, [1, 2, 1, 1, 1])
        shape = g.Concat(g.size(x, 0), [6], g.size(x, 2), [DEPTH], axis=0)
        return g.Reshape(g.Expand(g.Unsqueeze(x, [axis]), times), shape)

    weights = g.Softmax(g.MatMul(q, g.Transpose(repeat(k), perm=[0, 1, 3, 2])), axis=3)
    graph = g.output(g.MatMul(weights, repeat(v)))
    check(fuse, graph, [g.feed(rng, batch=2, seq=5, keys=9)])
    assert ("pd.expand" in fuse.fused_text(graph)) == (spelling == "tiled")


@pytest.mark.parametrize(
    ("queries", "keys", "mask"),
    [
        ([], [], [9]),
        (["batch"], ["batch"], ["batch", 5, 1]),
        ([], ["batch", 3], [3, 1, 9]),
        (["batch", 2, 3], ["batch", 2, 1], ["batch", 1, 1, 5, 9]),
        ([2, "batch", 2, 3], [2, "batch", 2, 3], [2, 1, 2, 1, 1, 9]),
    ],
)
def test_batch_dimensions(fuse, rng, queries, keys, mask):
    g = Graph()
    q, k = g.input("q", [*queries, 5, DEPTH]), g.input("k", [*keys, DEPTH, 9])
    weights = g.Softmax(g.Add(g.MatMul(q, k), g.input("mask", mask)), axis=-1)
    out = g.Mul(g.MatMul(weights, g.input("v", [*keys, 9, 3])), 0.75)
    check(fuse, g.output(out), [g.feed(rng, batch=2)])


@pytest.mark.parametrize("batch", [[], [HEADS], [1, HEADS]])
@pytest.mark.parametrize("replaces", [False, True])
def test_mask_that_enlarges_the_batch(fuse, rng, batch, replaces):
    g = Graph()
    q, k = g.input("q", [*batch, 5, DEPTH]), g.input("k", [*batch, DEPTH, 9])
    scores = g.Add(g.Div(g.MatMul(q, k), 3.0), g.input("bias", [5, 9]))
    mask = g.input("mask", ["batch", 1, 1, 9], bool if replaces else None)
    scores = g.Where(mask, scores, LOWEST) if replaces else g.Add(mask, scores)
    out = g.MatMul(g.Softmax(scores, axis=-1), g.input("v", [*batch, 9, 3]))
    check(fuse, g.output(out), [g.feed(rng, batch=3)])


def test_batch_and_heads_as_one_dimension(fuse, rng):
    b = Block()
    g = b.g

    def flatten(x):
        return g.Reshape(x, g.Concat([-1], g.Slice(g.Shape(x), [2], [END]), axis=0))

    def split(x):
        return g.Reshape(x, g.Concat([-1, HEADS], g.Slice(g.Shape(x), [1], [END]), axis=0))

    product = g.MatMul(flatten(g.Mul(b.q, 0.5)), g.Transpose(flatten(b.k), perm=[0, 2, 1]))
    weights = g.Softmax(flatten(g.Add(split(product), b.bias(b.allowed))), axis=-1)
    graph = g.output(split(g.MatMul(weights, flatten(b.v))))
    check(fuse, graph, b.feeds(rng))
    assert not re.search(r"pd\.(mask_step|multiply)", fuse.fused_text(graph))


@pytest.mark.parametrize("layout", ["bhqk", "bhkq", "bqhk", "kbqh"])
def test_einsum_layouts(fuse, rng, layout):
    sizes = {"b": 2, "h": 3, "q": 4, "k": 4, "d": 4}
    g = Graph()
    q, k, v = (g.input(name, [2, 4, 3, 4]) for name in "qkv")
    mask = g.input("mask", [sizes[axis] if axis in "bk" else 1 for axis in layout])
    scores = g.Add(g.Div(g.Einsum(q, k, equation=f"bqhd,bkhd->{layout}"), 2.0), mask)
    weights = g.Softmax(scores, axis=layout.index("k"))
    check(fuse, g.output(g.Einsum(weights, v, equation=f"{layout},bkhd->bqhd")), [g.feed(rng)])


@pytest.mark.parametrize("layout", ["hbqk", "hbkq", "bqkh"])
def test_cap_casts_and_guard_in_another_layout(fuse, rng, layout):
    g = Graph(np.float16)
    q, k, v = (g.input(name, [3, 3, 3, 3]) for name in "qkv")
    scores = g.cast(g.Tanh(g.Einsum(q, k, equation=f"bqhd,bkhd->{layout}")), np.float32)
    live = g.input("live", [3, 3, 3], bool)
    weights = g.Softmax(g.Where(live, scores, np.float32(-np.inf)), axis=layout.index("k"))
    weights = g.cast(weights, np.float16)
    weights = g.Where(g.IsNaN(weights), 0.0, weights)
    check(fuse, g.output(g.Einsum(weights, v, equation=f"{layout},bkhd->bqhd")), [g.feed(rng)])


@pytest.mark.parametrize("axis", [1, 2])
def test_values_times_weights(fuse, rng, axis):
    """Only a softmax over the axis that the second product sums is attention."""
    g = Graph()
    q, k, v = (g.input(name, [2, 6, 6]) for name in "qkv")
    scores = g.Where(g.input("live", [6, 1], bool), g.MatMul(k, q), -1e9)
    graph = g.output(g.MatMul(v, g.Softmax(scores, axis=axis)))
    assert ("pd.softmax" in fuse.fused_text(graph)) == (axis == 2)
    fuse.check(graph, [g.feed(rng)])


def test_spelled_softmax(fuse, rng):
    b = Block()
    g = b.g
    scores = g.Add(b.product(), b.bias(b.allowed))
    powers = g.Exp(g.Sub(scores, g.ReduceMax(scores, [-1])))
    graph = g.output(g.MatMul(g.Div(powers, g.ReduceSum(powers, [-1])), b.v))
    assert "pd.flash_attn" in fuse.fused_text(graph)
    fuse.check(graph, b.feeds(rng))


def test_weights_that_are_a_result_too(fuse, rng):
    b = Block()
    weights = b.g.Softmax(THIN_MASKS["multiplied"](b, b.product()), axis=-1)
    b.g.output(weights, b.g.MatMul(weights, b.v))
    fuse.check(b.g, b.feeds(rng))

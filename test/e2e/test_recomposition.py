"""Each spelling of a norm, an activation or a rotary embedding fuses, and keeps its result."""

import math
import re
from collections import Counter

import numpy as np
import pytest
from graph import END, Graph, random
from harness import assert_close

WIDTH = 24
SIZES = [{"batch": 2, "seq": 5}, {"batch": 1, "seq": 1}]


def count_ops(text):
    return Counter(re.findall(r"= pd\.(\w+)", text))


def check(fuse, rng, g, **counts):
    """`counts` must name all that is left, but for constants and ops that only rearrange."""
    ops = count_ops(fuse.fused_text(g))
    for free in ("parameter", "full", "constant", "reshape", "transpose"):
        del ops[free]
    assert ops == counts
    fuse.check(g, [g.feed(rng, **sizes) for sizes in SIZES])


def tokens(g, name="x"):
    return g.input(name, ["batch", "seq", WIDTH])


def vector(g, rng, *ones):
    return random(rng, [*ones, WIDTH], g.dtype)


# ---- Activations ----


def tanh_arguments(g, x):
    root, bend = math.sqrt(2 / math.pi), 0.044715
    cubes = [
        g.Mul(g.Pow(x, 3.0), bend),
        g.Mul(bend, g.Mul(x, g.Mul(x, x))),
        g.Mul(g.Mul(g.Mul(bend, x), x), x),
    ]
    return [g.Mul(root, g.Add(x, cube)) for cube in cubes] + [
        g.Mul(g.Mul(x, root), g.Add(1.0, g.Mul(g.Mul(bend, x), x))),
        g.Mul(g.Mul(x, root), g.Add(1.0, g.Mul(bend, g.Pow(x, 2.0)))),
        g.Mul(x, g.Add(root, g.Mul(root * bend, g.Mul(x, x)))),
    ]


GATES = {
    "half last": lambda g, x, curve: g.Mul(g.Mul(x, g.Add(curve, 1.0)), 0.5),
    "half first": lambda g, x, curve: g.Mul(g.Mul(0.5, x), g.Add(1.0, curve)),
    "over two": lambda g, x, curve: g.Div(g.Mul(x, g.Add(curve, 1.0)), 2.0),
    "step over two": lambda g, x, curve: g.Mul(x, g.Div(g.Add(curve, 1.0), 2.0)),
    "two halves": lambda g, x, curve: g.Mul(x, g.Add(0.5, g.Mul(0.5, curve))),
}


@pytest.mark.parametrize("gate", GATES)
def test_gelu(fuse, rng, gate):
    g = Graph()
    x = tokens(g)
    curves = [g.Erf(g.Div(x, math.sqrt(2))), g.Erf(g.Mul(x, 0.70710678))]
    curves += [g.Tanh(argument) for argument in tanh_arguments(g, x)]
    g.output(*(GATES[gate](g, x, curve) for curve in curves))
    check(fuse, rng, g, gelu=len(curves))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
def test_silu_and_swiglu(fuse, rng, dtype):
    g = Graph(dtype)
    x, y = tokens(g), tokens(g, "y")
    g.output(g.Div(x, g.Add(1.0, g.Exp(g.Neg(x)))), g.Mul(y, g.Mul(g.Sigmoid(x), x)))
    check(fuse, rng, g, silu=1, swiglu=1)


def test_silu_of_extremes(fuse):
    g = Graph()
    x = g.input("x", [4])
    g.output(g.Mul(x, g.Sigmoid(x), name="y"))
    actual = fuse.run(g, {"x": np.float32([-1e30, -200, 200, 1e30])})
    assert_close(actual, {"y": np.float32([0, 0, 200, 1e30])})


# ---- Norms ----


def mean(g, x):
    return g.ReduceMean(x, [-1])


def padded(g, x):
    return g.Add(mean(g, g.Pow(x, 2.0)), 1e-3)


def rms(g, x):
    return g.Mul(x, g.Reciprocal(g.Sqrt(padded(g, x))))


def scaled_norms(g, copy, scale):
    """`copy()` gives the value to normalize, which an exporter may compute twice."""

    def root(squares):
        return g.Sqrt(g.Add(squares, 1e-3))

    x = copy()
    return [
        g.Mul(scale, rms(g, copy())),
        g.Mul(g.Div(copy(), root(mean(g, g.Mul(x, x)))), scale),
        g.Mul(g.Mul(copy(), g.Pow(padded(g, copy()), -0.5)), scale),
        g.Div(g.Mul(scale, copy()), g.Pow(padded(g, copy()), 0.5)),
        g.Mul(copy(), g.Mul(g.Div(1.0, g.Sqrt(padded(g, copy()))), scale)),
        g.Mul(g.Div(copy(), root(g.Div(g.ReduceSum(g.Pow(copy(), 2.0), [2]), 1.0 * WIDTH))), scale),
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rms_norm(fuse, rng, dtype):
    g = Graph(dtype)
    x = tokens(g)
    g.output(*scaled_norms(g, lambda: x, vector(g, rng)))
    check(fuse, rng, g, rms_norm=6)


def test_layer_norm(fuse, rng):
    g = Graph()
    x = tokens(g)
    norms = scaled_norms(g, lambda: g.Sub(x, mean(g, x)), vector(g, rng))
    g.output(*(g.Add(norm, vector(g, rng)) for norm in norms))
    average = g.Unsqueeze(g.ReduceMean(x, [2], keepdims=0), [2])
    g.output(g.Add(g.Mul(rms(g, g.Sub(x, average)), vector(g, rng, 1, 1)), vector(g, rng, 1)))
    average = mean(g, x)
    factor = g.Mul(g.Reciprocal(g.Sqrt(padded(g, g.Sub(x, average)))), vector(g, rng))
    g.output(g.Add(g.Mul(x, factor), g.Sub(vector(g, rng), g.Mul(average, factor))))
    check(fuse, rng, g, layer_norm=8)


def test_norms_between_casts(fuse, rng):
    g = Graph()
    x = g.input("x", ["batch", "seq", WIDTH], np.float16)

    def wide(value):
        return g.cast(value, np.float32)

    def narrow(value):
        return g.cast(value, np.float16)

    def weight():
        return g.constant(random(rng, [WIDTH], np.float16))

    llama = g.Mul(weight(), narrow(rms(g, wide(x))))
    t5 = g.Mul(weight(), narrow(g.Div(wide(x), g.Sqrt(padded(g, wide(x))))))
    gemma = narrow(g.Mul(rms(g, wide(x)), g.Add(1.0, wide(weight()))))
    centered = g.Sub(wide(x), mean(g, wide(x)))
    layer = narrow(g.Add(g.Mul(rms(g, centered), wide(weight())), wide(weight())))
    g.output(llama, t5, gemma, layer)
    check(fuse, rng, g, rms_norm=3, layer_norm=1, add=1)
    # The squares of these do not fit f16.
    large = {"x": random(rng, [1, 3, WIDTH], np.float16) * 1000}
    assert_close(fuse.run(g, large), g.expected(large))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("centered", [False, True])
def test_bias_residual_and_norm(fuse, rng, dtype, centered):
    g = Graph(dtype)
    x, y = tokens(g), tokens(g, "y")
    sums = [g.Add(y, g.Add(x, vector(g, rng))), g.Add(g.Add(x, y), vector(g, rng)), g.Add(y, x)]
    for total in sums:
        normal = rms(g, g.Sub(total, mean(g, total)) if centered else total)
        g.output(g.Add(g.Mul(normal, vector(g, rng)), vector(g, rng)))
    g.output(sums[0], sums[2])
    if centered:
        check(fuse, rng, g, fused_bias_residual_layernorm=2, skip_layernorm=1)
    else:
        check(fuse, rng, g, fused_rms_norm=3)


# ---- Rotary embedding ----


def columns(g, x, first, end=END, step=1):
    return g.Slice(x, [first], [end], [-1], [step])


def interleave(g, a, b):
    stacked = g.Concat(g.Unsqueeze(a, [-1]), g.Unsqueeze(b, [-1]), axis=-1)
    return g.Reshape(stacked, [0, 0, 0, -1])


def rotate(g, a, b, sin, cos):
    return g.Sub(g.Mul(a, cos), g.Mul(b, sin)), g.Add(g.Mul(a, sin), g.Mul(b, cos))


def by_halves(g, x, width, table):
    a, b = columns(g, x, 0, width // 2), columns(g, x, width // 2)
    turned = g.Concat(g.Neg(b), a, axis=-1)
    return g.Add(g.Mul(x, table("cos", width)), g.Mul(turned, table("sin", width)))


def by_neighbours(g, x, width, table):
    turned = interleave(g, g.Neg(columns(g, x, 1, step=2)), columns(g, x, 0, step=2))
    return g.Add(g.Mul(x, table("cos", width)), g.Mul(turned, table("sin", width)))


def pairs_of_halves(g, x, width, table):
    a, b = columns(g, x, 0, width // 2), columns(g, x, width // 2)
    return g.Concat(*rotate(g, a, b, table("sin", width // 2), table("cos", width // 2)), axis=3)


def pairs_of_neighbours(g, x, width, table):
    a, b = columns(g, x, 0, step=2), columns(g, x, 1, step=2)
    return interleave(g, *rotate(g, a, b, table("sin", width // 2), table("cos", width // 2)))


def complex_numbers(g, x, width, table):
    pairs = g.Reshape(x, [0, 0, 0, -1, 2])
    a, b = (g.Gather(pairs, part, axis=-1) for part in (0, 1))
    return interleave(g, *rotate(g, a, b, table("sin", width // 2), table("cos", width // 2)))


ROTARY = [by_halves, by_neighbours, pairs_of_halves, pairs_of_neighbours, complex_numbers]


def heads(g, size, dtype=None):
    return g.Transpose(g.input("x", ["batch", "seq", 3, size], dtype), perm=[0, 2, 1, 3])


@pytest.mark.parametrize("spelling", ROTARY)
@pytest.mark.parametrize(("size", "rotated"), [(40, 40), (40, 12), (7, 4)])
def test_rotary(fuse, rng, spelling, size, rotated):
    g = Graph()
    x = heads(g, size)

    def table(name, width):
        # Neither repeats itself as real tables do, and they broadcast differently.
        return g.input(name, ["seq", width] if name == "sin" else ["batch", 1, "seq", width])

    if rotated == size:
        g.output(spelling(g, x, size, table))
    else:
        front = spelling(g, columns(g, x, 0, rotated), rotated, table)
        g.output(g.Concat(front, columns(g, x, rotated), axis=-1))
    check(fuse, rng, g, fused_rotary_position_embedding=1)


@pytest.mark.parametrize("spelling", [by_halves, complex_numbers])
def test_rotary_between_casts(fuse, rng, spelling):
    g = Graph()
    wide = g.cast(heads(g, 16, np.float16), np.float32)
    rotated = spelling(g, wide, 16, lambda name, width: g.input(name, ["seq", width]))
    g.output(g.cast(rotated, np.float16))
    check(fuse, rng, g, fused_rotary_position_embedding=1)

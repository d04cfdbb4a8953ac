"""Linear layers of one input become one GEMM."""

import re

import numpy as np
import pytest
from graph import Graph, random

DEPTH = 16


def count_gemms(fuse, g):
    return len(re.findall(r"= pd\.(?:matmul|fused_gemm_epilogue) ", fuse.fused_text(g)))


def check(fuse, rng, g, gemms):
    assert count_gemms(fuse, g) == gemms
    fuse.check(g, [g.feed(rng, batch=2, seq=5), g.feed(rng, batch=1, seq=1)])


def project(g, rng, x, width, biased=False, transposed=False):
    weight = random(rng, [width, DEPTH] if transposed else [DEPTH, width], g.dtype) / 4
    y = g.MatMul(x, g.Transpose(weight) if transposed else weight)
    return g.Add(y, random(rng, [width], g.dtype)) if biased else y


def start(dtype=np.float32):
    g = Graph(dtype)
    return g, g.input("x", ["batch", "seq", DEPTH])


# Each layer is (width, biased, transposed).
LAYERS = {
    "grouped heads": [(16, False, False), (8, False, False), (8, False, False)],
    "odd widths": [(5, True, True), (1, True, True), (12, True, True)],
    "keys without bias": [(16, True, False), (16, False, False), (16, True, False)],
    "mixed layouts": [(16, False, True), (16, False, False), (16, False, True)],
    "every kind": [(16, biased, turned) for biased in (False, True) for turned in (False, True)]
    * 2,
}


@pytest.mark.parametrize("layers", LAYERS)
def test_one_gemm(fuse, rng, layers):
    g, x = start()
    g.output(*(project(g, rng, x, *layer) for layer in LAYERS[layers]))
    check(fuse, rng, g, gemms=1)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_types(fuse, rng, dtype):
    g, x = start(dtype)
    g.output(project(g, rng, x, 8, biased=True), project(g, rng, x, 16, transposed=True))
    check(fuse, rng, g, gemms=1)


def test_computed_weights_stay_apart(fuse, rng):
    g, x = start()
    base = random(rng, [DEPTH, 8]) / 4
    adapted = g.MatMul(x, g.Add(base, g.input("update", [DEPTH, 8])))
    shifted = g.Add(g.MatMul(x, base), g.input("bias", [8]))
    g.output(adapted, shifted, g.MatMul(x, g.Mul(base, 3.0)), project(g, rng, x, 8))
    check(fuse, rng, g, gemms=3)


@pytest.mark.parametrize(("layers", "gemms"), [(30, 1), (200, 200)])
def test_many_layers_read_one_input(fuse, rng, layers, gemms):
    """As in a decoder, each is needed only after the one before."""
    g, x = start()
    state = x
    for _ in range(layers):
        state = g.Tanh(g.Add(g.Mul(state, 0.5), project(g, rng, x, DEPTH, biased=True)))
    check(fuse, rng, g.output(state), gemms)


def test_flattened_layers(fuse, rng):
    g, x = start()
    for width in (8, 24):
        flat = g.Reshape(x, [-1, DEPTH])
        y = g.Gemm(flat, random(rng, [width, DEPTH]), random(rng, [1, width]), transB=1)
        g.output(g.Reshape(y, g.Concat(g.size(x, 0), g.size(x, 1), [-1, 4], axis=0)))
    check(fuse, rng, g, gemms=1)

"""Every element type, and the values at the ends of their ranges, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from bert import EPSILON, erf, gelu, normalize, softmax, tanh_gelu
from graph import BF16, FLOATS, INTEGERS, Graph, random
from harness import assert_close

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNARY = {
    "Abs": np.abs,
    "Cos": np.cos,
    "Erf": erf,
    "Exp": np.exp,
    "Log": np.log,
    "Neg": np.negative,
    "Reciprocal": np.reciprocal,
    "Relu": lambda x: np.maximum(x, 0),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sin": np.sin,
    "Sqrt": np.sqrt,
    "Tanh": np.tanh,
}
ARITHMETIC = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Max": np.maximum,
    "Min": np.minimum,
}
COMPARISONS = {"Equal": np.equal, "Less": np.less, "GreaterOrEqual": np.greater_equal}


def special_values(dtype):
    info = ml_dtypes.finfo(dtype)
    sizes = [0, float(info.tiny), 1e-4, 0.5, 1, 2, 3.9, 9, 20, 80, 88.5, 89, 200, 1e4, np.inf]
    return np.array([np.nan, *sizes, *np.negative(sizes), info.max, info.min]).astype(dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_over_the_whole_range(fuse, dtype):
    g = Graph(dtype)
    x = np.concatenate([special_values(dtype), np.linspace(-12, 12, 301).astype(dtype)])
    wide, name = x.astype("f8"), g.input("x", ["n"])
    expected = {g.node(op, name): f(wide).astype(dtype) for op, f in UNARY.items()}
    expected[g.IsNaN(name)] = np.isnan(wide)
    # GELU adds 1 to a value near -1, so its error is absolute.
    gelus = {g.Gelu(name): gelu(wide), g.Gelu(name, approximate="tanh"): tanh_gelu(wide)}
    actual = fuse.run(g.output(*expected, *gelus), {"x": x})

    info = ml_dtypes.finfo(dtype)
    assert_close({n: actual.pop(n) for n in gelus}, {n: y.astype(dtype) for n, y in gelus.items()})
    ulps = 8 if info.bits >= 32 else 1
    assert_close(actual, expected, rtol=ulps * float(info.eps), atol=float(info.tiny))


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_arithmetic_rounds_once_for_each_op(fuse, dtype):
    g = Graph(dtype)
    x = special_values(dtype)
    y = x[:, None]
    names = g.input("x", ["n"]), g.input("y", ["n", 1])
    a, b = x.astype("f8"), y.astype("f8")
    functions = ARITHMETIC | {"Div": np.divide}
    expected = {g.node(op, *names): f(a, b).astype(dtype) for op, f in functions.items()}
    expected |= {g.node(op, *names): f(a, b) for op, f in COMPARISONS.items()}
    expected[g.Sub(g.Add(*names), "y")] = (x + y) - y
    expected[g.Add(g.Mul(*names), "y")] = (x * y) + y
    expected[g.ReduceMax(g.Min(*names), [0], keepdims=0)] = np.minimum(a, b).max(0).astype(dtype)
    power = g.Pow(*names)
    actual = fuse.run(g.output(*expected, power), {"x": x, "y": y})
    assert_close({power: actual.pop(power)}, {power: np.power(a, b).astype(dtype)})
    assert_close(actual, expected, 0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_reductions_and_products(fuse, rng, dtype):
    g = Graph(dtype)
    g.input("x", ["batch", "seq", 12])
    inputs = g.feed(rng, batch=2, seq=5)
    w, scale = (random(rng, [12, 7]) / 4).astype(dtype), random(rng, [12], dtype)
    x, deep = inputs["x"].astype("f8"), list(range(7))
    expected = {
        g.ReduceSum("x", [1], keepdims=0): x.sum(1),
        g.ReduceMean("x", [0, 2]): x.mean((0, 2), keepdims=True),
        g.ReduceMax("x", [2], keepdims=0): x.max(2),
        g.Softmax("x", axis=1): softmax(x, 1),
        g.LayerNormalization("x", scale, epsilon=EPSILON): normalize(x) * scale.astype("f8"),
        g.MatMul("x", w): x @ w.astype("f8"),
        g.MatMul("x", g.Transpose("x", perm=[0, 2, 1])): x @ x.transpose(0, 2, 1),
        # These have more dimensions than a kernel's views.
        g.MatMul(g.Unsqueeze("x", deep), w): np.expand_dims(x @ w.astype("f8"), deep),
        g.MatMul("x", np.expand_dims(w, deep)): np.expand_dims(x @ w.astype("f8"), deep[:-1]),
    }
    actual = fuse.run(g.output(*expected), inputs)
    assert_close(actual, {name: y.astype(dtype) for name, y in expected.items()})


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.float32])
def test_steps_inside_an_op_keep_their_range_and_digits(fuse, rng, dtype):
    g = Graph(dtype)
    for name in ("flat", "steep", "large"):
        g.input(name, [name])
    inputs = {
        "flat": rng.uniform(1, 1.05, 70_000).astype(dtype),
        "steep": np.linspace(-5, 3.3, 50).astype(dtype),
        "large": np.array([300, -300, 100, 0], dtype),
    }
    flat, steep, large = (x.astype("f8") for x in inputs.values())
    deep, ones = list(range(9)), np.ones(4, dtype)
    expected = {
        g.ReduceMean("flat"): flat.mean(keepdims=True),
        g.Softmax("flat"): softmax(flat),
        g.Softmax("steep"): softmax(steep),
        g.LayerNormalization(g.Unsqueeze("large", deep), ones): np.expand_dims(
            normalize(large), deep
        ),
        g.Gemm(g.Unsqueeze("large", [0]), g.Unsqueeze("large", [1]), alpha=0.125): np.array(
            [[large @ large / 8]]
        ),
    }
    actual = fuse.run(g.output(*expected), inputs)
    info = ml_dtypes.finfo(dtype)
    expected = {name: y.astype(dtype) for name, y in expected.items()}
    assert_close(actual, expected, max(float(info.eps), 1e-6), float(info.smallest_subnormal))


def integer_values(dtype):
    info = np.iinfo(dtype)
    values = [info.min, info.min + 1, -7, -2, -1, 0, 1, 2, 7, 100, info.max - 1, info.max]
    return np.array([value for value in values if value >= info.min], dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_divide_towards_zero(fuse, dtype):
    g = Graph(dtype)
    x = integer_values(dtype)
    y = x[x != 0][:5, None] if x[0] else x[x != 0][-5:, None]
    exact = x.astype(object), y.astype(object)
    quotient = np.abs(exact[0]) // np.abs(exact[1]) * np.sign(exact[0]) * np.sign(exact[1])
    expected = {}
    # Constant operands take another path: the importer folds them.
    for a, b in [(g.input("x", ["n"]), g.input("y", ["m", 1])), (x, y)]:
        expected |= {g.node(op, a, b): f(x, y) for op, f in (ARITHMETIC | COMPARISONS).items()}
        expected[g.Div(a, b)] = (quotient % 2**64).astype(np.uint64).astype(dtype)
        expected[g.Abs(a)] = np.abs(x)
        expected[g.Relu(a)] = np.maximum(x, 0)
        expected[g.Where(g.Less(a, b), a, x[-1])] = np.where(x < y, x, x[-1])
        expected[g.ReduceSum(a)] = x.sum(keepdims=True, dtype=dtype)
        expected[g.MatMul(g.Mul(a, b), a)] = (x * y) @ x
        expected[g.Gather(g.Concat(a, x[:1], axis=0), [-1, -2])] = x[[0, -1]]
    assert_close(fuse.run(g.output(*expected), {"x": x, "y": y}), expected)


def test_casts_between_all_types(fuse):
    g, inputs, expected = Graph(), {}, {}
    types = [*FLOATS, *INTEGERS, bool]
    for source in types:
        for target in types:
            if source in INTEGERS:
                x = integer_values(source)
            elif target in INTEGERS:
                # ONNX leaves a float that is out of range undefined.
                x = np.array([0, 0.9, -0.9, 2.5, 127, -3.7 if np.iinfo(target).min else 200])
            else:
                x = special_values(np.float32 if source is bool else source)
            name = f"{np.dtype(source)}_for_{np.dtype(target)}"
            inputs[g.input(name, x.shape, source)] = x = x.astype(source)
            y = (x.astype("f8") if source in FLOATS or target is BF16 else x).astype(target)
            expected[g.cast(name, target)] = y
            expected[g.cast(x[-1], target)] = y[-1]
    assert_close(fuse.run(g.output(*expected), inputs), expected, 0)


def test_bools(fuse, rng):
    g = Graph(bool)
    p, q = g.input("p", ["n", 3]), g.input("q", [3])
    g.output(g.Equal(p, q), g.Concat(p, g.Not(p), axis=1), g.Transpose(p), g.Gather(p, [0, -1]))
    g.output(g.And(p, random(rng, [30, 1, 3], bool)), g.Or(q, [True, False, False]))
    fuse.check(g, [g.feed(rng, n=9)])

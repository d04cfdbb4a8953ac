"""The gradients of activations, norms and embeddings, against finite differences and NumPy."""

import math

import numpy as np
import pytest
from graph import FLOATS, random
from harness import TOLERANCES, assert_close
from pd_text import function, tensor_type

EPSILON = 0.125


def differentiate(forward, x, g):
    """The gradient of sum(g * forward(x)), by central differences of the fourth order."""
    x, h = x.astype("f8"), 1e-4
    gradient = np.zeros_like(x)
    for index in np.ndindex(x.shape):
        step = np.zeros_like(x)
        step[index] = h
        near, far = (forward(x + n * step) - forward(x - n * step) for n in (1, 2))
        gradient[index] = np.sum(g.astype("f8") * (8 * near - far)) / (12 * h)
    return gradient


def assert_gradients(actual, expected, dtype):
    """Finite differences themselves are good to about 1e-11."""
    expected = {name: gradient.astype(dtype) for name, gradient in expected.items()}
    assert_close(actual, expected, max(TOLERANCES[dtype], 1e-10))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def tanh_gelu(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


# The op, its attributes, whether its gradient reads its result, and what it computes.
ACTIVATIONS = [
    ("relu", "", True, lambda x: np.maximum(x, 0)),
    ("sigmoid", "", True, sigmoid),
    ("tanh", "", True, np.tanh),
    ("silu", "", False, lambda x: x * sigmoid(x)),
    ("gelu", "", False, lambda x: x * (1 + np.vectorize(math.erf)(x / np.sqrt(2))) / 2),
    ("gelu", "{approximate = true}", False, tanh_gelu),
    ("softmax", "axis -1", True, lambda x: softmax(x, -1)),
    ("softmax", "axis 0", True, lambda x: softmax(x, 0)),
]


def activation_gradients(fuse, activations, dtype):
    t = tensor_type(["rows", 7], dtype)
    body = ""
    for i, (op, attributes, reads_result, _) in enumerate(activations):
        types = f"({t}) -> {t}" if op == "softmax" else t
        saved = f"%out{i}" if reads_result else "%x"
        body += f"""
        %out{i} = pd.{op} %x {attributes} : {types}
        %dx{i} = pd.{op}_grad {saved}, %g {attributes} : ({t}, {t}) -> {t}"""
    outputs = {f"dx{i}": t for i in range(len(activations))}
    return fuse.write(function({"x": t, "g": t}, outputs, body), ".mlir")


@pytest.mark.parametrize("dtype", FLOATS)
def test_activations(fuse, rng, dtype):
    x, g = (2 * random(rng, [5, 7])).astype(dtype), random(rng, [5, 7], dtype)
    actual = fuse.run(activation_gradients(fuse, ACTIVATIONS, dtype), {"x": x, "g": g})
    expected = {f"dx{i}": differentiate(case[3], x, g) for i, case in enumerate(ACTIVATIONS)}
    assert_gradients(actual, expected, dtype)


def test_activations_far_from_zero(fuse):
    x = np.array([[-3e38, -1e15, -200, 0, 200, 1e15, 3e38]], "f4")
    model = activation_gradients(fuse, ACTIVATIONS[:6], np.float32)
    actual = fuse.run(model, {"x": x, "g": np.ones_like(x)})
    ramp, bump = (x > 0).astype("f4"), (x == 0).astype("f4")
    slopes = [ramp, bump / 4, bump] + [ramp + bump / 2] * 3
    assert_close(actual, {f"dx{i}": slope for i, slope in enumerate(slopes)})


@pytest.mark.parametrize(
    ("dtype", "axis", "scaled"),
    [(dtype, -1, True) for dtype in FLOATS] + [(np.float64, 1, False), (np.float64, 0, True)],
)
def test_norms(fuse, rng, dtype, axis, scaled):
    shape = (2, 3, 5)
    axes, width = tuple(range(axis % 3, 3)), math.prod(shape[axis:])
    t = tensor_type(shape if axis == 0 else ["batch", 3, 5], dtype)
    w = tensor_type([width], dtype)
    operands = f"""%x, %g {"scale %scale" * scaled}
        {{epsilon = {EPSILON}, begin_norm_axis = {axis}}} : ({t}, {t}{f", {w}" * scaled})"""
    body = f"""
    %layer_x, %layer_scale, %layer_bias = pd.layer_norm_grad {operands} -> ({t}, {w}, {w})
    %rms_x, %rms_scale = pd.rms_norm_grad {operands} -> ({t}, {w})"""
    outputs = {"layer_x": t, "layer_scale": w, "layer_bias": w, "rms_x": t, "rms_scale": w}
    model = fuse.write(function({"x": t, "g": t, "scale": w}, outputs, body), ".mlir")
    x, g = random(rng, shape, dtype), random(rng, shape, dtype)
    scale = random(rng, [width], dtype) if scaled else np.ones(width, dtype)

    def gradient(centers, name):
        arguments = {"x": x, "scale": scale, "bias": np.zeros(width)}

        def norm(changed):
            x, scale, bias = (a.astype("f8") for a in (arguments | {name: changed}).values())
            x = x - centers * x.mean(axes, keepdims=True)
            x = x / np.sqrt((x * x).mean(axes, keepdims=True) + EPSILON)
            return x * scale.reshape(shape[axis:]) + bias.reshape(shape[axis:])

        return differentiate(norm, arguments[name], g)

    expected = {name: gradient("layer" in name, name.split("_")[1]) for name in outputs}
    assert_gradients(fuse.run(model, {"x": x, "g": g, "scale": scale}), expected, dtype)


def embedding_gradient(fuse, ids_shape, table_shape, dtype=np.float32):
    ids, table = tensor_type(ids_shape, np.int32), tensor_type(table_shape, dtype)
    g = tensor_type([*ids_shape, table_shape[1]], dtype)
    body = f"%table = pd.embedding_grad %ids, %g : ({ids}, {g}) -> {table}"
    return fuse.write(function({"ids": ids, "g": g}, {"table": table}, body), ".mlir")


@pytest.mark.parametrize(
    ("dtype", "ids_shape", "width"),
    [(dtype, ["batch", 9], 130) for dtype in FLOATS]
    + [(np.float32, [], 1), (np.float32, ["batch"], "width")],
)
def test_embedding_adds_in_order(fuse, rng, dtype, ids_shape, width):
    model = embedding_gradient(fuse, ids_shape, [11, width], dtype)
    shape = [{"batch": 4, "width": 70}.get(size, size) for size in [*ids_shape, width]]
    ids, g = rng.integers(-3, 5, shape[:-1], np.int32), random(rng, shape, dtype)
    table = np.zeros([11, shape[-1]], "f8" if dtype == np.float64 else "f4")
    np.add.at(table, ids, g.astype(table.dtype))
    actual = fuse.run(model, {"ids": ids, "g": g})
    assert_close(actual, {"table": table.astype(dtype)}, rtol=0)


def test_embedding_starts_from_zero_in_each_run(fuse):
    inputs = {"ids": np.array([1, 1], "i4"), "g": np.ones([2, 1], "f4")}
    actual = fuse.run(embedding_gradient(fuse, [2], [3, 1]), inputs, "--repeat", 2)
    assert_close(actual, {"table": np.array([[0], [2], [0]], "f4")})


@pytest.mark.parametrize("wrong", [3, -4])
def test_embedding_id_out_of_range(fuse, wrong):
    inputs = {"ids": np.array([0, wrong], "i4"), "g": np.ones([2, 4], "f4")}
    error = fuse.run_error(embedding_gradient(fuse, [2], [3, 4]), inputs)
    assert "an index is out of range for size 3" in error

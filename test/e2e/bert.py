"""A small BERT in the spellings of several exporters, and what it computes."""

import dataclasses
import math

import ml_dtypes
import numpy as np
from graph import Graph

EPSILON = 2.0**-14
erf = np.vectorize(math.erf, otypes=[np.float64])


def gelu(x):
    return 0.5 * x * (1 + erf(x / math.sqrt(2)))


def tanh_gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def softmax(x, axis=-1):
    with np.errstate(invalid="ignore"):
        exp = np.exp(x - x.max(axis, keepdims=True))
    return exp / exp.sum(axis, keepdims=True)


def normalize(x, epsilon=EPSILON):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + epsilon)


@dataclasses.dataclass
class Bert:
    # LayerNormalization and Gelu nodes, in place of their decompositions.
    fused_ops: bool = True
    # "Div" or "Mul" on the scores, or "split": PyTorch's scaled_dot_product_attention, which
    # scales queries and keys, masks with -inf and replaces NaN.
    scale: str = "Div"
    dtype: type = np.float32
    layers: int = 2
    heads: int = 2
    head_size: int = 16
    vocabulary: int = 50
    positions: int = 40

    def __post_init__(self):
        self.width = self.heads * self.head_size
        self.lowest = float(ml_dtypes.finfo(self.dtype).min)
        self.rng = np.random.default_rng(1)
        self.weights = {}
        self.graph = g = Graph(self.dtype)
        ids = g.input("input_ids", ["batch", "sequence"], np.int64)
        mask = g.input("attention_mask", ["batch", "sequence"], np.int64)

        positions = g.Slice(np.arange(self.positions)[None], [0], g.size(ids, 1), [1])
        x = g.Add(
            g.Gather(self.add_weight("words", [self.vocabulary, self.width]), ids),
            g.Gather(self.add_weight("positions", [self.positions, self.width]), positions),
        )
        x = self.add_norm("embedding", x)
        mask = g.Unsqueeze(mask, [1, 2])
        if self.scale == "split":
            bias = g.Where(g.cast(mask, bool), 0.0, -math.inf)
        else:
            bias = g.Mul(g.Sub(1.0, g.cast(mask, self.dtype)), self.lowest)
        for i in range(self.layers):
            x = self.add_norm(f"{i}.first", g.Add(self.add_attention(i, x, bias), x))
            up = self.add_gelu(self.add_linear(f"{i}.up", x, widen=2))
            x = self.add_norm(f"{i}.second", g.Add(self.add_linear(f"{i}.down", up, narrow=2), x))
        g.output(g.Identity(x, name="hidden"))

    def add_weight(self, name, shape, deviation=1.0, mean=0.0):
        array = self.rng.normal(mean, deviation, shape).astype(self.dtype)
        self.weights[name] = array.astype(np.float64)
        return self.graph.constant(array, name)

    def add_linear(self, name, x, widen=1, narrow=1):
        rows, columns = self.width * narrow, self.width * widen
        product = self.graph.MatMul(x, self.add_weight(f"{name}.w", [rows, columns], rows**-0.5))
        return self.graph.Add(self.add_weight(f"{name}.b", [columns], 0.2), product)

    def add_norm(self, name, x):
        g = self.graph
        scale = self.add_weight(f"{name}.w", [self.width], 0.1, mean=1)
        bias = self.add_weight(f"{name}.b", [self.width], 0.2)
        if self.fused_ops:
            return g.LayerNormalization(x, scale, bias, epsilon=EPSILON)
        centered = g.Sub(x, g.ReduceMean(x, [-1]))
        deviation = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centered, 2.0), [-1]), EPSILON))
        return g.Add(g.Mul(g.Div(centered, deviation), scale), bias)

    def add_gelu(self, x):
        g = self.graph
        if self.fused_ops:
            return g.Gelu(x)
        return g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, math.sqrt(2))), 1.0)), 0.5)

    def add_attention(self, layer, x, bias):
        g = self.graph

        def reshape(value, *rest):
            return g.Reshape(value, g.Concat(g.size(value, 0), g.size(value, 1), rest, axis=0))

        def project(name, perm):
            linear = self.add_linear(f"{layer}.{name}", x)
            return g.Transpose(reshape(linear, self.heads, self.head_size), perm=perm)

        q, v = project("q", [0, 2, 1, 3]), project("v", [0, 2, 1, 3])
        k = project("k", [0, 2, 3, 1])
        if self.scale == "split":
            root = self.head_size**-0.25
            weights = g.Softmax(g.Add(g.MatMul(g.Mul(q, root), g.Mul(k, root)), bias))
            weights = g.Where(g.IsNaN(weights), 0.0, weights)
        else:
            factor = self.head_size ** (0.5 if self.scale == "Div" else -0.5)
            weights = g.Softmax(g.Add(g.node(self.scale, g.MatMul(q, k), factor), bias))
        mixed = g.Transpose(g.MatMul(weights, v), perm=[0, 2, 1, 3])
        return self.add_linear(f"{layer}.out", reshape(mixed, self.width))

    def feed(self, rng, batch=4, sequence=9):
        """The rows are padded on the right, on the left, not at all, and wholly."""
        place = np.arange(sequence)
        rows = [place <= sequence // 2, place >= sequence // 2, place >= 0, place < 0]
        return {
            "input_ids": rng.integers(0, self.vocabulary, (batch, sequence)),
            "attention_mask": np.array([rows[i % 4] for i in range(batch)], np.int64),
        }

    def expected(self, inputs):
        """Computed in f64, and rounded once."""
        w = self.weights
        batch, sequence = inputs["input_ids"].shape
        hidden = -math.inf if self.scale == "split" else self.lowest
        bias = np.where(inputs["attention_mask"][:, None, None], 0, hidden)

        def linear(name, x):
            return x @ w[f"{name}.w"] + w[f"{name}.b"]

        def norm(name, x):
            return normalize(x) * w[f"{name}.w"] + w[f"{name}.b"]

        x = norm("embedding", w["words"][inputs["input_ids"]] + w["positions"][:sequence])
        for i in range(self.layers):
            q, k, v = (
                linear(f"{i}.{n}", x).reshape(batch, sequence, self.heads, -1) for n in "qkv"
            )
            scores = np.einsum("bqhd,bkhd->bhqk", q, k) / math.sqrt(self.head_size)
            mixed = np.einsum("bhqk,bkhd->bqhd", np.nan_to_num(softmax(scores + bias)), v)
            x = norm(f"{i}.first", linear(f"{i}.out", mixed.reshape(x.shape)) + x)
            x = norm(f"{i}.second", linear(f"{i}.down", gelu(linear(f"{i}.up", x))) + x)
        return {"hidden": x.astype(self.dtype)}

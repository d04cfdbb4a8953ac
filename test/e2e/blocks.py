"""Attention blocks in their usual spellings, and the check that they all share."""

import re
from collections import Counter

import numpy as np
from graph import Graph, random
from harness import assert_close

BLOCK_OPS = [
    "attention_with_past",
    "fused_gate_attention",
    "fused_attention",
    "flash_multihead_matmul",
]
BLOCK_RULES = "AttentionWithPast,GateAttention,FusedAttention,FlashMultiheadMatmul"
SWAP = [0, 2, 1, 3]
# The width of a model, and the number and size of its heads. The first is not their product.
E, H, D = 12, 2, 4
N = H * D


class Block(Graph):
    """Queries, keys and values are [batch, heads, sequence, head size]."""

    def __init__(self, dtype=np.float32, shape=("batch", "seq", E)):
        super().__init__(dtype)
        self.rng = np.random.default_rng(1)
        self.x = self.input("x", list(shape))

    def weight(self, *shape):
        return self.constant((random(self.rng, shape) / 3).astype(self.dtype))

    def linear(self, x, inputs, outputs, bias=True, transposed=False):
        w = self.Transpose(self.weight(outputs, inputs)) if transposed else None
        product = self.MatMul(x, w or self.weight(inputs, outputs))
        return self.Add(self.weight(outputs), product) if bias else product

    def norm(self, x, bias=True):
        return self.LayerNormalization(x, self.weight(E), *([self.weight(E)] * bias), epsilon=0.01)

    def thirds(self, x, axis):
        return self.Split(x, axis=axis, num_outputs=3, results=3)

    def swap(self, x):
        return self.Transpose(x, perm=SWAP)

    def heads(self, x, heads=H):
        return self.swap(self.Reshape(x, [0, 0, heads, -1]))

    def join(self, x):
        return self.Reshape(self.swap(x), [0, 0, -1])

    def qkv(self, x, spelling="columns", bias=True):
        if spelling in ("apart", "no key bias", "mixed layouts"):
            biases = [bias, bias and spelling != "no key bias", bias]
            layouts = [spelling == "mixed layouts", False, False]
            return [
                self.heads(self.linear(x, E, N, *options))
                for options in zip(biases, layouts, strict=True)
            ]
        if spelling == "einsum":
            parts = [self.Einsum(x, self.weight(E, H, D), equation="bse,ehd->bshd") for _ in "qkv"]
            return [self.swap(self.Add(p, self.weight(H, D)) if bias else p) for p in parts]
        packed = self.linear(x, E, 3 * N, bias, transposed=spelling == "transposed")
        match spelling:
            case "columns" | "transposed":
                return [self.heads(part) for part in self.thirds(packed, -1)]
            case "heads":
                return self.thirds(self.heads(packed, 3 * H), 1)
            case "heads, split first":
                parts = self.thirds(self.Reshape(packed, [0, 0, 3 * H, D]), 2)
                return [self.swap(part) for part in parts]
            case "stack":
                stack = self.Transpose(self.Reshape(packed, [0, 0, 3, H, D]), perm=[2, 0, 3, 1, 4])
                return [self.Gather(stack, index) for index in (0, 1, -1)]
            case "stack in the middle":
                stack = self.Transpose(self.Reshape(packed, [0, 0, 3, H, D]), perm=[0, 3, 2, 1, 4])
                return [self.Squeeze(part, [2]) for part in self.thirds(stack, 2)]
            case "interleaved":
                return self.thirds(self.heads(packed), -1)
            case "interleaved stack":
                stack = self.Reshape(packed, [0, 0, H, 3, D])
                return [self.swap(self.Gather(stack, index, axis=3)) for index in range(3)]
        raise ValueError(spelling)

    def scores(self, q, k):
        return self.MatMul(q, self.Transpose(k, perm=[0, 1, 3, 2]))

    def attend(self, q, k, v, mask=None, scale=D**-0.5):
        scores = self.Mul(self.scores(q, k), scale)
        return self.join(self.MatMul(self.Softmax(self.Add(scores, mask) if mask else scores), v))

    def sample(self, rng):
        sizes = {"batch": 2, "seq": 5, "past": 3, "total": 8, "rows": 3, "keys": 4, "beams": 2}
        return self.feed(rng, **sizes)


def count_steps(fuse, path, fusion):
    """The kernel calls and loops of a run. Those of the init step have static sizes."""
    text = fuse.call("fuse-opt", fusion, "--fuse-select-kernels", path)
    return Counter(re.findall(r"(fuse\.call|linalg\.generic) .*#pd\.dims", text))


def check(fuse, g, inputs, *expected, tolerance=None):
    """The graph must form just these block ops, at no cost, and still agree with onnxruntime.

    Returns the line of each op.
    """
    path = fuse.translate(g)
    fused = fuse.fused_text(path)
    found = re.findall(rf"pd\.({'|'.join(BLOCK_OPS)}) (.*)", fused)
    assert [name for name, _ in found] == list(expected)
    if expected and fuse.device == "cpu":
        without = count_steps(fuse, path, f"--fuse=disable={BLOCK_RULES}")
        assert without["fuse.call"] and count_steps(fuse, path, "--fuse") <= without
    # Stored IR must run too, and without any more fusion.
    actual = fuse.run(fuse.write(fused, ".mlir"), inputs, "--no-fuse")
    assert_close(actual, g.expected(inputs), tolerance)
    return [line for _, line in found]

"""`pd.fused_gate_attention`, from einsums and from matrix products."""

import pytest
from blocks import Block, D, E, H, N, check

GATE = "fused_gate_attention"
SWAP = [0, 1, 3, 2, 4]


class Evoformer(Block):
    """Heads are [batch, rows, sequence, heads, head size]."""

    def __init__(self, spelling):
        super().__init__(shape=("batch", "rows", "seq", E))
        self.spelling = spelling

    def project(self, x, width=E, bias=False):
        if self.spelling == "einsum":
            heads = self.Einsum(x, self.weight(width, H, D), equation="nbqa,ahc->nbqhc")
        elif self.spelling == "flattened":
            rows = self.MatMul(self.Reshape(x, [-1, width]), self.weight(width, N))
            heads = self.Reshape(rows, self.Concat(self.Shape(x, end=3), [H, D], axis=0))
        else:
            return self.Reshape(self.linear(x, width, N, bias, transposed=True), [0, 0, 0, H, D])
        return self.Add(heads, self.weight(H, D)) if bias else heads

    def swap(self, x):
        return self.Transpose(x, perm=SWAP)

    def mix(self, key, width, addends):
        q = self.Mul(self.project(self.x), D**-0.5)
        k, v = self.project(key, width), self.project(key, width)
        if self.spelling == "einsum":
            scores = self.Einsum(q, k, equation="nbqhc,nbkhc->nbhqk")
        else:
            scores = self.MatMul(self.swap(q), self.Transpose(k, perm=[0, 1, 3, 4, 2]))
        for addend in addends:
            scores = self.Add(scores, addend)
        if self.spelling == "einsum":
            return self.Einsum(self.Softmax(scores), v, equation="nbhqk,nbkhc->nbqhc")
        return self.swap(self.MatMul(self.Softmax(scores), self.swap(v)))

    def gate(self, mixed, bias=True):
        if self.spelling == "rows":
            gate = self.Sigmoid(self.linear(self.x, E, N, bias))
            return self.Mul(gate, self.Reshape(mixed, [0, 0, 0, N]))
        if self.spelling == "heads first":
            gate = self.Sigmoid(self.swap(self.project(self.x, bias=bias)))
            return self.swap(self.Mul(self.swap(mixed), gate))
        return self.Mul(mixed, self.Sigmoid(self.project(self.x, bias=bias)))

    def finish(self, heads, width=E):
        if self.spelling == "einsum":
            out = self.Einsum(heads, self.weight(H, D, width), equation="nbqhc,hco->nbqo")
        elif self.spelling == "flattened":
            rows = self.MatMul(self.Reshape(heads, [-1, N]), self.weight(N, width))
            out = self.Reshape(rows, self.Concat(self.Shape(heads, end=3), [width], axis=0))
        else:
            out = self.MatMul(self.Reshape(heads, [0, 0, 0, N]), self.weight(N, width))
        return self.output(self.Add(out, self.weight(width)))

    def mask(self, keys="seq"):
        return self.input("mask", ["batch", "rows", 1, 1, keys])

    def pair(self, keys="seq"):
        return self.Unsqueeze(self.input("pair", ["batch", H, "seq", keys]), [1])


@pytest.mark.parametrize("spelling", ["einsum", "matmul", "flattened", "rows", "heads first"])
def test_row_attention(fuse, rng, spelling):
    g = Evoformer(spelling)
    g.finish(g.gate(g.mix(g.x, E, [g.mask(), g.pair()])))
    (op,) = check(fuse, g, g.sample(rng), GATE)
    assert "merge_qkv = true" in op and "has_gating = true" in op and "pair_bias" in op


@pytest.mark.parametrize("spelling", ["einsum", "matmul"])
@pytest.mark.parametrize(("keys", "width"), [("seq", E), ("keys", 6)])
def test_only_the_query_itself_merges(fuse, rng, spelling, keys, width):
    g = Evoformer(spelling)
    key = g.input("key", ["batch", "rows", keys, width])
    g.finish(g.gate(g.mix(key, width, [g.mask(keys), g.pair(keys)]), bias=width == E))
    (op,) = check(fuse, g, g.sample(rng), GATE)
    assert "merge_qkv = false" in op


@pytest.mark.parametrize("masked", [False, True])
def test_no_gate_and_another_output_width(fuse, rng, masked):
    g = Evoformer("einsum")
    g.finish(g.mix(g.x, E, [g.mask()] if masked else []), width=7)
    (op,) = check(fuse, g, g.sample(rng), GATE)
    assert "has_gating = false" in op


def test_padding_that_hides_a_whole_row(fuse, rng):
    g = Evoformer("einsum")
    g.finish(g.gate(g.mix(g.x, E, [g.Mul(g.Sub(g.mask(), 1.0), 1e9), g.pair()])))
    inputs = g.sample(rng)
    inputs["mask"] = (inputs["mask"] > -0.5).astype("f4")
    inputs["mask"][1, 2] = 0
    check(fuse, g, inputs, GATE)


def test_a_bias_for_each_row_is_no_pair_bias(fuse, rng):
    g = Evoformer("einsum")
    bias = g.input("bias", ["batch", "rows", H, "seq", "seq"])
    g.finish(g.gate(g.mix(g.x, E, [g.mask(), bias])))
    (op,) = check(fuse, g, g.sample(rng), GATE)
    assert "pair_bias" not in op


def test_a_gate_from_another_input_stays_outside(fuse, rng):
    g = Evoformer("einsum")
    gate = g.Sigmoid(g.project(g.input("other", ["batch", "rows", "seq", E]), bias=True))
    g.finish(g.Mul(g.mix(g.x, E, [g.mask()]), gate))
    check(fuse, g, g.sample(rng), "flash_multihead_matmul")

"""`pd.fused_attention` and `pd.flash_multihead_matmul`: what forms them, and what must not."""

import numpy as np
import pytest
from blocks import Block, D, E, H, N, check
from graph import random
from harness import assert_close

FUSED, MULTIHEAD = "fused_attention", "flash_multihead_matmul"


def layer(g, x, spelling="columns", bias=True, **options):
    return g.linear(g.attend(*g.qkv(x, spelling, bias), **options), N, E, bias)


@pytest.mark.parametrize(
    "spelling",
    [
        "apart",
        "no key bias",
        "mixed layouts",
        "einsum",
        "columns",
        "transposed",
        "heads",
        "heads, split first",
        "stack",
        "stack in the middle",
        "interleaved",
        "interleaved stack",
    ],
)
def test_projections(fuse, rng, spelling):
    g = Block()
    mask = g.input("mask", ["batch", 1, 1, "seq"])
    g.output(g.Add(g.x, layer(g, g.norm(g.x), spelling, mask=mask, scale=0.9)))
    (op,) = check(fuse, g, g.sample(rng), FUSED)
    assert "pre_layer_norm" in op and "add_residual" in op and "num_heads = 2" in op


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("post", [False, True])
def test_stacked_layers_keep_their_residual_norms(fuse, rng, post, bias):
    """`check` would count a sum that no longer joins the norm beyond a block's border."""
    g = Block()
    x = g.Add(g.x, g.input("positions", ["batch", "seq", E]))
    for _ in range(2):
        x = g.Add(layer(g, x if post else g.norm(x, bias), "apart", bias), x)
        x = g.norm(x, bias) if post else x
    g.output(x if post else g.norm(x))
    for op in check(fuse, g, g.sample(rng), FUSED, FUSED):
        assert ("post_layer_norm" if post else "pre_layer_norm") in op


@pytest.mark.parametrize("weights_needed", [False, True])
def test_pytorch_multihead_attention(fuse, rng, weights_needed):
    g = Block()
    mask = g.input("mask", ["seq", "seq"])
    batch, seq = g.size(g.x, 0), g.size(g.x, 1)
    packed = g.linear(g.Transpose(g.x, perm=[1, 0, 2]), E, 3 * N, transposed=True)
    split = g.Unsqueeze(g.Reshape(packed, [0, 0, 3, N]), [0])
    stack = g.Squeeze(g.Transpose(split, perm=[3, 1, 2, 0, 4]), [3])
    q, k, v = [
        g.Transpose(g.Reshape(g.Gather(stack, index), [0, -1, D]), perm=[1, 0, 2])
        for index in range(3)
    ]
    if weights_needed:
        weights = g.Softmax(g.Add(g.MatMul(q, g.Transpose(k, perm=[0, 2, 1])), mask))
        mixed = g.Transpose(g.MatMul(weights, v), perm=[1, 0, 2])
    else:
        q, k, v = [g.Reshape(x, g.Concat(batch, [H], seq, [D], axis=0)) for x in (q, k, v)]
        weights = g.Softmax(g.Add(g.scores(q, k), mask))
        mixed = g.Transpose(g.MatMul(weights, v), perm=[2, 0, 1, 3])
    rows = g.linear(g.Reshape(mixed, [-1, N]), N, E, transposed=True)
    g.output(g.Transpose(g.Reshape(rows, g.Concat(seq, batch, [E], axis=0)), perm=[1, 0, 2]))
    check(fuse, g, g.sample(rng), FUSED)


def test_replacing_mask_and_nan_guard(fuse, rng):
    g = Block()
    q, k, v = g.qkv(g.x)
    seen = g.input("seen", ["batch", 1, "seq", "seq"], np.bool_)
    weights = g.Softmax(g.Where(seen, g.scores(q, k), -np.inf))
    g.output(g.linear(g.join(g.MatMul(g.Where(g.IsNaN(weights), 0.0, weights), v)), N, E))
    inputs = g.sample(rng)
    inputs["seen"][0, 0, 1] = False
    (op,) = check(fuse, g, inputs, FUSED)
    assert "nan_guard" in op and "!pd.mask" in op


@pytest.mark.parametrize(
    ("shown", "formed"),
    [("norm", [FUSED]), ("branch", [FUSED]), ("joined", []), ("keys", [])],
)
def test_intermediate_is_also_an_output(fuse, rng, shown, formed):
    g = Block()
    values = {"norm": g.norm(g.x)}
    q, values["keys"], v = g.qkv(values["norm"])
    values["joined"] = g.attend(q, values["keys"], v)
    values["branch"] = g.linear(values["joined"], N, E)
    g.output(g.Add(values["branch"], g.x), values[shown])
    check(fuse, g, g.sample(rng), *formed)


@pytest.mark.parametrize(
    "twist",
    ["order", "shifted scale", "no transpose", "softmax axis", "head sizes", "bias on rows"],
)
def test_lookalikes_form_no_block(fuse, rng, twist):
    """The sequence is as long as the heads are wide, so no shape gives these away."""
    g = Block(shape=("batch", D, E))
    packed = g.MatMul(g.x, g.weight(E, 3 * N))
    packed = g.Add(packed, g.weight(D, 1) if twist == "bias on rows" else g.weight(3 * N))
    parts = g.thirds(packed, 2)
    q, k, v = [g.heads(part) for part in parts]
    match twist:
        case "order":
            k, v = v, k
        case "shifted scale":
            q = g.Add(g.Mul(q, 0.5), 0.25)
        case "no transpose":
            k = g.Reshape(parts[1], [0, H, D, D])
        case "head sizes":
            v = g.Transpose(g.Reshape(parts[2], [0, 0, D, H]), perm=[0, 3, 1, 2])
    weights = g.Softmax(g.scores(q, k), axis=2 if twist == "softmax axis" else 3)
    g.output(g.linear(g.join(g.MatMul(weights, v)), N, E))
    check(fuse, g, g.sample(rng))


def test_other_norms_and_sums_stay_outside(fuse, rng):
    g = Block(shape=("batch", 1, E))
    before = g.LayerNormalization(g.x, g.weight(1, E), axis=1)
    g.output(g.norm(g.Add(layer(g, before), g.input("other", ["batch", 1, E]))))
    (op,) = check(fuse, g, g.sample(rng), FUSED)
    assert "layer_norm" not in op and "add_residual" not in op


def multihead(g, x, weights, heads=H, **options):
    return g.attend(*[g.heads(g.MatMul(x, w), heads) for w in weights], **options)


def lora(g, name, inputs):
    down, up = g.input(f"{name}_down", [inputs, 2]), g.input(f"{name}_up", [2, N])
    return g.Add(g.weight(inputs, N), g.Mul(g.MatMul(down, up), 0.1))


@pytest.mark.parametrize("adapted", [0, 1])
def test_each_layer_decides_whether_to_pack(fuse, rng, adapted):
    g = Block()
    x = g.x
    for number, inputs in enumerate([E, N]):
        weights = [g.weight(inputs, N) for _ in "qkv"]
        if number == adapted:
            weights[2] = lora(g, "v", inputs)
        x = multihead(g, x, weights, heads=H * (number + 1), scale=0.3 + number)
    ops = check(fuse, g.output(x), g.sample(rng), MULTIHEAD, MULTIHEAD)
    assert ["qkv" in op for op in ops] == [adapted != 0, adapted != 1]


def test_lora_weights_change_between_runs(fuse, rng):
    g = Block()
    g.output(g.linear(multihead(g, g.x, [lora(g, name, E) for name in "qkv"]), N, E))
    check(fuse, g, g.sample(rng), MULTIHEAD)
    fuse.check(g, [g.sample(rng), g.sample(rng)])


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_shared_weights_stay_intact(fuse, rng, dtype):
    g = Block(dtype, ("batch", "seq", N))
    wq, wk = g.weight(N, N), g.weight(N, N)
    mask = g.input("mask", ["seq", "seq"])
    first = multihead(g, g.x, [wq, wk, wk], mask=mask)
    g.output(multihead(g, first, [wk, wq, wq]), g.MatMul(g.input("y", ["rows", N]), wq))
    for op in check(fuse, g, g.sample(rng), MULTIHEAD, MULTIHEAD):
        assert "qkv" in op


def test_cross_attention_is_not_self_attention(fuse, rng):
    g = Block()
    memory = g.input("memory", ["batch", "seq", E])
    g.output(g.attend(*[g.heads(g.linear(x, E, N, bias=False)) for x in (g.x, memory, memory)]))
    check(fuse, g, g.sample(rng))


DROPOUTS = """
!x = tensor<?x?x8xf32, #pd.dims<batch, seq, 8>>
func.func @main(%x: !x {pd.name = "x"}, %w: tensor<8x24xf32> {pd.name = "w"},
                %o: tensor<8x8xf32> {pd.name = "o"}, %b: tensor<8xf32> {pd.name = "b"})
    -> (!x {pd.name = "y"}) {
  %0 = pd.fused_attention %x qkv %w out %o plus %b {
    num_heads = 2, scale = 0.5, add_residual = true, pre_layer_norm = true, is_test = true,
    attn_dropout_rate = 0.25, attn_dropout_implementation = "MODE",
    dropout_rate = 0.5, dropout_implementation = "MODE"
  } : (!x, tensor<8x24xf32>, tensor<8x8xf32>, tensor<8xf32>) -> !x
  %1 = pd.dropout %0 {p = 0.125, is_test = true, mode = "MODE"} : !x
  return %1 : !x
}
"""


@pytest.mark.parametrize(
    ("mode", "kept"), [("upscale_in_train", [1, 1, 1]), ("downgrade_in_infer", [0.75, 0.5, 0.875])]
)
def test_dropouts_in_inference(fuse, rng, mode, kept):
    g = Block(shape=("batch", "seq", N))
    w, o, b = g.input("w", [N, 3 * N]), g.input("o", [N, N]), g.input("b", [N])
    normal = g.LayerNormalization(g.x, np.ones(N, np.float32))
    q, k, v = [g.heads(part) for part in g.thirds(g.MatMul(normal, w), 2)]
    weights = g.Mul(g.Softmax(g.Mul(g.scores(q, k), 0.5)), float(kept[0]))
    branch = g.Mul(g.Add(g.MatMul(g.join(g.MatMul(weights, v)), o), b), float(kept[1]))
    g.output(g.Mul(g.Add(g.x, branch), float(kept[2]), name="y"))
    inputs = g.sample(rng) | {"w": random(rng, [N, 3 * N]) / 3}
    model = fuse.write(DROPOUTS.replace("MODE", mode), ".mlir")
    for options in ([], ["--no-fuse"]):
        assert_close(fuse.run(model, inputs, *options), g.expected(inputs))

"""`pd.attention_with_past`: what forms it, and what must not."""

import numpy as np
import pytest
from blocks import Block, D, E, H, N, check
from harness import assert_close

PAST = "attention_with_past"
CACHE = ["batch", H, "past", D]


def unstack(g, past, spelling="Split"):
    if spelling == "Gather":
        return [g.Gather(past, index) for index in (0, 1)]
    return [g.Squeeze(half, [0]) for half in g.Split(past, axis=0, num_outputs=2, results=2)]


def stack(g, *halves):
    return g.Concat(*[g.Unsqueeze(half, [0]) for half in halves], axis=0)


def append(g, pasts, fresh, axis=-2):
    return [g.Concat(past, new, axis=axis) for past, new in zip(pasts, fresh, strict=True)]


def is_stacked(op):
    return op.count("#pd.dims<2, ") == 2


@pytest.mark.parametrize("spelling", ["columns", "apart", "heads", "interleaved"])
def test_separate_caches(fuse, rng, spelling):
    g = Block()
    q, *fresh = g.qkv(g.x, spelling)
    k, v = append(g, [g.input(name, CACHE) for name in "kv"], fresh)
    mask = g.input("mask", ["batch", 1, 1, "total"])
    g.output(g.linear(g.attend(q, k, v, mask), N, E), k, v)
    check(fuse, g, g.sample(rng), PAST)


@pytest.mark.parametrize("spelling", ["Split", "Gather", "beams", "transposed keys"])
def test_stacked_cache(fuse, rng, spelling):
    g = Block()
    q, k, v = g.qkv(g.x)
    if spelling == "beams":
        beams = g.input("beams", ["batch"], np.int64)
        past = g.Gather(g.input("past", [2, "beams", *CACHE[1:]]), beams, axis=1)
    else:
        past = g.input("past", [2, *CACHE])
    past_k, past_v = unstack(g, past, spelling)
    v = g.Concat(past_v, v, axis=2)
    if spelling == "transposed keys":
        columns = g.Concat(*[g.Transpose(x, perm=[0, 1, 3, 2]) for x in (past_k, k)], axis=-1)
        k, scores = g.Transpose(columns, perm=[0, 1, 3, 2]), g.MatMul(q, columns)
    else:
        k = g.Concat(past_k, k, axis=2)
        scores = g.scores(q, k)
    g.output(g.join(g.MatMul(g.Softmax(g.Div(scores, 2.0)), v)), stack(g, k, v))
    inputs = g.sample(rng) | ({"beams": np.array([1, 0])} if spelling == "beams" else {})
    (op,) = check(fuse, g, inputs, PAST)
    assert is_stacked(op)


@pytest.mark.parametrize("layout", ["BSHD", "stacked BSHD", "BSN", "BHSD, joined as BSHD"])
def test_cache_joined_before_the_heads_move(fuse, rng, layout):
    g = Block()
    q, *fresh = g.thirds(g.linear(g.x, E, 3 * N, bias=False), 2)
    if layout == "BSN":
        present = append(g, [g.input(name, ["batch", "past", N]) for name in "kv"], fresh, 1)
        k, v = map(g.heads, present)
    else:
        if layout == "BSHD":
            pasts = [g.input(name, ["batch", "past", H, D]) for name in "kv"]
        elif layout == "stacked BSHD":
            pasts = unstack(g, g.input("past", [2, "batch", "past", H, D]))
        else:
            pasts = [g.swap(g.input(name, CACHE)) for name in "kv"]
        present = append(g, pasts, [g.Reshape(x, [0, 0, H, D]) for x in fresh], 1)
        k, v = map(g.swap, present)
        if layout != "BSHD":
            present = [stack(g, *present)] if layout == "stacked BSHD" else [k, v]
    g.output(g.attend(g.heads(q), k, v), *present)
    check(fuse, g, g.sample(rng), PAST)


def megatron(g, x, inputs, heads, past, mask, hidden):
    """The scale is split between Q and K, and the mask replaces a score with -`hidden`."""
    q, *fresh = [g.heads(part, heads) for part in g.thirds(g.linear(x, inputs, 3 * N), 2)]
    k, v = append(g, unstack(g, past), fresh)
    root = (N / heads) ** 0.25
    scores = g.MatMul(g.Div(q, root), g.Div(g.Transpose(k, perm=[0, 1, 3, 2]), root))
    total = g.size(scores, 3)
    seen = g.Slice(g.Slice(mask, g.Sub(total, g.size(x, 1)), total, [2]), [0], total, [3])
    masked = g.Sub(g.Mul(scores, seen), g.Mul(g.Sub(1.0, seen), hidden))
    return g.join(g.MatMul(g.Softmax(masked, axis=3), v)), stack(g, k, v)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_megatron_layers_keep_their_own_heads_and_masks(fuse, rng, dtype):
    g = Block(dtype)
    mask = g.input("mask", ["batch", 1, 10, 10])
    x, first = megatron(g, g.x, E, H, g.input("first", [2, *CACHE]), mask, 3.0)
    x, second = megatron(g, x, N, 1, g.input("second", [2, "batch", 1, "past", N]), mask, 1e4)
    inputs = g.output(x, first, second).sample(rng)
    inputs["mask"] = np.tril(np.ones((2, 1, 10, 10), dtype))
    # A wholly hidden row is uniform, and a fraction scales its score.
    inputs["mask"][0, 0, 4] = 0
    inputs["mask"][1, 0, 5, 2] = 0.5
    ops = check(fuse, g, inputs, PAST, PAST)
    assert all(map(is_stacked, ops))
    assert "num_heads = 2" in ops[0] and "num_heads = 1" in ops[1]


def test_empty_past(fuse, rng):
    g = Block()
    q, *fresh = g.qkv(g.x)
    k, v = append(g, unstack(g, g.input("past", [2, *CACHE])), fresh)
    g.output(g.attend(q, k, v), stack(g, k, v))
    inputs = g.feed(rng, batch=2, seq=5, past=0)
    assert_close(fuse.run(g, inputs), g.expected(inputs))


@pytest.mark.parametrize("twist", ["past", "present", "present axis"])
def test_a_stack_in_another_order_stays_outside(fuse, rng, twist):
    g = Block()
    q, *fresh = g.qkv(g.x)
    pasts = unstack(g, g.input("past", [2, *CACHE]))
    k, v = append(g, pasts[::-1] if twist == "past" else pasts, fresh)
    if twist == "present axis":
        present = g.Concat(g.Unsqueeze(k, [1]), g.Unsqueeze(v, [1]), axis=1)
    else:
        present = stack(g, v, k) if twist == "present" else stack(g, k, v)
    (op,) = check(fuse, g.output(g.attend(q, k, v), present), g.sample(rng), PAST)
    assert not is_stacked(op)


@pytest.mark.parametrize("twist", ["prepended", "order", "more heads", "permutation"])
def test_lookalikes_form_no_block(fuse, rng, twist):
    g = Block(shape=("batch", H, E))
    pasts = [g.input(name, ["batch", H, H, D]) for name in "kv"]
    parts = g.thirds(g.linear(g.x, E, 3 * N), 2)
    q, *fresh = map(g.heads, parts)
    match twist:
        case "prepended":
            pasts, fresh = fresh, pasts
        case "order":
            fresh.reverse()
        case "more heads":
            q = g.Concat(q, q, axis=1)
        case "permutation":
            fresh[1] = g.Reshape(parts[2], [0, 0, H, D])
    k, v = append(g, pasts, fresh, 1 if twist == "more heads" else 2)
    check(fuse, g.output(g.attend(q, k, v), k, v), g.sample(rng))

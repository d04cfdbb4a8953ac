"""Dropout in training mode draws the masks that docs/dialect.md specifies."""

import numpy as np
import pytest
from graph import FLOATS, random
from harness import assert_close
from pd_text import function, tensor_type

UPSCALE, DOWNGRADE = 'mode = "upscale_in_train"', 'mode = "downgrade_in_infer"'

# Counter, key and result, from the known answers that the authors publish with Random123.
KNOWN_ANSWERS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


def philox(counter, key):
    for n in range(10):
        high0, low0 = divmod(counter[0] * 0xD2511F53, 2**32)
        high1, low1 = divmod(counter[2] * 0xCD9E8D57, 2**32)
        key0, key1 = (key[0] + n * 0x9E3779B9) % 2**32, (key[1] + n * 0xBB67AE85) % 2**32
        counter = [high1 ^ counter[1] ^ key0, low1, high0 ^ counter[3] ^ key1, low0]
    return counter


def draw_mask(shape, p, identity, seed=0, step=0):
    count, key = int(np.prod(shape)), [seed % 2**32, seed >> 32]
    words = [philox([block, 0, step, identity], key) for block in range(count // 4 + 1)]
    return np.ravel(words)[:count].reshape(shape) >= int(p * 2**32)


def dropouts(fuse, shape, attributes, dtype=np.float32):
    """For each text of attributes, a dropout of x and its gradient for the same x."""
    t, body, outputs = tensor_type(shape, dtype), "", {}
    for i, text in enumerate(attributes):
        body += f"""
        %y{i} = pd.dropout %x {{{text}}} : {t}
        %dx{i} = pd.dropout_grad %x {{{text}}} : {t}"""
        outputs |= {f"y{i}": t, f"dx{i}": t}
    return fuse.write(function({"x": t}, outputs, body), ".mlir")


def assert_dropouts(actual, expected, dtype=np.float32):
    named = {f"{stem}{i}": y.astype(dtype) for i, y in enumerate(expected) for stem in ("y", "dx")}
    assert_close(actual, named, atol=0)


@pytest.mark.host
@pytest.mark.parametrize(("counter", "key", "words"), KNOWN_ANSWERS)
def test_the_reference_is_philox(counter, key, words):
    assert philox(counter, key) == words


def test_every_bit_of_a_known_answer(fuse):
    """An element is kept at a rate that equals its word, and dropped at the next."""
    words = np.array(KNOWN_ANSWERS[0][2])
    limits = [int(word) + above for word in words for above in (0, 1)]
    model = dropouts(fuse, [4], [f"p = {limit / 2**32}, id = 0" for limit in limits])
    assert_dropouts(fuse.run(model, {"x": np.ones(4, "f4")}), [words >= n for n in limits])


@pytest.mark.parametrize("dtype", FLOATS)
def test_modes(fuse, rng, dtype):
    x = random(rng, [3, 5, 7], dtype).astype("f8")
    x[0, 0], x[0, 1] = np.inf, np.nan
    cases = {
        f"p = 0.25, id = 1, {UPSCALE}": np.where(draw_mask(x.shape, 0.25, 1), x / 0.75, 0),
        f"p = 0.25, id = 4294967295, {DOWNGRADE}": np.where(
            draw_mask(x.shape, 0.25, 2**32 - 1), x, 0
        ),
        f"p = 0.25, id = 2, is_test = true, {UPSCALE}": x,
        f"p = 0.25, id = 3, is_test = true, {DOWNGRADE}": x * 0.75,
    }
    for mode in (UPSCALE, DOWNGRADE):
        cases |= {f"p = 0.0, id = 4, {mode}": x, f"p = 1.0, id = 5, {mode}": np.zeros_like(x)}
    model = dropouts(fuse, ["batch", "rows", 7], cases, dtype)
    for options in ([], ["--no-fuse"]):
        assert_dropouts(fuse.run(model, {"x": x.astype(dtype)}, *options), cases.values(), dtype)


def test_rate_and_independence(fuse):
    count, p = 20000, 0.1
    model = dropouts(fuse, ["n"], [f"p = {p}, id = {identity}" for identity in (0, 1)])
    outputs = fuse.run(model, {"x": np.ones(count, "f4")})
    first, second = outputs["y0"] == 0, outputs["y1"] == 0
    for dropped, rate in [(first, p), (second, p), (first & second, p * p)]:
        assert abs(dropped.mean() - rate) < 4 * np.sqrt(rate * (1 - rate) / count)


def test_masks_follow_the_seed_and_the_step(fuse):
    cases = ["id = 7", "id = 8", "fix_seed = true, seed = 42"]
    program, inputs = fuse.compile(dropouts(fuse, [99], cases)), {"x": np.ones(99, "f4")}

    def masks(seed, step):
        fresh = [draw_mask([99], 0.5, identity, seed, step) for identity in (7, 8)]
        return [*fresh, draw_mask([99], 0.5, 0, seed=42)]

    for seed in (1, 0xFEDCBA9876543210):
        assert_dropouts(fuse.run(program, inputs, "--seed", seed), masks(seed, 0))
        assert_dropouts(fuse.run(program, inputs, "--repeat", 2, "--seed", seed), masks(seed, 3))


def test_a_constant_is_dropped_anew_in_each_run(fuse):
    t = tensor_type([99])
    body = f"""
    %ones = pd.full 1.0 : {t}
    %mask = pd.dropout %ones {{id = 0}} : {t}
    %y = pd.multiply %x, %mask : ({t}, {t}) -> {t}"""
    model = fuse.write(function({"x": t}, {"y": t}, body), ".mlir")
    actual = fuse.run(model, {"x": np.ones(99, "f4")}, "--repeat", 1)
    assert_close(actual, {"y": draw_mask([99], 0.5, 0, step=2).astype("f4")})


def test_rules_and_views_keep_the_masks_of_attention(fuse, rng):
    x, scores = tensor_type([2, 6, 8]), tensor_type([2, 6, 6])
    swapped, flat = tensor_type([6, 2, 8]), tensor_type([6, 16])
    body = f"""
    %scores = pd.matmul %x, %x {{transpose_y = true}} : ({x}, {x}) -> {scores}
    %weights = pd.softmax %scores axis -1 : ({scores}) -> {scores}
    %thinned = pd.dropout %weights {{id = 0}} : {scores}
    %mixed = pd.matmul %thinned, %x : ({scores}, {x}) -> {x}
    %swapped = pd.transpose %mixed perm [1, 0, 2] : ({x}) -> {swapped}
    %dropped = pd.dropout %swapped {{id = 1}} : {swapped}
    %y = pd.reshape %dropped : ({swapped}) -> {flat}"""
    model = fuse.write(function({"x": x}, {"y": flat}, body), ".mlir")
    x = random(rng, [2, 6, 8]) / 2
    weights = np.exp(x @ x.swapaxes(1, 2))
    weights *= draw_mask(weights.shape, 0.5, 0) / weights.sum(-1, keepdims=True)
    y = (weights @ x).swapaxes(0, 1) * draw_mask([6, 2, 8], 0.5, 1)
    for options in ([], ["--no-fuse"]):
        assert_close(fuse.run(model, {"x": x}, *options), {"y": y.reshape(6, 16)})

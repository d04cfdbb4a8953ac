"""Ops that pick elements by position, and the indices and masks that import as ranges."""

import numpy as np
import pytest
from graph import END, Graph, random
from harness import assert_close


def count(g, x, axis, start=0):
    return g.Range(start, g.Gather(g.Shape(x), axis), 1)


def coordinates(g, *ranges, order=1):
    """The indices of every combination, as PyTorch exports an assignment to a slice."""
    rank = len(ranges)
    parts = [g.Reshape(r, [-1] + [1] * (rank - 1 - i)) for i, r in enumerate(ranges)]
    shape = g.Shape(g.Sum(*(g.cast(part, np.float32) for part in parts)))
    return g.Concat(*(g.Unsqueeze(g.Expand(part, shape), [-1]) for part in parts[::order]), axis=-1)


def test_gathers_and_scatters(fuse, rng):
    g = Graph()
    x, y = g.input("x", ["n", 3, 4]), g.input("y", ["n", 2, 3])
    places = g.Sub(g.input("i", ["n", 2, 3], np.int64), 1)
    rows = g.Slice(places, [0], [2], [2])
    g.output(g.GatherElements(x, places, axis=1), g.GatherElements(x, places, axis=-1))
    g.output(g.GatherND(x, rows, batch_dims=1))
    updates = g.Slice(x, [0], [2], [1])
    for reduction in ("none", "add", "mul", "max", "min"):
        g.output(g.ScatterElements(x, places, y, axis=1, reduction=reduction))
        g.output(g.ScatterND(x, rows, updates, reduction=reduction))
    g.output(g.OneHot(places, 3, [0.5, 2.0], axis=1))
    fuse.check(g, [g.feed(rng, n=1), g.feed(rng, n=3)])


@pytest.mark.parametrize("op", ["ScatterElements", "ScatterND"])
def test_scatter_out_of_range(fuse, op):
    g = Graph()
    updates = np.ones([1, 2], "f4")
    indices = g.input("i", [1, 2 if op == "ScatterElements" else 1], np.int64)
    g.output(g.node(op, np.zeros([3, 2], "f4"), indices, updates))
    feed = {"i": np.full(g.inputs["i"][0], 3)}
    assert "index is out of range for size 3" in fuse.run_error(g, feed)


def test_pad_tile_and_triangles(fuse, rng):
    g = Graph()
    x, k = g.input("x", [2, "m", "n"]), g.input("k", [], np.int64)
    for mode in ("constant", "edge", "reflect", "wrap"):
        g.output(g.Pad(x, [0, 2, 1, 1, 0, 2], mode=mode))
    g.output(g.Pad(x, [-1, 2], 7.0, [-1]))
    to_multiple = g.Mod(g.Sub([4], g.Mod(g.size(x, 2), [4])), [4])
    g.output(g.Pad(x, g.Concat([0], to_multiple, axis=0), "", [2]))
    g.output(g.Tile(x, [1, 2, 3]), g.Tile(g.Unsqueeze(x, [0]), g.Concat(g.Shape(x), [1], axis=0)))
    g.output(g.Trilu(x), g.Trilu(x, -1, upper=0), g.Trilu(x, k), g.Trilu(x, END - 100, upper=0))
    g.output(g.EyeLike(g.Gather(x, 0), k=1), g.Size(x))
    fuse.check(g, [g.feed(rng, m=3, n=5), g.feed(rng, m=4, n=4)])


def test_crop_into_the_padding(fuse):
    g = Graph()
    (out,) = fuse.run(g.output(g.Pad([1.0, 2.0, 3.0], [-4, 3], 9.0)), {}).values()
    assert out.tolist() == [9, 9]


def test_regular_indices_become_views(fuse, rng):
    g = Graph()
    x, y = g.input("x", ["b", "t"]), g.input("y", ["b", "s"])
    rows, columns = count(g, x, 0), count(g, y, 1)
    flat = g.Add(g.Mul(g.Unsqueeze(rows, [1, 2]), g.size(x, 1)), columns)
    g.output(
        g.GatherND(x, coordinates(g, rows, columns)),
        g.GatherND(x, coordinates(g, columns, rows, order=-1)),
        g.Gather(g.Reshape(x, [-1]), flat),
        g.Gather(x, g.Sub(g.Sub(g.size(x, 1), 1), count(g, x, 1)), axis=1),
        g.Gather(random(rng, [99, 2]), g.Slice(np.arange(99)[None], [0], g.size(y, 1), [1])),
        g.ScatterND(x, coordinates(g, rows, count(g, x, 1)), g.Neg(x)),
        g.ScatterND(x, coordinates(g, rows, g.Add(columns, 1)), y),
    )
    text = fuse.translate(g).read_text()
    assert "gather" not in text and "put_along_axis" not in text
    fuse.check(g, [g.feed(rng, b=2, t=5, s=3), g.feed(rng, b=1, t=2, s=1)])


def test_indices_that_only_look_regular(fuse, rng):
    g = Graph()
    x = g.input("x", ["n", "n"])
    all_, flat = count(g, x, 0), g.Reshape(x, [-1])
    column = g.Unsqueeze(all_, [1])
    g.output(
        g.GatherND(x, g.Concat(column, column, axis=1)),
        g.Gather(x, g.Sub(all_, 1)),
        g.Gather(flat, g.Add(column, all_)),
        g.Gather(flat, g.Mul(all_, all_)),
        g.Gather(flat, g.Mul(all_, g.size(x, 0))),
        g.ScatterND(x, g.Sub(g.Sub(g.size(x, 0), 1), column), x),
        g.ScatterND(x, g.Mul(column, 0), x),
    )
    fuse.check(g, [g.feed(rng, n=1), g.feed(rng, n=4)])


OFFSETS = np.arange(12) - np.arange(10)[:, None]
PATTERNS = [
    (OFFSETS <= 0)[None, None],
    OFFSETS > 2,
    ((OFFSETS <= 0) & (OFFSETS > -4)).astype(np.uint8),
    (OFFSETS > 1) | (OFFSETS < -1),
    np.tile(np.where(OFFSETS <= 2, 0, -np.inf).astype("f4"), [2, 1, 1, 1]),
    np.arange(120).reshape(2, 60),
]


def pass_on(tensors):
    g = Graph()
    return g, {g.output(g.Identity(x)).outputs[-1]: x for x in tensors}


def test_stored_masks_become_comparisons(fuse):
    g, expected = pass_on(PATTERNS)
    assert "pd.parameter" not in fuse.translate(g).read_text()
    assert_close(fuse.run(g, {}), expected, 0)


@pytest.mark.host
def test_tensors_that_are_almost_masks(fuse):
    tensors = [OFFSETS.clip(-1, 1), OFFSETS % 2 == 0]
    for pattern in PATTERNS:
        for place in (-1, pattern.size // 2 + 3):
            tensors.append(pattern.copy())
            tensors[-1].flat[place] = not pattern.flat[place]
    g, expected = pass_on(tensors)
    assert_close(fuse.run(g, {}), expected, 0)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(fuse, rng, mode):
    g = Graph()
    x = g.input("x", [1, 2, "h", 5])
    sizes = g.Concat([1, 2], g.Add(g.size(x, 2), 3), [3], axis=0)
    for mapping in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"):
        g.output(g.Resize(x, "", "", sizes, mode=mode, coordinate_transformation_mode=mapping))
    for rounding in ("round_prefer_ceil", "floor", "ceil"):
        g.output(g.Resize(x, "", [1.0, 1.0, 2.0, 0.5], mode=mode, nearest_mode=rounding))
    g.output(g.Resize(x, "", [0.75, 1.7], axes=[2, 3], mode=mode))
    fuse.check(g, [g.feed(rng, h=4), g.feed(rng, h=7)])

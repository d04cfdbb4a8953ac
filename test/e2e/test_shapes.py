"""Views, empty tensors, unusual outputs, and sizes that the importer has to assume."""

import re
import struct

import numpy as np
import pytest
from google.protobuf import empty_pb2, unknown_fields
from graph import END, Graph, random
from harness import assert_close, load_folder


def attention(g, q, k, v, mask=None):
    scores = g.Mul(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), 0.5)
    return g.MatMul(g.Softmax(g.Add(scores, mask) if mask else scores), v)


def views(g, name):
    """Tensors of shape [batch, 2, seq, 4], each laid out in another way."""

    def source(*shape):
        return g.input(f"{name}{len(g.inputs)}", shape)

    def cut(x, first, last, axis, step=1):
        return g.Slice(x, [first], [last], [axis], [step])

    plain = source("batch", 2, "seq", 4)
    return [
        plain,
        g.Transpose(source("batch", 2, 4, "seq"), perm=[0, 1, 3, 2]),
        g.Transpose(source("seq", 4, 2, "batch"), perm=[3, 2, 0, 1]),
        g.Transpose(source("seq", "batch", 2, 4), perm=[1, 2, 0, 3]),
        cut(source("batch", 2, "seq", 7), 1, 5, 3),
        cut(source("batch", 2, "seq", 8), 1, END, 3, 2),
        cut(plain, -1, -END, 3, -1),
        cut(plain, -1, -END, 2, -1),
        cut(plain, -1, -END, 0, -1),
        g.Expand(source(1, 1, "seq", 4), g.Shape(plain)),
        g.Expand(source("batch", 2, 1, 4), g.Shape(plain)),
        g.ConstantOfShape(g.Shape(plain)),
    ]


@pytest.mark.parametrize("options", [[], ["--no-fuse"]])
def test_views_feed_kernels(fuse, rng, options):
    g = Graph()
    xs, ys = views(g, "x"), views(g, "y")
    w, row = random(rng, [4, 3]), g.Slice(g.input("row", [8]), [-1], [-END], [0], [-2])
    for x, y, z in zip(xs, ys[1:] + ys[:1], ys[5:] + ys[:5], strict=True):
        scores = g.MatMul(x, g.Transpose(y, perm=[0, 1, 3, 2]))
        mask = g.Transpose(g.Slice(z, [0], [1], [3]), perm=[0, 1, 3, 2])
        g.output(scores, g.Add(g.MatMul(x, w), w[0]), attention(g, y, x, z, mask))
        g.output(g.LayerNormalization(g.Add(x, y), row, row, epsilon=0.1))
    feeds = [g.feed(rng, batch=batch, seq=seq) for batch, seq in [(1, 1), (3, 5)]]
    fuse.check(g, feeds, *options)


def test_batches_broadcast_and_sizes_are_one(fuse, rng):
    g = Graph()
    pairs = [
        (["n", 1, 2, 3], [4, 3, 5]),
        ([2, 3], ["n", 3, 5]),
        ([1, 2, 3], ["n", 1, 3, 1]),
        (["n", 1], [1, "n"]),
        ([1, "n"], ["n", 1]),
        (["n", 1, 1], ["n", 1, 1]),
    ]
    for i, (left, right) in enumerate(pairs):
        x, y = g.input(f"x{i}", left), g.input(f"y{i}", right)
        g.output(g.MatMul(x, y))
    column = g.Slice(g.input("wide", ["n", 1, 3, 5]), [2], [3], [3])
    g.output(attention(g, column, column, column), g.LayerNormalization(column, [2.0], [0.5]))
    # The keys of all heads, or of all batches, are shared.
    q = g.input("q", ["n", 2, 3, 4])
    for shared in (g.input("heads", ["n", 1, 5, 4]), g.input("batches", [1, 2, 5, 4])):
        g.output(attention(g, q, shared, shared))
    fuse.check(g, [g.feed(rng, n=n) for n in (1, 6)])


def test_weights_as_views(fuse, rng):
    g = Graph()
    x, w = g.input("x", ["n", 6]), g.constant(random(rng, [6, 12]))
    left, right = g.Split(w, axis=1, num_outputs=2, results=2)
    for matrix in (w, left, right, g.Transpose(right), g.Slice(w, [-1], [-END], [0], [-1])):
        g.output(g.MatMul(x, matrix))
    g.output(g.MatMul(x, g.Slice(w, [0], g.size(x, 0), [1])), g.Add(x, g.Gather(left, 2)))
    fuse.check(g, [g.feed(rng, n=n) for n in (1, 12)])


def test_empty_tensors(fuse, rng):
    g = Graph()
    x, w = g.input("x", ["batch", "seq", 4]), random(rng, [4, 4])
    # Both are empty only when a size is 1.
    rest = g.Slice(x, [1], [END], [1])
    corner = g.Slice(x, [1, 1], [END, END])
    for empty in (rest, corner, g.input("never", ["batch", 0, 4])):
        g.output(empty, g.Exp(empty), g.Softmax(empty, axis=1), g.Add(g.MatMul(empty, w), w[0]))
        g.output(g.LayerNormalization(empty, w[0]), g.ReduceSum(empty), g.ReduceMax(empty, [1]))
        g.output(g.MatMul(g.Transpose(empty, perm=[0, 2, 1]), empty), g.Gather(empty, [1], axis=2))
    g.output(g.Concat(rest, x, "never", axis=1), g.Gather(x, np.zeros([0, 2], np.int64)))
    no_columns = g.Slice(x, [4], [4], [2])
    g.output(g.Add(g.MatMul(no_columns, w[:0]), w[1]), g.MatMul(x, w[:, :0]))
    g.output(g.Reshape(no_columns, [3, 0], allowzero=1), g.Add(w[:0], 1.0))
    q, keys = g.Unsqueeze(x, [1]), g.Unsqueeze(rest, [1])
    g.output(attention(g, q, keys, keys), attention(g, keys, q, q))
    fuse.check(g, [g.feed(rng, batch=b, seq=s) for b, s in [(1, 1), (2, 1), (2, 3)]])


def test_outputs_that_compute_nothing(fuse, rng):
    g = Graph()
    x, weight = g.input("x", ["n", 4]), g.constant(random(rng, [4, 4]))
    g.input("unused", ["m"])
    y = g.Exp(x)
    g.output(x, g.Identity(x), weight, g.Transpose(weight), g.constant(2.5), g.constant([1, 2]))
    g.output(y, y, g.Identity(y), g.Exp(x), g.Reshape(y, [-1]), g.Slice(y, [1], [3], [1]))
    g.output(g.Neg(y), g.Neg(g.input("scalar", [])))
    fuse.check(g, [g.feed(rng, n=n, m=2) for n in (1, 3)])


def test_model_without_inputs(fuse, rng):
    g = Graph()
    fuse.check_each(g.output(g.MatMul(random(rng, [3, 4]), random(rng, [4, 2]))), [{}])


def count_steps(program):
    """The lengths of `init` and `steps`, which are fields 9 and 10 of the plan."""
    content, header = program.read_bytes(), struct.Struct("<8sQQQQ")
    _, _, weights, length, _ = header.unpack_from(content)
    plan = empty_pb2.Empty.FromString(content[header.size + 8 * weights :][:length])
    fields = [field.field_number for field in unknown_fields.UnknownFieldSet(plan)]
    return fields.count(9), fields.count(10)


@pytest.mark.host
def test_only_constant_work_is_hoisted(fuse, rng):
    g = Graph()
    x, a = g.input("x", ["n", 6]), g.constant(random(rng, [6, 3]))
    g.output(g.MatMul(x, g.Add(g.MatMul(a, random(rng, [3, 6])), random(rng, [6, 6]))))
    assert count_steps(fuse.compile(g)) == (2, 1)
    g.output(g.MatMul(x, g.MatMul(a, g.input("b", [3, 6]))))
    assert count_steps(fuse.compile(g)) == (2, 3)


def test_constant_work_survives_repeated_runs(fuse, rng):
    g = Graph()
    x = g.input("x", ["n", 6])
    a, b = g.constant(random(rng, [6, 3])), g.constant(random(rng, [3, 6]))
    merged = g.Add(g.MatMul(a, b), random(rng, [6, 6]))
    packed = g.Concat(merged, g.Softmax(merged), axis=1)
    table = g.Sin(g.cast(g.Range(0, 100, 1), np.float32))
    shared = g.Tanh(a)
    g.output(g.MatMul(x, packed), g.Mul(g.ReduceSum(merged, [0]), x), shared, g.MatMul(x, shared))
    g.output(g.Slice(table, g.size(x, 0), [END]), g.MatMul(x, g.Gather(packed, [0, 7], axis=1)))
    inputs, outputs = g.feed(rng, n=5), fuse.new_path()
    printed = fuse.call(*fuse.run_arguments(g, inputs, outputs), "--repeat", 3)
    assert re.fullmatch(r"median: \d+\.\d+ ms\n", printed)
    assert_close(load_folder(outputs), g.expected(inputs))


def test_sizes_with_different_names(fuse, rng):
    g = Graph()
    x, past = g.input("x", ["batch", "seq"]), g.input("past", ["rows", "cached"])
    joined = g.Add(g.Concat(past, x, axis=1), g.input("mask", ["b / 2", "total"]))
    g.output(joined, g.MatMul(x, g.input("w", ["depth", "columns"])))
    g.output(g.Mul(joined, g.Concat(g.input("values", ["batch", "kept"]), x, axis=1)))
    sizes = {"seq": 3, "depth": 3, "cached": 4, "kept": 4, "total": 7, "columns": 2}
    inputs = g.feed(rng, batch=2, rows=2, **{"b / 2": 2}, **sizes)
    fuse.check(g, [inputs])
    assert_close(fuse.run(fuse.translate(g), inputs), g.expected(inputs))


def test_layers_that_name_their_own_sizes(fuse, rng):
    g = Graph()
    x, w = g.input("x", ["batch", "seq"]), g.constant(random(rng, [3]))
    sizes = {"batch": 3, "seq": 2}
    for i in range(3):
        past = g.input(f"past{i}", [f"batch{i}", f"cached{i}"])
        joined = g.Concat(g.Slice(past, [1], [3], [1]), x, axis=1)
        x = g.Add(g.Mul(g.Slice(joined, [1], [-1], [1]), random(rng, [2])), x)
        sizes |= {f"batch{i}": 3, f"cached{i}": 3 + i}
    # Only here does the batch turn out to be 3, which changes every node before.
    g.output(g.MatMul(w, x))
    fuse.check(g, [g.feed(rng, **sizes)])


def test_unnamed_sizes(fuse, rng):
    g = Graph()
    g.output(g.Neg(g.input("x", [None, "?", "?"]), name="minus_x"))
    g.output(g.Neg(g.input("y", [-1, None]), name="minus_y"))
    inputs = {"x": random(rng, [2, 3, 4]), "y": random(rng, [5, 6])}
    expected = {"minus_x": -inputs["x"], "minus_y": -inputs["y"]}
    assert_close(fuse.run(fuse.compile(g), inputs), expected)


# Each builds an output from `x` and `y`, for sizes that the symbolic program does not cover.
BROKEN_ASSUMPTIONS = {
    "broadcast of 1": (lambda g: g.Add("x", "y"), {"n": 1, "m": 3}),
    "empty input": (lambda g: g.Concat("x", "y", axis=0), {"n": 0, "m": 3}),
    "squeeze of 1": (lambda g: g.Squeeze("x"), {"n": 1, "m": 3}),
    "size of 0 copies": (
        lambda g: g.Reshape("x", g.Concat(g.Sub(g.size("y", 0), [1]), [-1], axis=0)),
        {"n": 4, "m": 1},
    ),
    "size through floats": (
        lambda g: g.ConstantOfShape(g.cast(g.Mul(g.cast(g.size("x", 0), "f4"), 1.3), np.int64)),
        {"n": 3, "m": 1},
    ),
    "size by comparison": (
        lambda g: g.Expand("x", g.Where(g.Less(g.size("y", 0), [4]), [2, 1, 1], [3, 1, 1])),
        {"n": 3, "m": 5},
    ),
}


@pytest.mark.host
@pytest.mark.parametrize("case", BROKEN_ASSUMPTIONS)
def test_compiles_again_for_the_actual_shapes(fuse, rng, case):
    build, sizes = BROKEN_ASSUMPTIONS[case]
    g = Graph()
    g.input("x", ["n", 2])
    g.input("y", ["m", 2])
    fuse.check_each(g.output(build(g)), [g.feed(rng, **sizes)])


@pytest.mark.host
def test_input_of_unknown_rank(fuse, rng):
    g = Graph()
    fuse.check_each(g.output(g.Softmax(g.input("x", None))), [{"x": random(rng, [2, 3])}])

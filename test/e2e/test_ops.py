"""Each imported op against onnxruntime, on symbolic sizes."""

import itertools

import numpy as np
import pytest
from graph import END, INTEGERS, Graph, onnx_type, random
from onnx import helper, numpy_helper

SIZES = [(1, 1), (1, 7), (3, 1), (2, 19)]


def feeds(g, rng, sizes=SIZES):
    return [g.feed(rng, batch=batch, seq=seq) for batch, seq in sizes]


def start(opset=20):
    g = Graph(opset=opset)
    return g, g.input("x", ["batch", "seq", 6])


def test_elementwise(fuse, rng):
    g, x = start()
    y = g.input("y", ["seq", 1])
    for op in ("Abs", "Cos", "Erf", "Exp", "Gelu", "Identity", "IsNaN", "Neg", "Reciprocal"):
        g.output(g.node(op, x))
    g.output(g.Relu(x), g.Sigmoid(x), g.Sin(x), g.Tanh(x))
    g.output(*(g.node(op, x, y) for op in ("Add", "Sub", "Mul", "Div", "Max", "Min")))
    # The zeros make some elements equal.
    for op in ("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"):
        g.output(g.node(op, g.Relu(x), g.Relu(y)))
    positive = g.Add(g.Abs(x), 0.1)
    g.output(g.Log(positive), g.Sqrt(positive), g.Pow(positive, y), g.Gelu(x, approximate="tanh"))
    g.output(*(g.Pow(positive, power) for power in (2.0, 3.0, 0.5, -0.5, -1.0, np.int64(5))))
    p, q = g.Less(x, 0.0), g.Greater(y, 0.0)
    g.output(g.And(p, q), g.Or(q, p), g.Not(p), g.Where(q, x, 2.0), g.Where(p, y, x))
    g.output(g.Max(x), g.Min(x, y, random(rng, [6])), g.Sub(1.0, y))
    fuse.check(g, feeds(g, rng))


def test_long_chain_and_long_lists(fuse, rng):
    g, x = start()
    value = x
    for i in range(100):
        value = g.Sub(g.Mul(value, 0.5), x) if i % 2 else g.Abs(value)
    # More pointers than fit the 4 KiB of a CUDA kernel's parameters.
    rows = g.Split(g.input("y", [600, "seq"]), results=600, num_outputs=600)
    g.output(value, g.Concat(*reversed(rows), axis=0))
    fuse.check(g, feeds(g, rng, [(2, 3)]))


def test_reductions(fuse, rng):
    g, x = start()
    for op in ("ReduceSum", "ReduceMean", "ReduceMax"):
        g.output(g.node(op, x), g.node(op, x, [1], keepdims=0), g.node(op, g.Neg(x), [-1, 0]))
    g.output(g.ReduceSum(x, noop_with_empty_axes=1), g.ReduceSum(g.Shape(x)))
    g.output(g.ReduceSum(g.ConstantOfShape(g.Shape(x), value=tensor([0.5]))))
    g.output(*(g.Softmax(x, axis=axis) for axis in (0, 1, -1)))
    g.output(g.LayerNormalization(x, random(rng, [6])))
    g.output(g.LayerNormalization(x, random(rng, [6]), random(rng, [6]), epsilon=0.1))
    scale = g.input("scale", ["seq", 6])
    g.output(g.LayerNormalization(x, scale, g.Neg(scale), axis=1))
    fuse.check(g, feeds(g, rng))


def test_attributes_of_old_opsets(fuse, rng):
    g, x = start(opset=11)
    g.output(g.Softmax(x), g.Softmax(x, axis=0), g.Softmax(x, axis=2))
    g.output(g.ReduceSum(x, axes=[1]), g.ReduceMean(x, axes=[0, 2], keepdims=0))
    g.output(g.Squeeze(g.Unsqueeze(x, axes=[0, -1]), axes=[0]))
    g.output(*g.Split(x, axis=2, split=[1, 5], results=2), *g.Split(x, axis=-1, results=3))
    fuse.check(g, feeds(g, rng))


@pytest.mark.parametrize("options", [[], ["--no-fuse"]])
def test_products(fuse, rng, options):
    g, x = start()
    w, bias, vector = random(rng, [6, 5]), random(rng, [5]), g.input("vector", [6])
    g.output(g.MatMul(x, vector), g.MatMul(vector, w), g.MatMul(vector, vector))
    g.output(g.MatMul(vector, g.Transpose(x, perm=[0, 2, 1])))
    g.output(g.Relu(g.Add(g.MatMul(x, w), bias)), g.Mul(g.MatMul(x, -w), 0.3))
    g.output(g.Gelu(g.Add(bias, g.MatMul(x, w * 2)), approximate="tanh"))
    rows = g.Flatten(x, axis=2)
    for trans_a, trans_b in itertools.product([0, 1], repeat=2):
        a, b = g.Transpose(rows) if trans_a else rows, w.T if trans_b else w
        g.output(g.Gemm(a, b, bias, transA=trans_a, transB=trans_b))
    g.output(g.Gemm(rows, w), g.Gemm(rows, w, bias[None], alpha=0.5, beta=-2.0))
    g.output(g.Gemm(rows, w, 1.5), g.Gemm(rows, w, bias * np.nan, beta=0.0))
    g.output(g.Gemm(rows, rows, transA=1))
    fuse.check(g, feeds(g, rng), *options)


def tensor(values, dtype=np.float32):
    return numpy_helper.from_array(np.array(values, dtype))


def test_constants(fuse, rng):
    g, x = start()
    g.output(g.Constant(value_float=1.5), g.Constant(value_floats=[1.0, -2.0]))
    g.output(g.Constant(value_int=-END), g.Constant(value_ints=list(range(100))))
    g.output(g.Constant(value=tensor([[True, False, True]], bool)))
    g.output(g.ConstantOfShape(g.Shape(x)), g.ConstantOfShape([2, 3], value=tensor([7], np.int32)))
    g.output(g.ConstantOfShape(g.size(x, 1), value=tensor([True], bool)))
    # These keep their elements in typed fields, not as raw bytes.
    for dtype in (np.float32, np.float16, np.float64, *INTEGERS, bool):
        name, values = np.dtype(dtype).name, np.array([-3, 0, 100]).astype(dtype)
        g.initializers.append(helper.make_tensor(name, onnx_type(dtype), [3], values))
        g.output(g.Identity(name))
    fuse.check(g, feeds(g, rng, [(2, 3)]))


def test_shape_arithmetic(fuse, rng):
    g, x = start()
    shape, batch, seq = g.Shape(x), g.size(x, 0), g.size(x, 1)
    g.output(shape, g.Shape(x, start=-2), g.Shape(x, start=-9, end=1), g.Shape(x, start=2, end=1))
    for op in ("Add", "Sub", "Mul", "Div", "Min", "Max", "Less", "LessOrEqual", "Equal"):
        g.output(g.node(op, shape, [[1], [2], [-3]]), g.node(op, g.Sub([4], seq), batch))
    g.output(g.cast(shape, np.int32), g.cast(shape, bool), g.cast(g.Mul(shape, 50), np.uint8))
    g.output(g.Sqrt(g.cast(shape, np.float32)), g.Neg(shape), g.Slice(shape, [-1], [-9], [0], [-1]))
    g.output(g.Expand(x, g.Where(g.Equal([-1, -1, -1, -1], [2, -1, -1, 6]), 1, [2, -1, -1, 6])))
    g.output(g.Slice(x, g.Div([-7], [2]), g.Abs(g.Div([11], [-2])), [2]))
    g.output(g.Slice(x, [0], g.cast(g.Sqrt(g.cast(g.size(x, 2), np.float32)), np.int64), [2]))
    length = g.Squeeze(seq)
    g.output(g.Range(0, length, 1), g.Range(length, 0, -2), g.Range(1, length, 3), g.Range(5, 2, 1))
    g.output(g.Range(length, g.Mul(length, 3), 1), g.Range(0.5, 4.0, 0.75))
    g.output(g.Range(np.int32(-2), g.cast(length, np.int32), np.int32(2)))
    fuse.check(g, feeds(g, rng))


def test_reshapes(fuse, rng):
    g, x = start()
    for shape in ([-1], [0, -1], [0, 0, 2, 3], [0, 0, -1, 2], [-1, 3], [1, -1, 1, 6], [0, -1, 2]):
        g.output(g.Reshape(x, shape), g.Reshape(g.Transpose(x, perm=[1, 0, 2]), shape))
    g.output(g.Reshape(x, g.Concat(g.size(x, 1), [-1], axis=0), allowzero=1))
    g.output(*(g.Flatten(x, axis=axis) for axis in (0, 1, -1, 3)))
    g.output(g.Unsqueeze(x, [-1, 0, 2]), g.Squeeze(g.Unsqueeze(x, [1]), [-3]))
    g.output(*(g.Transpose(x, perm=perm) for perm in itertools.permutations(range(3))))
    g.output(g.Expand(x, [2, 1, 1, 1]), g.Expand(g.input("y", ["batch", 1, 1]), g.Shape(x)))
    g.output(g.Reshape(g.Expand(g.Unsqueeze(x, [2]), [1, 1, 3, 1]), [0, 0, -1]))
    fuse.check(g, feeds(g, rng))


def test_joins_and_gathers(fuse, rng):
    g, x = start()
    ids = g.input("ids", ["batch", "seq"], np.int64)
    g.output(*(g.Concat(x, g.Neg(x), x, axis=axis) for axis in (0, 1, -1)), g.Concat(x, axis=0))
    g.output(g.Concat(g.ConstantOfShape(g.Shape(ids)), g.cast(ids, np.float32), axis=1))
    g.output(*g.Split(x, [1, 0, 5], axis=2, results=3))
    g.output(*g.Split(g.Concat(x, x, axis=1), axis=1, num_outputs=2, results=2))
    g.output(*g.Split(random(rng, [7, 2]), num_outputs=3, results=3))
    g.output(g.Gather(x, -1, axis=1), g.Gather(x, [[0, -6], [5, 2]], axis=-1))
    signed = g.Sub(g.Mul(ids, 3), 2)
    g.output(g.Gather(random(rng, [4, 3]), signed), g.Gather(x, g.cast(signed, np.int32), axis=2))
    g.output(g.Gather([5, 6, 7], signed), g.ReduceSum(g.Gather(x, ids, axis=2), [1]))
    g.output(g.GatherND(x, [[0, -1], [-1, 0]]), g.GatherND(x, [-1, 0, 4]))
    g.output(g.GatherND(random(rng, [4, 3]), g.Unsqueeze(signed, [2])))
    fuse.check(g, feeds(g, rng))


def test_slices_of_a_static_size(fuse, rng):
    g, x = start()
    positions = [-END - 1, -7, -6, -2, 0, 3, 6, 9]
    slices = [
        g.Slice(x, [first], [last], [-1], [step])
        for first, last, step in itertools.product(positions, positions, [1, 2, 7, -1, -4])
    ]
    fuse.check(g.output(g.Concat(*slices, axis=2)), feeds(g, rng, [(2, 3)]))


def test_slices_of_a_symbolic_size(fuse, rng):
    g, x = start()
    forward = itertools.product([0, 1, -1, -END], [END, 2**31 - 1], [1, 2, 3])
    backward = itertools.product([-1, END, 0], [-END - 1], [-1, -2])
    others = [(0, -1, 1), (0, -1, 2), (0, 1, 1), (-1, 0, -1), (END, END, 1), (0, 0, 1)]
    others += [(0, END, END), (-1, -END, -END - 1)]
    for first, last, step in [*forward, *backward, *others]:
        g.output(g.Slice(x, [first], [last], [1], [step]))
    g.output(g.Slice(x, [-1, 0, 1], [-END, END, 5], [0, 1, 2], [-1, 2, 3]), g.Slice(x, [0], [1]))
    g.output(g.Slice(x, g.Div(g.size(x, 1), [2]), g.size(x, 1), [1]))
    fuse.check(g, feeds(g, rng))


def test_slices_that_clamp_only_at_some_sizes(fuse, rng):
    g, x = start()
    for first, last, step in [(2, 5, 1), (-4, -1, 2), (3, -3, 1), (4, 1, -1), (-2, -5, -2)]:
        g.output(g.Slice(x, [first], [last], [1], [step]))
    fuse.check_each(g, feeds(g, rng, [(2, 1), (2, 4), (2, 5), (2, 9)]))

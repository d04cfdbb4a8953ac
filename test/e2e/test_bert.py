"""A transformer, along every path from a model's file to its outputs."""

import re

import numpy as np
import onnx
import pytest
import safetensors.numpy
from bert import Bert, gelu, tanh_gelu
from graph import BF16, Graph, random
from harness import TOLERANCES, assert_close


def check_fused_and_unfused(fuse, bert, inputs):
    # Two layers round some forty times in a row.
    tolerance = 2.5 * TOLERANCES[bert.dtype]
    for options in ([], ["--no-fuse"]):
        assert_close(fuse.run(bert.graph, inputs, *options), bert.expected(inputs), tolerance)


@pytest.mark.host
@pytest.mark.parametrize("scale", ["Div", "Mul", "split"])
@pytest.mark.parametrize("fused_ops", [False, True])
def test_every_spelling_fuses(fuse, rng, fused_ops, scale):
    bert = Bert(fused_ops, scale)
    ops = re.findall(r"= pd\.(\w+)", fuse.fused_text(bert.graph))
    kernels = ["fused_attention", "fused_gemm_epilogue", "skip_layernorm", "layer_norm"]
    assert [ops.count(op) for op in kernels] == [2, 4, 2, 1]
    assert not {"softmax", "matmul", "erf", "gelu", "mean", "isnan"} & set(ops)
    # The two oracles agree, so the model is the BERT that it is meant to be.
    inputs = bert.feed(rng)
    assert_close(bert.graph.expected(inputs), bert.expected(inputs))


@pytest.mark.parametrize(("fused_ops", "scale"), [(False, "Div"), (True, "Mul"), (True, "split")])
def test_padded_batch(fuse, rng, fused_ops, scale):
    bert = Bert(fused_ops, scale)
    check_fused_and_unfused(fuse, bert, bert.feed(rng))


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.float64])
@pytest.mark.parametrize(("fused_ops", "scale"), [(False, "Div"), (True, "split")])
def test_element_types(fuse, rng, fused_ops, scale, dtype):
    bert = Bert(fused_ops, scale, dtype)
    # The lowest f16 absorbs a score in f16 but not in f32, so what a row that it wholly hides
    # gives depends on where an implementation rounds.
    batch = 3 if (dtype, scale) == (np.float16, "Div") else 4
    check_fused_and_unfused(fuse, bert, bert.feed(rng, batch))


@pytest.mark.parametrize("scale", ["Div", "split"])
def test_head_too_large_for_the_kernel(fuse, rng, scale):
    bert = Bert(scale=scale, layers=1, heads=1, head_size=264)
    inputs = bert.feed(rng, sequence=3)
    assert_close(fuse.run(bert.graph, inputs), bert.expected(inputs))


def test_large_head_does_not_overflow_f16(fuse, rng):
    g = Graph(np.float16)
    x = g.input("x", [1, 1, 3, 264])
    keys = g.Mul(g.Transpose(x, perm=[0, 1, 3, 2]), 0.125)
    g.output(g.MatMul(g.Softmax(g.MatMul(g.Mul(x, 0.125), keys)), x, name="y"))
    # Unscaled, a row times itself is over 65504. It dwarfs the other scores.
    inputs = {"x": g.feed(rng)["x"] * 30}
    assert "pd.flash_attn" in fuse.fused_text(g)
    assert_close(fuse.run(g, inputs), {"y": inputs["x"]})


def test_one_program_runs_every_shape(fuse, rng):
    bert = Bert(layers=1)
    model = fuse.save(bert.graph)
    program = fuse.compile(model)
    model.unlink()
    for batch, sequence in [(1, 1), (1, 40), (5, 1), (4, 17)]:
        inputs = bert.feed(rng, batch, sequence)
        assert_close(fuse.run(program, inputs), bert.expected(inputs))


def test_gelu_keeps_its_form_unless_allowed(fuse, rng):
    g = Graph()
    w, bias = random(rng, [8, 16]) / 2, random(rng, [16])
    linear = g.Add(g.MatMul(g.input("x", ["rows", 8]), w), bias)
    inputs = g.output(g.Gelu(linear, name="y")).feed(rng, rows=20)
    before = inputs["x"].astype("f8") @ w + bias
    assert np.abs(gelu(before) - tanh_gelu(before)).max() > 4e-4
    assert_close(fuse.run(g, inputs), {"y": gelu(before).astype("f4")})
    assert_close(fuse.run(g, inputs, "--allow-approximate"), {"y": tanh_gelu(before).astype("f4")})


def test_through_mlir_files(fuse, rng):
    bert = Bert(fused_ops=False, layers=1)
    inputs = bert.feed(rng)
    imported = fuse.translate(bert.graph)
    fused = fuse.write(fuse.fused_text(imported), ".mlir")
    assert fuse.fused_text(fused) == fused.read_text()
    assert_close(fuse.run(fused, inputs, "--no-fuse"), bert.expected(inputs))

    stored = safetensors.numpy.load_file(f"{imported}.safetensors")
    assert_close(stored, {name: x.astype("f4") for name, x in bert.weights.items()}, 0)
    stored["0.up.w"] *= -1
    bert.weights["0.up.w"] *= -1
    other = fuse.write(safetensors.numpy.save(stored, {"format": "np"}), ".safetensors")
    assert_close(fuse.run(imported, inputs, "--weights", other), bert.expected(inputs))


@pytest.mark.host
@pytest.mark.parametrize("one_file", [False, True])
def test_external_data(fuse, rng, one_file):
    bert = Bert(layers=1)
    inputs = bert.feed(rng)
    path = fuse.new_path() / "model.onnx"
    path.parent.mkdir()
    options = {"all_tensors_to_one_file": one_file, "size_threshold": 0}
    onnx.save(bert.graph.model(), path, save_as_external_data=True, **options)
    assert_close(fuse.run(path, inputs), bert.expected(inputs))


@pytest.mark.host
def test_threads(fuse, rng):
    bert = Bert(layers=1)
    program, inputs = fuse.compile(bert.graph), bert.feed(rng, 61, 37)
    expected = bert.expected(inputs)
    for threads in (1, 3, 7):
        assert_close(fuse.run(program, inputs, "--threads", threads), expected)

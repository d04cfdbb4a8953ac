"""Bad input gets one error that names its cause. `Fuse.fail` checks that no file changes."""

import resource

import numpy as np
import onnx
import pytest
import safetensors.numpy
from bert import Bert
from graph import Graph, random

host = pytest.mark.host


@pytest.fixture
def linear(rng):
    g = Graph()
    y = g.MatMul(g.input("x", ["n", 3]), g.constant(random(rng, [3, 40]), "w"), name="y")
    return g.output(g.Neg("x", name="first"), y)


@pytest.fixture
def inputs(linear, rng):
    return linear.feed(rng, n=20)


def prefixes(content, count):
    lengths = np.unique(np.geomspace(1, len(content) - 1, count).astype(int))
    return [content[:length] for length in [0, *lengths, len(content) - 1]]


# ---- Models ----------------------------------------------------------------------------------


@host
def test_truncated_model(fuse, linear, inputs):
    content, folder = linear.model().SerializeToString(), fuse.save_inputs(inputs)
    # The last of these ends cleanly, between the graph and the opsets.
    for prefix in [*prefixes(content, 16), content[:-6]]:
        model = fuse.write(prefix, ".onnx")
        assert f"'{model}' is truncated" in fuse.run_error(model, folder)
    assert "truncated" in fuse.fail("fuse-compile", model, "-o", "out")
    assert "truncated" in fuse.fail("fuse-translate", "--import-onnx", model, "-o", "out")


@host
def test_missing_model(fuse):
    assert "'absent.onnx': No such file" in fuse.run_error("absent.onnx", {})
    assert "Is a directory" in fuse.run_error(fuse.save_inputs({}), {})


# Each builds an output from `x`, a float [n, 3], and `i`, an integer [2].
BAD_NODES = [
    (lambda g: g.Erf(g.Hardmax(g.Acosh("x"))), "unsupported ops 'Acosh', 'Hardmax'"),
    (lambda g: g.Relu("x", domain="com.example"), "unsupported op 'com.example::Relu'"),
    (lambda g: g.Relu("x", alpha=0.5), "attribute 'alpha' is not supported"),
    (lambda g: g.Relu("nowhere"), "'nowhere' is not defined"),
    (lambda g: "nowhere", "'nowhere' is not defined"),
    (lambda g: g.Add("x", name="sum"), "Add node 'sum': has the wrong number of inputs"),
    (lambda g: g.Add("x", 1), "mixes element types"),
    (lambda g: g.Add("x", [1.0, 2.0]), "needs sizes 3 and 2 to be equal"),
    (lambda g: g.Cast("x", to=onnx.TensorProto.STRING), "element type STRING"),
    (lambda g: g.Softmax("x", axis=2), "axis 2 is out of range"),
    (lambda g: g.Transpose("x", perm=[0, 0]), "not a permutation"),
    (lambda g: g.Reshape("x", "i"), "input 'i' decides a shape"),
    (lambda g: g.Reshape("x", [-1, -1]), "needs -1 to be at least"),
    (lambda g: g.Expand("x", [-2, 3]), "Expand node"),
    (lambda g: g.Slice("x", [0], [1], [0], [0]), "steps that are not zero"),
    (lambda g: g.Split("x", [1, 1], axis=1, results=2)[0], "needs sizes 3 and 2"),
    (lambda g: g.Add(g.Expand(1, [2**32, 2**32]), 1), "too large"),
    (lambda g: g.Expand(1, [2**32 + 1, 2**32 - 1]), "too large"),
    (lambda g: g.Expand(1.0, [2**30, 2**30]), "bytes"),
]


@host
@pytest.mark.parametrize(("build", "cause"), BAD_NODES)
def test_bad_node(fuse, rng, build, cause):
    g = Graph()
    g.input("x", ["n", 3])
    g.input("i", [2], np.int64)
    assert cause in fuse.run_error(g.output(build(g)), g.feed(rng, n=4))


@host
def test_old_opset(fuse, linear, inputs):
    linear.opset = 9
    assert "opset 9 is too old" in fuse.run_error(linear, inputs)


def identity(tensor, results='{pd.name = "y"}'):
    return f"func.func @main(%x: {tensor}) -> ({tensor} {results}) {{ return %x : {tensor} }}"


BAD_IR = [
    ("func.func @main(", ".mlir:1:"),
    ("", "needs one function"),
    ("func.func private @main()", "exactly one block"),
    (identity("tensor<?xf32>"), "named in #pd.dims"),
    (identity("tensor<?xf32, #pd.dims<2 * n>>"), "size n is not a dimension of any input"),
    (identity("tensor<2xi4>"), "i4"),
    (identity("tensor<2xindex>"), "index"),
    (identity("tensor<2xcomplex<f32>>"), "complex"),
    (
        """func.func @main(%x: tensor<f32>) -> (tensor<f32> {pd.name = "output1"}, tensor<f32>) {
          %y = pd.exp %x : tensor<f32>
          return %x, %y : tensor<f32>, tensor<f32>
        }""",
        "two outputs are named 'output1'",
    ),
]


@host
@pytest.mark.parametrize(("text", "cause"), BAD_IR, ids=[cause for _, cause in BAD_IR])
def test_bad_ir(fuse, text, cause):
    assert cause in fuse.fail("fuse-compile", fuse.write(text, ".mlir"), "-o", "out")


@host
def test_bad_rules_and_options(fuse, linear, inputs):
    rules = fuse.write("rule Broken { source {", ".drr")
    assert f"{rules}:1:" in fuse.run_error(linear, inputs, "--rules", rules)
    assert "absent.drr" in fuse.run_error(linear, inputs, "--rules", "absent.drr")
    assert "--no-fuse" in fuse.run_error(linear, inputs, "--rules", rules, "--no-fuse")
    assert "only a .mlir model" in fuse.run_error(linear, inputs, "--weights", rules)
    assert "--threads" in fuse.run_error(linear, inputs, "--threads", 10**6)
    assert "already compiled" in fuse.run_error(fuse.compile(linear), inputs, "--no-fuse")
    assert "--outputs" in fuse.fail("fuse-run", fuse.save(linear))


@host
def test_damaged_program(fuse, linear, inputs):
    content, folder = fuse.compile(linear).read_bytes(), fuse.save_inputs(inputs)
    for prefix in prefixes(content, 10):
        program = fuse.write(prefix, ".fuse")
        assert f"'{program}' is truncated" in fuse.run_error(program, folder)
    flipped = content[:99] + bytes([content[99] ^ 1]) + content[100:]
    assert "damaged" in fuse.run_error(fuse.write(flipped, ".fuse"), folder)


# ---- Weights ---------------------------------------------------------------------------------


@host
def test_bad_safetensors(fuse, linear, inputs):
    model, folder = fuse.translate(linear), fuse.save_inputs(inputs)
    weights = model.with_suffix(".mlir.safetensors")
    for prefix in prefixes(weights.read_bytes(), 6):
        weights.write_bytes(prefix)
        assert f"'{weights}' is not a whole safetensors file" in fuse.run_error(model, folder)
    for tensors, cause in [
        ({"v": np.zeros([3, 40], "f4")}, "no tensor 'w'"),
        ({"w": np.zeros([40, 3], "f4")}, "'w' is tensor<40x3xf32>, but the model expects"),
        ({"w": np.zeros([3, 40], "f2")}, "'w' is tensor<3x40xf16>, but the model expects"),
    ]:
        safetensors.numpy.save_file(tensors, weights)
        assert cause in fuse.run_error(model, folder)
    weights.unlink()
    assert f"cannot read '{weights}'" in fuse.run_error(model, folder)
    printed = fuse.call("fuse-translate", "--import-onnx", fuse.save(linear))
    assert "--weights" in fuse.run_error(fuse.write(printed, ".mlir"), folder)


@host
def test_bad_onnx_weights(fuse, linear, inputs):
    path, data = fuse.new_path() / "model.onnx", "weights.bin"
    path.parent.mkdir()
    model = linear.model()
    onnx.save(model, path, save_as_external_data=True, location=data, size_threshold=0)
    stored = path.with_name(data)
    stored.write_bytes(stored.read_bytes()[:-1])
    assert f"weight 'w' lies past the end of '{stored}'" in fuse.run_error(path, inputs)
    stored.unlink()
    assert f"cannot read '{stored}'" in fuse.run_error(path, inputs)
    for outside in (f"../{data}", str(fuse.folder / data)):
        model.graph.initializer[0].external_data[0].value = outside
        path.write_bytes(model.SerializeToString())
        assert "outside the model's folder" in fuse.run_error(path, inputs)
    linear.initializers[0].dims[1] += 1
    assert "weight 'w' has 480 bytes, but its shape needs 492" in fuse.run_error(linear, inputs)


# ---- Inputs ----------------------------------------------------------------------------------


@host
@pytest.mark.parametrize("convert", ["save", "compile", "translate"])
def test_wrong_input(fuse, linear, convert):
    model = getattr(fuse, convert)(linear)
    for inputs, cause in [
        ({"z": np.zeros([2, 3], "f4")}, "x.npy': No such file"),
        ({"x": np.zeros([2, 4], "f4")}, "input 'x' has shape [2, 4], expected [n, 3]"),
        ({"x": np.zeros([3], "f4")}, "input 'x' has shape [3], expected [n, 3]"),
        ({"x": np.zeros([2, 3, 1], "f4")}, "input 'x' has shape [2, 3, 1], expected [n, 3]"),
        ({"x": np.zeros([2, 3], "f8")}, "input 'x' has type float64, expected float32"),
    ]:
        assert cause in fuse.run_error(model, inputs)


@host
def test_damaged_npy(fuse, linear, inputs):
    program, folder = fuse.compile(linear), fuse.save_inputs(inputs)
    path = folder / "x.npy"
    content = path.read_bytes()
    huge = content.replace(b"(20, 3), }" + b" " * 20, b"(20, 3" + b"0" * 20 + b"), }")
    for damaged in [*prefixes(content, 8), content + b"\0", b"1,2,3\n4,5,6\n", huge]:
        path.write_bytes(damaged)
        assert f"input 'x': '{path}' " in fuse.run_error(program, folder)
    for dtype in ("c8", "U3", "O", "f4,i4"):
        np.save(path, np.zeros([2, 3], dtype))
        assert "unsupported element type" in fuse.run_error(program, folder)


@host
@pytest.mark.parametrize("convert", ["save", "compile"])
def test_sizes_that_the_model_cannot_take(fuse, rng, convert):
    bert = Bert(layers=1)
    model = getattr(fuse, convert)(bert.graph)
    inputs = bert.feed(rng, 2, 5) | {"attention_mask": np.ones([2, 6], np.int64)}
    error = fuse.run_error(model, inputs)
    assert "input 'attention_mask' has shape [2, 6]" in error
    assert "sequence = 5 from input 'input_ids'" in error
    error = fuse.run_error(model, bert.feed(rng, 2, 41))
    assert "needs sequence <= 40, which fails with sequence = 41 from input 'input_ids'" in error


@host
def test_reshape_that_leaves_a_remainder(fuse, rng):
    g = Graph()
    g.output(g.Reshape(g.input("x", ["n"]), [-1, 4]))
    for model in (g, fuse.compile(g)):
        assert "n = 6 from input 'x'" in fuse.run_error(model, g.feed(rng, n=6))


def test_token_out_of_range(fuse, rng):
    bert = Bert(layers=1)
    program, inputs = fuse.compile(bert.graph), bert.feed(rng, 2, 3)
    for token in (50, -51, 2**40, -(2**63)):
        inputs["input_ids"][1, 2] = token
        assert "index is out of range for size 50 in node 'Gather" in fuse.run_error(
            program, inputs
        )


def test_integer_division_by_zero(fuse):
    g = Graph(np.int32)
    g.output(g.Div(np.int32(7), g.input("x", ["n"]), name="ratio"))
    error = fuse.run_error(g, {"x": np.array([1, 0, 2], np.int32)})
    assert "divided by zero in node 'ratio'" in error


# ---- Outputs ---------------------------------------------------------------------------------


@host
def test_unwritable_output(fuse, linear, inputs):
    model, file = fuse.save(linear), fuse.write("", ".txt")
    assert f"cannot write '{file}/" in fuse.fail(*fuse.run_arguments(model, inputs, file))
    # The first output can be written, but must not replace the old one.
    outputs = fuse.save_inputs({"first": np.zeros(1)})
    (outputs / "y.npy").mkdir()
    assert "y.npy': Is a directory" in fuse.fail(*fuse.run_arguments(model, inputs, outputs))
    for tool in (["fuse-compile"], ["fuse-translate", "--import-onnx"]):
        assert "cannot write 'absent/out" in fuse.fail(*tool, model, "-o", "absent/out")
        assert "Is a directory" in fuse.fail(*tool, model, "-o", outputs)
        assert "overwrite the model" in fuse.fail(*tool, model, "-o", model)


@host
def test_write_that_fails_halfway(fuse, rng):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    g = Graph()
    model = fuse.save(g.output(g.constant(1.0), g.constant(random(rng, [50_000]))))
    for command in (
        fuse.run_arguments(model, {}, "outputs"),
        ("fuse-compile", model, "-o", "out"),
        ("fuse-translate", "--import-onnx", model, "-o", "out"),
    ):
        assert "File too large" in fuse.fail(*command, preexec_fn=limit_file_size)

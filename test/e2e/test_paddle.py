"""Programs that Paddle saved, against Paddle's own results: see paddle_programs/make.py."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from harness import assert_close, load_folder

MODELS = ["mlp", "encoder", "gpt", "evoformer", "ops"]


def unpack(fuse, name):
    folder = fuse.new_path()
    with zipfile.ZipFile(Path(__file__).parent / "paddle_programs" / f"{name}.zip") as archive:
        archive.extractall(folder)
    return folder / "model.json"


def tensors(model, folder):
    return load_folder(model.parent / folder)


def fused_text(fuse, model):
    path = fuse.new_path(".mlir")
    fuse.call("fuse-translate", "--import-paddle", model, "-o", path)
    return fuse.call("fuse-opt", "--fuse", "--fuse-expand-blocks", path)


def edit_ops(model, change):
    program = json.loads(model.read_text())
    change(program["program"]["regions"][0]["blocks"][0]["ops"])
    model.write_text(json.dumps(program))


def first(ops, name):
    return next(op for op in ops if op["#"] == name)


@pytest.mark.parametrize("options", [[], ["--no-fuse"]], ids=["fused", "unfused"])
@pytest.mark.parametrize("kind", ["inference", "training"])
@pytest.mark.parametrize("name", MODELS)
def test_one_program_agrees_with_paddle_at_two_sizes(fuse, name, kind, options):
    model = unpack(fuse, f"{name}_{kind}")
    program = fuse.compile(model, *options)
    for run in "01":
        actual = fuse.run(program, tensors(model, f"inputs{run}"))
        assert_close(actual, tensors(model, f"outputs{run}"), 1e-4, 1e-5)


@pytest.mark.host
@pytest.mark.parametrize(("name", "count"), [("encoder", 2), ("gpt", 1), ("evoformer", 1)])
def test_attention_fuses(fuse, name, count):
    text = fused_text(fuse, unpack(fuse, f"{name}_inference"))
    assert (text.count("pd.flash_attn "), text.count("pd.softmax")) == (count, 0)


@pytest.mark.host
@pytest.mark.parametrize(("name", "count"), [("mlp", 12), ("encoder", 12), ("gpt", 4), ("ops", 2)])
def test_linear_layers_fuse_with_their_gradients(fuse, name, count):
    text = fused_text(fuse, unpack(fuse, f"{name}_training"))
    assert (text.count("pd.fused_gemm_epilogue_grad "), text.count("pd.add_grad")) == (count, 0)


def test_dropout_gradients_use_the_forward_masks(fuse):
    model = unpack(fuse, "dropout_training")
    inputs, program = tensors(model, "inputs0"), fuse.compile(model)
    results = fuse.run(program, inputs)
    assert_close(results, fuse.run(model, inputs, "--no-fuse"), 1e-4, 1e-5)
    step = 2e-3 * np.sign(results["x.grad"])
    up, down = (fuse.run(program, inputs | {"x": inputs["x"] + s})["loss"] for s in (step, -step))
    np.testing.assert_allclose((up - down) / 2, (results["x.grad"] * step).sum(), rtol=1e-2)


@pytest.mark.host
def test_a_given_parameter_replaces_the_saved_one(fuse):
    model = unpack(fuse, "mlp_training")
    bias = np.arange(8, dtype="f4")
    given = {"linear_11.w_0": np.zeros((8, 8), "f4"), "linear_11.b_0": bias}
    out = fuse.run(model, tensors(model, "inputs0") | given)["out"]
    np.testing.assert_array_equal(out, [bias, bias])


@pytest.mark.host
def test_readers_see_what_an_in_place_op_wrote(fuse):
    def change(ops):
        add = first(ops, "1.add")
        add["#"] = "1.add_"
        first(ops, "1.relu")["I"] = add["I"][:1]

    model = unpack(fuse, "mlp_inference")
    edit_ops(model, change)
    assert_close(fuse.run(model, tensors(model, "inputs0")), tensors(model, "outputs0"), 1e-4)


@pytest.mark.host
def test_an_unknown_op_is_opaque(fuse):
    model = unpack(fuse, "encoder_inference")
    edit_ops(model, lambda ops: first(ops, "1.relu").update({"#": "1.mystery"}))
    text = fused_text(fuse, model)
    assert (text.count("pd.opaque"), text.count("pd.flash_attn ")) == (1, 2)
    assert "unsupported op 'pd_op.mystery'" in fuse.run_error(model, tensors(model, "inputs0"))


@pytest.mark.host
def test_a_negative_token_fails(fuse):
    model = unpack(fuse, "gpt_inference")
    assert "out of range" in fuse.run_error(model, {"ids": np.array([[1, -1]])})


@pytest.mark.host
@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".pdiparams", lambda data: data[:-1], "'linear_9.w_0' is cut short"),
        (".pdiparams", lambda data: data[:10], "'linear_0.b_0' is cut short"),
        (".pdiparams", lambda data: b"", "'linear_0.b_0' is missing"),
        (".pdiparams", lambda data: data + b"abc", "3 bytes follow the last parameter"),
        (".pdiparams", lambda data: b"\1" + data[1:], "has a damaged header"),
        (".pdiparams", lambda data: data[56:], "is f32 [8, 8], but the program needs f32 [8]"),
        (".pdiparams", lambda data: pickle.dumps({}), "paddle.jit.save"),
        (".json", lambda data: data[:-9], "is not the JSON"),
        (".json", lambda data: b"{}", "not a Paddle program"),
        (".json", lambda data: data.replace(b'"version":4', b'"version":9'), "format version 9"),
        (".json", lambda data: data.replace(b"1.relu", b"1.matmul"), "operand 1 is missing"),
    ],
)
def test_damaged_files(fuse, suffix, damage, message):
    model = unpack(fuse, "mlp_inference")
    path = model.with_suffix(suffix)
    path.write_bytes(damage(path.read_bytes()))
    assert message in fuse.fail("fuse-translate", "--import-paddle", model, "-o", "out")


@pytest.mark.host
def test_pickled_weights_are_refused(fuse):
    model = unpack(fuse, "mlp_inference")
    model.with_suffix(".pdiparams").unlink()
    model.with_suffix(".pdparams").write_bytes(pickle.dumps({}))
    assert "pickled weights" in fuse.run_error(model, tensors(model, "inputs0"))


@pytest.mark.host
@pytest.mark.parametrize("tool", [["fuse-compile"], ["fuse-translate", "--import-paddle"]])
def test_no_output_replaces_the_weights(fuse, tool):
    model = unpack(fuse, "mlp_inference")
    assert "would overwrite" in fuse.fail(*tool, model, "-o", model.with_suffix(".pdiparams"))

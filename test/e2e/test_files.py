"""The files that the tools read and write."""

import numpy as np
import pytest
import safetensors
from graph import FLOATS, INTEGERS, Graph, random
from harness import assert_close, load_folder

pytestmark = pytest.mark.host


def test_npy_as_numpy_saves_it(fuse, rng):
    cube = random(rng, [2, 3, 4])
    arrays = {
        "fortran": np.asfortranarray(cube),
        "big_endian": cube.astype(">f8"),
        "both": np.asfortranarray((cube * 999).astype(">i2")),
        "scalar": np.array(2.5, np.float16),
        "empty": np.zeros([3, 0], np.uint8),
        "bool": cube > 0,
    }
    g, folder, expected = Graph(), fuse.save_inputs({}), {}
    for version in (1, 2, 3):
        for kind, array in arrays.items():
            name = g.input(f"{kind}{version}", array.shape, array.dtype.type)
            with open(folder / f"{name}.npy", "wb") as file:
                np.lib.format.write_array(file, array, (version, 0))
            expected[g.Identity(name)] = array.astype(array.dtype.type)
    assert_close(fuse.run(g.output(*expected), folder), expected, 0)


def test_names_stay_inside_their_folders(fuse, rng):
    g = Graph()
    x = g.input("../in/x", [2])
    names = ["/layer.0/out", "../up", "..", ".", "a%2Fb", "a/b", "-", "größe", "n" * 251]
    inputs = g.output(*(g.Neg(x, name=name) for name in names)).feed(rng)
    outputs = fuse.new_path() / "made" / "here"
    fuse.call(*fuse.run_arguments(g, inputs, outputs))
    assert_close(load_folder(outputs), dict.fromkeys(names, -inputs[x]))
    assert list(outputs.parent.iterdir()) == [outputs]


def test_weights_of_every_type_survive_translation(fuse, rng):
    g = Graph()
    weights = {np.dtype(t).name: random(rng, [67], t) for t in [*FLOATS, *INTEGERS, bool]}
    small = {"nan": np.float32("nan"), "low": np.float16("-inf"), "high": np.uint64(2**64 - 1)}
    small |= {"empty": np.zeros([0, 2], np.float32), 'a "name"\\': np.array([-(2**63), 1])}
    g.output(*(g.constant(array, name) for name, array in (weights | small).items()))
    imported = fuse.translate(g)
    stored = safetensors.deserialize(imported.with_suffix(".mlir.safetensors").read_bytes())
    assert {name: bytes(tensor["data"]) for name, tensor in stored} == {
        name: array.tobytes() for name, array in weights.items()
    }
    assert_close(fuse.run(imported, {}), weights | small, 0)


def scaled_by_default(rng):
    g = Graph()
    x, scale = g.input("x", ["n", 3]), g.input("scale", [3])
    g.constant(random(rng, [3]), scale)
    return g.output(g.Mul(x, scale)), g.feed(rng, n=2)


def test_input_with_a_default(fuse, rng):
    g, inputs = scaled_by_default(rng)
    fuse.check_each(g, [inputs, {"x": inputs["x"]}, inputs | {"x": inputs["x"][:0]}])


@pytest.mark.parametrize("convert", ["compile", "translate"])
def test_file_for_a_default_that_is_built_in(fuse, rng, convert):
    g, inputs = scaled_by_default(rng)
    outputs = fuse.new_path()
    done = fuse.start(*fuse.run_arguments(getattr(fuse, convert)(g), inputs, outputs))
    assert done.returncode == 0
    assert done.stderr == "fuse-run: warning: ignoring scale.npy: the model has no such input\n"
    assert_close(load_folder(outputs), g.expected({"x": inputs["x"]}))


def test_one_folder_for_inputs_and_outputs(fuse, rng):
    g = Graph()
    inputs = g.output(g.Neg(g.input("x", [3]), name="y")).feed(rng)
    folder = fuse.save_inputs(inputs)
    for _ in range(2):
        fuse.call(*fuse.run_arguments(g, folder, folder))
    assert_close(load_folder(folder), inputs | {"y": -inputs["x"]})


def test_output_through_a_link(fuse):
    g = Graph()
    model = fuse.save(g.output(g.Neg(g.input("x", [3]))))
    link, target = fuse.new_path(".mlir"), fuse.write("old", ".mlir")
    link.symlink_to(target)
    fuse.call("fuse-translate", "--import-onnx", model, "-o", link)
    assert link.is_symlink()
    assert target.read_text() == fuse.call("fuse-translate", "--import-onnx", model)


def test_rules_of_the_user(fuse, rng):
    # The rule is wrong on purpose, so that its effect shows.
    text = "rule SinAsCos { source { y = pd.sin(x) } result { y: like x = pd.cos(x) } }"
    rules = fuse.write(text, ".drr")
    g = Graph()
    inputs = g.output(g.Sin(g.input("x", ["n"]), name="y")).feed(rng, n=5)
    expected = {"y": np.cos(inputs["x"])}
    assert_close(fuse.run(g, inputs, "--rules", rules), expected)
    assert_close(fuse.run(fuse.compile(g, "--rules", rules), inputs), expected)

"""Runs Fuse's tools in a scratch folder, and compares their results."""

import itertools
import os
import subprocess
from urllib.parse import unquote

import numpy as np
from graph import BF16, FLOATS, Graph

# Both absolute and relative, for a few roundings of values near 1.
TOLERANCES = {np.float64: 1e-12, np.float32: 1e-5, np.float16: 4e-3, BF16: 3e-2}


def assert_close(actual, expected, rtol=None, atol=None):
    """Compares two dictionaries of tensors. Types must match, as must NaNs and infinities."""
    assert actual.keys() == expected.keys()
    faults = []
    for name, want in expected.items():
        got, want = actual[name], np.asarray(want)
        try:
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            if want.dtype in FLOATS:
                relative = TOLERANCES[want.dtype.type] if rtol is None else rtol
                absolute = relative if atol is None else atol
                np.testing.assert_allclose(got.astype("f8"), want.astype("f8"), relative, absolute)
            else:
                np.testing.assert_array_equal(got, want)
        except AssertionError as fault:
            faults.append(f"output '{name}': {fault}")
    assert not faults, "\n".join(faults)


def load_folder(folder):
    arrays = {unquote(path.name.removesuffix(".npy")): np.load(path) for path in folder.iterdir()}
    return {name: x.view(BF16) if x.dtype.kind == "V" else x for name, x in arrays.items()}


class Fuse:
    """A `model` is a Graph or a path, and `inputs` is a dictionary or a folder."""

    def __init__(self, tools, device, folder):
        self.tools, self.device, self.folder = tools.resolve(), device, folder
        self.serial = itertools.count()

    def new_path(self, suffix=""):
        return self.folder / f"{next(self.serial)}{suffix}"

    def write(self, content, suffix):
        path = self.new_path(suffix)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def save(self, model):
        if isinstance(model, Graph):
            return self.write(model.model().SerializeToString(), ".onnx")
        return model

    def save_inputs(self, inputs):
        if not isinstance(inputs, dict):
            return inputs
        folder = self.new_path()
        folder.mkdir()
        for name, array in inputs.items():
            np.save(folder / f"{name.replace('%', '%25').replace('/', '%2F')}.npy", array)
        return folder

    def start(self, tool, *arguments, **options):
        """Any temporary file also lands in the scratch folder."""
        if tool in ("fuse-run", "fuse-compile"):
            arguments += ("--device", self.device)
        return subprocess.run(
            [self.tools / tool, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(self.folder)},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
            **options,
        )

    def call(self, tool, *arguments):
        """Returns the standard output of a call that must succeed in silence."""
        done = self.start(tool, *arguments)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def fail(self, tool, *arguments, **options):
        """Returns the one error of a call that must fail, and must change no file."""

        def snapshot():
            return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

        before = snapshot()
        done = self.start(tool, *arguments, **options)
        assert (done.returncode, done.stdout) == (1, ""), done.stderr
        assert snapshot() == before
        error, *rest = done.stderr.splitlines()
        assert "error: " in error
        # An error with a position goes on with the line of source, and a caret under it.
        assert not rest or (not error.startswith(tool) and len(rest) == 2), done.stderr
        return error

    def run_arguments(self, model, inputs, outputs):
        inputs = self.save_inputs(inputs)
        return "fuse-run", self.save(model), "--inputs", inputs, "--outputs", outputs

    def run(self, model, inputs, *options):
        outputs = self.new_path()
        self.call(*self.run_arguments(model, inputs, outputs), *options)
        return load_folder(outputs)

    def run_error(self, model, inputs, *options):
        return self.fail(*self.run_arguments(model, inputs, self.new_path()), *options)

    def compile(self, model, *options):
        program = self.new_path(".fuse")
        self.call("fuse-compile", self.save(model), "-o", program, *options)
        return program

    def translate(self, model):
        path = self.new_path(".mlir")
        self.call("fuse-translate", "--import-onnx", self.save(model), "-o", path)
        return path

    def fused_text(self, model):
        path = self.translate(model) if isinstance(model, Graph) else model
        return self.call("fuse-opt", "--fuse", path)

    def check(self, graph, feeds, *options):
        """One compiled program must agree with onnxruntime on every feed."""
        program = self.compile(graph, *options)
        for inputs in feeds:
            assert_close(self.run(program, inputs), graph.expected(inputs))

    def check_each(self, graph, feeds):
        """The same from the model's file, which may be compiled again for the actual shapes."""
        for inputs in feeds:
            assert_close(self.run(graph, inputs), graph.expected(inputs))

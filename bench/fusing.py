"""Runs Fuse's tools on a model, for the benchmarks that check coverage and results."""

import contextlib
import functools
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

BUILD = Path(__file__).resolve().parents[1] / "build"
Tensors = dict[str, NDArray[Any]]


class Failure(Exception):
    """A tool refused the model, or a result is wrong."""


def call(tool: str, *arguments: str | Path) -> str:
    done = subprocess.run([BUILD / "bin" / tool, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise Failure(done.stderr.strip()[:300] or f"{tool} gave status {done.returncode}")
    return done.stdout


def count_fused_attention(model: Path) -> tuple[int, int]:
    """Gives the number of attention blocks that fuse, and the number that the model has."""
    with tempfile.TemporaryDirectory() as folder:
        imported = Path(folder, "model.mlir")
        imported.write_text(call("fuse-translate", "--import-onnx", model))
        texts = imported.read_text(), call("fuse-opt", "--fuse", imported)
    blocks, left = (len(re.findall(r"\bpd\.softmax\b", text)) for text in texts)
    return blocks - left, blocks


@contextlib.contextmanager
def compiled(model: Path, device: str) -> Iterator[Callable[[Tensors], Tensors]]:
    """Gives a function that runs one program, compiled for all sizes of the inputs."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "model.fuse")
        call("fuse-compile", model, f"--device={device}", "-o", program)
        yield functools.partial(run, program)


def run(model: Path, feed: Tensors, *options: str) -> Tensors:
    with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory() as outputs:
        for name, tensor in feed.items():
            np.save(Path(inputs, f"{name}.npy"), tensor)
        call("fuse-run", model, f"--inputs={inputs}", f"--outputs={outputs}", *options)
        return {file.stem: np.load(file) for file in Path(outputs).iterdir()}


def compare(actual: Tensors, expected: Tensors, tolerance: float) -> float:
    """Gives the largest difference. The tolerance is both absolute and relative."""
    largest = 0.0
    for name, tensor in expected.items():
        if actual[name].shape != tensor.shape:
            raise Failure(f"{name} has shape {actual[name].shape}, not {tensor.shape}")
        difference = float(np.abs(actual[name] - tensor).max())
        if not np.allclose(actual[name], tensor, rtol=tolerance, atol=tolerance):
            raise Failure(f"{name} is off by {difference:.1e}")
        largest = max(largest, difference)
    return largest

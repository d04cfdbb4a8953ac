"""Times whole f32 models in Fuse and in onnxruntime, in one interleaved run.

Each round gives every engine a turn, in rotating order. A turn is one warm-up run and then enough
runs to fill about a second, and gives their median. The table shows the median over the rounds.
"""

import argparse
import functools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from sources import INPUT_NAMES, MODELS, optimize_for_onnxruntime

BUILD = Path(__file__).resolve().parents[1] / "build"
TOLERANCE = 1e-3
Feed = dict[str, NDArray[np.int64]]
# Takes a number of runs, and gives their median in milliseconds.
Turn = Callable[[int], float]


def make_feed(batch: int, sequence: int) -> Feed:
    """Nothing is padding, so no engine can skip work."""
    tokens = np.random.default_rng(0).integers(1000, 30000, (batch, sequence))
    return dict(zip(INPUT_NAMES, (tokens, np.ones_like(tokens), tokens * 0), strict=True))


def open_session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def time_session(session: onnxruntime.InferenceSession, feed: Feed, runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3


def time_fuse(program: Path, folder: Path, threads: int, runs: int) -> float:
    command = [str(BUILD / "bin/fuse-run"), str(program), f"--threads={threads}"]
    command += [f"--inputs={folder}", f"--outputs={folder}", f"--repeat={runs}"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return float(re.findall(r"median: (\S+) ms", output)[0])


def interleave(turns: list[Turn], rounds: int) -> list[list[float]]:
    runs = max(3, round(1000 / turns[0](1)))
    times: list[list[float]] = [[] for _ in turns]
    for first in range(rounds):
        for index in np.roll(range(len(turns)), -first):
            time.sleep(0.3)  # The last engine's threads spin for a while.
            times[index].append(turns[index](runs))
    return times


def describe(times: list[float]) -> str:
    return f"{statistics.median(times):.1f} ({min(times):.1f}-{max(times):.1f})"


def compare(name: str, shapes: list[str], threads: int, rounds: int, folder: Path) -> None:
    model = MODELS[name](BUILD / "bench")
    program = folder / "model.fuse"
    subprocess.run([BUILD / "bin/fuse-compile", model, "-o", program], check=True)
    optimized = optimize_for_onnxruntime(model, BUILD / "bench" / f"{name}-optimized.onnx")
    sessions = [open_session(file, threads) for file in (model, optimized)]

    for shape in shapes:
        feed = make_feed(*map(int, shape.split("x")))
        for input_name, tensor in feed.items():
            np.save(folder / f"{input_name}.npy", tensor)
        turns: list[Turn] = [functools.partial(time_fuse, program, folder, threads)]
        turns += [functools.partial(time_session, session, feed) for session in sessions]
        ours, *peers = interleave(turns, rounds)

        (expected,) = sessions[0].run(["last_hidden_state"], feed)
        difference = np.abs(np.load(folder / "last_hidden_state.npy") - expected).max()
        if not difference <= TOLERANCE:
            sys.exit(f"{name} at {shape}: the outputs differ by {difference}")
        lead = min(map(statistics.median, peers)) / statistics.median(ours)
        cells = [name, shape, *map(describe, (ours, *peers)), f"{lead:.2f}x", f"{difference:.0e}"]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--shapes", nargs="+", default=["1x128", "8x128", "1x512"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=6)
    args = parser.parse_args()

    print(f"onnxruntime {onnxruntime.__version__}, {args.threads} threads; ms, median (range)\n")
    print("| Model | Input | Fuse | onnxruntime | With its optimizer | Lead | Difference |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for name in args.models:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, args.shapes, args.threads, args.rounds, Path(folder))


if __name__ == "__main__":
    main()

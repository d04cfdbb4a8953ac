"""Exports tiny models of many architectures, and checks that Fuse fuses and runs each of them.

A case is a folder with model.onnx, case.json, and pairs of inputsN.npz and expectedN.npz. Its name
is ARCHITECTURE-ATTENTION-EXPORTER-OPSET-vRELEASE, where the release is that of transformers. The
expected outputs are onnxruntime's, with its optimisations off, and from opset 23 on those of ONNX's
reference evaluator. Cases are exported only once.
"""

import argparse
import itertools
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from fusing import BUILD, Failure, compare, compiled, count_fused_attention
from onnx.reference import ReferenceEvaluator

TOLERANCE = 1e-4
SPELLINGS = [
    ("eager", "torchscript", 14),
    ("sdpa", "torchscript", 17),
    ("eager", "dynamo", 18),
    ("sdpa", "dynamo", 20),
    ("sdpa", "dynamo", 23),
]
FEEDS = [
    ({"batch": 1, "sequence": 1, "past": 9, "source": 4}, "right"),
    ({"batch": 3, "sequence": 13, "past": 6, "source": 11}, "right"),
    ({"batch": 3, "sequence": 70, "past": 2, "source": 37}, "left"),
]


def open_reference(model: Path, opset: int) -> Any:
    # onnxruntime's Attention departs from ONNX's on a row that the lowest float hides in full.
    if opset >= 23:
        return ReferenceEvaluator(str(model))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options)


def export_case(case: Path, architecture: str, attention: str, exporter: str, opset: int) -> None:
    from architectures import build
    from exports import export, make_feed

    subject = build(architecture, attention)
    export(subject, case / "model.onnx", exporter, opset)
    reference = open_reference(case / "model.onnx", opset)
    for index, (sizes, padding) in enumerate(FEEDS):
        feed = make_feed(subject, sizes, padding)
        with np.errstate(all="ignore"):
            results = reference.run(subject.outputs, feed)
        expected = dict(zip(subject.outputs, results, strict=True))
        # Some models themselves give NaN for a wholly masked row.
        if all(np.isfinite(tensor).all() for tensor in expected.values()):
            np.savez(case / f"inputs{index}.npz", allow_pickle=False, **feed)
            np.savez(case / f"expected{index}.npz", allow_pickle=False, **expected)
    (case / "case.json").write_text(json.dumps({"attention_must_fuse": True}))


def export_cases(folder: Path, pattern: str) -> None:
    # These take seconds to import, and checking does not need them.
    from architectures import ARCHITECTURES
    from exports import RELEASE

    for (attention, exporter, opset), name in itertools.product(SPELLINGS, ARCHITECTURES):
        case = folder / f"{name}-{attention}-{exporter}-{opset}-v{RELEASE}"
        if not re.search(pattern, case.name) or (case / "case.json").exists():
            continue
        try:
            export_case(case, name, attention, exporter, opset)
        except Exception as error:  # Not every architecture exports in every spelling.
            shutil.rmtree(case, ignore_errors=True)
            reason = " ".join(str(error.__cause__ or error).split())[:200]
            print(f"{case.name} does not export: {reason}", file=sys.stderr)


def check_case(case: Path, device: str) -> bool:
    cells, passed = [case.name], False
    try:
        fused, blocks = count_fused_attention(case / "model.onnx")
        cells.append(f"{fused} of {blocks}")
        differences = []
        with compiled(case / "model.onnx", device) as run:
            for inputs in sorted(case.glob("inputs*.npz")):
                expected = dict(np.load(case / inputs.name.replace("inputs", "expected")))
                differences.append(compare(run(dict(np.load(inputs))), expected, TOLERANCE))
        cells.append(f"{max(differences):.0e}")
        passed = fused == blocks > 0
    except Failure as failure:
        cells += [""] * (2 - len(cells)) + [" ".join(str(failure).split())]
    print("|", " | ".join([*cells, "ok" if passed else "FAILED"]), "|", flush=True)
    return passed


def check_cases(folder: Path, pattern: str, device: str) -> None:
    cases = [file.parent for file in sorted(folder.glob("*/case.json"))]
    print("| Case | Attention blocks fused | Difference | |\n|---|---|---|---|")
    results = [check_case(case, device) for case in cases if re.search(pattern, case.name)]
    print(f"\n{sum(results)} of {len(results)} cases fuse in full and give the expected outputs")
    sys.exit(not results or not all(results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["export", "check"])
    parser.add_argument("--folder", type=Path, default=BUILD / "bench/zoo")
    parser.add_argument("--match", default="", help="a regular expression for the cases' names")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    if args.step == "export":
        export_cases(args.folder, args.match)
    else:
        check_cases(args.folder, args.match, args.device)


if __name__ == "__main__":
    main()

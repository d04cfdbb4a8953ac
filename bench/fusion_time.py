"""Times the import and fusion of deep BERTs, beside onnxruntime's transformer optimizer.

Each side reads an ONNX file and writes the fused model with its weights. Fuse's time is that of
two whole commands, fuse-translate and fuse-opt. The optimizer's leaves out Python's start-up and
imports. The two take turns, and the table shows medians.
"""

import argparse
import logging
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import onnxruntime
import transformers
from exports import export, text
from fusing import BUILD, call, count_fused_attention
from onnxruntime.transformers import optimizer

HEAD_SIZE = 64


def export_bert(folder: Path, layers: int, width: int, exporter: str) -> Path:
    path = folder / f"bert-{layers}x{width}-{exporter}.onnx"
    if not path.exists():
        config = transformers.BertConfig(
            vocab_size=1000,
            num_hidden_layers=layers,
            hidden_size=width,
            num_attention_heads=max(2, width // HEAD_SIZE),
            intermediate_size=4 * width,
            attn_implementation="eager",
        )
        model = transformers.BertModel(config, add_pooling_layer=False)
        # Exporters merge equal weights, such as fresh biases, which no trained model has.
        for parameter in model.parameters():
            parameter.data.normal_(std=0.02)
        export(text(model), path, exporter, opset=17 if exporter == "torchscript" else 18)
    return path


def fuse(model: Path, folder: Path) -> None:
    call("fuse-translate", "--import-onnx", model, "-o", folder / "model.mlir")
    call("fuse-opt", "--fuse", folder / "model.mlir", "-o", folder / "fused.mlir")


def optimize(model: Path, folder: Path) -> None:
    optimized = optimizer.optimize_model(str(model), model_type="bert")
    optimized.save_model_to_file(str(folder / "fused.onnx"))


def measure(engine: Callable[[Path, Path], None], model: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        engine(model, Path(folder))
        return (time.perf_counter() - start) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", nargs="+", type=int, default=[12, 48, 192])
    parser.add_argument("--width", type=int, default=64, help="BERT-base has 768")
    parser.add_argument("--exporter", choices=["dynamo", "torchscript"], default="torchscript")
    parser.add_argument("--folder", type=Path, default=BUILD / "bench/fusion-time")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    logging.disable(logging.WARNING)

    models = [export_bert(args.folder, depth, args.width, args.exporter) for depth in args.layers]
    print(f"onnxruntime {onnxruntime.__version__}, width {args.width}, {args.exporter}; ms\n")
    print("| Layers | Fuse | onnxruntime's optimizer | Lead |\n|--:|--:|--:|--:|", flush=True)
    for layers, model in zip(args.layers, models, strict=True):
        if count_fused_attention(model) != (layers, layers):
            sys.exit(f"{model.name} does not fuse in full")
        rounds = [(measure(fuse, model), measure(optimize, model)) for _ in range(args.rounds)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {layers} | {ours:,.0f} | {theirs:,.0f} | {theirs / ours:.0f}x |", flush=True)


if __name__ == "__main__":
    main()

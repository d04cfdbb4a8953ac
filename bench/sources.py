"""Where the benchmarked models come from. Each function takes a folder to keep files in."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import hf_hub_download

INPUT_NAMES = ("input_ids", "attention_mask", "token_type_ids")


def download_minilm(_: Path) -> Path:
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def export_bert_base(folder: Path) -> Path:
    path = folder / "bert-base.onnx"
    if path.exists():
        return path
    # These take seconds to import, and only the first run needs them.
    import torch
    import transformers

    model = transformers.BertModel.from_pretrained(
        "google-bert/bert-base-uncased", add_pooling_layer=False, attn_implementation="eager"
    ).eval()
    sizes = {0: "batch", 1: "sequence"}
    with contextlib.redirect_stdout(sys.stderr):
        exported = torch.onnx.export(
            model,
            kwargs={name: torch.ones(2, 16, dtype=torch.int64) for name in INPUT_NAMES},
            dynamic_shapes=dict.fromkeys(INPUT_NAMES, sizes),
            output_names=["last_hidden_state"],
        )
    folder.mkdir(parents=True, exist_ok=True)
    exported.save(path)
    return path


def optimize_for_onnxruntime(model: Path, path: Path) -> Path:
    """Runs onnxruntime's offline transformer optimizer, which fuses more than a session does."""
    if not path.exists():
        from onnxruntime.transformers import optimizer

        path.parent.mkdir(parents=True, exist_ok=True)
        optimizer.optimize_model(str(model), model_type="bert").save_model_to_file(str(path))
    return path


MODELS: dict[str, Callable[[Path], Path]] = {
    "MiniLM": download_minilm,
    "BERT-base": export_bert_base,
}

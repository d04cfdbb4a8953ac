"""Checks trained models against PyTorch, with every attention block fused.

The first run downloads and exports the models, and keeps PyTorch's results beside them.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from fusing import BUILD, Failure, Tensors, compare, compiled, count_fused_attention, run

if TYPE_CHECKING:
    from exports import Subject

TOLERANCE = 1e-3
PROMPT = "A compiler that fuses attention is useful because"
NEW_TOKENS = 32
SIZES = {"batch": 2, "sequence": 40, "past": 0, "source": 150}
MODELS = {
    "gpt2": ("GPT2LMHeadModel", "openai-community/gpt2"),
    "vit": ("ViTForImageClassification", "google/vit-base-patch16-224"),
    "whisper_encoder": ("WhisperModel", "openai/whisper-tiny"),
    "whisper_decoder": ("WhisperModel", "openai/whisper-tiny"),
    "t5": ("T5ForConditionalGeneration", "google-t5/t5-small"),
}


def load(name: str) -> "Subject":
    import transformers
    from exports import plain, text, text_decoder, with_cache

    class_name, repository = MODELS[name]
    model = getattr(transformers, class_name).from_pretrained(repository).eval()
    config = model.config
    match name:
        case "gpt2":
            return with_cache(model, config.n_layer, config.n_head, config.n_embd // config.n_head)
        case "vit":
            return plain(model, {"pixel_values": ("batch", 3, 224, 224)})
        case "whisper_encoder":
            return plain(model.encoder, {"input_features": ("batch", config.num_mel_bins, 3000)})
        case "whisper_decoder":
            subject = text_decoder(model.decoder, config.d_model)
            del subject.inputs["encoder_attention_mask"]
            return subject
        case _:
            subject = text(model, use_cache=False)
            subject.inputs["decoder_input_ids"] = ("batch", "source")
            return subject


def prepare(name: str, folder: Path, exporter: str) -> None:
    # These take seconds to import, and only the first run needs them.
    import torch
    import transformers
    from exports import export, make_feed

    subject = load(name)
    if name == "gpt2":
        prompt = transformers.AutoTokenizer.from_pretrained(MODELS[name][1])(
            PROMPT, return_tensors="pt"
        )
        feed = make_feed(subject, SIZES | {"batch": 1}, "right")
        feed |= {key: prompt[key].numpy() for key in ("input_ids", "attention_mask")}
        tokens = subject.model.generate(**prompt, max_new_tokens=NEW_TOKENS, do_sample=False)
        expected = {"tokens": tokens[0, -NEW_TOKENS:].numpy()}
    else:
        feed = make_feed(subject, SIZES, "right")
        with torch.no_grad():
            (output,) = subject.forward(**{key: torch.tensor(data) for key, data in feed.items()})
        expected = {"output": output.numpy()}
    export(subject, folder / "model.onnx", exporter, opset=18)
    np.savez(folder / "inputs.npz", allow_pickle=False, **feed)
    np.savez(folder / "expected.npz", allow_pickle=False, **expected)


def generate(
    model: Path, device: str, step: Callable[[Tensors], Tensors], feed: Tensors
) -> list[Any]:
    """Greedy decoding. `step` takes one token and a cache of any length but 0."""
    tokens: list[Any] = []
    for _ in range(NEW_TOKENS):
        # For the prompt and its empty cache, fuse-run compiles the model for those shapes.
        results = step(feed) if tokens else run(model, feed, f"--device={device}")
        tokens.append(results.pop("output")[0, -1].argmax())
        feed = {
            "input_ids": np.array([tokens[-1:]]),
            "attention_mask": np.pad(feed["attention_mask"], [(0, 0), (0, 1)], constant_values=1),
        } | {name.replace("present", "past"): cache for name, cache in results.items()}
    return tokens


def check_results(folder: Path, device: str) -> str:
    feed, expected = dict(np.load(folder / "inputs.npz")), dict(np.load(folder / "expected.npz"))
    with compiled(folder / "model.onnx", device) as step:
        if "tokens" not in expected:
            return f"within {compare(step(feed), expected, TOLERANCE):.0e}"
        tokens = generate(folder / "model.onnx", device, step, feed)
    wrong = np.flatnonzero(tokens != expected["tokens"])
    if wrong.size:
        raise Failure(f"token {wrong[0] + 1} differs")
    return f"the same {NEW_TOKENS} tokens"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--folder", type=Path, default=BUILD / "bench/trained")
    parser.add_argument("--exporter", choices=["dynamo", "torchscript"], default="dynamo")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    folders = {name: args.folder / f"{name}-{args.exporter}" for name in args.models}
    for name, folder in folders.items():
        if not (folder / "expected.npz").exists():
            prepare(name, folder, args.exporter)

    print("| Model | Attention blocks fused | Against PyTorch |\n|---|---|---|")
    passed = True
    for name, folder in folders.items():
        try:
            fused, blocks = count_fused_attention(folder / "model.onnx")
            passed &= fused == blocks > 0
            print(f"| {name} | {fused} of {blocks} | {check_results(folder, args.device)} |")
        except Failure as failure:
            passed = False
            print(f"| {name} | FAILED | {failure} |")
    sys.exit(not passed)


if __name__ == "__main__":
    main()

"""Embeds a padded batch of sentences with fuse-run, and compares with onnxruntime.

Downloads Xenova/all-MiniLM-L6-v2 into the given folder, and leaves the tensors in its subfolders
inputs/ and outputs/.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

FUSE_RUN = Path(__file__).resolve().parents[1] / "build/bin/fuse-run"
TOLERANCE = 1e-4
SENTENCES = [
    "The ferry leaves at seven, unless the fog keeps it in the harbour.",
    "Good morning!",
    "A compiler that changes a result has not made the program faster, only different, "
    "and somebody will spend a week finding out why.",
    "How long should bread rise in a cold kitchen?",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    model, vocabulary = (
        hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_dir=args.folder)
        for name in ("onnx/model.onnx", "tokenizer.json")
    )
    inputs, outputs = args.folder / "inputs", args.folder / "outputs"

    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.enable_padding()
    batch = tokenizer.encode_batch(SENTENCES)
    feed = {
        "input_ids": np.array([row.ids for row in batch], np.int64),
        "attention_mask": np.array([row.attention_mask for row in batch], np.int64),
        "token_type_ids": np.array([row.type_ids for row in batch], np.int64),
    }
    inputs.mkdir(exist_ok=True)
    for name, tensor in feed.items():
        np.save(inputs / f"{name}.npy", tensor)

    command = [FUSE_RUN, model, "--inputs", inputs, "--outputs", outputs, "--device", args.device]
    subprocess.run([str(word) for word in command], check=True)
    actual = np.load(outputs / "last_hidden_state.npy")
    (expected,) = onnxruntime.InferenceSession(model).run(["last_hidden_state"], feed)
    difference = np.abs(actual - expected).max()
    print(f"tokens in each sentence: {feed['attention_mask'].sum(axis=1).tolist()}")
    print(f"largest difference from onnxruntime: {difference:.1e}")
    return 0 if difference <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())

"""Wraps PyTorch models so that they take and give plain tensors, and exports them to ONNX."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from fusing import Tensors

Shape = tuple[int | str, ...]
Sizes = dict[str, int]
RELEASE = int(transformers.__version__.split(".")[0])
TOKEN_COUNT = 50


@dataclass
class Subject:
    """A function to export. The names in its inputs' shapes are the dynamic dimensions."""

    model: Any
    forward: Callable[..., Sequence[Any]]
    inputs: dict[str, Shape]
    outputs: list[str] = field(default_factory=lambda: ["output"])


class Exportable(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self.model = subject.model
        self.subject = subject

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        return tuple(self.subject.forward(**dict(zip(self.subject.inputs, tensors, strict=True))))


def plain(model: Any, inputs: dict[str, Shape], **options: Any) -> Subject:
    return Subject(model, lambda **tensors: model(**tensors, **options)[:1], inputs)


def text(model: Any, **options: Any) -> Subject:
    shape = ("batch", "sequence")
    return plain(model, {"input_ids": shape, "attention_mask": shape}, **options)


def text_decoder(model: Any, width: int) -> Subject:
    """A decoder that also attends to an encoder's padded output."""
    subject = text(model, use_cache=False)
    subject.inputs["encoder_hidden_states"] = ("batch", "source", width)
    subject.inputs["encoder_attention_mask"] = ("batch", "source")
    return subject


def with_cache(model: Any, layers: int, heads: int, head_size: int) -> Subject:
    """A decoder that takes each layer's past keys and values, and gives the present ones."""
    parts = [f"{layer}.{part}" for layer in range(layers) for part in ("key", "value")]

    def forward(input_ids: Any, attention_mask: Any, **past: Any) -> list[Any]:
        cache = transformers.DynamicCache()
        for layer in range(layers):
            cache.update(past[f"past.{layer}.key"], past[f"past.{layer}.value"], layer)
        result = model(
            input_ids, attention_mask=attention_mask, past_key_values=cache, use_cache=True
        )
        return [result[0], *(tensor for layer in result.past_key_values for tensor in layer[:2])]

    inputs: dict[str, Shape] = {
        "input_ids": ("batch", "sequence"),
        "attention_mask": ("batch", "total"),
    }
    inputs |= {f"past.{part}": ("batch", heads, "past", head_size) for part in parts}
    return Subject(model, forward, inputs, ["output", *(f"present.{part}" for part in parts)])


def make_feed(subject: Subject, sizes: Sizes, padding: str) -> Tensors:
    """Random inputs. Rows after the first are padded, on the "left" or the "right"."""
    sizes = sizes | {"total": sizes["past"] + sizes["sequence"]}
    random = np.random.default_rng(0)
    feed: Tensors = {}
    for name, dims in subject.inputs.items():
        shape = [sizes[dim] if isinstance(dim, str) else dim for dim in dims]
        if name.endswith("_ids"):
            feed[name] = random.integers(3, TOKEN_COUNT, shape)
        elif name.endswith("_mask"):
            batch, length = shape
            lengths = length - np.arange(batch) * length // batch
            kept = np.arange(length) < lengths[:, None]
            feed[name] = (kept[:, ::-1] if padding == "left" else kept).astype(np.int64)
        else:
            feed[name] = random.standard_normal(shape, np.float32)
    return feed


def export(subject: Subject, path: Path, exporter: str, opset: int) -> None:
    """`exporter` is "torchscript" or "dynamo"."""
    # Sizes that differ from each other and from 1, so that tracing ties none together.
    example = make_feed(subject, {"batch": 2, "sequence": 7, "past": 3, "source": 5}, "right")
    axes = {
        name: {axis: dim for axis, dim in enumerate(shape) if isinstance(dim, str)}
        for name, shape in subject.inputs.items()
    }
    options: dict[str, Any] = {"dynamo": False, "dynamic_axes": axes}
    if exporter == "dynamo":
        options = {"dynamic_shapes": (tuple(axes.values()),), "external_data": False}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    path.parent.mkdir(parents=True, exist_ok=True)
    with torch.no_grad(), warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        torch.onnx.export(
            Exportable(subject).eval(),
            tuple(map(torch.from_numpy, example.values())),
            path,
            input_names=list(subject.inputs),
            output_names=subject.outputs,
            opset_version=opset,
            **options,
        )

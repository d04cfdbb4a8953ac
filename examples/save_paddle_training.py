"""Saves a training step from Paddle 3.3 as PREFIX.json and PREFIX.pdiparams.

Import `save_training_step` for your own model. As a script, it saves an MLP:

    python save_paddle_training.py PREFIX
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import paddle
from paddle.autograd.ir_backward import grad
from paddle.pir import Value


def save_training_step(
    prefix: Path, outputs: dict[str, Value], inputs: Sequence[Value] = ()
) -> dict[str, Value]:
    """Saves the default static program, once its startup program has run.

    The saved program returns `outputs`, and as NAME.grad the gradient of
    `outputs["loss"]` for each of `inputs` and each trainable parameter.
    Returns these results by name.
    """
    program = paddle.static.default_main_program()
    parameters = program.global_block().all_parameters()
    wanted = [*inputs, *(p for p in parameters if not p.stop_gradient)]
    gradients = grad(outputs["loss"], wanted, allow_unused=True)
    results = outputs | {
        f"{value.name}.grad": gradient
        for value, gradient in zip(wanted, gradients, strict=True)
        if gradient is not None
    }
    for column, (name, value) in enumerate(results.items()):
        paddle._pir_ops.fetch(value, name, column).persistable = True

    # save_inference_model would switch every dropout off.
    paddle.base.core.serialize_pir_program(program, f"{prefix}.json")
    paddle.static.save_vars(
        paddle.static.Executor(),
        str(prefix.parent),
        program,
        vars=parameters,
        filename=f"{prefix.name}.pdiparams",
    )
    return results


def main() -> None:
    paddle.enable_static()
    nn = paddle.nn
    model = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 4))
    x = paddle.static.data("x", [-1, 16])
    label = paddle.static.data("label", [-1], "int64")
    loss = nn.functional.cross_entropy(model(x), label)
    paddle.static.Executor().run(paddle.static.default_startup_program())
    save_training_step(Path(sys.argv[1]), {"loss": loss})


if __name__ == "__main__":
    main()

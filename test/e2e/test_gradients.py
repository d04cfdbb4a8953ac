"""A linear layer and its gradients, which one rule replaces together."""

import itertools

import numpy as np
import pytest
from graph import random
from harness import assert_close
from pd_text import tensor_type

SIZES = {"batch": 3, "rows": 4}


def training_step(shapes, transpose_x, transpose_w):
    x, w, bias, out = map(tensor_type, shapes)
    flags = f"{{transpose_x = {transpose_x}, transpose_y = {transpose_w}}}".lower()
    return f"""
    func.func @step(%x: {x}, %w: {w}, %bias: {bias}, %grad: {out}) -> ({out}, {x}, {w}, {bias}) {{
      %product = pd.matmul %x, %w {flags} : ({x}, {w}) -> {out}
      %out = pd.add %product, %bias : ({out}, {bias}) -> {out}
      %dproduct, %dbias = pd.add_grad %product, %bias, %grad
          : ({out}, {bias}, {out}) -> ({out}, {bias})
      %dx, %dw = pd.matmul_grad %x, %w, %dproduct {flags} : ({x}, {w}, {out}) -> ({x}, {w})
      return %out, %dx, %dw, %dbias : {out}, {x}, {w}, {bias}
    }}"""


@pytest.mark.parametrize(
    ("batch", "transpose_x", "transpose_w"),
    list(itertools.product([[], ["batch"]], [False, True], [False, True])),
)
def test_linear_with_gradients(fuse, rng, batch, transpose_x, transpose_w):
    shapes = [
        batch + ([5, "rows"] if transpose_x else ["rows", 5]),
        [6, 5] if transpose_w else [5, 6],
        [6],
        [*batch, "rows", 6],
    ]
    model = fuse.write(training_step(shapes, transpose_x, transpose_w), ".mlir")
    fused = fuse.fused_text(model)
    assert "pd.fused_gemm_epilogue_grad" in fused
    assert "pd.matmul" not in fused

    def swap(matrix, condition):
        return matrix.swapaxes(-1, -2) if condition else matrix

    arrays = [random(rng, [SIZES.get(size, size) for size in shape]) for shape in shapes]
    x, w, bias, grad = (array.astype(np.float64) for array in arrays)
    x, w = swap(x, transpose_x), swap(w, transpose_w)
    dw = x.reshape(-1, 5).T @ grad.reshape(-1, 6)
    results = [
        x @ w + bias,
        swap(grad @ w.T, transpose_x),
        swap(dw, transpose_w),
        grad.reshape(-1, 6).sum(0),
    ]
    inputs = {f"input{i}": array for i, array in enumerate(arrays)}
    expected = {f"output{i}": result.astype(np.float32) for i, result in enumerate(results)}
    for options in ([], ["--no-fuse"]):
        assert_close(fuse.run(model, inputs, *options), expected)

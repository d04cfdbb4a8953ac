"""Times the same rules on the same transformer in Fuse and in Paddle's DRR, in one interleaved run.

Paddle builds the program, and each of its ops becomes one MLIR op: a `pd` op if a rule names it,
and otherwise an unregistered op. Each round gives both engines a fresh program and one run of the
pass on one thread. Both times include the verifier that follows a pass. Fuse's leaves out loading
the rule, so Paddle's leaves out what its pass takes on an empty program.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import paddle
from paddle.autograd.ir_backward import grad
from paddle.nn import functional

BATCH, SEQUENCE, HEADS, WIDTH = 2, 128, 12, 768
# MLIR reports tenths of a millisecond, so Fuse rewrites this many copies of the program in turn.
COPIES = 10
PD_OPS = {"add", "add_grad", "gelu", "matmul", "matmul_grad"}
PD_ATTRIBUTES = {"approximate", "transpose_x", "transpose_y"}
# Paddle's Python classes carry no types.
Program = Any
PassManager = Any
Value = Any


def build_transformer(layers: int, training: bool) -> Program:
    inputs: list[Value] = []

    def new_input(*shape: int) -> Value:
        inputs.append(paddle.static.data(f"input_{len(inputs)}", shape, "float32"))
        inputs[-1].stop_gradient = False
        return inputs[-1]

    def linear(x: Value, width: int) -> Value:
        return paddle.add(paddle.matmul(x, new_input(x.shape[-1], width)), new_input(width))

    def project_heads(x: Value) -> Value:
        heads = paddle.reshape(linear(x, WIDTH), [BATCH, SEQUENCE, HEADS, WIDTH // HEADS])
        return paddle.transpose(heads, [0, 2, 1, 3])

    def add_and_norm(x: Value, y: Value) -> Value:
        return functional.layer_norm(paddle.add(x, y), WIDTH, new_input(WIDTH), new_input(WIDTH))

    program = paddle.static.Program()
    with paddle.static.program_guard(program):
        x = new_input(BATCH, SEQUENCE, WIDTH)
        for _ in range(layers):
            q, k, v = (project_heads(x) for _ in range(3))
            scores = paddle.scale(paddle.matmul(q, k, transpose_y=True), (WIDTH / HEADS) ** -0.5)
            context = paddle.transpose(paddle.matmul(functional.softmax(scores), v), [0, 2, 1, 3])
            x = add_and_norm(x, linear(paddle.reshape(context, x.shape), WIDTH))
            x = add_and_norm(x, linear(functional.gelu(linear(x, 4 * WIDTH)), WIDTH))
        for column, output in enumerate([x, *(grad(x, inputs) if training else [])]):
            paddle._C_ops.fetch(output, f"output_{column}", column)
    return program


def translate(program: Program) -> str:
    """Gives the body of an MLIR function."""
    names: dict[int, str] = {}

    def spell_type(value: Value) -> str:
        if not value.is_dense_tensor_type():
            return "none"
        return f"tensor<{''.join(f'{size}x' for size in value.shape)}f32>".replace("-1", "?")

    lines = []
    for index, op in enumerate(program.global_block().ops):
        operands = [value for value in op.operands_source() if value.initialized()]
        results = [value for value in op.results() if value.initialized()]
        names |= {value.hash(): f"%{index}#{i}" for i, value in enumerate(results)}
        name, attributes = op.name().split(".")[1], ""
        if name in PD_OPS:
            stated = sorted(item for item in op.attrs().items() if item[0] in PD_ATTRIBUTES)
            attributes = ", ".join(f"{key} = {json.dumps(value)}" for key, value in stated)
        lines.append(
            f'%{index}:{len(results)} = "{"pd" if name in PD_OPS else "paddle"}.{name}"'
            f"({', '.join(names[value.hash()] for value in operands)}) {{{attributes}}} : "
            f"({', '.join(map(spell_type, operands))}) -> ({', '.join(map(spell_type, results))})"
        )
    return "\n".join(lines)


def add_linear_rule(manager: PassManager, with_grad: bool) -> None:
    """Declares the rule in Python. It has no callback, so Paddle runs it wholly in C++."""
    context = paddle.pir.DrrPatternContext()
    source = context.SourcePattern()
    result = source.ResultPattern()

    def add(side: Any, op: str, inputs: str, outputs: str, **attributes: Any) -> None:
        def look_up(names: str, absent: Callable[[], Any]) -> list[Any]:
            return [absent() if name == "_" else side.Tensor(name) for name in names.split()]

        side.Op(f"pd_op.{op}", attributes)(
            look_up(inputs, side.InputNoneTensor), look_up(outputs, side.OutputNoneTensor)
        )

    flags = {"transpose_x": source.Attr("tx"), "transpose_y": source.Attr("ty")}
    fused = {"trans_x": source.Attr("tx"), "trans_y": source.Attr("ty")}
    none = result.StrAttr("none")
    add(source, "matmul", "x w", "product", **flags)
    add(source, "add", "product bias", "out")
    add(result, "fused_gemm_epilogue", "x w bias", "out _", **fused, activation=none)
    if with_grad:
        add(source, "add_grad", "product bias out_grad", "product_grad bias_grad")
        add(source, "matmul_grad", "x w product_grad", "x_grad w_grad", **flags)
        outputs = "x_grad w_grad bias_grad"
        add(
            result,
            "fused_gemm_epilogue_grad",
            "x w _ out_grad",
            outputs,
            **fused,
            activation_grad=none,
        )
    manager.register_pass("linear", context)


@dataclass(frozen=True)
class Case:
    name: str
    training: bool
    add_pass: Callable[[PassManager], None]
    rule: str


LINEAR = """
rule Linear {{
  source {{
    product = pd.matmul(x, w) {{transpose_x = $tx, transpose_y = $ty}}
    out     = pd.add(product, bias)
    {}
  }}
  result {{
    out = pd.fused_gemm_epilogue(x, w, bias) {{trans_x = $tx, trans_y = $ty}}
    {}
  }}
}}"""
SOURCE_GRAD = """
    product_grad, bias_grad = pd.add_grad(product, bias, out_grad)
    x_grad, w_grad = pd.matmul_grad(x, w, product_grad) {transpose_x = $tx, transpose_y = $ty}"""
RESULT_GRAD = """
    x_grad, w_grad, bias_grad =
        pd.fused_gemm_epilogue_grad(x, w, out_grad) {trans_x = $tx, trans_y = $ty}"""
# What Paddle's matmul_add_act_fuse_pass does by default. Its `fc` is our fused_gemm_epilogue.
MATMUL_ADD_ACT = """
rule MatmulAdd {
  source {
    product = pd.matmul(x: [*_, K], w: [K, N])
    out     = pd.add(product, bias: [N])
  }
  where is_float(x)
  result { out = pd.fused_gemm_epilogue(x, w, bias) }
}
rule MatmulAddRelu {
  source {
    linear = pd.fused_gemm_epilogue(x, w, bias)
    out    = pd.relu(linear)
  }
  result { out = pd.fused_gemm_epilogue(x, w, bias) {activation = "relu"} }
}"""
CASES = [
    Case("Linear", False, lambda manager: add_linear_rule(manager, False), LINEAR.format("", "")),
    Case(
        "Linear with its gradient (two roots)",
        True,
        lambda manager: add_linear_rule(manager, True),
        LINEAR.format(SOURCE_GRAD, RESULT_GRAD),
    ),
    Case(
        "Paddle's `matmul_add_act_fuse_pass`",
        False,
        lambda manager: manager.add_pass("matmul_add_act_fuse_pass", {}),
        MATMUL_ADD_ACT,
    ),
]


def fingerprint(body: str) -> list[int]:
    """Hashes each op with all that it is computed from, whatever the order of the ops."""
    hashes: dict[str, int] = {}
    inputs = 0
    for result, name, operands in re.findall(r'(%\d+)\S* = "\w+\.(\w+)"\((.*?)\)', body):
        inputs += name == "data"
        sources = [(hashes[op], int(i or 0)) for op, i in re.findall(r"(%\d+)#?(\d*)", operands)]
        kind = "fused_gemm_epilogue" if name == "fc" else name
        hashes[result] = hash((kind, inputs if name == "data" else 0, *sources))
    return sorted(hashes.values())


def time_paddle(case: Case, program: Program) -> float:
    def run(target: Program) -> float:
        manager = paddle.pir.PassManager(4)
        case.add_pass(manager)
        start = time.perf_counter()
        manager.run(target)
        return (time.perf_counter() - start) * 1e3

    run(paddle.static.Program())  # Warms the code that the next line times.
    set_up = run(paddle.static.Program())
    return run(program) - set_up


def time_fuse(tools: Path, folder: Path, verify: bool) -> float:
    command = [str(tools.resolve() / "fuse-opt"), "in.mlir", "-o", "out.mlir"]
    command += ["--pass-pipeline=builtin.module(func.func(drr-apply{rules=rules.drr}))"]
    command += [
        "--allow-unregistered-dialect",
        "--mlir-print-op-generic",
        "--mlir-print-local-scope",
    ]
    command += ["--mlir-disable-threading", f"--verify-each={verify}", "--mlir-timing"]
    command += ["--mlir-timing-display=list", "--mlir-output-format=json"]
    run = subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True)
    if run.returncode != 0:
        sys.exit(run.stderr)
    (entry,) = (entry for entry in json.loads(run.stderr) if entry["name"] == "drr-apply")
    return float(entry["wall"]["duration"]) * 1e3 / COPIES


def describe(times: list[float]) -> str:
    return f"{statistics.median(times):.2f} ({min(times):.2f}-{max(times):.2f})"


def compare(case: Case, layers: int, rounds: int, tools: Path, folder: Path) -> None:
    program = build_transformer(layers, case.training)
    body = translate(program)
    functions = (f"func.func @copy{i}() {{\n{body}\nreturn\n}}\n" for i in range(COPIES))
    (folder / "in.mlir").write_text("".join(functions))
    (folder / "rules.drr").write_text(case.rule)

    theirs, ours, unverified = [], [], []
    for _ in range(rounds):
        rewritten = program.clone()
        theirs.append(time_paddle(case, rewritten))
        ours.append(time_fuse(tools, folder, verify=True))
        unverified.append(time_fuse(tools, folder, verify=False))

    expected = fingerprint(translate(rewritten))
    copies = (folder / "out.mlir").read_text().split('"func.func"')[1:]
    if [fingerprint(copy) for copy in copies] != [expected] * COPIES:
        sys.exit(f"{case.name}, {layers} layers: the engines made different rewrites")
    rewrites = copies[0].count('"pd.fused_gemm_epilogue"')
    if rewrites != 6 * layers:
        sys.exit(f"{case.name}, {layers} layers: only {rewrites} linear layers were fused")
    lead = statistics.median(theirs) / statistics.median(ours)
    cells = [case.name, layers, len(program.global_block().ops), rewrites]
    cells += [describe(theirs), describe(ours), f"{lead:.1f}x", describe(unverified)]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, default=Path(__file__).parents[1] / "build/bin")
    parser.add_argument("--layers", type=int, nargs="+", default=[24, 96])
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    paddle.enable_static()

    print(f"Paddle {paddle.__version__}; ms, median (range)\n")
    print("| Rule | Layers | Ops | Rewrites | Paddle | Fuse | Lead | Fuse, no verifier |")
    print("|---|---|---|---|---|---|---|---|", flush=True)
    for case in CASES:
        for layers in args.layers:
            with tempfile.TemporaryDirectory() as folder:
                compare(case, layers, args.rounds, args.tools, Path(folder))


if __name__ == "__main__":
    main()

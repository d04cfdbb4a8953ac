"""Writes the programs in this folder, with Paddle's own results for each.

    python make.py [NAME...]

It needs paddlepaddle 3.3. NAME.zip holds model.json, model.pdiparams, and for
each run the folders inputsN and outputsN.
"""

import io
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[2] / "examples"))
from save_paddle_training import save_training_step  # noqa: E402

RUNS = [{"batch": 2, "seq": 5, "rows": 3}, {"batch": 3, "seq": 7, "rows": 1}]
WIDTH, HEADS, VOCABULARY = 16, 2, 11


class Mlp(nn.Layer):
    """Has more than ten layers, so that weights are not stored in their order."""

    inputs = (("x", ("batch", 8), "float32"),)

    def __init__(self):
        super().__init__()
        self.layers = nn.LayerList(nn.Linear(8, 8) for _ in range(12))

    def forward(self, x):
        activations = [F.relu, F.gelu, F.silu, paddle.tanh, F.sigmoid, F.swish]
        for i, layer in enumerate(self.layers):
            x = x + activations[i](layer(x)) if i < 6 else layer(x)
        return x


class Encoder(nn.Layer):
    inputs = (
        ("x", ("batch", "seq", WIDTH), "float32"),
        ("mask", ("batch", 1, 1, "seq"), "float32"),
    )

    def __init__(self, dropout=0.0):
        super().__init__()
        layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 24, dropout)
        self.encoder = nn.TransformerEncoder(layer, 2)

    def forward(self, x, mask):
        return self.encoder(x, mask)


class Gpt(nn.Layer):
    inputs = (("ids", ("batch", "seq"), "int64"),)

    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Embedding(8, WIDTH)
        self.norms = nn.LayerList(nn.LayerNorm(WIDTH) for _ in range(3))
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 24), nn.Linear(24, WIDTH)

    def forward(self, ids):
        seq = paddle.shape(ids)[1]
        x = self.tokens(ids) + self.positions(paddle.arange(seq))
        q, k, v = (
            part.reshape([0, 0, HEADS, WIDTH // HEADS]).transpose([0, 2, 1, 3])
            for part in paddle.split(self.qkv(self.norms[0](x)), 3, axis=-1)
        )
        scores = paddle.matmul(q, k, transpose_y=True) * (WIDTH // HEADS) ** -0.5
        future = paddle.triu(paddle.full([seq, seq], -1e9), diagonal=1)
        heads = paddle.matmul(F.softmax(scores + future), v)
        x = x + self.out(heads.transpose([0, 2, 1, 3]).reshape([0, 0, WIDTH]))
        x = x + self.down(F.gelu(self.up(self.norms[1](x)), approximate=True))
        return paddle.matmul(self.norms[2](x), self.tokens.weight, transpose_y=True)


class Evoformer(nn.Layer):
    inputs = (
        ("x", ("batch", "rows", "seq", WIDTH), "float32"),
        ("mask", ("batch", "rows", 1, 1, "seq"), "float32"),
        ("pair", ("batch", HEADS, "seq", "seq"), "float32"),
    )

    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.gate = (
            self.create_parameter([WIDTH, HEADS, 8]) for _ in range(4)
        )
        self.gate_bias = self.create_parameter([HEADS, 8])
        self.out = self.create_parameter([HEADS, 8, WIDTH])
        self.out_bias = self.create_parameter([WIDTH])

    def forward(self, x, mask, pair):
        q = paddle.einsum("nbqa,ahc->nbqhc", x, self.q) * 8**-0.5
        k = paddle.einsum("nbka,ahc->nbkhc", x, self.k)
        v = paddle.einsum("nbka,ahc->nbkhc", x, self.v)
        scores = paddle.einsum("nbqhc,nbkhc->nbhqk", q, k) + mask + pair.unsqueeze(1)
        heads = paddle.einsum("nbhqk,nbkhc->nbqhc", F.softmax(scores), v)
        gate = paddle.einsum("nbqc,chv->nbqhv", x, self.gate) + self.gate_bias
        gated = heads * F.sigmoid(gate)
        return paddle.einsum("nbqhc,hco->nbqo", gated, self.out) + self.out_bias


class Ops(nn.Layer):
    """The ops that the other models lack."""

    inputs = (("x", ("batch", "seq", 6), "float32"), ("ids", ("batch", "seq"), "int64"))

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(VOCABULARY, 6, padding_idx=3)
        self.norm = nn.LayerNorm([2, 3])
        self.w = self.create_parameter([6])
        self.m = self.create_parameter([6, 6])

    def forward(self, x, ids):
        x = x * self.w - self.table(ids)
        positive = x * x + 1
        fixed = paddle.assign(x)
        fixed.stop_gradient = True
        a, b = paddle.split(x, [2, -1], axis=2)
        parts = [
            x / positive,
            paddle.concat([b, a], axis=-1),
            paddle.stack([x, positive], axis=1)[:, 1],
            x[:, -1:, :].expand(paddle.shape(x)),
            x[:, :, 1:4].sum(-1, keepdim=True) + x.mean([0, 1]) + x.sum() / 50,
            paddle.exp(-positive) + paddle.log(positive) + paddle.sqrt(positive),
            paddle.rsqrt(positive) + x**2 + paddle.square(x),
            paddle.where(x > 0, x, x * 0.5),
            paddle.matmul(x, paddle.tril(self.m, -1)) + paddle.triu(self.m, 2)[0],
            self.norm(x.reshape([0, 0, 2, 3])).flatten(2),
            x.unsqueeze([0, -1]).squeeze(0).squeeze(-1).astype("float64").astype("float32"),
            F.log_softmax(x, axis=1),
            paddle.scale(x, 2.0, 0.5, bias_after_scale=False),
            F.dropout(x, 0.25, training=False, mode="downscale_in_infer"),
            paddle.einsum("bsi,oi->sbo", x, self.m).transpose([1, 0, 2]),
            paddle._C_ops.linear_v2(x, self.m, self.w, True),
            paddle._C_ops.pow(positive, 1.5) + positive ** (self.w * 0.5),
            paddle.matmul(x, self.w).unsqueeze(-1) + x[:, -1].unsqueeze(1),
            x.reshape([paddle.shape(x)[0], -1, 3])[:, : paddle.shape(x)[1]].sum(-1, keepdim=True),
            ((ids - 5) // 3 + (ids - 5) % 3).astype("float32").unsqueeze(-1),
            (fixed.abs() + fixed.sin() * fixed.cos() + fixed.erf()).max(1, keepdim=True),
            paddle.maximum(fixed, fixed.min()) - paddle.minimum(fixed, fixed.mean()),
            (((ids < 3) | (ids >= 8)) & paddle.logical_not(ids <= 0)).astype("float32")[..., None],
        ]
        parts = [part + paddle.zeros_like(x) for part in parts]
        return paddle.add_n(parts) / len(parts)


def weighted_loss(out):
    """Weighs each column differently, since a norm's gradient of a sum is zero."""
    weights = paddle.assign(np.linspace(-1, 2, out.shape[-1], dtype="float32"))
    return (out * out * weights).mean()


def draw(rng, shape, dtype):
    if dtype == "int64":
        return rng.integers(0, VOCABULARY, shape)
    return rng.standard_normal(shape).astype(dtype)


def draw_feeds(rng, inputs):
    return [
        {name: draw(rng, [sizes.get(d, d) for d in shape], dtype) for name, shape, dtype in inputs}
        for sizes in RUNS
    ]


def draw_weight(rng, parameter):
    return draw(rng, parameter.shape, "float32") * np.float32(0.35)


def declared(shape):
    return [-1 if isinstance(d, str) else d for d in shape]


def inference(prefix, rng, make):
    paddle.disable_static()
    model = make()
    model.eval()
    for parameter in model.parameters():
        parameter.set_value(draw_weight(rng, parameter))
    specs = [paddle.static.InputSpec(declared(s), t, n) for n, s, t in model.inputs]
    feeds = draw_feeds(rng, model.inputs)
    results = [
        {"fetch_name_0": model(*map(paddle.to_tensor, feed.values())).numpy()} for feed in feeds
    ]
    paddle.jit.save(model, str(prefix), specs)
    return feeds, results


def training(prefix, rng, make):
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    executor = paddle.static.Executor()
    with paddle.static.program_guard(main, startup):
        model = make()
        inputs = list(model.inputs)
        values = [paddle.static.data(n, declared(s), t) for n, s, t in inputs]
        wanted = [v for v in values if v.name in ("x", "pair")]
        for value in wanted:
            value.stop_gradient = False
        out = model(*values)
        if make is Gpt:
            inputs.append(("labels", ("batch", "seq"), "int64"))
            labels = paddle.static.data("labels", [-1, -1], "int64")
            loss = F.cross_entropy(out, labels, ignore_index=2)
        else:
            loss = weighted_loss(out)
        executor.run(startup)
        for p in main.global_block().all_parameters():
            tensor = paddle.static.global_scope().find_var(p.name).get_tensor()
            tensor.set(draw_weight(rng, p), paddle.CPUPlace())
        results = save_training_step(prefix, {"loss": loss, "out": out}, wanted)

    # Runs what was saved, and not what is in memory.
    loaded = paddle.static.Program()
    paddle.base.core.deserialize_pir_program(f"{prefix}.json", loaded)
    ops = loaded.global_block().ops
    fetches = [op.operand_source(0) for op in ops if op.name() == "pd_op.fetch"]
    feeds = draw_feeds(rng, inputs)
    return feeds, [
        dict(zip(results, executor.run(loaded, feed, fetches), strict=True)) for feed in feeds
    ]


def write(name, save, make):
    with (
        tempfile.TemporaryDirectory() as folder,
        paddle.utils.unique_name.guard(),
        zipfile.ZipFile(HERE / f"{name}.zip", "w") as archive,
    ):

        def add(path, data):
            archive.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED)

        runs = save(Path(folder) / "model", np.random.default_rng(0), make)
        for file in "model.json", "model.pdiparams":
            add(file, (Path(folder) / file).read_bytes())
        for kind, tensors in zip(("inputs", "outputs"), runs, strict=True):
            for run, named in enumerate(tensors):
                for key, array in named.items():
                    np.save(data := io.BytesIO(), array)
                    add(f"{kind}{run}/{key}.npy", data.getvalue())


PROGRAMS = {
    f"{make.__name__.lower()}_{save.__name__}": (save, make)
    for save in (inference, training)
    for make in (Mlp, Encoder, Gpt, Evoformer, Ops)
} | {
    "encoder_inference": (inference, lambda: Encoder(dropout=0.1)),
    "dropout_training": (training, lambda: Encoder(dropout=0.1)),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PROGRAMS:
        write(name, *PROGRAMS[name])

"""The workloads, and how `--seed` resizes them."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from tools.benchmark import models
from tools.benchmark.kit import Task

EAGER = "eager"
"""Our own eager mode, where our side uses `to_static`."""
FRAMEWORKS = ("paddle", "torch", "jax")
WITHOUT_NUMPY = (*FRAMEWORKS, "onnxruntime")
EVERY_PEER = (*WITHOUT_NUMPY, "numpy")


@dataclass(frozen=True)
class Row:
    name: str
    template: str
    sizes: dict[str, int]
    peers: tuple[str, ...]

    @property
    def title(self) -> str:
        return self.template.format(**self.sizes)

    def resized(self, seed: int | None) -> "Row":
        """Each size drawn within a quarter of its standard value; without a seed, unchanged."""
        if seed is None:
            return self
        draw = random.Random(f"{self.name} {seed}").randint
        sizes = {key: draw(n - n // 4, n + n // 4) for key, n in self.sizes.items()}
        return replace(self, sizes=sizes)


@dataclass(frozen=True)
class OpRow(Row):
    op: str
    operands: tuple[str, ...]
    """The axes of each operand, as letters that `sizes` defines."""
    dtype: str = "float32"
    with_grad: bool = False

    @property
    def shapes(self) -> list[list[int]]:
        return [[self.sizes[axis] for axis in axes] for axes in self.operands]


@dataclass(frozen=True)
class TrainingRow(Row):
    model: Callable[..., Task]

    @property
    def has_dropout(self) -> bool:
        return self.model in (models.mobilenet, models.encoder)


@dataclass(frozen=True)
class InferenceRow(Row):
    model: Callable[..., Task]


def _add(name: str, title: str, peers: tuple[str, ...], with_grad: bool = False) -> OpRow:
    return OpRow(name, title, {"n": 8}, peers, "add", ("n", "n"), with_grad=with_grad)


def _large(op: str, *operands: str, peers: tuple[str, ...] = EVERY_PEER) -> OpRow:
    title = op.replace("_", " ") + ", {m} x {n}"
    return OpRow(op, title, {"m": 4096, "n": 4096}, peers, op, ("mn", *operands))


def _matmul(bits: int, size: int) -> OpRow:
    title, sizes = f"float{bits} matmul, {{m}} x {{k}} x {{n}}", dict.fromkeys("mkn", size)
    return OpRow(f"matmul{bits}", title, sizes, EVERY_PEER, "matmul", ("mk", "kn"), f"float{bits}")


def _train(model: Callable[..., Task], title: str, **sizes: int) -> TrainingRow:
    return TrainingRow(model.__name__, f"Train {title}", sizes, (EAGER, *FRAMEWORKS), model)


def _infer(row: TrainingRow, title: str) -> InferenceRow:
    peers, sizes = (EAGER, "torch", "onnxruntime"), row.sizes | {"batch": 1}
    return InferenceRow(f"run_{row.name}", f"Run {title}, batch 1", sizes, peers, row.model)


# fmt: off
SMALL = [
    _add("small_add", "a + b, {n} elements", EVERY_PEER),
    _add("small_add_grad", "a + b with grad, {n} elements", ("paddle", "torch"), with_grad=True),
    OpRow("linear", "Linear({k}, {n}) on one row", {"m": 1, "k": 128, "n": 10}, EVERY_PEER,
          "linear", ("mk", "kn", "n")),
]
LARGE = [
    _large("add", "mn"), _large("exp"), _large("gelu", peers=WITHOUT_NUMPY), _large("softmax"),
    _large("layer_norm", "n", "n"), _large("transpose"), _large("randn"), _large("dropout"),
]
MATMUL = [_matmul(32, 2048), _matmul(64, 1024)]
TRAINING = [
    _train(models.mlp, "MLP {inputs}-{hidden}-10, batch {batch}", inputs=784, hidden=100, batch=64),
    _train(models.lenet, "LeNet, {batch} x {side} x {side}", batch=64, side=28),
    _train(models.resnet18, "ResNet-18, {batch} x {side} x {side}", batch=16, side=224),
    _train(models.mobilenet, "MobileNetV3-small, {batch} x {side} x {side}", batch=32, side=224),
    _train(models.encoder, "encoder, 4 heads of {head}, {hidden} hidden, {batch} x {length}",
           head=64, hidden=1024, batch=16, length=128),
    _train(models.decoder, "decoder, 4 heads of {head}, {hidden} hidden, {batch} x {length}",
           head=64, hidden=688, vocabulary=1024, batch=8, length=128),
    _train(models.lstm, "LSTM {inputs} to {hidden}, {batch} x {length}",
           inputs=128, hidden=256, batch=32, length=64),
    _train(models.pinn, "physics-informed MLP, width {hidden}, {points} points",
           hidden=64, points=2048),
]
# fmt: on
_SERVED = {"mlp": "MLP", "lenet": "LeNet", "resnet18": "ResNet-18", "encoder": "encoder"}
_SERVED |= {"mobilenet": "MobileNetV3-small", "lstm": "LSTM"}
INFERENCE = [_infer(row, _SERVED[row.name]) for row in TRAINING if row.name in _SERVED]
IMPORT = Row("import", "import, then one op", {}, (*FRAMEWORKS, "numpy"))

ROWS: dict[str, Row] = {
    row.name: row for row in (*SMALL, *LARGE, *MATMUL, *TRAINING, *INFERENCE, IMPORT)
}
GROUPS = {
    "small": [row.name for row in SMALL],
    "large": [row.name for row in LARGE],
    "matmul": [row.name for row in MATMUL],
    "train": [row.name for row in TRAINING],
    "run": [row.name for row in INFERENCE],
    "classic": ["mlp", "lenet", "resnet18", "encoder", "lstm"],
}

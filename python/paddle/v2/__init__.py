"""PaddlePaddle's API of 2017: `import paddle.v2 as paddle`. See docs/earlier-apis.md."""

import importlib
import sys
from typing import Any

from paddle import reader
from paddle._earlier import retired_names
from paddle.reader import batch
from paddle.v2 import (
    activation,
    attr,
    data_type,
    evaluator,
    event,
    inference,
    layer,
    networks,
    optimizer,
    parameters,
    pooling,
    topology,
    trainer,
)
from paddle.v2._settings import init
from paddle.v2.inference import infer

__all__ = [
    "activation",
    "attr",
    "batch",
    "data_type",
    "evaluator",
    "event",
    "infer",
    "inference",
    "init",
    "layer",
    "networks",
    "optimizer",
    "parameters",
    "pooling",
    "reader",
    "topology",
    "trainer",
]

sys.modules[f"{__name__}.reader"] = reader  # For `import paddle.v2.reader`.
_refuse = retired_names(__name__, "paddle")


def __getattr__(name: str) -> Any:
    return importlib.import_module(f"{__name__}.dataset") if name == "dataset" else _refuse(name)

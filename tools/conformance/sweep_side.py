"""Times one call of an op, in `paddle` or in `torch`."""

import functools
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

TURN_S = 0.02

_prepared: list[Callable[[], Any]] = []


def map_arrays(change: Callable[[np.ndarray], Any], value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return change(value)
    if isinstance(value, (list, tuple)):
        return type(value)(map_arrays(change, item) for item in value)
    if isinstance(value, dict):
        return {key: map_arrays(change, item) for key, item in value.items()}
    return value


@functools.cache
def records() -> dict[str, Any]:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "test" / "python"))
    from records import all_ops

    return {op.name: op for op in all_ops()}


def _prepare(call: Callable[[], Any]) -> np.ndarray:
    """Keeps the call for `seconds`, and gives its first result."""
    _prepared[:] = [call]
    result = call()
    return np.asarray(result[0] if isinstance(result, (list, tuple)) else result)


def prepare_ours(name: str, arguments: tuple[Any, Any]) -> np.ndarray:
    import paddle

    op = records()[name]
    from records.checks import resolve

    args, kwargs = map_arrays(paddle.to_tensor, arguments)
    return _prepare(functools.partial(resolve(paddle, op), *args, **kwargs))


def prepare_torch(name: str, arguments: tuple[Any, Any]) -> np.ndarray:
    import torch
    from tools.conformance.torch_calls import translate

    return _prepare(translate(name.partition(":")[0], *map_arrays(torch.tensor, arguments)))


def seconds() -> float:
    """The time of the prepared call, over one turn."""
    timer = timeit.Timer(_prepared[0])
    count = max(1, int(TURN_S / timer.timeit(1)))
    return timer.timeit(count) / count

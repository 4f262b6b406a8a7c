"""Times one call of an op, in `paddle` or in `torch`."""

import functools
import operator
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

COMPARED = 4096  # Elements of each result.
# The order of their first result is not defined.
UNORDERED = ("linalg.eig", "linalg.eigvals")

_prepared: list[Callable[[], Any]] = []


class Digest(NamedTuple):
    """What is compared of a result."""

    shape: tuple[int, ...]
    values: np.ndarray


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


def _prepare(name: str, call: Callable[[], Any], to_array: Callable[[Any], Any]) -> list[Digest]:
    """Keeps the call for `seconds`, and digests its first few results."""
    _prepared[:] = [call]
    results = call()
    results = results if isinstance(results, (list, tuple)) else [results]
    arrays = [np.asarray(to_array(x) if hasattr(x, "dtype") else x) for x in results[:2]]
    arrays = [x for x in arrays if x.size and x.dtype != object] or arrays[:1]
    if name in UNORDERED:
        arrays = [np.sort(np.abs(arrays[0]))]
    return [Digest(x.shape, x.flat[:: x.size // COMPARED | 1] * 1.0) for x in arrays]


def prepare_ours(name: str, arguments: tuple[Any, Any]) -> list[Digest]:
    import paddle

    args, kwargs = map_arrays(paddle.to_tensor, arguments)
    function = operator.attrgetter(name.partition(":")[0])(paddle)
    call = functools.partial(function, *args, **kwargs)
    return _prepare(name, call, lambda x: x.astype("float32") if x.dtype == paddle.bfloat16 else x)


def prepare_torch(name: str, arguments: tuple[Any, Any]) -> list[Digest]:
    import torch
    from tools.conformance.torch_calls import translate

    call = translate(name, *map_arrays(torch.tensor, arguments))
    return _prepare(
        name, call, lambda x: x.float() if x.dtype == torch.bfloat16 else x.resolve_conj()
    )


def seconds(turn: float) -> float:
    """The time of the prepared call: the better of two halves of a turn."""
    timer = timeit.Timer(_prepared[0])
    once = timer.timeit(1)
    if once > 5 * turn:
        return once
    count = max(1, int(turn / 2 / timer.timeit(1)))
    return min(timer.repeat(2, count)) / count

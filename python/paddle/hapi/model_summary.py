"""A table of a network's layers, with their shapes and parameters."""

from __future__ import annotations

import contextlib
import math
import numbers
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.autograd import no_grad
from paddle.framework.dtype import float32
from paddle.framework.random import private_stream
from paddle.hapi.static_flops import Table
from paddle.nn import Layer
from paddle.utils.layers_utils import flatten, map_structure

_RECURRENT = ("LSTM", "GRU", "SimpleRNN")


@contextlib.contextmanager
def observed(
    net: Layer, layers: Iterable[Layer], hook: Callable[[Any, Any, Any], None]
) -> Iterator[None]:
    """Eval mode, with `hook` after each of `layers`. It leaves no trace on the network."""
    with contextlib.ExitStack() as undo, no_grad(), private_stream(0):
        for layer in net.sublayers(include_self=True):
            undo.callback(setattr, layer, "training", layer.training)
        net.eval()
        for layer in layers:
            undo.callback(layer.register_forward_post_hook(hook).remove)
        yield


def sample_inputs(op: str, sizes: Any, dtypes: Any = None) -> list[Tensor]:
    """A tensor for each of `sizes`, or for one shape or `InputSpec`. An unknown size is 1."""
    is_one = hasattr(sizes, "shape") or all(
        size is None or isinstance(size, numbers.Integral) for size in sizes
    )
    specs = [sizes] if is_one else list(sizes)
    dtypes = dtypes if isinstance(dtypes, (list, tuple)) else [dtypes] * len(specs)
    if len(dtypes) != len(specs):
        raise ValueError(f"{op}: needs {len(specs)} dtypes, but got {dtypes}")
    inputs = []
    for spec, dtype in zip(specs, dtypes, strict=True):
        shape = [1 if size in (None, -1) else size for size in getattr(spec, "shape", spec)]
        with private_stream(0):
            inputs.append(
                _C.cast(
                    _C.uniform(shape, 0, 1, float32),
                    dtype or getattr(spec, "dtype", _C.get_default_dtype()),
                )
            )
    return inputs


def shapes_of(values: Any) -> Any:
    return map_structure(
        lambda x: list(x.shape) if isinstance(x, Tensor) else [],
        list(values) if isinstance(values, tuple) else values,
    )


def count_elements(tensors: Iterable[Any]) -> int:
    return sum(math.prod(x.shape) for x in tensors if isinstance(x, Tensor))


def summary(
    net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None
) -> dict[str, int]:
    """Runs `net` once and prints its layers. Returns "total_params" and "trainable_params".

    It runs on `input` (a tensor, a list or a dict), or else on a tensor for each `input_size`.
    """
    if input is None and input_size is None:
        raise ValueError("summary: needs input_size or input")
    inputs = sample_inputs("summary", input_size, dtypes) if input is None else [input]
    table = Table(["Layer (type)", "Input Shape", "Output Shape", "Param #"])
    calls: Counter[str] = Counter()
    produced = 0

    def record(layer: Layer, arguments: Any, outputs: Any) -> None:
        nonlocal produced
        kind = type(layer).__name__
        own = layer.parameters(include_sublayers=kind in _RECURRENT)
        if own or not any(True for _ in layer.children()):
            calls[kind] += 1
            produced += count_elements(flatten(outputs))
            table.add_row(
                [
                    f"{kind}-{calls[kind]}",
                    shapes_of(arguments),
                    shapes_of(outputs),
                    f"{count_elements(own):,}",
                ]
            )

    with observed(net, net.sublayers(include_self=True), record):
        net(*inputs)
    params = net.parameters()
    total, trainable = (
        count_elements(params),
        count_elements(p for p in params if not p.stop_gradient),
    )
    table.print_table()
    print(f"Total params: {total:,}\nTrainable params: {trainable:,}")
    print(f"Non-trainable params: {total - trainable:,}")
    # In float32, with a gradient for each output.
    elements = {
        "Input size": count_elements(flatten(inputs)),
        "Forward/backward pass size": 2 * produced,
        "Params size": total,
    }
    for label, count in {**elements, "Estimated Total Size": sum(elements.values())}.items():
        print(f"{label} (MB): {count * 4 / 2**20:.2f}")
    return {"total_params": total, "trainable_params": trainable}

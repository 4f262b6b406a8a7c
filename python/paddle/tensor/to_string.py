"""How tensors print."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import dtype_name

__all__ = ["set_printoptions"]

_options = {"precision": 8, "threshold": 1000, "edgeitems": 3, "sci_mode": False, "linewidth": 80}
_INDENT = len("Tensor(")


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Past `threshold` elements, a tensor prints only `edgeitems` from each end of an axis."""
    changes = {name: value for name, value in locals().items() if value is not None}
    for name, value in changes.items():
        if not isinstance(value, int) or value < 0:
            raise invalid_argument("set_printoptions", f"{name} must be an int >= 0, not {value!r}")
    _options.update(changes)


def _visible(x: Tensor, abridge: bool) -> Any:
    """The values to print, as nested lists with `...` where some are left out."""
    edge = _options["edgeitems"]
    if not abridge or x.ndim == 0:
        return x.tolist()
    size = len(x)
    shown = [*range(edge), None, *range(size - edge, size)] if size > 2 * edge else range(size)
    return [... if i is None else _visible(x[i], True) for i in shown]


def _leaves(values: Any) -> Iterator[Any]:
    if isinstance(values, list):
        for value in values:
            yield from _leaves(value)
    elif values is not ...:
        yield values


def _number(value: Any) -> str:
    style = f".{_options['precision']}{'e' if _options['sci_mode'] else 'f'}"
    if isinstance(value, complex):
        return f"({value.real:{style}}{value.imag:+{style}}j)"
    if not isinstance(value, float):
        return str(value)
    if not _options["sci_mode"] and (value.is_integer() or math.isinf(value)):
        return f"{value:.0f}."
    return format(value, style)


def _is_negative(value: Any) -> bool:
    return value.real < 0


def _block(values: Any, rank: int, indent: int, width: int, signed: bool) -> str:
    if values is ...:
        return "..."
    if rank == 0:
        text = _number(values)
        leaves_room = signed and len(text) < width and not _is_negative(values)
        return (" " + text if leaves_room else text).ljust(width)
    items = [_block(value, rank - 1, indent + 1, width, signed) for value in values]
    if rank == 1:
        count = max((_options["linewidth"] - indent) // (width + 2), 1)
        items = [", ".join(items[i : i + count]) for i in range(0, len(items), count)]
    return "[" + ("," + "\n" * max(rank - 1, 1) + " " * (indent + 1)).join(items) + "]"


def to_string(x: Tensor) -> str:
    """The shape, dtype and place, and the values unless the tensor is captured."""
    head = (
        f"Tensor(shape={list(x.shape)}, dtype={dtype_name(x.dtype)}, place={x.place}, "
        f"stop_gradient={x.stop_gradient}"
    )
    if _C.is_captured(x):
        return f"{head})"
    body = "[]"
    if x.size:
        values = _visible(x.detach(), x.size > _options["threshold"])
        # As in PaddlePaddle, the ends of each axis set the width of the columns.
        numbers = list(_leaves(_visible(x.detach(), True)))
        width = max(map(len, map(_number, numbers)), default=0)
        body = _block(values, x.ndim, _INDENT, width, any(map(_is_negative, numbers)))
    return f"{head},\n{' ' * _INDENT}{body})"

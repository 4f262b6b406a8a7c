"""Small services that programs expect at the top level."""

from typing import Any

from paddle._C import Dim, Tensor
from paddle._errors import wrong_type
from paddle.framework import _mode
from paddle.framework.dtype import dtype_name


def disable_signal_handler() -> None:
    """Leaves signals to the program, as they always are: this library handles none."""


def check_shape(
    shape: Any,
    op_name: str,
    expected_shape_type: tuple[type, ...] = (list, tuple, Tensor),
    expected_element_type: tuple[type, ...] = (int, Dim, Tensor),
    expected_tensor_dtype: tuple[str, ...] = ("int32", "int64"),
) -> None:
    """In static mode, raises TypeError unless `shape` is a shape. Eager ops check their own."""
    if not _mode.state.is_static:
        return
    if not isinstance(shape, expected_shape_type):
        raise wrong_type(op_name, "shape", f"one of {expected_shape_type}", shape)
    sizes: Any = [shape] if isinstance(shape, Tensor) else shape
    for size in sizes:
        if size is not shape and not isinstance(size, expected_element_type):
            raise wrong_type(op_name, "each size", f"one of {expected_element_type}", size)
        if (
            isinstance(size, Tensor)
            and (name := dtype_name(size.dtype)) not in expected_tensor_dtype
        ):
            raise TypeError(f"{op_name}: sizes must be {expected_tensor_dtype}, but got {name}")

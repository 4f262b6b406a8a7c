"""Argument checks and dtype conversions that other projects use to write their own ops.

This must stay a package: `paddle._install` takes a file of this name for a sign of PaddlePaddle.
"""

from collections.abc import Collection
from typing import Any

from paddle.fluid.layer_helper import LayerHelper
from paddle.framework import in_dynamic_mode as in_dygraph_mode
from paddle.framework.dtype import numpy_dtype, to_dtype
from paddle.framework.dtype import to_dtype as convert_np_dtype_to_dtype_
from paddle.static import Variable

__all__ = [
    "LayerHelper",
    "Variable",
    "check_dtype",
    "check_type",
    "check_variable_and_dtype",
    "convert_dtype",
    "convert_np_dtype_to_dtype_",
    "in_dygraph_mode",
]


def convert_dtype(dtype: Any) -> str:
    """NumPy's name for a dtype, so "uint16" for bfloat16."""
    return numpy_dtype(to_dtype(dtype)).name


def check_type(
    input: object, input_name: str, expected_type: Any, op_name: str, extra_message: str = ""
) -> None:
    """In static mode, raises TypeError unless `input` has the expected type."""
    if not in_dygraph_mode() and not isinstance(input, expected_type):
        found = type(input).__name__
        raise TypeError(
            f"{op_name}: {input_name} must be {expected_type}, but got {found}. {extra_message}"
        )


def check_dtype(
    input_dtype: Any,
    input_name: str,
    expected_dtype: Collection[str],
    op_name: str,
    extra_message: str = "",
) -> None:
    """In static mode, raises TypeError unless the dtype is among those named."""
    if not in_dygraph_mode() and (found := convert_dtype(input_dtype)) not in expected_dtype:
        raise TypeError(
            f"{op_name}: {input_name} must be {expected_dtype}, but got {found}. {extra_message}"
        )


def check_variable_and_dtype(
    input: Any,
    input_name: str,
    expected_dtype: Collection[str],
    op_name: str,
    extra_message: str = "",
) -> None:
    """`check_type` for a variable, then `check_dtype`."""
    check_type(input, input_name, Variable, op_name, extra_message)
    check_dtype(input.dtype, input_name, expected_dtype, op_name, extra_message)

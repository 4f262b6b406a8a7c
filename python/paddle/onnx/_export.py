"""`paddle.onnx.export`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import Any

from paddle._errors import invalid_argument, wrong_type

OLDEST_OPSET = 11
DEFAULT_OPSET = 17
NEWEST_OPSET = 28  # that onnxruntime runs

_CONFIGS = ("output_spec", "input_names_after_prune", "enable_onnx_checker")


def export(
    layer: Any,
    path: str | os.PathLike[str],
    input_spec: Sequence[Any] | None = None,
    opset_version: int = DEFAULT_OPSET,
    **configs: Any,
) -> None:
    """Writes a layer or function, in eval mode, to `path + ".onnx"`.

    `input_spec` holds an `InputSpec` or an example for each argument; a size of None is dynamic.
    `output_spec` and `input_names_after_prune` keep only some outputs and inputs, and
    `enable_onnx_checker=True` runs ONNX's checker on the file. If ONNX cannot express some ops,
    a NotImplementedError lists them all, and nothing is written.
    """
    from paddle.jit.exporting import export_program
    from paddle.onnx import _file

    if unknown := sorted(set(configs) - set(_CONFIGS)):
        need = ", ".join(_CONFIGS)
        raise invalid_argument("onnx.export", f"the options are {need}, but got {unknown[0]}")
    if not isinstance(path, (str, os.PathLike)):
        raise wrong_type("onnx.export", "path", "a str or a path", path)
    prefix = os.fsdecode(path)
    if not os.path.basename(prefix):
        raise invalid_argument("onnx.export", f"path must end in a file name, but got {prefix!r}")
    opset = settle_opset(opset_version)

    exported = export_program(
        layer,
        input_spec,
        configs.get("output_spec"),
        configs.get("input_names_after_prune"),
        cast_inputs=True,
    )
    weights = [(name, tensor) for name, _, tensor in exported.weights]
    write_program(exported, weights, f"{prefix}.onnx", opset)
    if configs.get("enable_onnx_checker"):
        _file.check(f"{prefix}.onnx")


def write_program(model: Any, weights: Sequence[tuple[str, Any]], path: str, opset: int) -> None:
    """`model` was just captured, or read from a file."""
    from paddle.onnx import _file
    from paddle.onnx._lowering import lower

    inputs, outputs = model.input_names, model.output_names
    _file.write(lower(model.program, inputs, weights, outputs, opset, model.written), path)


def settle_opset(requested: int) -> int:
    from paddle.onnx import _file

    newest = min(NEWEST_OPSET, _file.newest_known_opset())
    if not isinstance(requested, int) or isinstance(requested, bool):
        raise wrong_type("onnx.export", "opset_version", "an int", requested)
    if requested > newest:
        message = f"opset_version must be at most {newest}, but got {requested}"
        raise invalid_argument("onnx.export", message)
    if requested < OLDEST_OPSET:
        message = f"onnx.export: opset {requested} is too old, so the file has {OLDEST_OPSET}"
        warnings.warn(message, stacklevel=3)
    return max(requested, OLDEST_OPSET)

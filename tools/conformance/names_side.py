"""Looks names up in this side's `paddle`."""

import importlib
import inspect
import types
from typing import Any

import paddle

SUBMODULES = """
    amp autograd callbacks device device.cuda distribution distribution.transform fft io linalg
    metric nn nn.functional nn.initializer nn.utils optimizer optimizer.lr profiler regularizer
    signal utils utils.dlpack utils.download utils.unique_name version vision vision.datasets
    vision.models vision.ops vision.transforms
"""
SCOPE = ["paddle", *(f"paddle.{name}" for name in SUBMODULES.split())]
# These belong to `paddle.sparse`, which is out of scope.
SPARSE_METHODS = """
    coalesce cols crows dense_dim indices is_coalesced nnz sparse_dim to_dense to_sparse_coo
    to_sparse_csr values
"""

# A name, its kind and its default.
Parameter = tuple[str, str, str]


def find(name: str) -> Any:
    value, path = paddle, "paddle"
    for part in name.split(".")[1:]:
        path += f".{part}"
        if not hasattr(value, part) and isinstance(value, types.ModuleType):
            importlib.import_module(path)
        value = getattr(value, part)
    return value


def public_names() -> list[str]:
    names = []
    for module in SCOPE:
        names += [f"{module}.{name}" for name in getattr(find(module), "__all__", ())]
    members = set(dir(paddle.Tensor)).difference(SPARSE_METHODS.split())
    names += [f"paddle.Tensor.{name}" for name in members if not name.startswith("_")]
    return sorted(set(names))


def _default(value: object) -> str:
    if value is inspect.Parameter.empty:
        return ""
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return repr(float(value))
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_default, value))}]"
    return getattr(value, "__name__", None) or repr(value).partition(" at 0x")[0]


def _parameters(value: Any) -> list[Parameter] | None:
    """None for what is not called, and for compiled code that publishes no signature."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    return [(p.name, p.kind.name, _default(p.default)) for p in parameters]


def signatures(names: list[str]) -> dict[str, list[Parameter] | None]:
    """The parameters of each of the names that exists."""
    found = {}
    for name in names:
        try:
            found[name] = _parameters(find(name))
        except (AttributeError, ImportError):
            continue
    return found

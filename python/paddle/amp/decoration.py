"""Preparing a model and its optimizer to train with half-precision weights."""

from __future__ import annotations

import functools
from typing import Any

from paddle import _C, nn
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle._lists import listed
from paddle.amp.auto_cast import checked_level, half_dtype
from paddle.framework.dtype import FLOATS, HALVES, DataType, float16
from paddle.optimizer._checkpoint import MASTER
from paddle.optimizer.optimizer import Optimizer
from paddle.tensor._support import require_choice

_WIDE_BESIDE_FLOAT16 = (nn.LayerNorm, nn.InstanceNorm1D, nn.InstanceNorm2D, nn.InstanceNorm3D)


def _narrow(model: nn.Layer, dtype: DataType, excluded: list[Any]) -> None:
    kinds = tuple(item for item in excluded if isinstance(item, type))
    roots = [item for item in excluded if isinstance(item, nn.Layer)]
    roots += [layer for layer in model.sublayers(True) if isinstance(layer, kinds)]
    kept = {id(layer) for root in roots for layer in root.sublayers(True)}

    def stays_wide(layer: nn.Layer) -> bool:
        is_fragile = dtype is float16 and isinstance(layer, _WIDE_BESIDE_FLOAT16)
        return is_fragile or layer._prefers_float32 or id(layer) in kept

    model._convert_all(None, dtype, stays_wide)


def _cast_state(dtype: str, state: dict[str, Tensor]) -> None:
    for key, tensor in state.items():
        if tensor.dtype in FLOATS and (cast := _C.cast(data := tensor.detach(), dtype)) is not data:
            cast.name = tensor.name
            state[key] = cast


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: Any = "float16",
    master_weight: bool | None = None,
    save_dtype: str | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """At level "O2", casts the models in place, and has the optimizers keep float32 weights.

    Batch norm stays float32, as do layer and instance norm beside float16, and the layers or
    classes in `excluded_layers`. With `master_grad`, gradients are kept and added up in float32.
    Returns `models`, or both arguments if there are optimizers.
    """
    op, result = "decorate", models if optimizers is None else (models, optimizers)
    level, half = checked_level(op, level), half_dtype(op, dtype)
    if level != "O2":
        return result
    require_choice(op, "master_weight", master_weight, None, True, False)
    require_choice(op, "save_dtype", save_dtype, None, "float16", "bfloat16", "float32", "float64")
    layers, updaters, excluded = map(listed, (models, optimizers, excluded_layers))
    for argument, items, kinds, need in (
        ("models", layers, nn.Layer, "layers"),
        ("optimizers", updaters, Optimizer, "optimizers"),
        ("excluded_layers", excluded, (nn.Layer, type), "layers or their classes"),
    ):
        for item in items:
            if not isinstance(item, kinds):
                raise wrong_type(op, argument, need, item)

    # An optimizer that has stepped or was loaded goes on from the weights before rounding.
    started = [(p, state, p.detach()) for one in updaters for p, state in one._states.items()]
    for model in layers:
        _narrow(model, half, excluded)
        for param in model.parameters() if master_grad else ():
            _C.widen_gradient(param)
        if save_dtype is not None:
            model.register_state_dict_hook(functools.partial(_cast_state, save_dtype))
    for param, state, exact in started if master_weight is not False else ():
        if param.dtype in HALVES and exact.dtype not in HALVES:
            state[MASTER] = exact
    for optimizer in updaters:
        optimizer._multi_precision = master_weight is not False
        for group in optimizer._groups:
            group.has_grad = None
    return result


amp_decorate = decorate

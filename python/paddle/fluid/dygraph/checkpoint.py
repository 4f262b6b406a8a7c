"""Checkpoints under one prefix: `.pdparams` for a layer, and `.pdopt` for an optimizer."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from paddle._errors import wrong_type
from paddle.framework import io
from paddle.framework.parameter import EagerParamBase

# A slot such as `linear_0.w_0_moment1_0`, but not the parameter `linear_0.w_0`.
_OPTIMIZER_KEY = re.compile(r"LR_Scheduler|master_weights|.*(?<!\.[wb])_0")


def save_dygraph(state_dict: Mapping[str, Any], model_path: str | os.PathLike[str]) -> None:
    """Saves a layer's or an optimizer's state to `model_path` plus the suffix for its kind."""
    if not isinstance(state_dict, Mapping):
        raise wrong_type("save_dygraph", "state_dict", "a dict", state_dict)
    if not os.path.basename(model_path):
        raise ValueError(f"save_dygraph: the path must end in a file name, but got {model_path!r}")
    is_optimizer = all(
        _OPTIMIZER_KEY.fullmatch(key) and not isinstance(value, EagerParamBase)
        for key, value in state_dict.items()
    )
    io.save(dict(state_dict), os.fspath(model_path) + (".pdopt" if is_optimizer else ".pdparams"))


def load_dygraph(
    model_path: str | os.PathLike[str], keep_name_table: bool = False
) -> tuple[Any, Any]:
    """The layer's state and the optimizer's, as arrays. One that was not saved is None."""
    prefix = os.fspath(model_path).removesuffix(".pdparams").removesuffix(".pdopt")
    paths = f"{prefix}.pdparams", f"{prefix}.pdopt"
    if not any(map(os.path.exists, paths)):
        raise ValueError(f"load_dygraph: there is neither {paths[0]!r} nor {paths[1]!r}")
    options = {"return_numpy": True, "keep_name_table": keep_name_table}
    layer, optimizer = (
        io.load(path, **options) if os.path.exists(path) else None for path in paths
    )
    return layer, optimizer

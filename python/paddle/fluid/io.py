"""Saving and loading, and readers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle._C import Tensor
from paddle._earlier import SERVERS, retired_names, unsupported
from paddle._lists import as_list
from paddle.fluid._modes import StaticVariable
from paddle.framework.parameter import EagerParamBase
from paddle.jit._model_files import PathLike
from paddle.reader import (
    batch,
    buffered,
    cache,
    chain,
    compose,
    firstn,
    map_readers,
    shuffle,
    xmap_readers,
)
from paddle.static import io as _static
from paddle.static.checkpoint import (
    is_persistable,
    load,
    load_program_state,
    load_vars,
    save,
    save_vars,
    set_program_state,
)
from paddle.static.executor import Executor, as_program
from paddle.static.program import Program
from paddle.tensor._support import named

__all__ = [
    "batch",
    "buffered",
    "cache",
    "chain",
    "compose",
    "firstn",
    "is_parameter",
    "is_persistable",
    "load",
    "load_inference_model",
    "load_params",
    "load_persistables",
    "load_program_state",
    "load_vars",
    "map_readers",
    "save",
    "save_inference_model",
    "save_params",
    "save_persistables",
    "save_vars",
    "set_program_state",
    "shuffle",
    "xmap_readers",
]


def is_parameter(var: Tensor) -> bool:
    return isinstance(var, EagerParamBase)


def _for_kind(name: str, transfer: Any, predicate: Any, doc: str) -> Any:
    def function(
        executor: Executor,
        dirname: PathLike,
        main_program: Program | None = None,
        filename: str | None = None,
    ) -> None:
        transfer(executor, dirname, main_program, None, predicate, filename)

    return named(function, name, f"{doc}: a file for each, unless `filename` names one for all.")


save_params = _for_kind("save_params", save_vars, is_parameter, "Saves the parameters")
load_params = _for_kind("load_params", load_vars, is_parameter, "Loads the parameters")
save_persistables = _for_kind("save_persistables", save_vars, is_persistable, "Saves all state")
load_persistables = _for_kind("load_persistables", load_vars, is_persistable, "Loads all state")


def save_inference_model(
    dirname: PathLike,
    feeded_var_names: str | Sequence[str],
    target_vars: Tensor | Sequence[Tensor],
    executor: Executor,
    main_program: Program | None = None,
    model_filename: str | None = None,
    params_filename: str | None = None,
    export_for_deployment: bool = True,
    program_only: bool = False,
) -> list[str]:
    """Writes to a folder what computes `target_vars` in test mode, and returns their names."""
    if program_only:
        raise unsupported("save_inference_model(program_only)", "use static.serialize_program")
    program = as_program(main_program, "save_inference_model")
    names = as_list(feeded_var_names)
    if not all(isinstance(name, str) for name in names):
        raise ValueError("save_inference_model: feeded_var_names must be names, not variables")
    feeds = [program.global_block().var(name) for name in names]
    targets = as_list(target_vars)
    _static.save_inference_directory(
        dirname, feeds, targets, program, model_filename, params_filename
    )
    return [target.name for target in targets]


def load_inference_model(
    dirname: PathLike,
    executor: Executor,
    model_filename: str | None = None,
    params_filename: str | None = None,
    pserver_endpoints: Sequence[str] | None = None,
) -> list[Any]:
    """Gives [program, feed names, fetch variables], and puts the weights in the global scope."""
    if pserver_endpoints:
        raise unsupported("load_inference_model(pserver_endpoints)", SERVERS)
    program, names, targets = _static.load_inference_model(
        dirname, executor, model_filename=model_filename, params_filename=params_filename
    )
    for target in targets:
        if type(target) is Tensor:
            target.__class__ = StaticVariable
    return [program, names, targets]


__getattr__ = retired_names(__name__, "paddle.static or paddle.io")

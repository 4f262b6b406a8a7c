"""The values of a program's persistables, to and from files."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from paddle._C import Tensor
from paddle.framework import _mode
from paddle.framework import io as pickles
from paddle.framework.parameter import EagerParamBase
from paddle.jit import _model_files
from paddle.jit._model_files import PathLike, Writer
from paddle.static.executor import Executor, as_program
from paddle.static.program import Program
from paddle.static.scope import Scope, global_scope
from paddle.static.variable import PERSISTENT, store_values, value_of

Arrays = dict[str, np.ndarray]

_SUFFIXES = (".pdparams", ".pdopt", ".pdmodel")


def is_persistable(var: Tensor) -> bool:
    """Whether it keeps its value from one run to the next."""
    return isinstance(var, PERSISTENT)


def _pickle_writer(program: Program, mode: str, protocol: int) -> Writer:
    return lambda file: pickles.save(program.state_dict(mode), file, protocol)


def save(program: Program, model_path: PathLike, protocol: int = 4, **configs: Any) -> None:
    """Writes the parameters to `<model_path>.pdparams`, and the other persistables to `.pdopt`."""
    pickles.check_options("static.save", configs, ("pickle_protocol",))
    prefix = _model_files.as_prefix("static.save", model_path)
    program = as_program(program, "static.save")
    protocol = configs.get("pickle_protocol") or protocol
    _model_files.write_files(
        {
            f"{prefix}.pdparams": _pickle_writer(program, "param", protocol),
            f"{prefix}.pdopt": _pickle_writer(program, "opt", protocol),
        }
    )


def _read_pickles(prefix: str) -> Arrays:
    state: Arrays = {}
    for path in (f"{prefix}.pdparams", f"{prefix}.pdopt"):
        if os.path.isfile(path):
            entries = pickles.load(path, return_numpy=True, keep_name_table=True)
            if not isinstance(entries, dict):
                raise ValueError(f"{path!r} holds a {type(entries).__name__}, not a dict")
            # A layer's state dict is keyed by attribute, and has a table of the parameters' names.
            names = entries.pop(pickles.NAME_TABLE, {})
            state |= {names.get(key, key): value for key, value in entries.items()}
    return state


def _read_records(op: str, path: str, names: Iterable[str]) -> Arrays:
    """From one file, or from a folder with a file for each name."""
    if not os.path.isdir(path):
        with _model_files.opened(op, path) as file:
            return _model_files.read_records(file, names)
    state: Arrays = {}
    for name in names:
        with _model_files.opened(op, _model_files.file_of(path, name)) as file:
            state |= _model_files.read_records(file, [name])
    return state


def _stem(path: str) -> str:
    stem, suffix = os.path.splitext(path)
    return stem if suffix in _SUFFIXES and not os.path.isfile(f"{path}.pdparams") else path


def _read_state(op: str, path: str, var_list: Iterable[Tensor] | None) -> Arrays:
    if os.path.isfile(f"{_stem(path)}.pdparams"):
        return _read_pickles(_stem(path))
    if not os.path.exists(path):
        raise ValueError(f"{op}: there is no file {_stem(path) + '.pdparams'!r}")
    if var_list is not None:
        return _read_records(op, path, [variable.name for variable in var_list])
    if not os.path.isdir(path):
        raise ValueError(f"{op}: the records in {path!r} have no names, so var_list is needed")
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
    names = [os.path.relpath(file, path).replace(os.sep, "/") for file in paths]
    return _read_records(op, path, [name for name in names if name != "__model__"])


def load_program_state(model_path: PathLike, var_list: Iterable[Tensor] | None = None) -> Arrays:
    """The arrays, by name, of what `save` or `save_vars` wrote."""
    op = "load_program_state"
    return _read_state(op, _model_files.as_path(op, model_path), var_list)


def set_state(program: Program, state: Mapping[str, Any], scope: Scope, op: str) -> None:
    if not isinstance(state, Mapping):
        raise TypeError(f"{op}: state_dict must be a dict, but got {type(state).__name__}")
    variables = [variable for variable in program._persistables() if variable.name in state]
    store_values(variables, state, scope, op)
    if unused := state.keys() - {variable.name for variable in variables} - {pickles.NAME_TABLE}:
        warnings.warn(f"{op}: the program has no variables {sorted(unused)}", stacklevel=3)


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Copies values into the global scope by name. If one does not fit, none is copied."""
    op = "set_program_state"
    set_state(as_program(program, op), state_dict, global_scope(), op)


def load(
    program: Program,
    model_path: PathLike,
    executor: Executor | None = None,
    var_list: Iterable[Tensor] | None = None,
) -> None:
    """Restores `var_list`, by default every persistable, from what `save` or `save_vars` wrote."""
    op = "static.load"
    path = _model_files.as_path(op, model_path)
    variables = as_program(program, op)._persistables() if var_list is None else list(var_list)
    state = _read_state(op, path, variables)
    if var_list is None and not _has_more_than_parameters(state, variables):
        # Weights alone, such as pretrained ones, leave the optimizer as it is.
        variables = [variable for variable in variables if isinstance(variable, EagerParamBase)]
    if missing := [variable.name for variable in variables if variable.name not in state]:
        raise AssertionError(f"{op}: {path!r} has no values for {missing}")
    store_values(variables, state, global_scope(), op)


def _has_more_than_parameters(state: Arrays, variables: list[Tensor]) -> bool:
    return any(v.name in state for v in variables if not isinstance(v, EagerParamBase))


def _chosen(
    op: str, program: Any, variables: Iterable[Tensor] | None, predicate: Any
) -> list[Tensor]:
    if variables is not None:
        return list(variables)
    return list(filter(predicate or is_persistable, as_program(program, op)._persistables()))


def save_vars(
    executor: Executor,
    dirname: PathLike,
    main_program: Program | None = None,
    vars: Iterable[Tensor] | None = None,
    predicate: Callable[[Tensor], bool] | None = None,
    filename: str | None = None,
) -> None:
    """Writes `vars`, or the persistables that satisfy `predicate`, to a file each or to one."""
    op = "save_vars"
    folder = _model_files.as_path(op, dirname)
    variables = _chosen(op, main_program, vars, predicate)
    values = {variable.name: value_of(variable, global_scope(), op) for variable in variables}
    if filename is None:
        writers = _model_files.separate_writers(folder, values)
    else:
        writers = {os.path.join(folder, filename): _model_files.record_writer(values)}
    with _mode.running():
        _model_files.write_files(writers)


def load_vars(
    executor: Executor,
    dirname: PathLike,
    main_program: Program | None = None,
    vars: Iterable[Tensor] | None = None,
    predicate: Callable[[Tensor], bool] | None = None,
    filename: str | None = None,
) -> None:
    """The inverse of `save_vars`. If one value does not fit, none is loaded."""
    op = "load_vars"
    path = _model_files.as_path(op, dirname)
    variables = _chosen(op, main_program, vars, predicate)
    path = path if filename is None else os.path.join(path, filename)
    state = _read_records(op, path, [variable.name for variable in variables])
    store_values(variables, state, global_scope(), op)

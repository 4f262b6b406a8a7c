"""Inference models: the part of a program that leads from some inputs to some results."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._lists import as_list
from paddle.autograd import enable_grad
from paddle.framework import _mode
from paddle.framework.io import check_options
from paddle.jit import _model_files, _program_file
from paddle.jit._model_files import PathLike, Values, WeightNames, Writer
from paddle.jit._program_file import Model
from paddle.jit._pruning import without_inputs
from paddle.jit.translated_layer import SavedFunction
from paddle.static.checkpoint import is_persistable, load_vars, save_vars
from paddle.static.executor import Executor, as_program
from paddle.static.program import Feed, Program, declare_feed, program_guard
from paddle.static.scope import global_scope
from paddle.static.variable import Parameter, Persistable, store_values, value_of

__all__ = ["is_persistable", "load_vars", "save_vars"]

Variables = Tensor | Sequence[Tensor]

# The last three choose among ways to write the same model.
_SAVE_OPTIONS = ("program", "clip_extra", "legacy_format", "skip_prune_program")


def _listed(op: str, argument: str, variables: Any) -> list[Tensor]:
    variables = as_list(variables)
    if not all(isinstance(variable, Tensor) for variable in variables):
        raise ValueError(f"{op}: {argument} must be a variable or a list of them")
    return variables


def _feeds_of(op: str, program: Program, variables: list[Tensor]) -> list[Feed]:
    declared = {feed.variable: feed for feed in program._feeds}
    for variable in variables:
        if variable not in declared:
            raise invalid_argument(
                op,
                f"feed_vars must come from `data` in this program, but {variable.name!r} does not",
            )
    return [declared[variable] for variable in dict.fromkeys(variables)]


def extract(op: str, program: Any, feed_vars: Any, fetch_vars: Any) -> tuple[Model, list[Tensor]]:
    """The model in test mode, and the variable that each of its weights stands for."""
    program = as_program(program, op)
    feeds = _feeds_of(op, program, _listed(op, "feed_vars", feed_vars))
    fetches = _listed(op, "fetch_vars", fetch_vars)
    function, externals = program.clone(for_test=True)._finish(fetches)
    # Once more, to record how gradients flow, which the loaded model needs in order to be trained.
    with _mode.running(), enable_grad():
        with _C.Capture(differentiable=True) as capture:
            outputs = function([feed.declare_in(capture) for feed in program._feeds] + externals)
        function, externals = capture.finish(outputs)
        count = len(program._feeds)
        needed = [i for i, is_used in enumerate(function.used) if is_used and i >= count]
        kept = [program._feeds.index(feed) for feed in feeds] + needed
        pruned, written = without_inputs(function, kept, [feed.name for feed in program._feeds])
    externals = [externals[position - count] for position in needed]
    names = WeightNames()
    weights = [names.describe(variable, variable.name) for variable in externals]
    input_names, output_names = [feed.name for feed in feeds], [fetch.name for fetch in fetches]
    return Model(pruned, input_names, weights, written, output_names), externals


def _values_of(op: str, model: Model, variables: list[Tensor]) -> Values:
    return {
        weight.name: value_of(variable, global_scope(), op)
        for weight, variable in zip(model.weights, variables, strict=True)
    }


def _new_weight(weight: _program_file.Weight, shape: list[int], dtype: Any) -> Persistable:
    data = _C.full(shape, 0, dtype)
    if weight.is_parameter:
        return Parameter(data, weight.trainable, name=weight.name)
    return Persistable.like(data, weight.name)


def _restore(model: Model) -> tuple[Program, list[Tensor]]:
    """The program of `model`, whose weights have no values yet, and its results."""
    program = Program()
    with _mode.running():
        weights = [
            _new_weight(weight, *kind)
            for weight, kind in zip(model.weights, model.weight_types(), strict=True)
        ]
    with program_guard(program), _mode.recording(program):
        inputs = [
            declare_feed(name, [_free(size) for size in shape], dtype)
            for name, (shape, dtype) in zip(model.input_names, model.argument_types(), strict=False)
        ]
        outputs = SavedFunction(model)([*inputs, *weights])
    program._variables |= {weight.name: weight for weight in weights}
    for name, output in zip(model.output_names, outputs, strict=True):
        # An output that is an input, or another output, keeps the name that it has.
        program._variables.setdefault(name, output)
        vars(output).setdefault("name", name)
    program._model = model
    return program, outputs


def _free(size: int | _C.Dim) -> int | None:
    return size if isinstance(size, int) else None


def _load(op: str, model: Model, values: Values) -> list[Any]:
    program, outputs = _restore(model)
    _store(op, program, values)
    return [program, list(model.input_names), outputs]


def _store(op: str, program: Program, values: Values) -> None:
    with _mode.running():
        store_values([program._variables[name] for name in values], values, global_scope(), op)


def _write(writers: Mapping[str, Writer]) -> None:
    with _mode.running():
        _model_files.write_files(writers)


def save_inference_model(
    path_prefix: PathLike,
    feed_vars: Variables,
    fetch_vars: Variables,
    executor: Executor,
    **kwargs: Any,
) -> None:
    """Writes `<path_prefix>.pdmodel` and `.pdiparams`: what computes `fetch_vars` in test mode.

    They come from `program`, by default the default main one, and from the global scope.
    """
    op = "save_inference_model"
    check_options(op, kwargs, _SAVE_OPTIONS)
    prefix = _model_files.as_prefix(op, path_prefix)
    model, variables = extract(op, kwargs.get("program"), feed_vars, fetch_vars)
    paths = f"{prefix}.pdmodel", f"{prefix}.pdiparams"
    _write(_model_files.model_writers(model, _values_of(op, model, variables), *paths))


def save_inference_directory(
    dirname: PathLike,
    feed_vars: Variables,
    fetch_vars: Variables,
    program: Program | None = None,
    model_filename: str | None = None,
    params_filename: str | None = None,
) -> None:
    """The layout of Paddle 1: `__model__`, and a file for each weight unless one file is named."""
    op = "save_inference_model"
    folder = _model_files.as_path(op, dirname)
    model, variables = extract(op, program, feed_vars, fetch_vars)
    values = _values_of(op, model, variables)
    program_path = os.path.join(folder, model_filename or "__model__")
    if params_filename is not None:
        weights_path = os.path.join(folder, params_filename)
        _write(_model_files.model_writers(model, values, program_path, weights_path))
    else:
        writers = _model_files.separate_writers(folder, values)
        _write({**writers, program_path: lambda file: file.write(_program_file.encode(model))})


def load_inference_model(
    path_prefix: PathLike | None, executor: Executor, **kwargs: Any
) -> list[Any]:
    """Gives [program, feed names, fetch variables], and puts the weights in the global scope.

    In a folder, `model_filename` and `params_filename` name the files. With no path, they are
    the files' bytes.
    """
    op = "load_inference_model"
    check_options(op, kwargs, ("model_filename", "params_filename"))
    program, weights = kwargs.get("model_filename"), kwargs.get("params_filename")
    with _mode.running():
        if path_prefix is not None:
            paths = _model_files.locate(op, path_prefix, program, weights)
            model, values = _model_files.read_model(op, *paths)
        elif isinstance(program, bytes) and isinstance(weights, bytes | None):
            model, values = _model_files.decode_model(op, program, weights)
        else:
            raise ValueError(f"{op}: with no path, model_filename and params_filename are bytes")
    return _load(op, model, values)


def normalize_program(
    program: Program, feed_vars: Variables, fetch_vars: Variables, **kwargs: Any
) -> Program:
    """`program` in test mode, once it is known that `feed_vars` suffice for `fetch_vars`."""
    check_options("normalize_program", kwargs, _SAVE_OPTIONS[1:])
    extract("normalize_program", program, feed_vars, fetch_vars)
    return as_program(program, "normalize_program").clone(for_test=True)


def serialize_program(feed_vars: Variables, fetch_vars: Variables, **kwargs: Any) -> bytes:
    """The bytes of a `.pdmodel` file that takes any weights of the right shapes."""
    op = "serialize_program"
    check_options(op, kwargs, _SAVE_OPTIONS)
    model, _ = extract(op, kwargs.get("program"), feed_vars, fetch_vars)
    with _mode.running():
        return _program_file.encode(model)


def serialize_persistables(
    feed_vars: Variables, fetch_vars: Variables, executor: Executor, **kwargs: Any
) -> bytes:
    """The bytes of the `.pdiparams` file."""
    op = "serialize_persistables"
    check_options(op, kwargs, _SAVE_OPTIONS)
    values = _values_of(op, *extract(op, kwargs.get("program"), feed_vars, fetch_vars))
    stream = io.BytesIO()
    with _mode.running():
        _model_files.write_records(stream, values)
    return stream.getvalue()


def deserialize_program(data: bytes) -> Program:
    """The inverse of `serialize_program`. Its results can be fetched by their names."""
    if not isinstance(data, bytes):
        raise wrong_type("deserialize_program", "data", "bytes", data)
    with _mode.running(), _model_files.reading("deserialize_program", "the program"):
        model = _program_file.decode(data)
    return _restore(model)[0]


def deserialize_persistables(program: Program, data: bytes, executor: Executor) -> Program:
    """Puts the weights of a program that `deserialize_program` gave in the global scope."""
    op = "deserialize_persistables"
    if (model := as_program(program, op)._model) is None:
        raise invalid_argument(op, "needs a program that deserialize_program gave")
    with _mode.running(), _model_files.reading(op, "the weights"):
        values = _model_files.read_weights(io.BytesIO(data), model)
    _store(op, program, values)
    return program


def save_to_file(path: PathLike, content: bytes) -> None:
    """Writes `content`. A failed save leaves the old file."""
    if not isinstance(content, bytes):
        raise ValueError(f"save_to_file: content must be bytes, not {type(content).__name__}")
    _write({_model_files.as_path("save_to_file", path): lambda file: file.write(content)})


def load_from_file(path: PathLike) -> bytes:
    """The bytes of a file."""
    with open(path, "rb") as file:
        return file.read()

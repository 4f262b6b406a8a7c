"""`jit.save` and `jit.load`. docs/saved-models.md describes the files."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from paddle._C import Tensor
from paddle.framework import _mode
from paddle.framework.io import check_options
from paddle.jit import _model_files
from paddle.jit._model_files import PathLike, WeightNames, Writer
from paddle.jit._program_file import Model
from paddle.jit.translated_layer import TranslatedLayer
from paddle.nn.layer.layers import Layer

_EXPORT_OPTIONS = ("output_spec", "input_names_after_prune")
# These choose among ways to write the same model.
_LAYOUT_OPTIONS = ("clip_extra", "combine_params", "skip_prune_program")


@dataclasses.dataclass
class _Saved:
    """One method, ready to write. `weights` runs parallel to the model's."""

    model: Model
    weights: list[Tensor]
    structured_names: list[str | None]


def _capture(function: Any, names: WeightNames, input_spec: Any = None, **options: Any) -> _Saved:
    from paddle.jit.exporting import export_program

    exported = export_program(function, input_spec, **options)
    model = Model(
        exported.program,
        list(exported.input_names),
        [names.describe(tensor, name) for name, _, tensor in exported.weights],
        list(exported.written),
        list(exported.output_names),
        exported.output_structure,
    )
    return _Saved(model, [w[2] for w in exported.weights], [w[1] for w in exported.weights])


def _as_loaded(layer: TranslatedLayer, method: str, names: WeightNames) -> _Saved:
    model = layer._functions[method].model
    tensors = layer._weights(model)
    weights = [names.describe(x, old.name) for x, old in zip(tensors, model.weights, strict=True)]
    keys: list[str | None] = [layer._keys[weight.name] for weight in model.weights]
    return _Saved(dataclasses.replace(model, weights=weights), tensors, keys)


def _other_methods(layer: Any, names: WeightNames) -> dict[str, _Saved]:
    """Those that were decorated with `to_static`, or loaded."""
    from paddle.jit.static_function import StaticFunction

    if isinstance(layer, TranslatedLayer):
        return {m: _as_loaded(layer, m, names) for m in layer._functions if m != "forward"}
    return {
        method: _capture(getattr(layer, method), names)
        for method in (dir(layer) if isinstance(layer, Layer) else ())
        if method != "forward"
        and isinstance(inspect.getattr_static(layer, method, None), StaticFunction)
    }


def _writers(saved: _Saved, prefix: str) -> dict[str, Writer]:
    names = [weight.name for weight in saved.model.weights]
    values = dict(zip(names, saved.weights, strict=True))
    structured = dict(zip(names, saved.structured_names, strict=True))
    return {
        f"{prefix}.pdiparams.info": _model_files.info_writer(saved.model, structured),
        **_model_files.model_writers(
            saved.model, values, f"{prefix}.pdmodel", f"{prefix}.pdiparams"
        ),
    }


def save(
    layer: Layer | Callable[..., Any],
    path: PathLike,
    input_spec: Sequence[Any] | None = None,
    **configs: Any,
) -> None:
    """Writes the program of a layer or function, in eval mode, and its weights.

    The files are `<path>.pdmodel`, `.pdiparams` and `.pdiparams.info`; a failed save changes none.
    `output_spec` and `input_names_after_prune` choose the outputs and inputs to keep, and
    `with_hook=False` leaves out the hooks of the outermost layer.
    """
    check_options("jit.save", configs, (*_EXPORT_OPTIONS, "with_hook", *_LAYOUT_OPTIONS))
    if not callable(layer):
        raise TypeError(f"jit.save: needs a Layer or a function, but got {type(layer).__name__}")
    prefix = _model_files.as_prefix("jit.save", path)
    options = {name: configs[name] for name in _EXPORT_OPTIONS if configs.get(name) is not None}
    names = WeightNames()
    with _mode.running():
        if isinstance(layer, TranslatedLayer) and input_spec is None and not options:
            forward = _as_loaded(layer, "forward", names)
        else:
            skips_hooks = isinstance(layer, Layer) and not configs.get("with_hook", True)
            function = layer.forward if skips_hooks else layer  # type: ignore[union-attr]
            forward = _capture(function, names, input_spec, **options)
        others = _other_methods(layer, names)
        forward.model = dataclasses.replace(forward.model, methods=list(others))
        writers = _writers(forward, prefix)
        for method, saved in others.items():
            writers |= _writers(saved, f"{prefix}.{method}")
        _model_files.write_files(writers)


def load(path: PathLike, **configs: Any) -> TranslatedLayer:
    """The layer, in eval mode, that `jit.save` or `save_inference_model` wrote under this prefix,
    here or in PaddlePaddle.

    It returns a lone tensor, or else a flat list; with `keep_structure=True`, what the saved
    function returned. In a folder, `model_filename` and `params_filename` name the files.
    """
    op = "jit.load"
    check_options(op, configs, ("model_filename", "params_filename", "keep_structure"))
    if _mode.state.is_static:
        raise AssertionError(f"{op}: needs dynamic mode; use static.load_inference_model here")
    paths = _model_files.locate(
        op, path, configs.get("model_filename"), configs.get("params_filename")
    )
    with _mode.running():
        model, values = _model_files.read_model(op, *paths)
        models = {"forward": model}
        for method in model.methods:
            prefix = f"{_model_files.without_suffix(paths[0])}.{method}"
            models[method], more = _model_files.read_model(
                op, f"{prefix}.pdmodel", f"{prefix}.pdiparams"
            )
            values = more | values
        return TranslatedLayer(models, values, bool(configs.get("keep_structure")))

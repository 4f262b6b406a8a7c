"""Captures a layer or a function as a program that stands alone, to be saved or converted."""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import CaptureError, Dim, Tensor
from paddle._errors import wrong_type
from paddle.framework.dtype import FLOATS, DataType
from paddle.jit import _nested
from paddle.jit._cache import at_users_line
from paddle.jit._control_values import GrowingList
from paddle.jit._pruning import without_inputs
from paddle.jit._state import Change
from paddle.jit._trace import Call, Forgotten, Tag, lock
from paddle.jit.input_spec import InputSpec
from paddle.jit.static_function import StaticFunction
from paddle.nn.layer.layers import Layer

_SPECS = (InputSpec, Tensor, np.ndarray)
_MOST_CAST_ATTEMPTS = 32


@dataclass
class Exported:
    # Takes the kept inputs, then `weights`. Gives the results, then a value for each of `written`.
    program: _C.Program
    input_names: list[str]
    # The name, the key in the layer's state dict if there is one, and the tensor.
    weights: list[tuple[str, str | None, Tensor]]
    written: list[int]
    output_names: list[str]
    output_structure: Any


@dataclass
class _Signature:
    """The arguments to capture with. `specs` describes each tensor that is among them."""

    args: list[Any]
    kwargs: dict[str, Any] = field(default_factory=dict)
    specs: list[InputSpec] = field(default_factory=list)
    kept: list[int] = field(default_factory=list)


def export_program(
    layer_or_function: Any,
    input_spec: Sequence[Any] | None,
    output_spec: Sequence[Any] | None = None,
    input_names_after_prune: Sequence[str] | None = None,
    cast_inputs: bool = False,
) -> Exported:
    """The program that computes `output_spec`, or every result, in eval mode.

    With `cast_inputs`, a float input that the code cannot take is cast to the weights' dtype.
    """
    for name, value in (("input_spec", input_spec), ("output_spec", output_spec)):
        if value is not None and not isinstance(value, list | tuple):
            raise wrong_type("export", name, "a list or a tuple", value)
    if not callable(layer_or_function):
        raise wrong_type("export", "layer", "a Layer or a function", layer_or_function)
    is_layer = isinstance(layer_or_function, Layer)
    function = layer_or_function.forward if is_layer else layer_or_function
    static = function if isinstance(function, StaticFunction) else None
    function = static.dygraph_function if static else function
    owner = layer_or_function if is_layer else getattr(function, "__self__", None)
    layer = owner if isinstance(owner, Layer) else None

    trace = static._cache.latest if static else None
    latest = trace.summary() if trace else None
    declared = static._input_spec if static else None
    if declared is None and hasattr(type(layer), "_input_spec"):
        declared = layer._input_spec()  # type: ignore[union-attr]
    signature = _signature(function, input_spec, declared, latest, bool(output_spec))
    names = [str(spec.name) for spec in signature.specs]
    if input_names_after_prune is not None:
        signature.kept = _positions(input_names_after_prune, names, "input_names_after_prune")

    with lock, _inference(layer):
        call = layer_or_function if is_layer else function
        capture, result = _capture(call, signature, cast_inputs)
        outputs: list[Tensor] = []
        with capture:
            structure = _describe(result, outputs)
    if output_spec and len(output_spec) != len(outputs):
        tags = latest[2] if latest and len(latest[2]) == len(outputs) else list(map(vars, outputs))
        outputs = [outputs[_find(spec, tags, "output_spec")] for spec in output_spec]
        structure = _describe(outputs[0] if len(outputs) == 1 else outputs, [])
    if not outputs:
        raise ValueError(f"export: the function must return a tensor, but gave {result!r}")

    finished, externals = capture.finish(outputs)
    used = [len(names) + i for i in range(len(externals)) if finished.used[len(names) + i]]
    program, written = without_inputs(finished, [*signature.kept, *used], names)
    weights = [externals[position - len(names)] for position in used]
    input_names = [names[position] for position in signature.kept]
    state = layer.to_static_state_dict(use_hook=False) if layer else {}
    keys = {id(tensor): key for key, tensor in reversed(state.items())}
    taken = set(input_names)
    return Exported(
        program,
        input_names,
        [(_unique(x.name, taken), keys.get(id(x)), x) for x in weights],
        written,
        [_unique(f"output_{i}", taken) for i in range(len(outputs))],
        structure,
    )


# Inputs


def _signature(
    function: Callable[..., Any],
    given: Sequence[Any] | None,
    declared: Sequence[Any] | None,
    latest: Any,
    prunes_outputs: bool,
) -> _Signature:
    """`given` is all the arguments, or else it picks tensors from an earlier description."""
    earlier, tags = None, []
    if declared is not None:
        earlier = _named(function, list(declared), {})
        tags = [{"name": spec.name} for spec in earlier.specs]
    elif latest:
        trace, tags, _ = latest
        args, kwargs = _nested.map_leaves(_recall, trace.example)
        earlier = _named(function, args, kwargs, [tag.get("name") for tag in tags])
    if given is None and earlier:
        return earlier
    given = list(given or ())
    try:
        inspect.signature(function).bind(*given)
        problem = None
    except TypeError as error:
        problem = error
    tensors = _nested.leaves(given, _SPECS)
    if earlier and len(tensors) == len(_nested.leaves(given)):
        if problem and len(tensors) == len(earlier.specs):
            return _pick(earlier, tensors, list(range(len(tensors))))
        if problem or (prunes_outputs and len(tensors) < len(earlier.specs)):
            try:
                return _pick(earlier, tensors, [_find(x, tags, "input_spec") for x in tensors])
            except ValueError:
                if problem:
                    raise
    if problem:
        raise ValueError(f"export: input_spec must describe the function's arguments: {problem}")
    return _named(function, given, {})


def _recall(leaf: Any) -> Any:
    if not isinstance(leaf, Forgotten):
        return leaf
    if (value := leaf.get()) is None:
        raise ValueError("export: an argument of the last call is gone, so give all in input_spec")
    return value


def _as_spec(value: Any) -> InputSpec:
    """A tensor gives its name only if it has been asked for one, or given one."""
    name = getattr(value, "__dict__", {}).get("name")
    return InputSpec(list(value.shape), value.dtype, name)


def _named(
    function: Callable[..., Any],
    args: list[Any],
    kwargs: dict[str, Any],
    names: Sequence[str | None] = (),
) -> _Signature:
    """A tensor without a name takes that of its parameter."""
    parameters = inspect.signature(function).parameters.values()
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    labels = itertools.chain(positional, itertools.repeat("input"))
    labelled = [*zip(labels, args, strict=False), *sorted(kwargs.items())]
    specs: list[InputSpec] = []
    defaults: list[str] = []
    for label, argument in labelled:
        found = _nested.leaves(argument, _SPECS)
        specs += map(_as_spec, found)
        defaults += [label] if len(found) == 1 else [f"{label}_{i}" for i in range(len(found))]
    taken: set[str] = set()
    for spec, name in zip(specs, names, strict=False):
        spec.name = name
    for spec in specs:
        if spec.name and spec.name in taken and not spec.name.startswith("generated_tensor_"):
            raise ValueError(f"export: more than one input is named {spec.name!r}")
        spec.name = spec.name and _unique(spec.name, taken)
    for spec, default in zip(specs, defaults, strict=True):
        spec.name = spec.name or _unique(default, taken)
    return _Signature(args, kwargs, specs, list(range(len(specs))))


def _pick(signature: _Signature, tensors: list[Any], positions: list[int]) -> _Signature:
    for tensor, position in zip(tensors, positions, strict=True):
        spec = _as_spec(tensor)
        spec.name = spec.name or signature.specs[position].name
        signature.specs[position] = spec
    signature.kept = list(dict.fromkeys(positions))
    return signature


def _find(wanted: Any, tags: Sequence[Tag], argument: str) -> int:
    """The position of a tensor that is given as itself, by name or by position."""
    if isinstance(wanted, int) and 0 <= wanted < len(tags):
        return wanted
    attributes = getattr(wanted, "__dict__", {})
    for position, tag in enumerate(tags):
        if tag is attributes:
            return position
    name = wanted if isinstance(wanted, str) else attributes.get("name")
    return _positions([name or "an unnamed one"], [tag.get("name") for tag in tags], argument)[0]


def _positions(wanted: Sequence[str], names: Sequence[str | None], argument: str) -> list[int]:
    for name in wanted:
        if name not in names:
            raise ValueError(
                f"export: {argument} must pick from the function's tensors "
                f"{[name or 'unnamed' for name in names]}, but has {name!r}"
            )
    return sorted({names.index(name) for name in wanted})


def _unique(name: str, taken: set[str]) -> str:
    candidates = itertools.chain([name], (f"{name}_{i}" for i in itertools.count(1)))
    name = next(candidate for candidate in candidates if candidate not in taken)
    taken.add(name)
    return name


# Capturing


@contextlib.contextmanager
def _inference(layer: Layer | None) -> Iterator[None]:
    """Eval mode, with gradients recorded so that the saved program can be trained further."""
    modes = [(one, one.training) for one in layer.sublayers(include_self=True)] if layer else []
    grad_enabled, outer = _C.is_grad_enabled(), _C.set_capture(None)
    try:
        _C.set_grad_enabled(True)
        if layer is not None:
            layer.eval()
        yield
    finally:
        _C.set_capture(outer)
        _C.set_grad_enabled(grad_enabled)
        for one, training in modes:
            one.training = training


def _capture(
    function: Callable[..., Any], signature: _Signature, cast_inputs: bool
) -> tuple[_C.Capture, Any]:
    first = _C.Capture(False, True)
    try:
        return first, _run(first, function, signature, {})
    except CaptureError as error:
        raise at_users_line(error) from None
    except (TypeError, ValueError):
        weights = first.finish([])[1] if cast_inputs else []
        for casts in itertools.islice(_possible_casts(signature, weights), _MOST_CAST_ATTEMPTS):
            capture = _C.Capture(False, True)
            with contextlib.suppress(TypeError, ValueError):
                return capture, _run(capture, function, signature, casts)
        raise


def _possible_casts(signature: _Signature, weights: list[Tensor]) -> Iterator[dict[int, DataType]]:
    """The fewest first, but with all at once ahead of the many mixtures."""
    for dtype in dict.fromkeys(x.dtype for x in reversed(weights) if x.dtype in FLOATS):
        others = [i for i, spec in enumerate(signature.specs) if spec.dtype in FLOATS - {dtype}]
        for count in dict.fromkeys([1, len(others) or 1, *range(2, len(others))]):
            for chosen in itertools.combinations(others, count):
                yield dict.fromkeys(chosen, dtype)


def _run(
    capture: _C.Capture,
    function: Callable[..., Any],
    signature: _Signature,
    casts: dict[int, DataType],
) -> Any:
    with capture:
        inputs = [capture.input(spec._sizes(), spec.dtype, None, True) for spec in signature.specs]
        inputs = [_C.cast(x, casts[i]) if i in casts else x for i, x in enumerate(inputs)]
    for x, spec in zip(inputs, signature.specs, strict=True):
        x.name = spec.name
    remaining = iter(inputs)
    args, kwargs = _nested.map_leaves(
        lambda leaf: next(remaining) if isinstance(leaf, _SPECS) else leaf,
        (signature.args, signature.kwargs),
    )
    call = Call(function, args, kwargs)
    observer = call.observer(capture, is_guarded=False, compares_bulk=True)
    result = call.run(observer)
    with capture:
        return _keep_state(observer.changes, observer.state.read, result)


def _keep_state(changes: Sequence[Change], read: set[str], result: Any) -> Any:
    """A program has no attributes, so `self.buffer = new` becomes a write into the buffer."""
    updates = [
        (old, new)
        for change in changes
        for name, new in change.attributes.items()
        if isinstance(old := change.node.before.attributes.get(name), Tensor)
        if isinstance(new, Tensor) and name in read
        if old.dtype is new.dtype and list(map(str, old.shape)) == list(map(str, new.shape))
    ]
    if not updates:
        return result
    result = _nested.map_leaves(lambda x: _C.clone(x) if isinstance(x, Tensor) else x, result)
    for old, new in [(old, _C.clone(new.detach())) for old, new in updates]:
        _C.assign_(old.detach(), new)
    return result


# Results


def _describe(value: Any, outputs: list[Tensor]) -> Any:
    """The form of `value` as JSON data. Its tensors are added to `outputs`."""
    if isinstance(value, Tensor | Dim):
        outputs.append(_C.number(value) if isinstance(value, Dim) else value)
        return len(outputs) - 1
    if isinstance(value, GrowingList):
        value.refuse("be exported")
    if isinstance(value, list | tuple):
        kind = "list" if isinstance(value, list) else "tuple"
        return {kind: [_describe(item, outputs) for item in value]}
    if hasattr(type(value), "__dataclass_fields__") and not isinstance(value, dict):
        members = [(name, getattr(value, name)) for name in value.__dataclass_fields__]
    elif isinstance(value, dict):
        members = [(key, value[key]) for key in _nested.ordered_keys(value)]
    elif value is None or isinstance(value, bool | int | float | str):
        return {"constant": value}
    else:
        raise TypeError(
            "export: results must be tensors, numbers or text, in lists, tuples, dicts or "
            f"dataclasses, but one is a {type(value).__name__}"
        )
    return {"dict": [[_describe(key, outputs), _describe(item, outputs)] for key, item in members]}

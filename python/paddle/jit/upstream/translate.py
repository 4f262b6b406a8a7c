"""Turns one of PaddlePaddle's programs into a `Model`, by running its operators under a capture."""

from __future__ import annotations

import contextlib
import math
from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any

from paddle import _C
from paddle.autograd import enable_grad
from paddle.framework import _mode
from paddle.framework.io_unpickle import CheckpointError, describe_fault
from paddle.jit._program_file import Model, Weight
from paddle.jit.upstream import (  # noqa: F401 (the rules register themselves)
    control,
    ops_arrays,
    ops_detection,
    ops_layers,
    ops_math,
    ops_movement,
    ops_quantization,
    ops_shortcuts,
)
from paddle.jit.upstream.graph import (
    Block,
    Declared,
    Graph,
    Operator,
    Variable,
    check,
    prune,
    walk,
    written_by,
)
from paddle.jit.upstream.table import RULES
from paddle.jit.upstream.values import Product, Steady, Value, as_list, as_tensor, pieces_made

Scope = MutableMapping[Variable, Value]

# A loop's body is traced until its types settle, which nested loops multiply.
MAX_TRACES = 100
_CONTROL: dict[str, Any] = {"if": control.branch, "while": control.loop}


class UnsupportedError(CheckpointError, NotImplementedError):
    """A sound program with operators that have no rule."""


class _Interpreter:
    def __init__(self, steps: int) -> None:
        self._steps_left = steps

    def run(self, block: Block, scope: Scope) -> list[Value]:
        self._steps_left -= len(block.operators) + 1
        if self._steps_left < 0:
            raise CheckpointError(f"its loops need more than {MAX_TRACES} traces to settle")
        for operator in block.operators:
            try:
                self._step(operator, scope)
            except CheckpointError:
                raise
            except Exception as error:  # The file chooses every argument.
                raise CheckpointError(
                    f"its operator `{operator.spelling}` fails: {describe_fault(error)}"
                ) from error
        return [scope.get(variable) for variable in block.results]

    def _nested(self, block: Block, scope: Scope) -> control.Body:
        def body(*arguments: Value) -> list[Value]:
            inner: dict[Any, Value] = dict(zip(block.arguments, arguments, strict=True))
            inner.pop(None, None)
            return self.run(block, ChainMap(inner, *getattr(scope, "maps", [scope])))

        return control.Body(body, [argument is not None for argument in block.arguments])

    def _step(self, operator: Operator, scope: Scope) -> None:
        find: Any = scope.get
        operands = {
            key: [*map(find, slot)] if type(slot) is list else find(slot)
            for key, slot in operator.inputs.items()
        }
        result: Value
        if operator.blocks:
            bodies = [self._nested(block, scope) for block in operator.blocks]
            result = tuple(_CONTROL[operator.name](*bodies, *operands.values()))
        else:
            for rule in RULES[operator.name]:
                if (result := rule(operands, operator.attributes)) is not None:
                    break
            else:
                raise TypeError("it does not take operands of these kinds")
            if type(result) is Product and operator.only_reader not in ops_shortcuts.FOLDED:
                result = result.tensor
        results: Any = result if isinstance(result, tuple) else (result,)
        for slot, value in zip(operator.outputs, results, strict=False):
            if type(slot) is list:
                scope.update(zip(slot, as_list(value), strict=True))
            elif slot is not None:
                scope[slot] = value  # type: ignore[index]


def _check_operators(operators: Sequence[Operator]) -> None:
    unknown = {op.spelling for op in operators if op.name not in RULES and not op.blocks}
    if unknown:
        raise UnsupportedError(f"it has unsupported operators: {', '.join(sorted(unknown))}")


def _check_interface(graph: Graph) -> None:
    check(graph.output_names, "it has no outputs, so it is truncated or not an inference model")
    names = [item.name for item in (*graph.inputs, *graph.weights)]
    check(all(isinstance(x, str) and x for x in names + graph.output_names), "a name is not text")
    check(len(set(names)) == len(names), "two inputs or weights have one name")


@contextlib.contextmanager
def _plain_modes() -> Iterator[None]:
    """The program must not depend on the modes that it is loaded in."""
    autocast = _C.get_autocast()
    _C.set_autocast(None, (), (), False)
    try:
        with _mode.running(), enable_grad():
            yield
    finally:
        _C.set_autocast(*autocast)


def _declare(capture: _C.Capture, item: Declared, is_weight: bool) -> Any:
    shape = [None if size < 0 and not is_weight else size for size in item.shape]
    check(math.prod(filter(None, shape)) < 2**60, f"{item.name!r} has an impossible shape")
    return capture.input(shape, item.dtype, None, True)


def translate(graph: Graph) -> Model:
    _check_interface(graph)
    body = graph.body
    assigned = written_by([body])
    changed = [weight.variable for weight in graph.weights if weight.variable in assigned]
    body.results += changed
    needed = prune(body).keys() | changed
    operators = list(walk(body))
    _check_operators(operators)

    weights = sorted((w for w in graph.weights if w.variable in needed), key=lambda w: w.name)
    pieces_made.set(0)
    with _plain_modes():
        with _C.Capture(False, True) as capture:
            scope: Scope = {item.variable: _declare(capture, item, False) for item in graph.inputs}
            for weight in weights:
                tensor = _declare(capture, weight, True)
                scope[weight.variable] = Steady(tensor, tensor)
            results = _Interpreter(MAX_TRACES * (len(operators) + 100)).run(body, scope)
            outputs = [as_tensor(result) for result in results]
        function, _ = capture.finish(outputs)

    # A program in eval mode never updates these, and they must not be trained.
    statistics = [
        op.inputs[i] for op in operators if op.name.endswith("batch_norm") for i in (1, 2)
    ]
    frozen = {*statistics, *changed}
    positions = {item.variable: i for i, item in enumerate((*graph.inputs, *weights))}
    return Model(
        function.program,
        [item.name for item in graph.inputs],
        [Weight(w.name, w.is_parameter, w.trainable and w.variable not in frozen) for w in weights],
        [positions[variable] for variable in changed],
        graph.output_names,
        unused_weights=[w.name for w in graph.weights if w.variable not in needed],
    )

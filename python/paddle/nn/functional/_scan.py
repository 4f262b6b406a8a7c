"""Running a step along the first axis of sequences, whose length may be unknown."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import int64
from paddle.nn.functional._sizes import holds

Step = Callable[[Any, Any], Any]


def map_nested(function: Callable[..., Any], *trees: Any) -> Any:
    """Applies `function` to the matching leaves of nested tuples, lists and dicts."""
    first = trees[0]
    if type(first) is Tensor:
        return function(*trees)
    if isinstance(first, dict):
        return {key: map_nested(function, *(tree[key] for tree in trees)) for key in first}
    if not isinstance(first, (list, tuple)):
        return function(*trees)
    items = [map_nested(function, *parts) for parts in zip(*trees, strict=True)]
    return getattr(type(first), "_make", type(first))(items)


def first_leaf(tree: Any) -> Any:
    leaves: list[Any] = []
    map_nested(leaves.append, tree)
    return leaves[0]


def swap_batch_and_time(x: Tensor) -> Tensor:
    return _C.transpose(x, (1, 0, *range(2, x.ndim)))


def choose_rows(chosen: Tensor, these: Any, others: Any) -> Any:
    """Nested tensors: `these` where `chosen`, which spans their leading axes, else `others`."""

    def choose(this: Tensor, other: Tensor) -> Tensor:
        return _C.where(_C.unsqueeze(chosen, (-1,) * (this.ndim - chosen.ndim)), this, other)

    return map_nested(choose, these, others)


def scan(
    op: str,
    step: Step,
    inputs: Any,
    states: Any,
    lengths: Tensor | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Calls `output, states = step(input, states)`; returns the stacked outputs and last states.

    A row's states stop changing at its entry of `lengths`. All else may be nested.
    """
    count = first_leaf(inputs).shape[0]
    if not holds(op, count > 0):
        raise invalid_argument(op, "the sequence must have at least one step")

    if lengths is not None:
        lengths = _C.cast(_C.flatten(lengths, 0, -1), int64)

    def advance(time: Any, input: Any, states: Any) -> tuple[Any, Any]:
        output, updated = step(input, states)
        if lengths is not None:
            updated = choose_rows(lengths > time, updated, states)
        return output, updated

    if isinstance(count, _C.Dim):
        return _loop(advance, inputs, states, count, reverse)
    # One unbind has one gradient, where a slice per step would each make a whole-sequence one.
    order = slice(None, None, -1 if reverse else 1)
    slices = map_nested(lambda x: iter(_C.unbind(x, 0)[order]), inputs)
    outputs: list[Any] = [None] * count
    for time in range(count)[order]:
        outputs[time], states = advance(time, map_nested(next, slices), states)
    return map_nested(lambda *steps: _C.stack(steps, 0), *outputs), states


def _loop(
    advance: Callable[..., Any], inputs: Any, states: Any, count: Any, reverse: bool
) -> tuple[Any, Any]:
    from paddle.jit._control import while_loop

    def step(done: Tensor, states: Any) -> tuple[Any, ...]:
        time = count - 1 - done if reverse else done
        return time, *advance(
            time, map_nested(lambda x: _C.take(x, [time], 0, "scan"), inputs), states
        )

    def body(done: Tensor, outputs: Any, states: Any) -> list[Any]:
        time, output, states = step(done, states)
        outputs = map_nested(
            lambda x, row: _C.put(x, row, [time], 0, False, "scan"), outputs, output
        )
        return [done + 1, outputs, states]

    # The first step is outside the loop, because only running it tells the shape of an output.
    zero = _C.full((), 0, int64, first_leaf(inputs))
    _, first, states = step(zero, states)
    outputs = map_nested(lambda row: _C.clone(_C.expand(row, (count, *row.shape))), first)
    _, outputs, states = while_loop(
        lambda done, *_: done < count, body, [zero + 1, outputs, states]
    )
    return outputs, states

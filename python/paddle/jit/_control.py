"""Branches and loops over Python values, which become `_C.cond` and `_C.while_loop` when captured.

Code that depends on a tensor condition is traced in a `Region`, which undoes what it did to
Python state. The differences are then merged and passed through the program as tensors.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._C import CaptureError, Tensor
from paddle.autograd import enable_grad
from paddle.jit import _observe
from paddle.jit._control_merge import Merge, Path, copy_containers
from paddle.jit._control_rows import newest_symbol
from paddle.jit._control_snapshot import IrreversibleChange, Roots, Snapshot
from paddle.jit._control_values import Truth, truth

# A trace can only make more things vary, so a loop that needs this many will never settle.
_MOST_TRACES = 32


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.regions: list[Region] = []


_thread = _ThreadState()


class Region:
    """A nested capture, which is current from now until `leave`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.capture = _C.Capture(True)
        self._grad_enabled = _C.is_grad_enabled()
        with contextlib.ExitStack() as stack:
            stack.enter_context(_observe.isolated())
            stack.enter_context(self.capture)
            self._contexts = stack.pop_all()
        _thread.regions.append(self)

    def leave(self) -> Path:
        while _thread.regions[-1] is not self:  # An exception left it behind.
            _thread.regions[-1].leave()
        _thread.regions.pop()
        grad_enabled = _C.is_grad_enabled()
        _C.set_grad_enabled(self._grad_enabled)
        try:
            with self._contexts, _observe.unobserved():
                changes = self.snapshot.undo()
        except CaptureError as error:
            raise IrreversibleChange(*error.args) from None
        if grad_enabled != self._grad_enabled:
            raise CaptureError("the grad mode changes under a tensor condition")
        return Path(changes)

    def abandon(self) -> None:
        if self in _thread.regions:
            self.leave()


class Branch:
    """Traces both sides of a condition: the true one from now on, and the other after `switch`."""

    def __init__(self, condition: Tensor, roots: Roots) -> None:
        self.condition = condition
        with _observe.unobserved():
            self.snapshot = Snapshot(roots)
        self.first_symbol = newest_symbol(_C.Dim())
        self.regions = [Region(self.snapshot)]
        self.paths: list[Path] = []

    def switch(self) -> None:
        self.paths.append(self.regions[0].leave())
        self.regions.append(Region(self.snapshot))

    def leave(self) -> None:
        self.paths.append(self.regions[1].leave())

    def abandon(self) -> None:
        self.regions[-1].abandon()

    def join(self, values: dict[str, Sequence[Any]]) -> dict[str, Any]:
        """Follows `leave`. Assigns what the sides changed, and picks one of each pair of values."""
        self.merge = Merge(self.snapshot, self.paths, values, self.first_symbol, self.condition)
        captures = [region.capture for region in self.regions]
        if not self.merge.leaves and not any(capture.node_count for capture in captures):
            return self.merge.assign([])
        finished = []
        for side, capture in enumerate(captures):
            with capture:
                outputs = self.merge.tensors(side)
            finished.append(capture.finish(outputs))
        with enable_grad():  # Under no_grad, a value that a side leaves alone keeps its history.
            results = _C.cond(self.condition, *finished)
        return self.merge.assign(results)


class TracedLoop:
    """Traces a body until what it carries from turn to turn is known.

    The first trace runs on the values from before the loop, and each later one on unknown inputs
    in place of all that has been seen to change. `values` are carried beside the Python state.
    """

    def __init__(
        self,
        condition: Tensor,
        roots: Roots,
        values: dict[str, Any],
        reads: Callable[[str], bool] = lambda name: True,
    ) -> None:
        self.condition = condition
        with _observe.unobserved():
            self.snapshot = Snapshot(roots)
        self.first_symbol = newest_symbol(_C.Dim())
        self.paths = [Path({}, reads)]
        self.samples = {name: [value] for name, value in values.items()}
        self.signature: list[Any] | None = None
        self.values = values
        self.region = Region(self.snapshot)

    def abandon(self) -> None:
        self.region.abandon()

    def end_trace(
        self, condition: Truth, values: dict[str, Any], reads: Callable[[str], bool] | None = None
    ) -> bool:
        """Ends a trace with the next condition. True if the loop is complete, and otherwise
        another trace has begun. Either way, `values` has what to go on with."""
        path = self.region.leave()
        path.reads = reads or path.reads
        self.paths.append(path)
        for name, value in values.items():
            self.samples[name].append(value)
        traced = self.signature
        self.merge = Merge(self.snapshot, self.paths, dict(self.samples), self.first_symbol)
        self.signature = self.merge.signature
        if self.signature == traced:
            self._finish(condition)
            return True
        if len(self.paths) > _MOST_TRACES:
            raise CaptureError("the variables of this loop take a new form at every turn")
        self.region = Region(self.snapshot)
        inputs = [
            self.region.capture.input(leaf.shape, leaf.dtype, leaf.place, not leaf.is_inexact)
            for leaf in self.merge.leaves
        ]
        self.values = self.merge.assign(inputs)
        return False

    def _finish(self, condition: Truth) -> None:
        with self.region.capture:
            again = _C.number(condition) if isinstance(condition, bool) else condition
            outputs = [again, *self.merge.tensors(-1)]
        body = self.region.capture.finish(outputs)
        initial = self.merge.tensors(0)
        with enable_grad():  # Under no_grad, a loop of no turns leaves histories as they are.
            results = _C.while_loop(self.condition, initial, body)
        self.values = self.merge.assign(results)


def cond(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any]) -> Any:
    """`true_fn() if pred else false_fn()`. The results may be nested in lists, tuples and dicts."""
    condition = truth(pred)
    if isinstance(condition, bool):
        return true_fn() if condition else false_fn()
    branch = Branch(condition, Roots(values={"true_fn": true_fn, "false_fn": false_fn}))
    try:
        if_true = true_fn()
        branch.switch()
        if_false = false_fn()
        branch.leave()
    finally:
        branch.abandon()
    return branch.join({"the result": (if_true, if_false)})["the result"]


def while_loop(
    cond_fn: Callable[..., Any], body_fn: Callable[..., Any], loop_vars: Sequence[Any]
) -> list[Any]:
    """Repeats `loop_vars = body_fn(*loop_vars)` while `cond_fn(*loop_vars)`, and returns them.

    They may be nested in lists, tuples and dicts. A lone one need not be returned in a list.
    """

    def step(values: list[Any]) -> list[Any]:
        result = body_fn(*values)
        is_lone = not isinstance(result, list | tuple) or (len(values) == 1 and len(result) != 1)
        results = [result] if is_lone else list(result)
        if len(results) != len(values):
            raise ValueError(
                f"while_loop: the body must return {len(values)} values, but gave {len(results)}"
            )
        return results

    values = list(loop_vars)
    while (condition := truth(cond_fn(*values))) is True:
        values = step(values)
    if isinstance(condition, bool):
        return values
    roots = Roots(values={"cond": cond_fn, "body": body_fn})
    loop = TracedLoop(condition, roots, {"loop_vars": values})
    try:
        while True:
            # The body may edit the containers that it is given, and earlier traces are kept.
            values = step(copy_containers(loop.values["loop_vars"]))
            if loop.end_trace(truth(cond_fn(*values)), {"loop_vars": values}):
                return loop.values["loop_vars"]
    finally:
        loop.abandon()

"""What a rewritten function calls in place of its branches and jumps.

Its code stays in one Python frame. On a Python condition, each method here only says which way to
go, and `break`, `continue` and `return` are Python's own. On a captured one, both sides run in
turn, and a jump out of a side sets a flag that the statements after it are *guarded* by.
"""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from types import CellType, FrameType, FunctionType, TracebackType
from typing import Any, NamedTuple, Protocol

from paddle import _C
from paddle._C import CaptureError, Tensor
from paddle.jit._control import Branch
from paddle.jit._control_merge import Merge, parts
from paddle.jit._control_snapshot import Roots
from paddle.jit._control_values import (
    Truth,
    as_number,
    negation,
    none_of,
    truth,
)
from paddle.jit._rewrite_flow import NEXT, RESULT, RETURN, Flow, Jump


class _ThreadState(threading.local):
    # How many `try` statements with handlers are running.
    handlers = 0


_thread = _ThreadState()


class Progress(NamedTuple):
    """Whether the code here may still be running, and whether each jump has been taken instead."""

    flows: bool
    jumps: dict[Jump, Truth]

    def is_running(self) -> Truth:
        if not self.flows:
            return False
        return none_of(self.jumps.values())

    def outcomes(self) -> list[Jump]:
        return [NEXT, *self.jumps] if self.flows else [*self.jumps]

    def after_landing(self, jump: Jump) -> Progress:
        others = {other: taken for other, taken in self.jumps.items() if other != jump}
        return Progress(self.flows or jump in self.jumps, others)

    @staticmethod
    def joined(flows: bool, jumps: dict[Jump, Any]) -> Progress:
        is_certain = not flows and len(jumps) == 1
        return Progress(flows, {jump: is_certain or taken for jump, taken in jumps.items()})


RUNNING = Progress(True, {})


class Trace(Protocol):
    def abandon(self) -> None: ...


@dataclass(eq=False)
class Fork:
    """A statement whose sides are being traced."""

    branch: Branch
    otherwise: Progress  # how things stand where the second side starts
    ends: list[Progress] = field(default_factory=list)

    def abandon(self) -> None:
        self.branch.abandon()


@dataclass(eq=False)
class Choice:
    """An expression whose sides are being traced. A lambda may be evaluating it more than once."""

    branch: Branch
    site: int
    caller: FrameType
    first: Any = None

    def abandon(self) -> None:
        self.branch.abandon()


class Chosen:
    """The value of an expression, which is true so that `or` skips the other side."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _OnExit(NamedTuple):
    callback: Callable[[BaseException | None], None]

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.callback(error)


class Frame:
    """One call of a rewritten function. `variables` is a lambda that closes over all of them."""

    def __init__(self, flow: Flow, variables: FunctionType) -> None:
        self.flow = flow
        self.progress = RUNNING
        self.traces: list[Trace] = []
        self.iterated: dict[int, Any] = {}
        self.failure: BaseException | None = None
        self._variables: Any = variables
        self._result = CellType()
        self._sides: dict[int, bool | Fork] = {}
        self._copied: list[tuple[str, Any, Any]] = []

    def __enter__(self) -> Frame:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            self.interrupt(error, 0)
            if not isinstance(error, CaptureError):
                if self.failure is not None:  # A context manager has swallowed it.
                    raise self.failure
                self._check_copies()
        finally:
            # A local lambda holds this frame, which must not hold the locals in turn.
            self._variables, self._result = (lambda: None), CellType()
            self.failure, self._copied, self.iterated = None, [], {}

    def roots(self, values: dict[str, Any] | None = None) -> Roots:
        code = self._variables.__code__
        cells = dict(zip(code.co_freevars, self._variables.__closure__ or (), strict=True))
        return Roots(
            variables={**cells, RESULT: self._result},
            values=values or {},
            iterated=[*self.iterated.values()],
            namespace=self._variables.__globals__,
            global_names=code.co_names,
            own_variables=self.flow.own_variables,
            checked_variables=self.flow.checked_variables,
        )

    # Exceptions

    def abandon_traces(self, depth: int) -> None:
        with contextlib.ExitStack() as stack:
            for trace in self.traces[depth:]:
                stack.callback(trace.abandon)
            del self.traces[depth:]

    def interrupt(self, error: BaseException | None, depth: int) -> None:
        """An exception that only some runs would raise is no exception that Python can handle."""
        is_conditional = len(self.traces) > depth or bool(error and self.progress.jumps)
        try:
            self.abandon_traces(depth)
        except CaptureError as other:
            self.failure = error if isinstance(error, CaptureError) else other
        if isinstance(error, CaptureError):
            self.failure = error
        elif is_conditional and isinstance(error, Exception | None):
            message = f"{type(error).__name__} under a tensor condition: {error}"
            traceback = error.__traceback__ if error else None
            self.failure = CaptureError(message).with_traceback(traceback)
            raise self.failure from error

    def barrier(self, has_handlers: bool) -> _OnExit:
        """Surrounds the body of a `try` or `with`, which may swallow an exception."""
        depth = len(self.traces)
        _thread.handlers += has_handlers

        def leave(error: BaseException | None) -> None:
            _thread.handlers -= has_handlers
            if error is not None:
                self.interrupt(error, depth)

        return _OnExit(leave)

    def finalizer(self) -> _OnExit:
        """Surrounds a `finally` block, which runs whatever jump is under way."""
        pending, self.progress = self.progress, RUNNING
        if pending.jumps and self.flow.jumps_from_finally:
            raise CaptureError("a jump out of `finally` meets one that depends on a tensor")

        def leave(error: BaseException | None) -> None:
            if pending.jumps:
                self.progress = pending

        return _OnExit(leave)

    def watch_copies(self, merge: Merge) -> None:
        self._copied += [(name, value, parts(value) or {}) for name, value in merge.copies()]

    def _check_copies(self) -> None:
        for name, container, before in self._copied:
            now = parts(container) or {}
            if [*now] != [*before] or any(now[key] is not before[key] for key in now):
                raise CaptureError(
                    f"a tensor condition chooses which {type(container).__name__} {name} is, "
                    "and one of them is changed afterwards"
                )

    # Statements: `if first(site, test): ...`, then `if second(site): ...`, then `join(site)`

    def first(self, site: int, test: Any) -> bool:
        return self._fork(site, truth(test), RUNNING)

    def guard(self, site: int) -> bool:
        """`first`, for statements that a jump before them would skip."""
        return self._fork(
            site, self.progress.is_running(), Progress.joined(False, self.progress.jumps)
        )

    def _fork(self, site: int, condition: Truth, otherwise: Progress) -> bool:
        if isinstance(condition, bool):
            self._sides[site] = condition
            return condition
        self._sides[site] = fork = Fork(Branch(condition, self.roots()), otherwise)
        self.traces.append(fork)
        self.progress = RUNNING
        return True

    def second(self, site: int) -> bool:
        fork = self._sides[site]
        if isinstance(fork, bool):
            return not fork
        fork.branch.switch()
        fork.ends.append(self.progress)
        self.progress = fork.otherwise
        return True

    def join(self, site: int) -> None:
        fork = self._sides[site]
        if isinstance(fork, bool):
            return
        if not fork.ends:
            self.second(site)
        del self._sides[site]
        fork.branch.leave()
        self.traces.pop()
        ends = [*fork.ends, self.progress]
        for path, end in zip(fork.branch.paths, ends, strict=True):
            path.reads = self.flow.reads(site, end.outcomes())
        flows, jumps = any(end.flows for end in ends), [*(ends[0].jumps | ends[1].jumps)]
        flags = [{jump: end.jumps.get(jump, False) for jump in jumps} for end in ends]
        is_certain = not flows and len(jumps) == 1
        taken = fork.branch.join({"jumps": [flags[0]] * 2 if is_certain else flags})["jumps"]
        self.progress = Progress.joined(flows, taken)
        self.watch_copies(fork.branch.merge)

    def raised(self, site: int) -> bool:
        """If the exception being handled ends the first side of a captured condition, turns that
        side into a check, and lets the second run as if there were no condition."""
        fork, error = self._sides[site], sys.exc_info()[1]
        if isinstance(fork, bool) or _thread.handlers or not isinstance(error, Exception):
            return False
        self.abandon_traces(self.traces.index(fork))
        if isinstance(error, CaptureError):  # The message formats a captured tensor.
            message = self.flow.describe_raise(site)
        else:
            message = f"{type(error).__name__}: {str(error) or self.flow.describe_raise(site)}"
        _C.require(_C.logical_not(fork.branch.condition), message)
        self._sides[site], self.progress = False, fork.otherwise
        return True

    # Jumps. Each says whether Python itself can take it.

    def jump(self, jump: Jump, depth: int) -> bool:
        if len(self.traces) == depth:
            return True
        self.progress = Progress(False, {jump: True})
        return False

    def returns(self, value: Any) -> bool:
        self._result.cell_contents = value
        return self.jump(RETURN, 0)

    def result(self) -> Any:
        try:
            return self._result.cell_contents
        except ValueError:
            raise CaptureError("this function never returns") from None

    def yielding(self, value: Any) -> Any:
        if self.traces:
            raise CaptureError("a generator cannot yield under a tensor condition")
        return value

    # Expressions

    truth = staticmethod(truth)

    @staticmethod
    def negate(value: Any) -> Any:
        result = negation(truth(value))
        return result if isinstance(result, bool) else as_number(result, bool)

    def _open_choice(self, site: int, condition: Tensor, caller: FrameType) -> Choice:
        choice = Choice(Branch(condition, self.roots(dict(caller.f_locals))), site, caller)
        self.traces.append(choice)
        return choice

    def _choice(self, site: int) -> Choice | None:
        last = self.traces[-1] if self.traces else None
        is_mine = isinstance(last, Choice) and last.site == site and last.caller is sys._getframe(2)
        return last if is_mine else None  # type: ignore[return-value]

    def pick(self, site: int, test: Any) -> bool:
        """`a if test else b` is `value(site, pick(site, test) and picked(site, a) or b)`."""
        condition = truth(test)
        if isinstance(condition, bool):
            return condition
        self._open_choice(site, condition, sys._getframe(1))
        return True

    def picked(self, site: int, value: Any) -> Chosen | None:
        if (choice := self._choice(site)) is None:
            return Chosen(value)
        choice.first = value
        choice.branch.switch()
        return None

    def shortcut(self, site: int, value: Any, stops_at: bool, is_test: bool) -> Chosen | None:
        """`a or b` is `value(site, shortcut(site, a, True) or b)`, and `and` stops at False.
        Of a test, only the truth matters."""
        stops = truth(value) if stops_at else negation(truth(value))
        value = stops_at if is_test else value
        if isinstance(stops, bool):
            return Chosen(value) if stops else None
        choice = self._open_choice(site, stops, sys._getframe(1))
        choice.first = value
        choice.branch.switch()
        return None

    def value(self, site: int, value: Any) -> Any:
        if type(value) is Chosen:
            return value.value
        if (choice := self._choice(site)) is None:
            return value
        choice.branch.leave()
        self.traces.pop()
        name = "the value of this expression"
        result = choice.branch.join({name: (choice.first, value)})[name]
        self.watch_copies(choice.branch.merge)
        return result

    def keep(self, operand: Any) -> Any:
        """`a < b() < c` is `a < keep(b()) and kept() < c`."""
        self._operand = operand
        return operand

    def kept(self) -> Any:
        return vars(self).pop("_operand")

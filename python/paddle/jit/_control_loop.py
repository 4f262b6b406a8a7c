"""What a rewritten function calls in place of its loops.

A loop runs in Python until its condition is a captured tensor, and the turns that remain become a
`_C.while_loop`. If the body cannot be traced so, a `for` over a Python sequence is unrolled, and a
loop that only sizes control runs one more turn in Python, which often gives the variables their
final form.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from paddle._C import CaptureError, Dim, Tensor
from paddle.jit._control import Branch, TracedLoop
from paddle.jit._control_frame import RUNNING, Frame, Progress
from paddle.jit._control_snapshot import IrreversibleChange, Roots
from paddle.jit._control_values import UNBOUND, GrowingList, Truth, conjunction, is_symbolic, truth
from paddle.jit._rewrite_flow import RETURN, break_of, continue_of

_MOST_PEELED_TURNS = 2
_MOST_UNROLLED_TURNS = 1000


@dataclass
class Walk:
    """An iterable, with what a captured loop needs to know of it."""

    # None if Python cannot iterate, because the length is known only at run time.
    items: Iterable[Any] | None
    # The item at a position that may be a Dim, if it can be had.
    at: Callable[[Any], Any] | None = None
    # None if endless or unknown. Less than 0 counts as 0.
    length: Any = None
    # Whether to take items that the loop may not reach does no harm.
    can_read_ahead: bool = True

    @staticmethod
    def of(iterable: Any) -> Walk:
        if isinstance(iterable, Walk):
            return iterable
        if isinstance(iterable, range):
            return Walk.over_range(iterable.start, iterable.stop, iterable.step, iterable)
        if isinstance(iterable, GrowingList):
            return Walk(None, iterable.reader(), iterable.length())
        if isinstance(iterable, Tensor) and iterable.ndim:
            length = iterable.shape[0]
            return Walk(None if isinstance(length, Dim) else iterable, iterable.__getitem__, length)
        return Walk(iterable, can_read_ahead=hasattr(type(iterable), "__len__"))

    @staticmethod
    def over_range(start: Any, stop: Any, step: Any, items: range | None = None) -> Walk:
        if isinstance(step, int) and step < 0:
            length = (start - stop - step - 1) // -step
        elif isinstance(step, int):
            length = (stop - start + step - 1) // step
        else:
            length = -((start - stop) // step)
        return Walk(items, lambda position: start + position * step, length)

    def __iter__(self) -> Iterator[Any]:
        if self.items is None:
            raise CaptureError(
                "a length that may vary needs a `for` statement or a plain list comprehension"
            )
        return iter(self.items)


class Loop:
    """One run of a loop statement, which is rewritten to:

    while loop.is_active:
        with loop:
            if not loop.test(loop.resume() and condition):  # or `loop.advance()`
                continue
            ...
    """

    def __init__(self, frame: Frame, site: int, iterable: Any = UNBOUND) -> None:
        self.is_active = True
        self.item: Any = None
        self._frame, self._site = frame, site
        self._depth = len(frame.traces)
        self._walk = None if iterable is UNBOUND else Walk.of(iterable)
        self._items = iter(self._walk) if self._walk and self._walk.items is not None else None
        if isinstance(iterable, list):
            frame.iterated[site] = iterable
        self._position: Any = 0
        self._can_run_out = False
        self._peeled_turns = self._unrolled_turns = 0
        self._is_unrolled = self._is_guarded = self._takes_turn = False
        self._test: Branch | None = None
        self._traced: TracedLoop | None = None
        self._entry = RUNNING, 0

    def leave(self) -> bool:
        """`break`"""
        return self._frame.jump(break_of(self._site), self._depth)

    def skip(self) -> bool:
        """`continue`"""
        return self._frame.jump(continue_of(self._site), self._depth)

    def close(self) -> None:
        """Follows the loop and its `else` block."""
        self._frame.progress = self._frame.progress.after_landing(break_of(self._site))
        self._frame.iterated.pop(self._site, None)
        self._walk = self._items = self.item = None

    def _end_turn(self) -> Progress:
        frame = self._frame
        if self._is_guarded:
            self._is_guarded = False
            frame.join(self._site)
        frame.progress = frame.progress.after_landing(continue_of(self._site))
        return frame.progress

    # while

    def resume(self) -> bool:
        """Whether to evaluate the condition, which a jump skips."""
        if self._takes_turn:
            return False
        running = self._end_turn().is_running()
        if isinstance(running, bool):
            return running
        self._test = Branch(running, self._frame.roots())
        self._frame.traces.append(self._test)
        return True

    def test(self, value: Any) -> bool:
        """Whether to run the body."""
        if self._takes_turn:
            self._takes_turn = False
            return True
        condition = truth(value)
        self._can_run_out |= condition is not True and self._frame.progress.flows
        if (branch := self._test) is not None:
            branch.switch()
            branch.leave()
            self._test = None
            self._frame.traces.pop()
            condition = truth(branch.join({"condition": (condition, False)})["condition"])
        return self._proceed(condition)

    # for

    def advance(self) -> bool:
        """Whether to run the body, on `item`."""
        walk = self._walk
        assert walk is not None
        self._can_run_out = walk.at is None or walk.length is not None
        is_peeled, self._takes_turn = self._takes_turn, False
        running = self._end_turn().is_running()
        if self._traced is None and self._items is not None:
            if isinstance(running, bool):
                return self._proceed(running and self._take_item())
            if self._is_unrolled or walk.at is None:
                return self._unroll()
        if not is_peeled:
            in_range = walk.length is None or self._position < walk.length
            if not self._proceed(conjunction(running, in_range)):
                return False
        assert walk.at is not None
        self.item = walk.at(self._position)
        self._position += 1
        return True

    def _take_item(self) -> bool:
        self.item = next(self._items, UNBOUND)  # type: ignore[arg-type]
        self._position += 1
        return self.item is not UNBOUND

    def _unroll(self) -> bool:
        assert self._walk is not None
        if not self._walk.can_read_ahead:
            raise CaptureError("a tensor condition cannot stop a loop over an iterator; use a list")
        if not self._take_item():
            return self._proceed(False)
        self._unrolled_turns += 1
        if self._unrolled_turns > _MOST_UNROLLED_TURNS:
            raise CaptureError(
                f"this loop cannot become one `while`, and has over {_MOST_UNROLLED_TURNS} turns"
            )
        self._is_guarded = True
        return self._frame.guard(self._site)

    # Tracing

    def _proceed(self, condition: Truth) -> bool:
        frame = self._frame
        if self._traced is None and not isinstance(condition, bool):
            self._entry = frame.progress, self._position
            self._traced = TracedLoop(condition, frame.roots(), *self._carried())
            frame.traces.append(self._traced)
            frame.progress = RUNNING
            return True
        if self._traced is not None:
            outcome = frame.progress
            is_complete = self._traced.end_trace(condition, *self._carried())
            self._position = self._traced.values["the position"]
            if not is_complete:
                frame.progress = RUNNING
                return True
            frame.traces.pop()
            frame.watch_copies(self._traced.merge)
            possible = outcome.jumps | self._entry[0].jumps
            taken = self._traced.values["jumps"]
            frame.progress = Progress(True, {jump: taken[jump] for jump in possible})
            self._traced = None
        elif condition:
            return True
        flows = frame.progress.flows and self._can_run_out
        frame.progress = Progress.joined(flows, frame.progress.jumps)
        self.is_active = False
        return False

    def _carried(self) -> tuple[dict[str, Any], Callable[[str], bool]]:
        """The values that go to the next turn beside the variables, and which of those do."""
        flow, progress = self._frame.flow, self._frame.progress
        jumps = {jump: progress.jumps.get(jump, False) for jump in (RETURN, break_of(self._site))}
        values = {"the position": self._position, "jumps": jumps}
        return values, flow.reads(self._site, progress.outcomes())

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        """Looks for another way to go on when a trace of the body fails."""
        traced, walk, frame = self._traced, self._walk, self._frame
        if traced is None or not isinstance(error, Exception):
            return False
        if isinstance(error, IrreversibleChange):
            return False
        if walk is not None and walk.items is not None and walk.length is not None:
            self._is_unrolled = True
        elif self._peeled_turns < _MOST_PEELED_TURNS and self._sizes_imply(traced.condition):
            self._peeled_turns += 1
            self._takes_turn = True
        else:
            return False
        frame.abandon_traces(self._depth)
        progress, self._position = self._entry
        frame.progress = RUNNING if self._takes_turn else progress
        frame.failure = self._traced = self._test = None
        return True

    def _sizes_imply(self, condition: Tensor) -> bool:
        """Leaves the program to check the answer when it runs."""
        self._frame.abandon_traces(self._depth + 1)
        assert self._traced is not None
        self._traced.abandon()
        try:
            return bool(condition)
        except CaptureError:
            return False


class Comprehension:
    """Traces `[element for target in items]` when the length of `items` is known only at run time:

    end(frame, site, [add(frame, site, element) for target in start(frame, site, items)])
    """

    def __init__(self, site: int, walk: Walk, roots: Roots) -> None:
        self._site, self._walk = site, walk
        values = {"the position": 0, "this comprehension": []}
        self._traced = TracedLoop(walk.length > 0, roots, values)
        self._element: Any = None

    def abandon(self) -> None:
        self._traced.abandon()

    def __iter__(self) -> Iterator[Any]:
        assert self._walk.at is not None
        while True:
            position, items = self._traced.values.values()
            yield self._walk.at(position)
            values = {"the position": position + 1, "this comprehension": items + [self._element]}  # noqa: RUF005
            if self._traced.end_trace(position + 1 < self._walk.length, values):
                return

    @staticmethod
    def _current(frame: Frame, site: int) -> Comprehension | None:
        last = frame.traces[-1] if frame.traces else None
        return last if isinstance(last, Comprehension) and last._site == site else None

    @staticmethod
    def start(frame: Frame, site: int, items: Any) -> Any:
        if Comprehension._current(frame, site):
            raise CaptureError("a comprehension of a length that may vary cannot be recursive")
        walk = Walk.of(items)
        if not is_symbolic(walk.length):
            return items
        traced = Comprehension(site, walk, frame.roots(dict(sys._getframe(1).f_locals)))
        frame.traces.append(traced)
        return traced

    @staticmethod
    def add(frame: Frame, site: int, element: Any) -> Any:
        if traced := Comprehension._current(frame, site):
            traced._element = element
        return element

    @staticmethod
    def end(frame: Frame, site: int, items: list[Any]) -> Any:
        if (traced := Comprehension._current(frame, site)) is None:
            return items
        frame.traces.pop()
        return traced._traced.values["this comprehension"]

"""Naming a span of the program, and the one recording that such spans go to."""

from __future__ import annotations

import contextlib
import copy
import threading
import time

from paddle import _C
from paddle.profiler.result import Event, ProfilerResult, TracerEventType

# The named spans so far, or None while nothing records.
_spans: list[Event] | None = None


def in_profiler_mode() -> bool:
    return _spans is not None


def start_recording() -> None:
    global _spans
    if _spans is not None:
        raise RuntimeError("Profiler: another profiler is recording; stop it first")
    _spans = []
    _C.start_profile()


def stop_recording() -> ProfilerResult:
    global _spans
    events, _spans = _spans or [], None
    events += [Event(*kernel, TracerEventType.Operator) for kernel in _C.stop_profile()]
    return ProfilerResult(sorted(events, key=lambda event: (event.start_ns, -event.end_ns)))


class RecordEvent(contextlib.ContextDecorator):
    """Names a `with` block, a decorated function, or what lies between `begin` and `end`."""

    def __init__(
        self, name: str, event_type: TracerEventType = TracerEventType.PythonUserDefined
    ) -> None:
        self.name, self.event_type = name, event_type
        self._start: int | None = None

    def begin(self) -> None:
        """Starts the event, as entering its block does."""
        if _spans is not None and _C.current_capture() is None:
            self._start = time.monotonic_ns()

    def end(self) -> None:
        """Ends the event, as leaving its block does."""
        start, self._start = self._start, None
        if start is not None and (spans := _spans) is not None:
            thread, now = threading.get_native_id(), time.monotonic_ns()
            spans.append(Event(str(self.name), thread, start, now, self.event_type))

    def __enter__(self) -> RecordEvent:
        self.begin()
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

    def _recreate_cm(self) -> RecordEvent:
        return copy.copy(self)  # A decorated function may recurse, or run on several threads.

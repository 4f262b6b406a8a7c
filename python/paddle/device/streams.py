"""Streams and events. A device runs all its work in order, so every stream is that one queue."""

from __future__ import annotations

import threading
import time
from typing import Any

from paddle import _C
from paddle.framework.place import named_if_number, to_place

_thread = threading.local()


def synchronize(device: Any = None) -> None:
    """Waits for the work queued on `device`. The CPU has no queue."""
    if to_place(named_if_number(device)).is_gpu_place():
        _C.gpu_synchronize()


class Event:
    """A point in the queue. Recording one with `enable_timing` waits for the work before it."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise ValueError("Event: events cannot be shared between processes")
        self.enable_timing = enable_timing
        self._device: Any = None
        self._time: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        self._device = (stream or current_stream()).device
        if self.enable_timing:
            self.synchronize()
            self._time = time.perf_counter()

    def synchronize(self) -> None:
        synchronize(self._device)

    def query(self) -> bool:
        """Waits for the event, and so is always true."""
        self.synchronize()
        return True

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to `end_event`."""
        if self._time is None or end_event._time is None:
            raise ValueError("elapsed_time: both events need enable_timing, and to be recorded")
        return 1000 * (end_event._time - self._time)


class Stream:
    """A handle on the queue of `device`."""

    def __init__(self, device: Any = None, priority: int = 2, stream_base: Any = None) -> None:
        self.device = to_place(named_if_number(device))

    def wait_event(self, event: Event) -> None:
        """Later work follows `event`, as it does in any case."""

    def wait_stream(self, stream: Stream) -> None:
        """Later work follows that of `stream`, as it does in any case."""

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def synchronize(self) -> None:
        synchronize(self.device)

    def query(self) -> bool:
        """Waits for the queue, and so is always true."""
        self.synchronize()
        return True


def current_stream(device: Any = None) -> Stream:
    """The stream that this thread last chose for `device`."""
    default = Stream(device)
    return vars(_thread).setdefault(repr(default.device), default)


def set_stream(stream: Stream) -> Stream:
    """Makes `stream` current, and returns the one that was."""
    previous = current_stream(stream.device)
    vars(_thread)[repr(stream.device)] = stream
    return previous


class stream_guard:
    """Makes `stream` current within a `with` block."""

    def __init__(self, stream: Stream | None = None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        self._previous = set_stream(self.stream or current_stream())

    def __exit__(self, *exception: object) -> None:
        set_stream(self._previous)

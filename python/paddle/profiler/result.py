"""What a profiler recorded, and its two file formats."""

from __future__ import annotations

import dataclasses
import enum
import functools
import json
import os
from typing import Any, NamedTuple

from paddle._protobuf import messages
from paddle.framework.io import _replacing
from paddle.tensor._support import require_choice


class TracerEventType(enum.Enum):
    """The kinds of event in a trace."""

    Operator = 0
    Dataloader = 1
    ProfileStep = 2
    UserDefined = 7
    Forward = 9
    Backward = 10
    Optimization = 11
    Communication = 12
    PythonOp = 13
    PythonUserDefined = 14


class Event(NamedTuple):
    """A span of one thread's time, in nanoseconds of `time.monotonic_ns`."""

    name: str
    thread_id: int
    start_ns: int
    end_ns: int
    type: TracerEventType


@functools.cache
def _message() -> Any:
    return messages(
        "paddlewheel.profile",
        {
            "Event": [
                ("required", "string", "name", 1),
                ("required", "uint64", "thread_id", 2),
                ("required", "int64", "start_ns", 3),
                ("required", "int64", "end_ns", 4),
                ("required", "int32", "type", 5),
            ],
            "Profile": [("required", "int64", "process_id", 1), ("repeated", "Event", "events", 2)],
        },
    ).Profile


@dataclasses.dataclass
class ProfilerResult:
    """The events of one recording, in order of their start."""

    events: list[Event]
    process_id: int = dataclasses.field(default_factory=os.getpid)

    def save(self, path: str | os.PathLike[str], format: str = "json") -> None:
        """Writes a Chrome trace ("json"), or the file that `load_profiler_result` reads ("pb")."""
        require_choice("export", "format", format, "json", "pb")
        with _replacing(os.fspath(path)) as file:
            file.write(self._chrome_trace() if format == "json" else self._protobuf())

    def _chrome_trace(self) -> bytes:
        spans = [
            {
                "name": event.name,
                "cat": event.type.name,
                "ph": "X",
                "pid": self.process_id,
                "tid": event.thread_id,
                "ts": event.start_ns / 1000,
                "dur": (event.end_ns - event.start_ns) / 1000,
            }
            for event in self.events
        ]
        return json.dumps({"displayTimeUnit": "ms", "traceEvents": spans}).encode()

    def _protobuf(self) -> bytes:
        events = [{**event._asdict(), "type": event.type.value} for event in self.events]
        return _message()(process_id=self.process_id, events=events).SerializeToString()


def load_profiler_result(filename: str | os.PathLike[str]) -> ProfilerResult:
    """Reads what `export(path, "pb")` or `export_protobuf` wrote."""
    from google.protobuf.message import DecodeError

    with open(filename, "rb") as file:
        data = file.read()
    try:
        profile = _message().FromString(data)
        if not profile.IsInitialized():
            raise DecodeError("fields are missing")
        events = [
            Event(one.name, one.thread_id, one.start_ns, one.end_ns, TracerEventType(one.type))
            for one in profile.events
        ]
    except (DecodeError, ValueError) as error:
        raise ValueError(
            f"load_profiler_result: {os.fspath(filename)!r} is not a profile in the 'pb' format "
            f"of this library ({error})"
        ) from None
    return ProfilerResult(events, profile.process_id)

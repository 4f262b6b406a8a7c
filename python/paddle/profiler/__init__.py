"""Where the time goes, as tables and as a timeline. See docs/profiler.md."""

from paddle.profiler.profiler import (
    Profiler,
    ProfilerState,
    ProfilerTarget,
    export_chrome_tracing,
    export_protobuf,
    make_scheduler,
)
from paddle.profiler.profiler_statistic import SortedKeys, SummaryView
from paddle.profiler.result import TracerEventType, load_profiler_result
from paddle.profiler.utils import RecordEvent

__all__ = [
    "Profiler",
    "ProfilerState",
    "ProfilerTarget",
    "RecordEvent",
    "SortedKeys",
    "SummaryView",
    "TracerEventType",
    "export_chrome_tracing",
    "export_protobuf",
    "load_profiler_result",
    "make_scheduler",
]

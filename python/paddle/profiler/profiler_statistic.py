"""The tables of `Profiler.summary`."""

from __future__ import annotations

import collections
import enum
from collections.abc import Collection, Iterable, Sequence

from paddle.profiler.result import Event, TracerEventType


class SortedKeys(enum.Enum):
    """The column that orders a table. Times are the host's, so GPU keys act as CPU ones."""

    CPUTotal, CPUAvg, CPUMax, CPUMin, GPUTotal, GPUAvg, GPUMax, GPUMin = range(8)


class SummaryView(enum.Enum):
    """The tables that `Profiler.summary` can be asked for."""

    DeviceView = 0
    OverView = 1
    ModelView = 2
    DistributedView = 3
    KernelView = 4
    OperatorView = 5
    MemoryView = 6
    MemoryManipulationView = 7
    UDFView = 8


NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0}


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *rows]
    first, *rest = (max(map(len, column)) for column in zip(*lines, strict=True))
    text = ["  ".join([name.ljust(first), *map(str.rjust, cells, rest)]) for name, *cells in lines]
    rule = "-" * len(text[0])
    return "\n".join([title, rule, text[0], rule, *text[1:]])


def _timings(
    title: str, groups: dict[str, list[int]], whole: int, sorted_by: SortedKeys, unit: str
) -> str:
    columns = {
        name: (sum(times), sum(times) / len(times), max(times), min(times))
        for name, times in groups.items()
    }
    order = sorted(columns, key=lambda name: -columns[name][sorted_by.value % 4])
    rows = (
        [
            name,
            str(len(groups[name])),
            *(f"{value / NANOSECONDS[unit]:.3f}" for value in columns[name]),
            f"{columns[name][0] / whole:.1%}",
        ]
        for name in order
    )
    return table(
        f"{title} ({unit})", ["Name", "Calls", "Total", "Avg", "Max", "Min", "Share"], rows
    )


def time_tables(
    events: Sequence[Event],
    views: Collection[SummaryView],
    sorted_by: SortedKeys,
    thread_sep: bool,
    unit: str,
) -> list[str]:
    """A share is of the whole time that was recorded."""
    whole = max(event.end_ns for event in events) - events[0].start_ns or 1
    titles = ("Overview Summary", "Operator Summary", "UserDefined Summary")
    tables: list[dict[str, list[int]]] = [collections.defaultdict(list) for _ in titles]
    overview, operators, named = tables
    for event in events:
        duration = event.end_ns - event.start_ns
        overview[event.type.name].append(duration)
        if event.type is not TracerEventType.ProfileStep:
            name = f"{event.name} (thread {event.thread_id})" if thread_sep else event.name
            (operators if event.type is TracerEventType.Operator else named)[name].append(duration)
    shown_by = (
        {SummaryView.OverView, SummaryView.ModelView, SummaryView.DeviceView},
        {SummaryView.OperatorView, SummaryView.KernelView},
        {SummaryView.UDFView},
    )
    return [
        _timings(title, groups, whole, sorted_by, unit)
        for title, groups, choices in zip(titles, tables, shown_by, strict=True)
        if groups and not choices.isdisjoint(views)
    ]

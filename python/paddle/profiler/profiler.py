"""The profiler, which follows a schedule from step to step."""

from __future__ import annotations

import datetime
import enum
import os
import platform
import time
import warnings
from collections.abc import Callable, Iterable, Sequence

from paddle import _C
from paddle.profiler import utils
from paddle.profiler.profiler_statistic import (
    NANOSECONDS,
    SortedKeys,
    SummaryView,
    table,
    time_tables,
)
from paddle.profiler.result import ProfilerResult, TracerEventType
from paddle.tensor._support import require_choice


class ProfilerState(enum.Enum):
    """What happens in a step. The last state also ends a recording and hands it over."""

    CLOSED, READY, RECORD, RECORD_AND_RETURN = range(4)


class ProfilerTarget(enum.Enum):
    """The kinds of device that can be profiled."""

    CPU, GPU, XPU, CUSTOM_DEVICE = range(4)


Scheduler = Callable[[int], ProfilerState]
Handler = Callable[["Profiler"], None]

_RECORDING = (ProfilerState.RECORD, ProfilerState.RECORD_AND_RETURN)


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> Scheduler:
    """After `skip_first` steps come `repeat` cycles (0 for no end) of the three phases."""
    if min(closed, ready, repeat, skip_first) < 0 or record < 1:
        raise AssertionError(
            "make_scheduler: needs record >= 1 and no negative count, but got "
            f"{closed=}, {ready=}, {record=}, {repeat=} and {skip_first=}"
        )
    period = closed + ready + record

    def state_at(step: int) -> ProfilerState:
        cycle, position = divmod(step - skip_first, period)
        if cycle < 0 or 0 < repeat <= cycle or position < closed:
            return ProfilerState.CLOSED
        if position < closed + ready:
            return ProfilerState.READY
        return ProfilerState.RECORD if position < period - 1 else ProfilerState.RECORD_AND_RETURN

    return state_at


def _exporter(dir_name: str, worker_name: str | None, format: str) -> Handler:
    os.makedirs(dir_name, exist_ok=True)

    def export(profiler: Profiler) -> None:
        worker = worker_name or f"host_{platform.node()}pid_{os.getpid()}"
        name = f"{worker}_time_{datetime.datetime.now():%Y_%m_%d_%H_%M_%S_%f}.paddle_trace.{format}"
        profiler.export(os.path.join(dir_name, name), format)

    return export


def export_chrome_tracing(dir_name: str, worker_name: str | None = None) -> Handler:
    """An `on_trace_ready` that writes each recording to a new Chrome trace in the folder."""
    return _exporter(dir_name, worker_name, "json")


def export_protobuf(dir_name: str, worker_name: str | None = None) -> Handler:
    """An `on_trace_ready` that writes each recording to a new file for `load_profiler_result`."""
    return _exporter(dir_name, worker_name, "pb")


class Profiler:
    """Records every kernel and `RecordEvent`, on all threads, in the steps that are scheduled.

    `scheduler` is a function of the step, or a range [start, end) of steps; by default all are
    recorded. Without `on_trace_ready`, Chrome traces go to ./profiler_log. With `timer_only`
    nothing is recorded, and `step_info` still works.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Scheduler | Sequence[int] | None = None,
        on_trace_ready: Handler | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: list[str] = [],  # noqa: B006
        with_flops: bool = False,
    ) -> None:
        if (record_shapes or with_flops or emit_nvtx) and not timer_only:
            warnings.warn("Profiler: shapes, FLOPs and NVTX ranges are not recorded", stacklevel=2)
        if isinstance(scheduler, Sequence):
            start, end = max(scheduler[0], 0), scheduler[1]
            scheduler = make_scheduler(closed=start, ready=0, record=end - start, repeat=1)
        self.scheduler: Scheduler = scheduler or (lambda step: ProfilerState.RECORD)
        self.targets = {ProfilerTarget.CPU} if targets is None else set(targets)
        self.on_trace_ready = on_trace_ready
        self.profile_memory, self.timer_only = profile_memory, timer_only
        self.profiler_result: ProfilerResult | None = None
        self.current_state = ProfilerState.CLOSED
        self.step_num = 0
        self._step_span: utils.RecordEvent | None = None
        self._step_began: float | None = None
        self._memory: dict[str, int] = {}
        # What `step_info` has not yet reported.
        self._steps, self._samples, self._seconds = 0, 0, 0.0

    def __enter__(self) -> Profiler:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begins the first step."""
        if self._step_began is not None:
            raise RuntimeError("Profiler.start: it has already started")
        self._begin_step()

    def step(self, num_samples: int | None = None) -> None:
        """Ends a step, which handled `num_samples`, and begins the next."""
        if self._step_began is None:
            raise RuntimeError("Profiler.step: call start() first")
        self._steps, self._samples = self._steps + 1, self._samples + (num_samples or 0)
        self._seconds += time.perf_counter() - self._step_began
        goes_on = self.current_state is ProfilerState.RECORD
        self._end_step(goes_on and self.scheduler(self.step_num + 1) in _RECORDING)
        self.step_num += 1
        self._begin_step()

    def stop(self) -> None:
        """Hands over the recording that is under way, if there is one."""
        self._step_began = None
        self._end_step(keeps_recording=False)

    def _begin_step(self) -> None:
        state = ProfilerState.CLOSED if self.timer_only else self.scheduler(self.step_num)
        if state in _RECORDING:
            if self.current_state not in _RECORDING:
                utils.start_recording()
            name = f"ProfileStep#{self.step_num}"
            self._step_span = utils.RecordEvent(name, TracerEventType.ProfileStep)
            self._step_span.begin()
        self.current_state, self._step_began = state, time.perf_counter()

    def _end_step(self, keeps_recording: bool) -> None:
        if self._step_span is None:
            return
        self._step_span.end()
        self._step_span = None
        if not keeps_recording:
            self.current_state, self.profiler_result = ProfilerState.CLOSED, utils.stop_recording()
            if self.profile_memory:
                on_gpu = _C.get_default_device() == "gpu"
                self._memory = _C.gpu_memory_stats() if on_gpu else _C.memory_stats()
            (self.on_trace_ready or export_chrome_tracing("./profiler_log/"))(self)

    def step_info(self, unit: str | None = None) -> str:
        """The mean time of the steps since the last call, and their throughput."""
        steps, samples, seconds = self._steps, self._samples, self._seconds
        self._steps, self._samples, self._seconds = 0, 0, 0.0
        if not seconds:
            return ""
        rate = f"{(samples or steps) / seconds:.3f} {(unit or 'samples') if samples else 'steps'}/s"
        return f" batch_cost: {seconds / steps:.5f} s ips: {rate}"

    def export(self, path: str | os.PathLike[str] = "", format: str = "json") -> None:
        """Writes the latest recording as a Chrome trace, or with "pb" as Protobuf."""
        if self.profiler_result is None:
            raise RuntimeError("Profiler.export: no recording has ended yet")
        self.profiler_result.save(path, format)

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: SummaryView | Sequence[SummaryView] | None = None,
    ) -> None:
        """Prints tables of the latest recording, if there is one."""
        require_choice("Profiler.summary", "time_unit", time_unit, *NANOSECONDS)
        if self.profiler_result is None:
            return
        shown = [views] if isinstance(views, SummaryView) else list(views or SummaryView)
        tables = time_tables(self.profiler_result.events, shown, sorted_by, thread_sep, time_unit)
        if self._memory and SummaryView.MemoryView in shown:
            rows = ([name, f"{size / 2**20:.1f}"] for name, size in self._memory.items())
            tables.append(table("Memory Summary", ["Name", "MiB"], rows))
        print(*tables, sep="\n\n")

"""`spawn`: the ranks of a one-host job, as processes that call a function."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from paddle import _C
from paddle.tensor._support import require_choice


class _Rank:
    def __init__(self, process: Any) -> None:
        self._process, self.pid = process, process.pid

    def poll(self) -> int | None:
        return self._process.exitcode


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """A child reads some of these as it imports paddle, before any code of ours runs there."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


class SpawnContext:
    """The processes that `spawn` started."""

    def __init__(
        self, call: tuple[Any, ...], count: int, devices: list[str], daemon: bool, method: Any
    ) -> None:
        import multiprocessing
        from multiprocessing.connection import Connection

        from paddle.distributed._launching.node import Node

        context: Any = multiprocessing.get_context(method)
        self._node = node = Node(count, devices)
        self.processes: list[Any] = []
        self._reports: list[Any] = []
        self._tracebacks = [""] * count
        self._error: RuntimeError | None = None
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(node)
            if count > 1:
                node.take_seats()
            for rank in range(count):
                seat = node.seats[rank] if node.seats else None
                variables = seat.variables if seat else node.variables(rank)
                fd = seat.manager_fd if seat else None
                manager = None if fd is None else Connection(os.dup(fd))
                reports, sender = context.Pipe(duplex=False)
                setting = variables, manager, sender
                process = context.Process(target=_run, args=(*call, *setting), daemon=daemon)
                with sender, manager or contextlib.nullcontext(), _environment(variables):
                    process.start()
                node.add(rank, _Rank(process))
                self.processes.append(process)
                self._reports.append(reports)
            on_failure.pop_all()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._is_interrupted = False
        self._watcher.start()

    def _watch(self) -> None:
        """One rank's failure ends the others, whether or not anyone has called `join`."""
        from paddle.distributed._launching.node import POLL_S, Failure

        with self._node as node:
            while not (outcome := node.poll()) and not self._is_interrupted:
                self._read_reports()  # A long traceback does not fit in the pipe.
                time.sleep(POLL_S)
            self._read_reports()
        if isinstance(outcome, Failure):
            traceback = "" if outcome.rank is None else self._tracebacks[outcome.rank]
            self._error = RuntimeError(f"spawn: {outcome}\n{traceback}")

    def _read_reports(self) -> None:
        for rank, reports in enumerate(self._reports):
            with contextlib.suppress(EOFError, OSError):
                if reports.poll():
                    self._tracebacks[rank] = reports.recv()

    def join(self, timeout: float | None = None) -> bool:
        """Whether all ended within `timeout` seconds. Raises, with its traceback, if one failed."""
        end = time.monotonic() + (float("inf") if timeout is None else timeout)
        try:
            while self._watcher.is_alive() and time.monotonic() < end:
                time.sleep(0.01)
        except BaseException:
            self._is_interrupted = True
            self._watcher.join()
            raise
        if self._error:
            raise self._error
        return not self._watcher.is_alive()


def _run(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    variables: dict[str, str],
    manager: Any,
    reports: Any,
) -> None:
    from paddle.distributed import _channel, collective
    from paddle.distributed._launching.script import run_rank

    os.environ.update(variables)
    if manager is not None:
        os.setpgid(0, 0)
        os.environ["PMI_FD"] = str(os.dup(manager.fileno()))
        # A forked child has its parent's groups and threads.
        collective.destroy_process_group()
        if (threads := variables["OMP_NUM_THREADS"]).isdecimal():
            _C.set_thread_count(int(threads))
    try:
        run_rank(lambda: function(*args))
    except Exception:
        import traceback

        reports.send(traceback.format_exc())
        raise SystemExit(1) from None
    finally:
        if _channel.end_mpi:
            _channel.end_mpi()


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> SpawnContext:
    """Runs `func(*args)` in each of `nprocs` new processes: by default one, or one for each GPU.

    The options are `start_method`, `gpus`, `ips`, which may name only one host, and `backend`,
    where "gloo" hides the GPUs.
    """
    from paddle.distributed._launching.node import listed, usable_gpus

    if unknown := sorted(options.keys() - {"start_method", "gpus", "ips", "backend"}):
        raise ValueError(f"spawn: {unknown} are not among its options")
    if not isinstance(nprocs, int) or (nprocs < 1 and nprocs != -1):
        raise ValueError(f"spawn: nprocs must be positive or -1, but got {nprocs!r}")
    if len(listed(options.get("ips"))) > 1:
        raise NotImplementedError(
            "(Unimplemented) spawn: it starts ranks on this host alone; for several, use "
            "`python -m paddle.distributed.launch --master HOST:PORT --nnodes N`"
        )
    method, backend = options.get("start_method") or "spawn", options.get("backend")
    require_choice("spawn", "backend", backend, None, "auto", "nccl", "gloo")
    if backend == "gloo":
        devices = [""]
    else:  # Looking for GPUs would keep a forked child from using one.
        devices = listed(options.get("gpus")) or ([] if method == "fork" else usable_gpus())
    count = max(1, len(devices)) if nprocs == -1 else nprocs
    context = SpawnContext((func, tuple(args)), count, devices, daemon, method)
    if join:
        context.join()
    return context

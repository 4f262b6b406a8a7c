"""The ranks of one host. MPI's process manager joins them into a job, but they are our children."""

from __future__ import annotations

import concurrent.futures
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing import connection, reduction
from typing import Any, Protocol

from paddle import _C, _job
from paddle.distributed._launching.script import die_with_parent

POLL_S = 0.05
_GRACE_S = 2
_START_S = 300
# Every host gives this one command, and fills it in from its own environment.
SEAT = ["/bin/sh", "-c", 'exec "$PADDLE_LAUNCHER_PYTHON" -I -S "$PADDLE_LAUNCHER_SEAT"']


class LaunchError(RuntimeError):
    """The job could not start."""


def find_program(*names: str) -> str:
    """The first of these that MPI has, beside this Python or on the PATH."""
    for folders in (sysconfig.get_path("scripts"), os.path.dirname(sys.executable), None):
        for name in names:
            if path := shutil.which(name, path=folders):
                return path
    raise LaunchError(
        f"several ranks need MPI's {names[-1]}; run `pip install paddlewheel[distributed]`"
    )


def listed(items: Any) -> list[str]:
    """The items of a list such as "0,1,2"."""
    text = "" if items is None else str(items)
    return [item.strip() for item in text.split(",") if item.strip()]


def usable_gpus() -> list[str]:
    if _C.gpu_obstacle():
        return []
    if visible := listed(os.environ.get("CUDA_VISIBLE_DEVICES")):
        return visible
    if not shutil.which("nvidia-smi"):
        return ["0"]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()


@dataclass
class Seat:
    """A place in the job, and what a process needs to take it."""

    rank: int
    variables: dict[str, str]
    manager_fd: int | None
    line: connection.Connection


class Process(Protocol):
    @property
    def pid(self) -> Any: ...
    def poll(self) -> int | None: ...


@dataclass
class Failure:
    """Why a job ended. Without a rank, the cause lies outside this host's ranks."""

    rank: int | None
    status: int

    def __str__(self) -> str:
        if self.rank is None:
            return "MPI has ended the job: a node was lost, or a rank exited without notice"
        if self.status < 0:
            name = signal.strsignal(-self.status)
            return f"rank {self.rank} was ended by signal {-self.status} ({name})"
        return f"rank {self.rank} ended with status {self.status}"


class Node:
    """Leaving its `with` block ends whatever still runs."""

    def __init__(self, count: int, devices: Sequence[str], first: int = 0, size: int = 0) -> None:
        self.count, self.devices, self.first, self.size = count, devices, first, size or count
        self.seats: list[Seat] = []
        self.ranks: dict[int, Process] = {}
        self._manager: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Node:
        return self

    def variables(self, local: int) -> dict[str, str]:
        """What the rank with this position on the host gets, beside the launcher's environment."""
        variables = {
            "PADDLE_TRAINERS_NUM": self.size,
            "PADDLE_GLOBAL_SIZE": self.size,
            "PADDLE_TRAINER_ID": self.first + local,
            "PADDLE_GLOBAL_RANK": self.first + local,
            "PADDLE_LOCAL_SIZE": self.count,
            "PADDLE_LOCAL_RANK": local,
            "PADDLE_RANK_IN_NODE": local,
        }
        texts = {name: str(value) for name, value in variables.items()}
        if self.devices:
            texts["CUDA_VISIBLE_DEVICES"] = self.devices[local % len(self.devices)]
        if self.count > 1:
            defaults = {"OMP_NUM_THREADS": str(_job.threads_for_each(self.count))}
            defaults |= _job.ONE_HOST if self.count == self.size else {}
            texts |= {name: os.environ.get(name, value) for name, value in defaults.items()}
        return texts

    def take_seats(self, manager: list[str] | None = None) -> None:
        """Runs the process manager, by default for this host alone, until it has seated all."""
        # Other nodes learn that this launcher was killed only if its proxy goes too.
        prepare = die_with_parent if manager else None
        # Unlike Hydra, gforker listens on no port.
        manager = manager or [
            find_program("mpiexec.gforker", "mpiexec"),
            "-n",
            str(self.count),
            *SEAT,
        ]
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
            address = os.path.join(folder, "launcher")
            own = {
                "PADDLE_LAUNCHER": address,
                "PADDLE_LAUNCHER_PYTHON": sys.executable,
                "PADDLE_LAUNCHER_SEAT": os.path.join(os.path.dirname(__file__), "seat.py"),
            }
            with connection.Listener(address, backlog=self.count) as listener:
                self._manager = subprocess.Popen(
                    manager,
                    env=os.environ | own,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                    preexec_fn=prepare,
                )
                arrivals = in_thread(lambda: [_receive(listener) for _ in range(self.count)])
                deadline = time.monotonic() + _START_S
                while not concurrent.futures.wait([arrivals], POLL_S).done:
                    if self._manager.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        report = log.read().decode(errors="replace")
                        raise LaunchError(f"{manager[0]} did not start the ranks\n{report}")
        for local, seat in enumerate(sorted(arrivals.result(), key=lambda seat: seat.rank)):
            news = {k: v for k, v in seat.variables.items() if k not in own}
            seat.variables = {k: v for k, v in news.items() if os.environ.get(k) != v}
            seat.variables |= self.variables(local)
            self.seats.append(seat)

    def add(self, local: int, process: Process) -> None:
        """Takes on a rank that has started. If it has a seat, it leads a process group."""
        self.ranks[self.first + local] = process
        if self.seats:
            self.seats[local].line.send_bytes(str(process.pid).encode())

    def poll(self) -> Failure | bool:
        """The first failure; else whether every rank has ended well."""
        statuses = {rank: process.poll() for rank, process in self.ranks.items()}
        # A rank that is killed may make others fail, but not the other way round.
        if failed := [(status, rank) for rank, status in statuses.items() if status]:
            return Failure(*reversed(min(failed, key=lambda pair: pair[0] != -signal.SIGKILL)))
        # The manager ends the job if a rank leaves that others still count on.
        for seat in [seat for seat in self.seats if statuses[seat.rank] == 0]:
            with contextlib.suppress(OSError):
                seat.line.send_bytes(b"")
            self._vacate(seat)
            # Days later, its number may be another process's.
            _signal_group(self.ranks.pop(seat.rank), signal.SIGKILL)
        if None not in statuses.values():
            return True
        if connection.wait([seat.line for seat in self.seats], 0):
            return Failure(None, 1)
        return False

    def _vacate(self, seat: Seat) -> None:
        self.seats.remove(seat)
        seat.line.close()
        if seat.manager_fd is not None:
            os.close(seat.manager_fd)

    def wait_for_manager(self) -> None:
        """Lets it tell the other nodes that this one has ended well."""
        if self._manager:
            self._manager.wait()

    def __exit__(self, *exception: object) -> None:
        self.end()

    def end(self) -> None:
        """Each rank leads a process group, so its data workers end with it."""
        ranks, self.ranks = list(self.ranks.values()), {}
        for number in (signal.SIGTERM, signal.SIGKILL):
            for process in ranks:
                _signal_group(process, number)
            deadline = time.monotonic() + _GRACE_S
            while any(p.poll() is None for p in ranks) and time.monotonic() < deadline:
                time.sleep(POLL_S / 5)
        # The manager goes first. If it saw its seats end, it could report this node as finished.
        if manager := self._manager:
            _signal_group(manager, signal.SIGKILL)
            manager.wait()
            self._manager = None
        for seat in list(self.seats):
            self._vacate(seat)


def _signal_group(process: Process, number: int) -> None:
    try:
        os.killpg(process.pid, number)
    except ProcessLookupError:
        if process.poll() is None:  # It has yet to make its group.
            os.kill(process.pid, number)


def in_thread(function: Callable[[], Any]) -> concurrent.futures.Future[Any]:
    """Unlike an executor's, this thread does not hold up the exit."""
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()

    def run() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _receive(listener: connection.Listener) -> Seat:
    line: Any = listener.accept()
    variables = json.loads(line.recv_bytes())
    names = [name for name in ("PMI_RANK", "PMIX_RANK") if name in variables]
    if not names:
        raise LaunchError("MPI's process manager gave a process no rank")
    manager_fd = reduction.recv_handle(line) if "PMI_FD" in variables else None
    return Seat(int(variables[names[0]]), variables, manager_fd, line)

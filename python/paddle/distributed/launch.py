"""`python -m paddle.distributed.launch train.py ...`: runs this node's ranks of a job."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddle import _job
from paddle.distributed._launching import script
from paddle.distributed._launching.meeting import Meeting
from paddle.distributed._launching.node import (
    POLL_S,
    Failure,
    LaunchError,
    Node,
    listed,
    usable_gpus,
)

_TAIL_BYTES = 4096
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_LEAST_MEETING_S = 60


class _Stopped(BaseException):
    """The launcher got a signal, whose number is the argument."""


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a positive number, but got {text!r}")
    return int(text)


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.removeprefix("http://").rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 1 << 16:
        raise argparse.ArgumentTypeError(f"must be HOST:PORT, but got {text!r}")
    return host, int(port)


def _parse() -> argparse.Namespace:
    # With abbreviations, a script's own `--log` would be refused as ambiguous.
    parser = argparse.ArgumentParser("paddle.distributed.launch", None, __doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--nproc_per_node", type=_positive, help="by default one for each GPU, or else one")
    add("--devices", "--gpus", "--selected_gpus", type=listed, help="GPUs, such as 0,1")
    add("--nnodes", type=_positive, help="how many launchers make up the job")
    add("--master", type=_address, help="HOST:PORT of the first node")
    add("--rank", type=int, default=-1, help="this node's position; by default, as they arrive")
    add("--ips", type=listed, default=[], help="the nodes, in place of --master and --nnodes")
    add("--start_port", type=_positive, default=6070, help="the master's port, with --ips")
    add("--job_id", default="default", help="nodes of another job are refused")
    add("--log_dir", help="for a file workerlog.RANK of each rank; by default, log")
    add("--run_mode", choices=["collective"])
    for name in ("--log_level", "--host"):
        add(name, help="accepted; changes nothing")
    add("script")
    add("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    options.nnodes = options.nnodes or len(options.ips) or 1
    if options.ips and not options.master:
        options.master = options.ips[0], options.start_port
    if options.nnodes > 1 and not options.master:
        parser.error(f"--nnodes {options.nnodes} needs --master HOST:PORT")
    if not -1 <= options.rank < options.nnodes:
        parser.error(f"--rank must be below --nnodes, {options.nnodes}, but got {options.rank}")
    if not os.path.exists(options.script):
        parser.error(f"there is no script {options.script}")
    options.devices = options.devices or usable_gpus()
    options.nproc_per_node = options.nproc_per_node or len(options.devices) or 1
    return options


def _say(text: str) -> None:
    print(f"launch: {text}", file=sys.stderr, flush=True)


def _show(log: Any) -> None:
    sys.stdout.buffer.write(log.read())
    sys.stdout.buffer.flush()


def _tail(path: Path, start: int) -> str:
    with path.open("rb") as log:
        begin = log.seek(max(start, path.stat().st_size - _TAIL_BYTES))
        text = log.read().decode(errors="replace")
    lines = text.splitlines()[begin > start :]
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def _run_ranks(node: Node, options: argparse.Namespace) -> tuple[int, str]:
    """The launcher's exit status, and the cause if one of its own ranks failed."""
    folder = Path(options.log_dir or "log")
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-u", script.__file__, options.script, *options.arguments]
    logs: dict[int, tuple[Path, int]] = {}  # Each file, and where this run's part of it begins.
    for local in range(node.count):
        rank, seat = node.first + local, node.seats[local] if node.seats else None
        variables = seat.variables if seat else node.variables(local)
        fds = [] if seat is None or seat.manager_fd is None else [seat.manager_fd]
        with (path := folder / f"workerlog.{rank}").open("ab") as log:
            logs[rank] = path, log.tell()
            process = subprocess.Popen(
                command,
                env=os.environ | variables | ({"PMI_FD": str(fds[0])} if fds else {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=fds,
                start_new_session=True,
            )
        node.add(local, process)
    path, start = logs[node.first]
    with path.open("rb") as shown:
        shown.seek(start)
        while not (outcome := node.poll()):
            _show(shown)
            time.sleep(POLL_S)
        _show(shown)
    if not isinstance(outcome, Failure):
        return 0, ""
    if outcome.rank is None:
        return 1, ""
    path, start = logs[outcome.rank]
    cause = str(outcome)
    is_shown = outcome.rank == node.first and options.nnodes == 1
    if not is_shown and (tail := _tail(path, start)):
        cause += f". The end of {path}:\n{tail}"
    return outcome.status if outcome.status > 0 else 128 - outcome.status, cause


@contextlib.contextmanager
def _stoppable() -> Iterator[None]:
    """Afterwards signals are ignored, so that a second Ctrl-C cannot cut the clean-up short."""

    def handle_by(handler: Any) -> None:
        for number in numbers:
            signal.signal(number, handler)

    def stop(number: int, frame: Any) -> None:
        handle_by(signal.SIG_IGN)
        raise _Stopped(number)

    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    numbers = [n for n in _STOP_SIGNALS if not (under_nohup and n == signal.SIGHUP)]
    handle_by(stop)
    try:
        yield
    finally:
        handle_by(signal.SIG_IGN)


def _run(options: argparse.Namespace) -> tuple[int, str]:
    meeting = None
    with Node(options.nproc_per_node, options.devices) as node:
        try:
            with _stoppable():
                if options.nnodes > 1:
                    host, port = options.master
                    meeting = Meeting(
                        host, port, options.nnodes, options.rank, options.job_id, node.count
                    )
                    _say(f"waiting for {options.nnodes} nodes at {host}:{port}")
                    limit_s = max(_job.timeout_ms() / 1000, _LEAST_MEETING_S)
                    node.first, node.size, proxy = meeting.plan(limit_s)
                    node.take_seats(proxy)
                elif node.count > 1:
                    node.take_seats()
                status, cause = _run_ranks(node, options)
                if meeting and status == 0:
                    meeting.leave("")
                    node.wait_for_manager()
                    cause = meeting.close(has_failed=False)
                    return 1 if cause else 0, cause
        except _Stopped as stopped:
            name = signal.Signals(stopped.args[0]).name
            status, cause = 128 + stopped.args[0], f"the launcher of rank {node.first} got {name}"
        except (LaunchError, OSError) as error:
            status, cause = 1, str(error)
        if meeting:
            cause = meeting.leave(cause)
    if meeting:
        cause = meeting.close(has_failed=True) or cause
    return status, cause or (str(Failure(None, status)) if status else "")


def main() -> None:
    options = _parse()
    if options.nnodes == options.nproc_per_node == 1 and not options.log_dir:
        # The one rank takes this process over, with its terminal.
        command = [sys.executable, "-u", options.script, *options.arguments]
        os.execve(sys.executable, command, os.environ | Node(1, options.devices).variables(0))
    status, cause = _run(options)
    if status:
        _say(cause)
    sys.exit(status)


if __name__ == "__main__":
    main()

"""The method: a process per side, a check that they agree, then timing in turns."""

import json
import os
import select
import signal
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tools.benchmark.peers import OURS, ROOT, Failure, Peer
from tools.benchmark.rows import GROUPS, Row
from tools.benchmark.worker import Evidence

TURN_S = 0.1
# A side whose calls are longer than this takes fewer turns.
LONG_CALL_S = 1.5
# The largest difference allowed, as a share of the largest value.
TOLERANCES = {
    "float32 values": 1e-5,
    "float64 values": 1e-12,
    "statistics": 0.02,
    "model outputs": 1e-3,
    "fall of the loss": 0.02,
}


@dataclass
class Timing:
    version: str | None = None
    first_call: float = 0
    peak_bytes: int = 0
    turns: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.turns)


@dataclass
class Result:
    """Each side that was asked to run is in either `timings` or `failures`."""

    row: Row
    timings: dict[str, Timing] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    disagreed: bool = False
    peak_gflops: float = 0

    def ratios(self) -> dict[str, float]:
        """Each peer's time over ours."""
        ours = self.timings.get(OURS.name)
        peers = {name: timing for name, timing in self.timings.items() if timing is not ours}
        return {name: peer.seconds / ours.seconds for name, peer in peers.items()} if ours else {}


class Worker:
    """A side's process. Between requests it is stopped, so its spinning threads slow no other."""

    def __init__(self, peer: Peer, module: list[str], timeout: float) -> None:
        """`module` is the name of a module that calls `serve`, and its arguments."""
        self.timeout = timeout
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(peer.python), "-m", *module],
            cwd=ROOT,
            env=peer.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
        )

    def ask(self, method: str, *arguments: Any) -> Any:
        process = self.process
        assert process.stdin and process.stdout
        process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), json.dumps([method, *arguments]).encode() + b"\n")
        if not select.select([process.stdout], [], [], self.timeout)[0]:
            raise Failure(f"no answer in {self.timeout:g} s")
        reply = process.stdout.readline()
        if not reply.endswith("\n"):
            raise Failure(self.last_words())
        process.send_signal(signal.SIGSTOP)
        # A thread that is unmapping gigabytes stops only afterwards.
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return json.loads(reply)

    def last_words(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            if (status := self.process.wait(5)) < 0:
                return f"crashed: {signal.strsignal(-status)}"
        self.log.seek(0)
        lines = [line.strip() for line in self.log if line.strip()]
        errors = [line for line in lines if "Error" in line.partition(":")[0]]
        return f"failed: {(errors or lines or ['no message'])[-1][:300]}"

    def close(self) -> None:
        with self.log, self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()


def check_agreement(ours: Evidence, theirs: Evidence) -> None:
    for name, values in theirs.items():
        if not np.isfinite(values).all():
            raise Failure(f"has NaN or infinity in its {name}")
        if len(values) != len(ours[name]):
            raise Failure(f"disagrees with ours on the number of {name}")
        error = np.abs(np.subtract(ours[name], values)).max() / np.abs(values).max()
        if not error <= TOLERANCES[name]:
            raise Failure(f"disagrees with ours on {name} by {error:.2g} of the largest")


def measure(row: Row, peers: list[Peer], seed: int | None, turns: int, timeout: float) -> Result:
    result = Result(row.resized(seed))
    workers: dict[str, Worker] = {}

    @contextmanager
    def attempt(name: str) -> Iterator[None]:
        try:
            yield
        except (Failure, OSError) as failure:
            result.failures[name] = str(failure)
            result.timings.pop(name, None)
            if name in workers:
                workers.pop(name).close()

    def running() -> Iterator[tuple[str, Worker, Timing]]:
        """The sides still in the race, ours first. Without ours there is nothing to compare."""
        for name in list(workers):
            if OURS.name in workers:
                yield name, workers[name], result.timings[name]

    try:
        for peer in (OURS, *peers):
            with attempt(peer.name):
                module = ["tools.benchmark.worker", peer.name, row.name]
                module += [] if seed is None else [str(seed)]
                workers[peer.name] = Worker(peer, module, timeout)
                result.timings[peer.name] = Timing()
        # Imports overlap, and all end before anything is timed.
        for name, worker, timing in running():
            with attempt(name):
                timing.version = worker.ask("version")
        evidence: dict[str, Evidence] = {}
        for name, worker, timing in running():
            with attempt(name):
                timing.first_call, evidence[name] = worker.ask("start")
                check_agreement(evidence[OURS.name], evidence[name])
        result.disagreed = any(name in result.failures for name in evidence)
        for _ in range(turns):
            for name, worker, timing in running():
                if sum(timing.turns) < turns * LONG_CALL_S:
                    with attempt(name):
                        timing.turns.append(worker.ask("time", TURN_S))
                        if name == OURS.name and row.name in GROUPS["matmul"]:
                            # The best of all turns, since a low reading would flatter us.
                            result.peak_gflops = max(result.peak_gflops, worker.ask("peak_gflops"))
        for name, worker, timing in running():
            with attempt(name):
                timing.peak_bytes = worker.ask("peak_bytes")
    finally:
        for worker in workers.values():
            worker.close()
    if OURS.name in result.failures:
        result.timings.clear()
    return result

"""Operations under way. MPI moves data only while it is polled, and its own waits spin for ever.

So each operation is a generator that starts something and yields a test of whether that is over.
Whoever waits for one task advances them all, and a thread does so while nobody waits.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Steps = Iterator[Callable[[], bool]]

_SPIN_S = 2e-4
_LONGEST_NAP_S = 1e-3
# A poll that takes this much of the processor has moved data, so more is likely to be ready.
_BUSY_POLL_S = 5e-5

_lock = threading.RLock()  # Also keeps two threads from being in MPI at once.
_running: list[Task] = []
# Given up halfway. MPI may still write into their buffers, so they are kept.
abandoned: list[Task] = []


class Task:
    """A collective or a message. With `sync_op=False` it may still be under way."""

    def __init__(
        self,
        op: str = "",
        steps: Steps | None = None,
        limit_s: float = 0,
        after: Iterable[Task] = (),
    ) -> None:
        self.op, self._steps, self._limit_s, self._after = op, steps, limit_s, list(after)
        self._is_done = steps is None
        self._test: Callable[[], bool] | None = None
        self._deadline = 0.0
        self._error: Exception | None = None
        self._is_reported = False
        if steps is not None:
            with _lock:
                _running.append(self)
                _advance_all()

    def wait(self, timeout: Any = None) -> bool:
        """Returns once it has ended, or raises its error. `timeout` is a timedelta or seconds."""
        seconds = timeout.total_seconds() if hasattr(timeout, "total_seconds") else timeout
        end = time.monotonic() + (seconds or float("inf"))
        if not self._is_done:
            _poll(lambda: self._is_done or time.monotonic() > end)
        if not self.is_completed():
            raise TimeoutError(f"{self.op} has not ended after {seconds:g} seconds")
        return True

    def is_completed(self) -> bool:
        if self._error:
            self._is_reported = True
            raise self._error
        return self._is_done

    def in_background(self) -> Task:
        """Has it advance while the caller does other work."""
        if not self._is_done:
            _helper.wake()
        return self

    def _advance(self) -> None:
        assert self._steps is not None
        while self._after:
            if not self._after[-1]._is_done:
                return
            earlier = self._after.pop()
            if earlier._error and earlier in abandoned:
                return self._abandon(earlier._error)
            if earlier._error and not earlier._is_reported:
                return self._end(earlier._error)
        try:
            while self._test is None or self._test():
                self._test = next(self._steps)
                self._deadline = time.monotonic() + self._limit_s
        except StopIteration:
            self._end(None)
        except Mismatch as error:
            self._end(error)
        except Exception as error:
            self._abandon(RuntimeError(f"(External) {self.op} failed: {error}"))
        except BaseException:
            self._abandon(RuntimeError(f"{self.op} was interrupted"))
            raise
        else:
            if time.monotonic() > self._deadline:
                message = f"{self.op} timed out after {self._limit_s:g} seconds"
                self._abandon(TimeoutError(f"{message}: some rank has not joined it"))

    def _abandon(self, error: Exception) -> None:
        abandoned.append(self)
        self._error, self._is_done, self._after = error, True, []

    def _end(self, error: Exception | None) -> None:
        self._steps = self._test = None
        self._error, self._is_done, self._after = error, True, []


class Mismatch(RuntimeError):
    """Ranks made calls that do not fit together. Nothing is left under way."""


def _advance_all() -> None:
    with _lock:
        for task in _running:
            if not task._is_done:
                task._advance()
        _running[:] = [task for task in _running if not task._is_done]


def _moves_data() -> bool:
    before = time.thread_time()
    _advance_all()
    return time.thread_time() - before > _BUSY_POLL_S


def _poll(is_over: Callable[[], bool]) -> None:
    """Naps take a tenth of the time waited so far, so they delay little and idle cores rest."""
    start = time.monotonic()
    while not is_over():
        if _moves_data() or is_over():
            continue
        if (waited := time.monotonic() - start) < _SPIN_S:
            os.sched_yield()
        else:
            time.sleep(min(waited / 10, _LONGEST_NAP_S))


class _Helper:
    def __init__(self) -> None:
        self._has_work = threading.Event()
        self._thread = threading.Thread(target=self._run, name="paddle.distributed", daemon=True)

    def wake(self) -> None:
        with _lock:
            if self._thread.ident is None:
                self._thread.start()
        self._has_work.set()

    def _run(self) -> None:
        while self._has_work.wait():
            self._has_work.clear()
            while _running:
                if not _moves_data():
                    time.sleep(_LONGEST_NAP_S)


_helper = _Helper()


def stop_all() -> None:
    """After this no thread is in MPI, or will enter it."""
    with _lock:
        _running.clear()


def wait_for_all() -> None:
    for task in list(_running):
        task.wait()

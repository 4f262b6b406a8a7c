"""Worker processes. Each has one pipe, and answers the requests on it in order."""

from __future__ import annotations

import contextlib
import math
import multiprocessing
import multiprocessing.util
import os
import pickle
import queue
import random
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import IO, Any

import numpy as np

from paddle import _C
from paddle.io.dataloader import fetcher as fetcher_module
from paddle.io.dataloader import shared
from paddle.io.dataloader.fetcher import Fetcher, WorkerInfo

# How often a waiting process checks on the other side. A closed pipe usually tells it sooner,
# but any process forked in the meantime holds that pipe open.
_CHECK_SECONDS = 0.25
_EXIT_SECONDS = 1.0
_TOO_MANY_FILES = "DataLoader: too many files are open to receive a batch; see ulimit -n"

# A pickle, and the shared memory that it refers to. An empty message announces the second.
Reply = tuple[bytes, IO[bytes] | None]


class WorkerTraceback(Exception):
    """The cause attached to a worker's exception, since tracebacks cannot be pickled."""


def _rebuild(cls: type[BaseException], args: tuple[Any, ...], attributes: Any) -> BaseException:
    error = cls.__new__(cls)
    error.args = args
    vars(error).update(attributes)
    return error


class _Rebuilt:
    """Unpickles as an exception, without calling a constructor that wants other arguments."""

    def __init__(self, *parts: Any) -> None:
        self.parts = parts

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, self.parts


def _portable(error: BaseException) -> Any:
    """The closest thing to `error` that survives pickling with its message."""
    message = str(error)
    classes = [cls for cls in type(error).__mro__ if issubclass(cls, BaseException)]
    for candidate in (
        error,
        _Rebuilt(type(error), error.args, vars(error)),
        _Rebuilt(type(error), error.args, {}),
        *(_Rebuilt(cls, (message,), {}) for cls in classes),
    ):
        with contextlib.suppress(Exception):
            if str(pickle.loads(pickle.dumps(candidate))) == message:
                break
    return candidate


def _receive_requests(pipe: Connection, requests: queue.SimpleQueue[Any]) -> None:
    """Also ends the worker with its parent, even while the dataset's code is stuck."""
    parent, parent_id = multiprocessing.parent_process(), os.getppid()
    assert parent is not None
    try:
        while os.getppid() == parent_id:
            ready = wait([pipe, parent.sentinel], _CHECK_SECONDS)
            if parent.sentinel in ready:
                break
            if ready:
                requests.put(pipe.recv_bytes())
    finally:
        os._exit(1)


def _as_socket(pipe: Connection) -> socket.socket:
    """Another handle on the pipe, which can carry descriptors. Nothing may be using the pipe."""
    channel = socket.fromfd(pipe.fileno(), socket.AF_UNIX, socket.SOCK_STREAM)
    channel.setblocking(True)  # After `socket.setdefaulttimeout`, both handles would not block.
    return channel


def _receive_memory(pipe: Connection) -> IO[bytes]:
    try:
        channel = _as_socket(pipe)
    except OSError as error:
        raise RuntimeError(_TOO_MANY_FILES) from error
    with channel:
        message, descriptors, *_ = socket.recv_fds(channel, 1, 1)
    if not message:
        raise EOFError
    if not descriptors:
        raise RuntimeError(_TOO_MANY_FILES)
    os.set_inheritable(descriptors[0], False)
    return open(descriptors[0], "rb")


def _send_replies(pipe: Connection, channel: Any, replies: queue.SimpleQueue[Reply]) -> None:
    """A thread of its own lets the worker read ahead while a full pipe waits for the parent."""
    try:
        while True:
            reply, memory = replies.get()
            if memory is not None:
                with memory:
                    pipe.send_bytes(b"")
                    socket.send_fds(channel, [b"."], [memory.fileno()])
            pipe.send_bytes(reply)
    finally:
        os._exit(1)  # Or else the parent would wait for ever.


def _serve(
    pipe: Connection,
    fetcher: Fetcher,
    info: WorkerInfo,
    init_fn: Callable[[int], None] | None,
    shares: bool,
) -> None:
    # Ctrl-C reaches the whole process group, and is the parent's to handle. Its handler of
    # SIGTERM, which often saves a checkpoint, must not run here.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
    channel = _as_socket(pipe) if shares else None
    threading.Thread(target=_receive_requests, args=(pipe, requests), daemon=True).start()
    threading.Thread(target=_send_replies, args=(pipe, channel, replies), daemon=True).start()

    fetcher_module.worker_info = info
    random.seed(info.seed)
    np.random.seed(divmod(info.seed, 2**32))
    _C.set_rng_state(info.seed, 0)

    init_error = None
    try:
        if init_fn is not None:
            init_fn(info.id)
    except Exception as error:
        init_error = error

    current_epoch = None
    while request := requests.get():
        epoch, indices = pickle.loads(request)
        if epoch != current_epoch:
            current_epoch = epoch
            fetcher.restart()
        try:
            if init_error is not None:
                raise init_error
            batch = fetcher.fetch(indices)
            batch, memory = shared.store(batch) if shares else (batch, None)
            replies.put((pickle.dumps((batch, None), pickle.HIGHEST_PROTOCOL), memory))
        except Exception as error:
            trace = f"in DataLoader worker {info.id}\n\n{traceback.format_exc().rstrip()}"
            replies.put((pickle.dumps((_portable(error), trace)), None))


def _stop(processes: list[Any], pipes: list[Connection], unanswered: list[int]) -> None:
    """Idle workers get a moment to flush their output; busy ones have nothing worth keeping."""
    for process, pipe, count in zip(processes, pipes, unanswered, strict=False):
        if count:
            process.terminate()
        else:
            with contextlib.suppress(OSError):
                pipe.send_bytes(b"")
    deadline = time.monotonic() + _EXIT_SECONDS
    for process in processes:
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()
    for pipe in pipes:
        pipe.close()


class WorkerPool:
    """Processes that live until `close`, or until the pool is dropped or the program ends."""

    def __init__(
        self,
        fetcher: Fetcher,
        size: int,
        init_fn: Callable[[int], None] | None,
        use_shared_memory: bool,
    ) -> None:
        # Programs count on fork: their datasets hold lambdas, and few have a __main__ guard.
        # From Python 3.14, merely making a lock or a queue settles on the default, forkserver.
        method = multiprocessing.get_start_method(allow_none=True)
        if method in (None, multiprocessing.get_all_start_methods()[0]):
            method = "fork" if sys.platform == "linux" else "spawn"
        context: Any = multiprocessing.get_context(method)
        self._processes: list[Any] = []
        self._pipes: list[Connection] = []
        self._unanswered = [0] * size
        self._stale = [0] * size
        self._epoch = 0
        # Unlike __del__, this does nothing in the copy of the pool that a forked child inherits.
        self.close = multiprocessing.util.Finalize(
            self, _stop, (self._processes, self._pipes, self._unanswered), exitpriority=0
        )
        first_seed = int(np.random.randint(0, 2**63 - 1, dtype=np.int64))
        for worker in range(size):
            info = WorkerInfo(worker, size, fetcher.dataset, (first_seed + worker) % 2**63)
            ours, theirs = context.Pipe()
            self._pipes.append(ours)
            with theirs:
                process = context.Process(
                    target=_serve,
                    args=(theirs, fetcher, info, init_fn, use_shared_memory),
                    daemon=True,
                )
                process.start()
            self._processes.append(process)

    @property
    def is_open(self) -> bool:
        return self.close.still_active()

    def start_epoch(self) -> None:
        """Restarts streams. Replies to an abandoned epoch will be skipped."""
        self._epoch += 1
        self._stale = self._unanswered.copy()

    def request(self, worker: int, indices: Any) -> None:
        message = pickle.dumps((self._epoch, indices))
        self._unanswered[worker] += 1
        with contextlib.suppress(OSError):  # `receive` reports a dead worker, in its turn.
            self._pipes[worker].send_bytes(message)

    def receive(self, worker: int, timeout: float) -> Any:
        """The worker's next batch; or raises what it raised. Any other failure closes the pool."""
        try:
            while self._stale[worker]:
                if (unwanted := self._read(worker, timeout)[1]) is not None:
                    unwanted.close()
                self._stale[worker] -= 1
            reply, memory = self._read(worker, timeout)
        except BaseException:
            self.close()
            raise
        if memory is not None:
            with memory:
                return shared.restore(pickle.loads(reply)[0], memory)
        result, trace = pickle.loads(reply)
        if trace is None:
            return result
        try:
            raise result from WorkerTraceback(trace)
        finally:
            del result  # A cycle through this frame would keep the workers alive.

    def _read(self, worker: int, timeout: float) -> Reply:
        pipe, process = self._pipes[worker], self._processes[worker]
        deadline = time.monotonic() + (timeout or math.inf)
        memory = None
        with contextlib.suppress(EOFError, OSError):
            while (left := deadline - time.monotonic()) > 0:
                if pipe.poll(min(left, _CHECK_SECONDS)):
                    if reply := pipe.recv_bytes():
                        self._unanswered[worker] -= 1
                        return reply, memory
                    memory = _receive_memory(pipe)
                elif not process.is_alive():
                    break
            else:
                raise RuntimeError(f"DataLoader: worker {worker} gave no batch in {timeout} s")
        process.join(_EXIT_SECONDS)
        code = process.exitcode or 0
        cause = (
            f"by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"with code {code}"
        )
        raise RuntimeError(f"DataLoader: worker {worker} (pid {process.pid}) ended {cause}")

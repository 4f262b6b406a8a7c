"""Ordered lines of communication among ranks, and the life of MPI in this process."""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import functools
import hashlib
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from paddle import _C, _job
from paddle._C import Tensor
from paddle.distributed import _tasks
from paddle.distributed._engines import IN_PLACE, Call, Mpi, Nccl, Transfer, byte_count
from paddle.distributed._tasks import Mismatch, Steps, Task
from paddle.framework.dtype import dtype_name
from paddle.tensor._support import INEXACT

_ENDED = "the end of its program"
_MOST_TEXT_BYTES = 200
_LEAST_START_S = 60
_MOST_CORES = 8192  # Linux's own limit.

# Programs name a channel by its position here. The first is the whole job's.
channels: list[Channel] = []
# The exit handler, for a process that will run none.
end_mpi: Callable[[], None] | None = None


class Channel:
    """A communicator. Its collectives run one at a time, in the order in which they were called."""

    def __init__(self, comm: Any, ranks: Sequence[int], limit_s: float) -> None:
        self._comm, self.ranks, self.limit_s = comm, list(ranks), limit_s
        self._mpi = Mpi(comm)
        self.nccl: Nccl | None = None
        self._last = Task()
        self._twin: Channel | None = None
        self.models = 0  # Tells apart the models whose gradients share it.
        self.number = len(channels)
        channels.append(self)

    def _queue(self, op: str, steps: Steps, limit_s: float = 0, uses_nccl: bool = False) -> Task:
        after = [self._last, Nccl.last] if uses_nccl else [self._last]
        self._last = Task(op, steps, limit_s or self.limit_s, after)
        if uses_nccl:
            Nccl.last = self._last
        return self._last

    def _agree(self, text: str) -> Steps:
        """Waits for every rank, and raises on all unless they came for the same thing."""
        from mpi4py import MPI

        digest = int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest(), "little")
        bounds = np.array([digest, -digest])
        yield self._comm.Iallreduce(MPI.IN_PLACE, bounds, MPI.MAX).Test
        if bounds[0] == -bounds[1]:
            return
        texts = np.zeros(len(self.ranks), f"S{_MOST_TEXT_BYTES}")
        texts[self._comm.rank] = text.encode()
        yield self._comm.Iallgather(MPI.IN_PLACE, texts.view(np.uint8)).Test
        firsts: dict[str, int] = {}
        for rank, theirs in zip(self.ranks, texts, strict=True):
            firsts.setdefault(theirs.decode(errors="replace"), rank)
        places = "; ".join(f"rank {rank} is at {theirs}" for theirs, rank in firsts.items())
        raise Mismatch(f"the ranks must make the same calls, but {places}")

    def barrier(self, op: str) -> Task:
        return self._queue(op, self._agree(op))

    # Further channels

    def split(self, op: str, ranks: Sequence[int], limit_s: float, nccl: bool) -> Channel | None:
        """Every rank of this one must call it. Gives None to those that are not among `ranks`."""
        made: list[Channel] = []

        def steps() -> Steps:
            from mpi4py import MPI

            yield from self._agree(op)
            is_member = self.ranks[self._comm.rank] in ranks
            comm = self._comm.Split(ranks[0] if is_member else MPI.UNDEFINED, self._comm.rank)
            made.extend([Channel(comm, ranks, limit_s)] if is_member else [])

        self._queue(op, steps()).wait()
        for channel in made:
            if channel._comm.size != len(ranks):
                raise Mismatch(f"{op}: the ranks {list(ranks)} must all ask for the same group")
            channel.connect(op, nccl, self.limit_s)
        return made[0] if made else None

    def connect(self, op: str, nccl: bool, limit_s: float = 0) -> None:
        def steps() -> Steps:
            yield from self._agree(f"{op} of {self.ranks} on {'NCCL' if nccl else 'MPI'}")
            if nccl:
                rank = self._comm.rank
                unique_id = bytearray(_C.nccl_unique_id() if rank == 0 else bytes(Nccl.ID_BYTES))
                yield self._comm.Ibcast(unique_id).Test
                self.nccl = Nccl(bytes(unique_id), rank, len(self.ranks))

        self._queue(op, steps(), limit_s, nccl).wait()

    def twin(self, op: str) -> Channel:
        """A second line among the same ranks, whose order is independent of this one's."""
        self._twin = self._twin or self.split(op, self.ranks, self.limit_s, self.nccl is not None)
        assert self._twin is not None
        return self._twin

    # Tensors

    def start(
        self, call: Call, source: Tensor, target: Tensor, then: Callable[[], None] | None = None
    ) -> Task:
        """A collective. Those that work in place take the target as the source too."""
        engine = self.nccl if self.nccl and target._device()[0] == Nccl.place else self._mpi
        is_mean = call.reduction == "avg"
        summed = call._replace(reduction="sum") if is_mean else call
        transfer, finish = _staged(engine, summed, source, target)

        def steps() -> Steps:
            yield from self._agree(f"{self._describe(call, source, target)} on {engine.place}")
            if call.counts:
                yield from self._check_counts(call)
            yield from engine.run([transfer])
            if is_mean and (call.kind != "reduce" or call.peer == self._comm.rank):
                _divide(transfer[2], len(self.ranks))
            finish()
            if then:
                then()

        return self._queue(call.op, steps(), uses_nccl=engine is self.nccl)

    def start_messages(self, op: str, messages: Sequence[tuple[Call, Tensor]]) -> Task:
        """Sends and receives, which wait for no collective.

        They all take MPI. On NCCL each blocks the next, so two ranks that both begin with `irecv`
        would deadlock, and a wrong size would go unnoticed.
        """
        staged = [_staged(self._mpi, call, tensor, tensor) for call, tensor in messages]

        def steps() -> Steps:
            yield from self._mpi.run([transfer for transfer, _ in staged])
            for _, finish in staged:
                finish()

        return Task(op, steps(), self.limit_s)

    def _describe(self, call: Call, source: Tensor, target: Tensor) -> str:
        count = (source if call.kind.endswith("gather") else target).size
        text = f"{call.op} of {'' if call.counts else f'{count} '}{dtype_name(target.dtype)}"
        if call.reduction:
            text += f" by {call.reduction}"
        if call.kind in ("reduce", "broadcast", "gather", "scatter"):
            text += f" with the root {self.ranks[call.peer]}"
        return text

    def _check_counts(self, call: Call) -> Steps:
        sent, expected = np.array(call.counts, np.int64).reshape(2, -1)
        offered = np.empty_like(sent)
        yield self._comm.Ialltoall(sent, offered).Test
        fits = np.array_equal(offered, expected)
        yield from self._agree(
            f"{call.op} with the right sizes"
            if fits
            else f"{call.op} with room for {expected.tolist()} elements, and is sent "
            f"{offered.tolist()} (as rank {self._comm.rank} of the group)"
        )

    def leave(self) -> Task:
        """Waits until all have ended, and meanwhile fails each collective that others call."""

        def steps() -> Steps:
            while True:
                try:
                    yield from self._agree(_ENDED)
                    return
                except Mismatch:
                    continue

        return self._queue(_ENDED, steps(), float("inf"))


def _staged(
    engine: Mpi | Nccl, call: Call, source: Tensor, target: Tensor
) -> tuple[Transfer, Callable[[], None]]:
    """Tensors that the engine can take, and what to do afterwards. Most need no copy."""
    dtype = dtype_name(target.dtype)
    dtype = engine.reduces_in(dtype) if call.reduction else dtype

    def fitted(x: Tensor) -> Tensor:
        if x.is_contiguous() and (x._device()[0], dtype_name(x.dtype)) == (engine.place, dtype):
            return x
        return _C.contiguous(_C.transfer(_C.cast(x, dtype), engine.place))

    home = target.detach()
    received = fitted(home)
    if call.kind in (*IN_PLACE, "send", "recv"):
        sent = received
    elif _overlap(sent := fitted(source.detach()), received):
        sent = _C.clone(sent)

    def finish() -> None:
        if call.kind == "send":
            return
        if received is home:
            _C.mark_written(home)
        else:
            _C.assign_(home, received)

    return (call, sent, received), finish


def _divide(x: Tensor, count: int) -> None:
    if x.dtype in INEXACT:
        _C.divide_(x, count)
    elif dtype_name(x.dtype) != "bool":
        _C.assign_(x, _C.cast(x, "int64") // count)


def _overlap(a: Tensor, b: Tensor) -> bool:
    if not (a.size and b.size):
        return False
    return -byte_count(b) < _C.address(b) - _C.address(a) < byte_count(a)


def _run_node(
    x: Tensor, op: str, kind: str, channel: int, peer: int, reduction: str, shape: Any, counts: Any
) -> Tensor:
    """What a collective in a program, or on the tape, comes to."""
    call, line = Call(op, kind, peer, reduction, list(counts)), channels[channel]
    y = _C.clone(x) if kind in IN_PLACE else _C.full(shape, 0, x.dtype, x)
    if kind == "barrier":
        line.barrier(op).wait()
    elif kind in ("send", "recv"):
        line.start_messages(op, [(call, x if kind == "send" else y)]).wait()
    else:
        line.start(call, x, y).wait()
    return y


def _start_mpi(op: str, limit_s: float) -> Any:
    if _job.is_on_one_host():
        os.environ.update({k: v for k, v in _job.ONE_HOST.items() if k not in os.environ})
    try:
        import mpi4py

        is_ours = "mpi4py.MPI" not in sys.modules
        if is_ours:
            mpi4py.rc(initialize=False, finalize=False)
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise ImportError(
            f"{op}: several ranks need MPI; run `pip install paddlewheel[distributed]`"
        ) from error
    if not MPI.Is_initialized():
        # It waits for every rank, and nothing else can interrupt it.
        faulthandler.dump_traceback_later(max(limit_s, _LEAST_START_S), file=2, exit=True)
        try:
            MPI.Init_thread(MPI.THREAD_SERIALIZED)
        finally:
            faulthandler.cancel_dump_traceback_later()
    global end_mpi
    end_mpi = atexit.register(functools.partial(_end_mpi, os.getpid(), is_ours))
    return MPI


def _end_mpi(process: int, is_ours: bool) -> None:
    """A rank that has failed must not wait for the others: its exit is what ends them."""
    from mpi4py import MPI, run

    if os.getpid() != process or MPI.Is_finalized():
        return
    # The interpreter sets this for an exception that nothing caught.
    has_failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    if not has_failed:
        try:
            if _tasks.abandoned:
                _tasks.abandoned[0].wait()
            for task in [channel.leave() for channel in channels]:
                task.wait()
        except BaseException as error:
            print(f"This rank cannot end in order: {error!r}", file=sys.stderr, flush=True)
            sys.stdout.flush()
            os._exit(1)
    _tasks.stop_all()
    for nccl in filter(None, (channel.nccl for channel in channels)):
        if nccl.is_busy or not has_failed:
            nccl.close()
    if has_failed:
        run.set_abort_status(0 if is_ours else 1)
    elif is_ours:
        MPI.Finalize()


def world(op: str) -> Channel:
    """The channel of all ranks. The first call waits for all of them."""
    if channels:
        return channels[0]
    limit_s = _job.timeout_ms() / 1000
    mpi = _start_mpi(op, limit_s)
    comm = mpi.COMM_WORLD
    comm.Barrier()
    _unlink_shared_memory()
    if (comm.rank, comm.size) != (expected := _job.rank_and_size()):
        raise RuntimeError(
            f"{op}: the environment makes this rank {expected[0]} of {expected[1]}, but to MPI it "
            f"is {comm.rank} of {comm.size}. Start the job with `python -m "
            "paddle.distributed.launch`, or with the mpiexec or srun that goes with this MPI"
        )
    _share_cores(mpi)
    _C.set_transport(_run_node)
    channel = Channel(comm.Dup(), range(comm.size), limit_s)
    channel.connect("init_parallel_env", _C.get_default_device() == Nccl.place)
    return channel


def _unlink_shared_memory() -> None:
    """MPICH removes its file only at an orderly end. Once all have mapped it, it needs no name."""
    maps = Path("/proc/self/maps").read_bytes()
    for path in re.findall(rb" (/dev/shm/mpich_shm_\w+)$", maps, re.MULTILINE):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def _share_cores(mpi: Any) -> None:
    host, mine = mpi.COMM_WORLD.Split_type(mpi.COMM_TYPE_SHARED), list(os.sched_getaffinity(0))
    may_use = np.zeros((host.size, _MOST_CORES), bool)
    may_use[host.rank, mine] = True
    host.Allgather(mpi.IN_PLACE, may_use)
    host.Free()
    rivals = int(may_use[:, mine].any(1).sum())
    if "OMP_NUM_THREADS" not in os.environ:
        _C.set_thread_count(_job.threads_for_each(rivals))

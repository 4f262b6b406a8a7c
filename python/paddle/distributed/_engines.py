"""The libraries that move tensors: MPI for the CPU's, and NCCL for a GPU's.

Both work in the tensors' own memory, which must be contiguous and outlive the transfer.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.distributed._tasks import Mismatch, Steps, Task
from paddle.framework.dtype import dtype_name

# These read and write the target alone.
IN_PLACE = ("all_reduce", "reduce", "broadcast")
# A message's tag is the position of its dtype.
_TAGS = (
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)


class Call(NamedTuple):
    """One transfer. Ranks are positions in the group."""

    op: str  # The public function, for messages.
    kind: str
    peer: int = 0  # The root, or the other end of a message.
    reduction: str = ""
    counts: Sequence[int] = ()  # For "alltoall": the elements for each rank, then from each.


Transfer = tuple[Call, Tensor, Tensor]  # With its source and target.


def byte_count(x: Tensor) -> int:
    return x.size * x.element_size()


def _reduced_as(call: Call, x: Tensor) -> tuple[str, str]:
    """A dtype and a reduction that give the same bits, and that both libraries have."""
    name = dtype_name(x.dtype)
    if name == "bool":
        return "uint8", "max" if call.reduction in ("sum", "max") else "min"
    return {"complex64": "float32", "complex128": "float64"}.get(name, name), call.reduction


def _byte_ranges(counts: Sequence[int], x: Tensor) -> tuple[list[int], list[int]]:
    sizes = [count * x.element_size() for count in counts]
    return sizes, [0, *itertools.accumulate(sizes[:-1])]


class Mpi:
    place = "cpu"

    def __init__(self, comm: Any) -> None:
        from mpi4py import MPI

        self._mpi, self._comm = MPI, comm

    def reduces_in(self, dtype: str) -> str:
        return "float32" if dtype in ("float16", "bfloat16") else dtype

    def _buffer(self, x: Tensor, dtype: str = "uint8") -> list[Any]:
        memory = self._mpi.buffer.fromaddress(_C.address(x) if x.size else 0, byte_count(x))
        return [memory, self._mpi.Datatype.fromcode(np.dtype(dtype).char)]

    def run(self, transfers: Sequence[Transfer]) -> Steps:
        requests = [self._start(*transfer) for transfer in transfers]
        statuses = [self._mpi.Status() for _ in requests]
        yield lambda: self._mpi.Request.Testall(requests, statuses)
        for (call, _, target), status in zip(transfers, statuses, strict=True):
            if call.kind == "recv":
                need = f"{byte_count(target)} bytes of {dtype_name(target.dtype)}"
                if (got := f"{status.Get_count()} bytes of {_TAGS[status.tag]}") != need:
                    raise Mismatch(f"{call.op} needs {need}, but got {got}")

    def _start(self, call: Call, source: Tensor, target: Tensor) -> Any:
        comm, kind, peer, in_place = self._comm, call.kind, call.peer, self._mpi.IN_PLACE
        dtype, reduction = _reduced_as(call, target) if call.reduction else ("uint8", "")
        sent, received = self._buffer(source, dtype), self._buffer(target, dtype)
        op, is_root = reduction and getattr(self._mpi, reduction.upper()), comm.rank == peer
        match kind:
            case "all_reduce":
                return comm.Iallreduce(in_place, received, op)
            case "reduce":
                buffers = (in_place, received) if is_root else (received, None)
                return comm.Ireduce(*buffers, op, peer)
            case "reduce_scatter":
                return comm.Ireduce_scatter_block(sent, received, op)
            case "broadcast":
                return comm.Ibcast(received, peer)
            case "all_gather":
                return comm.Iallgather(sent, received)
            case "gather":
                return comm.Igather(sent, received if is_root else None, peer)
            case "scatter":
                return comm.Iscatter(sent if is_root else None, received, peer)
            case "alltoall":
                sent.insert(1, _byte_ranges(call.counts[: comm.size], source))
                received.insert(1, _byte_ranges(call.counts[comm.size :], target))
                return comm.Ialltoallv(sent, received)
            case "send":
                return comm.Isend(sent, peer, _TAGS.index(dtype_name(source.dtype)))
        return comm.Irecv(received, peer, self._mpi.ANY_TAG)


class Nccl:
    """It may deadlock unless all ranks use their communicators in one order.

    So whatever uses any of them waits for `last`, and they run in the order of the program.
    """

    place = "gpu"
    ID_BYTES = 128
    last: ClassVar[Task] = Task()

    def __init__(self, unique_id: bytes, rank: int, size: int) -> None:
        self._comm, self._rank, self._size = _C.NcclCommunicator(unique_id, rank, size), rank, size
        self.is_busy = False

    def reduces_in(self, dtype: str) -> str:
        return "int32" if dtype == "int16" else dtype

    def run(self, transfers: Sequence[Transfer]) -> Steps:
        self._comm.start([part for one in transfers for part in self._parts(*one)])
        self.is_busy = True
        yield self._comm.has_finished
        self.is_busy = False

    def close(self) -> None:
        self._comm.close()

    def _parts(self, call: Call, source: Tensor, target: Tensor) -> list[Any]:
        sent, received = (_C.address(x) if x.size else 0 for x in (source, target))
        if call.kind not in ("gather", "scatter", "alltoall"):
            unit = source if call.kind == "all_gather" else target
            dtype, reduction = _reduced_as(call, unit) if call.reduction else ("uint8", "")
            count = byte_count(unit) // (2 if dtype == "bfloat16" else np.dtype(dtype).itemsize)
            return [(call.kind, sent, received, count, dtype, reduction, call.peer)]

        # NCCL's guide spells these three as a group of messages.
        ranks, counts = range(self._size), call.counts
        if call.kind != "alltoall":
            count = (source if call.kind == "gather" else target).size
            with_root = [count * (rank == call.peer) for rank in ranks]
            with_all = [count * (self._rank == call.peer)] * self._size
            counts = with_root + with_all if call.kind == "gather" else with_all + with_root
        return [
            (kind, start + offset, start + offset, size, "uint8", "", rank)
            for kind, start, ranges in (
                ("send", sent, _byte_ranges(counts[: self._size], source)),
                ("recv", received, _byte_ranges(counts[self._size :], target)),
            )
            for rank, size, offset in zip(ranks, *ranges, strict=True)
            if size
        ]

"""Importing this sends CPU tensors down the GPU's path, to a mock that holds us to NCCL's rules.

The mock takes counts and addresses as NCCL's guide describes them, and moves the data with MPI.
"""

import random
import time

import numpy as np

import paddle
import paddle.distributed as dist
from paddle.distributed import _channel, _engines

ID = bytes(range(128))
TYPES = {"uint8", "int8", "int32", "int64", "float32", "float64"}
used = []  # The channel of each transfer, as it starts.


class Communicator:
    running = None

    def __init__(self, unique_id, rank, size):
        self.channel = _channel.channels[-1]
        self.comm = self.channel._comm.Dup()
        assert (unique_id, rank, size) == (ID, self.comm.rank, self.comm.size)

    def start(self, transfers):
        assert Communicator.running is None
        Communicator.running = self
        used.append(self.channel.number)
        self.requests = [self.request(*transfer) for transfer in transfers]

    def request(self, kind, source, target, count, dtype, reduction, peer):
        from mpi4py import MPI

        def array(address, parts=1):
            size = count * parts * np.dtype(dtype).itemsize
            return np.frombuffer(MPI.buffer.fromaddress(address, size), dtype)

        assert dtype in TYPES
        comm, op = self.comm, getattr(MPI, reduction.upper(), None)
        sent = array(source, comm.size if kind == "reduce_scatter" else 1).copy()
        received = array(target, comm.size if kind == "all_gather" else 1)
        if kind == "broadcast" and comm.rank == peer:
            received[:] = sent
        return {
            "send": lambda: comm.Isend(sent, peer),
            "recv": lambda: comm.Irecv(received, peer),
            "broadcast": lambda: comm.Ibcast(received, peer),
            "all_gather": lambda: comm.Iallgather(sent, received),
            "all_reduce": lambda: comm.Iallreduce(sent, received, op),
            "reduce": lambda: comm.Ireduce(sent, received, op, peer),
            "reduce_scatter": lambda: comm.Ireduce_scatter_block(sent, received, op),
        }[kind](), sent

    def has_finished(self):
        if is_over := all(request.Test() for request, _ in self.requests):
            Communicator.running = None
        return is_over

    def close(self):
        assert Communicator.running is None


def reduces_in(self, dtype, real=_engines.Nccl.reduces_in):
    """NCCL has half types, and MPI has not."""
    return "float32" if "float16" in dtype else real(self, dtype)


paddle._C.NcclCommunicator, paddle._C.nccl_unique_id = Communicator, lambda: ID
_engines.Nccl.place, _engines.Nccl.reduces_in = "cpu", reduces_in


def check_communicators_are_used_in_the_order_of_the_program():
    groups, tasks = [dist.new_group() for _ in range(3)], []
    assert {group.backend for group in groups} == {"NCCL"}
    used.clear()
    order = random.Random(0).choices(groups, k=20)
    time.sleep(0.05 * dist.get_rank())
    for group in order:
        tasks.append(dist.all_reduce(paddle.ones([1]), group=group, sync_op=False))
    assert all(task.wait() for task in tasks)
    assert used == [group._channel for group in order]
    assert dist.new_group(backend="gloo").backend == "GLOO"

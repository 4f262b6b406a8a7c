"""Data-parallel training across processes and machines. docs/distributed.md is the manual."""

from typing import TYPE_CHECKING

from paddle._lazy import lazy_attributes
from paddle.distributed.collective import (
    Group,
    destroy_process_group,
    get_backend,
    get_group,
    get_rank,
    get_world_size,
    is_available,
    is_initialized,
    new_group,
)
from paddle.distributed.communication import (
    ReduceOp,
    all_gather,
    all_reduce,
    alltoall,
    alltoall_single,
    barrier,
    broadcast,
    gather,
    reduce,
    reduce_scatter,
    scatter,
    wait,
)
from paddle.distributed.messages import P2POp, batch_isend_irecv, irecv, isend, recv, send
from paddle.distributed.objects import (
    all_gather_object,
    broadcast_object_list,
    recv_object_list,
    scatter_object_list,
    send_object_list,
)
from paddle.distributed.parallel import DataParallel, ParallelEnv, init_parallel_env, spawn

if TYPE_CHECKING:
    from paddle.distributed import fleet as fleet
    from paddle.distributed import sharding as sharding
    from paddle.distributed import stream as stream

__all__ = [
    "DataParallel",
    "Group",
    "P2POp",
    "ParallelEnv",
    "ReduceOp",
    "all_gather",
    "all_gather_object",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "barrier",
    "batch_isend_irecv",
    "broadcast",
    "broadcast_object_list",
    "destroy_process_group",
    "gather",
    "get_backend",
    "get_group",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "irecv",
    "is_available",
    "is_initialized",
    "isend",
    "new_group",
    "recv",
    "recv_object_list",
    "reduce",
    "reduce_scatter",
    "scatter",
    "scatter_object_list",
    "send",
    "send_object_list",
    "spawn",
    "wait",
]

__getattr__, __dir__ = lazy_attributes(__name__, ["fleet", "launch", "sharding", "stream"], {})

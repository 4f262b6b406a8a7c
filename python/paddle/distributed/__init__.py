"""Data-parallel programs, run as a job of one process. docs/one-process.md has the limits."""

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
    all_gather_object,
    all_reduce,
    alltoall,
    alltoall_single,
    barrier,
    broadcast,
    broadcast_object_list,
    gather,
    reduce,
    reduce_scatter,
    scatter,
    scatter_object_list,
    wait,
)
from paddle.distributed.parallel import DataParallel, ParallelEnv, init_parallel_env, spawn

if TYPE_CHECKING:
    from paddle.distributed import fleet as fleet

__all__ = [
    "DataParallel",
    "Group",
    "ParallelEnv",
    "ReduceOp",
    "all_gather",
    "all_gather_object",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "barrier",
    "broadcast",
    "broadcast_object_list",
    "destroy_process_group",
    "gather",
    "get_backend",
    "get_group",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "is_available",
    "is_initialized",
    "new_group",
    "reduce",
    "reduce_scatter",
    "scatter",
    "scatter_object_list",
    "spawn",
    "wait",
]

__getattr__, __dir__ = lazy_attributes(__name__, ["fleet", "launch"], {})

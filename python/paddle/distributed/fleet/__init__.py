"""The collective mode of fleet, on one process."""

from __future__ import annotations

from typing import Any, TypeVar

from paddle.distributed.collective import (
    Group,
    get_rank,
    get_world_size,
    is_initialized,
    join_world,
)
from paddle.distributed.communication import barrier
from paddle.distributed.fleet import utils
from paddle.distributed.fleet.strategy import DistributedStrategy, check_strategy
from paddle.distributed.fleet.utils import recompute

__all__ = [
    "DistributedStrategy",
    "HybridCommunicateGroup",
    "barrier_worker",
    "distributed_model",
    "distributed_optimizer",
    "distributed_scaler",
    "get_hybrid_communicate_group",
    "init",
    "is_first_worker",
    "is_server",
    "is_worker",
    "recompute",
    "save_persistables",
    "utils",
    "worker_index",
    "worker_num",
]

T = TypeVar("T")


class HybridCommunicateGroup:
    """This process's place along each kind of parallelism: first of one."""

    def __init__(self, world: Group) -> None:
        self._world = world

    def _rank(self) -> int:
        return self._world.rank

    def _size(self) -> int:
        return self._world.nranks

    def _group(self) -> Group:
        return self._world

    get_data_parallel_rank = get_model_parallel_rank = get_sharding_parallel_rank = _rank
    get_global_rank = get_stage_id = _rank
    get_data_parallel_world_size = get_model_parallel_world_size = _size
    get_sharding_parallel_world_size = get_pipe_parallel_world_size = _size
    get_data_parallel_group = get_model_parallel_group = _group
    get_sharding_parallel_group = get_pipe_parallel_group = _group


def init(
    role_maker: Any = None,
    is_collective: bool = False,
    strategy: DistributedStrategy | None = None,
    log_level: int | str = "INFO",
) -> None:
    """Joins the job as its one worker."""
    if role_maker is not None:
        raise NotImplementedError("(Unimplemented) fleet.init: there are no role makers")
    check_strategy("fleet.init", strategy)
    join_world("fleet.init")


def get_hybrid_communicate_group() -> HybridCommunicateGroup:
    if not is_initialized():
        raise AssertionError("get_hybrid_communicate_group: call fleet.init first")
    return HybridCommunicateGroup(join_world("get_hybrid_communicate_group"))


def distributed_model(model: T) -> T:
    """The model itself, whose gradients are already those of the whole job."""
    join_world("fleet.distributed_model")
    return model


def distributed_optimizer(optimizer: T, strategy: DistributedStrategy | None = None) -> T:
    """The optimizer itself, which already sees all the gradients."""
    check_strategy("fleet.distributed_optimizer", strategy)
    join_world("fleet.distributed_optimizer")
    return optimizer


def distributed_scaler(scaler: T) -> T:
    """The loss scaler itself, which already sees every overflow."""
    join_world("fleet.distributed_scaler")
    return scaler


def save_persistables(executor: Any, dirname: str, main_program: Any = None, mode: int = 0) -> None:
    """Writes a file for each persistable variable of a static program."""
    from paddle.static.checkpoint import is_persistable, save_vars

    if mode != 0:
        raise NotImplementedError(f"(Unimplemented) save_persistables: mode {mode} needs servers")
    save_vars(executor, dirname, main_program, predicate=is_persistable)


def worker_index() -> int:
    return get_rank()


def worker_num() -> int:
    return get_world_size()


def is_first_worker() -> bool:
    return get_rank() == 0


def is_worker() -> bool:
    return True


def is_server() -> bool:
    return False


def barrier_worker() -> None:
    barrier()

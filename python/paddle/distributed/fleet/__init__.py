"""The collective mode of fleet."""

from __future__ import annotations

from typing import Any, TypeVar

from paddle import _job
from paddle.distributed.collective import (
    Group,
    get_rank,
    get_world_size,
    is_initialized,
    join_world,
    new_group,
)
from paddle.distributed.communication import barrier
from paddle.distributed.fleet import utils
from paddle.distributed.fleet.strategy import DistributedStrategy, check_strategy, sharding_degree
from paddle.distributed.fleet.utils import recompute
from paddle.distributed.parallel import DataParallel, refuse_static_graph
from paddle.distributed.sharding import shard_optimizer
from paddle.nn.layer.norm import SyncBatchNorm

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
    "local_rank",
    "recompute",
    "save_persistables",
    "utils",
    "worker_index",
    "worker_num",
]

T = TypeVar("T")


class HybridCommunicateGroup:
    """This process's place along each kind of parallelism. Neighbouring ranks share a state."""

    def __init__(self, world: Group, shards: int = 1) -> None:
        ranks = world.ranks
        self._world = world
        self._alone = Group(0, -1, [world.rank])
        self._replicas = self._own_group([ranks[i::shards] for i in range(shards)])
        self._shards = self._own_group([ranks[i : i + shards] for i in ranks[::shards]])

    def _own_group(self, partition: list[list[int]]) -> Group:
        if len(partition) == 1:
            return self._world
        own = next(ranks for ranks in partition if self._world.rank in ranks)
        return new_group(own) if len(own) > 1 else self._alone

    def get_global_rank(self) -> int:
        return self._world.rank

    def get_data_parallel_group(self) -> Group:
        return self._replicas

    def get_data_parallel_rank(self) -> int:
        return self._replicas.rank

    def get_data_parallel_world_size(self) -> int:
        return self._replicas.nranks

    def get_sharding_parallel_group(self) -> Group:
        return self._shards

    def get_sharding_parallel_rank(self) -> int:
        return self._shards.rank

    def get_sharding_parallel_world_size(self) -> int:
        return self._shards.nranks

    def get_model_parallel_group(self) -> Group:
        return self._alone

    def get_model_parallel_rank(self) -> int:
        return 0

    def get_model_parallel_world_size(self) -> int:
        return 1

    get_pipe_parallel_group = get_model_parallel_group
    get_stage_id = get_model_parallel_rank
    get_pipe_parallel_world_size = get_model_parallel_world_size


class _Fleet:
    strategy = DistributedStrategy()
    layout: HybridCommunicateGroup | None = None

    def layout_for(self, op: str, strategy: DistributedStrategy | None) -> HybridCommunicateGroup:
        check_strategy(op, strategy)
        self.strategy = strategy or self.strategy
        world, layout = join_world(op), self.layout
        if world.nranks > 1:
            refuse_static_graph(op)
        shards = sharding_degree(self.strategy)
        if layout is None or layout._world is not world or layout._shards.nranks != shards:
            self.layout = layout = HybridCommunicateGroup(world, shards)
        return layout


_fleet = _Fleet()


def init(
    role_maker: Any = None,
    is_collective: bool = False,
    strategy: DistributedStrategy | None = None,
    log_level: int | str = "INFO",
) -> None:
    """Joins the job as one of its workers."""
    if role_maker is not None:
        raise NotImplementedError("(Unimplemented) fleet.init: there are no role makers")
    _fleet.layout_for("fleet.init", strategy or DistributedStrategy())


def get_hybrid_communicate_group() -> HybridCommunicateGroup:
    if not is_initialized():
        raise AssertionError("get_hybrid_communicate_group: call fleet.init first")
    return _fleet.layout_for("get_hybrid_communicate_group", None)


def distributed_model(model: Any) -> Any:
    """The model in `DataParallel`, set up as the strategy says. With one rank, the model itself."""
    _fleet.layout_for("fleet.distributed_model", None)
    if get_world_size() == 1 or isinstance(model, DataParallel):
        return model
    strategy = _fleet.strategy
    return DataParallel(
        SyncBatchNorm.convert_sync_batchnorm(model) if strategy.sync_batch_norm else model,
        comm_buffer_size=strategy.fuse_grad_size_in_MB,
        last_comm_buffer_size=strategy.last_comm_group_size_MB,
        find_unused_parameters=strategy.find_unused_parameters,
    )


def distributed_optimizer(optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
    """The optimizer itself, with its state shared out if the strategy has a sharding degree."""
    op = "fleet.distributed_optimizer"
    if (group := _fleet.layout_for(op, strategy).get_sharding_parallel_group()).nranks > 1:
        shard_optimizer(op, optimizer, group)
    return optimizer


def distributed_scaler(scaler: T) -> T:
    """The loss scaler itself. Averaged gradients overflow on all ranks or on none."""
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


def local_rank() -> int:
    """This rank's position among those of its host."""
    return _job.local_rank()


def is_first_worker() -> bool:
    return get_rank() == 0


def is_worker() -> bool:
    return True


def is_server() -> bool:
    return False


def barrier_worker() -> None:
    barrier()

"""Ranks and groups."""

from __future__ import annotations

import datetime
import itertools
import operator
from collections.abc import Iterable
from typing import Any

from paddle import _C, _job
from paddle._errors import invalid_argument, wrong_type
from paddle.distributed import _channel
from paddle.distributed._channel import Channel
from paddle.tensor._support import require_choice

_DEFAULT_TIMEOUT = datetime.timedelta(seconds=1800)


class Group:
    """A set of ranks. A process outside it has the rank -1."""

    def __init__(
        self, rank_in_group: int, id: int, ranks: list[int], pg: Any = None, name: str | None = None
    ) -> None:
        self.rank, self.id, self.ranks, self.process_group = rank_in_group, id, ranks, pg
        self.name = name or f"_default_pg{id or ''}"
        self.nranks = self.world_size = len(ranks) if rank_in_group >= 0 else -1
        self.backend = "NCCL" if _C.get_default_device() == "gpu" else "GLOO"
        # A number, so that a group can be copied and captured. None if it needs no channel.
        self._channel: int | None = None

    def is_member(self) -> bool:
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        return self.ranks.index(rank) if rank in self.ranks else -1

    def get_global_rank(self, rank: int) -> int:
        return self.ranks[rank] if self.is_member() else -1

    def __repr__(self) -> str:
        return f"Group(id={self.id}, rank={self.rank}, ranks={self.ranks})"


_groups: dict[int, Group] = {}
_ids = itertools.count(1)


def _add_group(id: int, ranks: list[int], channel: Channel | None) -> Group:
    rank = _job.rank_and_size()[0]
    group = _groups[id] = Group(ranks.index(rank) if rank in ranks else -1, id, ranks)
    if channel:
        group._channel, group.backend = channel.number, "NCCL" if channel.nccl else "GLOO"
    return group


def join_world(op: str) -> Group:
    """The group of all ranks, whose id is 0."""
    if 0 in _groups:
        return _groups[0]
    size = _job.rank_and_size()[1]
    if size > 1 and _C.current_capture() is not None:
        raise _C.CaptureError(f"{op}: call init_parallel_env before the function is captured")
    return _add_group(0, list(range(size)), _channel.world(op) if size > 1 else None)


def group_for(op: str, group: Group | None) -> Group:
    """The group that an argument means. Alone, a process need not have joined."""
    if group is None:
        return join_world(op) if get_world_size() > 1 else Group(0, 0, [0])
    if not isinstance(group, Group):
        raise wrong_type(op, "group", "a Group", group)
    if group.nranks > 1 and group._channel is None:
        raise invalid_argument(op, f"a group of several ranks comes from new_group, not {group}")
    return group


def position_in(op: str, group: Group, argument: str, rank: Any) -> int:
    """Where a rank of the job stands in the group."""
    if rank not in group.ranks:
        raise invalid_argument(op, f"{argument} must be one of {group.ranks}, but got {rank!r}")
    return group.ranks.index(rank)


def no_model_parallelism(op: str, request: str) -> NotImplementedError:
    return NotImplementedError(
        f"(Unimplemented) {op}: {request} would split a model among several processes, but each "
        "must hold all of it"
    )


def require_whole(op: str, group: Group | None) -> None:
    if group is not None and group.nranks > 1:
        raise no_model_parallelism(op, repr(group))


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    """Whether `init_parallel_env` or `fleet.init` has run."""
    return 0 in _groups


def get_rank(group: Group | None = None) -> int:
    """This process's position in the group, or in the whole job."""
    group = group or _groups.get(0)
    return _job.rank_and_size()[0] if group is None else group.rank


def get_world_size(group: Group | None = None) -> int:
    """The number of processes in the group, or in the whole job."""
    group = group or _groups.get(0)
    return _job.rank_and_size()[1] if group is None else group.world_size


def new_group(
    ranks: Iterable[int] | None = None,
    backend: str | None = None,
    timeout: datetime.timedelta = _DEFAULT_TIMEOUT,
    nccl_comm_init_option: int = 0,
    nccl_config: Any = None,
) -> Group:
    """A group of the given ranks, in ascending order; by default, of all. Every rank calls it.

    With the backend "gloo" or "mpi", GPU tensors travel through the host.
    """
    op = "new_group"
    require_choice(op, "backend", backend and backend.lower(), None, "nccl", "gloo", "mpi")
    world = group_for(op, None)
    members = list(world.ranks) if ranks is None else sorted(map(operator.index, ranks))
    if len(set(members).intersection(world.ranks)) != len(members):
        raise invalid_argument(op, f"needs distinct ranks below {world.nranks}, but got {members}")
    channel = None
    if world._channel is not None:
        whole = _channel.channels[world._channel]
        limit_s = whole.limit_s if timeout is _DEFAULT_TIMEOUT else timeout.total_seconds()
        nccl = whole.nccl is not None and (backend or "nccl").lower() == "nccl"
        channel = whole.split(op, members if len(members) > 1 else [], limit_s, nccl)
    return _add_group(next(_ids), members, channel)


def get_group(id: int = 0) -> Group | None:
    """The group with this id, if there is one."""
    return _groups.get(id)


def get_backend(group: Group | None = None) -> str:
    """Either "NCCL" or, for MPI, "GLOO": the name by which programs know a job on CPUs."""
    if (group := group or get_group()) is None:
        raise RuntimeError("get_backend: call init_parallel_env first")
    return group.backend


def destroy_process_group(group: Group | None = None) -> None:
    """Forgets a group; by default, all of them."""
    if group is None or group.id == 0:
        _groups.clear()
    else:
        _groups.pop(group.id, None)

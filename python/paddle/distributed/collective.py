"""Ranks and groups. The job has one process, so every group is that process or is empty."""

from __future__ import annotations

import datetime
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any

from paddle import _C
from paddle._errors import invalid_argument


def too_many_ranks(op: str, request: str) -> NotImplementedError:
    return NotImplementedError(
        f"(Unimplemented) {op}: {request} asks for several processes, but a job can have only one"
    )


def count_items(listing: str) -> int:
    """The length of a list such as "0,1,2"."""
    return sum(1 for item in listing.split(",") if item.strip())


def require_one_process(op: str, environment: Mapping[str, str] = os.environ) -> None:
    """Processes that a launcher started would each train alone, and overwrite each other."""
    for name, alone in (("PADDLE_TRAINERS_NUM", "1"), ("PADDLE_TRAINER_ID", "0")):
        if (value := environment.get(name, "").strip()) not in ("", alone):
            raise too_many_ranks(op, f"{name}={value}")
    if count_items(endpoints := environment.get("PADDLE_TRAINER_ENDPOINTS", "")) > 1:
        raise too_many_ranks(op, f"PADDLE_TRAINER_ENDPOINTS={endpoints}")


def require_rank_zero(op: str, argument: str, rank: int) -> None:
    if rank != 0:
        raise invalid_argument(op, f"{argument} must be 0, the only rank, but got {rank!r}")


class Group:
    """A set of ranks. A process outside it has the rank -1."""

    def __init__(
        self, rank_in_group: int, id: int, ranks: list[int], pg: Any = None, name: str | None = None
    ) -> None:
        self.rank, self.id, self.ranks, self.process_group = rank_in_group, id, ranks, pg
        self.name = name or f"_default_pg{id or ''}"
        self.nranks = self.world_size = len(ranks) if rank_in_group >= 0 else -1
        self.backend = "NCCL" if _C.get_default_device() == "gpu" else "GLOO"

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


def join_world(op: str) -> Group:
    """The group of all ranks, whose id is 0."""
    require_one_process(op)
    return _groups.setdefault(0, Group(0, 0, [0]))


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    """Whether `init_parallel_env` or `fleet.init` has run."""
    return 0 in _groups


def get_rank(group: Group | None = None) -> int:
    """This process's position in the group, or in the whole job."""
    require_one_process("get_rank")
    return 0 if group is None else group.rank


def get_world_size(group: Group | None = None) -> int:
    """The number of processes in the group, or in the whole job."""
    require_one_process("get_world_size")
    return 1 if group is None else group.world_size


def new_group(
    ranks: Iterable[int] | None = None,
    backend: str | None = None,
    timeout: datetime.timedelta = datetime.timedelta(seconds=1800),
    nccl_comm_init_option: int = 0,
    nccl_config: Any = None,
) -> Group:
    """A group of the given ranks; by default, of all."""
    require_one_process("new_group")
    members = [0] if ranks is None else list(ranks)
    if members not in ([], [0]):
        raise too_many_ranks("new_group", f"ranks={members}")
    group = Group(0 if members else -1, next(_ids), members)
    return _groups.setdefault(group.id, group)


def get_group(id: int = 0) -> Group | None:
    """The group with this id, if there is one."""
    return _groups.get(id)


def get_backend(group: Group | None = None) -> str:
    """The name of the library that PaddlePaddle would use on this device."""
    if (group := group or get_group()) is None:
        raise RuntimeError("get_backend: call init_parallel_env first")
    return group.backend


def destroy_process_group(group: Group | None = None) -> None:
    """Forgets a group; by default, all of them."""
    if group is None or group.id == 0:
        _groups.clear()
    else:
        _groups.pop(group.id, None)

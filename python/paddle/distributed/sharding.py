"""Data parallelism in which each rank keeps the optimizer's state for only some parameters."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from typing import Any

import paddle
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.distributed._transfers import broadcast_all
from paddle.distributed.collective import Group, group_for
from paddle.distributed.communication import barrier
from paddle.distributed.objects import recv_object_list, send_object_list
from paddle.distributed.parallel import DataParallel
from paddle.nn.layer.layers import Layer
from paddle.optimizer import LBFGS, Optimizer
from paddle.optimizer import optimizer as base

__all__ = ["group_sharded_parallel", "save_group_sharded_model"]


class Sharded(Optimizer):
    """Goes before an optimizer's own class. Each rank updates its parameters, and sends them."""

    _ranks: Group
    _owners: dict[Tensor, int]

    def _owner(self, param: Tensor) -> int:
        return self._owners.get(param, 0)  # One that was frozen, or was added later.

    def _update(
        self, group: base.Group, grads: list[Any], rate: Any = None, ids: base.RowIds | None = None
    ) -> None:
        pairs = [(p, grad) for p, grad in zip(group.params, grads, strict=True) if grad is not None]
        # Every rank has all the gradients, so a global norm needs no exchange.
        clip = group.options.get("grad_clip", self._grad_clip)
        clipped = dict(clip(pairs) if clip and pairs else pairs)
        mine = [p for p in group.params if self._owner(p) == self._ranks.rank]
        share = base.Group(mine, {**group.options, "grad_clip": None})
        super()._update(share, [clipped.get(p) for p in mine], rate, ids)
        for rank in range(self._ranks.nranks):
            updated = [p for p in clipped if self._owner(p) == rank]
            broadcast_all("a sharded optimizer's step", self._ranks, updated, rank)

    def _own_states(self) -> dict[Tensor, Any]:
        return {p: x for p, x in self._states.items() if self._owner(p) == self._ranks.rank}

    def _entries(self, states: dict[Tensor, Any]) -> dict[str, Any]:
        kept, self._states = self._states, states
        try:
            return super().state_dict()
        finally:
            self._states = kept

    def state_dict(self) -> dict[str, Any]:
        """This rank's share of the state. `save_group_sharded_model` writes all of it."""
        return self._entries(self._own_states())

    def whole_state_dict(self) -> dict[str, Any] | None:
        """Every rank calls it, and the group's first gets the result."""
        params, states = self._all_params(), self._own_states()
        if self._ranks.rank != 0:
            share = [(i, states[p]) for i, p in enumerate(params) if p in states]
            send_object_list(share, group=self._ranks, dst_in_group=0)
            return None
        for rank in range(1, self._ranks.nranks):
            recv_object_list(share := [], group=self._ranks, src_in_group=rank)
            states |= {params[i]: state for i, state in share}
        return self._entries(states)

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes the whole state, or the share that this rank saved."""
        before = self._states
        super().set_state_dict(state_dict)
        own = self._own_states()
        if self._states and not own and self._ranks.rank in self._owners.values():
            self._states = before
            raise invalid_argument(
                "set_state_dict",
                f"this is another rank's share of a sharded state, and has nothing for rank "
                f"{self._ranks.rank}; save_group_sharded_model writes the whole state",
            )
        self._states = own

    load_state_dict = set_state_dict


@functools.cache
def _sharded(kind: type) -> type:
    return type(kind.__name__, (Sharded, kind), {"__module__": __name__})


def shard_optimizer(op: str, optimizer: Optimizer, group: Group) -> None:
    """Changes it in place, so that no reference to it is left that would step alone."""
    if not isinstance(optimizer, Optimizer):
        raise wrong_type(op, "optimizer", "an Optimizer", optimizer)
    if group.nranks <= 1 or isinstance(optimizer, Sharded):
        return
    if isinstance(optimizer, LBFGS):
        raise invalid_argument(op, "the state of LBFGS spans all parameters, and cannot be sharded")
    loads, owners = [0] * group.nranks, {}
    trained = [p for p in optimizer._all_params() if not p.stop_gradient]
    for param in sorted(trained, key=lambda p: -p.size):
        owners[param] = rank = loads.index(min(loads))
        loads[rank] += param.size
    kind: type = type(optimizer)
    optimizer.__class__ = _sharded(kind)
    assert isinstance(optimizer, Sharded)
    optimizer._ranks, optimizer._owners = group, owners
    optimizer._states = optimizer._own_states()
    for params in optimizer._groups:
        params.has_grad, params.columns = None, []


def group_sharded_parallel(
    model: Layer,
    optimizer: Optimizer,
    level: str,
    scaler: Any = None,
    group: Group | None = None,
    offload: bool = False,
    sync_buffers: bool = False,
    buffer_max_size: int = 8388608,
    segment_size: int = 1048576,
    sync_comm: bool = False,
    dp_group: Group | None = None,
    exclude_layer: Any = None,
) -> tuple[Layer, Optimizer, Any]:
    """The model in `DataParallel`, the optimizer with its state shared out, and the scaler.

    `level` must be "os". Gradients travel in buckets of `buffer_max_size` bytes.
    """
    op = "group_sharded_parallel"
    if level not in ("os", "os_g", "p_g_os"):
        raise AssertionError(f"{op}: level must be 'os', 'os_g' or 'p_g_os', but got {level!r}")
    for request, is_asked in (
        (f"level={level!r}", level != "os"),
        ("offload", offload),
        ("a dp_group of several ranks", dp_group is not None and dp_group.nranks > 1),
    ):
        if is_asked:
            raise NotImplementedError(
                f"(Unimplemented) {op}: there is no {request}, only the level 'os' in one group"
            )
    ranks = group_for(op, group)
    if not isinstance(model, DataParallel):
        model = DataParallel(model, comm_buffer_size=max(1, buffer_max_size >> 20), group=group)
    shard_optimizer(op, optimizer, ranks)
    # Gradients are averaged only while the wrapper lives, and the caller may drop it.
    vars(optimizer)["_wrapper"] = model
    return model, optimizer, scaler


def save_group_sharded_model(model: Layer, output: str, optimizer: Optimizer | None = None) -> None:
    """Writes the state dicts `model.pdmodel` and `model.pdopt` into the folder `output`.

    Every rank calls it, and the first writes. The files fit a job of any size.
    """
    op = "save_group_sharded_model"
    if os.path.isfile(output):
        raise AssertionError(f"{op}: output must be a folder, but {output} is a file")
    if isinstance(optimizer, Sharded):
        group, state = optimizer._ranks, optimizer.whole_state_dict()
    else:
        group = group_for(op, model.group if isinstance(model, DataParallel) else None)
        state = None if optimizer is None else optimizer.state_dict()
    if group.rank == 0:
        paddle.save(model.state_dict(), os.path.join(output, "model.pdmodel"))
        if state is not None:
            paddle.save(state, os.path.join(output, "model.pdopt"))
    barrier(group)

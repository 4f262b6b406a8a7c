"""Joining a data-parallel job, and the wrapper for its model."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

from paddle import _job
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.distributed._averaging import Averager
from paddle.distributed._launching.spawning import spawn
from paddle.distributed._transfers import broadcast_all
from paddle.distributed.collective import Group, get_rank, get_world_size, group_for, join_world
from paddle.framework import _mode
from paddle.nn.layer.layers import Layer

__all__ = [
    "DataParallel",
    "ParallelEnv",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "spawn",
]


class ParallelEnv:
    """Where this process stands in its job. As in PaddlePaddle, `local_rank` is `rank`."""

    device_id = dev_id = 0  # Each rank is shown its own GPU alone.
    nrings = 1
    device_type = ""

    def __init__(self) -> None:
        self.rank = self.local_rank = get_rank()
        self.world_size = self.nranks = get_world_size()
        self.pg_timeout = _job.timeout_ms()
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")


def init_parallel_env(nccl_config: Any = None) -> Group:
    """Joins the job, and returns the group of all its ranks."""
    return join_world("init_parallel_env")


def refuse_static_graph(op: str) -> None:
    if _mode.state.is_static:
        raise NotImplementedError(
            f"(Unimplemented) {op}: several ranks train in eager mode or with to_static, not as a "
            "static graph"
        )


def share_state(op: str, layer: Layer, group: Group) -> None:
    """Gives every rank the parameters and persistable buffers of the group's first."""
    if group.nranks > 1:
        state = Layer.state_dict(layer, use_hook=False).values()  # Not a subclass's copies.
        broadcast_all(op, group, dict.fromkeys([*layer.parameters(), *state]))


class DataParallel(Layer):
    """Wraps a layer whose gradients are averaged over the ranks. Its state dict is the layer's.

    All ranks start from the first one's weights. Gradients travel in buckets of `comm_buffer_size`
    megabytes, and the last bucket has at most `last_comm_buffer_size`.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: int = 25,
        last_comm_buffer_size: int = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        op = "DataParallel"
        if not isinstance(layers, Layer):
            raise wrong_type(op, "layers", "a Layer", layers)
        ranks = group_for(op, group)
        if (asked := getattr(strategy, "nranks", 1)) not in (1, ranks.nranks):
            raise invalid_argument(op, f"strategy.nranks is {asked}, not {ranks.nranks}")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers
        self.find_unused_parameters, self.group = find_unused_parameters, group
        self.grad_need_sync = True
        self._averager: Averager | None = None
        if ranks._channel is not None:
            refuse_static_graph(op)
            share_state(op, layers, ranks)
            for param in layers.parameters():
                param._has_had_hook = True  # Buckets take dense gradients.
            sizes = comm_buffer_size, last_comm_buffer_size
            self._averager = Averager(layers, ranks._channel, sizes, find_unused_parameters)
            self._averager.set_active(True)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._averager is not None:
            self._averager.set_active(self.grad_need_sync)
        return self._layers(*inputs, **kwargs)

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """A forward and backward pass in this block add to the gradients of this rank alone.

        The next backward pass outside it averages all that has been added.
        """
        before, self.grad_need_sync = self.grad_need_sync, False
        try:
            yield
        finally:
            self.grad_need_sync = before
            if self._averager is not None:
                self._averager.set_active(before)

    def scale_loss(self, loss: Tensor) -> Tensor:
        """The loss itself, since gradients are averaged and not summed."""
        return loss

    def apply_collective_grads(self) -> None:
        """Nothing, since `backward` has averaged the gradients."""

    def state_dict(  # type: ignore[override]
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        **options: Any,
    ) -> dict[str, Tensor]:
        return self._layers.state_dict(
            destination=destination,
            include_sublayers=include_sublayers,
            structured_name_prefix=structured_name_prefix,
            **options,
        )

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        return self._layers.set_state_dict(state_dict, use_structured_name=use_structured_name)

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        return self._layers.load_state_dict(state_dict, strict, assign)

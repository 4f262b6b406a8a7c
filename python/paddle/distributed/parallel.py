"""Starting a data-parallel job, and the wrapper for its model."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.distributed.collective import (
    Group,
    count_items,
    get_rank,
    get_world_size,
    join_world,
    require_one_process,
    too_many_ranks,
)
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
    """Where this process stands in its job."""

    rank = local_rank = device_id = dev_id = 0
    world_size = nranks = nrings = 1
    device_type = ""
    pg_timeout = 1_800_000

    def __init__(self) -> None:
        require_one_process("ParallelEnv")
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")


def init_parallel_env(nccl_config: Any = None) -> Group:
    """Joins the job, and returns the group of all its ranks."""
    return join_world("init_parallel_env")


class DataParallel(Layer):
    """Wraps a layer whose gradients are averaged over the ranks. Its state dict is the layer's."""

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: int = 25,
        last_comm_buffer_size: int = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if not isinstance(layers, Layer):
            raise wrong_type("DataParallel", "layers", "a Layer", layers)
        require_one_process("DataParallel")
        if (ranks := getattr(strategy, "nranks", 1)) > 1:
            raise too_many_ranks("DataParallel", f"strategy.nranks={ranks}")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers
        self.find_unused_parameters, self.group = find_unused_parameters, group

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    def no_sync(self) -> contextlib.AbstractContextManager[None]:
        """A block in which gradients stay local, as they always do with one rank."""
        return contextlib.nullcontext()

    def scale_loss(self, loss: Tensor) -> Tensor:
        """The loss divided by the number of ranks."""
        return loss

    def apply_collective_grads(self) -> None:
        """Averages the gradients, which one rank's already are."""

    def state_dict(  # type: ignore[override]
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
    ) -> dict[str, Tensor]:
        return self._layers.state_dict(
            destination=destination,
            include_sublayers=include_sublayers,
            structured_name_prefix=structured_name_prefix,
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


class SpawnContext:
    """The process that `spawn` started."""

    def __init__(
        self, function: Callable[..., Any], args: tuple[Any, ...], daemon: bool, method: Any
    ) -> None:
        import multiprocessing

        context: Any = multiprocessing.get_context(method)
        self._reports, sender = context.Pipe(duplex=False)
        self.processes = [
            context.Process(target=_run, args=(function, args, sender), daemon=daemon)
        ]
        with sender:
            self.processes[0].start()
        self._traceback = ""

    def join(self, timeout: float | None = None) -> bool:
        """Whether it ended within `timeout` seconds. Raises, with its traceback, if it failed."""
        from multiprocessing.connection import wait

        (process,) = self.processes
        # Reading comes first, because a long traceback does not fit in the pipe.
        if not wait([self._reports, process.sentinel], timeout):
            return False
        with contextlib.suppress(EOFError):
            if self._reports.poll():
                self._traceback = self._reports.recv()
        process.join(timeout)
        if process.exitcode:
            raise RuntimeError(
                f"spawn: rank 0 ended with status {process.exitcode}\n{self._traceback}"
            )
        return process.exitcode is not None


def _run(function: Callable[..., Any], args: tuple[Any, ...], reports: Any) -> None:
    try:
        function(*args)
    except Exception:
        import traceback

        reports.send(traceback.format_exc())
        raise SystemExit(1) from None


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> SpawnContext:
    """Runs `func(*args)` in a new process. The options are `start_method`, `gpus` and `backend`."""
    if unknown := sorted(options.keys() - {"start_method", "gpus", "ips", "backend"}):
        raise ValueError(f"spawn: {unknown} are not among its options")
    if nprocs not in (-1, 1):
        raise too_many_ranks("spawn", f"nprocs={nprocs}")
    for name in ("gpus", "ips"):
        if count_items(str(options.get(name, ""))) > 1:
            raise too_many_ranks("spawn", f"{name}={options[name]!r}")
    if options.get("gpus") not in (None, "0", 0):
        raise ValueError("spawn: gpus must be '0'; CUDA_VISIBLE_DEVICES picks the one GPU to use")
    context = SpawnContext(func, tuple(args), daemon, options.get("start_method") or "spawn")
    if join:
        context.join()
    return context

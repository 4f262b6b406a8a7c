"""What `Model` does when it is one of several ranks. Alone, none of this loads `distributed`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import paddle
from paddle._C import Tensor
from paddle._job import rank_and_size
from paddle.io import DistributedBatchSampler
from paddle.nn import Layer
from paddle.utils.layers_utils import map_structure

# From this rank's values for a batch, and the batch's size, to the values of each batch to count.
Join = Callable[[list[Any], int], list[list[Any]]]


def _is_alone() -> bool:
    return rank_and_size()[1] == 1


def _from_all(value: Any) -> list[Any]:
    values: list[Any] = []
    paddle.distributed.all_gather_object(values, value)
    return values


def in_parallel(network: Layer) -> Layer | None:
    """The wrapper to train through, if one is needed."""
    if _is_alone() or isinstance(network, paddle.DataParallel):
        return None
    return paddle.DataParallel(network)


def whole_state(optimizer: Any) -> Any:
    """A sharded optimizer's is collected on the first rank."""
    return getattr(optimizer, "whole_state_dict", optimizer.state_dict)()


def share_state(network: Layer) -> None:
    """Batch norm's statistics differ among ranks. The first one's are those that get saved."""
    if not _is_alone():
        world = paddle.distributed.init_parallel_env()
        paddle.distributed.parallel.share_state("fit", network, world)


def on_any(flag: bool) -> bool:
    """Also waits for all."""
    return flag if _is_alone() else any(_from_all(bool(flag)))


def join_for(loader: Any) -> Join | None:
    """Ranks that share out a loader's data all count each other's batches, and no sample twice."""
    sampler = getattr(loader, "batch_sampler", None)
    if not isinstance(sampler, DistributedBatchSampler) or not (
        sampler.nranks == rank_and_size()[1] > 1
    ):
        return None
    # The samples that even out the shares come last, unless they were shuffled in.
    left = sampler.total_size if sampler.shuffle else len(sampler.dataset)

    def join(values: list[Any], size: int) -> list[list[Any]]:
        nonlocal left
        batches = []
        for theirs, count in _from_all((values, size)):
            if kept := min(count, left):
                batches.append(_first_rows(theirs, count, kept))
            left -= kept
        return batches

    return join


def _first_rows(values: list[Any], count: int, kept: int) -> list[Any]:
    def cut(x: Any) -> Any:
        return (
            x[:kept] if isinstance(x, Tensor | np.ndarray) and list(x.shape[:1]) == [count] else x
        )

    return map_structure(cut, values) if kept < count else values

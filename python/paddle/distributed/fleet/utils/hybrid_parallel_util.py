"""Collectives over a model's gradients."""

from collections.abc import Iterable
from typing import Any

from paddle._C import Tensor
from paddle.distributed._averaging import MEGABYTE, Round
from paddle.distributed.collective import group_for


def fused_allreduce_gradients(parameter_list: Iterable[Tensor], hcg: Any) -> None:
    """Averages the gradients over all ranks, as a backward pass outside `no_sync` does."""
    op = "fused_allreduce_gradients"
    if (channel := group_for(op, None)._channel) is not None:
        Round(op, channel, dict.fromkeys(parameter_list), 128 * MEGABYTE, 0).finish()

"""Collectives over a model's gradients."""

from collections.abc import Iterable
from typing import Any

from paddle._C import Tensor
from paddle.distributed.collective import require_one_process


def fused_allreduce_gradients(parameter_list: Iterable[Tensor], hcg: Any) -> None:
    """Averages the gradients over the ranks, which leaves one rank's as they are."""
    require_one_process("fused_allreduce_gradients")

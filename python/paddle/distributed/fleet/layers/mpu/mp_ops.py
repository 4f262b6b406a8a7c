"""Differentiable collectives among the ranks that share a layer."""

from paddle._C import Tensor
from paddle.distributed.collective import Group, require_one_process
from paddle.distributed.communication import ReduceOp


def _c_identity(
    tensor: Tensor, group: Group | None = None, skip_c_identity_dynamic: bool = False
) -> Tensor:
    """The tensor, whose gradient is summed over the ranks."""
    require_one_process("_c_identity")
    return tensor


def _c_concat(tensor: Tensor, group: Group | None = None) -> Tensor:
    """The ranks' parts, joined along the last axis."""
    require_one_process("_c_concat")
    return tensor


def _c_split(tensor: Tensor, group: Group | None = None) -> Tensor:
    """This rank's part of the last axis."""
    require_one_process("_c_split")
    return tensor


def _mp_allreduce(
    tensor: Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    use_calc_stream: bool = True,
    use_model_parallel: bool = True,
    skip_c_identity_dynamic: bool = False,
) -> Tensor:
    """The tensor, reduced over the ranks."""
    require_one_process("_mp_allreduce")
    return tensor

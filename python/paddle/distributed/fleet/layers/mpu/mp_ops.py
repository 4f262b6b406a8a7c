"""Differentiable collectives among the ranks that share a layer, of which there is one."""

from paddle._C import Tensor
from paddle.distributed.collective import Group, require_whole
from paddle.distributed.communication import ReduceOp


def _c_identity(
    tensor: Tensor, group: Group | None = None, skip_c_identity_dynamic: bool = False
) -> Tensor:
    """The tensor, whose gradient is summed over the ranks."""
    require_whole("_c_identity", group)
    return tensor


def _c_concat(tensor: Tensor, group: Group | None = None) -> Tensor:
    """The ranks' parts, joined along the last axis."""
    require_whole("_c_concat", group)
    return tensor


def _c_split(tensor: Tensor, group: Group | None = None) -> Tensor:
    """This rank's part of the last axis."""
    require_whole("_c_split", group)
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
    require_whole("_mp_allreduce", group)
    return tensor

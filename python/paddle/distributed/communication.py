"""The collectives. With one rank, each is a copy from its input to its output, or nothing."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.autograd import no_grad
from paddle.distributed.collective import Group, require_one_process, require_rank_zero
from paddle.framework.dtype import dtype_name
from paddle.tensor._sizes import possibly
from paddle.tensor._support import require_choice, require_tensor


class ReduceOp:
    """How a reduction combines the values of the ranks."""

    SUM, MAX, MIN, PROD, AVG = range(5)


class Task:
    """A collective, which has ended by the time it returns."""

    def wait(self, timeout: Any = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


def _takes_part(op: str, group: Group | None, reduction: int = ReduceOp.SUM) -> bool:
    require_one_process(op)
    require_choice(op, "op", reduction, *range(5))
    return group is None or group.is_member()


def _only(op: str, argument: str, items: Sequence[Any] | None) -> Any:
    if items is None or len(items) != 1:
        found = None if items is None else len(items)
        raise invalid_argument(op, f"{argument} needs 1 item, one for each rank, but got {found}")
    return items[0]


def _deliver(op: str, target: Tensor | list[Tensor], source: Tensor) -> None:
    """Writes into a tensor, or makes a copy the one item of a list."""
    require_tensor(op, "what is sent", source)
    if isinstance(target, list):
        target[:] = [_C.clone(source.detach())]
        return
    require_tensor(op, "what receives", target)
    if target.dtype is not source.dtype or not possibly(target.size == source.size):
        raise invalid_argument(
            op,
            f"{dtype_name(source.dtype)} {list(source.shape)} does not fit into "
            f"{dtype_name(target.dtype)} {list(target.shape)}",
        )
    with no_grad():
        _C.assign_(target, _C.reshape(source, target.shape))


def all_reduce(
    tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task:
    """Replaces `tensor` with its reduction over the ranks."""
    _takes_part("all_reduce", group, op)
    require_tensor("all_reduce", "tensor", tensor)
    return Task()


def reduce(
    tensor: Tensor,
    dst: int,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Replaces `tensor` on rank `dst` with its reduction over the ranks."""
    _takes_part("reduce", group, op)
    require_tensor("reduce", "tensor", tensor)
    require_rank_zero("reduce", "dst", dst)
    return Task()


def broadcast(tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    """Gives every rank the `tensor` of rank `src`."""
    _takes_part("broadcast", group)
    require_tensor("broadcast", "tensor", tensor)
    require_rank_zero("broadcast", "src", src)
    return Task()


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """Gives every rank the objects of rank `src`."""
    _takes_part("broadcast_object_list", group)
    require_rank_zero("broadcast_object_list", "src", src)


def all_gather(
    tensor_list: list[Tensor] | Tensor,
    tensor: Tensor,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Fills `tensor_list` with the `tensor` of each rank."""
    if _takes_part("all_gather", group):
        _deliver("all_gather", tensor_list, tensor)
    return Task()


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Fills `object_list` with the `obj` of each rank."""
    if _takes_part("all_gather_object", group):
        object_list[:] = [copy.deepcopy(obj)]


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Fills `gather_list` on rank `dst` with the `tensor` of each rank."""
    require_rank_zero("gather", "dst", dst)
    if _takes_part("gather", group):
        _deliver("gather", [] if gather_list is None else gather_list, tensor)
    return Task()


def scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Writes into each rank's `tensor` its item of the `tensor_list` of rank `src`."""
    require_rank_zero("scatter", "src", src)
    if _takes_part("scatter", group):
        _deliver("scatter", tensor, _only("scatter", "tensor_list", tensor_list))
    return Task()


def scatter_object_list(
    out_object_list: list[Any],
    in_object_list: Sequence[Any] | None = None,
    src: int = 0,
    group: Group | None = None,
) -> None:
    """Leaves in each rank's `out_object_list` its item of the `in_object_list` of rank `src`."""
    op = "scatter_object_list"
    require_rank_zero(op, "src", src)
    if _takes_part(op, group):
        out_object_list[:] = [copy.deepcopy(_only(op, "in_object_list", in_object_list))]


def reduce_scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Writes into each rank's `tensor` the reduction of its items in all the lists."""
    if _takes_part("reduce_scatter", group, op):
        _deliver("reduce_scatter", tensor, _only("reduce_scatter", "tensor_list", tensor_list))
    return Task()


def alltoall(
    out_tensor_list: list[Tensor],
    in_tensor_list: Sequence[Tensor],
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Sends item i of the input to rank i, and fills the output with what each rank sent."""
    if _takes_part("alltoall", group):
        _deliver("alltoall", out_tensor_list, _only("alltoall", "in_tensor_list", in_tensor_list))
    return Task()


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """`alltoall` on the parts of two tensors along their first axis."""
    op = "alltoall_single"
    for sizes, tensor in ((in_split_sizes, in_tensor), (out_split_sizes, out_tensor)):
        if sizes and list(sizes) != (whole := list(tensor.shape[:1])):
            raise invalid_argument(op, f"one rank's split sizes are {whole}, but got {sizes}")
    if _takes_part(op, group):
        _deliver(op, out_tensor, in_tensor)
    return Task()


def barrier(group: Group | None = None) -> None:
    """Returns once every rank has come here."""
    _takes_part("barrier", group)


def wait(tensor: Tensor, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Returns once `tensor` has been computed."""
    require_tensor("wait", "tensor", tensor)
    if _C.current_capture() is None and tensor._device()[0] == "gpu":
        _C.gpu_synchronize()

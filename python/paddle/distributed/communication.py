"""The collectives on tensors. Every rank of the group makes the same calls, in the same order.

`src` and `dst` are ranks of the whole job. With `sync_op=False`, leave the tensors alone until the
task's `wait` has returned. A rank outside the group does nothing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.distributed._channel import channels
from paddle.distributed._engines import Call
from paddle.distributed._tasks import Task, wait_for_all
from paddle.distributed._transfers import exchanged, flattened, parts_like, settle, start
from paddle.distributed.collective import Group, group_for, position_in
from paddle.framework.dtype import dtype_name
from paddle.tensor._sizes import possibly
from paddle.tensor._support import require_choice, require_tensor


class ReduceOp:
    """How a reduction combines the values of the ranks."""

    SUM, MAX, MIN, PROD, AVG = range(5)


def _reduction(op: str, code: int, tensor: Tensor) -> str:
    require_choice(op, "op", code, *range(5))
    require_tensor(op, "tensor", tensor)
    name = ("sum", "max", "min", "prod", "avg")[code]
    if tensor.is_complex() and name not in ("sum", "avg"):
        raise invalid_argument(op, f"complex numbers have a SUM and an AVG, but no {name.upper()}")
    return name


def require_one_each(op: str, argument: str, items: Sequence[Any] | None, group: Group) -> Any:
    if items is None or len(items) != group.nranks:
        found = None if items is None else len(items)
        need = f"needs one item for each rank, so {group.nranks}"
        raise invalid_argument(op, f"{argument} {need}, but got {found}")
    return items


def _require_fit(op: str, source: Tensor, target: Tensor, ratio: tuple[int, int] = (1, 1)) -> None:
    """So many sources must have as many elements as so many targets."""
    require_tensor(op, "what is sent", source)
    require_tensor(op, "what receives", target)
    if target.dtype is not source.dtype or not possibly(
        source.size * ratio[0] == target.size * ratio[1]
    ):
        sent, room = (
            f"{f'{count} of ' if count > 1 else ''}{dtype_name(x.dtype)} {list(x.shape)}"
            for x, count in zip((source, target), ratio, strict=True)
        )
        raise invalid_argument(op, f"{sent} does not fit into {room}")


def _joined(op: str, items: Sequence[Tensor] | Tensor | None, each: Tensor, group: Group) -> Tensor:
    """One tensor with a part like `each` for every rank."""
    if isinstance(items, Tensor):
        _require_fit(op, items, each, (1, group.nranks))
        return items
    for item in (items := require_one_each(op, "tensor_list", items, group)):
        _require_fit(op, item, each)
    return flattened(items)


def _in_place(call: Call, tensor: Tensor, group: Group, sync_op: bool) -> Task:
    return settle(start(group._channel, call, tensor, tensor), sync_op)


def all_reduce(
    tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task:
    """Replaces `tensor` with its reduction over the ranks."""
    call = Call("all_reduce", "all_reduce", 0, _reduction("all_reduce", op, tensor))
    return _in_place(call, tensor, group_for("all_reduce", group), sync_op)


def reduce(
    tensor: Tensor,
    dst: int,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Replaces `tensor` on rank `dst` with its reduction over the ranks."""
    reduction = _reduction("reduce", op, tensor)
    if not (group := group_for("reduce", group)).is_member():
        return Task()
    call = Call("reduce", "reduce", position_in("reduce", group, "dst", dst), reduction)
    return _in_place(call, tensor, group, sync_op)


def broadcast(tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    """Gives every rank the `tensor` of rank `src`."""
    op = "broadcast"
    require_tensor(op, "tensor", tensor)
    if not (group := group_for(op, group)).is_member():
        return Task()
    return _in_place(Call(op, op, position_in(op, group, "src", src)), tensor, group, sync_op)


def _into_list(
    call: Call, source: Tensor, into: list[Tensor], forms: Sequence[Tensor], group: Group
) -> Task:
    """Writes into the list's own tensors if they are like `forms`. Otherwise it gets new ones."""
    whole = _C.full([sum(x.size for x in forms)], 0, source.dtype, source)
    is_one_each = len(into) == len(set(map(id, into))) == len(forms)
    if not (is_one_each and all(map(_is_like, into, forms))):
        task = start(group._channel, call, source, whole)
        into[:] = parts_like(whole, forms)
        return task
    homes = [x.detach() for x in into]

    def hand_out() -> None:
        for home, part in zip(homes, parts_like(whole, homes), strict=True):
            _C.assign_(home, part)

    return start(group._channel, call, source, whole, hand_out)


def _is_like(x: Any, form: Tensor) -> bool:
    return isinstance(x, Tensor) and (x.dtype, x.shape) == (form.dtype, form.shape)


def _gather(call: Call, into: Any, tensor: Tensor, group: Group, sync_op: bool) -> Task:
    require_tensor(call.op, "tensor", tensor)
    if not isinstance(into, list):
        _require_fit(call.op, tensor, into, (group.nranks, 1))
        return settle(start(group._channel, call, tensor, into), sync_op)
    return settle(_into_list(call, tensor, into, [tensor] * group.nranks, group), sync_op)


def all_gather(
    tensor_list: list[Tensor] | Tensor,
    tensor: Tensor,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Fills `tensor_list` with the `tensor` of each rank. A tensor takes them one after another."""
    op = "all_gather"
    if not (group := group_for(op, group)).is_member():
        return Task()
    return _gather(Call(op, op), tensor_list, tensor, group, sync_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Fills `gather_list` on rank `dst` with the `tensor` of each rank."""
    op = "gather"
    require_tensor(op, "tensor", tensor)
    if not (group := group_for(op, group)).is_member():
        return Task()
    call = Call(op, op, position_in(op, group, "dst", dst))
    if group.rank == call.peer:
        return _gather(call, [] if gather_list is None else gather_list, tensor, group, sync_op)
    return settle(start(group._channel, call, tensor, _nothing_like(tensor)), sync_op)


def _nothing_like(tensor: Tensor) -> Tensor:
    return _C.full([0], 0, tensor.dtype, tensor)


def scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Writes into each rank's `tensor` its item of the `tensor_list` of rank `src`."""
    op = "scatter"
    require_tensor(op, "tensor", tensor)
    if not (group := group_for(op, group)).is_member():
        return Task()
    call = Call(op, op, position_in(op, group, "src", src))
    is_root = group.rank == call.peer
    source = _joined(op, tensor_list, tensor, group) if is_root else _nothing_like(tensor)
    return settle(start(group._channel, call, source, tensor), sync_op)


def reduce_scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Writes into each rank's `tensor` the reduction of its items in all the lists."""
    name = "reduce_scatter"
    call = Call(name, name, 0, _reduction(name, op, tensor))
    if not (group := group_for(name, group)).is_member():
        return Task()
    source = _joined(name, tensor_list, tensor, group)
    return settle(start(group._channel, call, source, tensor), sync_op)


def alltoall(
    out_tensor_list: list[Tensor],
    in_tensor_list: Sequence[Tensor],
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Sends item i of the input to rank i, and fills the output with what each rank sent.

    Those have the shapes of the output's items if it has one for each rank, or else the input's.
    """
    op = "alltoall"
    if not (group := group_for(op, group)).is_member():
        return Task()
    for item in require_one_each(op, "in_tensor_list", in_tensor_list, group):
        require_tensor(op, "each item", item)
        if item.dtype is not in_tensor_list[0].dtype:
            raise invalid_argument(op, "the items of in_tensor_list must have one dtype")
    forms = list(out_tensor_list if len(out_tensor_list) == group.nranks > 1 else in_tensor_list)
    for form in forms:
        _require_fit(op, in_tensor_list[0], form, (0, 0))
    call = Call(op, op, counts=[x.size for x in (*in_tensor_list, *forms)])
    task = _into_list(call, flattened(in_tensor_list), out_tensor_list, forms, group)
    return settle(task, sync_op)


def _split_counts(op: str, tensor: Tensor, sizes: Sequence[int] | None, ranks: int) -> list[int]:
    rows = tensor.shape[0] if tensor.ndim else 1
    sizes = list(sizes or [rows // ranks] * ranks)
    is_negative = any(isinstance(size, int) and size < 0 for size in sizes)
    if len(sizes) != ranks or is_negative or not possibly(sum(sizes) == rows):
        raise invalid_argument(op, f"{rows} rows do not split among {ranks} ranks as {sizes}")
    return [size * math.prod(tensor.shape[1:]) for size in sizes]


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """`alltoall` on the parts of two tensors along their first axis; by default, equal ones."""
    op = "alltoall_single"
    if not (group := group_for(op, group)).is_member():
        return Task()
    # Among several ranks, only the dtypes need match.
    _require_fit(op, in_tensor, out_tensor, (1, 1) if group.nranks == 1 else (0, 0))
    counts = _split_counts(op, in_tensor, in_split_sizes, group.nranks)
    counts += _split_counts(op, out_tensor, out_split_sizes, group.nranks)
    call = Call(op, "alltoall", counts=counts)
    return settle(start(group._channel, call, in_tensor, out_tensor), sync_op)


def barrier(group: Group | None = None) -> None:
    """Returns once every rank has come here."""
    op = "barrier"
    if (channel := group_for(op, group)._channel) is None:
        return
    if _C.current_capture():
        exchanged(channel, Call(op, op), _C.full((), 0, "int32", "cpu"), ())
    else:
        channels[channel].barrier(op).wait()


def wait(tensor: Tensor, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Returns once `tensor` has been computed, and every transfer under way has ended."""
    require_tensor("wait", "tensor", tensor)
    if _C.current_capture() is None:
        wait_for_all()
        if tensor._device()[0] == "gpu":
            _C.gpu_synchronize()

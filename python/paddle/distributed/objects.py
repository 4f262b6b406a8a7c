"""The collectives on Python objects. They travel as pickles, so ranks must trust each other."""

from __future__ import annotations

import copy
import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.distributed._engines import Call
from paddle.distributed._transfers import start
from paddle.distributed.collective import Group, group_for, position_in
from paddle.distributed.communication import require_one_each
from paddle.distributed.messages import transmit


def _group(op: str, group: Group | None) -> Group:
    group = group_for(op, group)
    if group.nranks > 1 and _C.current_capture():
        raise _C.CaptureError(f"{op}: a program cannot exchange Python objects")
    return group


def _packed(pickles: Sequence[bytes], size: int) -> Tensor:
    """Each is padded to the size. A pickle says where it ends."""
    data = b"".join(one.ljust(size) for one in pickles)
    return _C.from_numpy(np.frombuffer(data, np.uint8), "cpu")


def _exchange(call: Call, group: Group, sent: Sequence[Any], arriving: int) -> list[Any]:
    pickles = [pickle.dumps(item) for item in sent]
    longest = _C.full((), max(map(len, pickles), default=0), "int64", "cpu")
    start(group._channel, Call(call.op, "all_reduce", 0, "max"), longest, longest).wait()
    size = int(longest)
    if call.kind == "broadcast":
        source = target = _packed(pickles or [b""], size)
    else:
        source, target = _packed(pickles, size), _C.full([arriving * size], 0, "uint8", "cpu")
    start(group._channel, call, source, target).wait()
    return [pickle.loads(row.data) for row in target.numpy().reshape(arriving, size)]


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Fills `object_list` with the `obj` of each rank."""
    op = "all_gather_object"
    if (group := _group(op, group)).nranks > 1:
        object_list[:] = _exchange(Call(op, "all_gather"), group, [obj], group.nranks)
    elif group.is_member():
        object_list[:] = [copy.deepcopy(obj)]


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """Gives every rank the objects of rank `src`."""
    op = "broadcast_object_list"
    if not (group := _group(op, group)).is_member():
        return
    call = Call(op, "broadcast", position_in(op, group, "src", src))
    if group.rank != call.peer:
        (object_list[:],) = _exchange(call, group, [], 1)
    elif group.nranks > 1:
        _exchange(call, group, [object_list], 1)


def scatter_object_list(
    out_object_list: list[Any],
    in_object_list: Sequence[Any] | None = None,
    src: int = 0,
    group: Group | None = None,
) -> None:
    """Leaves in each rank's `out_object_list` its item of the `in_object_list` of rank `src`."""
    op = "scatter_object_list"
    if not (group := _group(op, group)).is_member():
        return
    call = Call(op, "scatter", position_in(op, group, "src", src))
    is_root = group.rank == call.peer
    sent = require_one_each(op, "in_object_list", in_object_list, group) if is_root else []
    is_alone = group.nranks == 1
    out_object_list[:] = copy.deepcopy(sent) if is_alone else _exchange(call, group, sent, 1)


def _peer(op: str, group: Group, rank: int | None, in_group: int | None) -> int:
    if rank is not None and in_group is not None:
        raise invalid_argument(op, "takes a rank of the job or one of the group, but got both")
    if in_group is not None and not 0 <= in_group < group.nranks:
        raise invalid_argument(op, f"the group has {group.nranks} ranks, and none is {in_group}")
    return (rank or 0) if in_group is None else group.ranks[in_group]


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Group | None = None,
    dst_in_group: int | None = None,
) -> None:
    """Sends the objects to one rank, which calls `recv_object_list`."""
    op = "send_object_list"
    if (group := _group(op, group)).is_member():
        peer, data = _peer(op, group, dst, dst_in_group), _packed([pickle.dumps(object_list)], 0)
        for tensor in (_C.full((), data.size, "int64", "cpu"), data):
            transmit(op, [("send", tensor, peer)], group, True)


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group | None = None,
    src_in_group: int | None = None,
) -> None:
    """Fills `object_list` with the objects that one rank sends."""
    op = "recv_object_list"
    if (group := _group(op, group)).is_member():
        peer, size = _peer(op, group, src, src_in_group), _C.full((), 0, "int64", "cpu")
        transmit(op, [("recv", size, peer)], group, True)
        data = _C.full([int(size)], 0, "uint8", "cpu")
        transmit(op, [("recv", data, peer)], group, True)
        object_list[:] = pickle.loads(data.numpy().data)

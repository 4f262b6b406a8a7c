"""Tensors from one rank to another. Between two ranks they arrive in the order of sending."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.distributed._channel import channels
from paddle.distributed._engines import Call
from paddle.distributed._tasks import Task
from paddle.distributed._transfers import exchanged, settle
from paddle.distributed.collective import Group, group_for, position_in
from paddle.tensor._support import require_tensor

Message = tuple[str, Tensor, Any]  # "send" or "recv", the tensor, and the other rank.


def transmit(op: str, messages: Sequence[Message], group: Group | None, sync_op: bool) -> Task:
    if not (group := group_for(op, group)).is_member():
        return Task()
    calls = []
    for kind, tensor, rank in messages:
        require_tensor(op, "tensor", tensor)
        peer = position_in(op, group, "dst" if kind == "send" else "src", rank)
        if peer == group.rank and (sync_op or group._channel is None):
            raise invalid_argument(op, f"needs another rank, but got its own, {rank}")
        calls.append((Call(op, kind, peer), tensor))
    assert group._channel is not None
    if not _C.current_capture():
        return settle(channels[group._channel].start_messages(op, calls), sync_op)
    if not sync_op:
        raise _C.CaptureError(f"{op}: a program cannot leave a message under way")
    for call, tensor in calls:
        if call.kind == "send":
            exchanged(group._channel, call, tensor.detach(), (0,))
        else:
            received = exchanged(group._channel, call, tensor.detach(), tensor.shape)
            _C.assign_(tensor.detach(), received)
    return Task()


def send(tensor: Tensor, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    """Sends `tensor` to rank `dst`. It may wait until that rank calls `recv`."""
    return transmit("send", [("send", tensor, dst)], group, sync_op)


def recv(tensor: Tensor, src: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    """Writes into `tensor` what rank `src` sends, which must have its size and dtype."""
    return transmit("recv", [("recv", tensor, src)], group, sync_op)


def isend(tensor: Tensor, dst: int, group: Group | None = None) -> Task:
    """`send` without waiting."""
    return send(tensor, dst, group, False)


def irecv(tensor: Tensor, src: int | None = None, group: Group | None = None) -> Task:
    """`recv` without waiting."""
    return transmit("recv", [("recv", tensor, src)], group, False)


class P2POp:
    """A call of `isend` or `irecv`, for `batch_isend_irecv` to make."""

    def __init__(
        self, op: Callable[..., Task], tensor: Tensor, peer: int, group: Group | None = None
    ) -> None:
        if op not in (isend, irecv):
            raise RuntimeError(f"P2POp: op must be isend or irecv, but got {op!r}")
        self.op, self.tensor, self.peer, self.group = op, tensor, peer, group_for("P2POp", group)


def batch_isend_irecv(p2p_op_list: list[P2POp]) -> list[Task]:
    """Starts the messages of one group together, so that their order cannot deadlock."""
    op = "batch_isend_irecv"
    if not p2p_op_list or not all(isinstance(item, P2POp) for item in p2p_op_list):
        raise RuntimeError(f"{op}: needs a list of P2POp, but got {p2p_op_list!r}")
    if len({item.group.id for item in p2p_op_list}) > 1:
        raise RuntimeError(f"{op}: the messages must be in one group")
    messages = [("send" if x.op is isend else "recv", x.tensor, x.peer) for x in p2p_op_list]
    return [transmit(op, messages, p2p_op_list[0].group, False)] * len(messages)

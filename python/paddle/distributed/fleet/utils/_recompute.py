"""Trading time for memory: a function's activations are dropped, and made again in backward."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.autograd import backward_mode, enable_grad, no_grad
from paddle.nn.layer.layers import Layer
from paddle.tensor._support import INEXACT
from paddle.utils.layers_utils import flatten, pack_sequence_as


def _tensors(structure: Any) -> list[Tensor]:
    return [leaf for leaf in flatten(structure) if isinstance(leaf, Tensor)]


def _replace(structure: Any, tensors: Sequence[Any], old: Callable[[Any], bool]) -> Any:
    rest = iter(tensors)
    return pack_sequence_as(structure, [next(rest) if old(x) else x for x in flatten(structure)])


def _is_tensor(value: Any) -> bool:
    return isinstance(value, Tensor)


def _is_differentiable(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype in INEXACT


def _state_of(layer: Layer | None) -> list[Tensor]:
    """What a forward pass may update: buffers, and the parameters of batch norm's statistics."""
    if layer is None:
        return []
    norms = [part for part in layer.sublayers(True) if part._prefers_float32]
    return layer.buffers() + [x for norm in norms for x in norm.parameters() if x.stop_gradient]


class _Replay:
    """The node on the tape. It holds what makes a second run equal to the first."""

    def __init__(self, function: Callable[..., Any], call: Any, keeps_draws: bool) -> None:
        self.function = function
        inputs = _tensors(call)
        self.wanted = [not x.stop_gradient for x in inputs]
        self.hollow_call = _replace(call, [_Replay] * len(inputs), _is_tensor)
        self.rng_state = _C.get_rng_state() if keeps_draws else None
        self.autocast = _C.get_autocast()
        owner = getattr(function, "__self__", function)
        self.layer = owner if isinstance(owner, Layer) else None
        # Parameters inside the function need gradients even if no argument does. The known ones
        # are inputs too, so that `paddle.grad` cannot pass this node by without a word.
        self.anchors = [_C.full((), 0, "float32", "cpu").requires_grad_()]
        self.anchors += self.layer.parameters() if self.layer is not None else []

    @contextlib.contextmanager
    def _as_before(self) -> Iterator[None]:
        with contextlib.ExitStack() as later, enable_grad():
            later.callback(_C.set_autocast, *_C.get_autocast())
            _C.set_autocast(*self.autocast)
            if self.rng_state is not None:
                later.callback(_C.set_rng_state, *_C.get_rng_state())
                _C.set_rng_state(*self.rng_state)
            yield

    def __call__(self, grads: list[Tensor | None], saved: Sequence[Any]) -> list[Tensor | None]:
        if backward_mode.calls.in_grad:
            raise RuntimeError("recompute: its gradients come from backward(), not paddle.grad")
        leaves = [x.detach().requires_grad_(on) for x, on in zip(saved, self.wanted, strict=True)]
        args, kwargs = _replace(self.hollow_call, leaves, lambda x: x is _Replay)
        before = [(x, x.inplace_version, _C.clone(x.detach())) for x in _state_of(self.layer)]
        with self._as_before():
            result = self.function(*args, **kwargs)
        outputs = filter(_is_differentiable, flatten(result))
        pairs = zip(outputs, grads, strict=True)
        if live := [(y, grad) for y, grad in pairs if grad is not None and not y.stop_gradient]:
            # The history of a tensor that the function closes over is needed again later.
            backward_mode.run([y for y, _ in live], [grad for _, grad in live], True)
        for buffer, version, value in before:  # Batch norm must count the batch once.
            if buffer.inplace_version != version:
                _C.assign_(buffer.detach(), value)
        return [leaf.grad for leaf in leaves] + [None] * len(self.anchors)


def recompute(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`function(*args, **kwargs)`, keeping only its arguments for the backward pass.

    The second run repeats the first's random draws, unless `preserve_rng_state=False`.
    """
    keeps_draws = kwargs.pop("preserve_rng_state", True)
    kwargs.pop("use_reentrant", None)
    if not _C.is_grad_enabled() or _C.current_capture() is not None:
        return function(*args, **kwargs)
    call = [list(args), kwargs]
    replay, inputs = _Replay(function, call, keeps_draws), _tensors(call)
    versions = [x.inplace_version for x in inputs]
    with no_grad():
        result = function(*args, **kwargs)
    if versions != [x.inplace_version for x in inputs]:
        raise RuntimeError("recompute: the function overwrote an argument, so it cannot run again")
    outputs = list(filter(_is_differentiable, flatten(result)))
    recorded = _C.record_function("recompute", inputs + replay.anchors, outputs, inputs, replay)
    return _replace(result, recorded, _is_differentiable)

"""Functions whose gradient is written in Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._lists import as_list
from paddle.autograd.grad_mode import no_grad
from paddle.framework.dtype import COMPLEXES, FLOATS

Gradients = list[Tensor | None]


class PyLayerContext:
    """Carries what `forward` leaves for `backward`. Any attribute may be set on it."""

    _saved: Sequence[Any] = ()
    _non_differentiable: Sequence[Tensor] = ()
    _materialize_grads = True

    def save_for_backward(self, *tensors: Any) -> None:
        """Keeps tensors until backward has run, which raises if one was overwritten."""
        self._saved = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given."""
        return tuple(self._saved)

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """These outputs get no history."""
        self._non_differentiable = args

    def mark_not_inplace(self, *args: Tensor) -> None:
        """Has no effect: an input returned by `forward` keeps its history unless overwritten."""

    def set_materialize_grads(self, value: bool) -> None:
        """Whether an unused output gives `backward` zeros, which is the default, or None."""
        self._materialize_grads = value


def _tensors_in(value: Any) -> list[Tensor]:
    """The tensors of an argument or result: itself, or the items of a list."""
    return [item for item in as_list(value) if isinstance(item, Tensor)]


def _flatten(values: Sequence[Any]) -> list[Tensor]:
    return [tensor for value in values for tensor in _tensors_in(value)]


def _layout(values: Sequence[Any]) -> Callable[[Sequence[Any]], list[Any]]:
    """The inverse of `_flatten(values)`, as a function that keeps none of the tensors alive."""

    def hollow(item: Any) -> Any:
        return Tensor if isinstance(item, Tensor) else item

    def rebuild(value: Any, change: Callable[[Any], Any]) -> Any:
        if not isinstance(value, (list, tuple)):
            return change(value)
        return getattr(type(value), "_make", type(value))([change(item) for item in value])

    frame = [rebuild(value, hollow) for value in values]

    def fill(tensors: Sequence[Any]) -> list[Any]:
        rest = iter(tensors)
        return [rebuild(v, lambda item: next(rest) if item is Tensor else item) for v in frame]

    return fill


def _runnable(method: Callable[..., Any]) -> Callable[..., Any]:
    if _C.current_capture() is None:
        return method
    from paddle.jit._rewrite import convert

    return convert(method)


class PyLayer:
    """Subclass it with static methods `forward(ctx, ...)` and `backward(ctx, *grads)`, then
    call `apply`.

    `backward` gets a gradient for each tensor result of `forward`, and returns one for each
    tensor argument. A list of tensors counts as one, whose gradient is a list.
    """

    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: Any, *args: Any) -> Any:
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        ctx = PyLayerContext()
        versions = {id(x): x.inplace_version for x in _flatten([*args, *kwargs.values()])}
        with no_grad():
            result = _runnable(cls.forward)(ctx, *args, **kwargs)
        results = result if isinstance(result, (list, tuple)) else [result]
        outputs = _flatten(results)
        if not outputs:
            raise invalid_argument(cls.__name__, f"forward returned no tensor, but {result!r}")
        arguments = [*args, *kwargs.values()]
        inputs = _flatten(arguments)
        if not _C.is_grad_enabled() or all(x.stop_gradient for x in inputs):
            return result

        node = _Node(cls, ctx, arguments, results)
        saved = _flatten(ctx._saved)
        ctx._saved = ctx._non_differentiable = ()  # From here on the tape owns them.
        tracked = [outputs[i] for i in node.tracked]
        recorded = _C.record_function(cls.__name__, inputs, tracked, saved, node)
        for output, traced in zip(tracked, recorded, strict=True):
            # An input that was overwritten now holds the result, so it needs the result's history.
            was_written = versions.get(id(output), output.inplace_version) != output.inplace_version
            if was_written and (output.stop_gradient or not output.is_leaf):
                _C.record_write(output, traced)
        outputs = [output.detach() for output in outputs]
        for i, output in zip(node.tracked, recorded, strict=True):
            outputs[i] = output
        filled = _layout(results)(outputs)
        if results is not result:
            return filled[0]
        return getattr(type(result), "_make", type(result))(filled)


class _Node:
    """Translates between the tape's flat lists of gradients and the layer's `backward`."""

    def __init__(
        self,
        layer: type[PyLayer],
        ctx: PyLayerContext,
        arguments: list[Any],
        results: Sequence[Any],
    ) -> None:
        self.layer, self.ctx = layer, ctx
        outputs = _flatten(results)
        self.tracked = [
            i
            for i, output in enumerate(outputs)
            if output.dtype in FLOATS | COMPLEXES
            and not any(output is marked for marked in ctx._non_differentiable)
        ]
        self.output_types = [
            (output.shape, output.dtype, output._device()[0]) for output in outputs
        ]
        self.group_grads = _layout([result for result in results if _tensors_in(result)])
        self.group_saved = _layout(ctx._saved)
        self.saved_flags = [x.stop_gradient for x in _flatten(ctx._saved)]
        groups = [_tensors_in(argument) for argument in arguments]
        self.wanted = [[not x.stop_gradient for x in group] for group in groups if group]

    def __call__(self, grads: Gradients, saved: Sequence[Any]) -> Gradients:
        arrived = dict(zip(self.tracked, grads, strict=True))
        grads = [arrived.get(i) for i in range(len(self.output_types))]
        if self.ctx._materialize_grads:
            grads = [
                _C.full(shape, 0, dtype, device) if grad is None else grad
                for grad, (shape, dtype, device) in zip(grads, self.output_types, strict=True)
            ]
        # Layers that recompute their forward pass read which saved tensors needed a gradient.
        self.ctx._saved = self.group_saved(
            [
                x.detach().requires_grad_() if x.stop_gradient and not stopped else x
                for x, stopped in zip(saved, self.saved_flags, strict=True)
            ]
        )
        try:
            return self._per_input(self._backward(self.group_grads(grads)))
        finally:
            self.ctx._saved = ()

    def _backward(self, grads: list[Any]) -> Any:
        if _C.current_capture() is None:
            return self.layer.backward(self.ctx, *grads)
        from paddle.jit._observe import isolated

        # A capture traces it along with `forward`, whether or not a gradient is ever asked for.
        with isolated():
            return _runnable(self.layer.backward)(self.ctx, *grads)

    def _per_input(self, result: Any) -> Gradients:
        groups = as_list(result)
        if len(self.wanted) == 1 and len(groups) == len(self.wanted[0]) > 1:
            groups = [groups]
        # Trailing arguments that need no gradient may be left out.
        if len(groups) > len(self.wanted) or any(map(any, self.wanted[len(groups) :])):
            raise self._miscount(len(groups), f"{len(self.wanted)} tensor arguments")
        groups += [None] * (len(self.wanted) - len(groups))
        flat: Gradients = []
        for group, wanted in zip(groups, self.wanted, strict=True):
            if not isinstance(group, (list, tuple)):
                group = [None] * len(wanted) if group is None else [group]
            if len(group) != len(wanted):
                raise self._miscount(len(group), f"a list of {len(wanted)} tensors")
            flat += [grad if needed else None for grad, needed in zip(group, wanted, strict=True)]
        return flat

    def _miscount(self, count: int, need: str) -> ValueError:
        return invalid_argument(
            self.layer.__name__, f"backward returned {count} gradients for {need}"
        )

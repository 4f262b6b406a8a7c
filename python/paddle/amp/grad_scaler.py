"""Loss scaling, which keeps small float16 gradients from becoming zero."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.amp.auto_cast import auto_cast
from paddle.autograd.row_gradients import stored_values
from paddle.framework import _mode
from paddle.framework.dtype import float32, int64
from paddle.optimizer.optimizer import Group, Optimizer
from paddle.tensor._sizes import surely
from paddle.tensor._support import require_tensor, widened

# The scale and its inverse must both stay finite.
_SMALLEST_SCALE, _LARGEST_SCALE = 2.0**-126, 2.0**127
# Each setting's rule, and how to say it.
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "init_loss_scaling": (lambda value: 0 < value < math.inf, "positive"),
    "incr_ratio": (lambda value: value > 1, "above 1"),
    "decr_ratio": (lambda value: 0 < value < 1, "between 0 and 1"),
    "incr_every_n_steps": (lambda value: value >= 1, "at least 1"),
    "decr_every_n_nan_or_inf": (lambda value: value >= 1, "at least 1"),
}
_SAVED = (*list(_RULES)[1:], "use_dynamic_loss_scaling")


class GradScaler:
    """Multiplies the loss, divides the gradients again, and skips a step that overflowed.

    The scale grows after `incr_every_n_steps` good steps in a row, and shrinks after
    `decr_every_n_nan_or_inf` bad ones. A static program uses `scale` and `minimize`.
    """

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 65536.0,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        self._enable = bool(enable)
        self._use_dynamic_loss_scaling = self._enable and use_dynamic_loss_scaling
        # The state is in tensors, so that a whole training step can be captured.
        with _mode.dynamic_mode():
            self._scale, self._found_inf = _C.full([1], 1, float32), _C.full((), False, "bool")
            self._incr_count, self._decr_count = _C.full((), 0, int64), _C.full((), 0, int64)
        self.set_init_loss_scaling(init_loss_scaling if enable else 1.0)
        self.set_incr_ratio(incr_ratio)
        self.set_decr_ratio(decr_ratio)
        self.set_incr_every_n_steps(incr_every_n_steps)
        self.set_decr_every_n_nan_or_inf(decr_every_n_nan_or_inf)
        # Since the last update: whether each unscaled optimizer overflowed, and which stepped.
        self._overflows: dict[Optimizer, Tensor] = {}
        self._stepped: list[Optimizer] = []

    def scale(self, var: Tensor) -> Tensor:
        """`var` times the scale, in at least float32."""
        require_tensor("scale", "var", var)
        if not self._enable:
            return var
        if _mode.state.is_static:
            _static().declare_state(self, var)
        with auto_cast(False):
            return widened(var) * _C.clone(_C.transfer(self._scale[0], var))

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divides the gradients by the scale now, so that they can be read or clipped."""
        if not self._enable:
            return
        if _mode.state.is_static:
            raise RuntimeError("GradScaler: a static program is trained by scaler.minimize")
        if optimizer in self._overflows:
            raise RuntimeError("unscale_: these gradients were unscaled since the last update()")
        params = [param for param in optimizer._all_params() if not param.stop_gradient]
        self._overflows[optimizer] = self._divide(map(stored_values, params))

    def _divide(self, grads: Iterable[Tensor | None]) -> Tensor:
        """Unscales in place, and tells whether any of the gradients is not finite."""
        with auto_cast(False):
            inverse = 1 / self._scale[0]
            # A mean is finite just when all its terms are, and it takes one pass.
            means = [inverse]
            for grad in grads:
                if grad is None or surely(grad.size == 0):
                    continue
                factor = _C.transfer(inverse, grad)
                if (wide := widened(grad)) is grad:
                    _C.multiply_(grad, factor)
                else:  # The factor itself may be too small for float16.
                    _C.assign_(grad, wide * factor)
                means.append(_C.transfer(_C.cast(_C.mean(grad, (), False), float32), inverse))
            return ~_C.isfinite(_C.stack(means, 0)).all()

    def _unless_overflowed(self, optimizer: Optimizer, action: Callable[[], Any]) -> Any:
        if not self._enable:
            return action()
        if optimizer in self._stepped:
            raise RuntimeError("step: this optimizer has stepped since the last update()")
        if optimizer not in self._overflows:
            self.unscale_(optimizer)
        self._stepped.append(optimizer)
        with auto_cast(False):
            if _C.is_captured(overflowed := self._overflows[optimizer]):
                return step_and_undo(overflowed, optimizer, _activated(optimizer), action)
            return None if overflowed else action()

    def step(self, optimizer: Optimizer) -> None:
        """`optimizer.step()` on unscaled gradients, if all are finite. `update` follows it."""
        self._unless_overflowed(optimizer, optimizer.step)
        if not self._use_dynamic_loss_scaling:  # A fixed scale needs no call of `update`.
            self._overflows.pop(optimizer, None)
            self._stepped.clear()

    def minimize(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Like `step` and then `update`, through `optimizer.minimize(*args, **kwargs)`."""
        if self._enable and _mode.state.is_static:
            return _static().minimize(self, optimizer, *args, **kwargs)
        result = self._unless_overflowed(optimizer, lambda: optimizer.minimize(*args, **kwargs))
        self.update()
        return result or (None, None)

    def update(self) -> None:
        """Adjusts the scale to the steps that were taken since the last call."""
        overflows = list(self._overflows.values())
        self._overflows.clear()
        self._stepped.clear()
        self._adjust(overflows)

    def _adjust(self, overflows: list[Tensor]) -> None:
        if not (overflows and self._use_dynamic_loss_scaling):
            return
        with auto_cast(False):
            overflowed = _C.assign_(self._found_inf, _C.stack(overflows, 0).any())
            good = _C.where(overflowed, 0, self._incr_count + 1)
            bad = _C.where(overflowed, self._decr_count + 1, 0)
            grows, shrinks = good >= self._incr_every_n_steps, bad >= self._decr_every_n_nan_or_inf
            scale = _C.where(grows, self._scale * self._incr_ratio, self._scale)
            scale = _C.where(shrinks, scale * self._decr_ratio, scale)
            _C.assign_(self._scale, scale.clip(_SMALLEST_SCALE, _LARGEST_SCALE))
            _C.assign_(self._incr_count, _C.where(grows, 0, good))
            _C.assign_(self._decr_count, _C.where(shrinks, 0, bad))

    @property
    def _cache_founf_inf(self) -> Tensor:
        """Whether the last update saw an overflow. Trainers read it under this spelling."""
        return self._found_inf

    # Settings

    def _checked(self, name: str, value: Any) -> Any:
        holds, need = _RULES[name]
        if self._enable and not holds(value):
            raise AssertionError(f"GradScaler: {name} must be {need}, but got {value}")
        return value

    def is_enable(self) -> bool:
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        return self._use_dynamic_loss_scaling

    def get_init_loss_scaling(self) -> float:
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Also restarts the scale from that value."""
        self._init_loss_scaling = self._checked("init_loss_scaling", new_init_loss_scaling)
        _write(self._scale, new_init_loss_scaling)

    def get_incr_ratio(self) -> float:
        return self._incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        self._incr_ratio = self._checked("incr_ratio", new_incr_ratio)

    def get_decr_ratio(self) -> float:
        return self._decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        self._decr_ratio = self._checked("decr_ratio", new_decr_ratio)

    def get_incr_every_n_steps(self) -> int:
        return self._incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        self._incr_every_n_steps = self._checked("incr_every_n_steps", new_incr_every_n_steps)

    def get_decr_every_n_nan_or_inf(self) -> int:
        return self._decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        name = "decr_every_n_nan_or_inf"
        self._decr_every_n_nan_or_inf = self._checked(name, new_decr_every_n_nan_or_inf)

    def state_dict(self) -> dict[str, Any]:
        """The scale, the settings and the counts; nothing if it is disabled."""
        if not self._enable:
            return {}
        return {
            "scale": _read(self._scale),
            **{name: getattr(self, f"_{name}") for name in _SAVED},
            "incr_count": _read(self._incr_count).item(),
            "decr_count": _read(self._decr_count).item(),
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continues from a `state_dict`, or raises and changes nothing."""
        if not self._enable:
            return
        if missing := sorted(self.state_dict().keys() - state_dict.keys()):
            raise RuntimeError(f"load_state_dict: {missing} are missing; was that scaler disabled?")
        state = {name: np.asarray(state_dict[name]).item() for name in self.state_dict()}
        counts = [int(state["incr_count"]), int(state["decr_count"])]
        for name in _RULES:
            self._checked(name, state.get(name, state["scale"]))
        vars(self).update({f"_{name}": state[name] for name in _SAVED})
        self.set_init_loss_scaling(state["scale"])
        for tensor, count in zip((self._incr_count, self._decr_count), counts, strict=True):
            _write(tensor, count)

    set_state_dict = load_state_dict


def _static() -> Any:
    from paddle.static import loss_scaling

    return loss_scaling


def _read(state: Tensor) -> np.ndarray:
    """In a static program, the state is persistable, and its value is in the scope."""
    with _mode.dynamic_mode():
        return (state.get_value() if state.persistable else state).numpy()


def _write(state: Tensor, value: float) -> None:
    with _mode.dynamic_mode():
        state.set_value(_C.full(state.shape, value, state.dtype, state))


def _activated(optimizer: Optimizer) -> list[Tensor]:
    """The parameters that a step will update, which from now on have their state."""
    params = []
    for group in optimizer._groups:
        twin = Group(group.params, group.options)
        optimizer._activate(twin, [not p.stop_gradient and p.grad is not None for p in twin.params])
        params += twin.active
    return params


def step_and_undo(
    overflowed: Tensor, optimizer: Optimizer, params: list[Tensor], action: Callable[[], Any]
) -> Any:
    """A captured step is always taken, and what it wrote is put back after an overflow."""
    written = [x.detach() for p in params for x in (p, *optimizer._states[p].values())]
    before = list(map(_C.clone, written))
    result = action()
    for tensor, old in zip(written, before, strict=True):
        _C.assign_(tensor, _C.where(_C.transfer(overflowed, tensor), old, tensor))
    return result


class AmpScaler(GradScaler):
    """`GradScaler` with the defaults of earlier releases."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 32768.0,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 1000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        growth = incr_ratio, decr_ratio, incr_every_n_steps, decr_every_n_nan_or_inf
        super().__init__(enable, init_loss_scaling, *growth, use_dynamic_loss_scaling)

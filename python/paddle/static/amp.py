"""Mixed precision for a static program that was built in float32. See docs/amp.md."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.amp.amp_lists import low_and_high, op_names
from paddle.amp.auto_cast import checked_level, half_dtype
from paddle.amp.grad_scaler import GradScaler
from paddle.framework.dtype import float16
from paddle.optimizer.optimizer import Optimizer
from paddle.static import loss_scaling
from paddle.static._precision import Precision
from paddle.static.program import Program, Update, program_guard, program_of, require_static

if TYPE_CHECKING:
    from paddle.static.backward import Named
    from paddle.static.loss_scaling import Pairs

__all__ = ["AutoMixedPrecisionLists", "CustomOpLists", "decorate", "fp16_guard"]


def fp16_guard() -> contextlib.AbstractContextManager[None]:
    """A block that may run in float16. It changes nothing, since the op lists alone decide that."""
    return contextlib.nullcontext()


class AutoMixedPrecisionLists:
    """Ops to add to those that run in the half type, and to those that stay in float32."""

    def __init__(
        self,
        custom_white_list: Iterable[str] | None = None,
        custom_black_list: Iterable[str] | None = None,
        custom_black_varnames: Iterable[str] | None = None,
        dtype: Any = "float16",
    ) -> None:
        op = type(self).__name__
        if custom_black_varnames:
            raise NotImplementedError(f"{op}: ops can be listed, but not variables")
        self.amp_dtype = half_dtype(op, dtype)
        self._white = op_names(op, "custom_white_list", custom_white_list)
        self._black = op_names(op, "custom_black_list", custom_black_list)


CustomOpLists = AutoMixedPrecisionLists


def _set_precision(program: Program, precision: Precision | None) -> None:
    program._precision, program._plans = precision, {}


class OptimizerWithMixedPrecision:
    """What `decorate` gives. Any other attribute is that of the optimizer."""

    def __init__(
        self, optimizer: Optimizer, precision: Precision | None, scaler: GradScaler
    ) -> None:
        self._optimizer, self._precision, self._scaler = optimizer, precision, scaler
        self._scaled_loss: Tensor | None = None

    def __getattr__(self, name: str) -> Any:
        if name == "_optimizer":  # It is being copied.
            raise AttributeError(name)
        return getattr(self._optimizer, name)

    def get_loss_scaling(self) -> Tensor:
        """The variable that holds the scale."""
        if self._scaled_loss is None:
            raise AssertionError("get_loss_scaling: call minimize or backward first")
        return self._scaler._scale

    def get_scaled_loss(self) -> Tensor | None:
        """The loss times the scale."""
        return self._scaled_loss

    def backward(
        self,
        loss: Tensor,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Named = None,
        callbacks: Any = None,
    ) -> Pairs:
        """Puts the program in mixed precision, and pairs parameters with their scaled gradients."""
        require_static("backward")
        with program_guard(program := program_of(loss), startup_program):
            self._scaled_loss = scaled = self._scaler.scale(loss)
            pairs = self._optimizer.backward(scaled, None, parameter_list, no_grad_set, callbacks)
        _set_precision(program, self._precision)
        return pairs

    def apply_gradients(self, params_grads: Pairs) -> list[Update]:
        """Makes each run end with a step, unless a gradient overflowed."""
        if self._scaled_loss is None:
            raise AssertionError("apply_gradients: the gradients must come from backward")
        if not self._scaler.is_enable():
            return self._optimizer.apply_gradients(params_grads)
        return loss_scaling.append_step(self._scaler, self._optimizer, params_grads)

    def apply_optimize(
        self, loss: Tensor, startup_program: Program | None, params_grads: Pairs
    ) -> list[Update]:
        """`apply_gradients`, in the program of `loss`."""
        with program_guard(program_of(loss), startup_program):
            return self.apply_gradients(params_grads)

    def minimize(
        self,
        loss: Tensor,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Named = None,
    ) -> tuple[list[Update], Pairs]:
        """`backward`, then `apply_gradients`."""
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs

    def amp_init(
        self,
        place: Any,
        scope: Any = None,
        test_program: Program | None = None,
        use_fp16_test: bool = False,
        rewrite_master_weight: bool = False,
    ) -> None:
        """Chooses the precision of `test_program`. The weights stay float32, and need no cast."""
        if test_program is not None:
            _set_precision(test_program, self._precision if use_fp16_test else None)


def _by_level(
    optimizer: Optimizer,
    amp_lists: AutoMixedPrecisionLists | None = None,
    level: str = "O1",
    dtype: Any = "float16",
    master_weight: bool | None = None,
    master_grad: bool = False,
    init_loss_scaling: float = 65536,
    incr_every_n_steps: int = 2000,
    decr_every_n_nan_or_inf: int = 1,
    incr_ratio: float = 2.0,
    decr_ratio: float = 0.5,
    use_dynamic_loss_scaling: bool | None = None,
    use_amp_guard: bool = False,
    use_promote: bool = False,
) -> OptimizerWithMixedPrecision:
    op, lists = "decorate", amp_lists or AutoMixedPrecisionLists()
    if not isinstance(optimizer, Optimizer):
        raise wrong_type(op, "optimizer", "an Optimizer", optimizer)
    if not isinstance(lists, AutoMixedPrecisionLists):
        raise wrong_type(op, "amp_lists", "an AutoMixedPrecisionLists", lists)
    level, half = checked_level(op, level), half_dtype(op, dtype)
    if level == "O0":
        return OptimizerWithMixedPrecision(optimizer, None, GradScaler(False))
    low, high = low_and_high("OD" if level == "OD" else "O1", lists._white, lists._black)
    # bfloat16 has the range of float32, and needs no scale.
    is_dynamic = half is float16 and use_dynamic_loss_scaling is not False
    growth = incr_ratio, decr_ratio, incr_every_n_steps, decr_every_n_nan_or_inf
    scaler = GradScaler(half is float16, init_loss_scaling, *growth, is_dynamic)
    return OptimizerWithMixedPrecision(optimizer, Precision(half, low, high, level == "O2"), scaler)


def _by_flags(
    optimizer: Optimizer,
    amp_lists: AutoMixedPrecisionLists | None = None,
    init_loss_scaling: float = 32768,
    incr_every_n_steps: int = 1000,
    decr_every_n_nan_or_inf: int = 2,
    incr_ratio: float = 2.0,
    decr_ratio: float = 0.8,
    use_dynamic_loss_scaling: bool = True,
    use_pure_fp16: bool = False,
    use_fp16_guard: bool | None = None,
    use_bf16: bool = False,
    use_promote: bool = False,
) -> OptimizerWithMixedPrecision:
    level, dtype = "O2" if use_pure_fp16 else "O1", "bfloat16" if use_bf16 else "float16"
    scaling = init_loss_scaling, incr_every_n_steps, decr_every_n_nan_or_inf, incr_ratio, decr_ratio
    is_dynamic = bool(use_dynamic_loss_scaling)
    return _by_level(optimizer, amp_lists, level, dtype, None, False, *scaling, is_dynamic)


def decorate(
    optimizer: Optimizer,
    amp_lists: AutoMixedPrecisionLists | None = None,
    *args: Any,
    **kwargs: Any,
) -> OptimizerWithMixedPrecision:
    """An optimizer whose `minimize` also puts the program in mixed precision, and scales its loss.

    The options go on with `level`, `dtype`, `master_weight` and `master_grad`; or, in the earlier
    form, with `init_loss_scaling` and up to `use_pure_fp16`, `use_fp16_guard` and `use_bf16`.
    """
    named = kwargs.keys() & {"level", "dtype", "master_weight", "master_grad", "use_amp_guard"}
    form: Any = _by_level if named or (args and isinstance(args[0], str)) else _by_flags
    return form(optimizer, amp_lists, *args, **kwargs)

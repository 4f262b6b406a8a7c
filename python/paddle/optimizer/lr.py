"""Learning-rate schedulers. Below, `t` is `last_epoch`: the number of steps taken."""

from __future__ import annotations

import bisect
import itertools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from paddle._C import Tensor
from paddle._errors import check_count, wrong_type

__all__ = [
    "CosineAnnealingDecay",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LRScheduler",
    "LambdaDecay",
    "LinearLR",
    "LinearWarmup",
    "MultiStepDecay",
    "MultiplicativeDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "OneCycleLR",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceOnPlateau",
    "StepDecay",
]


def _linear(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


class LRScheduler:
    """The base of schedulers: a subclass defines `get_lr`. Calling one gives the current rate."""

    # Whether an optimizer may load a state that lacks this scheduler's.
    _state_is_optional = False

    def __init__(
        self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._begin(learning_rate, last_epoch, verbose)
        self.step()

    def _begin(self, learning_rate: float, last_epoch: int, verbose: bool) -> None:
        self._need_rate("learning_rate", learning_rate)
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = last_epoch
        self.verbose = verbose

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        """The rate for `last_epoch`. A subclass defines it."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr")

    def step(self, epoch: int | None = None) -> None:
        """Moves to the next epoch, or to the given one."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        closed_form = None if epoch is None else getattr(self, "_get_closed_form_lr", None)
        try:
            self.last_lr = (closed_form or self.get_lr)()
        except (ZeroDivisionError, OverflowError) as error:
            name = type(self).__name__
            raise type(error)(
                f"{name}: the rate at epoch {self.last_epoch} is not finite"
            ) from error
        self._announce()

    def _announce(self) -> None:
        if self.verbose:
            name = type(self).__name__
            print(f"Epoch {self.last_epoch}: {name} set learning rate to {self.last_lr}.")

    def state_keys(self) -> None:
        """Sets `keys`, the names of the attributes that `state_dict` holds."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """What is needed to go on from this epoch."""
        self.state_keys()
        state = {key: getattr(self, key) for key in self.keys if hasattr(self, key)}
        return {key: float(v) if isinstance(v, Tensor) else v for key, v in state.items()}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on from a `state_dict`."""
        self.state_keys()
        self._need_keys(state_dict, self.keys)
        for key in self.keys:
            setattr(self, key, state_dict[key])

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.set_state_dict(state_dict)

    def _need_keys(self, state_dict: Mapping[str, Any], keys: Sequence[str]) -> None:
        if missing := [key for key in keys if key not in state_dict]:
            raise RuntimeError(f"{type(self).__name__}: the state lacks {', '.join(missing)}")

    def _need(self, holds: Any, need: str, value: Any, error: type[Exception] = ValueError) -> None:
        if not holds:
            raise error(f"{type(self).__name__}: {need}, but got {value!r}")

    def _need_type(self, name: str, value: Any, types: Any, need: str) -> None:
        if not isinstance(value, types):
            raise wrong_type(type(self).__name__, name, need, value)

    def _need_rate(self, name: str, value: Any) -> None:
        self._need_type(name, value, numbers.Real, "a number")
        self._need(value >= 0, f"{name} must be >= 0", value)

    def _need_count(self, name: str, value: Any, error: type[Exception] = ValueError) -> None:
        holds = isinstance(value, numbers.Integral) and int(value) > 0
        self._need(holds, f"{name} must be a positive integer", value, error)


class NoamDecay(LRScheduler):
    """`learning_rate * d_model**-0.5 * min(t**-0.5, t * warmup_steps**-1.5)`."""

    def __init__(
        self,
        d_model: int,
        warmup_steps: int,
        learning_rate: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need(d_model > 0, "d_model must be positive", d_model)
        self._need(warmup_steps > 0, "warmup_steps must be positive", warmup_steps)
        self.d_model, self.warmup_steps = d_model, warmup_steps
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        t = self.last_epoch
        return (
            self.base_lr * self.d_model**-0.5 * min((t or 1) ** -0.5, self.warmup_steps**-1.5 * t)
        )


class PiecewiseDecay(LRScheduler):
    """`values[i]` for the first boundary `i` that lies ahead, then the last value."""

    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need(len(boundaries) > 0, "needs at least one boundary", boundaries)
        self._need(len(values) > len(boundaries), f"needs {len(boundaries) + 1} values", values)
        self.boundaries, self.values = boundaries, values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        ahead = (i for i, boundary in enumerate(self.boundaries) if self.last_epoch < boundary)
        return self.values[next(ahead, -1)]


class NaturalExpDecay(LRScheduler):
    """`learning_rate * exp(-gamma * t)`."""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._need(gamma > 0, "gamma must be positive", gamma, AssertionError)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(LRScheduler):
    """`learning_rate / (1 + gamma * t)`."""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class ExponentialDecay(LRScheduler):
    """`learning_rate * gamma**t`."""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._need(0 < gamma < 1, "gamma must be in (0, 1)", gamma, AssertionError)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class PolynomialDecay(LRScheduler):
    """Falls to `end_lr` as `(1 - t / decay_steps) ** power`.

    With `cycle`, the end moves on by `decay_steps` each time that it is passed.
    """

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need_count("decay_steps", decay_steps, AssertionError)
        self._need(power > 0, "power must be positive", power, AssertionError)
        self.decay_steps, self.end_lr, self.power, self.cycle = decay_steps, end_lr, power, cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        t, span = self.last_epoch, self.decay_steps
        if self.cycle:
            span *= max(1, math.ceil(t / span))
        return _linear(self.end_lr, self.base_lr, (1 - min(t, span) / span) ** self.power)


class LinearWarmup(LRScheduler):
    """Rises from `start_lr` towards `end_lr`, then hands over to `learning_rate`."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        kinds = (numbers.Real, LRScheduler)
        self._need_type("learning_rate", learning_rate, kinds, "a number or an LRScheduler")
        self._need_count("warmup_steps", warmup_steps, AssertionError)
        self._need(end_lr > start_lr, f"end_lr must exceed {start_lr}", end_lr, AssertionError)
        self.learning_rate, self.warmup_steps = learning_rate, warmup_steps
        self.start_lr, self.end_lr = start_lr, end_lr
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return _linear(self.start_lr, self.end_lr, self.last_epoch / self.warmup_steps)
        if isinstance(self.learning_rate, LRScheduler):
            self.learning_rate.step(self.last_epoch - self.warmup_steps)
            return self.learning_rate()
        return self.learning_rate

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        if isinstance(self.learning_rate, LRScheduler):
            state["LinearWarmup_LR"] = self.learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if isinstance(self.learning_rate, LRScheduler):
            self._need_keys(state_dict, ["last_epoch", "last_lr", "LinearWarmup_LR"])
            self.learning_rate.set_state_dict(state_dict["LinearWarmup_LR"])
        super().set_state_dict(state_dict)


class MultiStepDecay(LRScheduler):
    """Multiplies the rate by `gamma` at each milestone."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need_type("milestones", milestones, (list, tuple), "a list")
        rising = all(a < b for a, b in itertools.pairwise(milestones))
        self._need(rising, "milestones must increase", milestones)
        self._need(gamma < 1, "gamma must be below 1", gamma)
        self.milestones, self.gamma = milestones, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect.bisect_right(self.milestones, self.last_epoch)


class StepDecay(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` steps."""

    def __init__(
        self,
        learning_rate: float,
        step_size: int,
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need_type("step_size", step_size, numbers.Integral, "an int")
        self._need(gamma < 1, "gamma must be below 1", gamma)
        self._need_count("step_size", step_size, AssertionError)
        self.step_size, self.gamma = step_size, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * float(self.gamma) ** (self.last_epoch // self.step_size)


class _FunctionScheduler(LRScheduler):
    def __init__(
        self,
        learning_rate: float,
        lr_lambda: Callable[[int], float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need_type("lr_lambda", lr_lambda, Callable, "a function")
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)


class LambdaDecay(_FunctionScheduler):
    """`learning_rate * lr_lambda(t)`."""

    _state_is_optional = True

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(_FunctionScheduler):
    """`learning_rate * lr_lambda(1) * ... * lr_lambda(t)`."""

    # An epoch and the product up to it, so that a step calls `lr_lambda` once.
    _known = (0, 1.0)

    def get_lr(self) -> float:
        epoch, product = self._known if self._known[0] <= self.last_epoch else (0, 1.0)
        check_count(type(self).__name__, "a leap in epochs", self.last_epoch - epoch, 2**30)
        factors = map(self.lr_lambda, range(epoch + 1, self.last_epoch + 1))
        self._known = (max(self.last_epoch, 0), math.prod(factors, start=product))
        return self.base_lr * self._known[1]


class ReduceOnPlateau(LRScheduler):
    """Multiplies the rate by `factor` once a metric has not improved for over `patience` steps."""

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 0.0001,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-08,
        verbose: bool = False,
    ) -> None:
        self.mode, self.threshold_mode = mode.lower(), threshold_mode.lower()
        self._need(self.mode in ("min", "max"), "mode must be 'min' or 'max'", mode)
        known = self.threshold_mode in ("rel", "abs")
        self._need(known, "threshold_mode must be 'rel' or 'abs'", threshold_mode)
        self._need(factor < 1, "factor must be below 1", factor)
        self.factor, self.patience, self.threshold = factor, patience, threshold
        self.cooldown, self.min_lr, self.epsilon = cooldown, min_lr, epsilon
        self.best: float | None = None
        self.cooldown_counter = self.num_bad_epochs = 0
        self._begin(learning_rate, 0, verbose)

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def _is_better(self, current: float, best: float) -> bool:
        margin = best * self.threshold if self.threshold_mode == "rel" else self.threshold
        return current < best - margin if self.mode == "min" else current > best + margin

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        if isinstance(metrics, (Tensor, np.ndarray)):
            self._need(metrics.size == 1, "metrics needs one element", metrics.size, AssertionError)
            metrics = metrics.item()
        self._need_type("metrics", metrics, numbers.Real, "a number, an array or a Tensor")
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
        elif self.best is None or self._is_better(float(metrics), float(self.best)):
            self.best, self.num_bad_epochs = float(metrics), 0
        else:
            self.num_bad_epochs += 1
            if self.num_bad_epochs > self.patience:
                self._reduce()

    def _reduce(self) -> None:
        self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        reduced = max(self.last_lr * self.factor, self.min_lr)
        if self.last_lr - reduced > self.epsilon:
            self.last_lr = reduced
            self._announce()


class CosineAnnealingDecay(LRScheduler):
    """Falls to `eta_min` along half a cosine in `T_max` steps, and then rises again."""

    def __init__(
        self,
        learning_rate: float,
        T_max: int,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need_type("T_max", T_max, numbers.Integral, "an int")
        self._need_type("eta_min", eta_min, numbers.Real, "a number")
        self._need_count("T_max", T_max, AssertionError)
        self.T_max, self.eta_min = T_max, float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def _get_closed_form_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)

    def get_lr(self) -> float:
        return self._get_closed_form_lr()


class CosineAnnealingWarmRestarts(LRScheduler):
    """Half cosines down to `eta_min`, of `T_0` steps and then each `T_mult` times longer."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need_count("T_0", T_0)
        self._need_count("T_mult", T_mult)
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        self._fraction = 0.0
        super().__init__(learning_rate, last_epoch, verbose)

    def step(self, epoch: float | None = None) -> None:
        """`epoch` may be fractional, to anneal within epochs."""
        if epoch is not None:
            self._need(0 <= epoch < math.inf, "epoch must be >= 0", epoch)
            self._fraction = epoch % 1
        super().step(None if epoch is None else math.floor(epoch))

    def get_lr(self) -> float:
        self.T_i, self.T_cur = self.T_0, self.last_epoch + self._fraction
        if self.T_mult == 1:
            self.T_cur %= self.T_0
        while self.T_cur >= self.T_i:
            self.T_cur -= self.T_i
            self.T_i *= self.T_mult
        return _cosine(self.base_lr, self.eta_min, self.T_cur / self.T_i)


class LinearLR(LRScheduler):
    """Scales the rate by a factor that goes from `start_factor` to `end_factor`."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need(0 < start_factor <= 1, "start_factor must be in (0, 1]", start_factor)
        self._need(0 <= end_factor <= 1, "end_factor must be in [0, 1]", end_factor)
        self._need(total_steps > 0, "total_steps must be positive", total_steps)
        self.total_steps, self.start_factor, self.end_factor = total_steps, start_factor, end_factor
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        progress = min(self.last_epoch / self.total_steps, 1)
        return self.base_lr * _linear(self.start_factor, self.end_factor, progress)


class OneCycleLR(LRScheduler):
    """Rises to `max_learning_rate` over `phase_pct` of the steps, then falls to the end rate.

    With `three_phase`, it first falls back to its start as fast as it rose.
    """

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need_rate("max_learning_rate", max_learning_rate)
        self._need_rate("end_learning_rate", end_learning_rate)
        self._need_type("total_steps", total_steps, numbers.Integral, "an int")
        self._need_count("total_steps", total_steps)
        self._need(divide_factor > 0, "divide_factor must be positive", divide_factor)
        self._need(0 <= phase_pct <= 1, "phase_pct must be in [0, 1]", phase_pct)
        self._need(
            not three_phase or phase_pct < 0.5, "three phases need phase_pct < 0.5", phase_pct
        )
        curves = {"cos": _cosine, "linear": _linear}
        self._need(
            anneal_strategy in curves, "anneal_strategy must be 'cos' or 'linear'", anneal_strategy
        )
        self.total_steps, self._curve = total_steps, curves[anneal_strategy]
        start, peak = max_learning_rate / divide_factor, phase_pct * total_steps - 1
        # (step, rate) at the ends of the phases.
        self._knots = [(0.0, start), (peak, max_learning_rate)]
        if three_phase:
            self._knots.append((2 * peak, start))
        self._knots.append((total_steps - 1, end_learning_rate))
        super().__init__(start, last_epoch, verbose)

    def get_lr(self) -> float:
        t = self.last_epoch
        self._need(t <= self.total_steps, f"can step {self.total_steps} times", t)
        phases = list(itertools.pairwise(self._knots))
        (first, start), (last, end) = next((p for p in phases if t <= p[1][0]), phases[-1])
        if t > last or first == last:
            return end
        return self._curve(start, end, (t - first) / (last - first))


class CyclicLR(LRScheduler):
    """Up to `max_learning_rate` and back, in triangles scaled by `mode` or `scale_fn`."""

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._need_rate("max_learning_rate", max_learning_rate)
        step_size_down = step_size_up if step_size_down is None else step_size_down
        for name, size in (("step_size_up", step_size_up), ("step_size_down", step_size_down)):
            self._need_type(name, size, numbers.Integral, "an int")
            self._need_count(name, size)
        self._need_type("exp_gamma", exp_gamma, numbers.Real, "a number")
        known = scale_mode in ("cycle", "iterations")
        self._need(known, "scale_mode must be 'cycle' or 'iterations'", scale_mode)
        if scale_fn is None:
            modes = ("triangular", "triangular2", "exp_range")
            self._need(mode in modes, f"mode must be one of {modes}", mode)
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        self.mode, self.gamma, self.scale_mode = mode, float(exp_gamma), scale_mode
        self.scale_fn = scale_fn or self._scale_of_mode
        self.cycle_size = step_size_up + step_size_down
        self.step_up_pct = step_size_up / self.cycle_size
        self.max_lr = float(max_learning_rate)
        self.amplitude = self.max_lr - base_learning_rate
        super().__init__(base_learning_rate, last_epoch, verbose)

    def _scale_of_mode(self, count: float) -> float:
        if self.mode == "exp_range":
            return self.gamma**count
        return 0.5 ** (count - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> float:
        cycles, offset = divmod(self.last_epoch, self.cycle_size)
        progress = offset / self.cycle_size
        height = min(progress / self.step_up_pct, (1 - progress) / (1 - self.step_up_pct))
        count = cycles + 1 if self.scale_mode == "cycle" else self.last_epoch
        return self.base_lr + self.amplitude * height * self.scale_fn(count)

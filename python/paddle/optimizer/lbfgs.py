"""Limited-memory BFGS (Nocedal and Wright, Numerical Optimization, chapters 3 and 7)."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from paddle import _C
from paddle._C import Tensor
from paddle.autograd import enable_grad, no_grad
from paddle.nn.clip import ClipGradBase
from paddle.optimizer.optimizer import Optimizer, Parameters, WeightDecay
from paddle.regularizer import L2Decay
from paddle.tensor import to_tensor
from paddle.tensor._support import flat, widened

_SUFFICIENT_DECREASE, _CURVATURE = 1e-4, 0.9
_MAX_TRIALS = 25
# A pair with less curvature would make the inverse Hessian ill-conditioned.
_MIN_PAIR_CURVATURE = 1e-10


class _Trial(NamedTuple):
    """The objective at a distance `length` along the search direction."""

    length: float
    loss: float
    grad: Tensor
    slope: float


def _dot(x: Tensor, y: Tensor) -> float:
    return float(_C.sum(x * y, (), False))


def _largest(x: Tensor) -> float:
    return float(_C.max(_C.abs(x), (), False))


def _cubic_minimum(a: _Trial, b: _Trial, low: float, high: float) -> float:
    """The minimum within [low, high] of the cubic through two trials, or else the midpoint."""
    d1 = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.length - b.length)
    discriminant = d1 * d1 - a.slope * b.slope
    if 0 <= discriminant < math.inf:
        d2 = math.copysign(math.sqrt(discriminant), b.length - a.length)
        if divisor := b.slope - a.slope + 2 * d2:
            best = b.length - (b.length - a.length) * (b.slope + d2 - d1) / divisor
            return min(max(best, low), high)
    return (low + high) / 2


def _strong_wolfe(
    probe: Callable[[float], _Trial], start: _Trial, length: float, resolution: float
) -> _Trial:
    """A trial that meets the strong Wolfe conditions, or else the best that was found."""
    # `best` has the lowest acceptable loss. Once there is an `other`, a solution lies between.
    best, other = start, None
    for _ in range(_MAX_TRIALS):
        trial, previous = probe(length), best
        bound = start.loss + _SUFFICIENT_DECREASE * length * start.slope
        if not (trial.loss <= bound and (trial.loss < best.loss or best is start)):
            other = trial
        elif abs(trial.slope) <= -_CURVATURE * start.slope:
            return trial
        else:
            if trial.slope * (1 if other is None else other.length - best.length) >= 0:
                other = best
            best = trial
        if other is None:
            nearest = length + 0.01 * (length - previous.length)
            length = _cubic_minimum(previous, trial, nearest, 10 * length)
            continue
        low, high = sorted((best.length, other.length))
        if high - low <= resolution:
            break
        margin = 0.1 * (high - low)
        length = _cubic_minimum(best, other, low + margin, high - margin)
    return best


class LBFGS(Optimizer):
    """A quasi-Newton method for smooth, deterministic losses. `step` takes a closure.

    `line_search_fn` is None, for steps of `learning_rate`, or "strong_wolfe".
    """

    def __init__(
        self,
        learning_rate: float = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-07,
        tolerance_change: float = 1e-09,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if line_search_fn not in (None, "strong_wolfe"):
            raise ValueError(
                f"LBFGS: line_search_fn must be None or 'strong_wolfe', but got {line_search_fn!r}"
            )
        rate = float(learning_rate) if isinstance(learning_rate, int) else learning_rate
        super().__init__(rate, parameters, weight_decay, grad_clip, name)
        if not (self.regularization is None or isinstance(self.regularization, L2Decay)):
            raise ValueError("LBFGS: needs a smooth loss, so weight_decay must be L2")
        for group in self._groups:
            options = group.options
            if (
                options.get("weight_decay") is not None
                or options.get("grad_clip", self._grad_clip) is not self._grad_clip
                or any(map(_has_own_settings, group.params))
            ):
                raise ValueError(
                    "LBFGS: searches all parameters as one vector, so no group or parameter can "
                    "have its own learning rate, weight decay or clipping"
                )
        self.max_iter = max_iter
        self.max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        self.history_size, self.line_search_fn = history_size, line_search_fn
        self.state: dict[str, Any] = {}

    def _evaluate(
        self, closure: Callable[[], Tensor], params: list[Tensor]
    ) -> tuple[Tensor, float, Tensor]:
        """What the closure returns, and the objective with its flat gradient."""
        with enable_grad():
            result = closure()
        self.state["func_evals"] += 1
        pairs: Any = [(p, p * 0 if p.grad is None else p.grad) for p in params]
        if self._grad_clip is not None:
            pairs = self._grad_clip(pairs)
        loss, grad = float(result), _joined([grad for _, grad in pairs])
        if self.regularization is not None:
            decay, point = self.regularization._coeff, _joined(params)
            loss, grad = loss + decay / 2 * _dot(point, point), grad + decay * point
        return result, loss, grad

    def _direction(self, grad: Tensor) -> Tensor:
        """Takes in the last move, then applies the inverse Hessian by the two-loop recursion."""
        state = self.state
        if "d" not in state:
            state.update(old_yk=[], old_sk=[], ro=[], H_diag=1.0)
            return -grad
        changes, moves, weights = history = state["old_yk"], state["old_sk"], state["ro"]
        change, move = grad - state["prev_flat_grad"], state["d"] * float(state["alpha"])
        if (curvature := _dot(change, move)) > _MIN_PAIR_CURVATURE:
            for column, item in zip(history, (change, move, 1 / curvature), strict=True):
                column.append(item)
                del column[: max(len(column) - self.history_size, 0)]
            state["H_diag"] = curvature / _dot(change, change)

        direction, shares = -grad, []
        for change, move, weight in zip(changes[::-1], moves[::-1], weights[::-1], strict=True):
            shares.append(_dot(move, direction) * float(weight))
            _C.subtract_(direction, change * shares[-1])
        _C.multiply_(direction, float(state["H_diag"]))
        for change, move, weight in zip(changes, moves, weights, strict=True):
            _C.add_(direction, move * (shares.pop() - _dot(change, direction) * float(weight)))
        return direction

    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        """Runs up to `max_iter` iterations, and returns the loss from before them.

        `closure` clears the gradients, computes the loss, calls `backward` and returns the loss.
        """
        with no_grad():
            return self._iterate(closure, [p for p in self._all_params() if not p.stop_gradient])

    def _iterate(self, closure: Callable[[], Tensor], params: list[Tensor]) -> Tensor:
        state = self.state
        state.setdefault("n_iter", 0)
        budget = state.setdefault("func_evals", 0) + self.max_eval
        first_result, loss, grad = self._evaluate(closure, params)

        def probe(length: float) -> _Trial:
            _place(params, origin + direction * length)
            _, value, gradient = self._evaluate(closure, params)
            return _Trial(length, value, gradient, _dot(gradient, direction))

        for iteration in range(1, self.max_iter + 1):
            if _largest(grad) <= self.tolerance_grad:
                break
            origin, direction, length = _joined(params), self._direction(grad), self.get_lr()
            state["n_iter"] += 1
            if state["n_iter"] == 1:
                length *= min(1, 1 / float(_C.sum(_C.abs(grad), (), False)))
            state.update(d=direction, alpha=0.0, prev_flat_grad=grad, prev_loss=loss)
            start = _Trial(0.0, loss, grad, _dot(grad, direction))
            if start.slope > -self.tolerance_change:
                break
            resolution = self.tolerance_change / _largest(direction)
            if self.line_search_fn:
                length, loss, grad, _ = _strong_wolfe(probe, start, length, resolution)
            elif iteration < self.max_iter:
                _, loss, grad, _ = probe(length)
            _place(params, origin + direction * length)
            state["alpha"] = length
            stalled = length <= resolution or abs(loss - start.loss) < self.tolerance_change
            if stalled or state["func_evals"] >= budget:
                break
        return first_result

    def state_dict(self) -> dict[str, Any]:
        """The history of moves and gradient changes, under the key "state"."""
        return {"state": {k: list(v) if isinstance(v, list) else v for k, v in self.state.items()}}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if "state" not in state_dict:
            raise AssertionError(f"LBFGS: the state needs the key 'state', not {list(state_dict)}")
        self.state = {key: _restored(value) for key, value in state_dict["state"].items()}

    load_state_dict = set_state_dict

    def apply_gradients(self, params_grads: Any) -> list[Any]:
        raise NotImplementedError("LBFGS evaluates the loss many times; call step(closure)")


def _has_own_settings(param: Tensor) -> bool:
    factor = getattr(param, "optimize_attr", {}).get("learning_rate", 1)
    return factor != 1 or getattr(param, "regularizer", None) is not None


def _joined(tensors: list[Tensor]) -> Tensor:
    return _C.concat([flat(widened(x)) for x in tensors], 0)


def _place(params: list[Tensor], point: Tensor) -> None:
    for param, part in zip(params, _C.split(point, [p.size for p in params], 0), strict=True):
        _C.assign_(param, _C.reshape(part, param.shape))


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return [_restored(item) for item in value]
    return to_tensor(value) if hasattr(value, "ndim") else value

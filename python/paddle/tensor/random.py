"""Random tensors, and in-place random fills."""

from __future__ import annotations

import operator
from typing import Any

from paddle import _C
from paddle._aliases import aliases, variadic
from paddle._C import Tensor
from paddle._errors import invalid_argument, out_of_range
from paddle.framework.dtype import float32, float64, int64
from paddle.framework.place import device_kind
from paddle.framework.random import private_stream
from paddle.tensor._support import (
    Int,
    Ints,
    created,
    into,
    like,
    named,
    or_default,
    require_rank,
    require_tensor,
    with_shape,
)
from paddle.tensor.manipulation import broadcast_shape
from paddle.tensor.search import searchsorted

__all__ = [
    "bernoulli", "bernoulli_", "exponential_", "multinomial", "normal", "normal_", "rand",
    "rand_like", "randint", "randint_like", "randn", "randn_like", "randperm", "standard_normal",
    "uniform", "uniform_",
]  # fmt: skip


def _standard(op: str, draw: Any, doc: str) -> Any:
    def function(
        shape: Ints,
        dtype: Any = None,
        name: str | None = None,
        *,
        out: Tensor | None = None,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        return created(
            draw(shape, 0.0, 1.0, or_default(dtype), device_kind(device)),
            out,
            device,
            requires_grad,
        )

    return variadic(0, size="shape")(named(function, op, doc))


rand = _standard("rand", _C.uniform, "Uniform samples from [0, 1).")
randn = _standard("randn", _C.normal, "Normal samples with mean 0 and variance 1.")
standard_normal = randn


def rand_like(
    input: Tensor,
    name: str | None = None,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """`rand`, with the shape and dtype of `input`."""
    require_tensor("rand_like", "input", input)
    dtype = input.dtype if dtype is None else dtype
    return rand(input.shape, dtype, device=device or input.place, requires_grad=requires_grad)


@aliases(input="x")
def randn_like(
    x: Tensor,
    dtype: Any = None,
    name: str | None = None,
    *,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """`randn`, with the shape and dtype of `x`."""
    require_tensor("randn_like", "x", x)
    dtype = x.dtype if dtype is None else dtype
    return randn(x.shape, dtype, device=device or x.place, requires_grad=requires_grad)


def uniform(
    shape: Ints,
    dtype: Any = None,
    min: float = 0,
    max: float = 1.0,
    seed: int = 0,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """Uniform samples from [min, max). A `seed` other than 0 gives the same ones each time."""
    arguments = shape, float(min), float(max), or_default(dtype)
    if seed == 0:
        return created(_C.uniform(*arguments), out, device, requires_grad)
    with private_stream(seed):
        return created(_C.uniform(*arguments), out, device, requires_grad)


@aliases(size="shape")
def normal(
    mean: float | Tensor = 0.0,
    std: float | Tensor = 1.0,
    shape: Ints | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Normal samples. If `mean` or `std` is a tensor, it gives the shape and the dtype."""
    if isinstance(mean, Tensor) and isinstance(std, Tensor) and mean.size == std.size:
        std = with_shape(std, mean.shape)
    template = mean if isinstance(mean, Tensor) else std
    if isinstance(template, Tensor):
        scale = like(template, std)
        shape = broadcast_shape(template.shape, scale.shape)
        return into(out, _C.normal(shape, 0.0, 1.0, template.dtype, template) * scale + mean)
    if shape is None:
        raise invalid_argument("normal", "needs a shape, unless mean or std is a tensor")
    return into(out, _C.normal(shape, float(mean), float(std), _C.get_default_dtype()))


def randint(
    low: int = 0,
    high: int | None = None,
    shape: Ints = [1],  # noqa: B006
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """Integers from [low, high). A single bound is the upper one."""
    low, high = (0, low) if high is None else (low, high)
    return _C.randint(shape, int(low), int(high), int64 if dtype is None else dtype)


def randint_like(
    x: Tensor, low: int = 0, high: int | None = None, dtype: Any = None, name: str | None = None
) -> Tensor:
    """`randint`, with the shape and dtype of `x`."""
    require_tensor("randint_like", "x", x)
    drawn = _C.transfer(randint(low, high, x.shape), x)
    return _C.cast(drawn, x.dtype if dtype is None else dtype)


def randperm(
    n: Int,
    dtype: Any = "int64",
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """0 to n - 1, shuffled."""
    if operator.index(n) < 0:
        raise invalid_argument("randperm", f"n must not be negative, but got {int(n)}")
    order = _C.argsort(_C.randint([n], 0, 2**62, int64), 0, False, -1)
    return created(_C.cast(order, dtype), out, device, requires_grad)


def _unit_samples(x: Tensor) -> Tensor:
    """Samples from [0, 1) in the shape of `x`. Half types would be too coarse."""
    return _C.uniform(x.shape, 0.0, 1.0, float64 if x.dtype is float64 else float32, x)


def _first(values: Tensor, where: Tensor) -> Any:
    """The first of `values` at which `where` holds, or None."""
    found = _C.flatten(values, 0, -1)[_C.flatten(where, 0, -1)]
    return found[0].item() if found.size else None


def bernoulli(x: Tensor, p: float | Tensor | None = None, name: str | None = None) -> Tensor:
    """1 with the probabilities in `x`, or with probability `p`, and otherwise 0."""
    require_tensor("bernoulli", "x", x)
    samples = _unit_samples(x)
    chances = like(samples, x if p is None else p).detach()
    invalid = _first(chances, ~((chances >= 0) & (chances <= 1)))
    if invalid is not None:
        raise out_of_range("bernoulli", f"probabilities must be in [0, 1], but got {invalid}")
    return _C.cast(samples < chances, x.dtype)


@aliases(input="x")
def multinomial(
    x: Tensor,
    num_samples: Int = 1,
    replacement: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Indices into the last axis of `x`, drawn in proportion to its weights."""
    require_rank("multinomial", "x", x, 1, 2)
    count = operator.index(num_samples)
    if count < 1:
        raise invalid_argument("multinomial", f"num_samples must be positive, but got {count}")
    weights = _C.cast(x.detach(), float64)
    invalid = _first(weights, ~((weights >= 0) & _C.isfinite(weights)))
    if invalid is not None:
        raise invalid_argument("multinomial", f"weights must be finite and >= 0, but got {invalid}")
    choices = _C.sum(_C.cast(weights > 0, int64), -1, False)
    needed = 1 if replacement else count
    available = _first(choices, choices < needed)
    if available is not None:
        raise invalid_argument(
            "multinomial", f"each row needs {needed} positive weights, but one has {available}"
        )
    if replacement and count > 1:
        bounds = _C.cumsum(weights, -1)
        # Targets lie in (0, total], so the search cannot stop at a weight of zero.
        targets = (1 - _C.uniform([*x.shape[:-1], count], 0.0, 1.0, float64, x)) * bounds[..., -1:]
        return searchsorted(bounds, targets, out=out)
    # A race of exponential clocks: the first to ring are a sample without replacement.
    waits = _C.where(weights > 0, -_C.log1p(-_unit_samples(weights)) / weights, float("inf"))
    return into(out, _C.argsort(waits, -1, False, count))


def uniform_(
    x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    """Fills `x` with uniform samples from [min, max)."""
    return _C.assign_(x, uniform(x.shape, x.dtype, min, max, seed))


def normal_(x: Tensor, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fills `x` with normal samples."""
    return _C.assign_(x, _C.normal(x.shape, float(mean), float(std), x.dtype, x))


def bernoulli_(x: Tensor, p: float | Tensor = 0.5, name: str | None = None) -> Tensor:
    """Fills `x` with 1 with probability `p`, and otherwise with 0."""
    return _C.assign_(x, bernoulli(x, p))


def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    """Fills `x` with exponential samples of rate `lam`."""
    if not lam > 0:
        raise invalid_argument("exponential_", f"lam must be positive, but got {lam}")
    return _C.assign_(x, _C.log1p(-_unit_samples(x)) / -lam)

"""Random tensors, and in-place random fills."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from paddle import _C
from paddle._aliases import aliases, variadic
from paddle._C import Tensor
from paddle._errors import invalid_argument, out_of_range, wrong_type
from paddle.framework import _mode
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import float32, float64, int64
from paddle.framework.place import device_kind
from paddle.framework.random import Generator, private_stream
from paddle.tensor._sizes import (
    check,
    check_values,
    is_unknown,
    number,
    possibly,
    repeat_while,
    surely,
)
from paddle.tensor._support import (
    Int,
    Ints,
    created,
    flat,
    int_list,
    into,
    like,
    named,
    or_default,
    require_rank,
    require_tensor,
)
from paddle.tensor.manipulation import broadcast_shape
from paddle.tensor.reduction import any
from paddle.tensor.search import searchsorted

if TYPE_CHECKING:
    from paddle.tensor._signatures import OfShape

__all__ = [
    "bernoulli", "bernoulli_", "binomial", "cauchy_", "exponential_", "geometric_", "log_normal",
    "log_normal_", "multinomial", "normal", "normal_", "poisson", "rand", "rand_like", "randint",
    "randint_like", "randn", "randn_like", "random_", "randperm", "standard_gamma",
    "standard_normal", "uniform", "uniform_",
]  # fmt: skip


_PARTS = {dtypes.complex64: float32, dtypes.complex128: float64}


def _standard(op: str, draw: Any, doc: str) -> OfShape:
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


def _normal(shape: Ints, mean: Any, std: float, dtype: Any, *device: Any) -> Tensor:
    """`_C.normal`, and for a complex dtype two independent parts that share the variance."""
    part = _PARTS.get(dtypes.to_dtype(dtype))
    if part is None:
        return _C.normal(shape, float(mean), std, dtype, *device)
    centers = mean.real, mean.imag
    return _C.complex(*(_C.normal(shape, c, std / math.sqrt(2), part, *device) for c in centers))


rand = _standard("rand", _C.uniform, "Uniform samples from [0, 1).")
randn = _standard("randn", _normal, "Normal samples with mean 0 and variance 1.")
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


def _seeded(seed: int, draw: Any, shape: Ints, *arguments: Any) -> Tensor:
    if seed == 0:
        return draw(shape, *arguments)
    if _C.current_capture() is None:
        with private_stream(seed):
            return draw(shape, *arguments)
    from paddle.jit._observe import unobserved

    # The samples never change, so a captured program holds them as a constant.
    sizes = [operator.index(size) for size in int_list(shape)]
    with unobserved(), _mode.running():
        values = _seeded(seed, draw, sizes, *arguments).numpy()
    return _C.from_numpy(values)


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
    dtype = or_default(dtype)
    if _C.current_capture() and (is_unknown(min) or is_unknown(max)):
        low, high = number(min), number(max)
        result = _C.cast(uniform(shape, float64, seed=seed) * (high - low) + low, dtype)
    else:
        result = _seeded(seed, _C.uniform, shape, float(min), float(max), dtype)
    return created(result, out, device, requires_grad)


def gaussian(
    shape: Ints,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """Normal samples. A `seed` other than 0 gives the same ones each time."""
    return _seeded(seed, _normal, shape, mean, float(std), or_default(dtype))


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
    if isinstance(mean, Tensor) and isinstance(std, Tensor) and surely(mean.size == std.size):
        std = _C.reshape(std, mean.shape)
    template = mean if isinstance(mean, Tensor) else std
    if isinstance(template, Tensor):
        scale = like(template, std)
        shape = broadcast_shape(template.shape, scale.shape)
        return into(out, _C.normal(shape, 0.0, 1.0, template.dtype, template) * scale + mean)
    if shape is None:
        raise invalid_argument("normal", "needs a shape, unless mean or std is a tensor")
    dtype = dtypes.complex64 if isinstance(mean, complex) else _C.get_default_dtype()
    return into(out, _normal(shape, mean, float(std), dtype))


def log_normal(
    mean: float | Tensor = 1.0,
    std: float | Tensor = 2.0,
    shape: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """The exponentials of `normal` samples."""
    return _C.exp(normal(mean, std, shape))


def randint(
    low: int = 0,
    high: int | None = None,
    shape: Ints = [1],  # noqa: B006
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """Integers from [low, high). A single bound is the upper one."""
    first, end = map(number, (0, low) if high is None else (low, high))
    dtype = int64 if dtype is None else dtype
    if not is_unknown(first) and not is_unknown(end):
        return _C.randint(shape, int(first), int(end), dtype)
    check("randint", first < end, "low must be below high", lambda: [first, end])
    return _C.cast(
        _C.cast(_C.uniform(shape, 0.0, 1.0, float64) * (end - first), int64) + first, dtype
    )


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
    count = _C.as_size(n)
    check("randperm", count >= 0, "n must not be negative", lambda: count)
    order = _C.argsort(_C.randint([count], 0, 2**62, int64), 0, False, -1)
    return created(_C.cast(order, dtype), out, device, requires_grad)


def _unit_samples(x: Tensor) -> Tensor:
    """Samples from [0, 1) in the shape of `x`. Half types would be too coarse."""
    return _C.uniform(x.shape, 0.0, 1.0, float64 if x.dtype is float64 else float32, x)


def _check_chances(op: str, chances: Tensor) -> None:
    valid = (chances >= 0) & (chances <= 1)
    check_values(op, chances, valid, "probabilities must be in [0, 1]", out_of_range)


def _amounts(op: str, argument: str, x: Tensor) -> Tensor:
    """`x` as float64 without history, once it is known to be finite and not negative."""
    require_tensor(op, argument, x)
    wide = _C.cast(x.detach(), float64)
    check_values(op, wide, (wide >= 0) & (wide < math.inf), f"{argument} must be finite and >= 0")
    return wide


def bernoulli(x: Tensor, p: float | Tensor | None = None, name: str | None = None) -> Tensor:
    """1 with the probabilities in `x`, or with probability `p`, and otherwise 0."""
    require_tensor("bernoulli", "x", x)
    samples = _unit_samples(x)
    chances = like(samples, x if p is None else p).detach()
    _check_chances("bernoulli", chances)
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
    count = _C.as_size(num_samples)
    check("multinomial", count > 0, "num_samples must be positive", lambda: count)
    weights = _amounts("multinomial", "weights", x)
    choices = _C.sum(_C.cast(weights > 0, int64), -1, False)
    needed = 1 if replacement else count
    need = f"each row needs {needed} positive weights"
    check_values("multinomial", choices, choices >= needed, need)
    if replacement and possibly(count > 1):
        bounds = _C.cumsum(weights, -1)
        # Targets lie in (0, total], so the search cannot stop at a weight of zero.
        targets = (1 - _C.uniform([*x.shape[:-1], count], 0.0, 1.0, float64, x)) * bounds[..., -1:]
        return searchsorted(bounds, targets, out=out)
    # A race of exponential clocks: the first to ring are a sample without replacement.
    waits = _C.where(weights > 0, -_C.log1p(-_unit_samples(weights)) / weights, float("inf"))
    return into(out, _C.argsort(waits, -1, False, count))


def _until_spent(step: Callable[..., Sequence[Tensor]], *state: Tensor) -> list[Tensor]:
    """`state = step(*state)` on just the elements at which the first tensor is still positive."""

    def advance(*vectors: Tensor) -> list[Tensor]:
        live = _C.nonzero(vectors[0] > 0)[:, 0]
        changes = step(*(vector[live] for vector in vectors))
        pairs = zip(vectors, changes, strict=True)
        return [_C.put(vector, change, [live], 0, False, "sampling") for vector, change in pairs]

    # The first pass needs no selection, so `step` must also take elements that are spent.
    started = step(*map(flat, state))
    finished = repeat_while(lambda first, *_: any(first > 0), advance, *started)
    return [_C.reshape(vector, state[0].shape) for vector in finished]


def _gamma(shape: Tensor) -> Tensor:
    """Gamma samples for float64 shapes of at least 1, by Marsaglia and Tsang's rejection."""

    # A positive value is a shape that awaits its sample, and a negative one is that sample.
    def attempt(pending: Tensor) -> tuple[Tensor]:
        center = pending - 1 / 3
        noise = _C.normal(pending.shape, 0.0, 1.0, float64, pending)
        root = _C.relu(1 + noise * _C.rsqrt(9 * center))
        cube = root * root * root
        bound = noise * noise / 2 + center * (1 - cube + _C.log(cube))
        return (_C.where(_C.log(_unit_samples(pending)) < bound, -center * cube, pending),)

    return -_until_spent(attempt, shape)[0]


def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    """Gamma samples of scale 1, with the shape parameters in `x`."""
    shape = _amounts("standard_gamma", "x", x)
    return like(x, _gamma(shape + 1) * _unit_samples(shape) ** (1 / shape))


def _binomial(trials: Tensor, chances: Tensor) -> Tensor:
    """Counts the uniform points below each chance, halving them at their median in each pass."""

    def halve(left: Tensor, hits: Tensor, chance: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rank = _C.ceil(left / 2)
        below = _gamma(_C.maximum(rank, 1))
        median = below / (below + _gamma(left - rank + 1))
        hit = median < chance
        return (
            _C.where(hit, left - rank, _C.relu(rank - 1)),
            _C.where(hit, hits + rank, hits),
            _C.where(hit, (chance - median) / (1 - median), chance / median),
        )

    return _until_spent(halve, trials, _C.full(trials.shape, 0, float64, trials), chances)[1]


def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    """How many of `count` trials succeed, each with probability `prob`."""
    trials, chances = (
        _C.floor(_amounts("binomial", "count", count)),
        _amounts("binomial", "prob", prob),
    )
    _check_chances("binomial", chances)
    shape = broadcast_shape(trials.shape, chances.shape)
    return _C.cast(_binomial(_C.expand(trials, shape), _C.expand(chances, shape)), int64)


def poisson(x: Tensor, name: str | None = None) -> Tensor:
    """Poisson samples, with the means in `x`."""

    # Skips ahead by many arrivals at once. Those before an overshoot are uniform up to it.
    def advance(time: Tensor, hits: Tensor, *_: Tensor) -> tuple[Tensor, ...]:
        arrivals = _C.maximum(_C.ceil(time - _C.sqrt(time)), 1)
        wait = _gamma(arrivals)
        in_time = wait < time
        earlier = _C.where(in_time, 0, arrivals - 1)
        return _C.relu(time - wait), _C.where(in_time, hits + arrivals, hits), earlier, time / wait

    means = _amounts("poisson", "x", x)
    zeros = _C.full(means.shape, 0, float64, means)
    _, hits, trials, chances = _until_spent(advance, means, zeros, zeros, zeros)
    return like(x, hits + _binomial(trials, chances))


def uniform_(
    x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    """Fills `x` with uniform samples from [min, max)."""
    return _C.assign_(x, uniform(x.shape, x.dtype, min, max, seed))


def normal_(x: Tensor, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fills `x` with normal samples."""
    return _C.assign_(x, _normal(x.shape, mean, float(std), x.dtype, x))


def bernoulli_(x: Tensor, p: float | Tensor = 0.5, name: str | None = None) -> Tensor:
    """Fills `x` with 1 with probability `p`, and otherwise with 0."""
    return _C.assign_(x, bernoulli(x, p))


def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    """Fills `x` with exponential samples of rate `lam`."""
    if not lam > 0:
        raise invalid_argument("exponential_", f"lam must be positive, but got {lam}")
    return _C.assign_(x, _C.log1p(-_unit_samples(x)) / -lam)


def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    """Fills `x` with the exponentials of normal samples."""
    return _C.exp_(normal_(x, mean, std))


def cauchy_(x: Tensor, loc: float = 0, scale: float = 1, name: str | None = None) -> Tensor:
    """Fills `x` with Cauchy samples."""
    return _C.assign_(x, _C.tan((_unit_samples(x) - 0.5) * math.pi) * scale + loc)


def geometric_(x: Tensor, probs: float | Tensor, name: str | None = None) -> Tensor:
    """Fills `x` with log(u) / log(1 - probs) for uniform u. Rounded up, that is geometric."""
    samples = _unit_samples(x)
    chances = like(samples, probs)
    _check_chances("geometric_", chances)
    return _C.assign_(x, _C.log1p(-samples) / _C.log1p(-chances))


def random_(x: Tensor, from_: int = 0, to: int | None = None, *, generator: Any = None) -> Tensor:
    """Fills `x` with integers from [from_, to). A single bound is the upper one.

    With none, they reach as far as the dtype holds every integer.
    """
    if generator is not None and not isinstance(generator, Generator):
        raise wrong_type("random_", "generator", "the result of `seed`", generator)
    if to is None and from_ == 0:
        if x.dtype in dtypes.FLOATS:
            to = round(2 / dtypes.finfo(x.dtype).eps)
        else:
            to = 2 if x.dtype is dtypes.bool else min(dtypes.iinfo(x.dtype).max + 1, 2**63 - 1)
    return _C.assign_(x, randint_like(x, from_, to))

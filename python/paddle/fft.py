"""Discrete Fourier transforms.

A transform crops its input, or pads it with zeros, to `n` points, or to `s` on several axes. `norm`
names the direction that divides by the number of points; "ortho" divides both by its root.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import COMPLEXES, complex64, complex128, float64
from paddle.tensor._matrices import conjugate
from paddle.tensor._sizes import check, number, smaller, surely
from paddle.tensor._support import (
    Axes,
    created,
    int_list,
    into,
    named,
    normalize_axes,
    or_default,
    require_choice,
    require_rank,
    require_tensor,
    widened,
)
from paddle.tensor.manipulation import roll

if TYPE_CHECKING:
    from paddle.tensor._signatures import AlongAxis, OverAxes

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "ifft", "ifft2",
    "ifftn", "ifftshift", "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "rfft",
    "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

_FORWARD_POWERS = {"backward": 0.0, "ortho": 0.5, "forward": 1.0}


def _along(x: Tensor, axis: int, n: Any, inverse: bool, onesided: bool, power: float) -> Tensor:
    """The transform of `n` points along one axis."""
    if x.dtype not in COMPLEXES and (inverse or not onesided):
        x = _C.cast(x, complex128 if x.dtype is float64 else complex64)
    last = x.ndim - 1
    if axis != last:
        swap = list(range(x.ndim))
        swap[axis], swap[last] = last, axis
        return _C.transpose(_along(_C.transpose(x, swap), last, n, inverse, onesided, power), swap)
    if surely(n == 0):
        return _along(x, last, 1, inverse, onesided, power)[..., :0]
    size, needed = x.shape[-1], n // 2 + 1 if inverse and onesided else n
    if not surely(size == needed):
        kept = smaller(size, needed)
        x = _C.pad(x[..., :kept], [0] * x.ndim, [0] * last + [needed - kept], 0)
    return _C.fft(x, n, inverse, onesided, power)


def _family(
    stem: str, summary: str, *, inverse: bool, onesided: bool = False, hermitian: bool = False
) -> tuple[AlongAxis, OverAxes, OverAxes]:
    """The functions for one axis, two, and any number.

    A `onesided` transform has real numbers on one side, and on the other only the first half of
    the last axis. If that other side is the signal and not the spectrum, it is `hermitian`.
    """
    # Up to conjugation, a Hermitian transform is the real one in the other direction.
    backwards = inverse != hermitian
    gives_reals, takes_reals = onesided and backwards, onesided and not backwards

    def transform(op: str, x: Tensor, s: Any, axes: Axes, norm: str | None) -> Tensor:
        require_rank(op, "x", x, 1)
        norm = "backward" if norm is None else norm
        require_choice(op, "norm", norm, *_FORWARD_POWERS)
        if takes_reals and x.dtype in COMPLEXES:
            raise TypeError(f"{op}: x must be real, but is {x.dtype}")
        sizes = None if s is None else int_list(s)
        every = range(-(x.ndim if sizes is None else len(sizes)), 0)
        axes = normalize_axes(op, every if axes is None else axes, x.ndim)
        if not axes or (sizes is not None and len(sizes) != len(axes)):
            raise invalid_argument(op, f"needs axes and a size for each, but got {axes} and {s}")
        if sizes is None:
            sizes = [x.shape[axis] for axis in axes]
            if gives_reals:
                sizes[-1] = 2 * (sizes[-1] - smaller(sizes[-1], 1))
        else:
            for size in sizes:
                check(op, size > 0, "needs at least one point on each axis", lambda: s)

        power = 1 - _FORWARD_POWERS[norm] if inverse else _FORWARD_POWERS[norm]
        steps = list(zip(axes, sizes, strict=True))
        x = conjugate(x) if hermitian else x
        x = widened(x)
        for axis, size in steps if gives_reals else steps[::-1]:
            x = _along(x, axis, size, backwards, onesided and axis == axes[-1], power)
        return _C.contiguous(conjugate(x) if hermitian else x)

    def one(
        x: Tensor,
        n: int | None = None,
        axis: int = -1,
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        return into(out, transform(stem, x, None if n is None else [n], [axis], norm))

    def two(
        x: Tensor,
        s: Sequence[int] | None = None,
        axes: Sequence[int] = (-2, -1),
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        require_rank(stem + "2", "x", x, 2)
        if axes is not None and len(int_list(axes)) != 2:
            raise invalid_argument(stem + "2", f"needs two axes, but got {axes}")
        return into(out, transform(stem + "2", x, s, axes, norm))

    def many(
        x: Tensor,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        return into(out, transform(stem + "n", x, s, axes, norm))

    on_axis, on_axes = aliases(input="x", dim="axis"), aliases(input="x", dim="axes")
    return (
        on_axis(named(one, stem, f"{summary}, along one axis.")),
        on_axes(named(two, stem + "2", f"{summary}, over two axes.")),
        on_axes(named(many, stem + "n", f"{summary}, over `axes`, the last len(s), or all.")),
    )


fft, fft2, fftn = _family("fft", "The spectrum of a signal", inverse=False)
ifft, ifft2, ifftn = _family("ifft", "The signal with a given spectrum", inverse=True)
rfft, rfft2, rfftn = _family(
    "rfft", "The first half of the spectrum of a real signal", inverse=False, onesided=True
)
irfft, irfft2, irfftn = _family(
    "irfft", "The real signal with a given half of a spectrum", inverse=True, onesided=True
)
hfft, hfft2, hfftn = _family(
    "hfft",
    "The real spectrum of a Hermitian signal, given by its first half",
    inverse=False,
    onesided=True,
    hermitian=True,
)
ihfft, ihfft2, ihfftn = _family(
    "ihfft",
    "The first half of the signal with a given real spectrum",
    inverse=True,
    onesided=True,
    hermitian=True,
)


def _frequencies(op: str, n: Any, d: float, dtype: Any, onesided: bool) -> Tensor:
    n, d = _C.as_size(n), number(d)
    check(op, (n > 0) & (d != 0), "needs n > 0 and d != 0", lambda: f"{n} and {d}")
    steps = _C.iota(n // 2 + 1 if onesided else n, float64)
    steps = steps if onesided else _C.where(steps * 2 >= n, steps - n, steps)
    return _C.cast(steps / (n * d), or_default(dtype))


def fftfreq(
    n: int,
    d: float = 1.0,
    dtype: Any = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """The frequency of each item of the `fft` of `n` samples that lie `d` apart."""
    return created(_frequencies("fftfreq", n, d, dtype, False), out, device, requires_grad)


def rfftfreq(
    n: int,
    d: float = 1.0,
    dtype: Any = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """The frequency of each item of the `rfft` of `n` samples that lie `d` apart."""
    return created(_frequencies("rfftfreq", n, d, dtype, True), out, device, requires_grad)


def _shift(op: str, x: Tensor, axes: Axes, direction: int) -> Tensor:
    require_tensor(op, "x", x)
    if x.ndim == 0:
        return _C.clone(x)
    axes = normalize_axes(op, range(x.ndim) if axes is None else axes, x.ndim)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axes)


@aliases(input="x", dim="axes")
def fftshift(x: Tensor, axes: Axes = None, name: str | None = None) -> Tensor:
    """Moves the frequency 0 to the middle of `axes`, or of all."""
    return _shift("fftshift", x, axes, 1)


@aliases(input="x", dim="axes")
def ifftshift(x: Tensor, axes: Axes = None, name: str | None = None) -> Tensor:
    """Undoes `fftshift`."""
    return _shift("ifftshift", x, axes, -1)

"""Short-time Fourier transforms, and the framing that they rest on."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.fft import fft, ifft, irfft, rfft
from paddle.framework.dtype import COMPLEXES, int64
from paddle.tensor._matrices import conjugate, transposed
from paddle.tensor._sizes import Truth, check, same_sizes, smaller
from paddle.tensor._support import require_choice, require_rank, require_tensor, widened
from paddle.tensor.manipulation import flip, moveaxis, unfold

__all__ = ["istft", "stft"]


def frame(
    x: Tensor, frame_length: int, hop_length: int, axis: int = -1, name: str | None = None
) -> Tensor:
    """Windows `hop_length` apart: [..., frame_length, count], or for axis 0 the reverse order."""
    require_choice("frame", "axis", axis, 0, -1)
    require_rank("frame", "x", x, 1)
    holds = smaller(smaller(frame_length, hop_length) - 1, x.shape[axis] - frame_length) >= 0
    need = "needs a frame_length that fits in the axis and a positive hop_length"
    check("frame", holds, need, lambda: f"{frame_length} and {hop_length} for {list(x.shape)}")
    windows = unfold(x, axis, frame_length, hop_length)
    return _C.contiguous(moveaxis(windows, -1, 1) if axis == 0 else transposed(windows))


def overlap_add(x: Tensor, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """The sum of windows, laid out as `frame` gives them, each moved to where it was taken from."""
    require_choice("overlap_add", "axis", axis, 0, -1)
    require_rank("overlap_add", "x", x, 2)
    check("overlap_add", hop_length > 0, "hop_length must be positive", lambda: hop_length)
    position, windows = (0, x) if axis == 0 else (x.ndim - 2, transposed(x))
    shape = list(windows.shape)
    count, length = shape[position : position + 2]
    shape[position : position + 2] = [((count - 1) * hop_length + length) * smaller(count, 1)]
    index = _C.iota(count, int64, x)[:, None] * hop_length + _C.iota(length, int64, x)
    return _C.put(_C.full(shape, 0, x.dtype, x), windows, [index], position, True, "overlap_add")


def _insist(op: str, holds: Truth, need: str, got: object) -> None:
    """`check`, with the exception class that PaddlePaddle uses here."""
    check(op, holds, need, lambda: got, lambda op, text: AssertionError(f"{op}: {text}"))


def _framing(
    op: str, x: Tensor, n_fft: int, hop: int | None, length: int | None, window: Tensor | None
) -> tuple[Any, Tensor]:
    """The hop, and the window in the middle of `n_fft` points."""
    hop = n_fft // 4 if hop is None else _C.as_size(hop)
    length = n_fft if length is None else _C.as_size(length)
    holds = smaller(smaller(hop, length) - 1, n_fft - length) >= 0
    _insist(op, holds, "needs hop_length > 0 and 0 < win_length <= n_fft", (hop, length, n_fft))
    if window is None:
        window = _C.real(_C.full([length], 1, x.dtype, x))
    require_tensor(op, "window", window)
    holds = same_sizes(window.shape, [length])
    _insist(op, holds, "the window must be a vector of win_length items", list(window.shape))
    before = (n_fft - length) // 2
    return hop, _C.pad(window, before, n_fft - length - before, 0)


def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The spectra of windows of one signal or a batch, as [..., frequencies, frames].

    The hop defaults to n_fft // 4 and the window to ones. `center` pads the signal so that frame t
    has its middle at t * hop_length. A real signal gives half a spectrum by default.
    """
    require_tensor("stft", "x", x)
    _insist("stft", x.ndim in (1, 2), "x must have one axis or two", list(x.shape))
    x, n_fft = widened(x), _C.as_size(n_fft)
    hop, window = _framing("stft", x, n_fft, hop_length, win_length, window)
    is_complex = x.dtype in COMPLEXES or window.dtype in COMPLEXES
    _insist("stft", not (onesided and is_complex), "onesided needs real input", x.dtype)
    if center:
        margin, modes = n_fft // 2, ("reflect", "constant")
        _insist("stft", pad_mode in modes, f"pad_mode must be one of {modes}", pad_mode)
        if pad_mode == "constant":
            margins = [0] * (x.ndim - 1) + [margin]
            x = _C.pad(x, margins, margins, 0)
        else:
            size = x.shape[-1]
            need = "reflection needs a signal longer than n_fft // 2"
            check("stft", margin < size, need, lambda: f"{size} for n_fft={n_fft}")
            head, tail = x[..., 1 : margin + 1], x[..., size - 1 - margin : size - 1]
            x = _C.concat([flip(head, -1), x, flip(tail, -1)], -1)
    _insist("stft", n_fft <= x.shape[-1], "n_fft must fit in the signal", (n_fft, x.shape[-1]))
    transform = fft if is_complex or onesided is False else rfft
    windows = unfold(x, -1, n_fft, hop) * window
    return _C.contiguous(transposed(transform(windows, norm="ortho" if normalized else "backward")))


def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    """The signal whose `stft` is closest to `x`, cut to at most `length` samples.

    Each sample must be covered by a part of a window that is not 0.
    """
    require_tensor("istft", "x", x)
    if x.dtype not in COMPLEXES:
        raise TypeError(f"istft: x must be complex, but is {x.dtype}")
    _insist("istft", x.ndim in (2, 3), "x must have two axes or three", list(x.shape))
    n_fft = _C.as_size(n_fft)
    hop, window = _framing("istft", x, n_fft, hop_length, win_length, window)
    holds = x.shape[-2] == (n_fft // 2 + 1 if onesided else n_fft)
    _insist("istft", holds, "x must have a row for each frequency", (list(x.shape), n_fft))
    holds = not onesided if return_complex else window.dtype not in COMPLEXES
    need = "a complex window needs return_complex, and that needs onesided=False"
    _insist("istft", holds, need, f"{window.dtype}, {return_complex} and {onesided}")

    transform = ifft if return_complex else irfft
    windows = transform(transposed(x), n_fft, norm="ortho" if normalized else "backward")
    total = overlap_add(transposed(windows * conjugate(window)), hop)
    weights = overlap_add(_C.expand(_C.square(_C.abs(window))[:, None], [-1, x.shape[-1]]), hop)
    start = n_fft // 2 if center else 0
    kept = slice(start, total.shape[-1] - start if length is None else start + length)
    need = "the windows must overlap so that they cover every sample"
    check("istft", weights[kept] > 1e-11, need, lambda: f"gaps with hop_length={hop}")
    return total[..., kept] / weights[kept]

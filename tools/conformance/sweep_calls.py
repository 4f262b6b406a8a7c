"""Calls for the ops whose samples, repeated, would only be a batch of tiny problems.

Matrices are 256 a side, signals have 1,024 points, and images are those of a network's middle.
"""

import fnmatch
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from tools.conformance.sweep_side import map_arrays

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def call(*args: Any, **kwargs: Any) -> Arguments:
    return args, kwargs


def data(*shape: int, low: float = -1, high: float = 1) -> np.ndarray:
    return np.random.default_rng(shape).uniform(low, high, shape).astype("float32")


def definite(n: int) -> np.ndarray:
    """A symmetric matrix that is far from singular, as are its triangles."""
    return data(n, n) / n + data(n, n).T / n + np.diag(np.linspace(2, 4, n, dtype="float32"))


def pivots(n: int) -> np.ndarray:
    return np.random.default_rng(0).integers(np.arange(n), n).astype("int32") + 1


def labels(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(1, 64, shape, "int32")


def boxes(count: int, side: float) -> np.ndarray:
    corners = data(count, 2, low=0, high=0.7 * side)
    return np.concatenate([corners, corners + data(2, count, low=0.05, high=0.3).T * side], 1)


def _regions(channels: int) -> Callable[[int], Arguments]:
    return lambda n: call(
        data(1, channels, 56, 56), boxes(n, 55).round(), np.array([n], "int32"), (7, 7)
    )


def _images(n: int, rank: int = 2) -> np.ndarray:
    return data(4, n // 4, *[(3136,), (56, 56), (16, 14, 14)][rank - 1])


def _on_images(rank: int) -> dict[str, Callable[[int], Arguments]]:
    def unpooling(n: int) -> Arguments:
        x = _images(n, rank)
        places = np.arange(x[0, 0].size).reshape(x.shape[2:]) * 2**rank
        return call(x, np.broadcast_to(places, x.shape).copy(), kernel_size=2)

    return {
        f"*.conv{rank}d *.conv{rank}d_transpose": lambda n: call(
            _images(n, rank), data(n // 4, n // 4, *[3] * rank), padding=1
        ),
        f"*.max_pool{rank}d *.avg_pool{rank}d": lambda n: call(_images(n, rank), 2),
        f"*.max_pool{rank}d:mask": lambda n: call(_images(n, rank), 2, return_mask=True),
        f"*.adaptive_???_pool{rank}d": lambda n: call(_images(n, rank), 7),
        f"*.adaptive_max_pool{rank}d:mask": lambda n: call(_images(n, rank), 7, return_mask=True),
        f"*.max_unpool{rank}d": unpooling,
    }


def _resize(mode: str, **options: Any) -> Callable[[int], Arguments]:
    return lambda n: call(data(4, n // 4, 40, 40), [64, 64], mode=mode, **options)


def _sampling(mode: str) -> Callable[[int], Arguments]:
    return lambda n: call(_images(n), data(4, 56, 56, 2), mode, "zeros", True)


# Each takes a size. The first pattern that matches a record's name counts.
_CALLS: dict[str, Callable[[int], Arguments]] = {
    "fft.?fftshift fft.fftshift": lambda n: call(data(4 * n, 4 * n)),
    "fft.irfft* fft.hfft*": lambda n: call(data(n, 2 * n + 1).astype("complex64")),
    "fft.*fft fft.*fft[2n] fft.*fft:* fft.*fft[2n]:*": lambda n: call(data(n, 4 * n)),
    "strided_slice": lambda n: call(data(4 * n, 4 * n), [0, 1], [1, 0], [-1, n], [2, 3]),
    "equal_all view_as": lambda n: call(data(4 * n, 4 * n), data(4 * n, 4 * n)),
    "masked_scatter": lambda n: call(data(4 * n, 4 * n), data(4 * n, 4 * n) > 0, data(16 * n * n)),
    "searchsorted*": lambda n: call(np.sort(data(4 * n)), data(4 * n, 4 * n)),
    "*.layer_norm:whole_tensor": lambda n: call(data(4 * n, 4 * n), [4 * n, 4 * n]),
    "signal.stft*": lambda n: call(data(4, 256 * n), 2 * n),
    "signal.istft": lambda n: call(data(4, n + 1, n).astype("complex64"), 2 * n),
    "linalg.cholesky_solve": lambda n: call(data(n, n), np.tril(definite(n))),
    "linalg.cholesky_inverse": lambda n: call(np.tril(definite(n))),
    "linalg.solve linalg.triangular_solve": lambda n: call(definite(n), data(n, n)),
    "linalg.lstsq": lambda n: call(data(2 * n, n), data(2 * n, 4)),
    "linalg.lu_unpack": lambda n: call(definite(n), pivots(n)),
    "linalg.lu_solve": lambda n: call(data(n, n), definite(n), pivots(n)),
    "linalg.householder_product": lambda n: call(data(n, n) / n, data(n)),
    "linalg.ormqr": lambda n: call(data(n, n) / n, data(n), data(n, n)),
    "linalg.???_lowrank": lambda n: call(data(4 * n, 4) @ data(4, n), 4),
    "linalg.qr:complete": lambda n: call(data(2 * n, n), "complete"),
    "linalg.pinv:hermitian": lambda n: call(definite(n), hermitian=True),
    "linalg.det* linalg.matrix_exp": lambda n: call(definite(n) / 3),
    "linalg.qr* linalg.svd* linalg.eig linalg.eigvals linalg.lu": lambda n: call(data(n, n)),
    "linalg.cholesky* linalg.eigh* linalg.eigvalsh* linalg.inv linalg.pinv linalg.slogdet "
    "linalg.cond linalg.matrix_rank": lambda n: call(definite(n)),
    "*.interpolate:nearest*": _resize("nearest"),
    "*.interpolate:linear* *.upsample": _resize("bilinear"),
    "*.interpolate:antialias*": lambda n: call(
        _images(n), [24, 24], mode="bilinear", antialias=True
    ),
    "*.interpolate:bicubic*": _resize("bicubic"),
    "*.grid_sample:nearest*": _sampling("nearest"),
    "*.grid_sample*": _sampling("bilinear"),
    "*.affine_grid": lambda n: call(data(4, 2, 3), [4, 1, n, n], True),
    "*.pixel_*shuffle *.channel_shuffle *.maxout": lambda n: call(_images(n), 2),
    "*.ctc_loss": lambda n: call(
        data(n, 32, 64), labels(32, n // 4), np.full(32, n), np.full(32, n // 4), reduction="none"
    ),
    **_on_images(1),
    **_on_images(2),
    **_on_images(3),
    "vision.ops.nms": lambda n: call(boxes(16 * n, 500), 0.5, data(16 * n)),
    "vision.ops.roi_align vision.ops.roi_pool": _regions(64),
    "vision.ops.psroi_pool": _regions(49 * 4),
    "vision.ops.deform_conv2d": lambda n: call(
        _images(n), data(4, 18, 54, 54), data(64, n // 4, 3, 3)
    ),
}


def _widened(array: np.ndarray) -> np.ndarray:
    return array.astype("float64") if array.dtype == "float32" else array


def written_calls(name: str, large: bool) -> Iterator[Arguments]:
    for patterns, make in _CALLS.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in patterns.split()):
            arguments = make(256 if large else 4)
            yield map_arrays(_widened, arguments) if name.endswith("float64") else arguments
            return

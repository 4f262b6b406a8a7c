"""Power means, unpooling, and windows of fractional size."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from records import Op, any_data_format, bad, call, data, distinct, float64_apart

F = "nn.functional."


@any_data_format
def lp_pool(x, p, kernel_size, stride=None, padding=0):
    rank = x.ndim - 2
    padded = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * rank)
    windows = sliding_window_view(padded, [kernel_size] * rank, range(2, x.ndim))
    windows = windows[(slice(None),) * 2 + (slice(None, None, stride or kernel_size),) * rank]
    windows = windows.reshape(*windows.shape[: x.ndim], -1)
    return windows.max(-1) if p == math.inf else (windows**p).sum(-1) ** (1 / p)


def max_unpool(x, indices, kernel_size, stride=None, padding=0, output_size=None):
    sizes = [(n - 1) * (stride or kernel_size) + kernel_size - 2 * padding for n in x.shape[2:]]
    y = np.zeros((*x.shape[:2], *(output_size or sizes)[-len(sizes) :]))
    for n, c in np.ndindex(x.shape[:2]):
        y[n, c].flat[indices[n, c].ravel()] = x[n, c].ravel()
    return y


def unpooling(*shape, pixels, **options):
    """Distinct positions in each channel."""
    rng = np.random.default_rng(0)
    rows = [rng.permutation(pixels)[: math.prod(shape[2:])] for _ in range(shape[0] * shape[1])]
    return call(data(*shape), np.reshape(rows, shape).astype("int32"), **options)


def fractional_windows(size, count, extent, u):
    if extent:
        ratio = (size - extent) / (count - 1)
    else:
        ratio, base = size / count, size // count
        u *= min((base + 2) / ratio - 1, (size + 1 - base) / ratio - (count - 1))
    edges = [int((i + u) * ratio) - int(u * ratio) for i in range(count + 1)]
    return [slice(edges[i], edges[i] + extent if extent else edges[i + 1]) for i in range(count)]


def fractional_max_pool(x, output_size, kernel_size=None, random_u=None, return_mask=False):
    counts = np.broadcast_to(output_size, x.ndim - 2)
    windows = [
        fractional_windows(size, count, kernel_size, random_u)
        for size, count in zip(x.shape[2:], counts, strict=True)
    ]
    numbers = np.arange(x[0, 0].size).reshape(x.shape[2:])
    y = np.empty((*x.shape[:2], *counts))
    mask = np.empty(y.shape, int)
    for n, c, *place in np.ndindex(y.shape):
        window = tuple(axis[i] for axis, i in zip(windows, place, strict=True))
        y[(n, c, *place)] = x[n, c][window].max()
        mask[(n, c, *place)] = numbers[window].flat[x[n, c][window].argmax()]
    return (y, mask) if return_mask else y


OPS = [
    *float64_apart(
        Op(
            F + "lp_pool1d",
            lp_pool,
            [
                call(data(2, 3, 9), 2, 3, 2, 1),
                call(data(2, 8, 3, low=0.5), 1.5, 2, data_format="NLC"),
                call(data(2, 3, 6), 1, 2),
                call(distinct(2, 3, 6), math.inf, 2),
            ],
            bad=[bad(call(data(1, 1, 4), 0, 2), ValueError, "lp_pool1d", "norm_type")],
        )
    ),
    *float64_apart(
        Op(
            F + "lp_pool2d",
            lp_pool,
            [call(data(2, 3, 5, 6), 2, 3, 2, 1), call(data(1, 4, 4, 2), 4, 2, data_format="NHWC")],
        )
    ),
    Op(
        F + "max_unpool1d",
        max_unpool,
        [
            unpooling(2, 3, 4, pixels=8, kernel_size=2),
            unpooling(2, 3, 4, pixels=9, kernel_size=2, output_size=[2, 3, 9]),
        ],
    ),
    Op(
        F + "max_unpool2d",
        max_unpool,
        [
            unpooling(2, 2, 3, 2, pixels=15, kernel_size=3, stride=2, padding=1),
            unpooling(1, 2, 2, 2, pixels=20, kernel_size=2, output_size=[5, 4]),
        ],
        bad=[
            bad(unpooling(1, 1, 1, 1, pixels=99, kernel_size=1), ValueError, "indices", "[0, 1)"),
            bad(
                unpooling(1, 1, 2, 2, pixels=9, kernel_size=2, output_size=[6, 4]),
                ValueError,
                "output_size",
                "[6, 4]",
            ),
        ],
    ),
    Op(F + "max_unpool3d", max_unpool, [unpooling(1, 2, 2, 1, 2, pixels=32, kernel_size=2)]),
    Op(
        F + "fractional_max_pool2d",
        fractional_max_pool,
        [
            call(distinct(1, 2, 11, 7), [3, 5], random_u=0.55, return_mask=True),
            call(distinct(2, 1, 10, 9), 4, 2, 0.3, True),
            call(distinct(1, 2, 6, 7), [6, 2], random_u=0.9, return_mask=True),
        ],
        result=(None, "int32"),
        bad=[
            bad(call(data(1, 1, 4, 4), 2, random_u=1.5), ValueError, "random_u", "1.5"),
            bad(call(data(1, 1, 4, 4), 7, random_u=0.5), ValueError, "7 windows", "4 pixels"),
        ],
    ),
    Op(
        F + "fractional_max_pool3d",
        fractional_max_pool,
        [call(distinct(1, 1, 5, 7, 5), [2, 3, 3], random_u=0.4)],
    ),
]

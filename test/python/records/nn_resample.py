"""Resizing, warping and rearranging images."""

import itertools
import math

import numpy as np
from scipy import ndimage

from records import (
    FLOATS,
    INTS,
    Op,
    any_data_format,
    bad,
    call,
    data,
    exactly,
    float64_apart,
    indices,
)

F = "nn.functional."


def keys_kernel(t, a):
    t = abs(t)
    if t <= 1:
        return (a + 2) * t**3 - (a + 3) * t**2 + 1
    return a * t**3 - 5 * a * t**2 + 8 * a * t - 4 * a if t < 2 else 0


def resize_matrix(old, new, step, mode, align_corners, align_mode, antialias):
    matrix = np.zeros((new, old))
    if align_corners:
        step = (old - 1) / max(new - 1, 1)
    for i, row in enumerate(matrix):
        centre = (i + 0.5) * step - 0.5
        if mode == "nearest":
            row[min(int(np.float32(i) * np.float32(step)), old - 1)] = 1
        elif mode == "area":
            row[i * old // new : math.ceil((i + 1) * old / new)] = 1
        elif antialias:
            for j in range(old):
                t = (j - centre) / max(step, 1)
                row[j] = keys_kernel(t, -0.5) if mode == "bicubic" else max(1 - abs(t), 0)
        else:
            if align_corners or (align_mode and mode != "bicubic"):
                centre = i * step
            for j in range(-3, old + 3):
                t = j - centre
                weight = keys_kernel(t, -0.75) if mode == "bicubic" else max(1 - abs(t), 0)
                row[np.clip(j, 0, old - 1)] += weight
    return matrix / matrix.sum(1, keepdims=True)


@any_data_format
def interpolate(
    x,
    size=None,
    scale_factor=None,
    mode="nearest",
    align_corners=False,
    align_mode=0,
    recompute_scale_factor=False,
    antialias=False,
):
    old = np.array(x.shape[2:])
    new = np.broadcast_to((old * scale_factor).astype(int) if size is None else size, old.shape)
    by_sizes = size is not None or recompute_scale_factor or (old == new).all()
    steps = old / new if by_sizes else np.ones(old.shape) / scale_factor
    y = x
    for axis, sizes in enumerate(zip(old, new, steps, strict=True), 2):
        matrix = resize_matrix(*sizes, mode, align_corners, align_mode, antialias)
        y = np.moveaxis(np.tensordot(y, matrix, (axis, 1)), -1, axis)
    return y.astype(x.dtype)


def resizes(mode, **options):
    image = data(2, 3, 5, 6)
    return [
        call(image, [8, 13], mode=mode, **options),
        call(image, [3, 4], mode=mode, **options),
        call(image, scale_factor=2, mode=mode, **options),
        call(image, scale_factor=[1.7, 0.6], mode=mode, **options),
        call(data(2, 5, 6, 3), [7, 4], mode=mode, data_format="NHWC", **options),
    ]


def grid_sample(x, grid, mode="bilinear", padding_mode="zeros", align_corners=True):
    sizes = np.array(x.shape[2:])
    points = grid[..., ::-1]
    places = (points + 1) / 2 * (sizes - 1) if align_corners else ((points + 1) * sizes - 1) / 2
    edge = {"zeros": "grid-constant", "border": "nearest"}.get(padding_mode)
    edge = edge or ("mirror" if align_corners else "reflect")
    y = np.zeros((*x.shape[:2], *grid.shape[1:-1]))
    for n, c in np.ndindex(x.shape[:2]):
        where = np.moveaxis(places[n], -1, 0)
        y[n, c] = ndimage.map_coordinates(x[n, c], where, order=int(mode != "nearest"), mode=edge)
    return y


def samplings(mode):
    return [
        call(data(*image), data(*grid, low=-1.8, high=1.8), mode, padding, aligned)
        for padding in ("zeros", "border", "reflection")
        for aligned, image, grid in [
            (True, (2, 3, 4, 5), (2, 3, 6, 2)),
            (False, (2, 8, 4, 5), (2, 3, 6, 2)),
            (False, (1, 2, 3, 4, 2), (1, 2, 3, 4, 3)),
        ]
    ]


def affine_grid(theta, out_shape, align_corners=True):
    lines = [np.linspace(-1, 1, n) * (1 if align_corners else (n - 1) / n) for n in out_shape[2:]]
    axes = np.meshgrid(*lines, indexing="ij")[::-1]
    return np.einsum("...k,nik->n...i", np.stack([*axes, np.ones_like(axes[0])], -1), theta)


def patch_slices(image, kernel_sizes, strides=1, paddings=0, dilations=1):
    """The padding of each axis, and for each tap of the kernel the slices that it reads."""
    kernel, strides, dilations = (np.broadcast_to(v, 2) for v in (kernel_sizes, strides, dilations))
    sides = np.resize(paddings, 4).reshape(2, 2).T
    rooms = image + sides.sum(1) - (kernel - 1) * dilations
    lines = [
        [slice(tap * d, tap * d + room, s) for tap in range(k)]
        for k, s, d, room in zip(kernel, strides, dilations, rooms, strict=True)
    ]
    return [(0, 0), (0, 0), *sides], [(..., *pair) for pair in itertools.product(*lines)]


def unfold(x, *args, **kwargs):
    sides, taps = patch_slices(x.shape[2:], *args, **kwargs)
    y = np.stack([np.pad(x, sides)[tap] for tap in taps], 2)
    return y.reshape(len(x), y.shape[1] * y.shape[2], y.shape[3] * y.shape[4])


def fold(x, output_sizes, *args, **kwargs):
    height, width = np.broadcast_to(output_sizes, 2)
    sides, taps = patch_slices((height, width), *args, **kwargs)
    y = np.pad(np.zeros((len(x), x.shape[1] // len(taps), height, width)), sides)
    for i, tap in enumerate(taps):
        y[tap] += x[:, i :: len(taps)].reshape(y[tap].shape)
    return y[:, :, sides[2][0] :, sides[3][0] :][:, :, :height, :width]


@any_data_format
def pixel_shuffle(x, r):
    n, c, h, w = x.shape
    y = np.empty((n, c // r**2, h * r, w * r), x.dtype)
    for i, j in np.ndindex(r, r):
        y[:, :, i::r, j::r] = x[:, i * r + j :: r * r]
    return y


@any_data_format
def pixel_unshuffle(x, r):
    planes = [x[:, c, i::r, j::r] for c, i, j in np.ndindex(x.shape[1], r, r)]
    return np.stack(planes, 1)


@any_data_format
def channel_shuffle(x, groups):
    return x[:, np.arange(x.shape[1]).reshape(groups, -1).T.ravel()]


@any_data_format
def temporal_shift(x, seg_num, shift_ratio=0.25):
    clips = x.reshape(-1, seg_num, *x.shape[1:])
    first, second = int(x.shape[1] * shift_ratio), int(x.shape[1] * 2 * shift_ratio)
    y = clips.copy()
    y[:, :, :second] = 0
    y[:, 1:, :first] = clips[:, :-1, :first]
    y[:, :-1, first:second] = clips[:, 1:, first:second]
    return y.reshape(x.shape)


def gather_tree(ids, parents):
    result = np.empty_like(ids)
    for row, last in np.ndindex(ids.shape[1:]):
        beam = last
        for time in reversed(range(len(ids))):
            result[time, row, last], beam = ids[time, row, beam], parents[time, row, beam]
    return result


IMAGE = data(1, 2, 4, 4)

OPS = [
    Op(
        F + "interpolate:nearest",
        interpolate,
        [
            *resizes("nearest"),
            call(IMAGE, [4, 4]),
            call(IMAGE, np.array([6, 3], "int32")),
            call(IMAGE, [np.array(6, "int32"), 3]),
            call(data(1, 2, 2, 3, 4), scale_factor=1.5),
            call(data(1, 1, 2, 14), [2, 46]),
            call(data(0, 2, 2, 3), [4, 4]),
        ],
        dtypes=FLOATS + INTS,
        bad=[
            bad(call(IMAGE), ValueError, "interpolate", "size", "scale_factor"),
            bad(call(IMAGE, [2, 2], 2), ValueError, "interpolate", "exactly one"),
            bad(call(IMAGE, [2]), ValueError, "size", "2 spatial axes"),
            bad(call(IMAGE, [0, 2]), AssertionError, "interpolate", "[0, 2]"),
            bad(call(IMAGE, scale_factor=0.1), ValueError, "interpolate", "[0, 0]"),
            bad(call(IMAGE, scale_factor=-2), ValueError, "scale_factor", "-2"),
            bad(call(IMAGE, [2, 2], mode="cubic"), ValueError, "mode", "cubic"),
            bad(call(IMAGE, [2, 2], mode="linear"), ValueError, "linear", "3 axes"),
            bad(call(IMAGE, [2, 2], align_corners=True), ValueError, "align_corners"),
            bad(call(IMAGE, [2, 2], antialias=True), ValueError, "antialias", "nearest"),
            bad(call(IMAGE, [2, 2], data_format="NCDHW"), ValueError, "NCDHW"),
            bad(call(IMAGE, [2, 2], recompute_scale_factor=True), ValueError, "recompute"),
        ],
    ),
    *float64_apart(
        Op(
            F + "interpolate:linear",
            interpolate,
            [
                *resizes("bilinear"),
                *resizes("bilinear", align_corners=True)[1:4],
                *resizes("bilinear", align_mode=1)[1:4],
                *resizes("bilinear", recompute_scale_factor=True)[3:4],
                call(IMAGE, scale_factor=1.1, mode="bilinear"),
                call(IMAGE, scale_factor=4, mode="bilinear"),
                call(IMAGE, scale_factor=np.array([2, 1.5], "float32"), mode="bilinear"),
                call(data(2, 3, 1, 1), [3, 4], mode="bilinear"),
                call(data(2, 3, 5), [9], mode="linear", data_format="NCW"),
                call(data(2, 5, 3), [3], mode="linear", data_format="NWC"),
                call(data(1, 2, 3, 4, 2), [5, 3, 4], mode="trilinear"),
            ],
            tolerance=2,
        )
    ),
    *float64_apart(
        Op(
            F + "interpolate:bicubic",
            interpolate,
            [*resizes("bicubic"), *resizes("bicubic", align_corners=True)[:2]],
            tolerance=2,
        )
    ),
    *float64_apart(
        Op(
            F + "interpolate:antialias",
            interpolate,
            [
                *resizes("bilinear", antialias=True),
                *resizes("bicubic", antialias=True)[:2],
                call(data(1, 2, 17, 23), [3, 4], mode="bicubic", antialias=True),
            ],
            tolerance=2,
        )
    ),
    Op(F + "interpolate:area", interpolate, resizes("area")[:2]),
    Op(
        F + "interpolate:beyond_reference",
        interpolate,
        [
            *resizes("area")[2:],
            call(IMAGE, 3),
            call(data(2, 3, 5), scale_factor=2),
            call(data(1, 2, 5, 4), [1, 1], mode="bilinear"),
        ],
        differs="it refuses these, or takes the first pixel for a size of 1",
    ),
    Op(F + "upsample", interpolate, [call(IMAGE, None, 2, "bilinear", False, 1)]),
    Op(
        F + "grid_sample",
        grid_sample,
        [*samplings("bilinear"), call(data(0, 2, 3, 3), data(0, 2, 2, 2))],
        tolerance=2,
        bad=[
            bad(call(IMAGE, data(1, 2, 2, 3)), ValueError, "grid_sample", "[1, 2, 2, 3]"),
            bad(call(IMAGE, data(2, 2, 2, 2)), ValueError, "grid_sample", "[2, 2, 2, 2]"),
            bad(call(IMAGE, data(1, 2, 2, 2), "cubic"), ValueError, "mode", "cubic"),
        ],
    ),
    Op(
        F + "grid_sample:nearest",
        grid_sample,
        [*samplings("nearest"), call(IMAGE, exactly([[[[1e4, 0.3], [0.3, -1e4]]]]), "nearest")],
        dtypes=("float64", "float32"),  # Coarser points fall halfway between pixels.
    ),
    Op(
        F + "affine_grid",
        affine_grid,
        [
            call(data(2, 2, 3), [2, 1, 3, 4]),
            call(data(2, 2, 3), np.array([2, 1, 1, 4], "int32"), False),
            call(data(2, 3, 4), [2, 1, 2, 3, 4], False),
        ],
        bad=[
            bad(
                call(data(2, 2, 4), [2, 1, 3, 4]),
                ValueError,
                "theta",
                "[2, 2, 4]",
                differs="it accepts any shape",
            )
        ],
    ),
    Op(
        F + "unfold",
        unfold,
        [
            call(data(2, 3, 5, 6), 3),
            call(data(2, 3, 5, 6), [2, 3], [2, 1], [1, 2], [1, 2]),
            call(data(1, 2, 4, 4), 2, 2, [1, 0, 0, 2]),
            call(data(0, 2, 4, 4), 2),
        ],
        bad=[
            bad(call(IMAGE, 5), ValueError, "unfold", "[5, 5]", "[4, 4]"),
            bad(call(IMAGE, 2, 0), ValueError, "unfold", "[0, 0]"),
        ],
    ),
    Op(
        F + "fold",
        fold,
        [
            call(data(2, 12, 12), [4, 5], 2),
            call(data(2, 6, 18), [5, 6], [2, 3], [2, 1], [1, 2], [1, 2]),
        ],
        bad=[bad(call(data(1, 4, 5), 3, 2), ValueError, "fold", "[1, 4, 5]")],
    ),
    Op(
        F + "fold:uneven_padding",
        fold,
        [call(data(1, 4, 6), 4, 2, 2, [1, 0, 0, 2])],
        differs="it raises",
    ),
    Op(
        F + "pixel_shuffle",
        pixel_shuffle,
        [
            call(data(2, 8, 3, 4), 2),
            call(data(1, 2, 3, 18), 3, data_format="NHWC"),
            call(data(0, 4, 2, 2), 2),
        ],
        bad=[
            bad(call(IMAGE, 2), ValueError, "pixel_shuffle", "[2]"),
            bad(call(IMAGE, 1.0), TypeError, "pixel_shuffle", "float"),
        ],
    ),
    Op(
        F + "pixel_unshuffle",
        pixel_unshuffle,
        [call(data(2, 3, 4, 6), 2), call(data(1, 3, 6, 2), 3, data_format="NHWC")],
        bad=[bad(call(IMAGE, 3), ValueError, "pixel_unshuffle", "[4, 4]")],
    ),
    Op(
        F + "channel_shuffle",
        channel_shuffle,
        [call(data(2, 6, 2, 3), 2), call(data(2, 2, 3, 6), 3, data_format="NHWC")],
        bad=[bad(call(IMAGE, 0), ValueError, "channel_shuffle", "groups")],
    ),
    Op(
        F + "temporal_shift",
        temporal_shift,
        [call(data(6, 8, 2, 3), 3), call(data(4, 2, 3, 7), 2, 0.3, data_format="NHWC")],
        bad=[bad(call(data(3, 4, 1, 1), 2), ValueError, "temporal_shift", "3 frames")],
    ),
    Op(
        F + "gather_tree",
        gather_tree,
        [call(indices(5, 2, 3, high=9), indices(5, 2, 3, high=3))],
        dtypes=("int64",),
        bad=[bad(call(*[np.full((2, 1, 2), 2)] * 2), ValueError, "gather_tree", "[0, 2)")],
    ),
]

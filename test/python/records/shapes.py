"""Reshaping, joining, cutting and rearranging."""

import numpy as np

from records import COMPLEXES, EVERY_DTYPE, FLOATS, REALS, Op, bad, call, constant, data

MATRIX, CUBE = data(2, 3), data(2, 3, 4)


def moving(name, reference, samples, *errors, **fields):
    """An op that only moves elements, and so takes every dtype."""
    return Op(name, reference, samples, EVERY_DTYPE, errors, **fields)


def invalid(arguments, *mentions, **fields):
    return bad(arguments, ValueError, *mentions, **fields)


def reshape(x, shape):
    return x.reshape([size or x.shape[i] for i, size in enumerate(shape)])


def flatten(x, start_axis=0, stop_axis=-1):
    if x.ndim == 0:
        return x.reshape(1)
    stop = stop_axis % x.ndim + 1
    return x.reshape(*x.shape[:start_axis], np.prod(x.shape[start_axis:stop]), *x.shape[stop:])


def squeeze(x, axis=None):
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis)
    return x.squeeze(tuple(i for i in axes if x.shape[i] == 1))


def unsqueeze(x, axis):
    for position in np.atleast_1d(axis):
        x = np.expand_dims(x, position)
    return x


def expand(x, shape):
    return np.broadcast_to(
        x, [x.shape[i - len(shape)] if n < 0 else n for i, n in enumerate(shape)]
    )


def split(x, sections, axis=0):
    if isinstance(sections, list):
        sizes = [x.shape[axis] - sum(sections) - 1 if n < 0 else n for n in sections]
        sections = np.cumsum(sizes)[:-1]
    return np.split(x, sections, axis)


def unbind(x, axis=0):
    return list(np.moveaxis(x, axis, 0))


def strided_slice(x, axes, starts, ends, strides=(1, 1)):
    spans = dict(zip(axes, map(slice, starts, ends, strides), strict=True))
    return x[tuple(spans.get(axis, slice(None)) for axis in range(x.ndim))]


def diag(x, offset=0, padding_value=0):
    if x.ndim == 2:
        return np.diag(x, offset)
    return np.where(np.diag(np.ones(len(x), bool), offset), np.diag(x, offset), padding_value)


def diag_embed(x, offset=0, dim1=-2, dim2=-1):
    return np.moveaxis(np.stack([np.diag(row, offset) for row in x]), [1, 2], [dim1, dim2])


def fill_diagonal(x, value, wrap=False):
    np.fill_diagonal(x, value, wrap)
    return x


DIAGONALS = [call(data(3, 3)), call(data(3, 5), 1), call(data(5, 3), -2), call(CUBE, 1, 2, 0)]

OPS = [
    moving("clone", np.copy, [call(MATRIX), call(data()), call(data(0))]),
    moving("assign", np.copy, [call(MATRIX), call(data()), call(data(0))]),
    *(
        Op(
            f"cast:{target}",
            lambda x, dtype: x.astype(dtype) if dtype in ("bool", "int32") else x + 0.0,
            [call(data(3, 37), target), call(data(), target), call(data(0), target)],
            (*REALS, "bool", "uint8"),
            derivatives=2 * (target == "float64"),
            result=target,
            inplace=True,
        )
        for target in (*FLOATS, "bool", "int32", "complex64")
    ),
    moving(
        "reshape",
        reshape,
        [call(CUBE, [4, -1]), call(CUBE, [0, 12]), call(data(1), []), call(data(0, 3), [0, 1, 3])],
        invalid(call(MATRIX, [4]), "reshape", "[2, 3]", "[4]"),
        invalid(call(MATRIX, [-1, -1]), "reshape", "-1"),
        inplace=True,
    ),
    moving("view", reshape, [call(CUBE, [4, -1])]),
    moving("view_as", lambda x, y: x.reshape(y.shape), [call(MATRIX, np.zeros([3, 2]))]),
    moving(
        "flatten",
        flatten,
        [call(CUBE), call(CUBE, 1), call(CUBE, 0, 1), call(data()), call(data(2, 0, 3), 1)],
        invalid(call(CUBE, 2, 1), "flatten", "2", "1"),
        inplace=True,
    ),
    moving("ravel", np.ravel, [call(CUBE)]),
    moving("unflatten", lambda x, axis, shape: x.reshape(2, 3, *shape), [call(CUBE, 2, [-1, 2])]),
    moving(
        "squeeze",
        squeeze,
        [call(data(1, 3, 1)), call(data(1, 3, 1), -1), call(data(1, 3), [0, 1]), call(data())],
        invalid(call(MATRIX, 4), "squeeze", "4"),
        inplace=True,
    ),
    moving(
        "unsqueeze",
        unsqueeze,
        [call(MATRIX, 1), call(MATRIX, [0, 0]), call(MATRIX, [-1, 1]), call(data(), 0)],
        invalid(call(MATRIX, 4), "unsqueeze", "4"),
        inplace=True,
    ),
    moving(
        "transpose",
        np.transpose,
        [call(CUBE, [2, 0, 1]), call(data(), []), call(data(0, 3), [1, 0])],
        invalid(call(MATRIX, [0, 0]), "transpose", "[0, 0]"),
        invalid(call(MATRIX, [0]), "transpose", "[0]", differs="returns the input"),
        inplace=True,
    ),
    moving("transpose:swap", np.swapaxes, [call(CUBE, 0, -1), call(CUBE, 1, 1)]),
    moving("permute", lambda x, *perm: x.transpose(*perm), [call(CUBE, 1, 2, 0)]),
    moving(
        "t",
        np.transpose,
        [call(MATRIX), call(data(3)), call(data())],
        invalid(call(CUBE), "[2, 3, 4]"),
        inplace=True,
    ),
    moving("matrix_transpose", lambda x: x.swapaxes(-1, -2), [call(CUBE)]),
    moving(
        "moveaxis",
        np.moveaxis,
        [call(CUBE, 0, -1), call(CUBE, [0, 1], [2, 0])],
        invalid(call(CUBE, 0, 3), "moveaxis", "3", differs="AssertionError"),
    ),
    moving(
        "expand",
        expand,
        [call(data(3, 1), [2, -1, 4]), call(data(), [2]), call(data(1, 2), [0, 2])],
        invalid(call(MATRIX, [3, 3]), "expand", "[2, 3]", "[3, 3]"),
    ),
    moving("expand_as", lambda x, y: np.broadcast_to(x, y.shape), [call(data(3), MATRIX)]),
    moving(
        "broadcast_tensors",
        lambda xs: np.broadcast_arrays(*xs),
        [call([data(2, 1), data(3), data()])],
        invalid(call([data(2), data(3)]), "[2]", "[3]", differs="TypeError"),
    ),
    moving(
        "meshgrid",
        lambda *xs, indexing="ij": np.meshgrid(*xs, indexing=indexing),
        [call(data(2), data(3)), call(data(2), data(3), data(4), indexing="xy")],
    ),
    moving(
        "tile",
        np.tile,
        [call(MATRIX, [2]), call(MATRIX, [2, 3, 1]), call(MATRIX, [0]), call(data(), [3])],
        invalid(call(MATRIX, [-1]), "tile", "-1"),
    ),
    moving(
        "repeat_interleave",
        np.repeat,
        [call(MATRIX, 2), call(MATRIX, 3, 0), call(data(2, 4), np.array([0, 2, 0, 1]), 1)],
        invalid(call(data(4), np.array([1, 2])), "4", "2"),
        invalid(call(data(4), -1), "-1"),
    ),
    moving(
        "concat",
        np.concatenate,
        [call([MATRIX, data(4, 3)]), call([MATRIX, data(2, 0), data(2, 1)], -1), call([data(0)])],
        invalid(call([MATRIX, data(2, 4)]), "concat", "[2, 3]", "[2, 4]"),
        invalid(call([MATRIX, MATRIX], 2), "concat", "2"),
        invalid(call([MATRIX, np.zeros([2, 3], "int64")]), "concat", "int64"),
        invalid(call([]), "concat"),
    ),
    moving(
        "stack",
        np.stack,
        [call([MATRIX] * 2), call([MATRIX] * 3, -1), call([data(), data()]), call([data(0)])],
        invalid(call([MATRIX, data(3)]), "stack", "[2, 3]", "[3]"),
    ),
    *(
        moving(name, getattr(np, name), [call([data(*shape)] * 2) for shape in [(), (3,), (2, 3)]])
        for name in ("hstack", "vstack", "dstack")
    ),
    *(
        moving(name, getattr(np, name), [call(data()), call(data(3), constant(MATRIX))])
        for name in ("atleast_1d", "atleast_2d", "atleast_3d")
    ),
    moving(
        "split",
        split,
        [call(CUBE, 2), call(CUBE, [1, -1, 1], -1), call(CUBE, [0, 3], 1), call(data(0, 2), 2, 1)],
        invalid(call(MATRIX, 2, 1), "split", "[2, 3]", "2"),
        invalid(call(MATRIX, 0), "split", "0"),
        invalid(call(MATRIX, [1, 1], 1), "split", "[1, 1]"),
        invalid(call(MATRIX, 1, 3), "split", "3"),
    ),
    moving("chunk", split, [call(CUBE, 2, 2)]),
    moving("tensor_split", np.array_split, [call(data(7), 3), call(CUBE, [1, 9], 2)]),
    moving(
        "unbind",
        unbind,
        [call(CUBE), call(CUBE, -1), call(data(3))],
        fixed_sizes="it gives a tensor for each row",
    ),
    moving("unstack", unbind, [call(CUBE, 1)], invalid(call(CUBE, 0, 3), "unstack", "3")),
    moving(
        "slice",
        strided_slice,
        [call(CUBE, [0, 2], [1, -3], [99, -1]), call(CUBE, [1], np.array([2]), [np.array(1)])],
        invalid(call(CUBE, [0, 1], [0], [1]), "slice", "[0, 1]"),
        invalid(call(MATRIX, [2], [0], [1]), "slice", "2", differs="slices the last axis"),
    ),
    moving("strided_slice", strided_slice, [call(CUBE, [1, 2], [-1, 0], [-99, 4], [-1, 2])]),
    moving(
        "narrow",
        lambda x, dim, start, length: x[:, :, start:][:, :, :length],
        [call(CUBE, 2, 1, 2), call(CUBE, -1, -2, 2)],
        invalid(call(CUBE, 2, 3, 2), "narrow", "[2, 3, 4]", differs="AssertionError"),
    ),
    moving("crop", lambda x, shape, offsets: x[1:2, 1:], [call(data(3, 4), [1, -1], [1, 1])]),
    moving(
        "flip",
        np.flip,
        [call(CUBE, 1), call(CUBE, [0, -1]), call(data(0, 2), 0), call(data(), [])],
        invalid(call(MATRIX, 2), "flip", "2"),
        invalid(call(MATRIX, [0, 0]), "flip", "[0, 0]"),
    ),
    moving(
        "roll",
        np.roll,
        [call(CUBE, 5), call(CUBE, [1, -9], [0, 2]), call(CUBE, 3, 1), call(data(0, 2), 1)],
        invalid(call(MATRIX, 1, 2), "roll", "2"),
        invalid(call(MATRIX, [1, 1], 0), "roll", "[1, 1]"),
    ),
    moving("rot90", np.rot90, [call(CUBE, k, [2, 0]) for k in range(-1, 4)]),
    *(
        moving(
            name,
            getattr(np, name),
            [call(data(3, 3)), call(CUBE, 1), call(data(4, 2), -1), call(data(0, 2))],
            invalid(call(data(3)), name, "[3]"),
            inplace=True,
        )
        for name in ("tril", "triu")
    ),
    moving(
        "diagonal",
        np.diagonal,
        [*DIAGONALS, call(MATRIX, 5), call(MATRIX, -5)],
        invalid(call(MATRIX, 0, 1, 1), "diagonal", differs="AssertionError"),
    ),
    Op("trace", np.trace, DIAGONALS, REALS + COMPLEXES),
    Op(
        "diag",
        diag,
        [call(data(3)), call(data(2), -1, 9), call(MATRIX, 1), call(data(0))],
        REALS,
        [invalid(call(CUBE), "diag", "[2, 3, 4]")],
    ),
    moving("diagflat", np.diagflat, [call(MATRIX), call(data(2), 1)]),
    moving(
        "diag_embed", diag_embed, [call(MATRIX), call(MATRIX, 1, 2, 0)], differs="has no gradient"
    ),
    Op(
        "Tensor.fill_diagonal_",
        fill_diagonal,
        [call(MATRIX, 7), call(data(7, 2), 7, wrap=True), call(data(2, 2, 2), 7)],
        REALS,
        function=lambda paddle, x, *args, **kwargs: x.clone().fill_diagonal_(*args, **kwargs),
    ),
]

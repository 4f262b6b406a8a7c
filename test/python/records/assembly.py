"""Tensors put together from the parts of others."""

import itertools

import numpy as np
from scipy import linalg

from records import FLOATS, INTS, REALS, Op, bad, call, data, exactly

INDEX = np.array([[0, 2, 0], [0, 1, 1]])
FOLDS = {"sum": np.sum, "prod": np.prod, "mean": np.mean, "amax": np.max, "amin": np.min}


def combinations(x, r=2, with_replacement=False):
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return np.array(list(choose(x, r)), x.dtype).reshape(-1, r)


def slice_scatter(x, value, axes, starts, ends, strides):
    spans = dict(zip(axes, map(slice, starts, ends, strides), strict=True))
    x[tuple(spans.get(axis, slice(None)) for axis in range(x.ndim))] = value
    return x


def select_scatter(x, values, axis, index):
    np.moveaxis(x, axis, 0)[index] = values
    return x


def diagonal_scatter(x, y, offset=0, axis1=0, axis2=1):
    x.flat[np.arange(x.size).reshape(x.shape).diagonal(offset, axis1, axis2)] = y
    return x


def unfold(x, axis, size, step):
    windows = np.lib.stride_tricks.sliding_window_view(x, size, axis)
    return windows.take(range(0, windows.shape[axis % x.ndim], step), axis % x.ndim)


def scatter_reduce(x, dim, index, src, reduce="sum", include_self=True):
    groups = {}
    for place in np.ndindex(index.shape):
        target = (*place[:dim], index[place], *place[dim + 1 :])
        groups.setdefault(target, [x[target]] if include_self else []).append(src[place])
    for target, values in groups.items():
        x[target] = FOLDS[reduce](values)
    return x


def shard_index(x, index_num, nshards, shard_id):
    shard, place = np.divmod(x, -(-index_num // nshards))
    return np.where(shard == shard_id, place, -1)


def cut(name, axis, shape):
    return Op(
        name,
        lambda x, parts: np.array_split(x, parts, axis),
        [call(data(*shape), 2), call(data(*shape), [1, 2])],
        REALS,
        [bad(call(data(), 2), ValueError, name, "[]")],
    )


DIAGONALS = [call(data(3, 4), data(3)), call(data(3, 2, 4), data(2, 2), -2, 2, 0)]

OPS = [
    Op(
        "block_diag",
        lambda blocks: linalg.block_diag(*blocks),
        [call([data(2, 3), data(), data(2)]), call([data(2, 2)])],
        REALS,
        [bad(call([data(2, 2, 2)]), ValueError, "block_diag", "[2, 2, 2]")],
    ),
    Op(
        "cartesian_prod",
        lambda xs: np.array(list(itertools.product(*xs))) if len(xs) > 1 else xs[0],
        [call([data(2), data(3), data(2)]), call([data(3)])],
        REALS,
    ),
    Op(
        "combinations",
        combinations,
        [call(data(5)), call(data(5), 4), call(data(3), 3, True), call(data(2), 3)],
        REALS,
        [bad(call(data(3), -1), ValueError, "combinations", "-1")],
    ),
    Op(
        "vander",
        lambda x, n=None, increasing=False: np.vander(x, n, increasing),
        [call(data(4)), call(exactly([0, 2, -1]), 2, True)],
        REALS,
        [bad(call(data(2, 2)), ValueError, "vander", "[2, 2]")],
    ),
    Op("column_stack", np.column_stack, [call([data(3), data(3, 2)]), call([data(), data()])]),
    Op("row_stack", np.vstack, [call([data(3), data(2, 3)])]),
    cut("hsplit", 1, (2, 5)),
    cut("vsplit", 0, (5, 2)),
    cut("dsplit", 2, (2, 2, 5)),
    Op(
        "slice_scatter",
        slice_scatter,
        [
            call(data(3, 6), data(3, 2), [1], [1], [5], [2]),
            call(data(4, 5), data(2), [0, 1], [1, -3], [3, 4], [1, 1]),
        ],
        REALS,
        [bad(call(data(4), data(3), [0], [0], [2], [1]), ValueError, "[3]", "[2]")],
    ),
    Op(
        "select_scatter",
        select_scatter,
        [call(data(3, 4), data(3), 1, -1), call(data(3), data(), 0, 1)],
        REALS,
        [bad(call(data(3, 4), data(3), 0, 1), ValueError, "[4]", "[3]", differs="RuntimeError")],
    ),
    Op(
        "diagonal_scatter",
        diagonal_scatter,
        DIAGONALS,
        REALS,
        [bad(call(data(3, 4), data(4)), ValueError, "[3]", "[4]", differs="AssertionError")],
        differs="gives y no gradient",
    ),
    Op(
        "Tensor.fill_diagonal_tensor",
        diagonal_scatter,
        DIAGONALS,
        REALS,
        inplace=True,
        differs="gives y no gradient",
    ),
    Op(
        "unfold",
        unfold,
        [call(data(2, 7), -1, 3, 2), call(data(4, 3), 0, 2, 1), call(data(3), 0, 3, 5)],
        REALS,
        [bad(call(data(3), 0, 4, 1), ValueError, "unfold", "4", "[3]")],
        differs="does not add up the gradients of overlapping windows",
    ),
    Op(
        "scatter_add",
        scatter_reduce,
        [call(data(3, 4), 0, INDEX, data(2, 3)), call(data(2, 3), 1, INDEX, data(2, 3))],
        REALS,
        tolerance=2,
        inplace=True,
    ),
    Op(
        "scatter_reduce",
        scatter_reduce,
        [
            call(data(2, 3), 1, INDEX, data(2, 3), reduce, include_self=include_self)
            for reduce in FOLDS
            for include_self in (True, False)
        ],
        FLOATS,
        [bad(call(data(2, 3), 1, INDEX, data(2, 3), "or"), ValueError, "'or'")],
        tolerance=2,
    ),
    Op(
        "multiplex",
        lambda xs, index: np.stack(xs)[index[:, 0], range(len(index))],
        [call([data(3, 2), data(3, 2)], np.array([[1], [0], [1]], "int32"))],
        REALS,
        [
            bad(
                call([data(1, 2), data(1, 2)], np.array([[7]], "int32")),
                ValueError,
                "7",
                differs="class",
            )
        ],
    ),
    Op(
        "shard_index",
        shard_index,
        [call(exactly([[16], [1], [19], [13]]), 20, 3, 2)],
        INTS,
        [bad(call(exactly([[26]]), 20, 3, 2), ValueError, "shard_index", "26")],
    ),
]

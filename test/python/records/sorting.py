"""Sorting and searching."""

import itertools

import numpy as np

from records import BOOL, REALS, Op, bad, call, constant, data, distinct, exactly

TIES = constant(exactly([[3, 1, 2, 2, 1, 0], [5, 5, 4, 5, 4, 6]]))
WITH_NAN = constant(exactly([1, np.nan, -np.inf, 0, np.inf]))
BOUNDS = constant(exactly([-2, 0, 0, 1, 2]))
VALUES_AND_INDICES = (None, "int64")


def with_keepdim(function):
    return lambda x, axis=None, keepdim=False: function(x, axis, keepdims=keepdim)


def argsort(x, axis=-1, descending=False):
    return np.argsort(-x if descending else x, axis, kind="stable") if x.ndim else np.array(0)


def sort(x, axis=-1, descending=False):
    return np.take_along_axis(x, argsort(x, axis, descending), axis) if x.ndim else x


def topk(x, k, axis=-1, largest=True):
    if x.ndim == 0:
        return x, 0
    index = np.take(argsort(x, axis, largest), range(k), axis)
    return np.take_along_axis(x, index, axis), index


def kthvalue(x, k, axis=-1, keepdim=False):
    return [np.take(v, [k - 1] if keepdim else k - 1, axis) for v in topk(x, k, axis, False)]


def mode(x):
    values = [max(sorted(row), key=list(row).count) for row in x]
    return values, [np.flatnonzero(row == value)[-1] for row, value in zip(x, values, strict=True)]


def searchsorted(rows, values, right=False):
    if rows.ndim == 1:
        return np.searchsorted(rows, values, "right" if right else "left")
    return np.stack([searchsorted(*pair, right) for pair in zip(rows, values, strict=True)])


def unique(x, index=False, inverse=False, counts=False, axis=None):
    return np.unique(x.ravel() if axis is None else x, index, inverse, counts, axis)


def unique_consecutive(x, inverse, counts):
    runs = [(value, len(list(run))) for value, run in itertools.groupby(x.ravel())]
    values, lengths = (np.array(column) for column in zip(*runs, strict=True))
    return values, np.repeat(np.arange(len(runs)), lengths), lengths


def sorting(name, reference, **fields):
    samples = [
        call(distinct(3, 40)),
        call(distinct(4, 3, 2), axis=0, descending=True),
        call(TIES),
        call(TIES, descending=True),
        call(data()),
        call(data(2, 0)),
    ]
    return Op(name, reference, samples, REALS, [bad(call(data(3), 2), ValueError, "2")], **fields)


OPS = [
    *(
        Op(
            name,
            with_keepdim(getattr(np, name)),
            [
                call(distinct(3, 40)),
                call(distinct(3, 40), 1),
                call(distinct(4, 3, 2), 0, True),
                call(distinct(2, 3), keepdim=True),
                call(TIES, -1),
                call(data()),
                call(data(0, 3), 1),
            ],
            REALS,
            [
                bad(call(data(2, 3), 2), ValueError, name, "2"),
                bad(call(data(3), dtype="float32"), ValueError, name, "float32"),
                bad(call(data(0)), ValueError, name, differs="returns stray memory"),
            ],
            derivatives=0,
            result="int64",
        )
        for name in ("argmax", "argmin")
    ),
    sorting("argsort", argsort, derivatives=0, result="int64"),
    sorting("sort", sort),
    Op("sort:nan", sort, [call(WITH_NAN)]),
    Op(
        "topk",
        topk,
        [call(distinct(3, 40), 5), call(distinct(4, 3), 4, 0, False), call(data(), 1)],
        REALS,
        [bad(call(data(4), k), ValueError, "topk", str(k)) for k in (0, 5)],
        result=VALUES_AND_INDICES,
    ),
    Op(
        "kthvalue",
        kthvalue,
        [call(distinct(3, 7), 3), call(distinct(4, 3), 4, 0, True)],
        REALS,
        [bad(call(data(4), 5), ValueError, "kthvalue", "5")],
        result=VALUES_AND_INDICES,
    ),
    Op("mode", mode, [call(TIES), call(distinct(2, 5))], REALS, result=VALUES_AND_INDICES),
    Op(
        "nonzero",
        lambda x, as_tuple=False: np.nonzero(x) if as_tuple else np.argwhere(x),
        [call(data(3, 4)), call(TIES, True), call(data(0, 2)), call(exactly([0, 0]))],
        REALS + BOOL,
        derivatives=0,
        result="int64",
    ),
    Op(
        "searchsorted",
        searchsorted,
        [
            *(call(BOUNDS, data(4, 9), right=right) for right in (False, True)),
            call(exactly([[1, 3], [0, 2]]), data(2, 5)),
            call(BOUNDS, data(0)),
        ],
        REALS,
        [bad(call(data(2, 3), data(3, 3)), ValueError, "searchsorted", "[3, 3]", differs="class")],
        derivatives=0,
        result="int64",
    ),
    Op(
        "searchsorted:nan",
        searchsorted,
        [call(BOUNDS, WITH_NAN)],
        derivatives=0,
        differs="puts -inf last",
    ),
    Op(
        "bucketize",
        lambda x, bounds: np.searchsorted(bounds, x),
        [call(data(2, 5), BOUNDS)],
        REALS,
        derivatives=0,
        result="int64",
    ),
    Op("isin", np.isin, [call(TIES, BOUNDS), call(TIES, data(0))], REALS, derivatives=0),
    Op(
        "unique",
        unique,
        [
            call(TIES),
            call(TIES, True, True, True),
            call(exactly([[1, 2], [0, 5], [1, 2], [1, 0]]), True, True, True, 0),
            call(exactly([[1, 0, 1], [2, 5, 2]]), True, True, True, 1),
            call(data(0), True, True, True),
            call(data()),
        ],
        REALS,
        derivatives=0,
        result=(None, "int64", "int64", "int64"),
    ),
    Op(
        "unique_consecutive",
        unique_consecutive,
        [call(TIES, True, True)],
        REALS,
        derivatives=0,
        result=(None, "int64", "int64"),
    ),
]

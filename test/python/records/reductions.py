"""Reductions, running reductions, statistics and norms."""

import numpy as np
from scipy import special

from records import (
    BOOL,
    COMPLEXES,
    FLOATS,
    INTS,
    REALS,
    Op,
    bad,
    call,
    constant,
    data,
    distinct,
    exactly,
    indices,
)

WITH_NAN = constant(exactly([[1, np.nan, 3], [4, 5, -6]]))


def as_numpy(function):
    """Gives a NumPy reduction the parameter names that Paddle uses."""

    def reference(x, axis=None, keepdim=False, **options):
        axes = tuple(axis) or None if isinstance(axis, list) else axis
        return function(x, axis=axes if x.ndim else None, keepdims=keepdim, **options)

    return reference


def reduction(name, function, *, values=data, empty=True, options=({},), **fields):
    samples = [
        call(values(3, 4)),
        call(values(2, 3, 4), axis=1),
        call(values(2, 3, 4), axis=[0, -1], keepdim=True),
        call(values(2, 19), axis=-1),
        call(values(2, 3), keepdim=True),
        call(values()),
        call(values(0, 3), axis=1),
        *([call(values(0, 3), axis=0)] if empty else []),
    ]
    samples = [call(*s.args, **s.kwargs, **extra) for extra in options for s in samples]
    errors = [bad(call(data(2, 3), axis=2), ValueError, "2")]
    if not empty:
        errors.append(
            bad(call(data(0, 3), axis=0), ValueError, "0", differs="amax and amin do not check")
        )
    return Op(name, as_numpy(function), samples, **{"bad": errors, **fields})


def running(name, function, keyword="axis", *, values=data, **fields):
    def reference(x, **options):
        if keyword not in options:
            return function(x.ravel(), 0)
        return function(x, options[keyword])

    shapes_and_axes = [((3, 7), 1), ((5, 2, 3), 0), ((0, 3), 1), ((2, 0), 1)]
    samples = [call(values(*shape), **{keyword: axis}) for shape, axis in shapes_and_axes]
    return Op(name, reference, [*samples, call(values(2, 3)), call(values())], **fields)


def running_extreme(ufunc):
    def reference(x, axis):
        values = ufunc.accumulate(x, axis)
        return values, np.maximum.accumulate((values == x) * np.indices(x.shape)[axis], axis)

    return reference


def near_one(*shape):
    return data(*shape, low=0.6, high=1.4)


def var(x, axis, keepdims, unbiased=None, correction=1):
    ddof = correction if unbiased is None else int(unbiased)
    return np.var(x, axis, keepdims=keepdims, ddof=ddof)


def logsumexp(x, axis, keepdims):
    return np.logaddexp.reduce(x, axis, keepdims=keepdims, initial=-np.inf)


def lower_median(x, axis, mode):
    index = np.take(np.argsort(x, axis), [(x.shape[axis] - 1) // 2], axis)
    return np.take_along_axis(x, index, axis).squeeze(axis), index.squeeze(axis)


def quantile(x, q, axis=None, keepdim=False, interpolation="linear"):
    return np.quantile(x, q, axis, keepdims=keepdim, method=interpolation)


def histogram(x, bins, min=0, max=0, weight=None, density=False):
    return np.histogram(x, bins, (min, max) if min != max else None, density, weight)[0]


def norm(x, p=None, axis=None, keepdim=False):
    if isinstance(axis, list):
        return np.linalg.norm(x, p, tuple(axis), keepdim)
    return np.linalg.vector_norm(x, ord=2 if p in (None, "fro") else p, axis=axis, keepdims=keepdim)


def diff(x, n=1, axis=-1, **ends):
    return np.diff(x, n, axis, **ends)


SPREAD_SAMPLES = [call(data(3, 4)), call(data(2, 5, 3), axis=[0, 1], keepdim=True)]

OPS = [
    reduction(
        "sum",
        np.sum,
        dtypes=REALS + COMPLEXES + BOOL,
        result=lambda dtype: "int64" if dtype in INTS + BOOL else dtype,
    ),
    Op("sum:dtype", lambda x, dtype: x.sum(), [call(data(5), dtype="float64")], result="float64"),
    reduction("mean", np.mean, dtypes=FLOATS + COMPLEXES),
    reduction("prod", np.prod, values=near_one, dtypes=REALS),
    Op(
        "prod:zeros",
        np.prod,
        [call(exactly([2, 0, 3])), call(exactly([0, 0, 3]))],
        differs="NaN gradient",
    ),
    *(
        reduction(name, getattr(np, name), values=distinct, empty=False, dtypes=REALS)
        for name in ("max", "min", "amax", "amin")
    ),
    Op("max:nan", np.max, [call(WITH_NAN, 1)]),
    reduction("all", np.all, dtypes=BOOL + REALS, derivatives=0),
    reduction("any", np.any, dtypes=BOOL + REALS, derivatives=0),
    reduction(
        "count_nonzero", np.count_nonzero, dtypes=BOOL + REALS, derivatives=0, result="int64"
    ),
    Op("nansum", np.nansum, [call(WITH_NAN), call(WITH_NAN, 1), call(data(3))]),
    Op("nanmean", np.nanmean, [call(WITH_NAN), call(WITH_NAN, 1), call(data(3))]),
    reduction("logsumexp", logsumexp),
    Op(
        "logsumexp:extremes",
        special.logsumexp,
        [call(constant(exactly([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0]])), 1)],
        differs="NaN for infinities",
    ),
    running(
        "cumsum",
        np.cumsum,
        dtypes=REALS,
        result=lambda dtype: "int64" if dtype in INTS else dtype,
        bad=[bad(call(data(2, 3), 2), ValueError, "cumsum", "2", differs="IndexError")],
        inplace=True,
    ),
    running("cumprod", np.cumprod, "dim", dtypes=REALS + COMPLEXES, inplace=True),
    Op("cumprod:zeros", np.cumprod, [call(exactly([2, 0, 3, 0, 4]), 0)]),
    running("logcumsumexp", np.logaddexp.accumulate),
    *(
        running(name, running_extreme(ufunc), values=distinct, dtypes=REALS, result=(None, "int64"))
        for name, ufunc in [("cummax", np.maximum), ("cummin", np.minimum)]
    ),
    Op(
        "diff",
        diff,
        [call(data(3, 5)), call(data(5, 2), 2, 0), call(data(3), prepend=data(1), append=data(2))],
        REALS,
        [bad(call(data(3), 0), ValueError, "diff", "0")],
        tolerance=2,
    ),
    Op(
        "var",
        as_numpy(var),
        [
            *SPREAD_SAMPLES,
            call(data(6), unbiased=False),
            call(data(6), correction=2),
            call(constant(data())),
            call(constant(data(0))),
            call(data(50, low=1000, high=1010)),
        ],
        bad=[bad(call(data(2, 3), 2), ValueError, "var", "2")],
        tolerance=2,
    ),
    Op("std", as_numpy(lambda x, **options: np.sqrt(var(x, **options))), SPREAD_SAMPLES),
    Op(
        "median",
        as_numpy(np.median),
        [
            call(distinct(3, 4)),
            call(distinct(3, 4), axis=0, keepdim=True),
            call(distinct(3, 4), axis=-1),
            call(data()),
        ],
        REALS,
        [bad(call(data(3), mode="max"), ValueError, "median", "'max'")],
        result=lambda dtype: "float64" if dtype == "float64" else "float32",
    ),
    Op("median:nan", np.median, [call(WITH_NAN, 1), call(constant(data(0)))], ("float32",)),
    Op(
        "median:lower",
        lower_median,
        [call(distinct(3, 4), axis, mode="min") for axis in (0, 1)],
        REALS,
        result=(None, "int64"),
    ),
    Op(
        "quantile",
        quantile,
        [
            call(distinct(2, 3, 4), [0.0, 0.3, 1.0], [0, 2], True),
            call(WITH_NAN, 0.5, 1),
            *(
                call(distinct(3, 6), 0.35, 1, interpolation=rule)
                for rule in ("linear", "lower", "higher", "nearest", "midpoint")
            ),
        ],
        bad=[bad(call(data(3), 1.5), ValueError, "quantile", "1.5")],
    ),
    Op(
        "bincount",
        np.bincount,
        [call(data(20, low=0, high=6)), call(data(3, low=0), minlength=9), call(data(0))],
        INTS,
        [bad(call(exactly([1, -4])), ValueError, "bincount", "-4")],
        result="int64",
    ),
    Op(
        "bincount:weights",
        np.bincount,
        [call(indices(9, high=4), constant(data(9)))],
        ("float32", "float64"),
    ),
    Op(
        "histogram",
        histogram,
        [call(data(5, 8), 7), call(data(40), 4, -2, 2), call(exactly([2]), 3)],
        bad=[bad(call(data(3), 4, 2, 1), ValueError, "histogram", "[2, 1]")],
        derivatives=0,
    ),
    Op(
        "histogram:weighted",
        histogram,
        [call(data(40), 4, weight=data(40)), call(data(40), 4, -2, 2, density=True)],
        derivatives=0,
        result="float32",
    ),
    Op(
        "norm",
        norm,
        [
            call(data(3, 4)),
            call(data(3, 4), keepdim=True),
            *(call(distinct(3, 4), p, 1) for p in (2, "fro")),
            *(call(data(3, 4), p, 0) for p in (0, 1, 3, 0.5, -1, np.inf, -np.inf)),
            *(call(data(2, 3, 4), p, [2, 1]) for p in ("fro", 1, -1, np.inf, -np.inf)),
        ],
        bad=[bad(call(data(2, 3), 3, [0, 1]), ValueError, "norm", "3")],
        differs="rounds 1 / p to float32",
        tolerance=2,
    ),
    Op("norm:complex", norm, [call(data(3, 4))], COMPLEXES),
    Op("norm:origin", norm, [call(exactly([0, 0]), p) for p in (2, 3)], derivatives=1),
    Op(
        "dist",
        lambda x, y, p=2: norm(x - y, p),
        [call(data(2, 3), data(3)), call(data(4), data(4), 1)],
    ),
]

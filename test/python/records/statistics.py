"""Order statistics that pass over NaN, covariances, histograms and integrals."""

import numpy as np
from scipy import integrate

from records import FLOATS, REALS, Op, bad, call, constant, data, distinct, exactly

GAPS = exactly([[1, np.nan, 3, 8, -2], [np.nan, 5, np.nan, 2, 4]])
ALL_NAN = constant(exactly([[np.nan, np.nan], [1, np.nan]]))
WIDE_FLOATS = FLOATS[:2]


def lower_median(x, axis, mode):
    values = np.nanquantile(x, 0.5, axis, method="lower")
    found = x == np.expand_dims(values, axis)
    return values, np.where(found.any(axis), found.argmax(axis), -1)


def cov(x, rowvar=True, ddof=True, fweights=None, aweights=None):
    return np.cov(x, None, rowvar, ddof=int(ddof), fweights=fweights, aweights=aweights)


def bin_edges(x, bins, low=0, high=0):
    return np.histogram_bin_edges(x, bins, None if low == high == 0 else (low, high))


def histogramdd(x, bins, ranges=None, density=False, weights=None):
    ranges = ranges and np.reshape(ranges, (-1, 2))
    weights = None if weights is None else weights.ravel()
    counts, edges = np.histogramdd(x.reshape(-1, x.shape[-1]), bins, ranges, density, weights)
    return counts, *edges


def flat_histogramdd(paddle, *args):
    counts, edges = paddle.histogramdd(*args)
    return counts, *edges


def integral(name, rule):
    return Op(
        name,
        lambda y, x=None, dx=1.0, axis=-1: rule(y, x, dx, axis),
        [
            call(data(2, 5)),
            call(data(4, 3), data(4), axis=0),
            call(data(2, 3), data(2, 3)),
            call(data(5), dx=0.25),
        ],
        bad=[bad(call(data(3), data(3), 1.0), ValueError, name, "dx")],
        tolerance=2,
    )


def reduce_as(x, target):
    total = x.sum(tuple(range(x.ndim - target.ndim)))
    return total.sum(tuple(i for i, n in enumerate(target.shape) if n == 1), keepdims=True)


OPS = [
    Op(
        "nanmedian",
        lambda x, axis=None, keepdim=False: np.nanmedian(x, axis, keepdims=keepdim),
        [call(GAPS), call(GAPS, 1), call(distinct(2, 3, 4), (0, 2), True), call(ALL_NAN, 1)],
    ),
    Op("nanmedian:min", lower_median, [call(x, 1, mode="min") for x in (GAPS, ALL_NAN)]),
    Op(
        "nanquantile",
        lambda x, q, axis=None: np.nanquantile(x, q, axis),
        [call(GAPS, 0.3), call(GAPS, [0.25, 0.9], 1), call(ALL_NAN, 0.5, 1)],
        bad=[bad(call(data(3), -0.5), ValueError, "nanquantile", "-0.5")],
    ),
    Op("msort", lambda x: np.sort(x, 0), [call(distinct(4, 3))], REALS),
    Op(
        "linalg.cov",
        cov,
        [
            call(data(3, 6)),
            call(constant(data(5, 2)), False, False),
            call(data(4)),
            call(data(2, 3), fweights=np.array([1, 3, 2]), aweights=data(3, low=0.5)),
        ],
        bad=[
            bad(call(data(2, 2, 2)), ValueError, "cov", "[2, 2, 2]"),
            bad(call(data(2, 2), fweights=np.array([1, -3])), ValueError, "fweights", "-3"),
        ],
        tolerance=3,
    ),
    Op(
        "linalg.corrcoef",
        lambda x, rowvar=True: np.corrcoef(x, rowvar=rowvar),
        [call(data(3, 6)), call(constant(data(5, 2)), False)],
    ),
    Op(
        "histogram_bin_edges",
        bin_edges,
        [call(data(2, 5), 4), call(data(3), 2, -1, 4), call(exactly([2, 2]), 2)],
        REALS,
        [bad(call(data(3), 2, 5, 1), ValueError, "histogram_bin_edges", "[5, 1]")],
        derivatives=0,
        result="float32",
    ),
    Op(
        "histogramdd",
        histogramdd,
        [
            call(data(30, 2), 3),
            call(data(4, 5, 2), [2, 3], [-2.0, 2.0, -1.0, 3.0], True, data(4, 5, low=0.5)),
            call(data(9, 2), (exactly([-3, 0, 1]), exactly([-1, 2]))),
        ],
        WIDE_FLOATS,
        [bad(call(data(4, 2), [3]), ValueError, "histogramdd", "2", differs="another class")],
        derivatives=0,
        function=flat_histogramdd,
    ),
    integral("trapezoid", integrate.trapezoid),
    integral("cumulative_trapezoid", integrate.cumulative_trapezoid),
    Op(
        "reduce_as",
        reduce_as,
        [call(data(2, 3, 4), constant(data(*shape))) for shape in [(3, 1), (2, 3, 4), (4,), ()]],
        (*FLOATS, "int64"),
        [bad(call(data(2, 3), data(2)), ValueError, "[2]", "[2, 3]", differs="does not check")],
    ),
]

"""Decompositions and linear systems. Factors that are not unique are compared by what is."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from records import COMPLEXES, Data, Op, bad, call, constant, data, exactly

DTYPES = ("float64", "float32", *COMPLEXES)


def dominant(*shape):
    """Matrices that are far from singular, as are their triangles, whose halves are definite."""
    shape = shape if len(shape) > 2 else (1, *shape)  # A test repeats along the first axis.
    weights = 4.0 + 2.0 * np.arange(shape[-1]) + shape[-1] / 4
    return Data(shape, lambda rng, s: rng.uniform(-0.5, 0.5, s) + np.eye(*s[-2:]) * weights)


def shuffled(*shape):
    """The same with rolled rows, so that elimination has to swap them."""
    plain = dominant(*shape)
    return replace(plain, draw=lambda rng, s: np.roll(plain.draw(rng, s), 1, -2))


SQUARES = [shuffled(2, 3, 3), shuffled(1, 1), shuffled(19, 19), data(0, 2, 2), data(2, 0, 0)]
SMALL_SQUARES = [*SQUARES[:2], shuffled(11, 11), *SQUARES[3:]]
RECTANGLES = [shuffled(2, 3, 3), shuffled(2, 5, 3), shuffled(3, 5), shuffled(20, 17), data(0, 3, 2)]
SINGULAR = exactly([[[1, 2], [2, 4]]])
NOT_FINITE = exactly([[np.nan, 1], [1, np.inf]])


DIFFERS = {
    **dict.fromkeys(
        [
            "cholesky_solve",
            "eig",
            "eigh",
            "eigvals",
            "eigvalsh:hermitian",
            "lstsq",
            "lstsq:gels",
            "lu_solve",
            "pinv",
            "pinv:hermitian",
            "svd",
            "triangular_solve",
        ],
        "its gradient is wrong or missing in some cases",
    ),
    **dict.fromkeys(
        ["householder_product", "ormqr", "qr", "qr:complete", "svdvals"],
        "its gradient raises in some cases",
    ),
    **dict.fromkeys(["pca_lowrank", "svd_lowrank"], "it crashes on a batch"),
    "cholesky_inverse": "it takes no batch",
}


def record(name, reference, samples, errors=(), **fields):
    samples = [call(sample) if isinstance(sample, Data) else sample for sample in samples]
    fields = {"dtypes": DTYPES, "tolerance": 4, "differs": DIFFERS.get(name, ""), **fields}
    return Op("linalg." + name, reference, samples, bad=errors, **fields)


def oblong(name, *rest, differs=""):
    return bad(call(data(2, 3), *rest), ValueError, name, "square", "[2, 3]", differs=differs)


def turned(x):
    return x.swapaxes(-1, -2) if isinstance(x, np.ndarray) else x.mT


def adjoint(x):
    return turned(x).conj()


def hermitian(x):
    return (x + adjoint(x)) / 2


def each_matrix(function, x, *shapes):
    """The results of `function`, which have these shapes, for each matrix of a batch."""
    results = [np.zeros(x.shape[:-2] + shape, x.dtype) for shape in shapes]
    for index in np.ndindex(x.shape[:-2] if x.size else 0):
        for result, value in zip(results, function(x[index]), strict=True):
            result[index] = value
    return results


def cholesky(x, upper=False):
    factor = np.linalg.cholesky(hermitian(x))
    return adjoint(factor) if upper else factor


def cholesky_solve(x, y, upper=False):
    lower = adjoint(np.triu(y)) if upper else np.tril(y)
    return np.linalg.solve(lower @ adjoint(lower), x)


def triangular_solve(x, y, upper=True, transpose=False, unitriangular=False):
    x = np.triu(x) if upper else np.tril(x)
    x = np.where(np.eye(x.shape[-1]), 1, x) if unitriangular else x
    return np.linalg.solve(turned(x) if transpose else x, y)


def solve(x, y, left=True):
    if y.ndim == 1 or y.shape == x.shape[:-1]:
        return np.linalg.solve(x, y[..., None])[..., 0]
    return np.linalg.solve(x, y) if left else y @ np.linalg.inv(x)


def lu(x, get_infos=False):
    factors, swaps = each_matrix(linalg.lu_factor, x, x.shape[-2:], (min(x.shape[-2:]),))
    infos = [np.zeros(x.shape[:-2], int)] if get_infos else []
    return factors, swaps.real.astype(int) + 1, *infos


def plu(x):
    (m, n), k = x.shape[-2:], min(x.shape[-2:])
    return each_matrix(linalg.lu, x, (m, m), (m, k), (k, n))


def lu_solve(x, b, trans):
    return np.linalg.solve({"N": x, "T": turned(x), "C": adjoint(x)}[trans], b)


def householder_product(x, tau):
    m, n = x.shape[-2:]
    product = np.broadcast_to(np.eye(m, dtype=x.dtype), (*x.shape[:-2], m, m))
    for i in range(tau.shape[-1]):
        v = (np.tril(x, -1) + np.eye(m, n))[..., i : i + 1]
        product = product - tau[..., i, None, None] * product @ v @ adjoint(v)
    return product[..., :n]


def ormqr(x, tau, y, left=True, transpose=False):
    q = adjoint(householder_product(x, tau)) if transpose else householder_product(x, tau)
    return q @ y if left else y @ q


def complete_qr(module, x):
    q, r = module.linalg.qr(x, "complete")
    k = min(x.shape[-2:])
    return q[..., :k], q[..., k:] @ adjoint(q[..., k:]), r


def svd_invariants(module, x, full):
    u, s, vh = module.linalg.svd(x, full)
    k = s.shape[-1]
    spare_u, spare_vh = u[..., k:], vh[..., k:, :]
    u, vh = u[..., :k], vh[..., :k, :]
    projectors = spare_u @ adjoint(spare_u), adjoint(spare_vh) @ spare_vh
    return s, u @ vh, abs(u) ** 2, abs(vh) ** 2, *projectors


def eigh_invariants(module, x, triangle):
    values, vectors = module.linalg.eigh(hermitian(x), triangle)
    return values, vectors[..., :1, :].conj() * vectors


def eig_invariants(module, x):
    """Real sums over the eigenpairs, which do not depend on their order or phase."""
    values, vectors = module.linalg.eig(x)
    weighted = vectors * abs(values + 1j)[..., None, :]
    return abs(weighted @ adjoint(vectors) + 1), abs(values + 1).sum(-1)


def lstsq(x, y, rcond=None, driver="gelsy"):
    solution = np.linalg.pinv(x, rcond or 1e-10) @ y
    values = np.linalg.svd(x, compute_uv=False)
    residuals = (abs(x @ solution - y) ** 2).sum(-2)
    rank = (values > values[..., :1] * (rcond or 1e-10)).sum(-1)
    return (
        solution,
        residuals if driver != "gelsy" and x.shape[-2] > x.shape[-1] else np.zeros(0),
        np.zeros(0, int) if driver == "gels" else rank,
        values if driver in ("gelsd", "gelss") else np.zeros(0),
    )


def matrix_rank(x, tol=None, hermitian=False, atol=0, rtol=1e-5):
    values = abs(np.linalg.eigvalsh(x)) if hermitian else np.linalg.svd(x, compute_uv=False)
    bound = np.maximum(atol, rtol * values.max(-1, initial=0)) if tol is None else np.array(tol)
    return (values > bound[..., None]).sum(-1)


def best_rank_two(x):
    u, s, vh = np.linalg.svd(x, False)
    return s[..., :2], u[..., :2] * s[..., None, :2] @ vh[..., :2, :]


def rebuilt(u, s, v):
    return s, u * s[..., None, :] @ adjoint(v)


def invariant(name, function, samples, errors=(), **fields):
    """A record whose `function(module, ...)` runs on NumPy as well."""
    reference = lambda *args: function(np, *args)  # noqa: E731
    return record(name, reference, samples, errors, function=function, tolerance=20, **fields)


SYSTEMS = [
    call(shuffled(2, 3, 3), data(2, 3, 4)),
    call(shuffled(3, 3), data(2, 3, 1)),
    call(shuffled(2, 1, 3, 3), data(4, 3, 2)),
    call(shuffled(19, 19), data(19, 70)),
    call(shuffled(3, 3), data(3, 0)),
]
TRIANGLES = [call(dominant(*sample.args[0].shape), sample.args[1]) for sample in SYSTEMS]

OPS = [
    record(
        "cholesky",
        cholesky,
        [call(dominant(*x.shape), upper) for x in SQUARES for upper in (False, True)],
        function=lambda paddle, x, upper: paddle.linalg.cholesky(hermitian(x), upper),
    ),
    record(
        "cholesky:one_triangle",
        lambda x, upper: np.linalg.cholesky(x, upper=upper),
        [call(dominant(3, 3), upper) for upper in (False, True)],
        [
            oblong("cholesky", differs="AssertionError"),
            bad(call(SINGULAR), ValueError, "cholesky", "positive definite"),
        ],
        derivatives=0,
    ),
    record(
        "cholesky_solve",
        cholesky_solve,
        [call(*sample.args[::-1], i % 2 == 0) for i, sample in enumerate(TRIANGLES)],
    ),
    record(
        "cholesky_inverse",
        lambda x, upper: cholesky_solve(np.eye(x.shape[-1]), x, upper),
        [call(dominant(3, 3), upper) for upper in (False, True)],
        [oblong("cholesky_inverse")],
    ),
    record(
        "triangular_solve",
        triangular_solve,
        [
            *TRIANGLES,
            call(*TRIANGLES[3].args, False),
            call(*TRIANGLES[0].args, True, True),
            call(*TRIANGLES[0].args, False, False, True),
        ],
        [
            oblong("triangular_solve", data(2, 2)),
            bad(call(data(2, 2), data(3, 1)), ValueError, "[3, 1]", differs="no check"),
        ],
    ),
    record(
        "solve",
        solve,
        [
            *SYSTEMS,
            call(shuffled(2, 3, 3), data(3)),
            call(shuffled(2, 3, 3), data(2, 3)),
            call(shuffled(3, 3), data(2, 3), left=False),
        ],
        [oblong("solve", data(2, 2)), bad(call(SINGULAR, data(2, 1)), ValueError, "singular")],
    ),
    record(
        "inv",
        np.linalg.inv,
        SQUARES,
        [oblong("inverse"), bad(call(SINGULAR), ValueError, "singular")],
    ),
    record(
        "matrix_power:negative", np.linalg.matrix_power, [call(SQUARES[0], n) for n in (-1, -3)]
    ),
    record("det", np.linalg.det, SMALL_SQUARES, [oblong("det")], dtypes=("float32", *COMPLEXES)),
    record("det:float64", np.linalg.det, SMALL_SQUARES, dtypes=("float64", "complex128")),
    record("slogdet", lambda x: np.stack(np.linalg.slogdet(x)), SQUARES, [oblong("slogdet")]),
    record(
        "lu",
        lu,
        [*RECTANGLES, shuffled(9, 30), call(SQUARES[0], get_infos=True)],
        [
            bad(call(data(3)), ValueError, "lu", "[3]"),
            bad(call(data(2, 2), False), ValueError, "pivot"),
        ],
        result=(None, "int32", "int32"),
    ),
    record(
        "lu_unpack",
        plu,
        RECTANGLES,
        function=lambda paddle, x: paddle.linalg.lu_unpack(*paddle.linalg.lu(x)),
    ),
    record(
        "lu_solve",
        lu_solve,
        [call(*sample.args, trans) for sample in SYSTEMS[:3] for trans in "NTC"],
        function=lambda paddle, x, b, t: paddle.linalg.lu_solve(b, *paddle.linalg.lu(x), t),
    ),
    record(
        "qr",
        np.linalg.qr,
        [*RECTANGLES, shuffled(60, 50), call(shuffled(4, 3), "r"), data(3, 0)],
        [bad(call(data(2, 2), "raw"), ValueError, "qr", "raw")],
    ),
    invariant("qr:complete", complete_qr, [*RECTANGLES, data(3, 0)]),
    record(
        "householder_product",
        householder_product,
        [call(data(2, 4, 3, low=-1, high=1), data(2, k, low=0, high=1)) for k in (3, 2, 0)],
        [
            bad(
                call(data(2, 3), data(2)),
                ValueError,
                "householder_product",
                "[2, 3]",
                differs="AssertionError",
            )
        ],
    ),
    record(
        "ormqr",
        ormqr,
        [
            call(data(3, 3, low=-1, high=1), data(3, low=0, high=1), data(*shape), left, transpose)
            for shape, left in [((3, 2), True), ((2, 3), False)]
            for transpose in (False, True)
        ],
    ),
    invariant(
        "svd",
        svd_invariants,
        [call(x, full) for x in (*RECTANGLES, data(0, 2)) for full in (False, True)],
        [bad(call(NOT_FINITE, False), ValueError, "svd", "NaN")],
    ),
    record("svdvals", lambda x: np.linalg.svd(x, compute_uv=False), RECTANGLES),
    invariant(
        "eigh",
        eigh_invariants,
        [call(dominant(*x.shape), triangle) for x in SQUARES for triangle in "LU"],
    ),
    record(
        "eigvalsh",
        np.linalg.eigvalsh,
        [call(x, triangle) for x in SQUARES for triangle in "LU"],
        [oblong("eigvalsh"), bad(call(data(2, 2), "X"), ValueError, "UPLO", differs="no check")],
        derivatives=0,
    ),
    invariant(
        "eigvalsh:hermitian",
        lambda module, x: module.linalg.eigvalsh(hermitian(x)),
        [dominant(2, 3, 3)],
    ),
    invariant(
        "eig",
        eig_invariants,
        [*SQUARES, dominant(3, 3)],
        [oblong("eig"), bad(call(NOT_FINITE), ValueError, "eig", "NaN", differs="it exits")],
    ),
    invariant("eigvals", lambda module, x: abs(module.linalg.eigvals(x) + 1).sum(-1), SQUARES),
    record(
        "pinv",
        np.linalg.pinv,
        [*RECTANGLES, exactly([np.eye(3, 2)]), call(constant(SINGULAR), 1e-4), data(0, 2)],
    ),
    record(
        "pinv:hermitian",
        np.linalg.pinv,
        [call(dominant(2, 3, 3), hermitian=True)],
    ),
    record(
        "lstsq",
        lstsq,
        [
            call(shuffled(2, 5, 3), data(2, 5, 2)),
            call(shuffled(5, 3), data(5, 1), driver="gelsd"),
            call(shuffled(3, 5), data(3, 2), driver="gelss"),
            call(constant(SINGULAR), data(2, 1), 1e-4),
        ],
        [bad(call(data(3, 2), data(2, 1)), ValueError, "lstsq", "[2, 1]")],
        result=(None, None, "int32", None),
    ),
    record(
        "lstsq:gels",
        lstsq,
        [call(shuffled(5, 3), data(5, 2), driver="gels")],
        result=(None, None, "int64", None),
    ),
    record(
        "matrix_rank",
        matrix_rank,
        [
            *RECTANGLES,
            SINGULAR,
            call(SINGULAR, hermitian=True),
            call(dominant(2, 3, 3), 6.0),
            call(dominant(2, 3, 3), np.array([6.0, 100.0], "float32")),
            call(dominant(2, 3, 3), atol=1.0, rtol=0.65),
        ],
        [bad(call(data(2, 2), 1.0, atol=1.0), ValueError, "matrix_rank", "atol")],
        derivatives=0,
    ),
    record(
        "cond",
        lambda x, p: np.linalg.cond(x, p).real,
        [call(SQUARES[0], p) for p in (None, 2, -2, "fro", "nuc", 1, -1, np.inf, -np.inf)],
        [oblong("cond", 1)],
    ),
    record(
        "matrix_norm:singular",
        np.linalg.norm,
        [call(shuffled(2, 4, 3), p, (-2, -1), False) for p in (2, -2, "nuc")]
        + [call(data(3, 2, 4), 2, (2, 0), True)],
    ),
    record(
        "norm:spectral",
        lambda x, axis: np.linalg.norm(x, 2, axis),
        [call(shuffled(2, 4, 3), axis=(1, 2))],
    ),
    record(
        "svd_lowrank",
        best_rank_two,
        [shuffled(2, 5, 2), shuffled(2, 4)],
        function=lambda paddle, x: rebuilt(*paddle.linalg.svd_lowrank(x)),
    ),
    record(
        "pca_lowrank",
        lambda x: best_rank_two(x - x.mean(-2, keepdims=True)),
        [shuffled(2, 5, 2)],
        function=lambda paddle, x: rebuilt(*paddle.linalg.pca_lowrank(x, 2)),
    ),
]

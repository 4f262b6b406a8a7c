"""Matrix and vector products."""

import functools

import numpy as np
from scipy import linalg

from records import COMPLEXES, FLOATS, REALS, Op, bad, call, data

NUMBERS = REALS + COMPLEXES


def product(name, reference, shapes, mismatched=(), **fields):
    """Each of `shapes` holds the shapes of x and y, then any further arguments."""
    samples = [call(data(*x), data(*y), *rest) for x, y, *rest in shapes]
    errors = [bad(call(data(*x), data(*y)), ValueError, str(list(x))) for x, y in mismatched]
    return Op(name, reference, samples, NUMBERS, errors, tolerance=3, **fields)


def matmul(x, y, transpose_x=False, transpose_y=False):
    return (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y)


def cross(x, y, axis=None):
    return np.cross(x, y, axis=x.shape.index(3) if axis is None else axis)


def einsum(equation, *shapes):
    return call(equation, *(data(*shape) for shape in shapes))


def cdist(x, y, p=2.0, compute_mode=None):
    return np.linalg.norm(x[..., None, :] - y[..., None, :, :], p, -1)


def renorm(x, p, axis, max_norm):
    others = tuple(i for i in range(x.ndim) if i != axis % x.ndim)
    norms = (np.abs(x) ** p).sum(others, keepdims=True) ** (1 / p)
    return x * np.minimum(max_norm / norms, 1)


OPS = [
    product(
        "matmul",
        matmul,
        [
            ((5, 19), (19, 7)),
            ((4, 3), (5, 4), True, True),
            ((2, 1, 3, 4), (5, 4, 2)),
            ((2, 3, 4), (5, 4), False, True),
            ((4, 3), (2, 4, 5), True),
            ((4,), (4,)),
            ((4,), (2, 4, 3)),
            ((2, 3, 4), (4,)),
            ((0, 3), (3, 2)),
            ((2, 0), (0, 3)),
        ],
        [((2, 3), (4, 5)), ((2, 3, 4), (3, 4, 5)), ((), (3,))],
        differs="broadcasts integer batches wrongly, and hangs on some bad shapes",
    ),
    product("mm", matmul, [((2, 3), (3, 4))], [((2, 3), (2, 3))]),
    product("bmm", matmul, [((2, 3, 4), (2, 4, 5))], [((3, 3), (3, 3)), ((1, 2, 2), (3, 2, 2))]),
    product("mv", matmul, [((2, 3), (3,))], [((3,), (3,))]),
    product("dot", lambda x, y: (x * y).sum(-1), [((9,), (9,)), ((2, 3), (2, 3)), ((0,), (0,))]),
    product("vecdot", lambda x, y, axis=-1: (x.conj() * y).sum(axis), [((2, 3), (2, 3), 0)]),
    product("inner", np.inner, [((2, 3), (4, 5, 3)), ((3,), (3,)), ((), (2,))], [((2,), (3,))]),
    product("outer", np.outer, [((2, 2), (3,)), ((), (2,))]),
    product(
        "tensordot",
        np.tensordot,
        [((2, 3, 4), (3, 4, 5)), ((2,), (3,), 0), ((2, 3, 4), (4, 5, 2), [[0, 2], [2, 0]])],
    ),
    product("kron", np.kron, [((2, 3), (3, 2)), ((2,), (2, 3)), ((), (2,))]),
    product(
        "cross",
        cross,
        [((3, 3), (3, 3)), ((3, 3), (3, 3), 1), ((2, 3), (2, 3))],
        [((2,), (2,))],
        fixed_sizes="the default axis is the first of size 3",
    ),
    Op(
        "addmm",
        lambda bias, x, y, beta=1, alpha=1: beta * bias + alpha * (x @ y),
        [call(data(2, 4), data(2, 3), data(3, 4)), call(data(4), data(2, 3), data(3, 4), 0.5, 2.0)],
        bad=[bad(call(data(3, 4), data(2, 3), data(3, 4)), ValueError, "[3, 4]")],
        tolerance=3,
        inplace=True,
    ),
    Op(
        "baddbmm",
        lambda bias, x, y, beta=1, alpha=1: beta * bias + alpha * (x @ y),
        [
            call(data(2, 3, 4), data(2, 3, 2), data(2, 2, 4)),
            call(data(1, 3, 1), data(2, 3, 2), data(2, 2, 4), 0.5, 2.0),
        ],
        bad=[bad(call(data(2, 2), data(2, 2), data(2, 2)), ValueError, "[2, 2]")],
        tolerance=3,
        inplace=True,
    ),
    Op(
        "einsum",
        np.einsum,
        [
            einsum("ij,jk", (3, 4), (4, 2)),
            einsum("bhqd,bkhd->bhqk", (2, 3, 4, 5), (2, 2, 3, 5)),
            einsum("...ij, ...kj -> k...i", (2, 1, 3, 4), (5, 2, 4)),
            einsum("abc,cbd->da", (2, 3, 4), (4, 3, 5)),
            einsum("ab,cd,bc->ad", (2, 3), (4, 2), (3, 4)),
            einsum("bi,bi->b", (3, 4), (3, 4)),
            einsum("bi,bj->jbi", (3, 4), (3, 2)),
            einsum("i,i", (5,), (5,)),
            einsum("ij,k->", (2, 3), (4,)),
            einsum("iji,j->i", (3, 2, 3), (2,)),
            einsum("ii", (3, 3)),
            einsum("bA", (2, 3)),
            einsum(",i", (), (3,)),
            einsum("ij,jk", (2, 0), (0, 3)),
        ],
        NUMBERS,
        [
            bad(einsum("ij,j", (2, 3), (2,)), ValueError, "einsum", "'j'", "[2, 3]"),
            bad(einsum("ij->k", (2, 3)), ValueError, "einsum", "'k'"),
            bad(einsum("ijk", (2, 3)), AssertionError, "einsum", "'ijk'", "2"),
            bad(einsum("i,i", (2,)), AssertionError, "einsum", "2 terms"),
            bad(einsum("i1", (2, 2)), AssertionError, "einsum", "'i1'"),
        ],
        tolerance=4,
    ),
    Op(
        "einsum:broadcast",
        np.einsum,
        [einsum("ij,j->i", (2, 3), (1,))],
        differs="fails in backward",
    ),
    Op("einsum:onto a diagonal", lambda _, x: np.diag(x), [einsum("i->ii", (3,))]),
    Op(
        "linalg.multi_dot",
        lambda xs: functools.reduce(np.matmul, xs),
        [
            call([data(*shape) for shape in shapes])
            for shapes in ([(4, 2), (2, 5), (5, 3), (3, 2)], [(2,), (2, 3), (3,)], [(2, 3), (3,)])
        ],
        bad=[bad(call([data(2, 3), data(2, 3)]), ValueError, "[2, 3]")],
        tolerance=4,
    ),
    Op(
        "linalg.matrix_power",
        np.linalg.matrix_power,
        [call(data(2, 3, 3, low=-1, high=1), n) for n in (0, 1, 2, 5)],
        bad=[bad(call(data(2, 3), 2), ValueError, "matrix_power", "[2, 3]")],
        tolerance=4,
    ),
    Op(
        "linalg.matrix_exp",
        linalg.expm,
        [call(data(2, 3, 3)), call(data(2, 2, low=-0.1, high=0.1))],
        FLOATS + COMPLEXES,
        [bad(call(data(2, 3)), ValueError, "matrix_exp", "[2, 3]")],
    ),
    Op(
        "cdist",
        cdist,
        [
            *(call(data(2, 3, 4), data(5, 4), p) for p in (2.0, 1.0, 4.0, np.inf)),
            call(data(30, 3), data(4, 3)),
            call(data(2, 3, 2), data(2, 4, 2), compute_mode="use_mm_for_euclid_dist"),
        ],
        bad=[bad(call(data(2, 3), data(2, 4)), ValueError, "[2, 3]", "[2, 4]", differs="class")],
    ),
    Op(
        "pdist",
        lambda x, p=2.0: cdist(x, x, p)[np.triu_indices(len(x), 1)],
        [call(data(4, 3)), call(data(3, 2), 1.0)],
    ),
    Op(
        "renorm",
        renorm,
        [call(data(4, 2, 3), 2.0, 0, 4.0), call(data(2, 5), 1.0, -1, 3.0)],
        inplace=True,
    ),
]

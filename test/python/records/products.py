"""Matrix and vector products."""

import numpy as np

from records import COMPLEXES, REALS, Op, bad, call, data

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
        "cross", cross, [((3, 3), (3, 3)), ((3, 3), (3, 3), 1), ((2, 3), (2, 3))], [((2,), (2,))]
    ),
    Op(
        "addmm",
        lambda bias, x, y, beta=1, alpha=1: beta * bias + alpha * (x @ y),
        [call(data(2, 4), data(2, 3), data(3, 4)), call(data(4), data(2, 3), data(3, 4), 0.5, 2.0)],
        bad=[bad(call(data(3, 4), data(2, 3), data(3, 4)), ValueError, "[3, 4]")],
        tolerance=3,
        inplace=True,
    ),
]

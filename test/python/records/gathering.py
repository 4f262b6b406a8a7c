"""Reading and writing at positions that tensors give."""

import numpy as np

from records import (
    EVERY_DTYPE,
    FLOATS,
    REALS,
    Op,
    bad,
    call,
    constant,
    data,
    distinct,
    indices,
    mask,
)

MATRIX, CUBE = data(4, 3), data(2, 3, 4)
NO_INDICES = np.zeros([0], "int64")
REPEATED = np.array([[1, 1, 0, 1], [2, 0, 2, 2]])


def at(*values):
    return np.array(values)


def gather(x, index, axis=0):
    return np.take(x, index[:, 0] if index.ndim == 2 else index, axis)


def coordinates(index):
    return tuple(np.moveaxis(index, -1, 0))


def added(x, where, values):
    np.add.at(x, where, values)
    return x


def assigned(x, where, values):
    x[where] = values
    return x


def scatter(x, index, updates, overwrite=True):
    return (
        assigned(x, index, updates) if overwrite else added(assigned(x, index, 0), index, updates)
    )


def along(axis, index):
    return (slice(None),) * axis + (index,)


def take_along_axis(x, index, axis, broadcast=True):
    if not broadcast:
        x = x[tuple(slice(None if i == axis else n) for i, n in enumerate(index.shape))]
    return np.take_along_axis(x, index, axis)


def put_along_rows(x, index, values, axis, reduce="assign", include_self=True):
    combine = {"add": np.sum, "mul": np.prod, "mean": np.mean, "amax": np.max, "amin": np.min}
    index = np.broadcast_to(index, (len(x), index.shape[1]))
    values = np.broadcast_to(values, index.shape)
    for row, column in np.ndindex(x.shape):
        if terms := list(values[row][index[row] == column]):
            terms = [x[row, column]] * include_self + terms
            x[row, column] = terms[-1] if reduce == "assign" else combine[reduce](terms)
    return x


OPS = [
    Op(
        "gather",
        gather,
        [
            call(MATRIX, at(3, 0, 3, -1)),
            call(CUBE, indices(5, 1, high=4, dtype="int32"), 2),
            call(MATRIX, NO_INDICES),
        ],
        EVERY_DTYPE,
        [
            bad(call(MATRIX, at(7)), IndexError, "gather", "7"),
            bad(call(MATRIX, at(0), 2), IndexError, "gather", "2"),
            bad(call(MATRIX, REPEATED), ValueError, "gather", "[2, 4]"),
            bad(call(MATRIX, data(1)), ValueError, "gather", "float32"),
        ],
    ),
    Op("gather:0-D index", gather, [call(CUBE, np.array(1), 1)], differs="wrong gradient"),
    Op(
        "gather:along an axis",
        lambda x, dim, index: take_along_axis(x, index, dim, False),
        [call(MATRIX, 1, REPEATED)],
    ),
    Op(
        "index_select",
        gather,
        [call(MATRIX, at(3, 0, 3, -1)), call(CUBE, at(1, 1), -1), call(MATRIX, NO_INDICES)],
        EVERY_DTYPE,
        [
            bad(call(MATRIX, at(7)), ValueError, "index_select", "7"),
            bad(call(MATRIX, at(0), 2), IndexError, "index_select", "2"),
        ],
    ),
    Op(
        "gather_nd",
        lambda x, index: x[coordinates(index)],
        [call(CUBE, indices(5, 2, high=2)), call(CUBE, at(1, 2, 3)), call(CUBE, at([1], [1]))],
        EVERY_DTYPE,
        [
            bad(call(MATRIX, at([1, 5])), ValueError, "gather_nd", "5"),
            bad(call(MATRIX, at([1, 1, 1])), ValueError, "gather_nd", "[1, 3]"),
        ],
    ),
    Op(
        "scatter_nd_add",
        lambda x, index, updates: added(x, coordinates(index), updates),
        [call(CUBE, indices(5, 2, high=2), data(5, 4))],
        REALS,
        [bad(call(CUBE, at([0, 0]), data(1, 3)), ValueError, "[1, 4]", "[1, 3]")],
        tolerance=2,
    ),
    Op(
        "scatter_nd",
        lambda index, new, shape: added(np.zeros(shape, new.dtype), coordinates(index), new),
        [call(at([1], [0], [1]), data(3, 2), [3, 2])],
        REALS,
    ),
    Op(
        "scatter",
        scatter,
        [
            call(MATRIX, at(2, 0), data(2, 3)),
            call(MATRIX, at(2, 0, 2), data(3, 3), False),
            call(MATRIX, np.array(1), data(3)),
        ],
        REALS,
        [
            bad(call(MATRIX, at(7), data(1, 3)), IndexError, "scatter", "7"),
            bad(call(MATRIX, at(0), data(1, 2)), ValueError, "scatter", "[1, 2]"),
        ],
        inplace=True,
    ),
    Op(
        "scatter:repeated",
        scatter,
        [call(MATRIX, at(2, 0, 2), data(3, 3))],
        differs="an overwritten update still gets a gradient",
    ),
    Op(
        "index_add",
        lambda x, index, axis, value, alpha=1: added(x, along(axis, index), alpha * value),
        [call(MATRIX, at(2, 0, 2), 0, data(3, 3)), call(CUBE, at(1), 1, data(2, 1, 4), 2)],
        REALS,
        [
            bad(
                call(MATRIX, at(0), 0, data(2, 3)),
                ValueError,
                "index_add",
                "[2, 3]",
                differs="unchecked",
            )
        ],
        inplace=True,
    ),
    Op(
        "index_fill",
        lambda x, index, axis, value: assigned(x, along(axis, index), value),
        [call(CUBE, at(0, 2), 1, 7)],
        REALS,
        inplace=True,
    ),
    Op(
        "index_put",
        lambda x, where, value, accumulate=False: (added if accumulate else assigned)(
            x, where, value
        ),
        [
            call(MATRIX, (at(0, 3), at(1, 2)), data(2)),
            call(MATRIX, (at(1, 1),), data(2, 3), True),
            call(MATRIX, (mask(4, 3),), data(1)),
        ],
        REALS,
        inplace=True,
    ),
    Op(
        "index_sample",
        lambda x, index: np.take_along_axis(x, index, 1),
        [call(data(2, 3), REPEATED)],
        REALS,
        [bad(call(data(2, 2), REPEATED), ValueError, "index_sample", "2")],
    ),
    Op(
        "take",
        lambda x, index, mode="raise": np.take(x, index, mode=mode),
        [
            call(MATRIX, REPEATED - 1),
            *(call(MATRIX, at(-1, 14), mode) for mode in ("wrap", "clip")),
        ],
        REALS,
        [bad(call(MATRIX, at(12)), ValueError, "take", "12")],
    ),
    Op(
        "take_along_axis",
        take_along_axis,
        [
            call(data(2, 3), REPEATED, 1),
            call(MATRIX, at([-1]), 0),
            call(data(1, 3), REPEATED, 1),
            call(MATRIX, REPEATED, 1, False),
        ],
        EVERY_DTYPE,
        [
            bad(call(MATRIX, at([5]), 1), IndexError, "take_along_axis", "5"),
            bad(call(MATRIX, at(1), 1), ValueError, "take_along_axis", "[4, 3]", "[1]"),
        ],
    ),
    Op(
        "put_along_axis",
        put_along_rows,
        [call(data(2, 3), at([2, 0], [1, 2]), data(2, 2), 1), call(MATRIX, at([1]), data(1, 1), 1)],
        REALS,
        inplace=True,
    ),
    *(
        Op(
            f"put_along_axis:{reduce}",
            put_along_rows,
            [call(data(2, 3), REPEATED, distinct(2, 4), 1, reduce, own) for own in (True, False)],
            FLOATS,
            tolerance=2,
            differs="NaN gradient at a zero" * (reduce == "mul"),
        )
        for reduce in ("add", "mul", "mean", "amax", "amin")
    ),
    Op(
        "masked_select",
        lambda x, where: x[np.broadcast_to(where, x.shape)],
        [call(CUBE, mask(2, 3, 4)), call(CUBE, mask(3, 1)), call(data(), np.array(True))],
        EVERY_DTYPE,
        [bad(call(MATRIX, mask(2)), ValueError, "[4, 3]", "[2]", differs="RuntimeError")],
    ),
    Op(
        "masked_fill",
        lambda x, where, value: np.where(where, value, x).astype(x.dtype),
        [
            call(CUBE, mask(3, 4), 1),
            call(CUBE, mask(4), constant(data())),
            call(data(0, 2), mask(2), 1),
        ],
        EVERY_DTYPE,
        inplace=True,
    ),
    Op(
        "masked_scatter",
        lambda x, where, value: assigned(x, where, value.ravel()[: where.sum()]),
        [call(MATRIX, mask(4, 3), data(3, 4))],
        REALS,
        [bad(call(data(3), np.ones(3, bool), data(2)), ValueError, "3", "2", differs="class")],
        inplace=True,
    ),
]

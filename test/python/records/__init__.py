"""Ops as data. Each module of this package lists its records in `OPS`:

    OPS = [
        unary("sqrt", np.sqrt, low=0.1),
        Op(
            "cumsum",
            lambda x, axis=None: np.cumsum(x, axis),
            [call(data(3, 4), axis=1), call(data()), call(data(0, 3), axis=0)],
            dtypes=FLOATS + INTS,
            bad=[bad(call(data(3, 4), axis=2), IndexError, "cumsum", "2")],
        ),
    ]

`records.checks` holds what is checked for each sample: values in every dtype, first and second
derivatives, and strided and broadcast operands. Give each op 0-D and 0-size samples where it
accepts them. Nothing here imports `paddle`, so records run against any implementation.
"""

import importlib
import math
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

FLOATS = ("float64", "float32", "float16", "bfloat16")
INTS = ("int64", "int32")
SMALL_INTS = ("int16", "int8", "uint8")
COMPLEXES = ("complex128", "complex64")
BOOL = ("bool",)
REALS = FLOATS + INTS
EVERY_DTYPE = FLOATS + INTS + SMALL_INTS + COMPLEXES + BOOL


@dataclass(frozen=True)
class Data:
    """A tensor argument that takes the dtype under test."""

    shape: tuple
    draw: Callable  # (rng, shape) -> float64 values, rounded to the dtype afterwards
    differentiable: bool = True


def data(*shape, low=-3.0, high=3.0):
    """Uniform values. Integer dtypes round them, so keep `low` at 1 for a divisor."""
    return Data(shape, lambda rng, shape: rng.uniform(low, high, shape))


def distinct(*shape):
    """Shuffled whole numbers, free of ties in every dtype up to 200 elements."""
    count = math.prod(shape)
    return Data(shape, lambda rng, shape: (rng.permutation(count) - count // 2).reshape(shape))


def exactly(values):
    """These values."""
    array = np.array(values, dtype=np.float64)
    return Data(array.shape, lambda rng, shape: array)


def constant(argument):
    """The same `Data`, with no derivative taken: a label, a mask, a running statistic."""
    return replace(argument, differentiable=False)


def indices(*shape, high, low=0, dtype="int64"):
    """A fixed array of integers in [low, high)."""
    return np.asarray(np.random.default_rng([high, *shape]).integers(low, high, shape), dtype)


def mask(*shape):
    """A fixed array of booleans."""
    return indices(*shape, high=2, dtype="bool")


@dataclass(frozen=True)
class Call:
    args: tuple
    kwargs: dict


def call(*args, **kwargs):
    """The arguments of one call. A `Data` becomes a tensor of the dtype under test, and an
    ndarray a tensor of its own dtype, inside lists and tuples too. The rest pass unchanged."""
    return Call(args, kwargs)


@dataclass(frozen=True)
class Bad:
    call: Call
    error: type
    mentions: tuple
    differs: str


def bad(arguments, error, *mentions, differs=""):
    """A call that raises `error`, with each of `mentions` in its message. `differs` says why
    PaddlePaddle does otherwise, if it does."""
    return Bad(arguments, error, mentions, differs)


@dataclass(frozen=True)
class Op:
    # The path below `paddle`, such as "nn.functional.relu". A label may follow a colon, to tell
    # several records of one function apart: "nn.functional.conv2d:groups".
    name: str
    # Takes the arguments of a sample, with arrays (float64 for every float dtype) in place of
    # tensors. Returns an array, or a sequence of arrays.
    reference: Callable
    samples: Sequence[Call]
    dtypes: tuple = FLOATS
    bad: Sequence[Bad] = ()
    # How many orders of derivative to check against finite differences, in float64.
    derivatives: int = 2
    # The dtype of the result. By default a float result has the dtype under test (float32 if
    # that is an integer one), an integer result too (int64 if that is a float one), and a boolean
    # result is bool. Otherwise a name, or a function of the dtype under test; a tuple gives one
    # per output, with None for the default.
    result: object = None
    # Scales the error allowed for the dtype, for ops that round many times.
    tolerance: float = 1.0
    # Called as function(paddle, *args, **kwargs) in place of the function that `name` names.
    function: Callable | None = None
    # Whether `name_` exists too, and writes the same result into its first argument.
    inplace: bool = False
    # How PaddlePaddle's result differs, if it does.
    differs: str = ""
    # Why a captured program needs the size of the first axis, if it does.
    fixed_sizes: str = ""
    # Why it cannot be captured at all, if it cannot.
    uncapturable: str = ""


def unary(name, reference, *, low=-3.0, high=3.0, options=({},), **fields):
    """An elementwise op of one tensor. Each of `options` is a set of keyword arguments."""
    shapes = [(3, 37), (), (2, 0, 3)]
    samples = [
        call(data(*shape, low=low, high=high), **kwargs) for kwargs in options for shape in shapes
    ]
    return Op(name, reference, samples, **fields)


def binary(name, reference, *, x=(-3.0, 3.0), y=(-3.0, 3.0), **fields):
    """An elementwise op of two tensors that broadcast. `x` and `y` are the ranges of values."""
    pairs = [((3, 37), (3, 37)), ((2, 1, 4), (3, 1)), ((5,), ()), ((), ()), ((0, 3), (3,))]
    samples = [
        call(data(*left, low=x[0], high=x[1]), data(*right, low=y[0], high=y[1]))
        for left, right in pairs
    ]
    mismatch = bad(call(data(2, 3), data(2, 4)), ValueError, "[2, 3]", "[2, 4]")
    return Op(name, reference, samples, **{"bad": [mismatch], **fields})


def float64_apart(op, differs="it has only the precision of float32"):
    """Two records for an op whose float64 PaddlePaddle computes partly in float32, or whose
    derivatives, which are checked in float64, it gets wrong."""
    return (
        replace(op, dtypes=tuple(dtype for dtype in op.dtypes if dtype != "float64")),
        replace(
            op,
            name=op.name + ("_float64" if ":" in op.name else ":float64"),
            dtypes=("float64",),
            bad=(),
            differs=differs,
        ),
    )


def any_data_format(reference):
    """Lets a reference take channels last too."""

    def wrapped(x, *args, data_format="NC", **kwargs):
        if data_format[1] == "C":
            return reference(x, *args, **kwargs)
        return np.moveaxis(reference(np.moveaxis(x, -1, 1), *args, **kwargs), 1, -1)

    return wrapped


def all_ops():
    """The records of every module in this package."""
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return [op for module in modules for op in getattr(module, "OPS", ())]

"""Special functions, and functions of the bits of a number."""

import numpy as np
from scipy import special

from records import (
    COMPLEXES,
    FLOATS,
    INTS,
    REALS,
    Op,
    bad,
    binary,
    call,
    constant,
    data,
    exactly,
    unary,
)

NEGATIVE = call(exactly([-0.25, -1.5, -2.75, -7.5, -20.25]))
BESSEL = ("i0", "i0e", "i1", "i1e")


def polygamma(x, n):
    # SciPy's takes a negative x only through this recurrence.
    steps = np.arange(32)
    skipped = ((x[..., None] + steps) ** -(n + 1.0)).sum(-1) * special.factorial(n) * (-1) ** n
    return special.polygamma(n, x + 32) - skipped


def frexp(x):
    mantissa, exponent = np.frexp(x)
    return mantissa, exponent.astype(x.dtype)


OPS = [
    unary("lgamma", special.gammaln, low=0.1, high=12, inplace=True),
    unary("gammaln", special.gammaln, low=0.1, high=12, inplace=True),
    unary("digamma", special.digamma, low=0.1, high=12, inplace=True),
    unary(
        "polygamma",
        polygamma,
        low=0.5,
        high=12,
        options=[{"n": 1}, {"n": 0}, {"n": 3}],
        bad=[bad(call(data(2), -1), ValueError, "polygamma", "-1")],
        inplace=True,
    ),
    Op("lgamma:negative", special.gammaln, [NEGATIVE]),
    Op("digamma:negative", special.digamma, [NEGATIVE]),
    Op("polygamma:negative", polygamma, [call(*NEGATIVE.args, n) for n in (1, 2)]),
    unary("lgamma:integers", special.gammaln, low=1, high=12, dtypes=INTS),
    unary(
        "multigammaln",
        lambda x, p: special.multigammaln(x, p),
        low=1.5,
        high=9,
        options=[{"p": 3}],
        inplace=True,
    ),
    *(unary(n, getattr(special, n), low=-9, high=9, inplace=n == "i0") for n in BESSEL),
    *(
        Op(f"{n}:large", getattr(special, n), [call(exactly([-30, 25, 28]))], FLOATS[:2])
        for n in BESSEL
    ),
    *(
        Op(
            name,
            getattr(special, name),
            [
                call(constant(data(*shape, low=0.5, high=30)), data(*shape, low=0.5, high=30))
                for shape in [(3, 37), ()]
            ],
            bad=[bad(call(exactly([1]), exactly([-1])), ValueError, name, "negative")],
        )
        for name in ("gammainc", "gammaincc")
    ),
    *(
        binary(
            f"{name}:broadcast",
            getattr(special, name),
            x=(0.5, 30),
            y=(0.5, 30),
            inplace=True,
            bad=[bad(call(exactly([1, 2]), exactly([1, 2, 3])), ValueError, "[2]", "[3]")],
            differs="gives wrong values when it broadcasts, and no gradient for x",
        )
        for name in ("gammainc", "gammaincc")
    ),
    unary("sinc", np.sinc, inplace=True),
    Op("sinc:origin", np.sinc, [call(exactly([0, 0.005]))], differs="has no gradient at 0"),
    unary("sgn", np.sign, dtypes=FLOATS),
    unary("sgn:complex", lambda x: x / np.abs(x), dtypes=COMPLEXES),
    unary("positive", np.positive, dtypes=REALS + COMPLEXES),
    unary("isreal", np.isreal, dtypes=REALS + COMPLEXES, derivatives=0),
    unary("view_as_real", lambda x: np.stack([x.real, x.imag], -1), dtypes=COMPLEXES),
    Op("view_as_complex", lambda x: x @ [1, 1j], [call(data(3, 2))], FLOATS[:2], derivatives=0),
    binary("true_divide", np.divide, y=(1, 4), dtypes=REALS),
    Op("frexp", frexp, [call(constant(exactly([0, 1, -3, 8, 0.3]))), call(data(2, 3))]),
    binary(
        "ldexp",
        lambda x, y: x * 2.0**y,
        dtypes=REALS,
        result=lambda dtype: "float64" if dtype == "float64" else "float32",
        inplace=True,
    ),
    binary("nextafter", np.nextafter, dtypes=("float64",), derivatives=0),
    *(
        binary(name, getattr(np, name), x=(-60, 60), y=(-60, 60), dtypes=INTS, inplace=True)
        for name in ("gcd", "lcm")
    ),
    Op("gcd:zeros", np.gcd, [call(exactly([0, -4, 0]), exactly([0, 0, 6]))], INTS),
    Op(
        "softmax",
        lambda x, dim=None: special.softmax(x, x.ndim % 2 ^ 1 if dim is None else dim),
        [call(data(2, 3)), call(data(2, 3, 2)), call(data(2, 3), dim=0)],
    ),
]

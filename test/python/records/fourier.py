"""Fourier transforms, and the framing of signals."""

import numpy as np
from scipy import fft

from records import COMPLEXES, FLOATS, REALS, Op, bad, call, data

WIDE = ("float64", "float32")

# Lengths that are odd, 2 or 0 modulo 4, 1, and a prime too large for a butterfly.
ONE_AXIS = [
    *(call(data(2, n)) for n in (2, 5, 6, 16, 37)),
    call(data(3, 4), n=1),
    call(data(2, 4, 3), n=7, axis=1, norm="ortho"),
    call(data(9, 2), n=4, axis=0, norm="forward"),
    call(data(40), n=74),
    call(data(0, 4)),
]
TWO_AXES = [call(data(2, 3, 4)), call(data(3, 2, 5), s=(4, 2), axes=(2, 0), norm="ortho")]
ANY_AXES = [call(data(2, 3, 4)), call(data(2, 3, 4), s=(2, 5)), call(data(3, 4), axes=(0,))]


def parts(z):
    """Real tensors, so that derivatives are checked through complex ones."""
    return (z.real, z.imag) if isinstance(z, np.ndarray) else (z.real(), z.imag())


def family(stem):
    real_input, real_output = stem in ("rfft", "ihfft"), stem in ("irfft", "hfft")
    dtypes = WIDE if real_input else WIDE + COMPLEXES
    errors = [
        bad(call(data(4), 0), ValueError, stem, "0"),
        bad(call(data(4), axis=1), ValueError, stem, "axis"),
        bad(call(data(4), norm="unit"), ValueError, stem, "unit"),
    ]

    def through_reals(module, x, **options):
        z = getattr(module, stem)(x if real_input else x + 1j * x * x, **options)
        return z if real_output else parts(z)

    def record(suffix, samples, errors):
        return Op("fft." + stem + suffix, getattr(fft, stem + suffix), samples, dtypes, errors)

    return [
        record("", ONE_AXIS, errors),
        record("2", TWO_AXES, [bad(call(data(4)), ValueError, stem + "2", "[4]")]),
        record("n", ANY_AXES, [bad(call(data(2, 2), [2], [0, 1]), ValueError, stem + "n")]),
        Op(
            f"fft.{stem}:derivatives",
            lambda x, **options: through_reals(fft, x, **options),
            ONE_AXIS,
            WIDE,
            function=lambda paddle, x, **options: through_reals(paddle.fft, x, **options),
        ),
    ]


def frame(x, length, hop, axis=-1):
    starts = range(0, x.shape[axis] - length + 1, hop)
    return np.stack([x.take(range(i, i + length), axis) for i in starts], axis)


def overlap_add(x, hop, axis=-1):
    windows = x if axis == 0 else x.T
    count, length = windows.shape[:2]
    total = np.zeros(((count - 1) * hop + length, *windows.shape[2:]), x.dtype)
    for i, window in enumerate(windows):
        total[i * hop : i * hop + length] += window
    return total if axis == 0 else total.T


def centred(window, n_fft):
    before = (n_fft - len(window)) // 2
    return np.pad(window, (before, n_fft - len(window) - before))[:, None]


def stft(x, n_fft, hop=None, length=None, window=None, center=True, pad_mode="reflect", **options):
    if center:
        x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(n_fft // 2,) * 2], pad_mode)
    window = centred(np.ones(length or n_fft) if window is None else window, n_fft)
    spectra = fft.fft(frame(x, n_fft, hop or n_fft // 4) * window, axis=-2)
    spectra = spectra / n_fft**0.5 if options.get("normalized") else spectra
    return (
        spectra[..., : n_fft // 2 + 1, :] if options.get("onesided", np.isrealobj(x)) else spectra
    )


def istft(x, n_fft, hop, window, center=True, normalized=False, length=None):
    window = centred(window, n_fft)
    windows = fft.irfft(x + 1j * x * x, n_fft, -2, "ortho" if normalized else None)
    weights = overlap_add(np.repeat(window**2, x.shape[-1], 1), hop)
    whole = overlap_add(windows * window, hop) / weights
    start = n_fft // 2 if center else 0
    return whole[..., start : start + length if length else len(weights) - start]


def our_istft(paddle, x, n_fft, hop, window, **options):
    return paddle.signal.istft(x + 1j * x * x, n_fft, hop, window.shape[0], window, **options)


SIGNALS = [
    call(data(2, 20), 8),
    call(data(21), 7, 3, 4, data(4)),
    call(data(2, 20), 8, 3, center=False, normalized=True, onesided=False),
    call(data(2, 9), 8, 2, 6, pad_mode="constant"),
]

OPS = [
    *(op for stem in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft") for op in family(stem)),
    *(
        Op(
            "fft." + name,
            getattr(fft, name),
            [call(data(3, 4)), call(data(2, 5), axes=1), call(data(0, 3))],
            REALS + COMPLEXES,
            differs="it raises SystemError",
        )
        for name in ("fftshift", "ifftshift")
    ),
    Op(
        "signal.frame",
        frame,
        [call(data(2, 9), 4, 2), call(data(8, 3), 3, 5, 0), call(data(4), 4, 1, 0)],
        REALS + COMPLEXES,
        [bad(call(data(3), 4, 1), ValueError, "frame", "[3]")],
    ),
    Op(
        "signal.overlap_add",
        overlap_add,
        [call(data(2, 4, 3), 2), call(data(3, 2, 4), 2, 0)],
        FLOATS + COMPLEXES,
        [bad(call(data(2, 2), 0), ValueError, "overlap_add", "hop_length")],
    ),
    Op(
        "signal.stft",
        stft,
        SIGNALS,
        WIDE + COMPLEXES,
        [
            bad(call(data(4), 16, center=False), AssertionError, "stft", "16"),
            bad(call(data(32), 8, window=data(5)), AssertionError, "stft", "[5]"),
        ],
    ),
    Op(
        "signal.stft:derivatives",
        lambda *args, **options: parts(stft(*args, **options)),
        SIGNALS,
        WIDE,
        function=lambda paddle, *args, **options: parts(paddle.signal.stft(*args, **options)),
    ),
    Op(
        "signal.istft",
        istft,
        [
            call(data(2, 5, 4), 8, 2, data(6, low=1)),
            call(data(4, 3), 7, 3, data(7, low=1), center=False, normalized=True),
            call(data(2, 5, 4), 8, 2, data(8, low=1), length=7),
        ],
        WIDE,
        [
            bad(
                call(data(5, 4), 8, 4, data(2)),
                ValueError,
                "istft",
                "overlap",
                differs="AssertionError",
            )
        ],
        function=our_istft,
        differs="it raises for an odd n_fft",
    ),
]

"""Convolution and pooling. The references work on any number of spatial axes."""

import math

import numpy as np

from records import Op, any_data_format, bad, call, data, distinct

F = "nn.functional."
CHANNELS_LAST = {1: "NLC", 2: "NHWC", 3: "NDHWC"}


def padding_pairs(padding, sizes, window, stride):
    rank = len(sizes)
    if isinstance(padding, str):
        needed = (np.ceil(np.divide(sizes, stride)).astype(int) - 1) * stride + window - sizes
        total = np.maximum(needed, 0) * (padding.upper() == "SAME")
        return np.stack([total // 2, total - total // 2], 1)
    padding = np.asarray(padding)
    if padding.ndim == 2:
        return padding[2:] if padding[-1].any() else padding[1:-1]
    if padding.size == 2 * rank:
        return padding.reshape(rank, 2)
    return np.broadcast_to(padding, (2, rank)).T


def tap(offset, stride, counts):
    """The elements that one position of a window meets, as the window slides."""
    spans = zip(offset, stride, counts, strict=True)
    return (..., *(slice(start, start + step * count, step) for start, step, count in spans))


def add_bias(y, bias):
    return y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))


def grouped_matmul(x, matrices):
    """Applies [groups, out, in] matrices to the groups of channels in x."""
    parts = zip(np.split(x, len(matrices), 1), matrices, strict=True)
    return np.concatenate([np.einsum("ni...,oi->no...", part, m) for part, m in parts], 1)


@any_data_format
def conv(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    window = np.array(weight.shape[2:])
    stride = np.broadcast_to(stride, window.shape)
    x = np.pad(x, [(0, 0), (0, 0), *padding_pairs(padding, x.shape[2:], window, stride)])
    counts = (x.shape[2:] - (window - 1) * dilation - 1) // stride + 1
    y = sum(
        grouped_matmul(
            x[tap(np.multiply(at, dilation), stride, counts)], np.split(weight[(..., *at)], groups)
        )
        for at in np.ndindex(*window)
    )
    return add_bias(y, bias)


@any_data_format
def conv_transpose(
    x,
    weight,
    bias=None,
    stride=1,
    padding=0,
    output_padding=0,
    dilation=1,
    groups=1,
    output_size=None,
):
    window, sizes = np.array(weight.shape[2:]), np.array(x.shape[2:])
    stride = np.broadcast_to(stride, window.shape)
    pairs = padding_pairs(padding, sizes, window, stride)
    whole = (sizes - 1) * stride + (window - 1) * dilation + 1
    y = np.zeros((len(x), weight.shape[1] * groups, *(whole + stride)))
    for at in np.ndindex(*window):
        matrices = [m.T for m in np.split(weight[(..., *at)], groups)]
        y[tap(np.multiply(at, dilation), stride, sizes)] += grouped_matmul(x, matrices)
    if output_size is None:
        output_size = whole - pairs.sum(1) + output_padding
    counts = np.broadcast_to(output_size, window.shape)
    return add_bias(y[tap(pairs[:, 0], np.ones_like(stride), counts)], bias)


def sliding_spans(sizes, kernel_size, stride, padding, ceil_mode):
    """For each axis, the (start, stop) of each window, cut off where the padding ends."""
    window = np.broadcast_to(kernel_size, len(sizes))
    stride = window if stride is None else np.broadcast_to(stride, len(sizes))
    pairs = padding_pairs(padding, sizes, window, stride)
    spans = []
    for size, extent, step, (before, after) in zip(sizes, window, stride, pairs, strict=True):
        count = (math.ceil if ceil_mode else int)((size + before + after - extent) / step) + 1
        starts = np.arange(count) * step - before
        spans.append([(start, min(start + extent, size + after)) for start in starts])
    return spans


def adaptive_spans(sizes, output_size):
    counts = output_size if isinstance(output_size, list) else [output_size] * len(sizes)
    counts = [count or size for count, size in zip(counts, sizes, strict=True)]
    return [
        [(i * size // count, math.ceil((i + 1) * size / count)) for i in range(count)]
        for size, count in zip(sizes, counts, strict=True)
    ]


def pool(x, spans, reduce):
    """`reduce` takes the values in a window, their flat positions, and its size with padding."""
    positions = np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:])
    flat = x.reshape(*x.shape[:2], positions.size)
    counts = [len(axis) for axis in spans]
    results = []
    for at in np.ndindex(*counts):
        box = [axis[i] for axis, i in zip(spans, at, strict=True)]
        inside = positions[tuple(slice(max(start, 0), stop) for start, stop in box)].ravel()
        results.append(reduce(flat[..., inside], inside, np.diff(box).prod()))
    return np.stack(results, -1).reshape(*x.shape[:2], *counts)


def maxima(x, spans, return_mask):
    y = pool(x, spans, lambda values, *_: values.max(-1))
    if return_mask:
        return y, pool(x, spans, lambda values, inside, _: inside[values.argmax(-1)])
    return y


@any_data_format
def max_pool(x, kernel_size, stride=None, padding=0, return_mask=False, ceil_mode=False):
    spans = sliding_spans(x.shape[2:], kernel_size, stride, padding, ceil_mode)
    return maxima(x, spans, return_mask)


@any_data_format
def avg_pool(
    x, kernel_size, stride=None, padding=0, ceil_mode=False, exclusive=True, divisor_override=None
):
    def mean(values, inside, padded_size):
        return values.sum(-1) / (divisor_override or (inside.size if exclusive else padded_size))

    return pool(x, sliding_spans(x.shape[2:], kernel_size, stride, padding, ceil_mode), mean)


@any_data_format
def adaptive_avg_pool(x, output_size):
    return pool(x, adaptive_spans(x.shape[2:], output_size), lambda values, *_: values.mean(-1))


def adaptive_max_pool(x, output_size, return_mask=False):
    return maxima(x, adaptive_spans(x.shape[2:], output_size), return_mask)


def convolution(rank, transposed):
    name = f"conv{rank}d" + "_transpose" * transposed
    sizes, window = (7, 6, 5)[:rank], (3, 2, 3)[:rank]
    x, last = data(2, 4, *sizes), data(2, *sizes, 4)
    uneven = [[1, 2], [0, 1], [2, 0]][:rank]

    def weight(groups=1, outputs=6):
        channels = (4, outputs // groups) if transposed else (outputs, 4 // groups)
        return data(*channels, *window, low=-1, high=1)

    samples = [
        call(x, weight()),
        call(x, weight(), data(6), stride=2, padding=1),
        call(x, weight(2), stride=[1, 2, 3][:rank], dilation=[2, 1, 2][:rank], groups=2),
        call(x, weight(4, 8), data(8), padding=[2, 0, 1][:rank], groups=4),
        call(x, weight(), padding=np.ravel(uneven).tolist()),
        call(x, weight(), padding=[[0, 0], [0, 0], *uneven]),
        call(x, weight(), stride=2, padding="SAME"),
        call(x, weight(), dilation=2, padding="valid"),
        call(last, weight(), data(6), stride=2, padding=1, data_format=CHANNELS_LAST[rank]),
        call(last, weight(), padding=[[0, 0], *uneven, [0, 0]], data_format=CHANNELS_LAST[rank]),
        call(data(0, 4, *sizes), weight(), data(6)),
    ]
    unchecked = "it does not check" if transposed else ""
    cases = [
        bad(call(data(4, *sizes), weight()), ValueError, name, str([4, *sizes])),
        bad(call(data(2, 5, *sizes), weight()), ValueError, "conv", "5"),
        bad(call(x, weight(), data(5)), ValueError, "conv", "5"),
        bad(call(x, weight(), stride=[1] * 4), ValueError, name, "stride"),
        bad(call(x, weight(), stride=0), ValueError, "conv", "stride"),
        bad(call(x, weight(), stride=0, padding="SAME"), ValueError, name, "stride"),
        bad(call(x, weight(), dilation=0), ValueError, "conv", "dilation", differs=unchecked),
        bad(call(x, weight(), groups=0), ValueError, "conv", "groups"),
        bad(call(x, weight(), padding=-1), ValueError, "conv", "-1"),
        bad(call(x, weight(), padding=[1] * 7), ValueError, name, "padding"),
        bad(call(x, weight(), padding="FULL"), ValueError, name, "FULL"),
        bad(call(x, weight(), padding=[[1, 0], [0, 0], *uneven]), ValueError, name, "batch"),
        bad(call(x, weight(), data_format="CHW"), ValueError, name, "CHW"),
    ]
    if transposed:
        smallest = [2 * (size - 1) + extent for size, extent in zip(sizes, window, strict=True)]
        largest = [size + 1 for size in smallest]
        samples += [
            call(x, weight(), data(6), stride=3, padding=1, output_padding=[2, 0, 1][:rank]),
            call(x, weight(), data(6), stride=2, output_size=largest),
        ]
        cases += [
            bad(call(x, weight(), stride=2, output_padding=2), ValueError, "padding", "stride"),
            bad(call(x, weight(), stride=2, output_size=99), ValueError, name, "99"),
            bad(
                call(x, weight(), stride=2, output_padding=1, output_size=largest),
                ValueError,
                "output_size",
                "output_padding",
            ),
        ]
    else:
        too_wide = call(x, weight(), dilation=9)
        cases.append(bad(too_wide, ValueError, "conv", differs="it gives a negative size"))
    return Op(F + name, conv_transpose if transposed else conv, samples, bad=cases, tolerance=2)


def pools(rank):
    sizes = [(11,), (7, 6), (4, 5, 4)][rank - 1]
    channels = (2, 1) if rank == 3 else (2, 2)
    x = distinct(*channels, *sizes)
    uneven = [1, 2, 0, 1, 1, 0][: 2 * rank]
    sliding = [
        call(x, 2),
        call(x, 3, 2, 1),
        call(x, [3, 2, 2][:rank], [1, 2, 1][:rank]),
        call(x, 3, 2, ceil_mode=True),
        call(x, 3, 1, uneven),
        call(x, 3, 2, "SAME"),
        call(x, 2, 1, "VALID"),
        call(distinct(2, 3, *[1] * rank), 2, 2),
        call(distinct(0, 2, *sizes), 2),
    ]
    adaptive = [call(x, 1), call(x, 3), call(x, [13, 2, 4][:rank])]
    averaged = [
        call(x, 3, 2, 1, exclusive=False),
        call(x, 3, 2, 1, ceil_mode=True, exclusive=False),
    ]
    adaptive_last = []
    if rank > 1:
        last = distinct(1, *sizes, 2)
        sliding.append(call(last, 3, 2, 1, data_format=CHANNELS_LAST[rank]))
        averaged += [call(x, 2, divisor_override=3), call(x, 2, divisor_override=2.5)]
        adaptive.append(call(x, [None, 2, 3][:rank]))
        adaptive_last.append(call(last, 3, data_format=CHANNELS_LAST[rank]))
    cases = [
        bad(call(data(2, *sizes), 2), ValueError, f"pool{rank}d", str([2, *sizes])),
        bad(call(x, [2] * 4), ValueError, f"pool{rank}d", "kernel_size"),
        bad(call(x, 0), ValueError, "pool", "0"),
        bad(call(x, 2, 0), ValueError, "pool", "stride"),
        bad(call(x, 30, 1), ValueError, "pool", "30"),
        bad(call(x, 2, padding="VALID", ceil_mode=True), ValueError, f"pool{rank}d", "ceil_mode"),
    ]
    masked = [call(x, 2, return_mask=True), call(x, 3, 2, 1, return_mask=True, ceil_mode=True)]
    with_mask = {"result": (None, "int32")}
    maximum, average = f"max_pool{rank}d", f"avg_pool{rank}d"
    return [
        Op(F + maximum, max_pool, sliding, bad=cases),
        Op(f"{F}{maximum}:mask", max_pool, masked, **with_mask),
        Op(F + average, avg_pool, sliding + averaged, bad=cases),
        Op(f"{F}adaptive_{average}", adaptive_avg_pool, adaptive + adaptive_last, bad=cases[:1]),
        Op(f"{F}adaptive_{maximum}", adaptive_max_pool, adaptive, bad=cases[:1]),
        Op(f"{F}adaptive_{maximum}:mask", adaptive_max_pool, [call(x, 3, True)], **with_mask),
    ]


OPS = [
    *(op for rank in (1, 2, 3) for op in pools(rank)),
    *(convolution(rank, transposed) for rank in (1, 2, 3) for transposed in (False, True)),
    Op(
        F + "avg_pool2d:padded_divisors",
        avg_pool,
        [
            call(data(1, 2, 5, 4), 3, 1, 1, divisor_override=5),
            call(data(1, 2, 5, 4), 3, 1, [0, 2, 1, 0], exclusive=False),
        ],
        differs="it rescales a mean for divisor_override, and counts the leading padding twice",
    ),
]

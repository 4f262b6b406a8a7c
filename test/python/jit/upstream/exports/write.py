"""Has Paddle 2.6 or 3 save small programs: `python write.py FOLDER [CASE ...]`. See README.md."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import ops as V

SHAPES = [(1, 4, 4, 6), (2, 4, 6, 4)]
CASES: dict[str, Callable[[Any], Any]] = {}


def case(function: Callable[[Any], Any]) -> None:
    CASES[function.__name__] = function


def flatten(result: Any) -> list[Any]:
    if isinstance(result, (list, tuple)):
        return [leaf for item in result for leaf in flatten(item)]
    return [result]


def weight(*shape: int, low: float = -1) -> Any:
    initializer = nn.initializer.Uniform(low, 1)
    return paddle.create_parameter(list(shape), "float32", default_initializer=initializer)


def ints(values: Any, dtype: str = "int64") -> Any:
    return paddle.assign(np.array(values, dtype))


def corner(x: Any) -> Any:
    """A [4, 4] part, to keep the results small."""
    return x[0, :, 0, :4].reshape([4, 4])


def boxes_of(x: Any) -> Any:
    """[N, H * W, 4] corners."""
    sizes = F.sigmoid(x).flatten(2).transpose([0, 2, 1]) * 4
    return paddle.concat([sizes[:, :, :2], sizes[:, :, :2] + sizes[:, :, 2:]], 2)


def operator(
    name: str, modern: list[Any], slots: dict[str, Any], outputs: str, **attrs: Any
) -> Any:
    """One that has no public function. `outputs` is like "Out:float32 Index:int32"."""
    if paddle.__version__ >= "3":
        return getattr(paddle._C_ops, name)(*modern, *attrs.values())
    helper = paddle.base.layer_helper.LayerHelper(name)
    pairs = [output.split(":") for output in outputs.split()]
    results = {slot: helper.create_variable_for_type_inference(dtype) for slot, dtype in pairs}
    helper.append_op(type=name, inputs=slots, outputs=results, attrs=attrs)
    return list(results.values())


@case
def unary(x):
    names = """abs acos asin atan asinh atanh ceil cos cosh erf erfinv exp expm1 floor neg round
        sign sin sinh square tan tanh trunc isnan isinf isfinite logit stanh"""
    y = F.sigmoid(corner(x))
    positive = "log log2 log10 log1p reciprocal rsqrt sqrt lgamma digamma"
    return [getattr(paddle, name)(y) for name in (names + " " + positive).split()], (y + 1).acosh()


@case
def activations(x):
    names = """relu relu6 sigmoid silu swish mish hardswish hardsigmoid hardtanh hardshrink elu selu
        celu gelu leaky_relu log_sigmoid softplus softshrink softsign tanhshrink thresholded_relu
        softmax log_softmax"""
    y = corner(x) * 3
    plain = [getattr(F, name)(y) for name in names.split()]
    tuned = F.gelu(y, True), F.leaky_relu(y, 0.3), F.elu(y, 0.5), F.softplus(y, 2, 3)
    more = F.hardtanh(y, -2, 0.5), F.hardsigmoid(y, 0.3, 0.4), F.softshrink(y, 1), F.celu(y, 2)
    return plain, tuned, more, F.softmax(x, 1), F.maxout(x[:, :, :2, :2].reshape([0, 4, 2, 2]), 2)


@case
def prelu(x):
    last = x.transpose([0, 2, 3, 1])
    return F.prelu(x, weight(1)), F.prelu(x, weight(4)), F.prelu(last, weight(4), "NHWC")


@case
def binary(x):
    a, b = corner(x), corner(x)[1].abs() + 0.5
    names = """add subtract multiply divide maximum minimum fmax fmin remainder heaviside
        equal not_equal less_than less_equal greater_than greater_equal"""
    return (
        [getattr(paddle, name)(a, b) for name in names.split()],
        b**a,
        b**1.5,
        2**a,
        a.atan2(a.t()),
    )


@case
def integers(x):
    a, b = (corner(x) * 9).astype("int32"), ints([1, 2, 3, 4], "int32")
    bits = a & b, a | b, a ^ b, ~a
    return (
        a.abs() // b,
        a % b,
        a * 2 + 1,
        a / b,
        paddle.divide(a, b),
        paddle.clip(a, -2, 3),
        bits,
        a.sum(),
        a**2,
    )


@case
def logic(x):
    a, b = corner(x) > 0, corner(x).t() < 0.5
    results = [getattr(paddle, f"logical_{name}")(a, b) for name in ("and", "or", "xor")]
    picked = paddle.where(a, corner(x), corner(x) * 2), paddle.masked_select(x, x > 1)
    whole = paddle.equal_all(x, x), paddle.isclose(corner(x), corner(x).t())
    return results, paddle.logical_not(a), a.all(), a.any(1), picked, paddle.nonzero(a), whole


@case
def scaling(x):
    y = corner(x)
    clipped = paddle.clip(y, min=0), paddle.clip(y, y.mean(), y.mean() + 1)
    scaled = paddle.scale(y, 2, 1, False), paddle.scale(y, y[0, :1], 1)
    return clipped, scaled, paddle.add_n([y, y, y * y]), paddle.lerp(y, y * y, 0.25)


@case
def reductions(x):
    names = "sum mean max min prod logsumexp amax amin std"
    y = x[:, :, :2]
    along = [getattr(paddle, name)(y, [2, 3]) for name in names.split()]
    whole = y.sum(), y.mean(), y.max(), y.sum(1, keepdim=True), (y > 0).sum(-1)
    norms = paddle.norm(y, 2, 1), paddle.norm(y, 1, -1, True), paddle.norm(corner(x), "fro")
    scans = paddle.cumsum(y, 1), paddle.cumsum(corner(x)), paddle.cumprod(y, 1)
    return along, whole, norms, scans, F.normalize(y), paddle.dist(y, y * 2)


@case
def searching(x):
    y = corner(x)
    best = x.argmax(1), x.argmin(-1, True, "int32"), x.argmax(), paddle.kthvalue(y, 2)
    tops = paddle.topk(x, 2, 1), paddle.topk(y, paddle.shape(x)[0], largest=False)
    ordered = paddle.argsort(y, 0, True), paddle.sort(y), paddle.searchsorted(y[0].sort(), y)
    return best, tops, ordered, paddle.unique((y * 2).astype("int64"), True, True, True)


@case
def products(x):
    y, w = corner(x), weight(4, 3)
    rows = x.flatten(2).transpose([0, 2, 1])
    turned = paddle.matmul(w, y, True, True), paddle.bmm(rows.transpose([0, 2, 1]), rows)
    vectors = paddle.dot(y[0], y[1]), paddle.mv(y, y[0]), paddle.addmm(y, y, y, 0.5, 2)
    summed = paddle.einsum("nlc,cd->nd", rows, w), F.bilinear(y, y, weight(2, 4, 4), weight(1, 2))
    square = paddle.tril(y, 1), paddle.triu(y), paddle.diag(y[0]), paddle.diagonal(y), y.trace()
    return F.linear(rows, w, weight(3)), rows @ w, y[0] @ w * 2, turned, vectors, summed, square


@case
def reshaping(x):
    n, _, h, w = (paddle.shape(x)[i] for i in range(4))
    shapes = x.reshape([0, -1]), x.reshape([n, 2, 2, h * w]), x.reshape(paddle.shape(x)[::-1])
    axes = x.unsqueeze([0, -1]), x[:, :1].squeeze(1), x.flatten(1, 2), x.transpose([3, 1, 0, 2])
    return shapes, axes, x.reshape([n * 4, h // 2, -1]), paddle.shape(x), paddle.numel(x), h / w


@case
def repeating(x):
    y, n = corner(x), paddle.shape(x)[0]
    wider = y.expand([n, -1, 4]), y.tile([n, 1, 2]), x[:, :1].expand_as(x), y.tile([2])
    moved = x.flip([1, 3]), x.roll([1, -2], [2, 3]), y.roll(3), y.repeat_interleave(2, 1)
    return wider, moved, paddle.meshgrid(y[0], y[1, :2]), y.repeat_interleave(ints([1, 0, 2, 1]), 0)


@case
def joining(x):
    h = paddle.shape(x)[2]
    parts = x.split(2, 1), x.split([1, -1], 1), x.split([h - 1, 1], 2), x.chunk(2, 3)
    apart = paddle.unbind(corner(x)), paddle.unstack(corner(x), 1)
    return parts, apart, paddle.concat([x, x * 2], -2), paddle.stack([x, -x], 2)


@case
def slicing(x):
    h = paddle.shape(x)[2]
    plain = x[0], x[:, -1, 1:], x[..., : h // 2], x[:, None, 1:100, -3:-1], x[:, :, h - 1]
    strided = x[:, ::2, 1::2], x[:, ::-1], x[:, 3:0:-2, 0], x[..., ::-2]
    return plain, strided, paddle.crop(x, [1, 2, 2, -1], [0, 1, 1, 1]), x[0, 0, 0, 0]


@case
def gathering(x):
    y, index = corner(x), ints([2, 0, 3])
    picks = paddle.gather(x, index, 1), paddle.index_select(x, index, 3), y[index], y[index, index]
    order = paddle.argsort(y)[:, :2]
    along = paddle.take_along_axis(y, order, 1), paddle.index_sample(y, order), x[:, index]
    table = F.embedding(order, weight(4, 3), padding_idx=1), F.one_hot(index, 5)
    return picks, along, table, paddle.gather_nd(y, order), y[y > 0], F.sequence_mask(index, 4)


@case
def scattering(x):
    y, index = corner(x), ints([2, 0, 3])
    rows = paddle.scatter(y, index, y[:3]), paddle.scatter(y, ints([1, 1]), y[:2], False)
    added = paddle.scatter_nd_add(y, index[:, None], y[1:]), paddle.index_add(y, index, 0, y[1:])
    along = [
        paddle.put_along_axis(y, y.argsort()[:, :2], y[:, 2:], 1, r) for r in ("assign", "add")
    ]
    return rows, added, along, paddle.index_put(y, (index, index), y[0, :3])


@case
def matrices(x):
    y = corner(x)
    square = y @ y.t() + paddle.eye(4)
    solved = paddle.inverse(square), paddle.linalg.det(square), paddle.linalg.solve(square, y)
    more = paddle.linalg.cholesky(square), paddle.linalg.matrix_power(y, 2), paddle.kron(y[0], y[1])
    pairs = paddle.as_complex(y.reshape([8, 2]))
    parts = pairs.real(), pairs.imag(), pairs.angle(), paddle.complex(y, y).conj().as_real()
    return solved, more, parts, paddle.cross(y[:, :3], y[:, 1:]), paddle.diag_embed(y, 0, 1, 2)


@case
def restoring(x):
    y = x[:1, :, :4, :4].reshape([1, 4, 4, 4])
    unpooled = F.max_unpool2d(*F.max_pool2d(y, 2, return_mask=True), 2)
    ids = (y[0].abs() * 2).astype("int64") % 4
    rest = F.gather_tree(ids, ids.flip(0)), paddle.mode(ids[0] % 2 + ids[0] // 3 * 7)[0]
    filled = (
        paddle.masked_fill(y, y > 0, 2.0),
        paddle.is_empty(y),
        paddle.increment(y.mean([0, 2, 3])[:1]),
    )
    return unpooled, F.fold(F.unfold(y, 2), [4, 4], 2), rest, filled, F.local_response_norm(y, 3)


@case
def drawing(x):
    """Only what every draw has in common."""
    n = paddle.shape(x)[0]
    within = paddle.uniform([n, 9], min=2, max=3).floor(), paddle.randint(4, 5, [n, 2])
    certain = paddle.multinomial(paddle.eye(3)), paddle.bernoulli(paddle.eye(3))
    return within, certain, paddle.normal(5.0, 1e-3, [n, 3]).round(), paddle.empty([n, 2]).numel()


@case
def quantizing(x):
    from paddle.nn.quant import quant_layers

    scales, y = paddle.to_tensor([1.0, 2.0, 3.0, 0.5]), corner(x)
    if paddle.__version__ >= "3":  # It cannot save the layers, and its dequantize_linear quantizes.
        zeros = [scales * 0] * 3
        return paddle._C_ops.quantize_linear(y, scales, *zeros, 0, 8, -128, 127, 0, True, False)[0]
    results = []
    for scale, axis in ((scales, 0), (scales[1:2], -1)):
        for name in ("quantize_linear", "dequantize_linear"):
            inputs = {"X": y, "Scale": scale, "ZeroPoint": scale * 0}
            (y,) = operator(name, [], inputs, "Y:float32", quant_axis=axis)
            results.append(y)
    by_channel = quant_layers.FakeQuantChannelWiseAbsMax(
        channel_num=4, quant_axis=1, quant_on_weight=True
    )
    moving = quant_layers.FakeQuantMovingAverageAbsMax()
    moving.eval()
    return results, quant_layers.FakeQuantAbsMax(quant_bits=4)(y), by_channel(y), moving(y * 1e-3)


@case
def frozen_quantizing(x):
    def apply(name, outputs="Out:float32", **arguments):
        slots = {key: value for key, value in arguments.items() if key[0].isupper()}
        attributes = {key: value for key, value in arguments.items() if key not in slots}
        return operator(f"fake_{name}", [], slots, outputs, **attributes)

    both, scale, scales = "Out:float32 OutScale:float32", weight(1, low=0.5), weight(4, low=0.5)
    levels = [
        apply(f"quantize_{name}_abs_max", both, X=x, InScale=scale, is_test=True)[0]
        for name in ("moving_average", "range")
    ]
    by_channel = [
        apply("channel_wise_dequantize_max_abs", X=x, Scales=[scales], quant_axis=1),
        apply("channel_wise_dequantize_max_abs", X=x, Scales=[scales, scale], quant_bits=[3, 2]),
    ]
    back = apply("dequantize_max_abs", X=levels[0], Scale=scale, max_range=127.0)
    return levels, by_channel, back, apply("quantize_abs_max", both, X=x, bit_length=5)


@case
def rounding(x):
    halves = (corner(x) * 4).floor() / 2
    a, b, n = (halves * 2).astype("int64"), ints([2, -2, 3, -3]), paddle.shape(x)[0]
    return halves.round(), a // b, a % b, (n - 4) // 2, (n - 4) % 2


@case
def batch_statistics(x):
    layer = nn.BatchNorm2D(4, use_global_stats=False)
    layer.eval()
    return layer(F.conv2d(x, weight(4, 4, 1, 1)))


@case
def scanning(x):
    y, ids = corner(x), (corner(x).abs() * 2).astype("int64").flatten()
    running = paddle.logcumsumexp(y, 1), paddle.logcumsumexp(y), paddle.median(y, 1)
    counted = paddle.bincount(ids, minlength=9), paddle.unique_consecutive(ids, True, True)
    picked = (
        paddle.multiplex([y, -y], (ids[:4, None] % 2).astype("int32")),
        paddle.randperm(5).sort(),
    )
    chained = paddle.linalg.multi_dot([y, y, y]), paddle.allclose(y, y + 1e-9)
    extremes = paddle.cummax(y, 1), paddle.cummin(y, 0)
    return running, counted, picked, chained, extremes, nn.SpectralNorm([4, 4], 1, 2)(y)


@case
def signals(x):
    y, fft = corner(x), paddle.fft
    spectra = fft.rfft(y), fft.ihfft2(y, norm="ortho"), fft.fft(y, axis=0), fft.ifft2(fft.fft(y))
    back = fft.irfft(spectra[0]), fft.hfft(spectra[0], 5, norm="forward")
    frames = paddle.signal.frame(y, 2, 1)
    return [z.as_real() for z in spectra], back, frames, paddle.signal.overlap_add(frames, 2)


@case
def recent(x):
    y, a = corner(x), (corner(x) * 9).astype("int32")
    scans = paddle._C_ops.cumprod(y, 1, True, False), paddle._C_ops.cumprod(y, 0, False, True)
    shifted = a << ints([1], "int32"), a >> ints([2], "int32"), paddle.copysign(y, y.t())
    gated = F.swiglu(y), F.swiglu(y, y.t()), paddle.baddbmm(y[None], y[None], y[None], 0.5, 2)
    medians = paddle.median(y, 0, True, "min"), paddle.median(y)
    rest = F.lp_pool2d(x, 2.0, 2), paddle.round(y, 1), F.rrelu(y, 0.1, 0.3, training=False)
    return scans, shifted, gated, medians, rest


@case
def second_stage(x):
    boxes, scores = (
        boxes_of(x)[:, :12].reshape([-1, 3, 4]),
        F.sigmoid(x[:, :3, 0, :4]).reshape([-1, 3]),
    )
    counts = paddle.full([paddle.shape(x)[0]], 4, "int32")
    return operator(
        "multiclass_nms3",
        [boxes, scores, counts],
        {"BBoxes": boxes, "Scores": scores, "RoisNum": counts},
        "Out:float32 Index:int32 NmsRoisNum:int32",
        score_threshold=0.3,
        nms_top_k=-1,
        keep_top_k=5,
        nms_threshold=0.2,
        normalized=True,
        nms_eta=1.0,
        background_label=-1,
    )


def popping(x):
    rows = []
    for i in range(paddle.shape(x)[2]):
        rows.append(x[:, 0, i])
    last = rows.pop()
    return last, paddle.concat(rows)


def assigning(x):
    y = x * 2
    y[:, 1] = 0.5
    y[:, 2:, ::2] = x[:, :2, :1]
    y[0, :, paddle.shape(x)[2] - 1] = x[0, :, 0]
    y[:, 0, None] = x[:, 1:2]
    y[y > 2] = 2.0
    return y


@case
def creating(x):
    n, h = paddle.shape(x)[0], paddle.shape(x)[2]
    filled = paddle.full([n, 2], 1.5), paddle.zeros([h], "int32"), paddle.full([2], x.mean())
    alike = paddle.ones_like(x, "int64"), paddle.full_like(corner(x), float("-inf"))
    ranges = paddle.arange(h), paddle.arange(1, h * 2, 2, "float32"), paddle.linspace(0, 1, h)
    literal = ints([[0.5, 1], [2, 3]], "float32"), ints([2**40, -1]), ints([True, False], "bool")
    return filled, alike, ranges, literal, paddle.eye(2, 3), paddle.arange(0.5, 2, 0.5, "float32")


@case
def convolving(x):
    w, last = weight(2, 4, 3, 3), x.transpose([0, 2, 3, 1])
    padded = F.conv2d(x, w, weight(2), 2, "SAME"), F.conv2d(x, w, None, 1, [2, 1, 0, 3], [1, 2])
    others = F.conv2d(x, weight(4, 1, 3, 3), weight(4), groups=4), F.conv2d(x, w, padding="VALID")
    ranks = F.conv1d(x[:, :, 0], weight(2, 4, 3), weight(2)), F.conv3d(x[:, None], w[:, None, :2])
    return padded, others, ranks, F.conv2d(last, w, weight(2), data_format="NHWC")


@case
def transposed_convolving(x):
    w, y = weight(4, 1, 3, 3), x[:1, :, :2, :2].reshape([1, 4, 2, 2])
    plain = F.conv2d_transpose(x, w, weight(1), 2, 1, 1), F.conv2d_transpose(x, w, groups=4)
    sized = F.conv2d_transpose(y, w, stride=2, output_size=[6, 5])
    return plain, sized, F.conv3d_transpose(y[:, :, None], w[:, :, None])


@case
def fusable(x):
    y = nn.BatchNorm2D(4)
    y.eval()
    y = F.relu(y(F.conv2d(x, weight(4, 4, 1, 1), weight(4))))
    return F.hardswish(weight(1) * F.conv2d(y, weight(2, 4, 1, 1), weight(2)) + weight(1))


@case
def pooling(x):
    last = x.transpose([0, 2, 3, 1])
    maxima = F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 3, 2, ceil_mode=True), F.max_pool1d(x[0], 2)
    means = F.avg_pool2d(x, 3, 2, 1, exclusive=False), F.avg_pool2d(x, 3, 2, "SAME")
    adaptive = F.adaptive_avg_pool2d(x, [3, 1]), F.adaptive_max_pool2d(x, 2)
    volumes = F.avg_pool3d(x[:, None], 2), F.adaptive_avg_pool3d(x[:, None], 1)
    marked = F.max_pool2d(x, 2, return_mask=True), F.max_pool3d(x[:, None], 2, return_mask=True)
    return maxima, means, adaptive, volumes, marked, F.max_pool2d(last, 2, data_format="NHWC")


@case
def normalizing(x):
    last, (w, b, mean), variance = (
        x.transpose([0, 2, 3, 1]),
        map(weight, [4] * 3),
        weight(4, low=0.5),
    )
    batch = F.batch_norm(x, mean, variance, w, b), F.batch_norm(corner(x), mean, variance, w, b)
    layer = F.layer_norm(corner(x), 4, w, b, 1e-3), F.layer_norm(corner(x)[None], [4, 4])
    groups = F.instance_norm(x, weight=w, bias=b, eps=0.1), nn.GroupNorm(2, 4, 0.1)(x)
    dropped = [
        F.dropout(x, 0.25, training=False, mode="downscale_in_infer"),
        F.dropout(x, 0.5, training=False),
    ]
    return (
        batch,
        layer,
        groups,
        dropped,
        F.batch_norm(last, mean, variance, w, b, data_format="NHWC"),
    )


@case
def resizing(x):
    x, size = x[:, :1], paddle.shape(x)[2:]
    nearest = F.interpolate(x, scale_factor=2), F.interpolate(x, [3, 5]), F.interpolate(x, size * 2)
    smooth = [
        F.interpolate(x, [size[0] + 1, 3], mode="bilinear"),
        F.interpolate(x, scale_factor=[1.5, 2], mode="bilinear", align_corners=True),
        F.interpolate(x, scale_factor=1.3, mode="bilinear", align_mode=1),
        F.interpolate(x, [5, 5], mode="bicubic"),
        F.interpolate(x[:, :, 0], [7], mode="linear", data_format="NCW"),
        F.interpolate(x[:, None], [2, 3, 3], mode="trilinear", data_format="NCDHW"),
    ]
    return nearest, smooth, F.interpolate(x.transpose([0, 2, 3, 1]), [3, 3], data_format="NHWC")


@case
def padding(x):
    x, h = x[:, :1], paddle.shape(x)[2]
    modes = [F.pad(x, [1, 2, 0, 1], mode) for mode in ("reflect", "replicate", "circular")]
    counts = paddle.stack([h % 4, h * 0, h * 0 + 1, h // 4]).astype("int32")
    return modes, F.pad(x, [0, 1, 0, 0, 1, 0, 0, 2], value=2), F.pad(x, counts, value=1.0)


@case
def rearranging(x):
    y = x[:, :, :4, :4].reshape([-1, 4, 4, 4])
    shuffled = F.pixel_shuffle(x, 2), F.pixel_unshuffle(y, 2), F.channel_shuffle(x, 2)
    patches = F.unfold(y[:, :1], 2, 2, 1)
    grid = F.affine_grid(x[:, :2, 0, :3].reshape([0, 2, 3]), paddle.shape(x[:, :, :2]), False)
    sampled = (
        F.grid_sample(x, grid, align_corners=False),
        F.grid_sample(x, grid, "nearest", "border"),
    )
    return shuffled, patches, sampled, F.temporal_shift(y, 1)


@case
def recurrent(x):
    rows = x.flatten(2).transpose([0, 2, 1])[:, :5]
    lengths = paddle.arange(paddle.shape(x)[0]) + 3
    lstm, gru = nn.LSTM(4, 2, 2, "bidirect"), nn.GRU(4, 2, time_major=True)
    plain = nn.SimpleRNN(4, 2, activation="relu")
    return lstm(rows), lstm(rows, sequence_length=lengths), gru(rows), plain(rows)


@case
def regions(x):
    boxes = boxes_of(x)[:, :2].reshape([-1, 4])
    counts = paddle.full([paddle.shape(x)[0]], 2, "int32")
    pooled = V.roi_align(x, boxes, counts, 2, 0.5, 2), V.roi_pool(x, boxes, counts, 2)
    offsets = x[:, :2]
    bent = V.deform_conv2d(x, offsets, weight(2, 4, 1, 1), mask=F.sigmoid(x[:, :1]))
    levels = V.distribute_fpn_proposals(boxes * 60, 2, 4, 3, 112, rois_num=counts)
    return pooled, bent, V.deform_conv2d(x, offsets, weight(2, 4, 1, 1)), levels


@case
def decoding_boxes(x):
    priors, variances = V.prior_box(x[:, :, :2, :2], x, [2.0], [3.0], [2.0], flip=True)
    priors, variances = priors.reshape([-1, 4]), variances.reshape([-1, 4])
    offsets = x.flatten(2).transpose([0, 2, 1])[:, :16]
    coded = V.box_coder(priors, variances, offsets, "decode_center_size")
    listed = V.box_coder(priors, [0.1, 0.1, 0.2, 0.2], offsets, "decode_center_size", False)
    sizes = paddle.full([paddle.shape(x)[0], 2], 64, "int32")
    cells = paddle.concat([x, x[:, :2]], 1)[:, :, :2, :2]
    return coded, listed, V.yolo_box(cells, sizes, [10, 13], 1, 0.3, 32)


@case
def suppressing(x):
    boxes, scores = boxes_of(x), F.sigmoid(x[:, :3].flatten(2) * 2)
    soft = V.matrix_nms(boxes, scores, 0.5, 0.4, 10, 6, background_label=-1, return_index=True)
    hard = operator(
        "multiclass_nms3",
        [boxes, scores, None],
        {"BBoxes": boxes, "Scores": scores},
        "Out:float32 Index:int32 NmsRoisNum:int32",
        score_threshold=0.4,
        nms_top_k=10,
        keep_top_k=8,
        nms_threshold=0.3,
        normalized=False,
        nms_eta=1.0,
        background_label=1,
    )
    return soft, hard, V.nms(boxes[0], 0.3)


@case
def proposing(x):
    anchors = boxes_of(x[:1]).reshape([paddle.shape(x)[2], -1, 1, 4]) * 8
    sizes = paddle.full([paddle.shape(x)[0], 2], 48.0)
    arguments = F.sigmoid(x[:, :1]), x * 0.1, sizes, anchors, paddle.ones_like(anchors)
    return V.generate_proposals(*arguments, 12, 5, return_rois_num=True)


def branching(x):
    y = x + 1
    if paddle.shape(x)[0] > 1:
        y, z = y[:, :2], x.sum()
        if x.mean() > -5:
            y = y * 3
    else:
        z = x.max()
    if x.abs().sum() > 100:
        y = -y
    return y, z


def looping(x):
    total, grown, turns = x[:, 0], x[:, :, :1], paddle.zeros([1], "int32")
    while turns < paddle.shape(x)[2]:
        last = total.mean()
        total = total * 0.5 + last
        grown = paddle.concat([grown, x[:, :, :1] * last], 2)
        turns += 1
    return total, turns, last, grown.sum(2)


def breaking(x):
    y = x[:, 0].abs()
    for i in range(paddle.shape(x)[3]):
        if y.sum() > 100:
            break
        for _ in range(paddle.shape(x)[0]):
            y = y * 1.5 + x[:, 1, :, i : i + 1].abs()
    return y


def collecting(x):
    rows, ragged = [], []
    for i in range(paddle.shape(x)[2]):
        rows.append(x[:, :, i] * 2)
        ragged.append(x[0, 0, : i + 1])
    return paddle.stack(rows, 1), paddle.concat(rows, -1), paddle.concat(ragged), rows[-1]


@case
def arrays(x):
    zero = paddle.zeros([1], "int64")
    array = paddle.tensor.array_write(x[:, 0], zero)

    def step(i):
        paddle.tensor.array_write(paddle.tensor.array_read(array, i) + x[:, 1], i + 1, array)
        return [i + 1]

    limit = paddle.shape(x)[2].astype("int64")
    (count,) = paddle.static.nn.while_loop(lambda i: i < limit, step, [zero])
    return paddle.tensor.array_read(array, count), paddle.tensor.array_length(array)


# `to_static` converts the Python control flow of these, and cannot take a decorator with them.
SCRIPTED = (assigning, branching, looping, breaking, collecting, popping)
CASES |= {function.__name__: function for function in SCRIPTED}
# A release lacks the operators of these, or cannot run them.
for name in ["frozen_quantizing"] if paddle.__version__ >= "3" else ["recent", "batch_statistics"]:
    del CASES[name]


def save(name: str, prefix: str, executor: Any) -> None:
    function, spec = CASES[name], paddle.static.InputSpec([None, 4, None, None], name="x")
    if function in SCRIPTED:
        paddle.disable_static()
        paddle.jit.save(paddle.jit.to_static(function, [spec], full_graph=True), prefix)
        paddle.enable_static()
        return
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup), paddle.utils.unique_name.guard():
        x = paddle.static.data("x", spec.shape)
        outputs = flatten(function(x))
    executor.run(startup)
    paddle.static.save_inference_model(prefix, [x], outputs, executor, program=program)


def drop_call_stacks(path: str) -> None:
    """They are most of a ProgramDesc, and name this machine's folders."""
    with open(path, "rb") as file:
        program = paddle.base.proto.framework_pb2.ProgramDesc.FromString(file.read())
    for op in (op for block in program.blocks for op in block.ops):
        for attribute in op.attrs:
            if attribute.name == "op_callstack":
                attribute.ClearField("strings")
    with open(path, "wb") as file:
        file.write(program.SerializeToString())


def export(folder: str, name: str) -> None:
    """Writes `inference.*`, and `cases.npz` with what the reference computes from those files."""
    paddle.enable_static()
    paddle.seed(0)
    prefix, executor = os.path.join(folder, "inference"), paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        save(name, prefix, executor)
        if os.path.exists(f"{prefix}.pdmodel"):
            drop_call_stacks(f"{prefix}.pdmodel")
        program, _, fetches = paddle.static.load_inference_model(prefix, executor)
        cases = {}
        for i, shape in enumerate(SHAPES):
            cases[f"input_{i}"] = x = np.random.default_rng(i).standard_normal(shape, np.float32)
            if CASES[name] in (collecting, popping):  # The releases fail to run their own files.
                with paddle.base.dygraph.guard():
                    outputs = [y.numpy() for y in CASES[name](paddle.to_tensor(x))]
            else:
                outputs = executor.run(program, {"x": x}, fetches, return_numpy=False)
            cases |= {f"output_{i}_{j}": np.array(y) for j, y in enumerate(outputs)}
    np.savez(os.path.join(folder, "cases.npz"), **cases)


for name in sys.argv[2:] or CASES:
    export(os.path.join(sys.argv[1], name), name)

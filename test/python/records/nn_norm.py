"""Normalisation."""

import numpy as np

from records import Op, any_data_format, bad, call, constant, data, exactly, float64_apart

F = "nn.functional."


def standardize(x, axes, epsilon):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def channels(values, x, default=None):
    return default if values is None else values.reshape(-1, *[1] * (x.ndim - 2))


def affine(x, weight, bias):
    return x * channels(weight, x, 1) + channels(bias, x, 0)


@any_data_format
def batch_norm(
    x, mean, variance, weight=None, bias=None, training=False, epsilon=1e-5, use_global_stats=None
):
    if use_global_stats is False or (training and not use_global_stats):
        y = standardize(x, (0, *range(2, x.ndim)), epsilon)
    else:
        y = (x - channels(mean, x)) / np.sqrt(channels(variance, x) + epsilon)
    return affine(y, weight, bias)


def layer_norm(x, normalized_shape, weight=None, bias=None, epsilon=1e-5):
    y = standardize(x, tuple(range(-np.size(normalized_shape), 0)), epsilon)
    y = y if weight is None else y * weight.reshape(normalized_shape)
    return y if bias is None else y + bias.reshape(normalized_shape)


def rms_norm(x, normalized_shape, weight=1, eps=1e-5):
    axes = tuple(range(-np.size(normalized_shape), 0))
    inverse = (np.mean(x * x, axes, keepdims=True) + eps) ** -0.5
    return x * inverse * weight, inverse.squeeze(axes)


@any_data_format
def group_norm(x, num_groups, epsilon=1e-5, weight=None, bias=None):
    axes = tuple(range(1, x.ndim))
    groups = [standardize(group, axes, epsilon) for group in np.split(x, num_groups, 1)]
    return affine(np.concatenate(groups, 1), weight, bias)


@any_data_format
def instance_norm(x, *running, weight=None, bias=None, eps=1e-5, use_input_stats=True):
    if not use_input_stats:
        return batch_norm(x, *running, weight, bias, epsilon=eps)
    return affine(standardize(x, tuple(range(2, x.ndim)), eps), weight, bias)


@any_data_format
def local_response_norm(x, size, alpha=1e-4, beta=0.75, k=1.0):
    starts = np.arange(x.shape[1]) - size // 2
    sums = [np.sum(x[:, max(start, 0) : start + size] ** 2, 1) for start in starts]
    return x / (k + alpha * np.stack(sums, 1) / size) ** beta


def normalize(x, p=2, axis=1, epsilon=1e-12):
    return x / np.maximum(np.linalg.norm(x, p, axis, keepdims=True), epsilon)


RUNNING = constant(data(3)), constant(data(3, low=0.5))
AFFINE = {"weight": data(3), "bias": data(3)}

OPS = [
    Op(
        F + "batch_norm",
        batch_norm,
        [
            *(
                call(data(*shape), *RUNNING, **AFFINE, training=training, data_format=data_format)
                for shape, data_format in [
                    ((6, 3), "NC"),
                    ((2, 3, 5), "NCL"),
                    ((2, 3, 4, 5), "NCHW"),
                    ((2, 4, 5, 3), "NHWC"),
                    ((2, 3, 2, 3, 2), "NCDHW"),
                ]
                for training in (False, True)
            ),
            call(data(4, 3, 2), *RUNNING, training=True, epsilon=0.5),
            call(data(4, 3, 2), *RUNNING, **AFFINE, training=True, use_global_stats=True),
            call(data(0, 3, 2), *RUNNING, **AFFINE),
        ],
        tolerance=2,
        bad=[
            bad(call(data(3), *RUNNING), AssertionError, "batch_norm", "[3]"),
            bad(call(data(2, 4), *RUNNING, **AFFINE), ValueError, "batch_norm", "4", "3"),
            bad(call(data(2, 3), *RUNNING, data_format="CN"), ValueError, "batch_norm", "CN"),
        ],
    ),
    Op(
        F + "batch_norm:batch_statistics_outside_training",
        batch_norm,
        [call(data(4, 3, 2), *RUNNING, **AFFINE, use_global_stats=False)],
        tolerance=2,
        differs="its gradient treats the statistics as constants",
    ),
    Op(
        F + "layer_norm",
        layer_norm,
        [
            call(data(3, 37), 37, data(37), data(37)),
            call(data(2, 3, 4), [3, 4], data(12), data(12), 2**-10),
            call(data(2, 3, 4), (4,), data(4)),
            call(data(2, 3, 4), [4], bias=data(4)),
            call(data(0, 4), 4),
        ],
        tolerance=2,
        bad=[
            bad(call(data(2, 3), 4), ValueError, "layer_norm", "[4]", "[2, 3]"),
            bad(call(data(2, 3), []), ValueError, "layer_norm", "[]"),
            bad(call(data(2, 3), 3, data(4)), ValueError, "layer_norm", "4"),
        ],
    ),
    Op(
        F + "layer_norm:whole_tensor",
        layer_norm,
        [call(data(9), 9), call(data(2, 3), [2, 3], data(2, 3), data(2, 3))],
        tolerance=2,
        differs="it needs a leading axis",
    ),
    Op(
        F + "rms_norm",
        rms_norm,
        [
            call(data(3, 37), [37], data(37)),
            call(data(2, 3, 4), [3, 4], data(3, 4), 0.5),
            call(data(5, low=200, high=400), 5),
            call(data(0, 4), [4]),
        ],
        result=(None, lambda dtype: "float64" if dtype == "float64" else "float32"),
        bad=[
            bad(call(data(2, 3), [4]), ValueError, "rms_norm", "[4]", differs="no CPU kernel"),
            bad(call(data(2, 3), [3], data(1)), ValueError, "weight", differs="no CPU kernel"),
        ],
    ),
    Op(
        F + "group_norm",
        group_norm,
        [
            call(data(2, 6, 3, 4), 3, weight=data(6), bias=data(6)),
            call(data(2, 3, 4, 6), 2, 0.5, data(6), data(6), data_format="NHWC"),
            call(data(3, 8), 2, weight=data(8), bias=data(8)),
            call(data(0, 4, 2), 2, weight=data(4)),
        ],
        tolerance=2,
        bad=[
            bad(call(data(2, 4, 3), 3), ValueError, "group_norm", "4", "3"),
            bad(call(data(2, 4, 3), 0), ValueError, "group_norm", "0"),
            bad(call(data(2, 4, 3), 2, weight=data(3)), ValueError, "group_norm", "[3]"),
            bad(call(data(2, 4, 3), 2, data_format="CL"), ValueError, "group_norm", "CL"),
        ],
    ),
    Op(
        F + "group_norm:no_weight",
        group_norm,
        [call(data(2, 4, 5), 1), call(data(3, 8), 2, bias=data(8))],
        tolerance=2,
        differs="its gradient is wrong without a weight",
    ),
    Op(
        F + "instance_norm",
        instance_norm,
        [
            call(data(2, 3, 4, 5), **AFFINE),
            call(data(2, 3, 7), eps=0.5),
            call(data(1, 3, 2, 3, 2), **AFFINE),
            call(data(0, 3, 4)),
        ],
        tolerance=2,
        bad=[
            bad(call(data(3)), ValueError, "instance_norm", "[3]"),
            bad(call(data(2, 4, 5), **AFFINE), ValueError, "instance_norm", "[4]", "[3]"),
            bad(
                call(data(2, 3, 4), use_input_stats=False),
                ValueError,
                "running_mean",
                differs="it ignores use_input_stats",
            ),
        ],
    ),
    Op(
        F + "instance_norm:options",
        instance_norm,
        [
            call(data(2, 4, 5, 3), **AFFINE, data_format="NHWC"),
            call(data(2, 3, 5), *RUNNING, **AFFINE, use_input_stats=False),
        ],
        tolerance=2,
        differs="it ignores data_format and the running statistics",
    ),
    Op(
        F + "local_response_norm",
        local_response_norm,
        [
            call(data(2, 7, 3, 2), 5),
            call(data(2, 5, 3), 4, 0.5, 1.5, 2.0),
            call(data(2, 3, 2, 4), 3, 1.0, data_format="NHWC"),
            call(data(1, 2, 2, 1, 3), 7, 1.0),
        ],
        bad=[
            bad(call(data(2, 3), 3), ValueError, "local_response_norm", "[2, 3]"),
            bad(call(data(2, 3, 4), 0), ValueError, "local_response_norm", "size"),
        ],
    ),
    *float64_apart(
        Op(
            F + "normalize",
            normalize,
            [
                *(call(data(3, 7), p) for p in (2, 1, 3, 0.5, np.inf)),
                call(data(2, 3, 4), axis=-1),
                call(data(5), axis=0, epsilon=64.0),
                call(exactly([[0, 0], [300, 400]]), epsilon=0.5),
                call(data(0, 3)),
            ],
            bad=[bad(call(data(2, 3), axis=2), ValueError, "2")],
        )
    ),
]

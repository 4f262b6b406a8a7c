"""Dense layers, lookups, padding, attention, and dropout where it draws nothing."""

import numpy as np
from scipy import special

from records import FLOATS, INTS, Op, bad, call, constant, data, float64_apart, indices

F = "nn.functional."


def embedding(x, weight, padding_idx=None):
    if padding_idx is not None:
        weight[padding_idx] = 0
    return weight[x]


def one_hot(x, num_classes=-1):
    return np.eye(x.max() + 1 if num_classes == -1 else num_classes)[x]


def sequence_mask(x, maxlen=None, dtype=None):
    return (np.arange(x.max() if maxlen is None else maxlen) < x[..., None]).astype(dtype or int)


def pad(x, pad, mode="constant", value=0.0, data_format="NC", pad_from_left_axis=True):
    pairs = np.reshape(pad, (-1, 2)).tolist()
    if len(pairs) < x.ndim or not pad_from_left_axis:
        pairs = pairs[::-1] + [[0, 0]] * (data_format[1] != "C")
    pairs = [[0, 0]] * (x.ndim - len(pairs)) + pairs
    grow = np.maximum(pairs, 0)
    if mode == "constant":
        x = np.pad(x, grow, constant_values=value)
    else:
        x = np.pad(x, grow, {"replicate": "edge", "circular": "wrap"}.get(mode, mode))
    crops = zip(grow - pairs, x.shape, strict=True)
    return x[tuple(slice(start, size - stop) for (start, stop), size in crops)]


def label_smooth(label, prior_dist=None, epsilon=0.1):
    prior = 1 / label.shape[-1] if prior_dist is None else prior_dist.ravel()
    return (1 - epsilon) * label + epsilon * prior


def cosine_similarity(x1, x2, axis=1, eps=1e-8):
    x1, x2 = np.broadcast_arrays(x1, x2)
    lengths = np.linalg.norm(x1, axis=axis) * np.linalg.norm(x2, axis=axis)
    return np.sum(x1 * x2, axis) / np.maximum(lengths, eps)


def attention(query, key, value, attn_mask=None, is_causal=False, scale=None, **_):
    key, value = (np.repeat(x, query.shape[-2] // x.shape[-2], -2) for x in (key, value))
    scores = np.einsum("...qhd,...khd->...hqk", query, key) * (scale or query.shape[-1] ** -0.5)
    if attn_mask is not None:
        scores += np.where(attn_mask, 0, -np.inf) if attn_mask.dtype == bool else attn_mask
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    return np.einsum("...hqk,...khd->...qhd", special.softmax(scores, -1), value)


def heads(query, key, value, *args, **kwargs):
    return call(*(data(*shape, low=-1, high=1) for shape in (query, key, value)), *args, **kwargs)


QKV = (2, 3, 2, 4), (2, 5, 2, 4), (2, 5, 2, 4)


def inactive_dropout(name, shape, *cases):
    return Op(
        F + name,
        lambda x, p, training=True: x * (p != 1),
        [call(data(*shape), 0.5, training=False), call(data(*shape), 0.0), call(data(*shape), 1.0)],
        bad=[bad(call(data(*shape), 1.5), ValueError, "dropout", "1.5"), *cases],
    )


OPS = [
    Op(
        F + "linear",
        lambda x, weight, bias=0: x @ weight + bias,
        [
            call(data(5, 7), data(7, 3), data(3)),
            call(data(2, 3, 4), data(4, 19)),
            call(data(4), data(4, 2), data(2)),
            call(data(0, 4), data(4, 2), data(2)),
        ],
        bad=[bad(call(data(2, 3), data(4, 5)), ValueError, "[2, 3]", "[4, 5]")],
    ),
    Op(
        F + "bilinear",
        lambda x1, x2, weight, bias=0: np.einsum("ni,kij,nj->nk", x1, weight, x2) + bias,
        [
            call(data(5, 3), data(5, 4), data(2, 3, 4), data(1, 2)),
            call(data(1, 2), data(1, 2), data(3, 2, 2)),
            call(data(0, 2), data(0, 2), data(3, 2, 2)),
        ],
        tolerance=2,
        bad=[
            bad(call(data(2, 3), data(1, 4), data(2, 3, 4)), ValueError, "bilinear", "[1, 4]"),
            bad(call(data(2, 5), data(2, 4), data(2, 3, 4)), ValueError, "bilinear", "[2, 5]"),
            bad(call(data(2, 3), data(2, 4), data(2, 3, 4), data(3)), ValueError, "bias", "[3]"),
        ],
    ),
    Op(
        F + "embedding",
        embedding,
        [
            call(indices(3, 4, high=5), data(5, 6)),
            call(indices(9, high=4, dtype="int32"), data(4, 3), padding_idx=1),
            call(indices(9, high=4), data(4, 3), padding_idx=-1),
            call(indices(high=4), data(4, 3)),
            call(indices(0, high=4), data(4, 3)),
        ],
        bad=[
            bad(call(np.array([0, 7]), data(4, 3)), ValueError, "embedding", "7"),
            bad(call(np.array([-2]), data(4, 3)), ValueError, "embedding", "-2"),
            bad(call(np.array([0]), data(4, 3), 4), ValueError, "padding_idx", "4"),
            bad(call(np.array([0]), data(4, 3, 1)), ValueError, "weight", "[4, 3, 1]"),
            bad(call(data(2), data(4, 3)), NotImplementedError, "embedding", "float32"),
        ],
    ),
    Op(
        F + "one_hot",
        one_hot,
        [
            call(indices(3, 2, high=4), 6),
            call(indices(7, high=4, dtype="int32")),
            call(indices(high=3), 3),
            call(indices(0, high=3), 3),
        ],
        dtypes=("int64",),
        bad=[
            bad(call(np.array([0, 3]), 3), ValueError, "one_hot", "[0, 3)"),
            bad(call(np.array([0, -1]), 3), ValueError, "one_hot", "-1"),
        ],
    ),
    Op(
        F + "sequence_mask",
        sequence_mask,
        [
            call(data(2, 3, low=1, high=6)),
            call(data(4, low=0, high=6), 3),
            call(data(low=0, high=6), 7),
            call(data(0), 2),
        ],
        dtypes=INTS,
        result="int64",
    ),
    Op(F + "sequence_mask:dtype", sequence_mask, [call(data(4), 3, "bool")], derivatives=0),
    Op(
        F + "pad:constant",
        pad,
        [
            call(data(2, 3, 4, 5), [1, 2, 3, 0], value=2.0),
            call(data(2, 3, 4, 5), [1, 2, 3, 0], data_format="NHWC"),
            call(data(2, 3, 4, 5), [1, 2]),
            call(data(2, 3, 4), [-1, 2]),
            call(data(1, 2, 2, 3, 2), (1, 0, 0, 1, 2, 1), data_format="NDHWC"),
            call(data(2, 3, 4), np.array([1, 2], "int32")),
            call(data(2, 3), [1, 0, 2, 3]),
            call(data(2, 3), [1, 0, 2, 3], pad_from_left_axis=False),
            call(data(0, 3), [1, 1, 0, 1], value=3.0),
        ],
        dtypes=FLOATS + INTS,
        bad=[
            bad(call(data(1, 2, 3), [1, 1], "mirror"), AssertionError, "pad", "mirror"),
            bad(call(data(1, 2, 3), [1, 1], data_format="NCHW"), AssertionError, "pad", "NCHW"),
            bad(call(data(2, 3), [1, 2, 3]), ValueError, "[1, 2, 3]", differs="it guesses"),
            bad(call(data(2), [1, 2, 3, 4]), ValueError, "[1, 2, 3, 4]", differs="it guesses"),
        ],
    ),
    *(
        Op(
            F + "pad:" + mode,
            pad,
            [
                call(data(2, 3, 4), [3, 1], mode),
                call(data(2, 3, 4), [-1, 2], mode),
                call(data(2, 3, 4, 5), [1, 2, 3, 0], mode),
                call(data(2, 4, 5, 3), [1, 2, 3, 0], mode, data_format="NHWC"),
                call(data(1, 2, 3, 3, 2), [1, 0, 2, 1, 1, 2], mode),
                call(data(1, 2, 3), [2, 2] if mode == "reflect" else [7, 4], mode),
                call(data(0, 2, 3), [1, 1], mode),
            ],
            dtypes=FLOATS + INTS,
            bad=[
                bad(call(data(2, 3), [1, 1], mode), AssertionError, "pad", "[2, 3]"),
                bad(call(data(1, 1, 3, 3), [1, 1], mode), ValueError, "pad", "4 counts"),
                bad(call(data(1, 1, 3), [3, 0], "reflect"), ValueError, "pad", "size 3"),
                bad(call(data(1, 1, 0), [1, 0], mode), ValueError, "size 0", differs="gives zeros"),
            ],
        )
        for mode in ("reflect", "replicate", "circular")
    ),
    Op(
        F + "zeropad2d",
        lambda x, padding, data_format="NCHW": pad(x, padding, data_format=data_format),
        [call(data(1, 2, 3, 4), [1, 0, 2, 3]), call(data(1, 2, 3, 4), [1, 0, 2, 3], "NHWC")],
    ),
    *float64_apart(
        Op(
            F + "label_smooth",
            label_smooth,
            [
                call(data(3, 5, low=0, high=1)),
                call(data(2, 3, 4, low=0, high=1), constant(data(1, 4, low=0, high=1)), 0.25),
                call(data(0, 4)),
            ],
            bad=[
                bad(call(data(2, 3), epsilon=2.0), ValueError, "label_smooth", "2.0"),
                bad(call(data(2, 3), data(4)), ValueError, "prior_dist", "[4]", differs="it wraps"),
            ],
        )
    ),
    Op(
        F + "cosine_similarity",
        cosine_similarity,
        [
            call(data(3, 7), data(3, 7)),
            call(data(2, 1, 4), data(3, 4), axis=-1),
            call(data(3, 4), data(3, 1)),
            call(data(5), data(5), 0, 64.0),
            call(data(0, 3), data(0, 3)),
        ],
        bad=[bad(call(data(2, 3), data(2, 4)), ValueError, "[2, 3]", "[2, 4]")],
    ),
    Op(
        F + "scaled_dot_product_attention",
        attention,
        [
            heads(*QKV),
            heads(*QKV, is_causal=True),
            heads(*QKV, data(2, 1, 3, 5), scale=0.75),
            heads(*QKV, data(2, 3, 5)),
            heads(*QKV, np.tri(3, 5, 1, dtype=bool)),
            heads(*QKV, dropout_p=0.5, training=False),
            heads((2, 3, 6, 4), (2, 5, 2, 4), (2, 5, 2, 3)),
            heads((3, 2, 4), (5, 2, 4), (5, 2, 4)),
        ],
        tolerance=2,
        bad=[
            bad(heads((3, 4), (5, 4), (5, 4)), ValueError, "attention", "[3, 4]"),
            bad(heads((2, 3, 3, 4), *QKV[1:]), AssertionError, "attention", "3 heads"),
            bad(heads((2, 3, 4, 4), *QKV[1:], enable_gqa=False), AssertionError, "4 heads"),
            bad(heads((2, 3, 2, 6), *QKV[1:]), ValueError, "6", "4"),
        ],
    ),
    Op(
        F + "scaled_dot_product_attention:causal_and_mask",
        attention,
        [heads(*QKV, data(3, 5), is_causal=True)],
        tolerance=2,
        differs="it drops the mask",
    ),
    inactive_dropout(
        "dropout",
        (3, 5),
        bad(call(data(3), "half"), TypeError, "dropout", "str"),
        bad(call(data(3), mode="scale"), ValueError, "dropout", "scale"),
        bad(call(data(3), axis=1), ValueError, "dropout", "[0, 1)"),
        bad(call(data(3), axis="x"), TypeError, "dropout", "axis"),
    ),
    Op(
        F + "dropout:downscale_in_infer",
        lambda x, p, training, mode, axis=None: x * (1 - p),
        [
            call(data(3, 5), 0.25, training=False, mode="downscale_in_infer", axis=a)
            for a in (None, 0)
        ],
        differs="it raises without an axis",
    ),
    inactive_dropout("dropout1d", (2, 3, 4), bad(call(data(3)), RuntimeError, "dropout1d", "[3]")),
    inactive_dropout(
        "dropout2d",
        (2, 3, 4, 2),
        bad(call(data(2, 3)), ValueError, "dropout2d", "[2, 3]"),
        bad(call(data(1, 1, 1, 1), data_format="NCL"), ValueError, "dropout2d", "NCL"),
    ),
    inactive_dropout(
        "dropout3d", (2, 3, 1, 2, 2), bad(call(data(2, 3)), ValueError, "dropout3d", "[2, 3]")
    ),
    inactive_dropout("alpha_dropout", (3, 5)),
    inactive_dropout("feature_alpha_dropout", (3, 5, 2)),
]

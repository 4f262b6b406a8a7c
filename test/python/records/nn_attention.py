"""Attention in the layouts of FlashAttention, and under sparse masks."""

import itertools

import numpy as np

from records import Op, bad, call, data
from records.nn_common import QKV, attention, heads

F = "nn.functional."
NO_KERNEL = "it has no CPU kernel"


def masked(query, key, value, visible, scale=None):
    return np.nan_to_num(attention(query, key, value, visible, scale=scale))


def flash(query, key, value, causal=False, softmax_scale=None):
    rows, columns = query.shape[-3], key.shape[-3]
    visible = np.tri(rows, columns, columns - rows if causal else columns, bool)
    return masked(query, key, value, visible, softmax_scale)


def packed(qkv, causal=False, scale=None):
    *queries, key, value = np.moveaxis(qkv, -3, 0)
    return np.concatenate([flash(query, key, value, causal, scale) for query in queries], -2)


def unpadded(query, key, value, cu_q, cu_k, max_q, max_k, scale, causal=False):
    spans = zip(itertools.pairwise(cu_q), itertools.pairwise(cu_k), strict=True)
    return np.concatenate(
        [flash(query[a:b], key[c:d], value[c:d], causal, scale) for (a, b), (c, d) in spans]
    )


def varlen_packed(qkv, cu, _, longest, __, scale, causal=False, varlen_padded=True):
    y = np.zeros_like(packed(qkv))
    for i, (start, stop) in enumerate(itertools.pairwise(cu)):
        span = (
            slice(i * longest, i * longest + stop - start) if varlen_padded else slice(start, stop)
        )
        y[span] = packed(qkv[span], causal, scale)
    return y


def flashmask(query, key, value, bounds=None, causal=False, window_size=None):
    batch, length = query.shape[:2]
    visible = np.ones((batch, 1, length, length), bool)
    for row, column in np.ndindex(length, length):
        too_far = window_size is not None and abs(row - column) > window_size
        visible[..., row, column] = not (too_far or (causal and column > row))
    for n, column in np.ndindex(batch, length) if bounds is not None else ():
        edges = list(bounds[n, 0, column])
        if len(edges) == 2 and not causal:
            edges = [edges[0], length, 0, edges[1]]
        for start, stop in itertools.zip_longest(edges[::2], edges[1::2]):
            visible[n, 0, start:stop, column] = False
    return masked(query, key, value, visible)


def sparse(query, key, value, offsets, columns, key_padding_mask=1, attn_mask=1):
    batch, count, length, _ = query.shape
    visible = np.zeros((batch, count, length, length), bool)
    for n, h, row in np.ndindex(visible.shape[:3]):
        visible[n, h, row, columns[n, h, offsets[n, h, row] : offsets[n, h, row + 1]]] = True
    visible &= np.not_equal(key_padding_mask, 0) & np.not_equal(attn_mask, 0)
    return masked(*(x.swapaxes(1, 2) for x in (query, key, value)), visible).swapaxes(1, 2)


def result_of(name):
    """The function without its second result, which is None."""

    def function(paddle, *args, **kwargs):
        module = paddle.nn.functional.flash_attention
        return getattr(module, name)(*args, **kwargs)[0]

    return function


def int32(*values):
    return np.array(values, "int32")


def bounds(*rows):
    return int32(*rows).T[None, None].copy()


SQUARE = [(1, 4, 2, 3)] * 3
TOKENS = (5, 2, 4), (7, 1, 4), (7, 1, 4), int32(0, 2, 5), int32(0, 4, 7), 3, 4, 0.5
CSR = int32([[0, 1, 3, 4], [0, 2, 2, 3]]), int32([[0, 0, 2, 1], [1, 2, 0, 0]])

OPS = [
    Op(
        F + "flash_attention.flash_attention",
        flash,
        [heads(*QKV), heads(*SQUARE, causal=True)],
        function=result_of("flash_attention"),
        tolerance=2,
    ),
    Op(
        F + "flash_attention.flash_attention:last_query_sees_last_key",
        flash,
        [
            heads(*QKV, causal=True, softmax_scale=0.25),
            heads((1, 4, 4, 3), (1, 2, 2, 3), (1, 2, 2, 3), causal=True),
        ],
        function=result_of("flash_attention"),
        tolerance=2,
        differs="on CPU the first query sees only the first key",
    ),
    Op(
        F + "flash_attn_qkvpacked",
        packed,
        [
            call(data(2, 3, 3, 2, 4, low=-1, high=1), causal=True),
            call(data(1, 3, 4, 2, 4, low=-1, high=1)),
        ],
        function=result_of("flash_attn_qkvpacked"),
        tolerance=2,
        differs="it has no groups of queries on CPU",
    ),
    Op(
        F + "flash_attention.flash_attn_unpadded",
        unpadded,
        [heads(*TOKENS), heads(*TOKENS, causal=True)],
        function=result_of("flash_attn_unpadded"),
        tolerance=2,
        differs=NO_KERNEL,
        bad=[bad(heads(*TOKENS[:5], 2, 4, 0.5), ValueError, "[0, 2]", differs=NO_KERNEL)],
    ),
    Op(
        F + "flash_attn_varlen_qkvpacked",
        varlen_packed,
        [
            call(data(tokens, 4, 2, 3, low=-1, high=1), *[int32(0, 2, 5)] * 2, 3, 3, 0.5, **options)
            for tokens, options in [(6, {"causal": True}), (5, {"varlen_padded": False})]
        ],
        function=result_of("flash_attn_varlen_qkvpacked"),
        tolerance=2,
        differs=NO_KERNEL,
    ),
    Op(
        F + "flashmask_attention",
        flashmask,
        [
            heads(*SQUARE, bounds([2, 2, 4, 4]), causal=True),
            heads(*SQUARE, bounds([1, 2, 4, 4], [3, 3, 4, 4]), causal=True),
            heads(*SQUARE, bounds([2, 2, 4, 4], [0, 0, 2, 2])),
            heads(*SQUARE, bounds([1, 2, 3, 4], [2, 4, 4, 4], [0, 0, 0, 1], [0, 1, 1, 3])),
            heads(*SQUARE, window_size=1),
        ],
        tolerance=2,
        differs=NO_KERNEL,
    ),
    Op(
        F + "sparse_attention",
        sparse,
        [
            heads(*[(1, 2, 3, 4)] * 3, *CSR),
            heads(*[(1, 2, 3, 4)] * 3, *CSR, np.float32([[1, 1, 0]]), np.tri(3, dtype="float32")),
        ],
        tolerance=2,
        differs=NO_KERNEL,
    ),
]

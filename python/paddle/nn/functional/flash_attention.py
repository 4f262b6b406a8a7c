"""Attention under the names and layouts of FlashAttention. All of it runs the one kernel.

Operands are [batch, length, heads, width], or [tokens, heads, width] for sequences that lie end to
end. With `causal`, the last query sees the last key, as decoding with a cache needs.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework import _mode
from paddle.framework.dtype import int64
from paddle.nn.functional._arguments import (
    require_all,
    require_indices,
    require_integers,
    require_probability,
    require_shape,
)
from paddle.nn.functional._dropout import dropout as drop
from paddle.nn.functional._sizes import holds
from paddle.nn.functional.sdpa import attention_operands
from paddle.nn.functional.sdpa import scaled_dot_product_attention as scaled_dot_product_attention
from paddle.tensor._sizes import surely
from paddle.tensor._support import positions, require_rank


@contextlib.contextmanager
def sdp_kernel(
    enable_math: bool = False, enable_flash: bool = True, enable_mem_efficient: bool = True
) -> Iterator[None]:
    """Chooses among kernels that give the same results, of which there is one."""
    yield


def _refuse(op: str, **arguments: Any) -> None:
    for argument, value in arguments.items():
        if value is not None and value is not False:
            raise NotImplementedError(f"{op}: {argument} is not supported")


def _keys_ahead(query: Tensor, key: Tensor) -> Tensor:
    """How far each key is ahead of each query, with the last of both level."""
    rows, columns = query.shape[1], key.shape[1]
    return _C.iota(columns, int64, key) - (_C.iota(rows, int64, key)[:, None] + (columns - rows))


def _attend(
    op: str,
    operands: tuple[Tensor, Tensor, Tensor],
    visible: Tensor | None,
    scale: float | None,
    dropout: float,
    return_softmax: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """A query that sees no key gives zeros."""
    require_probability(op, "dropout", dropout)
    blind = None
    if visible is not None:
        blind = _C.sum(_C.cast(visible, int64), -1, True) == 0
        visible = visible | blind
    query, key, value, mask, factor = attention_operands(*operands, visible, False, scale, True)
    weights = None
    if return_softmax:
        scores = _C.matmul(query, key, False, True) * factor
        weights = drop(_C.softmax(scores if mask is None else scores + mask, -1), dropout)
        weights = weights if blind is None else _C.where(blind, 0, weights)
        result = weights @ value
    else:
        result = _mode.for_both_modes(
            lambda on: _C.attention(query, key, value, mask, factor, float(dropout * on)),
            dropout > 0,
        )
        result = result if blind is None else _C.where(blind, 0, result)
    return _C.contiguous(_C.transpose(result, (0, 2, 1, 3))), weights


def _require_operands(op: str, rank: int, *operands: Tensor) -> None:
    for argument, x in zip(("query", "key", "value"), operands, strict=True):
        require_rank(op, argument, x, rank, rank)


def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
) -> tuple[Tensor, Tensor | None]:
    """The result of attention, and its weights if `return_softmax`."""
    op, operands = "flash_attention", (query, key, value)
    _require_operands(op, 4, *operands)
    _refuse(op, fixed_seed_offset=fixed_seed_offset, rng_name=rng_name or None)
    visible = _keys_ahead(query, key) <= 0 if causal else None
    return _attend(op, operands, visible, softmax_scale, dropout * training, return_softmax)


def _unpack(op: str, qkv: Tensor, rank: int) -> tuple[Tensor, Tensor, Tensor]:
    """Splits [..., groups + 2, heads, width], with the queries of each key's head side by side."""
    require_rank(op, "qkv", qkv, rank, rank)
    if not holds(op, qkv.shape[-3] >= 3):
        raise invalid_argument(op, f"qkv must stack at least 3 operands, but is {list(qkv.shape)}")
    queries = _swap_groups_and_heads(qkv[..., :-2, :, :])
    return _C.flatten(queries, -3, -2), qkv[..., -2, :, :], qkv[..., -1, :, :]


def _swap_groups_and_heads(x: Tensor) -> Tensor:
    return _C.transpose(x, (*range(x.ndim - 3), -2, -3, -1))


def _in_packed_order(result: Tensor, qkv: Tensor) -> Tensor:
    grouped = _C.reshape(result, (*qkv.shape[:-3], qkv.shape[-2], qkv.shape[-3] - 2, qkv.shape[-1]))
    return _C.flatten(_swap_groups_and_heads(grouped), -3, -2)


def flash_attn_qkvpacked(
    qkv: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`flash_attention` of [batch, length, groups + 2, heads, width]: queries, keys and values."""
    result, weights = flash_attention(
        *_unpack("flash_attn_qkvpacked", qkv, 5),
        dropout,
        causal,
        return_softmax,
        fixed_seed_offset=fixed_seed_offset,
        rng_name=rng_name,
        training=training,
    )
    return _in_packed_order(result, qkv), weights


class _Ragged:
    """Sequences within a run of tokens, seen as a padded batch."""

    def __init__(self, op: str, bounds: Tensor, longest: int, padded: bool) -> None:
        require_integers(op, "cu_seqlens", bounds)
        require_rank(op, "cu_seqlens", bounds, 1, 1)
        bounds, longest = _C.cast(bounds, int64), _C.as_size(longest)
        self.op = op
        self.lengths = (bounds[1:] - bounds[:-1])[:, None]
        fitting = (self.lengths >= 0) & (self.lengths <= longest)
        require_all(op, fitting, f"each length must be in [0, {longest}]")
        self.places = _C.iota(longest, int64, bounds)
        self.real = self.places < self.lengths
        starts = positions(self.lengths, 0) * longest if padded else bounds[:-1, None]
        self.tokens = _C.where(self.real, starts + self.places, 0)

    def spread(self, x: Tensor) -> Tensor:
        return _C.where(self.real[..., None, None], _C.take(x, [self.tokens], 0, self.op), 0)

    def collect(self, x: Tensor, count: int) -> Tensor:
        blank = _C.full((count, *x.shape[2:]), 0, x.dtype, x)
        values = _C.where(self.real[..., None, None], x, 0)
        return _C.put(blank, values, [self.tokens], 0, True, self.op)


def _attend_ragged(
    operands: tuple[Tensor, Tensor, Tensor],
    queries: _Ragged,
    keys: _Ragged,
    scale: float,
    dropout: float,
    causal: bool,
    return_softmax: bool,
) -> tuple[Tensor, Tensor | None]:
    query, key, value = operands
    visible = keys.real[:, None, None]
    if causal:
        reach = queries.places + (keys.lengths - queries.lengths)
        visible = visible & (keys.places <= reach[:, None, :, None])
    batch = queries.spread(query), keys.spread(key), keys.spread(value)
    result, weights = _attend(queries.op, batch, visible, scale, dropout, return_softmax)
    return queries.collect(result, query.shape[0]), weights


def flash_attn_unpadded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`flash_attention` within sequences that lie end to end, between the offsets `cu_seqlens`."""
    op, operands = "flash_attn_unpadded", (query, key, value)
    _require_operands(op, 3, *operands)
    _refuse(op, fixed_seed_offset=fixed_seed_offset, rng_name=rng_name or None)
    queries = _Ragged(op, cu_seqlens_q, max_seqlen_q, False)
    keys = _Ragged(op, cu_seqlens_k, max_seqlen_k, False)
    return _attend_ragged(
        operands, queries, keys, scale, dropout * training, causal, return_softmax
    )


def flash_attn_varlen_qkvpacked(
    qkv: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    varlen_padded: bool = True,
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`flash_attn_unpadded` of [tokens, groups + 2, heads, width].

    With `varlen_padded`, each sequence takes up `max_seqlen` tokens whatever its length.
    """
    op = "flash_attn_varlen_qkvpacked"
    _refuse(op, fixed_seed_offset=fixed_seed_offset, rng_name=rng_name or None)
    queries = _Ragged(op, cu_seqlens_q, max_seqlen_q, varlen_padded)
    keys = _Ragged(op, cu_seqlens_k, max_seqlen_k, varlen_padded)
    result, weights = _attend_ragged(
        _unpack(op, qkv, 4), queries, keys, scale, dropout * training, causal, return_softmax
    )
    return _in_packed_order(result, qkv), weights


def _hidden_rows(op: str, bounds: Tensor, query: Tensor, causal: bool) -> Tensor:
    require_integers(op, "startend_row_indices", bounds)
    require_rank(op, "startend_row_indices", bounds, 4, 4)
    heads, own = query.shape[2], bounds.shape[1]
    if surely(own == 0) or not holds(op, heads % own == 0):
        raise invalid_argument(op, f"the mask's {own} heads must divide the {heads} of query")
    if not surely(own == 1):
        bounds = _C.take(bounds, [_C.iota(heads, int64, bounds) // (heads // own)], 1, op)
    row = _C.iota(query.shape[1], int64, query)[:, None]
    past = [row >= bound[:, :, None] for bound in _C.unbind(_C.cast(bounds, int64), 3)]
    match causal, past:
        case True, [start]:
            return start
        case True, [start, end]:
            return start & ~end
        case False, [start, upper_end]:
            return start | ~upper_end
        case False, [start, end, upper_start, upper_end]:
            return (start & ~end) | (upper_start & ~upper_end)
    raise invalid_argument(op, f"causal={causal} does not go with {len(past)} bounds for each key")


def flashmask_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    startend_row_indices: Tensor | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: int | tuple[int, int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
    block_mask: Tensor | None = None,
) -> Tensor:
    """Attention in which each key is hidden from ranges of queries (Wang et al., 2024).

    `startend_row_indices` is [batch, heads or 1, keys, bounds]. With `causal`, the bounds are a
    start, or a start and an end. Without it they are the start of a range to the last query and the
    end of one from the first, or the starts and ends of two ranges. `window_size` instead limits
    how far behind and ahead a query sees.
    """
    op, operands = "flashmask_attention", (query, key, value)
    _require_operands(op, 4, *operands)
    _refuse(
        op,
        return_softmax_lse=return_softmax_lse,
        return_seed_offset=return_seed_offset,
        fixed_seed_offset=fixed_seed_offset,
        rng_name=rng_name or None,
        block_mask=block_mask,
    )
    ahead = _keys_ahead(query, key)
    limits = [ahead <= 0] if causal else []
    if window_size is not None:
        if startend_row_indices is not None:
            raise invalid_argument(op, "got both window_size and startend_row_indices")
        back, forth = (window_size, window_size) if isinstance(window_size, int) else window_size
        limits.append((ahead >= -back) & (ahead <= forth))
    if startend_row_indices is not None:
        limits.append(~_hidden_rows(op, startend_row_indices, query, bool(causal)))
    visible = functools.reduce(_C.logical_and, limits) if limits else None
    return _attend(op, operands, visible, softmax_scale, dropout * training)[0]


def sparse_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_csr_offset: Tensor,
    sparse_csr_columns: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Attention over [batch, heads, length, width], between the pairs that CSR patterns list.

    A zero in `key_padding_mask`, [batch, keys], or in `attn_mask`, [queries, keys], hides a pair.
    It costs as much as dense attention.
    """
    op = "sparse_attention"
    _require_operands(op, 4, query, key, value)
    batch, heads, length, _ = query.shape
    require_shape(op, "sparse_csr_offset", sparse_csr_offset, [batch, heads, length + 1])
    require_rank(op, "sparse_csr_columns", sparse_csr_columns, 3, 3)
    count, keys = sparse_csr_columns.shape[2], key.shape[2]
    require_indices(op, "sparse_csr_offset", sparse_csr_offset, count + 1)
    require_indices(op, "sparse_csr_columns", sparse_csr_columns, keys)

    def tally(indices: Tensor, size: int) -> Tensor:
        ones = _C.full(indices.shape, 1, int64, query)
        return _C.put_along_axis(
            _C.full((batch, heads, size), 0, int64, query), indices, ones, 2, True
        )

    # Entries after the last offset fall into a spare row.
    rows = _C.cumsum(tally(sparse_csr_offset[..., 1:], count + 1), 2)[..., :-1]
    pairs = tally(rows * keys + _C.cast(sparse_csr_columns, int64), (length + 1) * keys)
    visible = _C.reshape(pairs, (batch, heads, length + 1, keys))[:, :, :-1] > 0
    if key_padding_mask is not None:
        require_shape(op, "key_padding_mask", key_padding_mask, [batch, keys])
        visible = visible & (key_padding_mask != 0)[:, None, None]
    if attn_mask is not None:
        require_shape(op, "attn_mask", attn_mask, [length, keys])
        visible = visible & (attn_mask != 0)
    query, key, value = (_C.transpose(x, (0, 2, 1, 3)) for x in (query, key, value))
    result, _ = _attend(op, (query, key, value), visible, None, 0.0)
    return _C.contiguous(_C.transpose(result, (0, 2, 1, 3)))

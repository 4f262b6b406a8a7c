"""Scaled dot-product attention."""

from __future__ import annotations

import math

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework import _mode
from paddle.framework.dtype import DataType, int64
from paddle.nn.functional._arguments import require_probability
from paddle.nn.functional._sizes import holds
from paddle.tensor._sizes import larger, surely
from paddle.tensor._support import require_tensor

_OP = "scaled_dot_product_attention"


def _swap_length_and_heads(x: Tensor) -> Tensor:
    return _C.transpose(x, (0, 2, 1, 3) if x.ndim == 4 else (1, 0, 2))


def _share_heads(x: Tensor, heads: int, enable_gqa: bool) -> Tensor:
    """Repeats each head of a key or a value for its group of query heads."""
    own = x.shape[-3]
    if surely(own == heads):
        return x
    if not (holds(_OP, own > 0) and holds(_OP, heads % own == 0 if enable_gqa else heads == own)):
        need = "a multiple of" if enable_gqa else "equal to"
        raise AssertionError(
            f"{_OP}: the {heads} heads of query must be {need} the {own} of key and value"
        )
    return _C.take(x, [_C.iota(heads, int64, x) // (heads // own)], x.ndim - 3, _OP)


def _additive_mask(
    mask: Tensor | None, is_causal: bool, query: Tensor, key: Tensor
) -> Tensor | None:
    zero = _C.full((), 0, query.dtype, query)
    if mask is not None:
        require_tensor(_OP, "attn_mask", mask)
        if mask.dtype is DataType.BOOL:
            mask = _C.where(mask, zero, -math.inf)
        mask = _C.cast(mask, query.dtype)
    if is_causal:
        visible = _C.iota(key.shape[-2], int64, query) <= _C.unsqueeze(
            _C.iota(query.shape[-2], int64, query), 1
        )
        mask = _C.where(visible, zero if mask is None else mask, -math.inf)
    return mask


def attention_operands(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None, float]:
    """The query, key and value with their heads first, the additive mask and the scale."""
    heads, width = query.shape[-2:]
    query = _swap_length_and_heads(query)
    key = _share_heads(_swap_length_and_heads(key), heads, enable_gqa)
    value = _share_heads(_swap_length_and_heads(value), heads, enable_gqa)
    factor = larger(width, 1) ** -0.5 if scale is None else scale
    if isinstance(factor, Tensor):
        query, factor = query * factor, 1.0
    return query, key, value, _additive_mask(mask, is_causal, query, key), factor


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Tensor:
    """softmax(query @ key.T * scale + attn_mask) @ value, over [batch, length, heads, width].

    The batch axis is optional. `attn_mask` broadcasts to [batch, heads, queries, keys], and a
    boolean one is true where attention is allowed. `scale` is 1 / sqrt(width) by default.
    Every `backend` runs the same kernel.
    """
    for argument, x in ("query", query), ("key", key), ("value", value):
        require_tensor(_OP, argument, x)
    if query.ndim not in (3, 4) or not query.ndim == key.ndim == value.ndim:
        raise invalid_argument(
            _OP,
            "query, key and value must all be 3-D or all 4-D, but are "
            f"{list(query.shape)}, {list(key.shape)} and {list(value.shape)}",
        )
    require_probability(_OP, "dropout_p", dropout_p)
    operands = attention_operands(query, key, value, attn_mask, is_causal, scale, enable_gqa)
    result = _mode.for_both_modes(
        lambda on: _C.attention(*operands, dropout_p if on else 0.0), training and dropout_p > 0
    )
    return _C.contiguous(_swap_length_and_heads(result))

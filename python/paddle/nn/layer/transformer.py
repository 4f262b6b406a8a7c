"""Multi-head attention and the Transformer of Vaswani et al. (2017).

Sequences are [batch, length, width]. A mask broadcasts to [batch, heads, queries, keys]: a float
one is added to the scores, and a bool or integer one is false where attention is forbidden.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from paddle import _C
from paddle._C import Tensor
from paddle._errors import check_count
from paddle.framework import _mode
from paddle.framework.dtype import FLOATS, float16, get_default_dtype, to_dtype
from paddle.framework.param_attr import ParamAttrLike
from paddle.nn import functional as F
from paddle.nn.layer.common import Dropout, Linear
from paddle.nn.layer.container import LayerList
from paddle.nn.layer.layers import Layer
from paddle.nn.layer.norm import LayerNorm

_SWAP_HEADS_AND_LENGTH = (0, 2, 1, 3)


def _convert_attention_mask(attn_mask: Tensor | None, dtype: Any) -> Tensor | None:
    """The mask as a term to add to scores of `dtype`."""
    if attn_mask is None:
        return None
    term = _C.cast(attn_mask, dtype)
    if attn_mask.dtype in FLOATS:
        return term
    # Finite, so that a row that is all masked does not give NaN.
    penalty = 1e4 if to_dtype(dtype) is float16 else 1e9
    return (term - 1) * penalty


def _convert_param_attr_to_list(param_attr: ParamAttrLike, n: int) -> list[ParamAttrLike]:
    """An attribute for each of `n` blocks, from one for all or from a list."""
    if not isinstance(param_attr, list | tuple):
        return [param_attr] * n
    if len(param_attr) != n:
        raise AssertionError(
            f"Transformer: expected {n} parameter attributes, but got {len(param_attr)}"
        )
    return list(param_attr)


def _require_positive(layer: Layer, **sizes: int) -> None:
    for argument, size in sizes.items():
        if size <= 0:
            raise AssertionError(
                f"{type(layer).__name__}: {argument} must be positive, but got {size}"
            )


class MultiHeadAttention(Layer):
    """Scaled dot-product attention in `num_heads` subspaces.

    For decoding step by step, a `Cache` holds the keys and values so far and grows with each
    call, while a `StaticCache` holds fixed ones. Both are [batch, heads, length, head_dim].
    """

    class Cache(NamedTuple):
        k: Tensor
        v: Tensor

    class StaticCache(NamedTuple):
        k: Tensor
        v: Tensor

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
    ) -> None:
        super().__init__()
        _require_positive(self, embed_dim=embed_dim, num_heads=num_heads)
        if embed_dim % num_heads:
            raise AssertionError(
                f"MultiHeadAttention: num_heads={num_heads} must divide embed_dim={embed_dim}"
            )
        self.embed_dim = embed_dim
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.num_heads = num_heads
        self.head_dim = embed_dim // num_heads
        self.dropout = dropout
        self.need_weights = need_weights
        self.q_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)
        self.k_proj = Linear(self.kdim, embed_dim, weight_attr, bias_attr)
        self.v_proj = Linear(self.vdim, embed_dim, weight_attr, bias_attr)
        self.out_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)

    def _split_heads(self, x: Tensor) -> Tensor:
        heads = _C.reshape(x, (0, 0, self.num_heads, self.head_dim))
        return _C.transpose(heads, _SWAP_HEADS_AND_LENGTH)

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """The projected keys and values, split into heads."""
        return self._split_heads(self.k_proj(key)), self._split_heads(self.v_proj(value))

    def _prepare_qkv(
        self, query: Tensor, key: Tensor, value: Tensor, cache: Any = None
    ) -> tuple[Any, ...]:
        q = self._split_heads(self.q_proj(query))
        k, v = cache if isinstance(cache, self.StaticCache) else self.compute_kv(key, value)
        if isinstance(cache, self.Cache):
            cache = k, v = self.Cache(_C.concat([cache.k, k], 2), _C.concat([cache.v, v], 2))
        return (q, k, v) if cache is None else (q, k, v, cache)

    def gen_cache(self, key: Tensor, value: Tensor | None = None, type: Any = Cache) -> Any:
        """A StaticCache of the projected inputs, or a Cache: empty, or of `key` and `value`."""
        if type is self.StaticCache:
            return self.StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is not None:
            return self.Cache(key, value)
        shape = [key.shape[0], self.num_heads, 0, self.head_dim]
        return self.Cache(_C.full(shape, 0, key.dtype, key), _C.full(shape, 0, key.dtype, key))

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """The output, followed by the weights if `need_weights`, and the new cache if given one."""
        key = query if key is None else key
        value = query if value is None else value
        q, k, v, *extras = self._prepare_qkv(query, key, value, cache)
        mask = _convert_attention_mask(attn_mask, q.dtype)
        scale = self.head_dim**-0.5
        if self.need_weights:
            scores = _C.matmul(q * scale, k, False, True)
            weights = _C.softmax(scores if mask is None else scores + mask, -1)
            weights = F.dropout(weights, self.dropout, training=self.training)
            heads = weights @ v
            extras.insert(0, weights)
        else:
            heads = _mode.for_both_modes(
                lambda on: _C.attention(q, k, v, mask, scale, self.dropout if on else 0.0),
                self.training and self.dropout > 0,
            )
        output = self.out_proj(_C.flatten(_C.transpose(heads, _SWAP_HEADS_AND_LENGTH), 2, 3))
        return (output, *extras) if extras else output


class _TransformerLayer(Layer):
    """Attention blocks and then a feed-forward block, each with dropout, a residual and a norm.

    `weight_attr` and `bias_attr` may be lists, with an entry for each block.
    """

    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        # A stack builds its other layers from these arguments.
        config = {key: value for key, value in locals().items() if key not in ("self", "__class__")}
        super().__init__()
        _require_positive(self, d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        self._config = config
        self.normalize_before = normalize_before
        self.activation = getattr(F, activation)

        blocks = len(self._attentions) + 1
        weight_attrs = _convert_param_attr_to_list(weight_attr, blocks)
        bias_attrs = _convert_param_attr_to_list(bias_attr, blocks)
        attn_dropout = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._attentions, weight_attrs, bias_attrs, strict=False):
            attention = MultiHeadAttention(
                d_model, nhead, attn_dropout, weight_attr=weight, bias_attr=bias
            )
            self.add_sublayer(name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, weight_attrs[-1], bias_attrs[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weight_attrs[-1], bias_attrs[-1])
        for block in range(1, blocks + 1):
            self.add_sublayer(f"norm{block}", LayerNorm(d_model, layer_norm_eps))
        for block in range(1, blocks + 1):
            self.add_sublayer(f"dropout{block}", Dropout(dropout))

    def _attend(
        self,
        attention: Layer,
        norm: Layer,
        dropout: Layer,
        x: Tensor,
        memory: Tensor | None,
        mask: Tensor | None,
        cache: Any,
    ) -> tuple[Tensor, Any]:
        query = norm(x) if self.normalize_before else x
        source = query if memory is None else memory
        if cache is None:
            update = attention(query, source, source, mask)
        else:
            update, cache = attention(query, source, source, mask, cache)
        x = x + dropout(update)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, norm: Layer, dropout: Layer, x: Tensor) -> Tensor:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        x = x + dropout(self.linear2(self.dropout(hidden)))
        return x if self.normalize_before else norm(x)


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention and a feed-forward network, each with a residual and a layer norm."""

    _attentions = ("self_attn",)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        x, cache = self._attend(
            self.self_attn, self.norm1, self.dropout1, src, None, src_mask, cache
        )
        x = self._feed_forward(self.norm2, self.dropout2, x)
        return x if cache is None else (x, cache)

    def gen_cache(self, src: Tensor) -> Any:
        """An empty cache for the self-attention."""
        return self.self_attn.gen_cache(src, type=self.self_attn.Cache)


class TransformerDecoderLayer(_TransformerLayer):
    """Self-attention, attention to the memory, and a feed-forward network."""

    _attentions = ("self_attn", "cross_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        past, fixed = (None, None) if cache is None else cache
        x, past = self._attend(self.self_attn, self.norm1, self.dropout1, tgt, None, tgt_mask, past)
        x, fixed = self._attend(
            self.cross_attn, self.norm2, self.dropout2, x, memory, memory_mask, fixed
        )
        x = self._feed_forward(self.norm3, self.dropout3, x)
        return x if cache is None else (x, (past, fixed))

    def gen_cache(self, memory: Tensor) -> tuple[Any, Any]:
        """An empty Cache for self-attention, and a StaticCache of `memory`."""
        return (
            self.self_attn.gen_cache(memory, type=self.self_attn.Cache),
            self.cross_attn.gen_cache(memory, memory, type=self.cross_attn.StaticCache),
        )


class _TransformerStack(Layer):
    """`first`, then layers that are built like it but initialised afresh, then `norm`."""

    def __init__(self, first: Layer, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        check_count(type(self).__name__, "num_layers", num_layers)
        self.layers = LayerList(
            type(first)(**first._config) if index else first for index in range(num_layers)
        )
        self.num_layers = num_layers
        self.norm = norm

    def _run(
        self, x: Tensor, cache: Sequence[Any] | None, *context: Any, **masks: Tensor | None
    ) -> Any:
        terms = {key: _convert_attention_mask(mask, x.dtype) for key, mask in masks.items()}
        new_cache = []
        for index, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *context, **terms)
            else:
                x, entry = layer(x, *context, **terms, cache=cache[index])
                new_cache.append(entry)
        if self.norm is not None:
            x = self.norm(x)
        return x if cache is None else (x, new_cache)


class TransformerEncoder(_TransformerStack):
    """`num_layers` layers like `encoder_layer` in a row, and then `norm`."""

    def __init__(self, encoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        return self._run(src, cache, src_mask=src_mask)

    def gen_cache(self, src: Tensor) -> list[Any]:
        """An empty cache for each layer."""
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_TransformerStack):
    """`num_layers` layers like `decoder_layer` in a row, and then `norm`."""

    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        return self._run(tgt, cache, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def gen_cache(self, memory: Tensor, do_zip: bool = False) -> list[Any]:
        """A pair of caches for each layer or, with `do_zip`, a pair of tuples over the layers."""
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches, strict=True)) if do_zip else caches


def _encoder_and_decoder_attrs(attr: ParamAttrLike) -> tuple[ParamAttrLike, ParamAttrLike]:
    """A list is [all blocks], [attention, feed-forward] or [self, cross, feed-forward]."""
    if not isinstance(attr, list | tuple):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise ValueError(f"Transformer: expected 1 to 3 parameter attributes, but got {len(attr)}")
    cross = attr[1] if len(attr) == 3 else attr[0]
    return [attr[0], attr[-1]], [attr[0], cross, attr[-1]]


class Transformer(Layer):
    """A `TransformerEncoder`, and a `TransformerDecoder` that attends to its output."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        _require_positive(self, d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        dropouts = attn_dropout, act_dropout
        shared = d_model, nhead, dim_feedforward, dropout, activation, *dropouts, normalize_before
        encoder_weight, decoder_weight = _encoder_and_decoder_attrs(weight_attr)
        encoder_bias, decoder_bias = _encoder_and_decoder_attrs(bias_attr)
        layer: Layer
        if custom_encoder is None:
            layer = TransformerEncoderLayer(*shared, encoder_weight, encoder_bias)
            custom_encoder = TransformerEncoder(layer, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            layer = TransformerDecoderLayer(*shared, decoder_weight, decoder_bias)
            custom_decoder = TransformerDecoder(layer, num_decoder_layers, LayerNorm(d_model))
        self.encoder = custom_encoder
        self.decoder = custom_decoder
        self.d_model = d_model
        self.nhead = nhead

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
    ) -> Tensor:
        memory = self.encoder(src, src_mask=_convert_attention_mask(src_mask, src.dtype))
        return self.decoder(
            tgt,
            memory,
            tgt_mask=_convert_attention_mask(tgt_mask, tgt.dtype),
            memory_mask=_convert_attention_mask(memory_mask, memory.dtype),
        )

    def generate_square_subsequent_mask(self, length: int | Tensor) -> Tensor:
        """The causal mask: minus infinity above the diagonal, and zero elsewhere."""
        position = _C.iota(_C.as_size(length), "int64")
        visible = position <= _C.unsqueeze(position, 1)
        return _C.where(visible, _C.full([], 0, get_default_dtype()), -math.inf)

"""Which ops run in the half type and which in float32, by the names of the core."""

import functools
import warnings
from collections.abc import Iterable

from paddle import _C
from paddle._errors import wrong_type

Names = tuple[str, ...]


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LOW = _names("matmul conv attention")
# These overflow in float16, or lose too many digits.
_HIGH = _names(
    """exp expm1 log log2 log10 pow square reciprocal rsqrt tan sinh cosh asin acos atanh erfinv
    softplus tanhshrink huber bce bce_with_logits kl_div squared_error sum mean prod cumsum softmax
    cross_entropy layer_norm"""
)
_ELEMENTWISE = frozenset(name for name in dir(_C) if hasattr(_C, f"{name}_"))
_COMPUTING = (
    _LOW
    | _HIGH
    | _ELEMENTWISE
    | _names("max min batch_norm max_pool avg_pool dropout lstm recurrence take put concat")
)

# For the ops of the core on the left, the names of PaddlePaddle's kernels that are made of them.
_SPELLINGS = {
    "matmul": "matmul_v2 mul bmm einsum linear linear_v2 fc fused_gemm_epilogue fused_feedforward",
    "attention": "flash_attn fused_attention scaled_dot_product_attention",
    "conv": "conv2d conv3d depthwise_conv2d conv2d_transpose conv3d_transpose",
    "max_pool": "max_pool2d_with_index max_pool3d_with_index",
    "max_pool avg_pool": "pool2d pool3d",
    "softmax": "log_softmax softmin",
    "cross_entropy": """softmax_with_cross_entropy cross_entropy_with_softmax cross_entropy2
        c_softmax_with_cross_entropy nll_loss margin_cross_entropy""",
    "batch_norm": "sync_batch_norm",
    "layer_norm": "group_norm instance_norm",
    "take": "embedding lookup_table lookup_table_v2 gather gather_nd index_select",
    "put": "scatter scatter_nd_add",
    "sum square pow": "pnorm p_norm frobenius_norm dist renorm",
    "bce_with_logits": "sigmoid_cross_entropy_with_logits",
    "bce": "bce_loss log_loss",
    "huber": "huber_loss",
    "kl_div": "kldiv_loss",
    "gelu gelu_tanh": "gelu",
    "tanhshrink": "tanh_shrink",
    "hardswish": "hard_swish",
    "hardsigmoid": "hard_sigmoid",
    "silu": "swish",
    "lstm recurrence": "rnn",
    "add": "elementwise_add",
    "subtract": "elementwise_sub",
    "multiply": "elementwise_mul",
    "divide": "elementwise_div",
    "pow": "elementwise_pow",
    "maximum": "elementwise_max",
    "minimum": "elementwise_min",
    **{name: f"reduce_{name}" for name in ("sum", "mean", "prod", "max", "min")},
    # Views keep the dtype of what they look at.
    "": """reshape reshape2 transpose transpose2 flatten flatten_contiguous_range squeeze squeeze2
        unsqueeze unsqueeze2 slice split expand expand_v2 cast""",
}
_OURS = {name: frozenset({name}) for name in _COMPUTING} | {
    theirs: _names(ours) for ours, listing in _SPELLINGS.items() for theirs in listing.split()
}


def op_names(op: str, argument: str, names: Iterable[str] | None) -> Names:
    if isinstance(names, str):
        raise wrong_type(op, argument, "a collection of op names", names)
    return tuple(sorted(names or ()))


def _translated(names: Names) -> frozenset[str]:
    if unknown := sorted(set(names) - _OURS.keys()):
        warnings.warn(
            f"auto_cast: {unknown} are not single ops here, so the lists that name them have no "
            "effect; put such a call under auto_cast(False) and cast its inputs",
            stacklevel=4,
        )
    return frozenset(ours for name in names for ours in _OURS.get(name, ()))


@functools.lru_cache(maxsize=64)
def low_and_high(level: str, white: Names, black: Names) -> tuple[Names, Names]:
    """The two lists of a level. An op that both custom lists reach stays in float32."""
    if both := set(white) & set(black):
        raise ValueError(f"auto_cast: {sorted(both)} are in both the white and the black list")
    kept_wide = _translated(black)
    low = (_LOW | _translated(white)) - kept_wide
    high = {"O1": _HIGH, "O2": frozenset[str](), "OD": _COMPUTING}[level]
    return tuple(sorted(low)), tuple(sorted((high | kept_wide) - low))

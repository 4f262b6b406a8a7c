"""The operators of Paddle 1 and 2, in the terms of Paddle 3."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from paddle.jit.upstream.graph import Operator, Slot, Variable, variables
from paddle.jit.upstream.translate import RULES

# old names: new name | operands -> results | old attribute=new attribute
#
# Whatever is left out stays as it is, or is "X Y -> Out", and so is an operator that is not listed.
# A slot with * is a list, "A/B" takes the first that is present, and "-" is none. An operand that
# is absent falls back on the attribute of its name. Slots in brackets do not change the result.
_TABLE = """
addmm: | Input X Y -> Out | Alpha=alpha Beta=beta
affine_channel: | X Scale Bias -> Out
affine_grid: | Theta OutputShape -> Output
anchor_generator: | Input -> Anchors Variances
arg_max: argmax
arg_min: argmin
argsort: | X -> Out Indices
assert: | Cond Data* ->
atan2: | X1 X2 -> Out
batch_norm sync_batch_norm: batch_norm | X Mean Variance Scale Bias [MomentumTensor] -> Y
bicubic_interp bilinear_interp: interp_v1 | X OutSize SizeTensor* Scale -> Out
linear_interp nearest_interp trilinear_interp: interp_v1 | X OutSize SizeTensor* Scale -> Out
bicubic_interp_v2 bilinear_interp_v2: bilinear_interp | X OutSize SizeTensor* Scale -> Out
linear_interp_v2 trilinear_interp_v2: bilinear_interp | X OutSize SizeTensor* Scale -> Out
nearest_interp_v2: nearest_interp | X OutSize SizeTensor* Scale -> Out
bilinear_tensor_product: bilinear | X Y Weight Bias -> Out
bincount: | X Weights -> Out
box_coder: | PriorBox PriorBoxVar TargetBox -> OutputBox
brelu: hardtanh
broadcast_tensors meshgrid: | X* -> Out*
cast: | | out_dtype=dtype
clip: | X Min Max -> Out
concat: | X* AxisTensor -> Out
conv2d conv3d depthwise_conv2d: conv2d | Input Filter Bias -> Output
conv2d_transpose depthwise_conv2d_transpose: conv2d_transpose | Input Filter - Bias -> Output
conv3d_transpose: | Input Filter -> Output
crop: | X - Offsets -> Out
crop_tensor: crop | X Shape/ShapeTensor* Offsets/OffsetsTensor* -> Out
cross: | | dim=axis
cummax cummin: | x -> out indices
deformable_conv deformable_conv_v1: deformable_conv | Input Offset Filter Mask -> Output
dequantize_linear quantize_linear: | X Scale ZeroPoint [InAccum] [InState] -> Y
diag_v2: diag
determinant: det | Input -> Out
diag_embed diagonal: | Input -> Out
distribute_fpn_proposals: | FpnRois RoisNum -> MultiFpnRois* MultiLevelRoIsNum* RestoreIndex
dropout: | X [Seed] -> Out | dropout_prob=p dropout_implementation=mode
einsum: | Operands* -> Out
elementwise_add: add
elementwise_div: divide
elementwise_floordiv: floor_divide
elementwise_fmax: fmax
elementwise_fmin: fmin
elementwise_heaviside: heaviside
elementwise_max: maximum
elementwise_min: minimum
elementwise_mod: remainder
elementwise_mul: multiply
elementwise_sub: subtract
empty: | ShapeTensor/ShapeTensorList* -> Out
expand: tile | X ExpandTimes/expand_times_tensor* -> Out | expand_times=repeat_times
expand_as: tile_as | X target_tensor -> Out
expand_as_v2: expand_as
expand_v2: expand | X Shape/expand_shapes_tensor* -> Out
fake_channel_wise_dequantize_max_abs: | X Scales* -> Out
fake_dequantize_max_abs: | X Scale -> Out
fake_quantize_abs_max: | X -> Out OutScale
fake_quantize_moving_average_abs_max fake_quantize_range_abs_max:
    | X InScale [InAccum] [InState] [Iter] -> Out OutScale
fake_quantize_dequantize_moving_average_abs_max: | X InScale [InAccum] [InState] -> Out
fc: | Input W Bias -> Out
fill_any_like: full_like
fill_constant: full | ValueTensor ShapeTensor/ShapeTensorList* -> Out
fill_constant_batch_size_like: full_batch_size_like | Input -> Out
fill_zeros_like: full_like
flatten flatten2: flatten_to_matrix
flatten_contiguous_range: flatten
flip: | | dims=axis
fold: | X -> Y
frobenius_norm: | | dim=axis keep_dim=keepdim
gather: | X Index Axis -> Out
gather_nd index_sample: | X Index -> Out
gather_tree: | Ids Parents -> Out
gaussian_random: gaussian | ShapeTensor/ShapeTensorList* -> Out
generate_proposals_v2: generate_proposals | Scores BboxDeltas ImShape Anchors Variances
    -> RpnRois RpnRoiProbs RpnRoisNum | pre_nms_topN=pre_nms_top_n post_nms_topN=post_nms_top_n
grid_sampler: grid_sample | X Grid -> Output
group_norm instance_norm layer_norm: | X Scale Bias -> Y
hard_shrink: hardshrink
hard_sigmoid: hardsigmoid
hard_swish: hardswish
index_add: | X Index AddValue -> Out
index_put: | x indices* value -> out
index_select: | X Index -> Out | dim=axis
inverse: | Input -> Output
allclose isclose: | Input Other Rtol Atol -> Out
isfinite: all_finite
isfinite_v2: isfinite
isinf: any_infinite
isinf_v2: isinf
isnan: any_nan
isnan_v2: isnan
kthvalue mode: | X -> Out Indices
leaky_relu: | | alpha=negative_slope
lerp: | X Y Weight -> Out
linspace: | Start Stop Num -> Out
lod_array_length: array_length
lookup_table: embedding_v1 | Ids W -> Out
lookup_table_v2: embedding | Ids W -> Out
masked_select: | X Mask -> Y
matmul: | | transpose_X=transpose_x transpose_Y=transpose_y
matmul_v2: matmul | | trans_x=transpose_x trans_y=transpose_y
matrix_nms: | BBoxes Scores -> Out Index RoisNum
max_pool2d_with_index max_pool3d_with_index: | X -> Out Mask | ksize=kernel_size
moving_average_abs_max_scale: assign | X [InAccum] [InState] -> Out
multiclass_nms multiclass_nms2 multiclass_nms3: multiclass_nms3 | BBoxes Scores RoisNum
    -> Out Index NmsRoisNum
multi_dot: | X* -> Out
multiplex: | X* Ids -> Out
mv: | X Vec -> Out
nms: | Boxes -> KeepBoxesIdxs | iou_threshold=threshold
norm: | X -> Out Norm
one_hot: one_hot_v1 | X depth_tensor -> Out | depth=num_classes
one_hot_v2: one_hot | X depth_tensor -> Out | depth=num_classes
pad2d: | X Paddings -> Out
pad3d: | X Paddings -> Out | value=pad_value
pool2d pool3d: | | ksize=kernel_size
pow: | X FactorTensor -> Out | factor=y
prelu: | X Alpha -> Out
print: assign | In -> Out
prior_box: | Input Image -> Boxes Variances
put_along_axis: | Input Index Value -> Result | Axis=axis Reduce=reduce Include_self=include_self
randint: | ShapeTensor/ShapeTensorList* -> Out
range: arange | Start End Step -> Out
read_from_array: array_read | X I [X_W] -> Out
reduce_all: all | | dim=axis keep_dim=keepdim
reduce_amax: amax | | dim=axis keep_dim=keepdim
reduce_amin: amin | | dim=axis keep_dim=keepdim
reduce_any: any | | dim=axis keep_dim=keepdim
reduce_max: max | | dim=axis keep_dim=keepdim
reduce_mean: mean | | dim=axis keep_dim=keepdim
reduce_min: min | | dim=axis keep_dim=keepdim
reduce_prod: prod | | dim=axis keep_dim=keepdim
reduce_sum: sum | | dim=axis keep_dim=keepdim out_dtype=dtype
repeat_interleave: | X RepeatsTensor -> Out | Repeats=repeats dim=axis
reshape reshape2: reshape | X ShapeTensor*/Shape -> Out
reverse: flip
rnn: | Input PreState* WeightList* SequenceLength -> Out - State*
roi_align roi_pool: | X ROIs RoisNum -> Out
roll: | X ShiftsTensor -> Out | dims=axis
scale: | X ScaleTensor -> Out
scatter: | X Ids Updates -> Out
scatter_nd_add: | X Index Updates -> Out
searchsorted: | SortedSequence Values -> Out
sequence_mask: | X MaxLenTensor -> Y
set_value: set_value_with_tensor
    | Input ValueTensor StartsTensorList* EndsTensorList* StepsTensorList* -> Out
shape: | Input -> Out
shuffle_channel: channel_shuffle | | group=groups
size: numel | Input -> Out
slice: | Input StartsTensor/StartsTensorList* EndsTensor/EndsTensorList* -> Out
softshrink: | | lambda=threshold
spectral_norm: | Weight U V -> Out
split: | X SectionsTensorList* AxisTensor -> Out*
squeeze squeeze2: squeeze | | axes=axis
stack: | X* -> Y
strided_slice: | Input StartsTensor/StartsTensorList* EndsTensor/EndsTensorList*
    StridesTensor/StridesTensorList* -> Out
sum: add_n | X* -> Out
take_along_axis: | Input Index -> Result | Axis=axis
tensor_array_to_tensor: array_to_tensor | X -> Out OutIndex
tile: | X RepeatTimes/repeat_times_tensor* -> Out
top_k top_k_v2: topk | X K -> Out Indices
trace: | Input -> Out | dim1=axis1 dim2=axis2
transpose transpose2: transpose | | axis=perm
unbind: | X -> Out*
unfold: | X -> Y
uniform_random: uniform | ShapeTensor/ShapeTensorList* -> Out
unique: | X -> Out Indices Index Counts
unique_consecutive: | X -> Out Index Counts
unpool: | X Indices -> Out | paddings=padding
unsqueeze unsqueeze2: unsqueeze | X AxesTensor/AxesTensorList* -> Out | axes=axis
unstack: | X -> Y*
where: | Condition X Y -> Out
where_index: nonzero | Condition -> Out
write_to_array: array_write | Out X I -> Out
yolo_box: | X ImgSize -> Boxes Scores
"""
_TYPED_VALUES = [f"{kind}_values" for kind in ("bool", "int32", "int64", "fp16", "fp32", "fp64")]
# Attributes that no rule takes, and that change the result unless they have these values. All but
# the last come from PaddlePaddle's own fusions.
_NEUTRAL: dict[str, Any] = {
    **dict.fromkeys(("fuse_relu", "fuse_brelu", "fuse_with_relu", "padding_weights"), False),
    **dict.fromkeys(("fuse_residual_connection", "fuse_relu_before_depthwise_conv"), False),
    **{f"fused_{move}_{x}": [] for move in ("reshape", "transpose") for x in ("X", "Y", "Out")},
    "fuse_activation": "",
    "fused_output_scale": 1,
    "head_number": 1,
    "diag_num": 0,
}
# What rounded a quotient of integers towards zero until a release, and the rule that does so.
_TRUNCATING = {
    "elementwise_floordiv": (2_005_000, "divide"),
    "elementwise_mod": (2_000_000, "truncated_remainder"),
}


class _Form(NamedTuple):
    name: str
    operands: list[list[str]]
    results: list[list[str]]
    accepted: set[str]
    renames: dict[str, str]


@functools.cache
def _lines() -> dict[str, str]:
    pairs = (line.split(":") for line in _TABLE.replace("\n ", " ").strip().splitlines())
    return {name: rest for names, rest in pairs for name in names.split()}


@functools.lru_cache(1024)
def _form(kind: str) -> _Form:
    name, slots, renames, *_ = [part.strip() for part in f"{_lines().get(kind, '')}||".split("|")]
    inputs, outputs = (part.split() for part in (slots or "X Y -> Out").split("->"))
    return _Form(
        name or kind,
        [slot.split("/") for slot in inputs if not slot.startswith("[")],
        [[slot] for slot in outputs],
        {choice.strip("[]*") for slot in inputs for choice in slot.split("/")},
        {"data_layout": "data_format"} | dict(pair.split("=") for pair in renames.split()),
    )


def _pick(choices: list[str], slots: dict[str, list[Variable]]) -> Slot:
    for choice in choices:
        if found := slots.get(choice.removesuffix("*")):
            return found if choice.endswith("*") else found[0]
    return None


def _unsupported(form: _Form, inputs: Iterable[str], attributes: dict[str, Any]) -> list[str]:
    found = [f"the input {name}" for name in inputs if name not in form.accepted]
    for name in _NEUTRAL.keys() & attributes:
        if attributes[name] != _NEUTRAL[name]:
            found.append(f"{name}={attributes[name]!r}")
    return sorted(found)


def modernized(
    kind: str,
    inputs: dict[str, list[Variable]],
    outputs: dict[str, list[Variable]],
    attributes: dict[str, Any],
    references: dict[str, Slot],
    release: int,
) -> Operator:
    """`references` are the attributes that name variables. `release` is like 2_006_002, or 0."""
    form = _form(kind)
    if kind in _TRUNCATING and 0 < release < _TRUNCATING[kind][0]:
        form = form._replace(name=_TRUNCATING[kind][1])
    if kind == "write_to_array":
        inputs = inputs | outputs
    if (extras := _unsupported(form, inputs, attributes)) or form.name not in RULES:
        spelling = f"{kind} with {' and '.join(extras)}" if form.name in RULES else kind
        return Operator("", spelling, {0: variables(inputs.values())}, [*outputs.values()], {})
    operands: dict[int | str, Slot] = {i: _pick(c, inputs) for i, c in enumerate(form.operands)}
    for name, reference in references.items():
        operands[form.renames.get(name, name)] = reference
    for old, new in form.renames.items():
        if old in attributes:
            attributes[new] = attributes.pop(old)
    if text := attributes.get("str_value"):  # `value` has only the digits of a float32.
        attributes["value"] = int(text) if text.lstrip("-").isdecimal() else float(text)
    if kind in ("assign_value", "set_value") and not attributes.get("values"):
        attributes["values"] = next(filter(None, map(attributes.get, _TYPED_VALUES)), [])
    return Operator(
        form.name, kind, operands, [_pick(c, outputs) for c in form.results], attributes
    )

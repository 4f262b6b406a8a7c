"""The operators of object detectors."""

from __future__ import annotations

import math
from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import int32
from paddle.jit.upstream.table import public, rule
from paddle.jit.upstream.values import Value, as_tensor, constant

public(
    "vision.ops.",
    """
    nms iou_threshold=threshold
    yolo_box anchors class_num conf_thresh downsample_ratio clip_bbox scale_x_y iou_aware \
        iou_aware_factor
    """,
)


def _counts(x: Tensor, boxes: Tensor, boxes_num: Tensor | None) -> Tensor:
    """Paddle 1 keeps the counts in the boxes' LoD, which a tensor here does not have."""
    if boxes_num is not None:
        return boxes_num
    _C.require(_C.number(x.shape[0] == 1), "regions without their counts need a batch of 1")
    return _C.full([1], boxes.shape[0], int32)


@rule("roi_align")
def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor | None = None,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    counts, size = _counts(x, boxes, boxes_num), (pooled_height, pooled_width)
    return paddle.vision.ops.roi_align(
        x, boxes, counts, size, spatial_scale, sampling_ratio, aligned
    )


@rule("roi_pool")
def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor | None = None,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1,
) -> Tensor:
    counts, size = _counts(x, boxes, boxes_num), (pooled_height, pooled_width)
    return paddle.vision.ops.roi_pool(x, boxes, counts, size, spatial_scale)


@rule("deformable_conv")
def deformable_conv(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    mask: Tensor | None = None,
    strides: Any = 1,
    paddings: Any = 0,
    dilations: Any = 1,
    deformable_groups: int = 1,
    groups: int = 1,
) -> Tensor:
    geometry = strides, paddings, dilations, deformable_groups, groups
    return paddle.vision.ops.deform_conv2d(x, offset, weight, None, *geometry, mask)


@rule("prior_box")
def prior_box(
    x: Tensor,
    image: Tensor,
    min_sizes: Any,
    max_sizes: Any = (),
    aspect_ratios: Any = (),
    variances: Any = (),
    flip: bool = True,
    clip: bool = True,
    step_w: float = 0,
    step_h: float = 0,
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Tensor, ...]:
    shapes = min_sizes, max_sizes or None, aspect_ratios, variances, flip, clip, [step_w, step_h]
    return tuple(
        paddle.vision.ops.prior_box(x, image, *shapes, offset, min_max_aspect_ratios_order)
    )


@rule("anchor_generator")
def anchor_generator(
    x: Tensor, anchor_sizes: Any, aspect_ratios: Any, variances: Any, stride: Any, offset: float
) -> tuple[Tensor, Tensor]:
    from paddle.vision.ops._support import cell_positions

    halves = []
    for ratio in aspect_ratios:
        width = math.floor(math.sqrt(stride[0] * stride[1] / ratio) + 0.5)
        height = math.floor(width * ratio + 0.5)
        for size in anchor_sizes:
            halves += [(size / stride[0] * width - 1) / 2, (size / stride[1] * height - 1) / 2]
    half, steps = constant(halves, [len(halves) // 2, 2], x.dtype), constant(stride, [2], x.dtype)
    centers = (cell_positions(x.shape[2], x.shape[3], x) * steps + (steps - 1) * offset)[:, :, None]
    anchors = _C.concat([centers - half, centers + half], 3)
    return anchors, _C.expand(constant(variances, [4], x.dtype), anchors.shape)


@rule("box_coder")
def box_coder(
    prior: Tensor,
    prior_variance: Tensor | None = None,
    target: Value = None,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    variance: Any = (),
) -> Tensor:
    options = code_type, box_normalized, axis
    spread = (variance or [1.0] * 4) if prior_variance is None else prior_variance
    return paddle.vision.ops.box_coder(prior, spread, as_tensor(target), *options)


@rule("generate_proposals")
def generate_proposals(
    scores: Tensor,
    deltas: Tensor,
    image_size: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
    pixel_offset: bool = True,
) -> tuple[Any, ...]:
    tensors = scores, deltas, image_size, anchors, variances
    limits = pre_nms_top_n, post_nms_top_n, nms_thresh, min_size, eta
    return tuple(paddle.vision.ops.generate_proposals(*tensors, *limits, pixel_offset, True))


@rule("distribute_fpn_proposals")
def distribute_fpn_proposals(
    boxes: Tensor,
    rois_num: Tensor | None = None,
    min_level: int = 2,
    max_level: int = 5,
    refer_level: int = 4,
    refer_scale: int = 224,
    pixel_offset: bool = True,
) -> tuple[Any, ...]:
    if max_level - min_level > 64:
        raise ValueError(f"a pyramid cannot have the levels {min_level} to {max_level}")
    levels = min_level, max_level, refer_level, refer_scale
    groups, order, counts = paddle.vision.ops.distribute_fpn_proposals(
        boxes, *levels, pixel_offset, rois_num
    )
    return list(groups), list(counts or ()), order


@rule("matrix_nms")
def matrix_nms(
    boxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float = 0,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2,
    background_label: int = 0,
    normalized: bool = True,
) -> tuple[Any, ...]:
    limits = score_threshold, post_threshold, nms_top_k, keep_top_k
    options = use_gaussian, gaussian_sigma, background_label, normalized
    rows, counts, positions = paddle.vision.ops.matrix_nms(boxes, scores, *limits, *options, True)
    return rows, positions, counts


@rule("multiclass_nms3")
def multiclass_nms(
    boxes: Tensor,
    scores: Tensor,
    rois_num: Tensor | None = None,
    score_threshold: float = 0,
    nms_top_k: int = -1,
    keep_top_k: int = -1,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1,
    background_label: int = 0,
) -> tuple[Tensor, ...]:
    """Rows of (class, score, *box), each row's position among the boxes, and each image's count.

    Takes boxes [N, M, 4] and scores [N, classes, M]; or, after a second stage, boxes
    [M, classes, 4], scores [M, classes] and how many of the M each image has.
    """
    from paddle.vision.ops._support import true_positions
    from paddle.vision.ops.suppression import _for_each_image, _greedy

    if nms_eta < 1:
        raise NotImplementedError("an adaptive threshold, with nms_eta below 1, is unsupported")
    every_box, scores = _C.reshape(boxes.detach(), [-1, 4]), scores.detach()
    is_shared, classes = scores.ndim == 3, scores.shape[1]
    if is_shared:
        images = scores
    else:
        images = _C.full([1], scores.shape[0], int32) if rois_num is None else rois_num
        bounds = _C.cumsum(_C.pad(_C.cast(images, "int64"), [1], [0], 0), 0)

    def detect(i: Any) -> tuple[Tensor, Tensor]:
        if is_shared:
            table, offset = scores[i], i * boxes.shape[1]
        else:
            offset = _C.as_size(bounds[i])
            table = _C.transpose(scores[offset : _C.as_size(bounds[i + 1])], [1, 0])
        labels = _C.iota(classes, "int64")[:, None]
        found = _C.nonzero((table > score_threshold) & (labels != background_label))

        def by_class(found: Tensor) -> Tensor:
            return found[_C.argsort(found[:, 0], 0, False, -1)]

        def by_score(found: Tensor) -> Tensor:
            return found[_C.argsort(table[found[:, 0], found[:, 1]], 0, True, -1)]

        def positions(found: Tensor) -> Tensor:
            place = found[:, 1] + offset
            return place if is_shared else place * classes + found[:, 0]

        found = by_score(found)
        if nms_top_k >= 0:
            found = by_class(found)
            ranks = _C.iota(found.shape[0], "int64") - paddle.searchsorted(found[:, 0], found[:, 0])
            found = by_score(found[true_positions(ranks < nms_top_k)])
        corners = every_box[positions(found)]
        kept = _greedy(corners, lambda _: nms_threshold, keep_top_k, found[:, 0], 1 - normalized)
        kept = kept if is_shared else kept[_C.argsort(found[kept][:, 1], 0, False, -1)]
        found = by_class(found[kept])
        best = table[found[:, 0], found[:, 1]]
        fields = [_C.cast(found[:, :1], best.dtype), best[:, None]]
        rows = _C.concat([*fields, every_box[positions(found)]], 1)
        return rows, _C.cast(positions(found), int32)[:, None]

    empties = [_C.full([0, 6], 0, scores.dtype), _C.full([0, 1], 0, int32)]
    return tuple(_for_each_image("multiclass_nms", images, detect, empties))

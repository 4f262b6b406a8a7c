"""The head of YOLOv3 (Redmon and Farhadi, 2018): its boxes and its loss."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import int32, int64
from paddle.tensor._support import narrowed, require_rank, widened
from paddle.vision.ops._support import cell_positions, clamp, corners, iou, require_shape, table

# A ground-truth box with a smaller side is padding.
_MIN_SIDE = 1e-6


def _predictions(op: str, x: Tensor, anchors: int, classes: int) -> Tensor:
    """[N, anchors, H, W, 5 + classes], whose last axis is x, y, w, h, objectness and classes."""
    require_shape(op, "x", x, None, anchors * (5 + classes), None, None)
    grouped = _C.reshape(widened(x), [x.shape[0], anchors, 5 + classes, *x.shape[2:]])
    return _C.transpose(grouped, (0, 1, 3, 4, 2))


def _anchor_sizes(op: str, anchors: Sequence[int], like: Tensor) -> Tensor:
    if not len(anchors) or len(anchors) % 2:
        raise invalid_argument(op, f"anchors must be widths and heights in turn, but got {anchors}")
    return table(np.reshape(anchors, (-1, 2)), widened(_C.full((), 0, like.dtype, like)))


def _grid(raw: Tensor) -> Tensor:
    """The number of cells across and down."""
    return _C.cast(_C.transfer(_C.sizes([raw.shape[3], raw.shape[2]]), raw), raw.dtype)


def _decoded(raw: Tensor, sizes: Tensor, stride: int, scale: float) -> Tensor:
    """Boxes in shares of the image."""
    within = _C.sigmoid(raw[..., :2]) * scale - (scale - 1) / 2
    center = (cell_positions(raw.shape[2], raw.shape[3], raw) + within) / _grid(raw)
    return corners(center, _C.exp(raw[..., 2:4]) * sizes[:, None, None] / (stride * _grid(raw)))


def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """Boxes [N, M, 4] in the pixels of `img_size` (height, width), and scores [N, M, classes].

    Both are zero where the objectness is below `conf_thresh`. With `iou_aware`, the first
    channels predict each anchor's IoU, which is blended into the objectness.
    """
    require_rank("yolo_box", "x", x, 4, 4)
    require_shape("yolo_box", "img_size", img_size, x.shape[0], 2)
    sizes, count = _anchor_sizes("yolo_box", anchors, x), len(anchors) // 2
    raw = _predictions("yolo_box", x[:, count:] if iou_aware else x, count, class_num)
    confidence = _C.sigmoid(raw[..., 4:5])
    if iou_aware:
        quality = _C.sigmoid(widened(x[:, :count]))[..., None]
        confidence = confidence ** (1 - iou_aware_factor) * quality**iou_aware_factor
    height, width = _C.unbind(_C.cast(img_size, raw.dtype), 1)
    extent = _C.stack([width, height, width, height], 1)[:, None, None, None]
    boxes = _decoded(raw, sizes, downsample_ratio, scale_x_y) * extent
    if clip_bbox:
        boxes = _C.concat(
            [_C.relu(boxes[..., :2]), _C.minimum(boxes[..., 2:], extent[..., 2:] - 1)], -1
        )
    boxes, scores = (
        narrowed(_C.flatten(_C.where(confidence < conf_thresh, 0.0, result), 1, 3), x)
        for result in (boxes, confidence * _C.sigmoid(raw[..., 5:]))
    )
    return boxes, scores


def _cross_entropy(logits: Tensor, target: Any) -> Tensor:
    return -_C.log_sigmoid(-logits) - logits * target


def yolo_loss(
    x: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Tensor | None = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> Tensor:
    """The sum for each image of the losses of position, size, objectness and class.

    `gt_box` is [N, boxes, 4]: centres and sizes in shares of the image, padded with zeros. A box
    trains the anchor that fits it best, if that is in `anchor_mask`. Other predictions learn that
    they hold nothing, unless they overlap some box by more than `ignore_thresh`.
    """
    op = "yolo_loss"
    raw, sizes = _predictions(op, x, len(anchor_mask), class_num), _anchor_sizes(op, anchors, x)
    require_shape(op, "gt_box", gt_box, x.shape[0], None, 4)
    require_shape(op, "gt_label", gt_label, *gt_box.shape[:2])
    center, size = _C.split(_C.cast(gt_box.detach(), raw.dtype), [2, 2], 2)
    is_real, grid = (size >= _MIN_SIDE).all(2), _grid(raw)
    size = _C.maximum(size, _MIN_SIDE)
    masked = table(anchor_mask, _C.iota(0, int64, x))

    pixels = size * grid * downsample_ratio
    best = _C.argmax(iou(corners(pixels * 0, pixels), corners(sizes * 0, sizes)), 2, False)
    matches = best[..., None] == masked
    is_ours, slot = is_real & matches.any(2), _C.argmax(_C.cast(matches, int32), 2, False)
    weight = _C.cast(is_ours, raw.dtype)
    if gt_score is not None:
        require_shape(op, "gt_score", gt_score, *gt_box.shape[:2])
        weight = weight * _C.cast(gt_score.detach(), raw.dtype)
    cell = clamp(_C.floor(center * grid), 0, grid - 1)
    column, row = _C.unbind(_C.cast(cell, int64), 2)
    images = _C.iota(x.shape[0], int64, x)[:, None]
    chosen = _C.take(raw, [images, slot, row, column], 0, op)

    misplaced = _cross_entropy(chosen[..., :2], center * grid - cell) + _C.abs(
        chosen[..., 2:4] - _C.log(pixels / sizes[best])
    )
    smoothing = min(1 / class_num, 1 / 40) if use_label_smooth else 0
    is_label = _C.cast(
        _C.cast(gt_label, int64)[..., None] == _C.iota(class_num, int64, x), raw.dtype
    )
    mislabelled = _cross_entropy(chosen[..., 5:], is_label * (1 - 2 * smoothing) + smoothing)
    per_box = _C.sum(misplaced, 2, False) * (2 - size[..., 0] * size[..., 1]) + _C.sum(
        mislabelled, 2, False
    )

    guesses = _C.flatten(_decoded(raw.detach(), sizes[masked], downsample_ratio, scale_x_y), 1, 3)
    is_near = ((iou(guesses, corners(center, size)) > ignore_thresh) & is_real[:, None]).any(2)
    # Each prediction's target: a score, 0 for background or -1 to ignore. Boxes that belong to
    # other heads are written to a spare first column.
    target = _C.pad(-_C.cast(is_near, raw.dtype), [0, 1], [0, 0], 0)
    position = _C.where(is_ours, (slot * raw.shape[2] + row) * raw.shape[3] + column + 1, 0)
    target = _C.put(target, weight, [images, position], 0, False, op)[:, 1:]
    is_object = target > 1e-5
    per_cell = _cross_entropy(_C.flatten(raw[..., 4], 1, 3), _C.cast(is_object, raw.dtype))
    per_cell = per_cell * _C.where(is_object, target, _C.cast(target > -0.5, raw.dtype))
    return narrowed(_C.sum(per_box * weight, 1, False) + _C.sum(per_cell, 1, False), x)

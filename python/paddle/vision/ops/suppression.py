"""Non-maximum suppression, and the proposals of a region proposal network."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import check_count
from paddle._formula import Term, arithmetic
from paddle.framework.dtype import int32, int64
from paddle.tensor._sizes import estimate, repeat_while, size_of, smaller, surely
from paddle.tensor._support import narrowed, require_rank, widened
from paddle.vision.ops._support import (
    center_and_size,
    clamp,
    corners,
    first,
    iou,
    require_shape,
    selected,
    table,
    true_positions,
)

_BLOCK = 256
# Decoding grows a box by at most this log factor, which keeps exp finite.
_MAX_GROWTH = math.log(1000 / 16)


def _earlier(count: int, like: Tensor) -> Tensor:
    """True at [i, j] if i < j."""
    steps = _C.iota(count, int64, like)
    return steps[:, None] < steps


@arithmetic
def _survivors_before(running: Term, own: Term, earlier: Term) -> Term:
    return running - own + earlier


def _greedy(
    boxes: Tensor,
    threshold: Callable[[Tensor], Any],
    limit: int = -1,
    kinds: Tensor | None = None,
    extra: float = 0,
) -> Tensor:
    """The positions of up to `limit` boxes that no earlier survivor of their kind overlaps by
    more than `threshold(the number of earlier survivors)`, which must not rise.

    Each round settles a block of boxes at once, then drops the later ones that those suppress.
    """

    def overlaps(rows: Tensor, columns: Tensor) -> Tensor:
        ratios = iou(selected(boxes, rows), selected(boxes, columns), extra)
        return (
            ratios
            if kinds is None
            else _C.where(kinds[rows][:, None] == kinds[columns], ratios, 0.0)
        )

    def settle(kept: Tensor, waiting: Tensor, worst: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        block, rest = waiting[:_BLOCK], waiting[_BLOCK:]
        inner = _C.where(_earlier(size_of(block), boxes), overlaps(block, block), 0.0)
        outer, count = worst[:_BLOCK], size_of(kept)

        # A verdict depends only on earlier ones, so revising them all reaches the greedy answer.
        def revise(alive: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
            nearest = _C.max(_C.where(_C.unsqueeze(alive, (1,)), inner, 0.0), (0,), False)
            ones = _C.cast(alive, int64)
            before = _survivors_before(_C.cumsum(ones, 0), ones, count)
            verdict = (_C.maximum(nearest, outer) <= threshold(before)) | (before == 0)
            return verdict, _C.max(verdict != alive, (), False)

        alive, _ = repeat_while(lambda _, changed: changed, revise, block >= 0, True)
        winners = selected(block, true_positions(alive))
        kept = _C.concat([kept, winners], 0)
        if surely(size_of(rest) == 0):
            return kept, rest, worst[_BLOCK:]
        # The row of zeros stands in when there is no winner.
        reach = _C.max(_C.pad(overlaps(winners, rest), [1, 0], [0, 0], 0), 0, False)
        overlap = _C.maximum(reach, worst[_BLOCK:])
        staying = true_positions(overlap <= threshold(_C.full((), 0, int64, boxes) + kept.shape[0]))
        return kept, rest[staying], overlap[staying]

    def is_unfinished(kept: Tensor, waiting: Tensor, _: Tensor) -> Any:
        return (waiting.shape[0] > 0) & (limit < 0 or kept.shape[0] < limit)

    count = boxes.shape[0]
    start = [
        _C.iota(0, int64, boxes),
        _C.iota(count, int64, boxes),
        _C.full([count], 0, boxes.dtype, boxes),
    ]
    return first(repeat_while(is_unfinished, settle, *start)[0], limit)


def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Sequence[int] | None = None,
    top_k: int | None = None,
) -> Tensor:
    """The int64 positions, best first, of the boxes that no better survivor overlaps too much.

    Without `scores`, earlier boxes are better. With `category_idxs`, boxes compete only within
    their category, and those outside `categories` are dropped.
    """
    require_shape("nms", "boxes", boxes, None, 4)
    boxes = widened(boxes.detach())
    order = _C.iota(boxes.shape[0], int64, boxes)
    if scores is not None:
        require_shape("nms", "scores", scores, boxes.shape[0])
        order = _C.argsort(scores.detach(), 0, True, -1)
    kinds = None
    if category_idxs is not None:
        require_shape("nms", "category_idxs", category_idxs, boxes.shape[0])
        if categories is None:
            raise AssertionError("nms: category_idxs needs the list of categories")
        wanted = (
            _C.cast(categories, category_idxs.dtype)
            if isinstance(categories, Tensor)
            else table(categories, category_idxs)
        )
        order = order[true_positions((category_idxs[order][:, None] == wanted).any(1))]
        kinds = category_idxs[order]
    return order[
        _greedy(boxes[order], lambda _: iou_threshold, -1 if top_k is None else top_k, kinds)
    ]


def _for_each_image(
    op: str, batch: Tensor, detect: Callable[[Any], Sequence[Tensor]], empties: Sequence[Tensor]
) -> Sequence[Tensor]:
    """The results of `detect(i)` joined along their first axis, and then each image's count."""
    check_count(op, "the number of images", estimate(batch.shape[0]))

    def add(i: Any, *joined: Tensor) -> list[Any]:
        found = detect(i)
        count = _C.full([1], 0, int32, batch) + found[0].shape[0]
        return [i + 1, *(_C.concat(pair, 0) for pair in zip(joined, [*found, count], strict=True))]

    start = [0, *empties, _C.iota(0, int32, batch)]
    return repeat_while(lambda i, *_: i < batch.shape[0], add, *start)[1:]


def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Lowers each score by its box's overlap with better boxes of the class (Wang et al., 2020).

    Takes boxes [N, M, 4] and scores [N, classes, M]. Returns rows of (class, score, *box), the
    count for each image, and each row's position among the N * M boxes.
    """
    require_shape("matrix_nms", "bboxes", bboxes, None, None, 4)
    require_shape("matrix_nms", "scores", scores, bboxes.shape[0], None, bboxes.shape[1])
    all_boxes, all_scores = widened(bboxes.detach()), widened(scores.detach())

    def detect(i: Any) -> tuple[Tensor, Tensor]:
        is_class = _C.iota(scores.shape[1], int64, scores)[:, None] != background_label
        passed = _C.sum(_C.cast((all_scores[i] > score_threshold) & is_class, int64), 1, False)
        classes = true_positions(passed > 0)
        most = _C.max(_C.pad(passed, [1], [0], 0), (), False)
        count = _C.as_size(most if nms_top_k < 0 else _C.minimum(most, nms_top_k))
        order = _C.argsort(all_scores[i][classes], 1, True, -1)[:, :count]
        best, boxes = _C.take_along_axis(all_scores[i][classes], order, 1), all_boxes[i][order]

        overlap = _C.where(
            _earlier(order.shape[1], scores), iou(boxes, boxes, int(not normalized)), 0.0
        )
        overlap = _C.pad(overlap, [0, 1, 0], [0, 0, 0], 0)  # So that no reduction is empty.
        # A box that is itself overlapped suppresses less.
        excuse = _C.pad(_C.max(overlap, 1, False), [0, 1], [0, 0], 0)[..., None]
        if use_gaussian:
            decay = _C.exp((excuse * excuse - overlap * overlap) * gaussian_sigma)
        else:
            decay = _C.where(excuse < 1, (1 - overlap) / (1 - excuse), 1.0)
        final = best * _C.min(decay, 1, False)

        found = _C.nonzero((best > score_threshold) & (final > post_threshold))
        found = found[first(_C.argsort(final[found[:, 0], found[:, 1]], 0, True, -1), keep_top_k)]
        row, column = _C.unbind(found, 1)
        fields = [
            _C.cast(classes[row], final.dtype)[:, None],
            final[row, column][:, None],
            boxes[row, column],
        ]
        return _C.concat(fields, 1), _C.cast(order[row, column] + i * bboxes.shape[1], int32)[
            :, None
        ]

    empties = [_C.full([0, 6], 0, all_boxes.dtype, bboxes), _C.full([0, 1], 0, int32, bboxes)]
    rows, positions, counts = _for_each_image("matrix_nms", bboxes, detect, empties)
    return (
        narrowed(rows, bboxes),
        counts if return_rois_num else None,
        positions if return_index else None,
    )


def _falling_threshold(start: float, eta: float) -> Callable[[Tensor], Any]:
    """Each survivor multiplies the threshold by `eta`, for as long as that is above a half."""
    if not (0 < eta < 1 and start > 0.5):
        return lambda _: start
    most = math.ceil(math.log(0.5 / start, eta))
    return lambda survivors: start * eta ** _C.cast(_C.minimum(survivors, most), "float32")


def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    img_size: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Moves each image's best anchors by their deltas, clips them, and suppresses overlaps.

    Takes scores [N, A, H, W], deltas [N, 4 * A, H, W], (height, width) for each image and anchors
    [H, W, A, 4]. Returns boxes, their scores and the count for each image. An image with no box
    of `min_size` gets one box of zeros.
    """
    op, extra = "generate_proposals", int(pixel_offset)
    require_rank(op, "scores", scores, 4, 4)
    batch, per_cell, height, width = scores.shape
    require_shape(op, "bbox_deltas", bbox_deltas, batch, 4 * per_cell, height, width)
    require_shape(op, "img_size", img_size, batch, 2)
    count = height * width * per_cell
    for argument, x in (("anchors", anchors), ("variances", variances)):
        require_rank(op, argument, x, 2, 4)
    anchors, variances = (_C.reshape(widened(x.detach()), [count, 4]) for x in (anchors, variances))
    all_scores, all_deltas = (
        _C.transpose(widened(x.detach()), (0, 2, 3, 1)) for x in (scores, bbox_deltas)
    )

    def detect(i: Any) -> tuple[Tensor]:
        flat_scores = _C.reshape(all_scores[i], [count])
        order = first(_C.argsort(flat_scores, 0, True, -1), pre_nms_top_n or -1)
        deltas = _C.reshape(all_deltas[i], [count, 4])[order] * variances[order]
        center, size = center_and_size(anchors[order], extra)
        growth = _C.exp(_C.minimum(deltas[:, 2:], _MAX_GROWTH))
        extent = _C.cast(img_size[i], size.dtype)
        limits = _C.stack([extent[1], extent[0]] * 2, 0) - extra
        boxes = clamp(corners(center + deltas[:, :2] * size, growth * size, extra), 0, limits)
        kept = true_positions((center_and_size(boxes, extra)[1] >= max(min_size, 1)).all(1))
        if nms_thresh > 0:
            kept = kept[
                _greedy(
                    boxes[kept],
                    _falling_threshold(nms_thresh, eta),
                    post_nms_top_n or -1,
                    extra=extra,
                )
            ]
        rows = _C.concat([boxes[kept], flat_scores[order[kept]][:, None]], 1)
        return (_C.pad(rows, [0, 0], [1 - smaller(rows.shape[0], 1), 0], 0),)

    empties = [_C.full([0, 5], 0, anchors.dtype, scores)]
    rows, counts = _for_each_image("generate_proposals", scores, detect, empties)
    boxes, best = (narrowed(_C.contiguous(part), scores) for part in _C.split(rows, [4, 1], 1))
    return boxes, best, counts if return_rois_num else None

"""Anchor boxes, offsets from them, and the levels of a feature pyramid."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import check_count, invalid_argument
from paddle.framework.dtype import int32, int64
from paddle.tensor._support import narrowed, require_choice, require_rank, widened
from paddle.vision.ops._support import (
    cell_positions,
    center_and_size,
    clamp,
    corners,
    image_of_each,
    require_shape,
    selected,
    table,
    true_positions,
)


def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: float | Sequence[float],
    max_sizes: float | Sequence[float] | None = None,
    aspect_ratios: float | Sequence[float] = [1.0],
    variance: Sequence[float] = [0.1, 0.1, 0.2, 0.2],
    flip: bool = False,
    clip: bool = False,
    steps: Sequence[float] = [0.0, 0.0],
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """SSD's anchors for each cell of `input`, in shares of `image`, and a variance for each.

    Both results are [height, width, anchors, 4]. `flip` adds the inverse of each aspect ratio.
    """
    require_rank("prior_box", "input", input, 4, 4)
    require_rank("prior_box", "image", image, 4, 4)
    smalls, larges = np.ravel(min_sizes), np.ravel(() if max_sizes is None else max_sizes)
    larges = larges[larges > 0]
    if (
        not len(smalls)
        or len(larges) not in (0, len(smalls))
        or (len(variance), len(steps)) != (4, 2)
    ):
        raise invalid_argument(
            "prior_box",
            f"needs a max size for each min size or none, 4 variances and 2 steps, "
            f"but got {min_sizes}, {max_sizes}, {variance} and {steps}",
        )
    ratios = [1.0]
    for ratio in np.ravel(aspect_ratios):
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    shapes = []
    for i, small in enumerate(smalls):
        group = [(small * math.sqrt(ratio), small / math.sqrt(ratio)) for ratio in ratios]
        if len(larges):
            side = math.sqrt(small * larges[i])
            group.insert(1 if min_max_aspect_ratios_order else len(group), (side, side))
        shapes += group

    like = widened(_C.full((), 0, input.dtype, input))
    extent = _C.cast(_C.transfer(_C.sizes([image.shape[3], image.shape[2]]), like), like.dtype)
    cells = _C.cast(_C.transfer(_C.sizes([input.shape[3], input.shape[2]]), like), like.dtype)
    step = table(steps, like) if all(steps) else extent / cells
    centers = (cell_positions(input.shape[2], input.shape[3], like) + offset) * step
    boxes = corners(centers[:, :, None] / extent, table(shapes, like) / extent)
    variances = _C.clone(_C.expand(table(variance, like), boxes.shape))
    return narrowed(clamp(boxes, 0, 1) if clip else boxes, input), narrowed(variances, input)


def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | Sequence[float] | None,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> Tensor:
    """Turns boxes [N, 4] into offsets [N, M, 4] from M priors, or such offsets back into boxes.

    An offset is the shift of the centre in prior sizes and the log of the change in size, over
    the variance. In decoding, the priors are repeated along `axis` of the offsets.
    """
    require_choice("box_coder", "code_type", code_type, "encode_center_size", "decode_center_size")
    require_choice("box_coder", "axis", axis, 0, 1)
    require_shape("box_coder", "prior_box", prior_box, None, 4)
    priors, extra = widened(prior_box), 0 if box_normalized else 1
    if isinstance(prior_box_var, Tensor):
        require_shape("box_coder", "prior_box_var", prior_box_var, *priors.shape)
        variance = widened(prior_box_var)
    else:
        variance = table([1] * 4 if prior_box_var is None else prior_box_var, priors)[None]
        require_shape("box_coder", "a list of variances", variance[0], 4)

    if code_type == "encode_center_size":
        require_shape("box_coder", "target_box", target_box, None, 4)
        center, size = center_and_size(priors, extra)
        target_center, target_size = center_and_size(widened(target_box)[:, None], extra)
        shift = (target_center - extra / 2 - center) / size
        return narrowed(
            _C.concat([shift, _C.log(_C.abs(target_size / size))], 2) / variance, prior_box
        )

    count = priors.shape[0]
    require_shape(
        "box_coder", "target_box", target_box, *((count, None) if axis else (None, count)), 4
    )
    center, size = center_and_size(_C.unsqueeze(priors, axis), extra)
    offsets = widened(target_box) * _C.unsqueeze(variance, axis)
    return narrowed(
        corners(center + offsets[..., :2] * size, _C.exp(offsets[..., 2:]) * size, extra), prior_box
    )


def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor, list[Tensor] | None]:
    """Gives a box of side `refer_scale` to `refer_level`, and one twice as large to the next.

    Returns each level's boxes, the rows of their concatenation that restore the order, and,
    given `rois_num`, each level's count of boxes for each image.
    """
    op = "distribute_fpn_proposals"
    require_shape(op, "fpn_rois", fpn_rois, None, 4)
    if not 0 < min_level <= max_level:
        raise AssertionError(
            f"{op}: needs 0 < min_level <= max_level, not {min_level}, {max_level}"
        )
    check_count(op, "the number of levels", max_level - min_level + 1)
    size = _C.relu(center_and_size(widened(fpn_rois), int(pixel_offset))[1])
    octaves = _C.log2(_C.sqrt(size[:, 0] * size[:, 1]) / refer_scale + 1e-6)
    levels = clamp(_C.floor(octaves + refer_level), min_level, max_level)
    members = [true_positions(levels == level) for level in range(min_level, max_level + 1)]
    restore = _C.cast(_C.argsort(_C.concat(members, 0), 0, False, -1), int32)[:, None]
    counts = None
    if rois_num is not None:
        owned = image_of_each(op, fpn_rois, rois_num)[:, None] == _C.iota(
            rois_num.shape[0], int64, fpn_rois
        )
        counts = [_C.sum(_C.cast(selected(owned, rows), int32), 0, False) for rows in members]
    return [selected(fpn_rois, rows) for rows in members], restore, counts

"""Cutting images into sliding patches, and adding patches up into images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import int64
from paddle.nn.functional._sizes import holds, items_of
from paddle.nn.functional._window import Sizes, pad_image, per_axis
from paddle.tensor._support import require_rank, scaled


class _Patches:
    """`pixels` index a padded image, giving `window` axes and then `places` axes."""

    def __init__(
        self,
        op: str,
        x: Tensor,
        image: Sequence[int],
        kernel_sizes: Sizes,
        strides: Sizes,
        paddings: Any,
        dilations: Sizes,
    ) -> None:
        self.window = per_axis(op, "kernel_sizes", kernel_sizes, 2)
        strides = per_axis(op, "strides", strides, 2)
        dilations = per_axis(op, "dilations", dilations, 2)
        sides = items_of(paddings)
        if not (isinstance(sides, (list, tuple)) and len(sides) == 4):
            sides = [*per_axis(op, "paddings", sides, 2)] * 2
        self.before, self.after = sides[:2], sides[2:]
        if min(*self.window, *strides, *dilations) < 1 or min(sides) < 0:
            raise invalid_argument(
                op,
                f"needs positive kernel_sizes, strides and dilations and no negative paddings, but "
                f"got {list(self.window)}, {list(strides)}, {list(dilations)} and {list(sides)}",
            )
        self.padded, self.places, lines = [], [], []
        for i in 0, 1:
            self.padded.append(self.before[i] + image[i] + self.after[i])
            room = self.padded[i] - (self.window[i] - 1) * dilations[i] - 1
            if not holds(op, room >= 0):
                raise invalid_argument(
                    op, f"the kernel {list(self.window)} is larger than the image {list(image)}"
                )
            self.places.append(room // strides[i] + 1)
            taps = _C.unsqueeze(scaled(_C.iota(self.window[i], int64, x), dilations[i]), 1)
            lines.append(taps + scaled(_C.iota(self.places[i], int64, x), strides[i]))
        self.pixels = _C.unsqueeze(lines[0], (1, 3)), _C.unsqueeze(lines[1], 1)


def unfold(
    x: Tensor,
    kernel_sizes: Sizes,
    strides: Sizes = 1,
    paddings: Sizes = 0,
    dilations: Sizes = 1,
    name: str | None = None,
) -> Tensor:
    """The patches of images as columns: [batch, channels * kernel area, patches].

    Four `paddings` are (top, left, bottom, right).
    """
    require_rank("unfold", "x", x, 4, 4)
    patches = _Patches("unfold", x, x.shape[2:], kernel_sizes, strides, paddings, dilations)
    if any((*patches.before, *patches.after)):
        x = pad_image(x, patches.before, patches.after)
    return _C.flatten(_C.flatten(_C.take(x, patches.pixels, 2, "unfold"), 4, 5), 1, 3)


def fold(
    x: Tensor,
    output_sizes: Sizes,
    kernel_sizes: Sizes,
    strides: Sizes = 1,
    paddings: Sizes = 0,
    dilations: Sizes = 1,
    name: str | None = None,
) -> Tensor:
    """The adjoint of `unfold`: images of `output_sizes`, in which overlapping patches add up."""
    require_rank("fold", "x", x, 3, 3)
    image = [_C.as_size(size) for size in per_axis("fold", "output_sizes", output_sizes, 2)]
    patches = _Patches("fold", x, image, kernel_sizes, strides, paddings, dilations)
    batch, rows, columns = x.shape
    area, count = math.prod(patches.window), math.prod(patches.places)
    if not holds("fold", (rows % area == 0) & (columns == count)):
        raise invalid_argument(
            "fold", f"x must be [batch, channels * {area}, {count}], but is {list(x.shape)}"
        )
    values = _C.reshape(x, (batch, rows // area, *patches.window, *patches.places))
    blank = _C.full((batch, rows // area, *patches.padded), 0, x.dtype, x)
    total = _C.put(blank, values, patches.pixels, 2, True, "fold")
    if not any((*patches.before, *patches.after)):
        return total
    return pad_image(total, [-side for side in patches.before], [-side for side in patches.after])

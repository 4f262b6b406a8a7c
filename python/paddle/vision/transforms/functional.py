"""Image operations. Each takes a PIL image, a channels-last array or a channels-first tensor,
and gives the same kind. Points are (x, y), and a pixel's top left corner has whole coordinates."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from paddle import _C
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.tensor._sizes import smaller, surely
from paddle.tensor._support import floating, require_choice
from paddle.vision.transforms import _array, _pil, _tensor

Picture = TypeVar("Picture", Image.Image, np.ndarray, Tensor)
Size = int | Sequence[int]
Fill = float | Sequence[float]
Point = Sequence[float]

PADDING_MODES = ("constant", "edge", "reflect", "symmetric")


def _is_pil_image(img: Any) -> bool:
    return isinstance(img, Image.Image)


def _is_tensor_image(img: Any) -> bool:
    return isinstance(img, Tensor)


def _is_numpy_image(img: Any) -> bool:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def _backend(op: str, img: Any) -> Any:
    if _is_pil_image(img):
        return _pil
    if _is_numpy_image(img):
        return _array
    if _is_tensor_image(img) and img.ndim in (3, 4):
        return _tensor
    shape = f" of shape {list(img.shape)}" if hasattr(img, "shape") else ""
    raise TypeError(
        f"{op}: needs a PIL image, an array with 2 or 3 axes or a tensor with 3 or 4, "
        f"but got {type(img).__name__}{shape}"
    )


def image_size(op: str, img: Any) -> tuple[int, int]:
    """The height and the width."""
    return _backend(op, img).size(img)


def pair(op: str, argument: str, value: Any) -> tuple[Any, Any]:
    if isinstance(value, numbers.Real):
        return value, value
    if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != 2:
        raise wrong_type(op, argument, "one number or two", value)
    return value[0], value[1]


def _filter(op: str, filters: Mapping[str, Any], interpolation: str) -> Any:
    require_choice(op, "interpolation", interpolation, *filters)
    return filters[interpolation]


def to_tensor(pic: Any, data_format: str = "CHW") -> Tensor:
    """An image as a tensor. Bytes become float32 from 0 to 1; other values keep their dtype."""
    require_choice("to_tensor", "data_format", data_format, "CHW", "HWC")
    if _backend("to_tensor", pic) is _tensor:
        return pic if data_format == "CHW" else pic.moveaxis(-3, -1)
    pixels = np.atleast_3d(pic)
    if pixels.dtype == np.uint16:
        pixels = pixels.astype(np.int32)
    result = _C.from_numpy(pixels.transpose(2, 0, 1) if data_format == "CHW" else pixels)
    if pixels.dtype == np.bool_:
        return floating(result)
    return _C.divide_(floating(result), 255) if pixels.dtype == np.uint8 else result


def normalize(
    img: Any, mean: Fill, std: Fill, data_format: str = "CHW", to_rgb: bool = False
) -> Any:
    """`(img - mean) / std` for each channel, after reversing the channels if `to_rgb`.

    A PIL image becomes an array, whose layout `data_format` must then describe.
    """
    require_choice("normalize", "data_format", data_format, "CHW", "HWC")
    axis, shape = (-3, [-1, 1, 1]) if data_format == "CHW" else (-1, [1, 1, -1])
    if _backend("normalize", img) is _tensor:
        img = floating(img.flip(axis) if to_rgb else img)
        center, spread = (_tensor.per_channel(x, img).reshape(shape) for x in (mean, std))
        return (img - center) / spread
    pixels = np.asarray(img)
    if to_rgb and pixels.ndim == 3:
        pixels = np.flip(pixels, axis)
    offset, scale = (np.array(x, np.float32).reshape(shape) for x in (mean, std))
    if pixels.ndim == 3 and 1 < pixels.shape[axis] != max(offset.size, scale.size) > 1:
        raise ValueError(
            f"normalize: got {offset.size} means, but as {data_format!r} an image of shape "
            f"{list(pixels.shape)} has {pixels.shape[axis]} channels"
        )
    return (pixels - offset) / scale


def resize(img: Picture, size: Size, interpolation: str = "bilinear") -> Picture:
    """Scales to (height, width), or so that the shorter side is `size`."""
    backend = _backend("resize", img)
    height, width = pair("resize", "size", size)
    if any(isinstance(n, numbers.Real) and not float(n) > 0 for n in (height, width)):
        raise ValueError(f"resize: size must be positive, but got {size}")
    if isinstance(size, numbers.Integral):
        old_height, old_width = backend.size(img)
        shorter = smaller(old_height, old_width)
        if surely(shorter == 0):
            raise ValueError(f"resize: an image of {old_height} by {old_width} has no pixels")
        height, width = height * old_height // shorter, width * old_width // shorter
    return backend.resize(img, height, width, _filter("resize", backend.FILTERS, interpolation))


def padding_sides(op: str, padding: Size) -> tuple[int, ...]:
    """Left, top, right and bottom."""
    sides = np.ravel(padding)
    if sides.dtype.kind not in "iu":
        raise wrong_type(op, "padding", "an int or a sequence of ints", padding)
    if len(sides) not in (1, 2, 4):
        raise ValueError(f"{op}: padding needs 1, 2 or 4 values, but got {padding}")
    return tuple(sides.tolist() * (4 // len(sides)))


def pad(img: Picture, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> Picture:
    """Adds a border: one width, (horizontal, vertical), or (left, top, right, bottom)."""
    if padding_mode not in PADDING_MODES:
        raise AssertionError(f"pad: padding_mode must be in {PADDING_MODES}, not {padding_mode!r}")
    return _backend("pad", img).pad(img, padding_sides("pad", padding), fill, padding_mode)


def crop(img: Picture, top: int, left: int, height: int, width: int) -> Picture:
    """A rectangle. Past its edges a PIL image is black, and other images are cut short."""
    return _backend("crop", img).crop(img, top, left, height, width)


def center_crop(img: Picture, output_size: Size) -> Picture:
    """The middle of the image, with a black border where the image is too small."""
    height, width = map(int, pair("center_crop", "output_size", output_size))
    old_height, old_width = image_size("center_crop", img)
    # Halves round to even.
    top, left = (
        (spare + spare // 2 % 2) // 2 for spare in (old_height - height, old_width - width)
    )
    if old_height < height or old_width < width:
        img, top, left = pad(img, (width, height)), top + height, left + width
    return crop(img, top, left, height, width)


def hflip(img: Picture) -> Picture:
    """Swaps left and right."""
    return _backend("hflip", img).flip(img, 1)


def vflip(img: Picture) -> Picture:
    """Swaps top and bottom."""
    return _backend("vflip", img).flip(img, 0)


def erase(img: Picture, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Picture:
    """Sets the `h` by `w` rectangle at row `i` and column `j` to `v`."""
    return _backend("erase", img).erase(img, _tensor.span(i, h), _tensor.span(j, w), v, inplace)


# Colour


def to_grayscale(img: Picture, num_output_channels: int = 1) -> Picture:
    """The luma of an RGB image, in 1 channel or 3."""
    require_choice("to_grayscale", "num_output_channels", num_output_channels, 1, 3)
    return _backend("to_grayscale", img).to_grayscale(img, num_output_channels)


def _adjust(op: str, img: Any, factor: float) -> Any:
    if not factor >= 0:
        raise ValueError(f"{op}: the factor must be >= 0, but got {factor}")
    return getattr(_backend(op, img), op)(img, factor)


def adjust_brightness(img: Picture, brightness_factor: float) -> Picture:
    """A factor of 0 gives black, and 1 changes nothing."""
    return _adjust("adjust_brightness", img, brightness_factor)


def adjust_contrast(img: Picture, contrast_factor: float) -> Picture:
    """A factor of 0 gives the image's mean gray, and 1 changes nothing."""
    return _adjust("adjust_contrast", img, contrast_factor)


def adjust_saturation(img: Picture, saturation_factor: float) -> Picture:
    """A factor of 0 gives a gray image, and 1 changes nothing."""
    return _adjust("adjust_saturation", img, saturation_factor)


def adjust_hue(img: Picture, hue_factor: float) -> Picture:
    """Moves every hue by a share of the colour wheel, from -0.5 to 0.5."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"adjust_hue: hue_factor must be in [-0.5, 0.5], but got {hue_factor}")
    return _backend("adjust_hue", img).adjust_hue(img, hue_factor)


# Warps. A matrix acts on (x, y, 1), and `source` maps each output point to the input.


def _warp(
    op: str,
    img: Any,
    source: np.ndarray,
    size: Sequence[int],
    interpolation: str,
    fill: Fill | None,
) -> Any:
    backend = _backend(op, img)
    method = _filter(op, backend.WARP_FILTERS, interpolation)
    return backend.warp(img, source, *size, method, 0 if fill is None else fill)


def _shift(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def _turn(degrees: float) -> np.ndarray:
    """Clockwise on the screen. Rounding makes right angles exact."""
    cos, sin = (round(f(math.radians(degrees % 360)), 15) for f in (math.cos, math.sin))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def rotate(
    img: Picture,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Point | None = None,
    fill: Fill = 0,
) -> Picture:
    """Turns by `angle` degrees counter-clockwise. `expand` makes room for the corners."""
    height, width = image_size("rotate", img)
    x, y = (width / 2, height / 2) if center is None else center
    source = _shift(x, y) @ _turn(angle) @ _shift(-x, -y)
    if expand:
        corners = source[:2] @ [[0, width, width, 0], [0, 0, height, height], [1, 1, 1, 1]]
        if angle % 90:
            corners = np.stack([np.floor(corners.min(1)), np.ceil(corners.max(1))], 1)
        new_width, new_height = map(round, np.ptp(corners, axis=1))
        source = source @ _shift((width - new_width) / 2, (height - new_height) / 2)
        height, width = new_height, new_width
    return _warp("rotate", img, source, (height, width), interpolation, fill)


def affine(
    img: Picture,
    angle: float,
    translate: Point,
    scale: float,
    shear: float | Sequence[float],
    interpolation: str = "nearest",
    fill: Fill = 0,
    center: Point | None = None,
) -> Picture:
    """Shears, turns clockwise and scales about `center`, then shifts. Angles are in degrees."""
    if not scale > 0:
        raise ValueError(f"affine: scale must be positive, but got {scale}")
    height, width = image_size("affine", img)
    x, y = (width / 2, height / 2) if center is None else center
    right, down = pair("affine", "translate", translate)
    slants: np.ndarray = np.ravel(shear)
    if len(slants) not in (1, 2):
        raise ValueError(f"affine: shear needs 1 or 2 angles, but got {shear}")
    along_x, along_y = np.tan(np.radians([*slants, 0][:2]))
    unshear = np.array([[1 + along_x * along_y, along_x, 0], [along_y, 1, 0], [0, 0, 1]])
    undo = unshear @ _turn(-angle) @ np.diag([1 / scale, 1 / scale, 1])
    source = _shift(x, y) @ undo @ _shift(-x - right, -y - down)
    return _warp("affine", img, source, (height, width), interpolation, fill)


def perspective(
    img: Picture,
    startpoints: Sequence[Point],
    endpoints: Sequence[Point],
    interpolation: str = "nearest",
    fill: Fill = 0,
) -> Picture:
    """The projection that takes the four `startpoints` to the four `endpoints`."""
    if np.shape(startpoints) != (4, 2) or np.shape(endpoints) != (4, 2):
        raise ValueError(f"perspective: needs 4 points twice, but got {startpoints}, {endpoints}")
    equations = []
    for (u, v), (x, y) in zip(startpoints, endpoints, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    system = np.array(equations, float)
    if not np.isfinite(system).all():  # LAPACK would print a complaint.
        raise ValueError(f"perspective: points must be finite, but got {startpoints}, {endpoints}")
    terms = np.linalg.lstsq(system, np.ravel(startpoints), rcond=None)[0]
    source = np.append(terms, 1).reshape(3, 3)
    return _warp("perspective", img, source, image_size("perspective", img), interpolation, fill)

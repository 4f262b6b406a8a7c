"""Image operations as objects. The random ones draw from Python's `random`."""

from __future__ import annotations

import math
import numbers
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.tensor._support import require_choice
from paddle.vision.transforms import functional as F
from paddle.vision.transforms.functional import Fill, Point, Size

Keys = Sequence[str] | None
# (low, high), or one number that is the reach to either side.
Range = float | Sequence[float]

_ATTEMPTS = 10


def _check_input(
    value: Any,
    name: str,
    center: float = 1,
    bound: tuple[float, float] = (0, math.inf),
    clip_first_on_zero: bool = True,
) -> list[float] | None:
    """A `Range` as [low, high], or None if it holds only `center`."""
    low, high = F.pair("transforms", name, value)
    if isinstance(value, numbers.Real):
        low, high = center - low, center + high
        low = max(low, 0) if clip_first_on_zero else low
    if not bound[0] <= low <= high <= bound[1]:
        raise ValueError(f"transforms: {name} must give a range within {bound}, but got {value}")
    return None if low == high == center else [low, high]


def _angles(value: Range, name: str) -> list[float]:
    return _check_input(value, name, 0, (-math.inf, math.inf), False) or [0, 0]


def _draw_rectangle(area: float, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, int]:
    """Two sides, whose product is a share in `scale` of `area` and whose quotient is in `ratio`."""
    area *= random.uniform(*scale)
    aspect = math.exp(random.uniform(math.log(ratio[0]), math.log(ratio[1])))
    return round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))


class Compose:
    """Applies `transforms` in turn."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return "".join([f"{type(self).__name__}(", *(f"\n    {t}" for t in self.transforms), "\n)"])


class BaseTransform:
    """Takes one item or a tuple, whose kinds `keys` gives: "image", "coords", "boxes" or "mask".

    A subclass defines `_apply_<kind>` for each kind that it handles; items past the keys pass
    through. What `_get_params(inputs)` returns is in `params` during a call.
    """

    def __init__(self, keys: Keys = None) -> None:
        self.keys = ("image",) if keys is None else keys
        if not isinstance(self.keys, Sequence):
            raise ValueError(f"{type(self).__name__}: keys must be a sequence, but got {keys!r}")
        for key in self.keys:
            if self._get_apply(key) is None:
                raise NotImplementedError(f"{type(self).__name__} has no method _apply_{key}")
        self.params: Any = None

    def __call__(self, inputs: Any) -> Any:
        items = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(items)
        results = [self._get_apply(key)(item) for key, item in zip(self.keys, items, strict=False)]
        results += items[len(results) :]
        return results[0] if len(results) == 1 else tuple(results)

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def _get_apply(self, key: str) -> Any:
        return getattr(self, f"_apply_{key}", None)

    def _apply_image(self, img: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not transform images")

    def _apply_coords(self, coords: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not transform coordinates")

    def _apply_boxes(self, boxes: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not transform boxes")

    def _apply_mask(self, mask: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not transform masks")

    def _require(self, holds: bool, need: str, value: Any) -> None:
        if not holds:
            raise AssertionError(f"{type(self).__name__}: {need}, but got {value!r}")

    def _probability(self, value: float, name: str = "prob") -> float:
        self._require(0 <= value <= 1, f"{name} must be in [0, 1]", value)
        return value

    def _interval(self, value: Sequence[float], name: str) -> Sequence[float]:
        self._require(
            len(value) == 2 and 0 <= value[0] <= value[1], f"{name} must be (low, high)", value
        )
        return value

    def _size(self, img: Any) -> tuple[int, int]:
        return F.image_size(type(self).__name__, img)


# Layout and values


class ToTensor(BaseTransform):
    """Makes a tensor. Bytes become float32 from 0 to 1."""

    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, img: Any) -> Tensor:
        return F.to_tensor(img, self.data_format)


class Transpose(BaseTransform):
    """Reorders the axes, by default to put channels first. A PIL image becomes an array."""

    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, img: Any) -> Any:
        return (img if isinstance(img, Tensor) else np.atleast_3d(img)).transpose(self.order)


class Normalize(BaseTransform):
    """`(img - mean) / std` for each channel. A single number stands for three channels."""

    def __init__(
        self,
        mean: Fill = 0.0,
        std: Fill = 1.0,
        data_format: str = "CHW",
        to_rgb: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.mean: Any = [mean] * 3 if isinstance(mean, numbers.Real) else mean
        self.std: Any = [std] * 3 if isinstance(std, numbers.Real) else std
        self.data_format, self.to_rgb = data_format, to_rgb

    def _apply_image(self, img: Any) -> Any:
        return F.normalize(img, self.mean, self.std, self.data_format, self.to_rgb)


# Geometry


class Resize(BaseTransform):
    """Scales to (height, width), or so that the shorter side is `size`."""

    def __init__(self, size: Size, interpolation: str = "bilinear", keys: Keys = None) -> None:
        super().__init__(keys)
        self._require(
            np.shape(size) in ((), (2,)) and not isinstance(size, str),
            "size must be one int or two",
            size,
        )
        self.size, self.interpolation = size, interpolation

    def _apply_image(self, img: Any) -> Any:
        return F.resize(img, self.size, self.interpolation)


class Pad(BaseTransform):
    """Adds a border. `padding_mode` is "constant", "edge", "reflect" or "symmetric"."""

    def __init__(
        self, padding: Size, fill: Fill = 0, padding_mode: str = "constant", keys: Keys = None
    ) -> None:
        super().__init__(keys)
        F.padding_sides("Pad", padding)
        self._require(
            padding_mode in F.PADDING_MODES,
            f"padding_mode must be in {F.PADDING_MODES}",
            padding_mode,
        )
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def _apply_image(self, img: Any) -> Any:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class CenterCrop(BaseTransform):
    """Keeps the middle of the image."""

    def __init__(self, size: Size, keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = F.pair("CenterCrop", "size", size)

    def _apply_image(self, img: Any) -> Any:
        return F.center_crop(img, self.size)


class RandomCrop(BaseTransform):
    """Pads, and then keeps a rectangle of `size` from anywhere."""

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size = tuple(map(int, F.pair("RandomCrop", "size", size)))
        self.padding, self.pad_if_needed = padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    def _get_param(self, img: Any, output_size: Sequence[int]) -> tuple[int, int, int, int]:
        (height, width), (rows, columns) = self._size(img), output_size
        if rows > height or columns > width:
            raise ValueError(
                f"RandomCrop: cannot take {rows}x{columns} from {height}x{width}; see pad_if_needed"
            )
        if (rows, columns) == (height, width):
            return 0, 0, rows, columns
        return random.randint(0, height - rows), random.randint(0, width - columns), rows, columns

    def _apply_image(self, img: Any) -> Any:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            lack = [max(new - old, 0) for new, old in zip(self.size, self._size(img), strict=True)]
            img = F.pad(img, lack[::-1], self.fill, self.padding_mode) if any(lack) else img
        return F.crop(img, *self._get_param(img, self.size))


class RandomResizedCrop(BaseTransform):
    """Scales to `size` a rectangle with a share in `scale` of the area, and a shape in `ratio`."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.interpolation = F.pair("RandomResizedCrop", "size", size), interpolation
        self.scale, self.ratio = self._interval(scale, "scale"), self._interval(ratio, "ratio")

    def _dynamic_get_param(
        self, image: Any, attempts: int = _ATTEMPTS
    ) -> tuple[int, int, int, int]:
        height, width = self._size(image)
        for _ in range(attempts):
            columns, rows = _draw_rectangle(height * width, self.scale, self.ratio)
            if 0 < rows <= height and 0 < columns <= width:
                return (
                    random.randint(0, height - rows),
                    random.randint(0, width - columns),
                    rows,
                    columns,
                )
        # The largest central rectangle of an allowed shape.
        rows = max(min(height, round(width / self.ratio[0])), 1)
        columns = max(min(width, round(height * self.ratio[1])), 1)
        return (height - rows) // 2, (width - columns) // 2, rows, columns

    def _apply_image(self, img: Any) -> Any:
        return F.resize(F.crop(img, *self._dynamic_get_param(img)), self.size, self.interpolation)


class RandomHorizontalFlip(BaseTransform):
    """Swaps left and right, with probability `prob`."""

    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = self._probability(prob)

    def _apply_image(self, img: Any) -> Any:
        return F.hflip(img) if random.random() < self.prob else img


class RandomVerticalFlip(BaseTransform):
    """Swaps top and bottom, with probability `prob`."""

    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = self._probability(prob)

    def _apply_image(self, img: Any) -> Any:
        return F.vflip(img) if random.random() < self.prob else img


class RandomRotation(BaseTransform):
    """Turns by an angle within `degrees`."""

    def __init__(
        self,
        degrees: Range,
        interpolation: str = "nearest",
        expand: bool = False,
        center: Point | None = None,
        fill: Fill = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.interpolation = _angles(degrees, "degrees"), interpolation
        self.expand, self.center, self.fill = expand, center, fill

    def _apply_image(self, img: Any) -> Any:
        angle = random.uniform(*self.degrees)
        return F.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(BaseTransform):
    """`affine` with random settings. `translate` is the largest shift, in shares of the width and
    height. `shear` is a range along x, or that and a range along y as four numbers."""

    def __init__(
        self,
        degrees: Range,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Any = None,
        interpolation: str = "nearest",
        fill: Fill = 0,
        center: Point | None = None,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if translate is not None and not all(
            0 <= x <= 1 for x in F.pair("RandomAffine", "translate", translate)
        ):
            raise ValueError(f"RandomAffine: translate must be in [0, 1], but got {translate}")
        if scale is not None and not min(F.pair("RandomAffine", "scale", scale)) > 0:
            raise ValueError(f"RandomAffine: scale must be positive, but got {scale}")
        self.degrees, self.translate, self.scale = _angles(degrees, "degrees"), translate, scale
        self.shear = shear if shear is None or np.size(shear) == 4 else _angles(shear, "shear")
        self.interpolation, self.fill, self.center = interpolation, fill, center

    def _apply_image(self, img: Any) -> Any:
        angle, shift, shear = random.uniform(*self.degrees), [0, 0], [0.0]
        if self.translate is not None:
            reaches = np.multiply(self.translate, self._size(img)[::-1])
            shift = [int(random.uniform(-reach, reach)) for reach in reaches]
        scale = 1.0 if self.scale is None else random.uniform(*self.scale)
        if self.shear is not None:
            shear = [random.uniform(*ends) for ends in np.reshape(self.shear, (-1, 2))]
        return F.affine(img, angle, shift, scale, shear, self.interpolation, self.fill, self.center)


class RandomPerspective(BaseTransform):
    """With probability `prob`, pulls each corner up to `distortion_scale` of the way inwards."""

    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: Fill = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.prob = self._probability(prob)
        self.distortion_scale = self._probability(distortion_scale, "distortion_scale")
        self.interpolation, self.fill = interpolation, fill

    def get_params(
        self, width: int, height: int, distortion_scale: float
    ) -> tuple[list[list[int]], list[list[int]]]:
        """The corners, clockwise from the top left, and where they go."""

        def moved(at: int, size: int) -> int:
            reach = int(distortion_scale * (size // 2))
            return int(random.uniform(*((size - reach - 1, size) if at else (0, reach + 1))))

        corners = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
        return corners, [[moved(x, width), moved(y, height)] for x, y in corners]

    def _apply_image(self, img: Any) -> Any:
        if random.random() >= self.prob:
            return img
        height, width = self._size(img)
        points = self.get_params(width, height, self.distortion_scale)
        return F.perspective(img, *points, self.interpolation, self.fill)


class RandomErasing(BaseTransform):
    """With probability `prob`, fills a rectangle with `value`: a colour, or "random" for noise."""

    def __init__(
        self,
        prob: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Fill | str = 0,
        inplace: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if isinstance(value, str):
            require_choice("RandomErasing", "a named value", value, "random")
        self.prob, self.value, self.inplace = self._probability(prob), value, inplace
        self.scale, self.ratio = self._interval(scale, "scale"), self._interval(ratio, "ratio")

    def _patch(self, img: Any, rows: int, columns: int) -> Any:
        if not isinstance(self.value, str):
            return self.value
        if isinstance(img, Tensor):
            shape = [img.shape[-3], rows, columns]
            if img.is_floating_point():
                return _C.normal(shape, 0, 1, img.dtype, img)
            return _C.cast(_C.randint(shape, 0, 256, "int64", img), img.dtype)
        pixels = np.asarray(img)
        size = (rows, columns, *pixels.shape[2:])
        return (
            np.random.normal(size=size)
            if pixels.dtype.kind == "f"
            else np.random.randint(0, 256, size)
        )

    def _apply_image(self, img: Any) -> Any:
        if random.random() >= self.prob:
            return img
        height, width = self._size(img)
        for _ in range(_ATTEMPTS):
            rows, columns = _draw_rectangle(height * width, self.scale, self.ratio)
            if rows < height and columns < width:
                top, left = random.randint(0, height - rows), random.randint(0, width - columns)
                patch = self._patch(img, rows, columns)
                return F.erase(img, top, left, rows, columns, patch, self.inplace)
        return img


# Colour


class Grayscale(BaseTransform):
    """The luma of an RGB image, in 1 channel or 3."""

    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, img: Any) -> Any:
        return F.to_grayscale(img, self.num_output_channels)


class _Jitter(BaseTransform):
    _quality: str
    _limits: tuple[Any, ...] = ()

    def __init__(self, value: Range, keys: Keys = None) -> None:
        super().__init__(keys)
        self.value = _check_input(value, self._quality, *self._limits)

    def _apply_image(self, img: Any) -> Any:
        adjust = getattr(F, f"adjust_{self._quality}")
        return img if self.value is None else adjust(img, random.uniform(*self.value))


class BrightnessTransform(_Jitter):
    """Scales the brightness by a factor within `value` of 1."""

    _quality = "brightness"


class ContrastTransform(_Jitter):
    """Scales the contrast by a factor within `value` of 1."""

    _quality = "contrast"


class SaturationTransform(_Jitter):
    """Scales the saturation by a factor within `value` of 1."""

    _quality = "saturation"


class HueTransform(_Jitter):
    """Moves every hue by up to `value` of a turn, which is at most 0.5."""

    _quality = "hue"
    _limits = (0, (-0.5, 0.5), False)


class ColorJitter(BaseTransform):
    """The brightness, contrast, saturation and hue transforms, in a random order."""

    def __init__(
        self,
        brightness: Range = 0,
        contrast: Range = 0,
        saturation: Range = 0,
        hue: Range = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.brightness, self.contrast = brightness, contrast
        self.saturation, self.hue = saturation, hue

    def _apply_image(self, img: Any) -> Any:
        kinds = (BrightnessTransform, ContrastTransform, SaturationTransform, HueTransform)
        steps = [
            kind(value) for kind in kinds if (value := getattr(self, kind._quality)) is not None
        ]
        random.shuffle(steps)
        return Compose(steps)(img)

"""The operations of `functional` on PIL images."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from paddle.vision.transforms import _array

FILTERS = {mode.name.lower(): mode for mode in Image.Resampling}
WARP_FILTERS = {name: FILTERS[name] for name in ("nearest", "bilinear", "bicubic")}


def size(img: Image.Image) -> tuple[int, int]:
    return img.height, img.width


def _color(img: Image.Image, fill: Any) -> Any:
    return (
        tuple(fill)
        if np.ndim(fill)
        else fill
        if len(img.getbands()) == 1
        else (fill,) * len(img.getbands())
    )


def _from_pixels(pixels: np.ndarray, mode: str) -> Image.Image:
    """The inverse of `np.asarray`, which gives a whole byte to each bit of the mode "1"."""
    layout = "1;8" if mode == "1" else mode
    return Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes(), "raw", layout)


def flip(img: Image.Image, axis: int) -> Image.Image:
    return ImageOps.mirror(img) if axis else ImageOps.flip(img)


def crop(img: Image.Image, top: int, left: int, height: int, width: int) -> Image.Image:
    return img.crop((left, top, left + width, top + height))


def resize(img: Image.Image, height: int, width: int, method: Any) -> Image.Image:
    return img.resize((width, height), method)


def pad(img: Image.Image, sides: tuple[int, int, int, int], fill: Any, mode: str) -> Image.Image:
    if mode == "constant":
        left, top, right, bottom = sides
        padded = Image.new(
            img.mode, (img.width + left + right, img.height + top + bottom), _color(img, fill)
        )
        padded.paste(img, (left, top))
    else:
        padded = _from_pixels(_array.pad(np.asarray(img), sides, fill, mode), img.mode)
    if img.mode == "P":
        padded.putpalette(img.getpalette() or [])
    return padded


def warp(
    img: Image.Image, source: np.ndarray, height: int, width: int, method: Any, fill: Any
) -> Image.Image:
    is_affine = not source[2, :2].any()
    kind = Image.Transform.AFFINE if is_affine else Image.Transform.PERSPECTIVE
    terms = source.ravel()[: 6 if is_affine else 8].tolist()
    return img.transform((width, height), kind, terms, method, fillcolor=_color(img, fill))


def erase(img: Image.Image, rows: slice, columns: slice, value: Any, inplace: bool) -> Image.Image:
    pixels = _array.erase(np.array(img), rows, columns, value, True)
    result = img if inplace else img.copy()
    result.paste(_from_pixels(pixels, img.mode))
    return result


def to_grayscale(img: Image.Image, channels: int) -> Image.Image:
    gray = img.convert("L")
    return gray if channels == 1 else gray.convert("RGB")


def adjust_brightness(img: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Brightness(img).enhance(factor)


def adjust_contrast(img: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Contrast(img).enhance(factor)


def adjust_saturation(img: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Color(img).enhance(factor)


def adjust_hue(img: Image.Image, turn: float) -> Image.Image:
    if Image.getmodebase(img.mode) == "L":
        return img
    hue, *others = img.convert("HSV").split()
    hue = hue.point([(level + int(turn * 255)) % 256 for level in range(256)])
    turned = Image.merge("HSV", (hue, *others)).convert(img.mode)
    if "A" in img.getbands():
        turned.putalpha(img.getchannel("A"))
    return turned

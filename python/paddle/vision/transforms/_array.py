"""The operations of `functional` on arrays: [height, width] or [height, width, channels]."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from paddle import _C
from paddle.vision.image import opencv
from paddle.vision.transforms import _tensor

# OpenCV's codes.
FILTERS = {"nearest": 0, "bilinear": 1, "bicubic": 2, "area": 3, "lanczos": 4}
WARP_FILTERS = FILTERS
# OpenCV puts a pixel's centre at whole coordinates, and `functional` puts its corner there.
_TO_CORNERS = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
_TO_CENTERS = np.linalg.inv(_TO_CORNERS)


def size(img: np.ndarray) -> tuple[int, int]:
    return img.shape[0], img.shape[1]


def flip(img: np.ndarray, axis: int) -> np.ndarray:
    return img.take(np.arange(img.shape[axis])[::-1], axis)


def crop(img: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    return img[_tensor.span(top, height), _tensor.span(left, width)]


def resize(img: np.ndarray, height: int, width: int, method: int) -> np.ndarray:
    resized = opencv().resize(img, (width, height), interpolation=method)
    return resized.reshape(height, width, *img.shape[2:])


def pad(img: np.ndarray, sides: tuple[int, int, int, int], fill: Any, mode: Any) -> np.ndarray:
    left, top, right, bottom = sides
    if mode != "constant":
        return np.pad(img, [(top, bottom), (left, right), (0, 0)][: img.ndim], mode)
    height, width = size(img)
    padded = np.empty((top + height + bottom, left + width + right, *img.shape[2:]), img.dtype)
    padded[...] = fill
    padded[top : top + height, left : left + width] = img
    return padded


def warp(
    img: np.ndarray, source: np.ndarray, height: int, width: int, method: int, fill: Any
) -> np.ndarray:
    cv2, matrix = opencv(), _TO_CENTERS @ source @ _TO_CORNERS
    run, rows = (cv2.warpPerspective, 3) if source[2, :2].any() else (cv2.warpAffine, 2)
    border = tuple(map(float, fill if np.ndim(fill) else [fill] * 4))
    warped = run(
        img, matrix[:rows], (width, height), flags=method | cv2.WARP_INVERSE_MAP, borderValue=border
    )
    return warped.reshape(height, width, *img.shape[2:])


def erase(img: np.ndarray, rows: slice, columns: slice, value: Any, inplace: bool) -> np.ndarray:
    result = img if inplace else img.copy()
    result[rows, columns] = value
    return result


def _through_tensor(operation: Callable[..., _C.Tensor]) -> Callable[..., np.ndarray]:
    def run(img: np.ndarray, setting: Any) -> np.ndarray:
        # Arrays of any dtype range over 0 to 255, where float tensors range over 0 to 1.
        planes = np.atleast_3d(img).transpose(2, 0, 1).astype(np.result_type(img, np.float32), "C")
        result = operation(_C.from_numpy(planes, "cpu") / 255, setting) * 255
        if img.dtype.kind != "f":
            result = _C.floor(result + 0.5)
        return result.numpy().transpose(1, 2, 0).astype(img.dtype, "C")

    return run


def _keeping_shape(operation: Callable[..., _C.Tensor]) -> Callable[..., np.ndarray]:
    run = _through_tensor(operation)
    return lambda img, factor: run(img, factor).reshape(img.shape)


to_grayscale = _through_tensor(_tensor.to_grayscale)
adjust_brightness = _keeping_shape(_tensor.adjust_brightness)
adjust_contrast = _keeping_shape(_tensor.adjust_contrast)
adjust_saturation = _keeping_shape(_tensor.adjust_saturation)
adjust_hue = _keeping_shape(_tensor.adjust_hue)

"""Reading image files, with Pillow or OpenCV."""

from __future__ import annotations

import os
from typing import Any

from paddle.utils import try_import

_BACKENDS = ("pil", "cv2", "tensor")
_backend = "pil"


def _checked(backend: str) -> str:
    if backend not in _BACKENDS:
        raise ValueError(f"the image backend must be one of {_BACKENDS}, but got {backend!r}")
    return backend


def set_image_backend(backend: str) -> None:
    """Chooses "pil" images or "cv2" arrays. `image_load` alone also knows "tensor"."""
    global _backend
    _backend = _checked(backend)


def get_image_backend() -> str:
    """The name of the library that loads images."""
    return _backend


def opencv() -> Any:
    return try_import("cv2", "this needs OpenCV: pip install opencv-python-headless")


def image_load(path: str | os.PathLike[str], backend: str | None = None) -> Any:
    """A PIL image, an array in BGR order, or a channels-first uint8 tensor."""
    backend = _checked(backend or _backend)
    if backend == "tensor":
        from paddle.vision.ops import decode_jpeg, read_file

        return decode_jpeg(read_file(path))
    if backend == "cv2":
        if (array := opencv().imread(os.fspath(path))) is None:
            raise OSError(f"image_load: {path} is missing, or is not an image")
        return array
    from PIL import Image

    return Image.open(path)

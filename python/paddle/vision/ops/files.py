"""Image files as tensors."""

from __future__ import annotations

import io
import os

import numpy as np
from PIL import Image

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.tensor._support import require_choice, require_rank

_MODES = {"unchanged": None, "gray": "L", "rgb": "RGB"}


def read_file(filename: str | os.PathLike[str], name: str | None = None) -> Tensor:
    """The bytes of a file, as a uint8 vector on the CPU."""
    return _C.from_numpy(np.fromfile(filename, np.uint8), "cpu")


def decode_jpeg(x: Tensor, mode: str = "unchanged", name: str | None = None) -> Tensor:
    """A JPEG file's bytes as uint8 [channels, height, width]. `mode` may be "gray" or "rgb"."""
    require_choice("decode_jpeg", "mode", mode, *_MODES)
    require_rank("decode_jpeg", "x", x, 1, 1)
    try:
        with Image.open(io.BytesIO(x.numpy().tobytes()), formats=["JPEG"]) as image:
            pixels = np.atleast_3d(np.asarray(image.convert(_MODES[mode] or image.mode)))
    except OSError as error:
        raise invalid_argument("decode_jpeg", f"x is not a whole JPEG file: {error}") from error
    return _C.from_numpy(pixels.transpose(2, 0, 1))

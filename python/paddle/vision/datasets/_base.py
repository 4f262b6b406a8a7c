"""What the published datasets share: finding their files, and presenting their images."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from paddle import _C
from paddle.framework.dtype import dtype_name
from paddle.io import Dataset
from paddle.vision.image import get_image_backend

DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")

Path = str | os.PathLike[str]
Transform = Callable[[Any], Any]


class PublishedDataset(Dataset):
    """`NAME` is its folder in `DATA_HOME`."""

    NAME: str
    _MODES: tuple[str, ...] = ("train", "test")

    def __init__(
        self, mode: str, transform: Transform | None, download: bool, backend: str | None
    ) -> None:
        self.mode, self.transform, self._download = mode.lower(), transform, download
        self.backend, self.dtype = (
            backend or get_image_backend(),
            dtype_name(_C.get_default_dtype()),
        )
        op = type(self).__name__
        if self.mode not in self._MODES:
            raise AssertionError(f"{op}: mode must be one of {self._MODES}, but got {mode!r}")
        if self.backend not in ("pil", "cv2"):
            raise ValueError(f"{op}: backend must be 'pil' or 'cv2', but got {self.backend!r}")

    def _file(self, argument: str, path: Path | None, url: str, md5: str) -> str:
        """`path` if it was given, and otherwise the cached download."""
        if path is not None:
            return os.fspath(path)
        if not self._download:
            raise AssertionError(f"{type(self).__name__}: needs {argument}, or download=True")
        from paddle.utils.download import get_path_from_url

        return get_path_from_url(url, os.path.join(DATA_HOME, self.NAME), md5, decompress=False)

    def _present(self, image: Any) -> Any:
        """A transformed PIL image; or with the "cv2" backend, a transformed array made float."""
        if self.backend == "cv2":
            image = np.array(image)
        elif isinstance(image, np.ndarray):
            image = Image.fromarray(image.astype(np.uint8, copy=False))
        if self.transform is not None:
            image = self.transform(image)
        return image.astype(self.dtype) if self.backend == "cv2" else image

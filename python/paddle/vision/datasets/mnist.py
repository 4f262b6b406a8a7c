"""MNIST (LeCun, Cortes and Burges) and Fashion-MNIST (Xiao, Rasul and Vollgraf)."""

from __future__ import annotations

import gzip
import math
import struct
import zlib
from typing import Any

import numpy as np

from paddle.vision.datasets._base import Path, PublishedDataset, Transform

_GZIP = b"\x1f\x8b"
_UNSIGNED_BYTES = b"\0\0\x08"


def _read_idx(path: str, rank: int) -> np.ndarray:
    """An IDX file of bytes, which browsers and users often leave unzipped."""
    with open(path, "rb") as file:
        data = file.read()
    try:
        data = gzip.decompress(data) if data.startswith(_GZIP) else data
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"MNIST: {path} is damaged: {error}") from error
    header = struct.Struct(f">4x{rank}I")
    if len(data) < header.size or not data.startswith(_UNSIGNED_BYTES + bytes([rank])):
        kind = "labels" if rank == 1 else "images"
        raise ValueError(f"MNIST: {path} is not an IDX file of {kind}")
    shape = header.unpack_from(data)
    if (size := len(data) - header.size) != math.prod(shape):
        raise ValueError(f"MNIST: {path} declares shape {list(shape)}, but holds {size} values")
    return np.frombuffer(data, np.uint8, offset=header.size).reshape(shape)


class MNIST(PublishedDataset):
    """Handwritten digits: pairs of a 28x28 gray image and an int64 label of shape [1]."""

    NAME = "mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/mnist/"
    TRAIN_IMAGE_MD5 = "f68b3c2dcbeaaa9fbdd348bbdeb94873"
    TRAIN_LABEL_MD5 = "d53e105ee54ea40749a09fcbcd1e9432"
    TEST_IMAGE_MD5 = "9fb629c4189551a2d022fa330f9573f3"
    TEST_LABEL_MD5 = "ec29112dd5afa0611ce80d1b7f02629c"

    def __init__(
        self,
        image_path: Path | None = None,
        label_path: Path | None = None,
        mode: str = "train",
        transform: Transform | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, download, backend)
        stem = self.URL_PREFIX + ("train" if self.mode == "train" else "t10k")
        image_md5, label_md5 = (
            getattr(self, f"{self.mode.upper()}_{part}_MD5") for part in ("IMAGE", "LABEL")
        )
        self.image_path = self._file(
            "image_path", image_path, f"{stem}-images-idx3-ubyte.gz", image_md5
        )
        self.label_path = self._file(
            "label_path", label_path, f"{stem}-labels-idx1-ubyte.gz", label_md5
        )
        images, labels = _read_idx(self.image_path, 3), _read_idx(self.label_path, 1)
        if len(images) != len(labels):
            raise ValueError(f"MNIST: there are {len(images)} images, but {len(labels)} labels")
        self._shape = images.shape[1:]
        self.images = images.reshape(len(images), math.prod(self._shape)).astype(np.float32)
        self.labels = labels.astype(np.int64)[:, None]

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        return self._present(self.images[idx].reshape(self._shape)), self.labels[idx].copy()

    def __len__(self) -> int:
        return len(self.labels)


class FashionMNIST(MNIST):
    """Pictures of clothing, in MNIST's format."""

    NAME = "fashion-mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/fashion_mnist/"
    TRAIN_IMAGE_MD5 = "8d4fb7e6c68d591d4c3dfef9ec88bf0d"
    TRAIN_LABEL_MD5 = "25c81989df183df01b3e8a0aad5dffbe"
    TEST_IMAGE_MD5 = "bef4ecab320f06d8554ea6380940ec79"
    TEST_LABEL_MD5 = "bb300cfdad3c16e7a12a480ee83cd310"

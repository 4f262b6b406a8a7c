"""The segmentation task of PASCAL VOC 2012 (Everingham et al.)."""

from __future__ import annotations

import io
import posixpath
import tarfile
from typing import Any

import numpy as np
from PIL import Image

from paddle.vision.datasets._base import Path, PublishedDataset, Transform

VOC_URL = "https://dataset.bj.bcebos.com/voc/VOCtrainval_11-May-2012.tar"
VOC_MD5 = "6cd6e144f989b92b3379bac3b3de84fd"
_ROOT = "VOCdevkit/VOC2012"
_SPLITS = {"train": "trainval", "test": "train", "valid": "val"}


class VOC2012(PublishedDataset):
    """Pairs of a photograph and its mask of classes. `transform` applies to the photograph.

    As in PaddlePaddle, "train" is the official trainval split, "test" is train and "valid" is val.
    """

    NAME = "voc2012"
    _MODES = tuple(_SPLITS)

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        transform: Transform | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, download, backend)
        self.data_file = self._file("data_file", data_file, VOC_URL, VOC_MD5)
        with tarfile.open(self.data_file) as tar:
            self.name2mem = {posixpath.normpath(m.name): m for m in tar if m.isfile()}
        split = self._read(f"{_ROOT}/ImageSets/Segmentation/{_SPLITS[self.mode]}.txt")
        names = split.decode("utf-8-sig").split()
        self.data = [f"{_ROOT}/JPEGImages/{name}.jpg" for name in names]
        self.labels = [f"{_ROOT}/SegmentationClass/{name}.png" for name in names]

    def _read(self, name: str) -> bytes:
        # Forked workers would share the position of a file that was kept open.
        with tarfile.open(self.data_file) as tar:
            if name in self.name2mem and (file := tar.extractfile(self.name2mem[name])):
                return file.read()
        raise ValueError(f"VOC2012: {self.data_file} lacks {name}")

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        image, mask = (
            Image.open(io.BytesIO(self._read(names[idx]))) for names in (self.data, self.labels)
        )
        return self._present(image), np.array(mask, self.dtype) if self.backend == "cv2" else mask

    def __len__(self) -> int:
        return len(self.data)
